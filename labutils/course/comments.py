"""Text without its comments, in which authors write what they would not show. Lines keep their numbers."""

import ast
import re
import tokenize
from io import StringIO

from labutils.tsql.syntax import lexer

_CODE_OR_COMMENT = re.compile(
    r"""(?P<code>
            ^[-+*.\d \t>]* (?P<fence> `{3,}+(?![^\n]*`) | ~{3,}+ ) .*? ^[ \t>]* (?P=fence) [`~]*
          | \\[\\`]
            # Code in a line ends with its paragraph, so that a stray backtick hides no later comment.
          | (?P<mark>`++) (?: (?!\n\s*(?:\n|<!--)) . )*? (?<!`) (?P=mark) (?!`)
          | `+
        )
      | <!-- .*? (?:-->|\Z)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)


def out_of_sql(script: str) -> str:
    r"""
    >>> out_of_sql("SELECT/* a */'--' -- b\rGO")
    "SELECT '--'\nGO"
    """
    pieces, at = list[str](), 0
    for token in lexer.tokenize(script):
        pieces += _space_for(script[at : token.start]), script[token.start : token.end]
        at = token.end
    return "".join(pieces) + _space_for(script[at:])


def out_of_python(source: str) -> str:
    """Docstrings go too."""
    lines = StringIO(source, newline=None).readlines()
    nodes = ast.walk(ast.parse("".join(lines)))
    for token in list(tokenize.generate_tokens(iter(lines).__next__)):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = f"{lines[row - 1][:column].rstrip()}\n"
    encoded = [line.encode() for line in lines]  # a node's columns count bytes
    texts = (node for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    for node in sorted(texts, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        empty = b'"""' + b"\n" * (last - first) + b'"""'
        blanked = encoded[first][: node.col_offset] + empty + encoded[last][node.end_col_offset :]
        encoded[first : last + 1] = blanked.splitlines(keepends=True)
    return b"".join(encoded).decode()


def out_of_markdown(text: str) -> str:
    """
    >>> out_of_markdown("Choose.<!-- B --> In XML, `<!-- this -->` is a comment.")
    'Choose. In XML, `<!-- this -->` is a comment.'
    """
    return _CODE_OR_COMMENT.sub(lambda found: found["code"] or "", text)


def _space_for(gap: str) -> str:
    if not gap.strip():
        return gap
    *ended, last = lexer.LINE_END.split(gap)
    return "\n" * len(ended) + (" " if last.strip() else last)
