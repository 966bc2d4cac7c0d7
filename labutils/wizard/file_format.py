"""How a file is written: the settings that a wizard asks for, and a first guess at them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from labutils.errors import LabError, listed
from labutils.ingest import delimited, header
from labutils.ingest.grid import Grid
from labutils.ingest.options import DATE_ORDERS, Options
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.encodings import encoding_title
from labutils.loading.formats.records import Record, records
from labutils.loading.formats.signatures import Format
from labutils.loading.formats.sniffing import Sniffed, sniff
from labutils.loading.formats.text_files import text_chunks
from labutils.storage.lake import LakeFile

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class FileFormat:
    """A Parquet file describes itself, and takes none of the other settings."""

    parquet: bool = False
    first_row: int = 1
    """The first row of data."""
    has_header: bool | None = False
    """Whether the row above that names the columns. None while that is in doubt."""
    separator: str = ","
    line_end: str | None = None
    """None where the lines do not all end alike."""
    quote: str = '"'
    utf16: bool = False
    gzip: bool = False
    date_order: str | None = None
    """None leaves it to the file's dates to settle."""
    keeps_totals: bool = False
    """Whether rows that look like totals or remarks are data."""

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
    _refuse_other_kinds(file, sniffed)
    found = FileFormat(gzip=sniffed.gzip, utf16=(sniffed.encoding or "").startswith("utf-16"))
    sample = next(text_chunks(file, found.dialect), "")
    found = replace(found, separator=delimited.separator_of(sample))
    line_ends = {record.terminator for record in found.records(file)} - {""}
    above, has_header = _header_row(file, found)
    line_end = line_ends.pop() if len(line_ends) == 1 else None
    return replace(found, first_row=above + 1, has_header=has_header, line_end=line_end)


def _refuse_other_kinds(file: LakeFile, sniffed: Sniffed) -> None:
    if sniffed.format is not Format.DELIMITED:
        what = f"{sniffed.format}, and the wizard reads only delimited text and Parquet"
    elif sniffed.encoding and not sniffed.encoding.startswith("utf"):
        what = f"not UTF-8 or UTF-16, but probably {encoding_title(sniffed.encoding)}"
    else:
        return
    other_way = "" if sniffed.format in (Format.MARKUP, Format.BINARY) else "use load_file, or "
    raise LabError(f"{file} is {what}.", hint=f'{other_way}save it from Excel as "CSV UTF-8".')


def _header_row(file: LakeFile, so_far: FileFormat) -> tuple[int, bool | None]:
    """The row that may be a header, counted as FIRSTROW counts or else 0, and whether it is."""
    top = [record for record in islice(so_far.records(file), _SAMPLE_ROWS) if not record.fault]
    grid = Grid(file, lambda: (record.place for record in top))
    rows = {record.line: record.row for record in top}
    try:
        line = header.find(grid, Options(skip_rows=[])).line
    except header.HeaderInDoubtError as doubt:
        return rows[doubt.row.number], None
    except LabError:
        return 0, False
    return rows.get(line, 0), line > 0
