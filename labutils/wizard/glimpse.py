"""The start of any file, whatever it holds and however large it is, for %peek and the workspace browser.

DuckDB has no part in this, since its error over a damaged file would undo an open transaction.
"""

import codecs
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.errors import LabError, counted, listed, quoted
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.encodings import encoding_title
from labutils.loading.formats.excel import open_workbook
from labutils.loading.formats.excel.values import column_letters
from labutils.loading.formats.parquet_rewriting import READING
from labutils.loading.formats.records import records
from labutils.loading.formats.signatures import Format
from labutils.loading.formats.sniffing import Sniffed, sniff
from labutils.loading.formats.text_files import open_bytes
from labutils.storage.disk_names import for_engine
from labutils.storage.lake import LakeFile

_LINE_ENDS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR", "": ""}
_BLOCK = 1 << 16
_MOST_SEARCHED = 1 << 25
_BYTES_ACROSS = 16
_MOST_COLUMNS = 50


class Glimpse(NamedTuple):
    kind: str
    columns: list[str]
    rows: list[tuple[object, ...]]
    format: Format
    encoding: str | None = None
    """As people call it."""


def glimpse(file: LakeFile, most: int) -> Glimpse:
    found = sniff(file, most_bytes=_MOST_SEARCHED)
    if found.format is Format.PARQUET and not found.gzip:
        return _parquet(file, most)
    if found.format is Format.EXCEL and not found.gzip:
        return _workbook(file, most)
    seen = _text(file, found, found.encoding, most) if found.encoding else _binary(file, found, most)
    return seen._replace(kind=f"{seen.kind}, compressed with gzip") if found.gzip else seen


def _text(file: LakeFile, found: Sniffed, encoding: str, most: int) -> Glimpse:
    decoder, text = codecs.getincrementaldecoder(encoding)("replace"), ""
    with open_bytes(file, Dialect(gzip=found.gzip)) as stream:
        while block := stream.read(_BLOCK):
            text += (more := decoder.decode(block))
            if not 0 < more.count("\n") <= text.count("\n") <= most:  # enough lines, or an endless one
                break
    if not text:
        return Glimpse("Empty", [], [], found.format)
    lines = islice(records([text.removeprefix("\ufeff")], Dialect(quote="")), most)
    rows: list[tuple[object, ...]] = [(line.line, _LINE_ENDS[line.terminator], line.text) for line in lines]
    title = encoding_title(encoding) + (f", or perhaps {encoding_title(found.rival)}" if found.rival else "")
    return Glimpse(f"{title} text", ["Line", "Ends", "Text"], rows, found.format, title)


def _binary(file: LakeFile, found: Sniffed, most: int) -> Glimpse:
    with open_bytes(file, Dialect(gzip=found.gzip)) as stream:
        head = stream.read(min(most * _BYTES_ACROSS, _BLOCK))
    offsets = range(0, len(head), _BYTES_ACROSS)
    rows: list[tuple[object, ...]] = [(at, head[at : at + _BYTES_ACROSS].hex(" ")) for at in offsets]
    return Glimpse("Binary", ["Offset", "Bytes"], rows, Format.BINARY)


def _workbook(file: LakeFile, most: int) -> Glimpse:
    """The first visible sheet that holds anything."""
    with open_workbook(file.local, str(file)) as book:
        visible = (name for name, is_visible in book.sheets.items() if is_visible)
        tops = ((name, list(islice(book.rows(name), max(most, 1)))) for name in visible)
        shown, top = next(((name, top) for name, top in tops if top), ("", []))
        others = [quoted(name) for name in book.sheets if name != shown]
    if not top:
        return Glimpse("An empty Excel workbook", [], [], Format.EXCEL)
    width = min(max(len(cells) for _, cells in top), _MOST_COLUMNS)
    rows = [(number, *map(str, [*cells, *[""] * width][:width])) for number, cells in top[:most]]
    kind = f"Excel, sheet {quoted(shown)}" + (f". The workbook also has {listed(others)}" if others else "")
    return Glimpse(kind, ["Row", *map(column_letters, range(1, width + 1))], list(rows), Format.EXCEL)


def _parquet(file: LakeFile, most: int) -> Glimpse:
    try:
        with pq.ParquetFile(
            for_engine(file.local), buffer_size=_BLOCK, pre_buffer=False, **READING
        ) as opened:
            headings = [f"{field.name} ({field.type})" for field in opened.schema_arrow]
            first = next(opened.iter_batches(max(most, 1)), None)
            values = [column.to_pylist() for column in first.columns] if first else []
            kind = f"Parquet, {counted(opened.metadata.num_rows, 'row')}"
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise LabError(f"{file} is a Parquet file that cannot be read.", hint="upload it again.") from None
    return Glimpse(kind, headings, list(zip(*values, strict=True)), Format.PARQUET)
