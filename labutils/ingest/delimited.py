"""CSV, TSV and their kin as a grid."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from labutils.errors import LabError, quoted
from labutils.ingest.decoding import Decoded
from labutils.ingest.grid import Grid, OwnFile
from labutils.ingest.options import Options
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import records
from labutils.loading.formats.text_files import text_chunks
from labutils.loading.source import Place

# A tie goes to the earlier, since a comma is the likeliest to be part of a value.
_SEPARATORS = ("\t", ";", "|", ",")
_EXCEL_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
_SAMPLE_ROWS = 200
_SAMPLE_SIZE = 1 << 20


def read(file: OwnFile, decoded: Decoded, options: Options) -> Grid:
    file.local.write_bytes(decoded.text.encode())
    declared = _EXCEL_DECLARATION.match(decoded.text)
    dialect = Dialect(options.separator or separator_of(decoded.text), padded=True)

    def rows() -> Iterator[Place]:
        for record in records(text_chunks(file, dialect), dialect):
            if record.line in (options.skip_rows or ()) or (declared and record.row == 1):
                continue
            if record.fault:
                raise LabError(
                    f"{file}, line {record.line}: {quoted(record.text)} {record.fault}.",
                    hint="inside a quoted field a quote is written twice. "
                    f"Fix the line, or pass skip_rows=[{record.line}].",
                )
            yield record.place

    return Grid(file, rows, dialect=dialect, encoding=decoded.encoding, notes=decoded.notes)


def separator_of(text: str) -> str:
    """The one that Excel declared, or else that splits the most rows into the same number of fields."""
    if declared := _EXCEL_DECLARATION.match(text):
        return declared[1]
    sample = text[:_SAMPLE_SIZE]
    scores = {separator: _evenly_split(sample, separator) for separator in _SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _evenly_split(sample: str, separator: str) -> int:
    found = islice(records([sample], Dialect(separator, padded=True)), _SAMPLE_ROWS)
    widths = [len(record.fields) for record in found if not record.is_blank]
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) if split.total() * 3 >= len(widths) > 0 else 0
