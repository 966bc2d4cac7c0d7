"""How a file is written: the settings that a wizard asks for, and a first guess at them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from labutils.errors import LabError, listed
from labutils.ingest import delimited, header
from labutils.ingest.grid import Grid, OwnFile
from labutils.ingest.options import DATE_ORDERS, Options
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import Record, records
from labutils.loading.formats.signatures import Format
from labutils.loading.formats.sniffing import sniff
from labutils.loading.formats.text_files import text_chunks
from labutils.storage.lake import LakeFile

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class FileFormat:
    """A Parquet file describes itself, and takes none of the other settings."""

    parquet: bool = False
    first_row: int = 1
    """The first row of data."""
    has_header: bool = False
    """Whether the row above that names the columns."""
    separator: str = ","
    line_end: str | None = None
    """None where the lines do not all end alike."""
    quote: str = '"'
    utf16: bool = False
    gzip: bool = False
    date_order: str | None = None
    """None leaves it to the file's dates to settle."""

    def __post_init__(self) -> None:
        if self.first_row < 1:
            raise LabError("the first row must be 1 or more.")
        if len(self.quote) != 1 or not self.separator or set(self.separator) & {self.quote, "\r", "\n"}:
            raise LabError("the quote must be one character, and the separator cannot hold it or a line end.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise LabError(f"the date order must be {listed(DATE_ORDERS, 'or')}.")

    @property
    def dialect(self) -> Dialect:
        return Dialect(
            self.separator,
            self.line_end,
            self.quote,
            first_row=self.first_row,
            utf16=self.utf16,
            gzip=self.gzip,
        )

    def records(self, file: LakeFile) -> Iterator[Record]:
        """Every row, from the top, as COPY would split it."""
        return records(text_chunks(file, self.dialect), self.dialect)


def detect(file: LakeFile) -> FileFormat:
    """From the content, since names often mislead."""
    sniffed = sniff(file)
    if sniffed.format is Format.PARQUET:
        return FileFormat(parquet=True)
    found = FileFormat(gzip=sniffed.gzip, utf16=(sniffed.encoding or "").startswith("utf-16"))
    sample = next(text_chunks(file, found.dialect), "")
    found = replace(found, separator=delimited.separator_of(sample))
    line_ends = {record.terminator for record in found.records(file)} - {""}
    above = _header_row(file, found)
    return replace(
        found,
        first_row=above + 1,
        has_header=above > 0,
        line_end=line_ends.pop() if len(line_ends) == 1 else None,
    )


def _header_row(file: LakeFile, so_far: FileFormat) -> int:
    """Counted as FIRSTROW counts. 0 where no row is clearly a header."""
    top = [record for record in islice(so_far.records(file), _SAMPLE_ROWS) if not record.fault]
    grid = Grid(OwnFile(file.location, file.local, str(file)), lambda: (record.place for record in top))
    try:
        line = header.find(grid, Options(skip_rows=[])).line
    except LabError:
        return 0
    return next((record.row for record in top if record.line == line), 0)
