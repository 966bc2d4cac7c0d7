"""What the names in an expression can refer to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from sqlglot import exp

from labutils.errors import LabError, did_you_mean, listed
from labutils.storage import collation
from labutils.storage.conversion.rules import Rules
from labutils.storage.entries import Column, Database, InSchema, Table, View, same_name
from labutils.storage.types import SqlType
from labutils.tsql import permissions
from labutils.tsql.binding import values
from labutils.tsql.binding.values import Value
from labutils.tsql.binding.window_keys import WindowKeys
from labutils.tsql.session import Session
from labutils.tsql.syntax.keywords import THE_TSQL_WAY
from labutils.tsql.syntax.trees import Node


@dataclass(frozen=True)
class Output:
    """A column of a table or a query. `origin` is the stored column that it shows unchanged."""

    name: str
    value: Value
    origin: Column | None = None


@dataclass(frozen=True)
class Query:
    """SQL with the columns c1, c2, ... and, where rows can be changed through it, `rid`."""

    sql: str
    columns: list[Output]
    base: Table | None = None
    """The one table whose rows these are."""


@dataclass
class Source:
    """A table in a FROM clause."""

    path: tuple[str, ...]
    """Its alias, or else its database, schema and name. Any ending of this qualifies its columns."""
    columns: list[Output]
    entry: InSchema | None = None
    base: Table | None = None
    row_id: str = ""
    is_read: bool = False
    of_file: dict[str, Output] = field(default_factory=dict)
    """Of an OPENROWSET, what each call such as filepath(1) gives."""

    def named(self, name: str) -> list[Output]:
        return [self.columns[at] for at in self._positions.get(name.lower(), ())]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        """Not the columns themselves, which an outer join replaces with nullable ones."""
        positions: dict[str, list[int]] = {}
        for at, column in enumerate(self.columns):
            positions.setdefault(column.name.lower(), []).append(at)
        return positions

    def answers_to(self, qualifier: Sequence[str]) -> bool:
        ending = self.path[-len(qualifier) :]
        return len(ending) == len(qualifier) and all(
            not wanted or same_name(wanted, part) for wanted, part in zip(qualifier, ending, strict=True)
        )


@dataclass
class Grouping:
    """The inner query of a grouped SELECT. The outer one sees only its keys and aggregates."""

    alias: str
    keys: dict[str, Value] = field(default_factory=dict)
    """By the SQL of the grouped expression."""
    key_nodes: set[type[Node]] = field(default_factory=set)
    columns: dict[str, str] = field(default_factory=dict)

    def add(self, sql: str) -> str:
        return f"{self.alias}.{self.columns.setdefault(sql, f'g{len(self.columns) + 1}')}"


@dataclass(frozen=True)
class Context:
    """What holds for a whole statement, or for the text of one view in it."""

    session: Session
    database: Database
    bind_value: Callable[[Node, "Scope"], Value]
    bind_condition: Callable[[Node, "Scope"], str]
    bind_query: Callable[[Node, "Scope"], Query]
    views: tuple[View, ...] = ()
    """Those being expanded, the innermost last."""
    changes_rows: bool = False
    reads_files: bool = True
    """False where only the columns are wanted, so that a bad row in a file does not matter."""
    numbers: Iterator[int] = field(default_factory=lambda: count(1))


@dataclass(frozen=True)
class Scope:
    context: Context
    sources: Sequence[Source] = ()
    parent: "Scope | None" = None
    ctes: Mapping[str, Query] = field(default_factory=dict)
    grouping: Grouping | None = None
    window_keys: WindowKeys | None = None
    """None where a window function may not stand."""
    wants_row_ids: bool = False
    """Whether the next query is one through which an UPDATE or DELETE might reach a table."""
    present: Value | None = None
    """The value of the column being assigned, for += and its kin."""

    @property
    def session(self) -> Session:
        return self.context.session

    @property
    def rules(self) -> Rules:
        return Rules(self.session.options.date_order)

    def value(self, node: Node) -> Value:
        return self.context.bind_value(node, self)

    def condition(self, node: Node) -> str:
        return self.context.bind_condition(node, self)

    def subquery(self, node: Node) -> Query:
        return self.context.bind_query(node, self)

    def inner(self, sources: Sequence[Source] = ()) -> "Scope":
        return Scope(self.context, sources, self, self.ctes)

    def rows(self) -> "Scope":
        """This scope before grouping, as the argument of an aggregate sees it."""
        return replace(self, grouping=None, window_keys=None)

    def new_alias(self) -> str:
        return f"t{next(self.context.numbers)}"

    def coerce(self, value: Value, target: SqlType) -> Value:
        return values.coerce(value, target, self.rules)

    def cut_to(self, value: Value, target: SqlType) -> Value:
        """As `coerce`, but text that is too long is cut, as it is on its way into a variable."""
        return values.coerce(value, target, replace(self.rules, cuts_text=True))

    def collated(self, type_: SqlType) -> SqlType:
        return type_.collated(self.context.database.collation)

    def equality_key(self, value: Value) -> str:
        return collation.equality_key(value.sql, self.collated(value.type))

    def sort_key(self, value: Value) -> str:
        return collation.sort_key(value.sql, self.collated(value.type))

    def require_readable(self, entry: InSchema | None) -> None:
        # What a view reads is not checked: its owner owns that too.
        if entry and not self.context.views:
            permissions.require(self.session, "SELECT", entry)

    def column(self, node: exp.Column) -> Output:
        qualifier = qualifier_of(node)
        for scope in self.outwards():
            sources = [source for source in scope.sources if not qualifier or source.answers_to(qualifier)]
            found = [(source, column) for source in sources for column in source.named(node.name)]
            if len(found) > 1:
                choices = listed((f"{source.path[-1]}.{column.name}" for source, column in found), "or")
                raise LabError(f"the column name {node.name} is ambiguous.", 209, f"write {choices}.")
            if found:
                return scope.visible(*found[0])
            if qualifier and sources:
                raise _no_column(node, sources)
        everything = [source for scope in self.outwards() for source in scope.sources]
        raise no_source(".".join(qualifier), everything) if qualifier else _no_column(node, everything)

    def owns(self, node: exp.Column) -> bool:
        """Whether this is a column of the query's own tables, and not of an outer query's."""
        qualifier = qualifier_of(node)
        sources = (source for source in self.sources if not qualifier or source.answers_to(qualifier))
        return any(source.named(node.name) for source in sources)

    def visible(self, source: Source, column: Output) -> Output:
        source.is_read = True
        if self.grouping is None:
            return column
        if key := self.grouping.keys.get(column.value.sql):
            return Output(column.name, key)
        message = f"{source.path[-1]}.{column.name} is neither in the GROUP BY nor inside an aggregate."
        raise LabError(message, 8120, f"add it to the GROUP BY, or write something like MAX({column.name}).")

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


def qualifier_of(node: exp.Column) -> list[str]:
    parts = [node.catalog, node.db, node.table]
    while parts and not parts[0]:
        del parts[0]
    return parts


def no_source(name: str, sources: Sequence[Source]) -> LabError:
    hint = f"it has {listed(source.path[-1] for source in sources)}; an alias replaces a table's name."
    return LabError(f"the FROM clause has no table called {name}.", 4104, hint if sources else None)


def _no_column(node: exp.Column, sources: Sequence[Source]) -> LabError:
    names = [column.name for source in sources for column in source.columns]
    select = node.find_ancestor(exp.Select)
    hint = did_you_mean(node.name, names) or (f"the columns are {listed(names)}." if names else None)
    if select and any(isinstance(e, exp.Alias) and same_name(e.alias, node.name) for e in select.expressions):
        hint = (
            "only ORDER BY can use an alias from the SELECT list, and only on its own. Repeat the expression."
        )
    elif node.name.upper() in ("TRUE", "FALSE"):
        hint = "T-SQL writes 1 and 0."
    elif node.name.upper() in THE_TSQL_WAY:
        hint = THE_TSQL_WAY[node.name.upper()]
    elif node.this.quoted and not did_you_mean(node.name, names):
        quoting = f"text goes in single quotes, as in '{node.name}'. Double quotes and brackets make a name"
        hint = f"{quoting}, and {hint}" if hint else f"{quoting}."
    elif not node.table and _is_compared_with_text(node, sources):
        quoting = f"if {node.name} is text, put it in single quotes: '{node.name}'."
        hint = f"{quoting} If not, {hint}" if did_you_mean(node.name, names) else quoting
    return LabError(f"there is no column called {node.name}.", 207, hint)


def _is_compared_with_text(node: exp.Column, sources: Sequence[Source]) -> bool:
    if not isinstance(node.parent, exp.EQ | exp.NEQ | exp.In | exp.Like):
        return False
    texts = {
        column.name.lower() for source in sources for column in source.columns if column.value.type.is_text
    }
    return any(
        isinstance(side, exp.Column) and side.name.lower() in texts for side in node.parent.iter_expressions()
    )
