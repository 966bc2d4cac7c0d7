"""The rows below a grid's header, made regular and put where DuckDB can read them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import filterfalse, islice
from pathlib import Path

from labutils.errors import LabError, counted
from labutils.ingest import delimited, extra_rows, long_tables
from labutils.ingest.grid import Grid, cells, is_blank, named, written
from labutils.ingest.header import Header
from labutils.ingest.options import Options
from labutils.ingest.report import LeftOut
from labutils.loading.formats import lines, patching
from labutils.loading.formats.cells import StoredNumber, StoredText
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import Fields, Record
from labutils.loading.source import Place
from labutils.storage.progress import Reporter

_SMALL_FILE = 1 << 18
"""The bytes up to which Python splits a file's rows, since DuckDB takes longer to start."""


class Body:
    def __init__(self, grid: Grid, header: Header, options: Options, progress: Reporter) -> None:
        self.grid = grid
        self.header = header
        self.left_out: list[LeftOut] = []
        self.count = 0
        """How many rows it gives. Like what follows, it is known once they have been read."""
        self.padded = 0
        """How many rows lacked fields."""
        self.stored_numbers: set[int] = set()
        """The fields in which the file stores a fraction as a number."""
        self.stored_texts: set[int] = set()
        """The fields in which it stores a value as text."""
        self._options = options
        self._progress = progress
        self._dialect = grid.dialect or Dialect()
        self._width = len(header.labels)
        self._least = max((n for n, label in enumerate(header.labels, 1) if label), default=self._width)
        self._passed_over: list[int] | None = None
        """If the file went to DuckDB whole, the lines that give no row."""

    def as_csv(self, draft: Path) -> str | None:
        """The call that reads a large and nearly regular CSV file. Only its odd lines go through Python."""
        file, dialect = self.grid.file, self.grid.dialect
        if dialect is None or file.local.stat().st_size <= _SMALL_FILE:
            return None
        line_end = next(self.grid.rows()).terminator
        patched = patching.patch(
            file, dialect, line_end, self._width, self._odd_row, draft, self._progress, self._lines_to_check
        )
        if patched is None:
            self.left_out, self.padded = [], 0
            return None
        self._passed_over, self.count = patched.passed_over, patched.rows
        return patched.call

    def regular_rows(self) -> Iterator[Sequence[str | None]]:
        """For any other file. It can be read only once."""
        for row in self._reported(self.grid.rows()):
            if (fields := self._regular(row)) is not None:
                if self.grid.dialect is None:
                    self._note_stored_types(fields)
                self.count += 1
                yield fields

    def refuse_extra_rows(self) -> None:
        if not self._options.checks_rows or self.grid.names is not None:
            return
        file, labels = self.grid.file, self.header.labels
        if self._passed_over is not None and not long_tables.may_have_extra_rows(
            file, self._dialect, self._below_header(), labels, self._progress
        ):
            return
        found = extra_rows.find(lambda: filterfalse(self._options.skips, self._below_header()), labels)
        if self._options.skipped:  # a total counts the rows that are skipped, too
            found += extra_rows.find(self._below_header, labels)
        extra_rows.refuse(file, found, self._options, self._skipped_like_data())

    def locate(self, ordinals: Collection[int]) -> dict[int, Place]:
        """The places of these rows, counted from 1."""
        if self._passed_over is not None:
            return lines.locate(self.grid.file, self._dialect, ordinals, self._passed_over, self._progress)
        rows = (row for row in self._below_header() if not self._reason_to_leave_out(row))
        return {n: row for n, row in enumerate(islice(rows, max(ordinals)), 1) if n in ordinals}

    def _below_header(self) -> Iterator[Place]:
        return (row for row in self._reported(self.grid.rows()) if row.number > self.header.line)

    def _reported(self, rows: Iterator[Place]) -> Iterator[Place]:
        for number, row in enumerate(rows):
            if not number % 10_000:
                self._progress.report()
            yield row

    def _skipped_like_data(self) -> list[LeftOut]:
        """Not titles, nor the units that may be right below the header."""
        asked = (row for row in self.left_out if row.reason == LeftOut.ASKED)
        return [row for row in asked if row.number > self.header.line + 1]

    def _lines_to_check(self, chunk: bytes, edges: lines.Edges, first: int) -> list[int]:
        """Those that may give no row, counted from 0 in a chunk that starts at the line `first`."""
        count = len(edges) - 1
        asked = (line - first for line in (1, *range(1, self.header.line + 1), *self._options.skipped))
        holds_a_value = rf'[^ "\r\n\x{ord(self._dialect.separator):02x}]'
        return [at for at in asked if 0 <= at < count] + (lines.unlike(holds_a_value, chunk, edges) or [])

    def _odd_row(self, record: Record) -> Fields | None:
        if delimited.is_declaration(record):
            return None
        fields = self._regular(delimited.checked(self.grid.file, record, self._options))
        return None if fields is None else [*fields, None]

    def _regular(self, row: Place) -> Sequence[str | None] | None:
        """The row with one field for each column, or None if it is left out."""
        if row.number == self.header.line:
            return None
        if reason := self._reason_to_leave_out(row):
            if written(row).strip() or self.grid.names is not None:
                self.left_out.append(LeftOut(row.unit, row.number, reason, written(row)))
            return None
        found, width = len(row.fields), self._width
        if found < self._least and not self._options.pad_short_rows:
            raise self._wrong_width(row, "pass pad_short_rows=True if its last values are just missing")
        if found > width and any(cells(row)[width:]):
            raise self._wrong_width(row, "quote any value that holds the separator, pass another separator=")
        self.padded += found < self._least
        return row.fields if found == width else (*row.fields, *[None] * width)[:width]

    def _reason_to_leave_out(self, row: Place) -> str | None:
        if self._options.skips(row):
            return LeftOut.ASKED
        if is_blank(row):
            return LeftOut.EMPTY
        return LeftOut.ABOVE_HEADER if row.number < self.header.line else None

    def _note_stored_types(self, fields: Sequence[str | None]) -> None:
        for number, value in enumerate(fields, 1):
            if isinstance(value, StoredNumber):
                self.stored_numbers.add(number)
            elif isinstance(value, StoredText) and value.strip(" ") not in ("", *self._options.null_values):
                self.stored_texts.add(number)

    def _wrong_width(self, row: Place, fix: str) -> LabError:
        found, skipped = counted(len(row.fields), "field"), sorted({*self._options.skipped, row.number})
        return LabError(
            f"{named(self.grid.file, row)} has {found}, where {self._width} should be.",
            hint=f"{fix}, or leave the row out with skip_rows={skipped}.",
        )
