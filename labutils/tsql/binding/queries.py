"""Binding a query: SELECT, and UNION, EXCEPT and INTERSECT."""

from dataclasses import replace

from labutils.errors import LabError
from labutils.storage import types
from labutils.storage.entries import Column, Database
from labutils.tsql import time_travel
from labutils.tsql.binding import (
    conditions,
    ctes,
    expressions,
    grouping,
    named_windows,
    number_tables,
    ordering,
    sources,
)
from labutils.tsql.binding.documents import for_json, for_xml
from labutils.tsql.binding.documents import rows as document_rows
from labutils.tsql.binding.protection import masking
from labutils.tsql.binding.scope import Context, Scope, Source, Timing, TooEarlyError, no_source
from labutils.tsql.binding.values import common_type, require_comparable
from labutils.tsql.plan import expressions as e
from labutils.tsql.plan import queries as q
from labutils.tsql.plan.queries import Output, Query, columns_of
from labutils.tsql.session import Session
from labutils.tsql.syntax import nodes as n
from labutils.tsql.syntax.statements import Select, With


def statement_scope(
    session: Session,
    with_: With | None = None,
    changes_rows: bool = False,
    timing: Timing | None = None,
    assigned: frozenset[str] = frozenset(),
) -> Scope:
    """Where the binding of every statement starts."""
    binders = expressions.bind, conditions.bind, _nested
    scope = Scope(
        Context(session, session.database, *binders, timing or Timing(), (), changes_rows, assigned)
    )
    if with_ and with_.as_of:
        if scope.context.timing.is_ahead:
            raise TooEarlyError
        scope.context.timing.is_reusable = False  # the history that is kept changes with the clock
        time_travel.require_past(session, with_.as_of)
        scope = scope.within(as_of=with_.as_of)
    return ctes.bind(with_, scope) if with_ else scope


def bind(node: n.Query, scope: Scope) -> Query:
    """A statement's own query, which unlike a nested one may be sorted."""
    match node:
        case n.Select():
            return _select(named_windows.written_out(node, scope) if node.windows else node, scope)
        case n.ForJson() | n.ForXml():
            return document_rows.as_result(_document(node, scope), node, scope)
        case n.Values():
            return sources.rows_query([list(map(scope.inner().value, row)) for row in node.rows], scope)
        case n.SetOperation():
            return _set_operation(node, replace(scope, wants_row_ids=False))
    assert isinstance(node, n.Sorted)
    return _sorted(node, scope)


def of_statement(session: Session, statement: Select) -> Query:
    """The query of a view, or of a statement such as CREATE TABLE AS."""
    return masking.applied(bind(statement.query, statement_scope(session, statement.with_)), session)


def stored_columns(query: Query, database: Database) -> list[Column]:
    """The columns that a table or view made from a query gets."""

    def column(output: Output) -> Column:
        type_ = types.INT if output.value.type == types.NULL else output.value.type
        return Column(output.name, type_.collated(database.collation), output.value.nullable)

    return list(map(column, query.columns))


def _document(node: n.ForJson | n.ForXml, scope: Scope) -> Query:
    query = bind(node.query, replace(scope, wants_row_ids=False))
    rows = document_rows.Rows(masking.applied(query, scope.session), scope)
    return for_json.bind(node, rows) if isinstance(node, n.ForJson) else for_xml.bind(node, rows)


def _nested(node: n.Query, scope: Scope) -> Query:
    if isinstance(node, n.ForJson | n.ForXml):
        return _document(node, scope)
    if isinstance(node, n.Select | n.Sorted) and node.order and not node.limit:
        hint = "rows have no order until the outermost query gives them one, so move the ORDER BY there."
        raise LabError("ORDER BY needs TOP in a view, subquery or common table expression.", 1033, hint)
    return bind(node, scope)


def _select(node: n.Select, outer: Scope) -> Query:
    if node.into:
        raise LabError("INTO belongs only in the first SELECT of a statement.", 156)
    rows, tables = sources.bind_from(node.source, replace(outer, wants_row_ids=False), node.where)
    for table in tables:
        outer.require_readable(table.entry)
    scope = outer.inner(tables, [item.alias for item in node.items if item.alias])
    where = scope.condition(node.where) if node.where else None
    for table in tables if where else ():
        table.conditions = e.conjuncts(where)
    rows = number_tables.cut_short(rows, where)
    groups, keys = grouping.bind(node.group_by, scope) if grouping.is_grouped(node) else (None, ())
    scope = replace(scope, grouping=groups)
    having = scope.condition(node.having) if node.having else None
    scope = replace(scope, allows_windows=True)
    outputs = [output for item in node.items for output in outputs_of(item, scope)]
    width = len(outputs)
    order = ordering.positions(node, outputs, scope, may_add=not node.distinct)
    for table in tables:
        if table.refusals and not table.is_read:  # as in COUNT(*), which counts as reading them all
            table.read_all()
    if not (groups or node.distinct or outer.wants_row_ids or (node.limit and node.limit.with_ties)):
        outputs, order = ordering.without_needless_sort(outputs, width, order, scope)
    if groups:
        rows, where = grouping.groups_of(rows, where, groups, keys), having
    shown = None if groups or node.distinct else _table_shown(tables, outputs, outer)
    if shown and len(tables) > 1:
        outputs = [output if _is_of(output, shown) else replace(output, origin=None) for output in outputs]
    base, row_id = (shown.base, shown.row_id if outer.wants_row_ids else None) if shown else (None, None)
    query: Query = q.Select(
        tuple(outputs), rows, where, row_id=row_id, is_sorted=bool(node.order and not order), base=base
    )
    query = ordering.distinct(query, scope) if node.distinct else query
    return ordering.finish(query, width, order, node.limit, scope, row_id is not None)


def _table_shown(tables: list[Source], outputs: list[Output], outer: Scope) -> Source | None:
    """The table whose rows a query's are: its only one or, of several, the one that an UPDATE sets."""
    if len(tables) > 1:
        assigned = [o for o in outputs if outer.wants_row_ids and o.name.lower() in outer.context.assigned]
        tables = [table for table in tables if any(_is_of(output, table) for output in assigned)]
    return tables[0] if len(tables) == 1 and tables[0].base else None


def _is_of(output: Output, table: Source) -> bool:
    return any(output.value == column.value for column in table.columns)


def outputs_of(item: n.SelectItem, scope: Scope) -> list[Output]:
    if item.variable:
        raise LabError("only a SELECT that stands alone can assign a variable.", 141)
    if isinstance(item.value, n.Star):
        return _star(item.value.qualifier, scope)
    value = scope.value(item.value)
    if isinstance(item.value, n.Column):
        return [Output(item.alias or item.value.name, value, scope.column(item.value).origin)]
    return [Output(item.alias or "", value)]


def _star(qualifier: tuple[str, ...], scope: Scope) -> list[Output]:
    chosen = scope.called(qualifier)
    if not chosen and qualifier:
        raise no_source(qualifier, scope.sources)
    if not chosen:
        raise LabError("SELECT * needs a FROM.", 263)
    return [scope.visible(source, column) for source in chosen for column in source.columns]


def _set_operation(node: n.SetOperation, scope: Scope) -> Query:
    parts = [_nested(part, scope) for part in node.parts]
    if len({len(part.columns) for part in parts}) > 1:
        message = "queries joined by UNION, EXCEPT or INTERSECT must have the same number of columns."
        raise LabError(message, 205)
    if node.operator != "UNION ALL":
        for column in (column for part in parts for column in part.columns):
            require_comparable(column.value.type, 5335)
    if not node.operator.startswith("UNION"):
        query = _matching(
            _aligned(parts, scope)[0], "SEMI" if node.operator == "INTERSECT" else "ANTI", scope
        )
    elif all(q.is_one_row(part) and part.is_fixed for part in parts):
        # DuckDB numbers the rows of a list as they pass. Above a UNION ALL, it would first make them all.
        query = sources.rows_query([[column.value for column in part.columns] for part in parts], scope)
    else:
        sides, columns = _aligned(parts, scope)
        query = q.UnionAll(columns, tuple(sides))
    query = q.renamed(query, [column.name for column in parts[0].columns])
    return query if node.operator == "UNION ALL" else ordering.distinct(query, scope)


def _aligned(queries: list[Query], scope: Scope) -> tuple[list[Query], tuple[Output, ...]]:
    """The queries with the same types column by column, and the columns that they then share."""
    columns = []
    for stack in zip(*(query.columns for query in queries), strict=True):
        values = [output.value for output in stack]
        columns.append(q.placeholder(stack[0].name, common_type(values), any(v.nullable for v in values)))
    aligned: list[Query] = []
    for query in queries:
        source = scope.new_source()
        pairs = zip(columns_of(query, source), columns, strict=True)
        converted = [scope.coerce(own.value, shared.value.type) for own, shared in pairs]
        aligned.append(q.Select(q.unnamed(converted), q.Derived(source, query)))
    return aligned, tuple(columns)


def _matching(sides: list[Query], kind: str, scope: Scope) -> Query:
    left, right = (q.Derived(scope.new_source(), side) for side in sides)
    ours, theirs = (columns_of(side.query, side.source) for side in (left, right))
    pairs = zip(ours, theirs, strict=True)
    same = [e.Comparison("IS NOT DISTINCT FROM", scope.key(a.value), scope.key(b.value)) for a, b in pairs]
    return q.Select(ours, q.Join(kind, left, right, e.all_of(same)))


def _sorted(node: n.Sorted, scope: Scope) -> Query:
    query = bind(node.query, scope)
    columns = list(columns_of(query, scope.new_source()))
    # Items are matched by the first query's names, whichever table they are written with.
    qualifiers = {column.qualifier[-1:] for item in node.order for column in item.find_all(n.Column)}
    inside = scope.inner(
        [Source(each or ("the result",), columns, naming=scope.naming) for each in qualifiers]
    )
    order = ordering.positions(node, columns, inside, may_add=False)
    has_row_ids = bool(query.base and scope.wants_row_ids)
    return ordering.finish(query, len(query.columns), order, node.limit, inside, has_row_ids)
