"""The rows below a grid's header, as the source of a load."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from labutils.errors import LabError, counted
from labutils.ingest.grid import Grid, cells, is_blank
from labutils.ingest.header import Header, shown
from labutils.ingest.options import Options
from labutils.loading.formats import plain, staging
from labutils.loading.profiling.spellings import Spelling
from labutils.loading.source import NO_FAULT, ColumnMapping, Field, Place
from labutils.storage.connection import Connection
from labutils.storage.sqltext import string
from labutils.storage.types import varchar

_TOTAL = re.compile(r"(grand )?(totals?|summe?|gesamt)\W*", re.IGNORECASE)


class GridSource:
    """Values lose the spaces round them, an empty one is NULL, and a row with no values is no row."""

    fault = NO_FAULT

    def __init__(self, grid: Grid, header: Header, options: Options, draft: Path) -> None:
        self.file = grid.file
        self.notes: list[str] = []
        self.spellings: dict[int, Spelling] = {}
        """How to read each field that is not to stay as it is written, by its number."""
        self.trims_text = True
        """If not, a field that feeds a text column stays as it is written."""
        self._grid = grid
        self._header = header
        self._options = options
        self._names = [f"f{number}" for number in range(1, len(header.labels) + 1)]
        self._call = self._plain_call() or staging.stage(self._regular_rows(), self._names, draft)
        both = ", ".join(f"{f} AS written_{f}, nullif(trim({f}, ' '), '') AS {f}" for f in self._names)
        filled = f"coalesce({', '.join(self._names)}) IS NOT NULL"
        self.relation = f"(FROM (SELECT {both} FROM {self._call}) WHERE {filled})"

    def field(self, mapping: ColumnMapping) -> Field:
        trimmed, spelling = f"f{mapping.field}", self.spellings.get(mapping.field)
        is_as_written = mapping.column.type.is_text and not (self.trims_text or spelling)
        sql = f"written_{trimmed}" if is_as_written else trimmed
        if nulls := ", ".join(map(string, self._options.null_values)):
            sql = f"CASE WHEN coalesce({trimmed}, '') NOT IN ({nulls}) THEN {sql} END"
        return Field(spelling.read(sql), spelling.type) if spelling else Field(sql, varchar())

    def locate(self, ordinals: Collection[int]) -> dict[int, Place]:
        rows = enumerate(islice(self._data(), max(ordinals)), 1)
        return {ordinal: row for ordinal, row in rows if ordinal in ordinals}

    def advise(self, place: Place, value: str | None) -> str | None:
        return f"keep the column as text with text_columns=, or pass skip_rows=[{place.number}]."

    def refuse_total(self, connection: Connection) -> None:
        """A last row of totals would count everything twice."""
        first_value = f"coalesce({', '.join(self._names)})"
        numbered = f"(SELECT row_number() OVER () AS ordinal, * FROM {self.relation})"
        [(count, label)] = connection.rows(f"SELECT count(*), max_by({first_value}, ordinal) FROM {numbered}")
        if count > 1 and _TOTAL.fullmatch(label):
            row = self.locate({count})[count]
            raise LabError(
                f"{self.file}, {row.unit} {row.number}: {shown(row)} looks like a row of totals.",
                hint=f"pass skip_rows=[{row.number}] to leave it out, or skip_rows=[] to load it.",
            )

    def _plain_call(self) -> str | None:
        dialect, line = self._grid.dialect, self._header.line
        first = next(self._grid.rows())
        if dialect is None or self._options.skip_rows or line > 1 or first.number > 1:
            return None
        dialect = replace(dialect, first_row=line + 1)
        return plain.read_csv_call(self.file, dialect, first.terminator, len(self._names))

    def _data(self) -> Iterator[Place]:
        return (row for row in self._grid.rows() if row.number > self._header.line and not is_blank(row))

    def _regular_rows(self) -> Iterator[Sequence[str | None]]:
        width, labels = len(self._names), self._header.labels
        least = max((number for number, label in enumerate(labels, 1) if label), default=width)
        padded = 0
        for row in self._data():
            found = len(row.fields)
            if found < least and not self._options.pad_short_rows:
                raise self._misfit(row, "pass pad_short_rows=True if its last values are just missing")
            if found > width and any(cells(row)[width:]):
                raise self._misfit(row, "quote any value that holds the separator, pass another separator=")
            padded += found < least
            yield row.fields if found == width else (*row.fields, *[None] * width)[:width]
        if padded:
            self.notes.append(f"Loaded NULL for the missing fields of {counted(padded, 'row')}.")

    def _misfit(self, row: Place, fix: str) -> LabError:
        return LabError(
            f"{self.file}, {row.unit} {row.number}: {shown(row)} has {counted(len(row.fields), 'field')}, "
            f"where {len(self._names)} should be.",
            hint=f"{fix}, or leave the row out with skip_rows=[{row.number}].",
        )
