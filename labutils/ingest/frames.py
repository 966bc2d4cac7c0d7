"""A DataFrame or an Arrow table as a Parquet file, so that it loads as one does."""

import sys
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pyarrow as pa

from labutils.errors import LabError
from labutils.ingest.header import column_names
from labutils.loading.formats import parquet_rewriting


@runtime_checkable
class Frame(Protocol):
    """Anything that offers its rows to Arrow, as the tables of pandas, Polars and pyarrow do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def write(frame: Frame, name: str, draft: Path) -> None:
    pandas = sys.modules.get("pandas")
    try:
        is_pandas = pandas and isinstance(frame, pandas.DataFrame)
        rows = pa.RecordBatchReader.from_stream(_from_pandas(frame) if is_pandas else frame)
        if not rows.schema.names:
            raise LabError(f"{name} has no columns.")
        fields = zip(column_names(rows.schema.names), rows.schema.types, strict=True)
        schema = pa.schema([(column, _storable(column, type_)) for column, type_ in fields])
        parquet_rewriting.write(schema, (b.rename_columns(schema.names).cast(schema) for b in rows), draft)
    except pa.ArrowException as error:
        raise LabError(f"{name} cannot be read as a table: {error}.") from None


def _from_pandas(frame: Any) -> pa.Table:
    """An index with a name is data. One without only numbers the rows, unless it holds something else."""
    index = frame.index
    if any(name is not None for name in index.names) or (index.dtype.kind not in "iu" and len(index)):
        frame = frame.reset_index(allow_duplicates=True)
    labels = [
        " ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns
    ]
    return pa.table([_column(label, frame.iloc[:, at]) for at, label in enumerate(labels)], names=labels)


def _column(label: str, values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        message = f"the column {label} holds values that no one type can."
        raise LabError(message, hint='convert it first, as with astype("string").') from None


def _storable(column: str, type_: pa.DataType) -> pa.DataType:
    # Parquet would keep these only as bare numbers, which mean something else.
    if pa.types.is_duration(type_) or getattr(type_, "extension_name", "").startswith("pandas."):
        message = f"the column {column} holds durations, periods or intervals, which T-SQL has no type for."
        raise LabError(message, hint='convert it first, as with dt.total_seconds() or astype("string").')
    return type_.value_type if pa.types.is_dictionary(type_) else type_
