"""Handing rows that Python has read over to DuckDB, through a temporary file."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.loading.formats import parquet
from labutils.storage.disk_names import for_engine

_BATCH_ROWS = 50_000
_BATCH_CELLS = 600_000


def stage(rows: Iterator[Sequence[str | None]], names: Sequence[str], draft: Path) -> str:
    """Write text fields to `draft`, and return the call that reads them back in order."""
    schema = pa.schema([(name, pa.large_string()) for name in names])
    with pq.ParquetWriter(for_engine(draft), schema, compression="none", use_dictionary=False) as writer:
        while batch := list(islice(rows, min(_BATCH_ROWS, _BATCH_CELLS // len(names)))):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
    return parquet.read_call(draft)
