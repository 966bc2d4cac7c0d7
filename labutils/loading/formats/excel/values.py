"""What the readers of workbooks share: their interface, and how a cell's value is written as text."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple, Protocol

from labutils.loading.formats.cells import stored_number

_EXACT_WHOLE_NUMBERS = 2**53

Row = tuple[int, list[str]]
"""Its number in the sheet, and its cells up to the last one that holds more than spaces."""


class Merge(NamedTuple):
    """Cells that are merged down rows. Only the top left one holds the value. All count from 1."""

    top: int
    bottom: int
    column: int


class Workbook(Protocol):
    sheets: dict[str, bool]
    """Whether each worksheet is visible."""

    def rows(self, sheet: str) -> Iterator[Row]:
        """Those that hold anything."""

    def merges(self, sheet: str) -> list[Merge]:
        """They are known once the sheet's rows have been read."""

    def close(self) -> None: ...


def number_text(value: float) -> str:
    if value.is_integer() and abs(value) <= _EXACT_WHOLE_NUMBERS:
        return str(int(value))
    # Excel shows 15 digits, and what lies beyond them is the noise of binary fractions.
    return stored_number(Decimal(f"{value:.15g}"))


def duration_text(value: timedelta) -> str:
    minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
    sign = "-" if value.days < 0 else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def column_letters(number: int) -> str:
    """A for 1, and AA for 27."""
    rest, last = divmod(number - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)
