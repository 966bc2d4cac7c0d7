"""Common table expressions, and the rules for any query that stands in for a table."""

from dataclasses import replace

from sqlglot import exp

from labutils.errors import LabError
from labutils.storage import faults
from labutils.storage.entries import same_name
from labutils.storage.platforms import Feature
from labutils.tsql.binding.scope import Output, Query, Scope
from labutils.tsql.binding.values import Value
from labutils.tsql.syntax.statements import Cte, With
from labutils.tsql.syntax.trees import Node


def bind(with_: With, scope: Scope) -> Scope:
    """`scope` with these names in it. As in T-SQL, each use of one runs its query afresh."""
    for cte in with_.ctes:
        if cte.name.lower() in scope.ctes:
            raise LabError(f"two common table expressions are called {cte.name}.", 239)
        if _mentions(cte.query, cte.name):
            query = _recursive(cte, with_.max_recursion, scope)
        else:
            query = with_names(bind_table_query(cte.query, scope), cte.columns, cte.name)
        scope = replace(scope, ctes={**scope.ctes, cte.name.lower(): query})
    return scope


def bind_table_query(node: Node, scope: Scope) -> Query:
    return replace(scope, wants_row_ids=scope.context.changes_rows).subquery(node)


def with_names(query: Query, names: list[str], owner: str) -> Query:
    """A query whose columns all have names, and different ones. `names` replaces those that it gives."""
    if names and len(names) != len(query.columns):
        message = f"{owner} has {len(query.columns)} columns, and {len(names)} are named."
        raise LabError(message, 8158 if len(names) < len(query.columns) else 8159)
    names = names or [column.name for column in query.columns]
    seen = set()
    for at, name in enumerate(names):
        if not name:
            raise LabError(f"column {at + 1} of {owner} has no name.", 8155, "give it one with AS.")
        if name.lower() in seen:
            raise LabError(f"{owner} has two columns called {name}.", 8156, "rename one with AS.")
        seen.add(name.lower())
    return replace(
        query, columns=[replace(c, name=name) for c, name in zip(query.columns, names, strict=True)]
    )


def _mentions(node: Node, name: str) -> bool:
    return any(not table.db and same_name(table.name, name) for table in node.find_all(exp.Table))


def _recursive(cte: Cte, most: int, scope: Scope) -> Query:
    anchor_node, steps = cte.query, []
    while (
        isinstance(anchor_node, exp.Union)
        and not anchor_node.args.get("distinct")
        and _mentions(anchor_node, cte.name)
    ):
        steps.append(anchor_node.expression)
        anchor_node = anchor_node.this
    if _mentions(anchor_node, cte.name):
        hint = f"if you meant the table, write its schema too, as in dbo.{cte.name}."
        raise LabError(
            f"{cte.name} refers to itself, so it needs a first query and then UNION ALL.", 252, hint
        )
    scope.context.database.platform.require(Feature.RECURSION)
    anchor = with_names(scope.subquery(anchor_node), cte.columns, cte.name)
    columns = [Output(column.name, Value("", column.value.type)) for column in anchor.columns]
    name, listed = scope.new_alias(), ", ".join(f"c{n}" for n in range(1, len(columns) + 1))
    inside = replace(
        scope, ctes={**scope.ctes, cte.name.lower(): Query(f"SELECT {listed} FROM {name}", columns)}
    )
    step_sql = " UNION ALL ".join(f"({_step(step, cte.name, columns, inside)})" for step in steps)
    # Every row of one round has the same depth, so any of them gives the depth of the next.
    depth = f"(SELECT max(depth) + 1 FROM {name})"
    if most:
        hint = "check that the recursion ends, or add OPTION (MAXRECURSION n); 0 means no limit."
        failure = faults.fail(530, f"{cte.name} went on for more than {most} rounds.", hint)
        depth = f"CASE WHEN {depth} > {most} THEN {failure} ELSE {depth} END"
    rounds = f"SELECT *, 0 AS depth FROM ({anchor.sql}) UNION ALL SELECT *, {depth} FROM ({step_sql})"
    return Query(f"WITH RECURSIVE {name} AS ({rounds}) SELECT {listed} FROM {name} WHERE depth >= 0", columns)


def _step(node: Node, name: str, columns: list[Output], scope: Scope) -> str:
    select = node.unnest()
    if any(select.args.get(part) for part in ("group", "having", "distinct", "limit")) or select.find(
        exp.Window
    ):
        raise LabError(f"the recursive part of {name} cannot use GROUP BY, DISTINCT, TOP or OVER.", 467)
    step = scope.subquery(node)
    if len(step.columns) != len(columns):
        raise LabError(f"the parts of {name} have different numbers of columns.", 205)
    for first, later in zip(columns, step.columns, strict=True):
        if _type_name(first) != _type_name(later):
            message = (
                f"{name}.{first.name} is {first.value.type} at first and {later.value.type} when it recurs."
            )
            raise LabError(message, 240, "CAST both to one type.")
    return step.sql


def _type_name(column: Output) -> str:
    return str(column.value.type).replace("NUMERIC", "DECIMAL")
