"""Writing Arrow's rows as Parquet that DuckDB reads in full."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.storage.disk_names import for_engine

# Arrow's default is nanoseconds, in which a date such as 9999-12-31 silently overflows.
READING = {"coerce_int96_timestamp_unit": "us"}


def write(schema: pa.Schema, batches: Iterable[pa.RecordBatch], draft: Path) -> None:
    with pq.ParquetWriter(for_engine(draft), schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def rewrite_if_needed(path: Path, draft: Path) -> bool:
    """Whether the file has a form at which DuckDB may fail, and is now at `draft` without it."""
    try:
        with pq.ParquetFile(for_engine(path), **READING) as opened:
            if not _has_rare_form(opened):
                return False
            write(opened.schema_arrow, opened.iter_batches(), draft)
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the disk is at fault, and not the file
            raise
        return False
    return True


def is_only_for_arrow(path: Path) -> bool:
    """Whether a file at which DuckDB has failed is whole, and only has a rare form."""
    try:
        with pq.ParquetFile(for_engine(path), **READING) as opened:
            return opened.scan_contents() >= 0 and _has_rare_form(opened)
    except (pa.ArrowException, OSError):
        return False


def _has_rare_form(opened: pq.ParquetFile) -> bool:
    """Spark's old timestamps, a map that may have no values, or fixed-width values split by byte."""
    metadata = opened.metadata
    groups = (metadata.row_group(at) for at in range(metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return "(Map)" in str(opened.schema) or any(
        chunk.physical_type == "INT96"
        or (chunk.physical_type == "FIXED_LEN_BYTE_ARRAY" and "BYTE_STREAM_SPLIT" in chunk.encodings)
        for chunk in chunks
    )
