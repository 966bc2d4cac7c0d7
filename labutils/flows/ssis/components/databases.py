"""The OLE DB source, destination and command."""

import re
from dataclasses import replace
from itertools import accumulate, takewhile

from labutils.errors import LabError, Unsupported
from labutils.flows.ssis import datatypes, elements
from labutils.flows.ssis.components import error_rows
from labutils.flows.ssis.components.building import ROW, Builder, Field, Rows, require_same_encoding
from labutils.flows.ssis.components.error_rows import Result
from labutils.flows.ssis.expressions import casts
from labutils.flows.ssis.expressions.values import Value
from labutils.flows.ssis.pipelines import FAIL, IGNORE, REDIRECT, Component
from labutils.modelling import conventions, tsql_text
from labutils.modelling.dataflow import fragments, set_commands
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import inside
from labutils.modelling.tsql_text import name
from labutils.storage import types
from labutils.storage.entries import Column, Table
from labutils.tsql import permissions
from labutils.tsql.binding import queries
from labutils.tsql.syntax.lexer import tokenize

_BY_NAME, _BY_VARIABLE, _BY_SQL = range(3)
_SQL_IN_VARIABLE = _FAST = 3
_FAST_BY_VARIABLE = 4
_ON_ERROR = {FAIL: "fail", IGNORE: "ignore", REDIRECT: "redirect"}


def source(b: Builder) -> None:
    mode, columns = b.component.number("AccessMode"), b.component.output.columns
    if mode in (_BY_NAME, _BY_VARIABLE):
        table = _table(b, mode == _BY_VARIABLE)
        stream, found = b.add(s.TableSource, table=table), _columns(b, table)
    elif _is_query(sql := _with_values(b, _sql(b, mode))):
        stream = b.add(s.QuerySource, query=sql, database=b.database.name)
        found = tuple(columns_of_query(b, sql))
    else:
        wanted = tuple((column.external, str(replace(column.type, length=0).sql)) for column in columns)
        script, names = _without_result_sets(_with_variables(b, _sql(b, mode)))
        stream = b.add(s.BatchSource, script=script, database=b.database.name, columns=wanted, renamed=names)
        found = ()
    results = []
    for column in columns:
        type_ = replace(column.type, length=0)
        if found:
            type_ = datatypes.of_column(conventions.require(found, column.external, "the source").type)
            require_same_encoding(column.name, column.type, type_)
        own = conventions.require(b.flow.draft.columns(stream), column.external, "the source").name
        value = Value(name(own), replace(type_, code_page=column.type.code_page))
        results.append(Result(casts.converted(value, column.type), column))
    rows = error_rows.sifted(b, b.numbered(Rows(stream, {})), results, {r.part.name: r.sql for r in results})
    rows = rows.plus(columns)
    values = {rows.fields[c.lineage].name: result.sql for c, result in zip(columns, results, strict=True)}
    b.give(b.component.output, b.derive(rows, {c: sql for c, sql in values.items() if sql != name(c)}))


def columns_of_query(b: Builder, sql: str) -> list[Column]:
    """With the types that the database gives them."""
    with inside(b.session, database := b.database):
        return queries.stored_columns(queries.of_statement(b.session, fragments.select(sql)), database)


def writes_in_order(b: Builder) -> bool:
    """Whether the order of the rows decides a destination's keys, or its batches."""
    table = _target(b)[1]
    is_numbered = any(table.is_identity(column) or table.default_of(column) for column in table.columns)
    return is_numbered or b.component.input.disposition() != FAIL


def require_named_table(component: Component) -> None:
    if component.number("AccessMode") == _BY_SQL:
        raise Unsupported("an OLE DB Destination whose table is given by a SQL command", "choose the table.")


def _target(b: Builder) -> tuple[str, Table]:
    written = _table(b, b.component.number("AccessMode") in (_BY_VARIABLE, _FAST_BY_VARIABLE))
    with inside(b.session, b.database):
        table = tsql_text.relation(b.session, written)
    if not isinstance(table, Table):
        raise Unsupported(f"an OLE DB Destination that writes to {table}, which is not a table")
    return written, table


def destination(b: Builder) -> None:
    component, rows = b.component, b.input
    (written, table), is_fast = _target(b), component.number("AccessMode") >= _FAST
    mapped = _mapped(b, table)
    keeps_identity = is_fast and component.has("FastLoadKeepIdentity") and any(map(table.is_identity, mapped))
    with inside(b.session, b.database):  # a refusal is no fault of a row, so it is never redirected
        permissions.require(b.session, "INSERT", table)
        if keeps_identity:
            permissions.require(b.session, "ALTER", table)
    if is_fast and not keeps_identity:
        mapped = {column: each for column, each in mapped.items() if not table.is_identity(column)}
    values = {column: name(each.name) for column, each in mapped.items()}
    if is_fast and not component.has("FastLoadKeepNulls"):
        values |= {
            c: f"COALESCE({v}, {default})" for c, v in values.items() if (default := table.default_of(c))
        }
    sent = {column: f"(value {number})" for number, column in enumerate(mapped, 1)}
    rows = b.derive(rows, {sent[column]: sql for column, sql in values.items()})
    if component.input.disposition() == FAIL and not keeps_identity:
        chosen = b.then(s.Select, b.in_order(rows), columns=tuple((c.name, sent[c]) for c in mapped))
        b.add(s.TableDestination, chosen.stream, table=written, must_exist=True)
        return
    listing, marks = ", ".join(name(column.name) for column in mapped), ", ".join("?" * len(mapped))
    local = f"{name(table.schema)}.{name(table.name)}"
    _for_each_row(
        b,
        rows,
        f"INSERT INTO {local} ({listing}) VALUES ({marks})",
        [replace(each, name=sent[column]) for column, each in mapped.items()],
        batch_size=(max(component.number("FastLoadMaxInsertCommitSize"), 0) or 2**31) if is_fast else 1,
        identity_insert=local if keeps_identity else None,
    )


def command(b: Builder) -> None:
    rows, statement = b.input, b.component.properties.get("SqlCommand", "")
    mapped = {c.external: rows.field(c.lineage) for c in b.component.input.columns if c.external}
    declared = [each.get("name", "") for each in b.component.input.element.iter("externalMetadataColumn")]
    given = [each for each in declared if each != "@RETURN_VALUE"]
    if all(re.fullmatch(r"Param_[0-9]{1,4}", each) for each in given):
        given.sort(key=lambda each: int(each.removeprefix("Param_")))
    if re.search(r"\?\s*OUT(PUT)?\b", statement, re.IGNORECASE) or "@RETURN_VALUE" in mapped:
        raise Unsupported("output parameters of an OLE DB Command")
    parameters = [mapped[each] for each in given if each in mapped]
    set_commands.with_parameters(statement, ["NULL"] * len(parameters))
    _for_each_row(b, rows, statement, parameters)


def _for_each_row(b: Builder, rows: Rows, statement: str, parameters: list[Field], **options: object) -> None:
    component = b.component
    passes_on = any(port.joined_to for port in component.outputs)
    on_error = _ON_ERROR[component.input.disposition()]
    done = b.then(
        s.Command,
        rows,
        statement=statement,
        database=b.database.name,
        parameters=tuple((each.name, str(_sent_as(each.type))) for each in parameters),
        order=ROW,
        on_error=on_error,
        passes_on=passes_on,
        **options,
    )
    if passes_on:
        b.give(component.output, done)
    if on_error == "redirect":
        error_rows.redirect(b, done.by(s.FAILED), error_rows.NOT_WRITTEN)


def _sent_as(type_: datatypes.DataType) -> types.SqlType:
    is_narrow = type_.is_text and not type_.is_unicode and type_.code_page == 1252
    return types.varchar(type_.length or types.MAX) if is_narrow else type_.sql


def _mapped(b: Builder, table: Table) -> dict[Column, Field]:
    mapped = {}
    for column in filter(lambda column: column.external, b.component.input.columns):
        target = conventions.require(table.columns, column.external, str(table))
        mapped[target] = b.input.field(column.lineage)
        require_same_encoding(target.name, mapped[target].type, datatypes.of_column(target.type))
    if not mapped:
        raise LabError("no column is mapped to the table.")
    return mapped


def _setting(b: Builder, setting: str, is_in_variable: bool) -> str:
    if is_in_variable:
        return str(b.flow.scope.get(b.component.properties.get(f"{setting}Variable", "")).known)
    return b.component.properties.get(setting, "")


def _table(b: Builder, is_in_variable: bool) -> str:
    parts = tsql_text.parsed(_setting(b, "OpenRowset", is_in_variable).strip())
    if parts.name.startswith("#"):
        return tsql_text.object_name(parts)
    return tsql_text.object_name(
        parts._replace(database=parts.database or b.database.name, schema=parts.schema or "dbo")
    )


def _columns(b: Builder, table: str) -> tuple[Column, ...]:
    with inside(b.session, b.database):
        return tsql_text.columns_of(b.session, table)


def _sql(b: Builder, mode: int) -> str:
    return _setting(b, "SqlCommand", mode == _SQL_IN_VARIABLE)


def _values(b: Builder) -> list[Value]:
    """The designer keeps the mappings of markers that have since been deleted."""
    mapping, mode = b.component.properties.get("ParameterMapping", ""), b.component.number("AccessMode")
    markers = 0 if mode == _SQL_IN_VARIABLE else set_commands.parameter_count(_sql(b, mode))
    with elements.about("ParameterMapping"):
        return [b.flow.scope.get(id_) for id_ in re.findall(r'"[^"]*",([^;]+);', mapping)[:markers]]


def _with_values(b: Builder, sql: str) -> str:
    return set_commands.with_parameters(sql, [value.sql for value in _values(b)])


def _with_variables(b: Builder, sql: str) -> str:
    """EXEC takes a variable, but no expression."""
    values = _values(b)
    variables = set_commands.variables(len(values))
    declared = (
        f"DECLARE {v} {value.type.sql} = {value.sql}; " for v, value in zip(variables, values, strict=True)
    )
    return "".join(declared) + set_commands.with_parameters(sql, variables)


def _without_result_sets(script: str) -> tuple[str, tuple[str, ...]]:
    """WITH RESULT SETS describes a procedure's columns. The package has their types, but needs the names.

    >>> _without_result_sets("EXEC p WITH RESULT SETS (([a b] DECIMAL(9, 2), c INT));")
    ('EXEC p ', ('a b', 'c'))
    """
    tokens = tokenize(script)
    keys = [token.key for token in tokens]
    for at, token in enumerate(tokens):
        if keys[at : at + 5] == ["WITH", "RESULT", "SETS", "(", "("]:
            inner = tokens[at + 4 :]
            depths = accumulate((each.key == "(") - (each.key == ")") for each in inner)
            first_set = takewhile(lambda found: found[0], zip(depths, inner, inner[1:], strict=False))
            names = (after.text for depth, each, after in first_set if depth == 1 and each.key in ("(", ","))
            return script[: token.start], tuple(names)
    return script, ()


def _is_query(sql: str) -> bool:
    try:
        fragments.select(sql)
    except LabError:
        return False
    return True
