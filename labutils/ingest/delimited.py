"""CSV, TSV and their kin as a grid."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from labutils.errors import LabError, quoted
from labutils.ingest.decoding import UTF8
from labutils.ingest.grid import Grid
from labutils.ingest.options import Options
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import Record, records
from labutils.loading.formats.text_files import text_chunks
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile

# A tie goes to the earlier, since a comma is the likeliest to be part of a value.
_SEPARATORS = ("\t", ";", "|", ",")
_EXCEL_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
_SAMPLE_ROWS = 200
_SAMPLE_SIZE = 1 << 18


def read(file: LakeFile, options: Options) -> Grid:
    """`file` is in UTF-8."""
    separator = options.separator or separator_of(next(text_chunks(file, UTF8), ""))
    dialect = replace(UTF8, separator=separator, padded=True)

    def rows() -> Iterator[Place]:
        found = records(text_chunks(file, dialect), dialect)
        return (checked(file, record, options) for record in found if not is_declaration(record))

    return Grid(file, rows, dialect=dialect)


def is_declaration(record: Record) -> bool:
    """Whether it is the line in which Excel names the separator."""
    return record.row == 1 and bool(_EXCEL_DECLARATION.match(record.text + record.terminator))


def checked(file: LakeFile, record: Record, options: Options) -> Place:
    if record.fault and record.line not in options.skipped:
        raise LabError(
            f"{file}, line {record.line}: {quoted(record.text)} {record.fault}.",
            hint="inside a quoted field a quote is written twice. "
            f"Fix the line, or pass skip_rows={sorted({*options.skipped, record.line})}.",
        )
    return record.place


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
