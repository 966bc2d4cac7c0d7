"""A table: its columns, and the stage of the plan that gives its rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from labutils.errors import Unsupported
from labutils.flows.powerquery import catching, cells, failures, formulas, operators, stages, values
from labutils.flows.powerquery import kinds as k
from labutils.flows.powerquery.cells import Cell
from labutils.flows.powerquery.context import MOST_ITEMS, current, require_few
from labutils.flows.powerquery.failures import CellError, MError
from labutils.flows.powerquery.formulas import Constant, Formula, Stored, sql
from labutils.flows.powerquery.kinds import Kind
from labutils.flows.powerquery.stages import Stage
from labutils.flows.powerquery.values import Record, Structure, Unplanned, Value
from labutils.modelling.dataflow import runner
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.reports import Preview

_WORK_OF_A_FETCH = 2_000


@dataclass(frozen=True)
class Column:
    content: Value
    """A cell, a record of them, a `Nested` table, or any value that is the same in every row."""
    type: k.Type = k.ANY
    """What the editor shows in the header. Nothing holds the cells to it."""


@dataclass(frozen=True, eq=False)
class Nested(Structure):
    """In each row, the rows of `table` whose `keys` equal the row's `own`."""

    kind = Kind.TABLE

    table: "Table"
    keys: tuple[Cell, ...]
    own: tuple[Cell, ...]

    def field(self, name: str, is_optional: bool = False) -> Value:
        raise self.refusal()

    def item(self, key: Value, is_optional: bool = False) -> Value:
        raise self.refusal()

    def refusal(self) -> Unsupported:
        return Unsupported("a formula over the table in each cell", "expand or aggregate the column first.")


class Storing:
    """Gives formulas columns of their own, in one further stage."""

    def __init__(self, stage: Stage, copies: bool = False) -> None:
        """copies: whether a column is given a new name too, as one side of a join needs."""
        self._stage = stage
        self._copies = copies
        self._homes: dict[Formula, Stored] = {}

    def column(self, formula: Formula) -> Stored:
        if isinstance(formula := formulas.returned(formula), Stored) and not self._copies:
            return formula
        return self._homes.setdefault(formula, formulas.new_column())

    def cell(self, cell: Cell) -> Cell:
        return Cell(
            cell.shape, self.column(cell.value), self.column(cell.error) if cell.can_fail else cell.error
        )

    def content(self, value: Value) -> Value:
        if isinstance(value, Record):
            return Record({name: self.content(value.field(name)) for name in value.fields})
        if isinstance(value, Nested):
            return replace(value, own=tuple(map(self.cell, value.own)))
        if isinstance(value, Unplanned):
            return Unplanned(value.kind, value.held, self.cell(value.place))
        if isinstance(value, values.List):
            raise Unsupported("a list in a cell, other than one that splitting text gives")
        return self.cell(cells.of(value)) if values.is_scalar(value) else value

    @property
    def made(self) -> frozenset[str]:
        return frozenset(home.name for home in self._homes.values())

    def stage(self) -> Stage:
        return stages.derived(self._stage, {home.name: formula for formula, home in self._homes.items()})


@dataclass(frozen=True, eq=False)
class Table(Structure):
    kind = Kind.TABLE

    stage: Stage
    columns: Mapping[str, Column]
    order: Stored
    """A whole number that differs in each row, and rises."""
    heading: Callable[[], Sequence[Value] | None] | None = field(default=None, kw_only=True)
    """Of a source: gives its first row, whose order is 1, without reading the rest."""

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise failures.no_column(name, list(self.columns))
        return self.columns[name]

    def cell(self, name: str) -> Cell:
        content = self.column(name).content
        if not isinstance(content, Cell):
            what = f"this step for the column {name}, which holds {values.kind_of(content).value.lower()}s"
            raise Unsupported(what, "expand or remove it first.")
        return content

    @property
    def row(self) -> Record:
        """Stands for any row."""
        return Record({name: column.content for name, column in self.columns.items()})

    def with_columns(self, columns: Mapping[str, Column]) -> "Table":
        storing = Storing(self.stage)
        stored = {name: replace(c, content=storing.content(c.content)) for name, c in columns.items()}
        return Table(storing.stage(), stored, self.order)

    def stored(self, *parts: Formula) -> tuple["Table", list[Stored]]:
        storing = Storing(self.stage)
        homes = [storing.column(part) for part in parts]
        return Table(storing.stage(), self.columns, self.order), homes

    def where(self, condition: Value) -> "Table":
        """Null counts as false, and an error stops the step."""
        test = cells.expect(values.scalar(condition, Kind.LOGICAL), k.LOGICAL)
        return Table(stages.filtered(self.stage, catching.checked(test)), self.columns, self.order)

    def window(self, template: str, *parts: Formula) -> tuple["Table", Stored]:
        """A window function, whose arguments must be columns."""
        table, homes = self.stored(*parts)
        table, [home] = table.stored(sql(template, *homes))
        return table, home

    def numbered(self, by: Sequence[tuple[Formula, bool]] = (), within: Sequence[Formula] = ()) -> "Numbered":
        """Each row's place, from 1. `by` has keys that go before the present order, and if each falls."""
        table, homes = self.stored(*(key for key, _ in by), *within)
        keys = [sql("$1 DESC", home) if falls else home for home, (_, falls) in zip(homes, by, strict=False)]
        parts = ("PARTITION BY ", *formulas.listing(homes[len(by) :]).pieces, " ") if within else ()
        over = (*parts, "ORDER BY ", *formulas.listing([*keys, self.order]).pieces)
        table, [place] = table.stored(Formula(("ROW_NUMBER() OVER (", *over, ")")))
        return table, Cell(k.WHOLE, place)

    def sorted(self, by: Sequence[tuple[Formula, bool]]) -> "Table":
        table, place = self.numbered(by)
        assert isinstance(place.value, Stored)
        return Table(table.stage, table.columns, place.value)

    def first_of_each(self, keys: Sequence[Cell]) -> "Table":
        table, place = self.numbered(within=[catching.checked(key) for key in keys])
        return table.where(operators.equal(place, 1))

    def field(self, name: str, is_optional: bool = False) -> Value:
        if is_optional and name not in self.columns:
            return None
        if isinstance(content := self.column(name).content, Unplanned):
            return values.List(map(content.at, ColumnValues(self, content.place).items))
        return ColumnValues(self, self.cell(name))

    def item(self, key: Value, is_optional: bool = False) -> Value:
        if isinstance(key, Record):
            tests = [operators.equal(self.cell(name), value) for name, value in key.forced().items()]
            found = self.where(operators.all_of("and", tests)).records(2)
            return only_match(found, is_optional)
        table, place = self.numbered()
        found = table.where(operators.equal(place, values.position(key) + 1)).records(1)
        return values.List(found).item(0, is_optional)

    def records(self, most: int) -> list[Record]:
        held = {name: c.content for name, c in self.columns.items() if isinstance(c.content, Unplanned)}
        rows, _ = self.fetch([held[n].place if n in held else self.cell(n) for n in self.columns], most)
        pairs = (zip(self.columns, row, strict=True) for row in rows)
        return [
            Record(
                {
                    n: held[n].at(v) if n in held and not isinstance(v, CellError) else as_value(v)
                    for n, v in row
                }
            )
            for row in pairs
        ]

    def fetch(self, wanted: Sequence[Cell], most: int | None) -> tuple[list[list[Any]], Preview]:
        """Runs the plan, for these cells of the first rows. An error comes as a `CellError`."""
        current().spend(_WORK_OF_A_FETCH)
        storing = Storing(self.stage)
        homes = [storing.cell(cell) for cell in wanted]
        parts = (part for cell in homes for part in (cell.value, cell.error) if isinstance(part, Stored))
        names = frozenset([self.order.name, *(part.name for part in parts)])
        writer, [rows] = stages.written([(storing.stage(), names)])
        writer.add(s.Sort, rows := writer.only(rows, names), by=(self.order.name,))
        preview = runner.preview(current().session, writer.description(), None, None, most)
        held = [dict(zip(rows.columns, row, strict=True)) for row in preview.rows]
        return [list(_read(homes, row)) for row in held], preview


Numbered = tuple[Table, Cell]


class ColumnValues(values.List):
    """A column as a list. It is fetched only for a function that cannot work on it in the plan."""

    def __init__(self, rows: Table, cell: Cell) -> None:
        self.rows = rows
        self.cell = cell

    @cached_property
    def lazy_items(self) -> list[Value]:
        rows, preview = self.rows.fetch([self.cell], MOST_ITEMS)
        require_few(preview.count)
        return [as_value(value) for [value] in rows]

    def item(self, key: Value, is_optional: bool = False) -> Value:
        row = self.rows.with_columns({"item": Column(self.cell)}).item(values.position(key), is_optional)
        return row and row.field("item")


def _read(homes: Sequence[Cell], row: Mapping[str, Any]) -> Iterator[Any]:
    def held(formula: Formula) -> Any:
        assert isinstance(formula, Stored | Constant)
        return row[formula.name] if isinstance(formula, Stored) else formula.value

    for cell in homes:
        error = held(cell.error)
        yield cells.read(held(cell.value), cell.shape) if error is None else CellError.unpacked(error)


def for_any_row(function: Value, *arguments: Value) -> Value:
    """What a function gives for arguments that stand for any row."""
    loan = formulas.Loan()

    def lent(value: Value) -> Value:
        if isinstance(value, Cell):
            return Cell(value.shape, loan.of(value.value), loan.of(value.error))
        if isinstance(value, Record):
            return Record(
                {
                    name: values.Lazy(partial(lent, inner)) if isinstance(inner, Unplanned) else lent(inner)
                    for name, inner in value.fields.items()
                }
            )
        if isinstance(value, Unplanned):  # even its kind can differ from row to row
            raise value.refusal()
        return values.List(map(lent, value.lazy_items)) if type(value) is values.List else value

    def whole(value: Value) -> Value:
        if not isinstance(value, Record):
            return value
        return Record({name: whole(values.attempted(partial(value.field, name))) for name in value.fields})

    try:
        return whole(values.function(function)(*map(lent, arguments)))
    finally:
        loan.is_over = True


def as_value(fetched: Any) -> Value:
    """A fetched cell as a field or an item. Its error is raised if it is used."""

    def fail() -> None:
        raise MError(fetched.message, fetched.reason, fetched.detail)

    if isinstance(fetched, CellError):
        return values.Lazy(fail)
    return values.List(fetched) if isinstance(fetched, list) else fetched


def only_match(found: Sequence[Record], is_optional: bool, hint: str | None = None) -> Record | None:
    if len(found) > 1:
        raise MError("The key matched more than one row in the table.")
    if not (found or is_optional):
        raise MError("The key didn't match any rows in the table.", hint=hint)
    return found[0] if found else None


class TableLike(Structure):
    """A table that is planned only if a step needs its rows."""

    kind = Kind.TABLE

    def planned(self) -> Table:
        raise NotImplementedError


def table(value: Value) -> Table:
    if isinstance(values.fixed(value, Kind.TABLE), Nested):
        raise value.refusal()
    return value if isinstance(value, Table) else value.planned()


def distinct_names(names: Sequence[str]) -> Sequence[str]:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise MError(f"The column '{name}' already exists in the table.", hint="give it another name.")
        seen.add(name)
    return names


def named(columns: Sequence[tuple[str, Column]]) -> dict[str, Column]:
    distinct_names([name for name, _ in columns])
    return dict(columns)


def replacing(owner: Table, name: str, new: Sequence[tuple[str, Column]]) -> dict[str, Column]:
    """The table's columns, with others in the place of one."""
    return named([pair for old in owner.columns.items() for pair in (new if old[0] == name else [old])])
