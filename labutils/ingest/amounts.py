"""A rough reading of a table's numbers, before its columns have types. It is good enough to add them up."""

import re
from collections.abc import Sequence
from itertools import zip_longest

_NUMBER = re.compile(r"([^\w.,]{0,3}|[A-Z]{3}\s)(\d[\d.,'\u2019\s]*?)(\s?[^\w.,]{0,3}|\s[A-Z]{3})")
# A mark is decimal if it is ever followed by anything but three digits.
_DECIMAL_COMMA = re.compile(r",(?!\d{3}(?!\d))|^0,|\.\d{3},")
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?!\d))|^0\.|,\d{3}\.")
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+")
_NOT_DIGITS = re.compile(r"\D")


class Amounts:
    def __init__(self, sample: Sequence[Sequence[str]]) -> None:
        """`sample` is some of the table's rows."""
        self._marks: dict[int, str] = {}
        self.label_columns: list[int] = []
        """The others that are often filled. In a table of nothing but numbers, the first."""
        for at, column in enumerate(zip_longest(*sample, fillvalue="")):
            filled = [text for text in column if text]
            digits = [found[2] for text in filled if (found := _match(text))]
            if len(digits) * 2 > len(filled):
                has_comma, has_point = (any(map(p.search, digits)) for p in (_DECIMAL_COMMA, _DECIMAL_POINT))
                self._marks[at] = "," if has_comma else "." if has_point else ""
            elif len(filled) * 3 > len(column):
                self.label_columns.append(at)
        self.label_columns = self.label_columns or list(self._marks)[:1]
        self.nothing = (0.0,) * len(self._marks)

    def of(self, row: Sequence[str]) -> list[float | None]:
        """The row's value in each column of numbers."""
        return [_read(row[at], mark) if at < len(row) else None for at, mark in self._marks.items()]


def _match(text: str) -> re.Match[str] | None:
    return None if len(text) > 60 or _DOTTED_DATE.fullmatch(text) else _NUMBER.fullmatch(text)


def _read(text: str, mark: str) -> float | None:
    if text.isascii() and text.replace(".", "", mark == ".").isdigit():
        return float(text)
    if not (found := _match(text)):
        return None
    whole, _, fraction = found[2].partition(mark) if mark else (found[2], "", "")
    size = float(f"{_NOT_DIGITS.sub('', whole)}.{_NOT_DIGITS.sub('', fraction)}")
    return -size if set(found[1] + found[3]) & set("-(\N{MINUS SIGN}") else size
