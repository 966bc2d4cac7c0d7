"""A file of any format as rows of text, before anything is known of its header or types."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from labutils.errors import quoted
from labutils.loading.formats.cells import StoredNumber
from labutils.loading.formats.dialect import Dialect
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile

_BATCH = 500


@dataclass(frozen=True)
class OwnFile(LakeFile):
    """A file outside the lake, or a working copy, which messages call by the name of the original."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Grid:
    file: LakeFile
    rows: Callable[[], Iterator[Place]]
    """Reads every row again, with those that `skip_rows` names."""
    names: list[str] | None = None
    """The column names, in a format that has no header row."""
    dialect: Dialect | None = None
    """None in a format that stores numbers as numbers."""
    encoding: str | None = None
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)


def cells(row: Place) -> list[str]:
    return [(value or "").strip(" ") for value in row.fields]


def is_blank(row: Place) -> bool:
    return not any(value and value.strip(" ") for value in row.fields)


def written(row: Place) -> str:
    return row.text or ", ".join(filter(None, cells(row)))


def shown(row: Place) -> str:
    return quoted(written(row), 60)


def named(file: LakeFile, row: Place) -> str:
    """How a message about the row starts."""
    return f"{file}, {row.unit} {row.number}: {shown(row)}"


def with_mark(value: str, decimal_mark: str | None) -> str:
    """A stored number as the caller says that the file's numbers are written, so that all read alike."""
    is_respelled = decimal_mark and isinstance(value, StoredNumber)
    return StoredNumber(value.replace(".", decimal_mark or ".")) if is_respelled else value


def spooled(rows: Iterable[Place], draft: Path) -> Callable[[int], Iterator[Place]]:
    """Keep rows that are slow to parse in a scratch file. The result reads them back, padded to a width."""
    remaining = iter(rows)
    with draft.open("wb") as stream:
        while batch := list(islice(remaining, _BATCH)):
            pickle.dump(batch, stream)

    def read(width: int) -> Iterator[Place]:
        with draft.open("rb") as stream:
            while stream.peek(1):
                for row in pickle.load(stream):
                    missing = width - len(row.fields)
                    yield row._replace(fields=row.fields + (None,) * missing) if missing else row

    return read
