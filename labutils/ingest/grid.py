"""A file of any format as rows of text, before anything is known of its header or types."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from labutils.loading.formats.dialect import Dialect
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile
from labutils.storage.types import MAX_PRECISION

_DIGITS_OF_A_FLOAT = 17


@dataclass(frozen=True)
class OwnFile(LakeFile):
    """A working copy of the learner's file, which messages call by the name of the original."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Grid:
    file: OwnFile
    rows: Callable[[], Iterator[Place]]
    """Reads every row again."""
    names: list[str] | None = None
    """The column names, in a format that has no header row."""
    dialect: Dialect | None = None
    """None in a format that stores numbers as numbers."""
    encoding: str | None = None
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)

    def fields_with_stored_numbers(self) -> frozenset[int]:
        values = (pair for row in (() if self.dialect else self.rows()) for pair in enumerate(row.fields, 1))
        return frozenset(number for number, value in values if isinstance(value, StoredNumber))


def cells(row: Place) -> list[str]:
    return [(value or "").strip(" ") for value in row.fields]


class StoredNumber(str):
    """The text of what the file holds as a number, so that its decimal mark is in no doubt."""


def spelled(number: Decimal, decimal_mark: str | None) -> StoredNumber:
    """A very large or small number gets an exponent, and so becomes FLOAT, unless that would cost digits."""
    farthest = 20 if len(number.as_tuple().digits) <= _DIGITS_OF_A_FLOAT else MAX_PRECISION
    text = format(number, "f" if abs(number.adjusted()) < farthest else "e")
    return StoredNumber(text.replace(".", decimal_mark or "."))


def is_blank(row: Place) -> bool:
    return not any(value and value.strip(" ") for value in row.fields)
