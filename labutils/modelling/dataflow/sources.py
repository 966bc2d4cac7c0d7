"""Getting a source's rows to where the flow's T-SQL can read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from labutils.errors import LabError, listed
from labutils.ingest import reading
from labutils.ingest.options import Options
from labutils.ingest.plan import FilePlan, Request
from labutils.loading.load import load
from labutils.loading.source import ColumnMapping
from labutils.modelling import conventions, tsql_text
from labutils.modelling.dataflow import batches, fragments, lineage, text_sources, transforms
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import FlowContext, as_table, inside, source_relation, stored
from labutils.modelling.dataflow.relations import ORDER, Origin, Relation, Tally, select
from labutils.modelling.tsql_text import name
from labutils.storage import types
from labutils.storage.collation import ORDINAL
from labutils.storage.conversion.rules import Rules
from labutils.storage.entries import AnyTable, Column, Database, Table, View
from labutils.storage.lake import LakeFile
from labutils.storage.naming import ANY_CASE
from labutils.storage.writing.rows import Rows
from labutils.tsql import names, permissions
from labutils.tsql.binding import ctes, queries
from labutils.tsql.emitting.queries import Emitter
from labutils.tsql.plan.queries import Query, Select
from labutils.tsql.running import writes

_ROW_NUMBER = "row_number() OVER ()"


class _FileRows(NamedTuple):
    rows: Relation
    untyped: frozenset[str]
    """The columns that had no value to infer a type from."""


def rows_of(context: FlowContext, step: s.Source, flow: Sequence[s.FlowStep]) -> Relation:
    """`flow` has every step, since what becomes of a file's column decides how it is read."""
    match step:
        case s.FileSource():
            rows = _files(context, step, [step] if context.own_engine else flow)
        case s.TextSource():
            rows = text_sources.rows_of(context, step)
        case s.JsonSource():
            rows = text_sources.json_rows(context, step)
        case s.BatchSource():
            rows = batches.rows_of(context, step)
        case s.InlineRows():
            rows = context.define(_inline(step), [], Tally(len(step.rows)))
        case s.QuerySource():
            return query(context, step)
        case _:
            assert isinstance(step, s.TableSource)
            rows = _counted_table(context, step.table)
    return in_engine(context, rows)


def columns_of(context: FlowContext, step: s.Source) -> Sequence[Column]:
    """Those that `rows_of` would start from, found with no rows loaded."""
    session = context.session
    match step:
        case s.FileSource():
            with _planned(context, step, [step]) as plans:
                return [
                    m.column
                    for m in _declared(step, plans[0].mappings, session.database, plans[0].source.file)
                ]
        case s.TextSource():
            return text_sources.columns_of(context, step)
        case s.JsonSource():
            return text_sources.json_columns(context, step)
        case s.InlineRows():
            return context.define(_inline(step), [], Tally()).columns
        case s.BatchSource():
            return [Column(column, fragments.sql_type(type_)) for column, type_ in step.columns]
        case s.QuerySource():
            with inside(session, context.database(step.database)):
                found = queries.stored_columns(_bound(context, step.query), session.database)
                return list(_query_columns(context, step, found))
    assert isinstance(step, s.TableSource)
    with inside(session, context.database_of(step.table)):
        return tsql_text.columns_of(session, tsql_text.table_name(session, entry_of(context, step.table)))


def in_engine(context: FlowContext, rows: Relation) -> Relation:
    """In the flow engine, text is Unicode and has no collation of its own."""
    foreign = [c for c in rows.columns if c.type.is_text and c.type.collation != ORDINAL]
    if not (context.own_engine and foreign):
        return rows
    items = [
        f"CAST({name(c.name)} AS {engine_type(c.type)}) COLLATE DATABASE_DEFAULT AS {name(c.name)}"
        if c in foreign
        else name(c.name)
        for c in rows.columns
    ]
    sql = select([*items, *rows.carried()], f"FROM {rows.sql}")
    made = context.define(sql, [rows], rows.tally)
    return replace(made, origin=rows.origin and Origin(f"({sql})", frozenset(made.columns)))


def engine_column(column: Column) -> Column:
    """As `in_engine` leaves it."""
    if not column.type.is_text or column.type.collation == ORDINAL:
        return Column(column.name, column.type, column.nullable)
    return Column(column.name, engine_type(column.type).collated(ORDINAL))


def engine_type(type_: types.SqlType) -> types.SqlType:
    if not type_.is_text:
        return type_
    return types.nvarchar().sized(types.MAX if type_.is_large_object else type_.length)


def _inline(step: s.InlineRows) -> str:
    names = ", ".join(name(column) for column, _ in step.columns)
    rows = step.rows or [["NULL"] * len(step.columns)]
    typed = (
        ", ".join(f"CAST({v} AS {t})" for v, (_, t) in zip(row, step.columns, strict=True)) for row in rows
    )
    values = ",\n    ".join(f"({row})" for row in typed)
    return f"SELECT * FROM (VALUES\n    {values}\n) AS v ({names}){'' if step.rows else ' WHERE 1 = 0'}"


def entry_of(context: FlowContext, written: str) -> AnyTable | View:
    with inside(context.session, context.database_of(written)):
        return tsql_text.relation(context.session, written)


def table(context: FlowContext, written: str) -> Relation:
    database, entry = context.database_of(written), entry_of(context, written)
    sql = tsql_text.table_name(context.session, entry)
    # A real flow is sent masked values, so none of its steps can work on the real ones.
    if not context.reaches(database) or tsql_text.is_masked(context.session, sql):
        return query(
            context, s.QuerySource(name="Table", query=f"SELECT * FROM {sql}", database=database.name)
        )
    return source_relation(sql, tsql_text.columns_of(context.session, sql))


def _counted_table(context: FlowContext, written: str) -> Relation:
    """Only a stored table is counted at once. A view or an external table would be read an extra time."""
    rows = table(context, written)
    if rows.tally.rows is None and isinstance(entry_of(context, written), Table):
        [(rows.tally.rows,)] = context.ask(f"SELECT COUNT_BIG(*) FROM {rows.sql}")
        return as_table(rows)
    return rows


def query(context: FlowContext, step: s.QuerySource) -> Relation:
    """Its rows are stored once, with the types that they have in the flow."""
    session, database = context.session, context.database(step.database)
    with inside(session, database):
        bound = _bound(context, step.query)
        columns = _query_columns(context, step, queries.stored_columns(bound, session.database))
        sql = Emitter(session).query(bound)
        # A table has no order, so that of an ORDER BY travels as a column, as a sort's does.
        order = [Column(ORDER, types.BIGINT)] if isinstance(bound, Select) and bound.order else []
        columns |= dict.fromkeys(order, _ROW_NUMBER)
        into = context.temporary_table(list(columns))
    rows = writes.to(session, into).append(Rows({c.name: value for c, value in columns.items()}, f"({sql})"))
    context.remark(f"[{into.name}] is filled in the database {database.name}, by: {step.query}")
    return stored(into, rows, hidden=tuple(column.name for column in order))


def _query_columns(context: FlowContext, step: s.QuerySource, found: Sequence[Column]) -> dict[Column, str]:
    """Those of the source, each with DuckDB's SQL for its value."""
    values = {column: f"c{n}" for n, column in enumerate(found, 1)}
    columns = {engine_column(c) if context.own_engine else c: value for c, value in values.items()}
    for new, old in step.copies:
        column = conventions.require(found, old, "the query")
        columns[replace(column, name=new)] = values[column]
    if step.row_number:
        columns[Column(step.row_number, types.BIGINT)] = _ROW_NUMBER
    return columns


def _bound(context: FlowContext, text: str) -> Query:
    return ctes.with_names(
        queries.of_statement(context.session, fragments.select(text)), [], "the query", ANY_CASE
    )


@contextmanager
def _planned(
    context: FlowContext, step: s.FileSource, flow: Sequence[s.FlowStep]
) -> Iterator[Sequence[FilePlan]]:
    permissions.require_owner(context.session, "read the lake without a credential")
    found = context.session.lake.matching(fragments.lake_path(step.path))
    with (
        reading.scratch_files(context.session) as drafts,
        reading.planned(_request(context, step, flow, drafts), found) as plans,
    ):
        yield plans


def _files(context: FlowContext, step: s.FileSource, flow: Sequence[s.FlowStep]) -> Relation:
    with _planned(context, step, flow) as plans:
        read = [_loaded(context, step, plan) for plan in plans]
    if len(read) == 1:
        return read[0].rows
    known = [column for part in read for column in part.rows.columns if column.name not in part.untyped]
    parts = [_typed_like(context, part, known) for part in read]
    together = s.Union(name=step.name, inputs=tuple(s.Stream(str(plan.files[0])) for plan in plans))
    try:
        sql = transforms.union(together, *parts)
    except LabError as error:
        error.hint = "the files must have the same columns. Give types= for any that they differ on."
        raise
    return context.define(sql, parts, Tally(sum(part.tally.rows or 0 for part in parts)))


def _request(
    context: FlowContext, step: s.FileSource, flow: Sequence[s.FlowStep], drafts: Iterator[Path]
) -> Request:
    tables = {
        end.name: _existing_columns(context, end) for end in flow if isinstance(end, s.TableDestination)
    }
    texts = lineage.text_columns(flow, step, tables)
    declared = {column.lower(): fragments.sql_type(type_) for column, type_ in step.types}
    return Request(
        context.session,
        context.session.database,
        step.path,
        Options(**step.model_dump(exclude={"kind", "name", "inputs", "shown", "path", "types"})),
        drafts,
        known_text=(texts.untouched - declared.keys())
        | {c for c, type_ in declared.items() if type_.is_text},
        bound_for_text=texts.also_values - declared.keys(),
        likely_names=lineage.names_in_use(flow, tables),
        trims_text=False,
    )


def _existing_columns(context: FlowContext, end: s.TableDestination) -> Sequence[Column]:
    # A destination that cannot be reached says so itself, and does not stop a preview.
    with suppress(LabError), inside(context.session, context.database_of(end.table)):
        if isinstance(
            found := names.find(context.session, tsql_text.spelled(context.session, end.table)), Table
        ):
            return found.columns
    return ()


def _loaded(context: FlowContext, step: s.FileSource, plan: FilePlan) -> _FileRows:
    mappings = _declared(step, plan.mappings, context.session.database, plan.source.file)
    into = context.temporary_table([mapping.column for mapping in mappings])
    rules = Rules(step.date_order or "mdy", from_file=True)
    loaded = load(context.session.store, writes.to(context.session, into), [plan.source], mappings, rules)
    context.notes += [f"{step.title}: {note}" for note in (*plan.notes, *loaded.notes)]
    context.remark(f"[{into.name}] is filled from {listed(map(str, plan.files))}.")
    return _FileRows(stored(into, loaded.rows), plan.empty_columns)


def _typed_like(context: FlowContext, part: _FileRows, known: list[Column]) -> Relation:
    """A file with no values in a column, as on a quiet day, takes that column's type from the others."""
    rows, items = part.rows, []
    for column in rows.columns:
        model = conventions.find(known, column.name) if column.name in part.untyped else None
        nothing = f"CAST(NULL AS {model.type}) AS " if model and not model.type.is_text else ""
        items.append(nothing + name(column.name))
    if items == rows.listing():
        return rows
    return context.define(select(items, f"FROM {rows.sql}"), [rows], rows.tally)


def _declared(
    step: s.FileSource, mappings: list[ColumnMapping], database: Database, file: LakeFile
) -> list[ColumnMapping]:
    """The mappings, with the types that the step gives in place of those that were inferred."""
    inferred, declared = [mapping.column for mapping in mappings], {}
    for wanted, type_ in step.types:
        column = conventions.require(inferred, wanted, file)
        declared[column] = Column(column.name, fragments.sql_type(type_).collated(database.collation))
    return [replace(mapping, column=declared.get(mapping.column, mapping.column)) for mapping in mappings]
