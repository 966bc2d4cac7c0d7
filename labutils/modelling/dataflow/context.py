"""Where one run or preview does its work: its queries, its #temp tables and its record.

Steps pile up as common table expressions, and reach DuckDB together when their rows have to be stored.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from itertools import count

from labutils.errors import LabError
from labutils.modelling import tsql_text
from labutils.modelling.dataflow import fragments
from labutils.modelling.dataflow.fragments import HIDDEN
from labutils.modelling.dataflow.relations import (
    Check,
    Origin,
    Relation,
    Tally,
    ctes_of,
    select,
    with_ctes,
)
from labutils.modelling.dataflow.reports import Written
from labutils.modelling.tsql_text import name
from labutils.storage import databases, tables
from labutils.storage.entries import TEMPDB, Column, Database, Table
from labutils.storage.platforms import Feature
from labutils.tsql import permissions
from labutils.tsql.binding import ctes, queries
from labutils.tsql.client import ClientSession
from labutils.tsql.plan.queries import OutsideRows, Query, placeholder
from labutils.tsql.result import Row

_LONGEST_LABEL = 100

Bound = Mapping[Hashable, Query]
"""Queries that have been bound, by `_shape`."""


class FlowContext:
    def __init__(
        self, session: ClientSession, own_engine: bool = False, drafted: Bound | None = None
    ) -> None:
        """`drafted` is the `bound` of the flow's draft. Those queries are not bound again."""
        self.session = session
        self.own_engine = own_engine
        self.script: list[str] = []
        self.notes: list[str] = []
        self.written: list[Written] = []
        """By commands, which do not wait for the destinations."""
        self.step = ""
        """The name of the one being worked on."""
        self.failed_in_several_steps = False
        self.bound: dict[Hashable, Query] = {}
        self._drafted = drafted or {}
        self._numbers = count(1)
        self._temporaries: list[str] = []
        with self.engine():
            self._scope = queries.statement_scope(session)

    def engine(self) -> AbstractContextManager[None]:
        """Where the steps' own T-SQL is bound and run."""
        return self.session.in_flow_engine() if self.own_engine else nullcontext()

    def define(
        self, query: str, inputs: Sequence[Relation], tally: Tally, checks: Sequence[Check] = ()
    ) -> Relation:
        """Name a query and find its columns, without running it."""
        label, shape = self._label(), _shape(query, inputs)
        cte = f"{name(label)} AS (\n{query}\n)"
        if shape in self._drafted:
            self._scope = self._scope.with_cte(label, self._drafted[shape])
        else:
            with_ = fragments.select(f"WITH {cte} SELECT 1").with_
            assert with_
            with self.engine():
                self._scope = ctes.bind(with_, self._scope)
        self.bound[shape] = self._scope.ctes[label]
        columns = queries.stored_columns(self.bound[shape], self._scope.context.database)
        return Relation(
            name(label),
            tuple(column for column in columns if not column.name.startswith(HIDDEN)),
            tally,
            (*ctes_of(inputs), cte),
            tuple(column.name for column in columns if column.name.startswith(HIDDEN)),
            (*(check for rows in inputs for check in rows.checks), *checks),
        )

    def stand_in(self, columns: Sequence[Column]) -> Relation:
        """Rows that queries can be defined on, but that no statement can read."""
        label, outputs = self._label(), tuple(placeholder(c.name, c.type, c.nullable) for c in columns)
        self._scope = self._scope.with_cte(label, OutsideRows(outputs, label, _never_read))
        return Relation(name(label), tuple(columns), Tally())

    def _label(self) -> str:
        """The number keeps it from hiding a table that an expression mentions."""
        return f"{next(self._numbers)} {self.step[:_LONGEST_LABEL]}".rstrip()

    def store(self, rows: Relation, keeping: Sequence[str] = ()) -> Relation:
        """Run the queries behind `rows` into a #temp table, and judge the misses of their lookups."""
        if rows.is_stored:
            return rows
        into = name(self.temporary_name())
        query = select(rows.listing() + rows.carried(), f"INTO {into}\nFROM {rows.sql}")
        rows.tally.rows = self.execute(query, rows)
        flags = [check.flag for check in rows.checks]
        if flags:
            [sums] = self.ask(select((f"SUM(CAST({name(f)} AS BIGINT))" for f in flags), f"FROM {into}"))
            for check, misses in zip(rows.checks, sums, strict=True):
                if misses:
                    check.judge(into)
        hidden = (*rows.beyond_checks(), *keeping)
        return as_table(Relation(into, rows.columns, rows.tally, hidden=hidden, is_stored=True))

    def counted(self, rows: Relation) -> Relation:
        """`rows`, with its count known and its lookups judged."""
        return self.store(rows) if rows.checks or rows.tally.rows is None else rows

    def divide(self, rows: Relation, marker: str, shapes: Sequence[Sequence[Column]]) -> list[Relation]:
        """Stored rows, in parts by the number in a hidden column. `shapes` has each part's columns."""
        counts: dict[int, int] = dict(
            self.ask(f"SELECT {name(marker)}, COUNT_BIG(*) FROM {rows.sql} GROUP BY {name(marker)}")
        )
        parts = []
        for number, columns in enumerate(shapes):
            items = [*(name(column.name) for column in columns), *rows.carried(without=marker)]
            query = select(items, f"FROM {rows.sql}\nWHERE {name(marker)} = {number}")
            parts.append(self.define(query, [rows], Tally(counts.get(number, 0))))
        return parts

    def new_number(self) -> int:
        return next(self._numbers)

    def execute(self, statement: str, *reading: Relation) -> int:
        """Run a statement that belongs in the script, and give its row count."""
        self.script.append(f"{with_ctes(statement, *reading)};")
        self.ask(statement, *reading)
        return self.session.row_count

    def execute_in_database(self, statement: str) -> None:
        """Run one that reads no step's rows, and is held to the platform's rules whatever the engine."""
        self.script.append(f"{statement};")
        self.session.sql(statement)

    def ask(self, statement: str, *reading: Relation) -> list[Row]:
        try:
            with self.engine():
                return self.session.sql(with_ctes(statement, *reading)).rows
        except LabError:
            self.failed_in_several_steps = bool(ctes_of(reading))
            raise

    def remark(self, text: str) -> None:
        self.script.append(tsql_text.comment(text))

    def temporary_name(self) -> str:
        wanted = f"#{next(self._numbers)} {self.step[:_LONGEST_LABEL]}".rstrip()
        self._temporaries.append(tsql_text.unused_name(self.session, wanted))
        return self._temporaries[-1]

    def temporary_table(self, columns: Sequence[Column]) -> Table:
        session = self.session
        table = Table(
            id=session.catalog.new_id(),
            database=TEMPDB,
            schema="dbo",
            name=self.temporary_name(),
            created=session.now,
            columns=tuple(columns),
        )
        tables.create(session.store, table)
        return table

    def clear(self) -> None:
        for temporary in self._temporaries:
            self.session.sql(tsql_text.drop_if_there(temporary))

    def database_of(self, table: str) -> Database:
        return self.database(tsql_text.parsed(table).database)

    def database(self, named: str | None) -> Database:
        database = databases.named(self.session.store, named or self.session.database_name)
        databases.require_running(database)
        return database

    def reaches(self, database: Database) -> bool:
        """Whether the flow's own T-SQL can name a table there."""
        here = self.session.database
        is_neighbour = here.platform.shares_service_with(database.platform)
        return here == database or (is_neighbour and here.platform.has(Feature.CROSS_DATABASE))


def _shape(query: str, inputs: Sequence[Relation]) -> Hashable:
    """All that decides a query's columns: its text, whatever its inputs are called, and their columns."""
    for number, rows in enumerate(inputs):
        for word in ("FROM", "JOIN"):
            query = query.replace(f"{word} {rows.sql}", f"{word} <{number}>")
    return query, tuple((rows.columns, rows.hidden) for rows in inputs)


def _never_read(*_: object) -> str:
    raise AssertionError("a stand-in has no rows")


@contextmanager
def inside(session: ClientSession, database: Database) -> Iterator[None]:
    """Work in another database for a while. The #temp tables come along, which is how rows cross over."""
    home = session.database_name
    if not permissions.can_reach(session, database):
        permissions.require_owner(session, f"use the database {database.name} from {home}")
    session.database_name = database.name
    try:
        yield
    finally:
        session.database_name = home


def stored(table: Table, rows: int, hidden: tuple[str, ...] = ()) -> Relation:
    columns = [column for column in table.columns if column.name not in hidden]
    return as_table(replace(source_relation(name(table.name), columns, rows), hidden=hidden, is_stored=True))


def as_table(rows: Relation) -> Relation:
    """`rows`, marked as cheap to read again."""
    return replace(rows, origin=Origin(rows.sql, frozenset(rows.columns)))


def source_relation(sql: str, columns: Sequence[Column], rows: int | None = None) -> Relation:
    for column in columns:
        fragments.plain_name(column.name)
    return Relation(sql, tuple(columns), Tally(rows))
