"""The start of any file, whatever it holds and however large it is.

DuckDB has no part in this, since its error over a damaged file would undo an open transaction.
"""

import codecs
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.errors import LabError, counted
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import records
from labutils.loading.formats.text_files import open_bytes
from labutils.storage.disk_names import for_engine
from labutils.storage.lake import LakeFile

LINE_ENDS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR", "": ""}
_MOST_BYTES = 1 << 16
_BYTES_ACROSS = 16


class Glimpse(NamedTuple):
    kind: str
    columns: list[str]
    rows: list[tuple[object, ...]]


def glimpse(file: LakeFile, most: int) -> Glimpse:
    """By its content, since names often mislead."""
    head = _head(file, gzip=False)
    if head.startswith(b"PAR1\x15"):
        return _parquet(file, most)
    if not head.startswith(b"\x1f\x8b"):
        return _content(head, most)
    inside = _content(_head(file, gzip=True), most)
    return inside._replace(kind=f"{inside.kind}, compressed with gzip")


def _head(file: LakeFile, gzip: bool) -> bytes:
    with open_bytes(file, Dialect(gzip=gzip)) as stream:
        return stream.read(_MOST_BYTES)


def _content(head: bytes, most: int) -> Glimpse:
    if not head:
        return Glimpse("Empty", [], [])
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _text("UTF-16 text", head.decode("utf-16", "replace"), most)
    if 0 in head:
        offsets = range(0, len(head), _BYTES_ACROSS)[:most]
        return Glimpse(
            "Binary", ["Offset", "Bytes"], [(at, head[at : at + _BYTES_ACROSS].hex(" ")) for at in offsets]
        )
    try:  # the head may end in the middle of a character
        text, _ = codecs.utf_8_decode(head.removeprefix(codecs.BOM_UTF8), "strict", len(head) < _MOST_BYTES)
    except UnicodeDecodeError:
        return _text("Text that is not UTF-8, shown as Windows-1252", head.decode("cp1252", "replace"), most)
    return _text("UTF-8 text", text, most)


def _text(kind: str, text: str, most: int) -> Glimpse:
    lines = islice(records([text], Dialect(quote="")), most)
    return Glimpse(kind, ["Line", "Ends", "Text"], [(r.line, LINE_ENDS[r.terminator], r.text) for r in lines])


def _parquet(file: LakeFile, most: int) -> Glimpse:
    try:
        with pq.ParquetFile(for_engine(file.local), buffer_size=_MOST_BYTES, pre_buffer=False) as opened:
            headings = [f"{field.name} ({field.type})" for field in opened.schema_arrow]
            first = next(opened.iter_batches(most), None)
            values = [column.to_pylist() for column in first.columns] if first else []
            kind = f"Parquet, {counted(opened.metadata.num_rows, 'row')}"
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise LabError(f"{file} is a Parquet file that cannot be read.", hint="upload it again.") from None
    return Glimpse(kind, headings, list(zip(*values, strict=True)))
