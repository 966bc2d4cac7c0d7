"""Looking at a file of the lake as it is, before any load has interpreted it."""

from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.errors import counted
from labutils.loading.formats import parquet
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import records
from labutils.loading.formats.text_files import open_bytes, text_chunks
from labutils.storage.disk_names import for_engine
from labutils.storage.lake import LakeFile
from labutils.ui.markup import Markup, joined, paragraph
from labutils.ui.tables import table
from labutils.wizard.glimpse import LINE_ENDS
from labutils.workspace import Workspace


def peek(ws: Workspace, path: str, lines: int) -> Markup:
    file = ws.lake.file(path)
    return _parquet(ws, file) if path.lower().endswith(".parquet") else _text(file, lines)


def _text(file: LakeFile, count: int) -> Markup:
    dialect = Dialect(quote="")
    with open_bytes(file, dialect) as stream:
        dialect = replace(dialect, utf16=stream.read(2) in (b"\xff\xfe", b"\xfe\xff"))
    lines = islice(records(text_chunks(file, dialect), dialect), count)
    rows = [(line.line, LINE_ENDS[line.terminator], line.text) for line in lines]
    return table(["Line", "Ends", f"Text ({'UTF-16' if dialect.utf16 else 'UTF-8'})"], rows)


def _parquet(ws: Workspace, file: LakeFile) -> Markup:
    columns = parquet.describe(ws.store.connection, file)
    with pq.ParquetFile(for_engine(file.local)) as opened:
        count = opened.metadata.num_rows
        first: pa.RecordBatch | None = next(opened.iter_batches(1), None)
    values = [column[0].as_py() for column in first.columns] if first else [None] * len(columns)
    rows = [
        (number, column.name, "text" if column.field.type.is_text else str(column.field.type), value)
        for number, (column, value) in enumerate(zip(columns, values, strict=True), 1)
    ]
    described = [(*row[:3], None if row[3] is None else str(row[3])) for row in rows]
    return joined(
        [
            table(["Position", "Column", "Holds", "First value"], described),
            paragraph(f"Parquet, {counted(count, 'row')}."),
        ]
    )
