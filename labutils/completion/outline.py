"""The rough shape of a script that is still being typed, which the parser would refuse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from labutils.errors import LabError
from labutils.tsql.syntax.keywords import RESERVED, STATEMENT_WORDS
from labutils.tsql.syntax.lexer import Kind, Token, tokenize

_STAND_IN = "_"
"""Takes the place of the word at the cursor, so that there is always a name there."""
_NOT_IN_A_WORD = re.compile(r"[^\w@#$]")
_STARTS = {*STATEMENT_WORDS, ";", "GO", "COPY", "UNION", "EXCEPT", "INTERSECT"}


@dataclass
class Item:
    """A keyword, a symbol, a name with all its parts, or a pair of parentheses, whose key is "("."""

    key: str = ""
    parts: list[str] = field(default_factory=list)
    inside: list["Item"] = field(default_factory=list)
    has_cursor: bool = False


@dataclass(frozen=True)
class Outline:
    typed: str
    """The part of a word, or of a name in brackets, that is before the cursor."""
    items: list[Item]
    variables: list[str]
    """Those that the batch names before the cursor."""

    def levels(self) -> Iterator[tuple[list[Item], int]]:
        """From the whole script inwards, each list of items that holds the cursor, and where."""
        items = self.items
        while items:
            at = next(at for at, item in enumerate(items) if item.has_cursor)
            yield items, at
            items = items[at].inside


def read(script: str, cursor: int) -> Outline | None:
    """None if the cursor is in a string, a comment or a number, or after something that is not T-SQL."""
    before, after = script[:cursor], script[cursor:]
    word = before[len(before) - _word_length(before[::-1]) :]
    bracketed = before[before.rfind("[") :] if "[" in before.rpartition("\n")[2] else None
    for typed, rest in ((word, after[_word_length(after) :]), (bracketed, after.removeprefix("]"))):
        if typed is None or typed[:1].isdigit():
            continue
        start = cursor - len(typed)
        tokens = _tokens(before[:start] + _STAND_IN)
        if tokens and tokens[-1].start == start:
            return Outline(typed, _nested([*tokens, *_readable(rest)], len(tokens) - 1), _variables(tokens))
    return None


def statement_at(items: list[Item], at: int) -> list[Item]:
    """The statement that holds an item. A query counts as one, even as part of an INSERT or a UNION."""
    starts, verb = [0], ""
    for index, item in enumerate(items):
        is_clause = key_at(items, index - 1) == "THEN" or (item.key == "SET" and verb in ("UPDATE", "MERGE"))
        if item.key in _STARTS and not is_clause:
            starts.append(index)
            verb = item.key
    end = next((start for start in starts if start > at), len(items))
    return items[max(start for start in starts if start <= at) : end]


def item_at(items: list[Item], at: int) -> Item:
    return items[at] if 0 <= at < len(items) else Item()


def key_at(items: list[Item], at: int) -> str:
    return item_at(items, at).key


def separated(items: list[Item]) -> list[list[Item]]:
    return [list(part) for is_comma, part in groupby(items, lambda item: item.key == ",") if not is_comma]


def _word_length(text: str) -> int:
    return len(_NOT_IN_A_WORD.split(text, 1)[0])


def _tokens(text: str) -> list[Token]:
    try:
        return tokenize(text)
    except LabError:
        return []


def _readable(text: str) -> list[Token]:
    """Where the lexer refuses the text, it is most often for a quote or bracket that is not closed yet."""
    ends = [len(text), *(text.rfind(opener) for opener in ("'", "[", '"', "/*") if opener in text)]
    return next(filter(None, (_tokens(text[:end]) for end in sorted(ends, reverse=True))), [])


def _variables(tokens: list[Token]) -> list[str]:
    start = max((at for at, token in enumerate(tokens) if token.key == "GO"), default=0)
    return [token.text for token in tokens[start:] if token.kind is Kind.VARIABLE]


def _nested(tokens: list[Token], cursor: int) -> list[Item]:
    """A parenthesis that is not closed yet runs to the end."""
    open_ = [Item()]
    for at, token in enumerate(tokens):
        items = open_[-1].inside
        if token.key == ")" and len(open_) > 1:
            open_.pop()
        elif token.kind is Kind.NAME or (token.kind is Kind.WORD and token.key not in RESERVED):
            _add_name(items, token)
        else:
            items.append(Item(token.key))
        if token.key == "(":
            open_.append(items[-1])
        if at == cursor:
            for item in (*open_, items[-1]):
                item.has_cursor = True
    return open_[0].inside


def _add_name(items: list[Item], token: Token) -> None:
    owner = item_at(items, len(items) - 2)
    if owner.parts and not owner.has_cursor and items[-1].key == ".":
        items.pop()
        owner.key = ""
        owner.parts.append(token.text)
    else:
        items.append(Item(token.key, [token.text]))
