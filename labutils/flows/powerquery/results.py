"""What a query gives, as the editor's grid shows it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from labutils.errors import LabError, counted
from labutils.flows.powerquery import cells, tables, values
from labutils.flows.powerquery import kinds as k
from labutils.flows.powerquery.cells import Cell
from labutils.flows.powerquery.failures import CellError, MError
from labutils.flows.powerquery.kinds import Kind
from labutils.flows.powerquery.values import List, Record, Value
from labutils.graph import Graph
from labutils.storage.types import SqlType
from labutils.tsql.result import ResultSet, Row

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Placeholder:
    """What a cell holds where the editor shows [Table], [Record] or the like."""

    kind: str

    def __repr__(self) -> str:
        return f"[{self.kind}]"


@dataclass(frozen=True, repr=False)
class QueryResult:
    """A list is shown as one column, a record as its names and values, and any other value as one cell."""

    step: str
    columns: list[str]
    types: list[str]
    """As M writes them: "type text", "Int64.Type", "type any"."""
    rows: list[Row]
    count: int
    """Of all the rows, which is more than `rows` holds in a preview."""
    graph: Graph = field(default_factory=lambda: Graph((), ()))
    notes: tuple[str, ...] = ()

    @property
    def errors(self) -> list[tuple[int, str, CellError]]:
        """Each error in `rows`, after the number of its row, from 1, and its column."""
        cells = (
            (at, *pair) for at, row in enumerate(self.rows, 1) for pair in zip(self.columns, row, strict=True)
        )
        return [(at, column, value) for at, column, value in cells if isinstance(value, CellError)]

    @property
    def df(self) -> "pd.DataFrame":
        return self.as_result_set().df

    def as_result_set(self) -> ResultSet:
        """As T-SQL would give it, so no cell may have an error. A column of mixed kinds becomes text."""
        for number, column, error in self.errors[:1]:
            hint = "fix the cause, or replace or remove the errors."
            raise LabError(f"row {number:,} has an error in the column {column}.\n{error}", hint=hint)
        held = [_held([row[at] for row in self.rows]) for at in range(len(self.columns))]
        table = pa.table([array for array, _ in held], names=self.columns)
        return ResultSet(self.columns, [type_ for _, type_ in held], self.count, "", table)

    def __repr__(self) -> str:
        return f"<QueryResult: {counted(self.count, 'row')} of {self.columns}>"


def _held(column: list[Any]) -> tuple[pa.Array, SqlType]:
    shapes = {cells.shape_of(value) for value in column if value is not None}
    shape = k.TEXT if None in shapes else cells.common_shape([shape for shape in shapes if shape])
    if shape.kind in (Kind.TEXT, Kind.ANY, Kind.DURATION):
        return pa.array([None if v is None else str(v) for v in column], pa.string()), k.TEXT.held
    return pa.array(column), shape.held


def result_of(value: Value, step: str, most: int | None) -> QueryResult:
    if values.kind_of(value) is Kind.TABLE:
        return _of_table(tables.table(value), step, most)
    rows: list[Row]
    if isinstance(value, List):
        columns, rows = ["List"], [(item,) for item in value.lazy_items]
    elif isinstance(value, Record):
        columns, rows = ["Name", "Value"], list(value.fields.items())
    else:
        return QueryResult(step, ["Value"], [str(k.OF_KIND[values.kind_of(value)])], [(_shown(value),)], 1)
    shown = [tuple(map(_shown, row)) for row in rows[:most]]
    return QueryResult(step, columns, [str(k.ANY)] * len(columns), shown, len(rows))


def _shown(lazy: Value) -> Any:
    try:
        value = values.settled(values.forced(lazy))
    except MError as error:
        return error.value
    return value if values.is_scalar(value) else Placeholder(values.kind_of(value).value)


def _of_table(table: tables.Table, step: str, most: int | None) -> QueryResult:
    contents = [column.content for column in table.columns.values()]
    fetched, preview = table.fetch([c if isinstance(c, Cell) else cells.null() for c in contents], most)
    others = [None if isinstance(c, Cell) else Placeholder(values.kind_of(c).value) for c in contents]
    rows = [tuple(other or value for other, value in zip(others, row, strict=True)) for row in fetched]
    types = [str(column.type) for column in table.columns.values()]
    return QueryResult(step, list(table.columns), types, rows, preview.count, preview.graph, preview.notes)
