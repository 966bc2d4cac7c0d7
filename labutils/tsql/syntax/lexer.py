"""Script text to tokens, and tokens to batches."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from labutils.errors import LabError, quoted
from labutils.tsql.syntax import limits


class Kind(Enum):
    WORD = auto()
    NAME = auto()
    """In brackets or double quotes."""
    STRING = auto()
    UNICODE = auto()
    NUMBER = auto()
    MONEY = auto()
    HEX = auto()
    VARIABLE = auto()
    SYMBOL = auto()
    END = auto()


STRINGS = (Kind.STRING, Kind.UNICODE)


class Token(NamedTuple):
    kind: Kind
    text: str
    """Without its quotes."""
    key: str
    """What a keyword or symbol is matched by: upper case, and empty for every other kind."""
    line: int
    start: int
    end: int


_TOKEN = re.compile(
    r"""(?P<SKIP>     [\s\ufeff]+ | --[^\r\n]* )
      | (?P<COMMENT>  /\* )
      | (?P<UNICODE>  [Nn]'(?:[^']++|'')*+' )
      | (?P<STRING>   '(?:[^']++|'')*+' )
      | (?P<NAME>     \[(?:[^\]]++|\]\])*+\] | "(?:[^"]++|"")*+" )
      | (?P<HEX>      0[xX][0-9A-Fa-f]* )
      | (?P<NUMBER>   (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)? )
      | (?P<MONEY>    \$(?:[0-9]+\.?[0-9]*|\.[0-9]+) )
      | (?P<VARIABLE> @[\w@\#$]+ )
      | (?P<WORD>     (?:[^\W\d]|\#|\$(?=[a-zA-Z]))[\w@\#$]* )
      | (?P<SYMBOL>   <> | [<>!]= | ![<>] | :: | \|\| | == | [-+*/%&|^]= | [-+*/%&|^~<>=(){},.;:?] )""",
    re.VERBOSE,
)
_KINDS = dict(Kind.__members__)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_AFTER_GO = re.compile(r"(?P<count>[0-9]{1,9})?;?")
LINE_END = re.compile(r"\r\n?|\n")
_CLOSERS = {"'": "string", '"': "quoted name", "[": "bracketed name"}


def tokenize(script: str) -> list[Token]:
    limits.require_short(script)
    if unsound := re.search("[\0\ud800-\udfff]", script):
        line = script.count("\n", 0, unsound.start()) + 1
        raise LabError("the script holds a character that is not text.", 102, "save it as UTF-8.", line)
    tokens, at, line, depth = [], 0, 1, 0
    while at < len(script):
        match = _TOKEN.match(script, at)
        if match is None:
            raise _unreadable(script[at], line)
        group, text = str(match.lastgroup), match[0]
        end = comment_end(script, at, line) if group == "COMMENT" else match.end()
        if group in ("WORD", "SYMBOL"):
            tokens.append(Token(_KINDS[group], text, text.upper(), line, at, end))
            depth += (text == "(") - (text == ")")
            if depth > limits.DEEPEST_BRACKETS:
                raise limits.too_deep(line)
        elif text != " ":
            if kind := _KINDS.get(group):
                tokens.append(Token(kind, _unquoted(kind, text), "", line, at, end))
            line += len(LINE_END.findall(script, at, end))
        at = end
    return tokens


def batches(tokens: list[Token]) -> Iterator[tuple[list[Token], int]]:
    """The tokens between GO lines, each batch with the number of times to run it."""
    start = 0
    for at, token in enumerate(tokens):
        if token.key != "GO" or (at and tokens[at - 1].line == token.line):
            continue
        rest = [t for t in tokens[at + 1 : at + 4] if t.line == token.line]
        spelled = "".join(t.text if t.kind is Kind.NUMBER else t.key or "?" for t in rest)
        if ending := _AFTER_GO.fullmatch(spelled):
            yield tokens[start:at], int(ending["count"] or 1)
            start = at + 1 + len(rest)
    yield tokens[start:], 1


def _unquoted(kind: Kind, text: str) -> str:
    if kind in (Kind.STRING, Kind.UNICODE):
        return text[text.index("'") + 1 : -1].replace("''", "'")
    return text[1:-1].replace(text[-1] * 2, text[-1]) if kind is Kind.NAME else text


def comment_end(script: str, start: int, line: int) -> int:
    depth = 0  # T-SQL comments nest
    for mark in _COMMENT_MARK.finditer(script, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise LabError("a comment that starts here has no closing */.", 113, line=line)


def _unreadable(character: str, line: int) -> LabError:
    if character in _CLOSERS:
        hint = "to put a quote inside a string, write it twice: 'O''Brien'."
        return LabError(f"a {_CLOSERS[character]} that starts here is never closed.", 105, hint, line)
    if character in "\u2018\u2019\u201c\u201d":
        message = (
            f"the script has a curly quote ({character}), as text from a web page or a document often does."
        )
        return LabError(message, 102, "retype it as a straight one: ' for text.", line)
    hints = {"`": "T-SQL quotes names as [name].", "$": "only labutils sql fills in sqlcmd variables."}
    return LabError(f"incorrect syntax near {quoted(character)}.", 102, hints.get(character), line)
