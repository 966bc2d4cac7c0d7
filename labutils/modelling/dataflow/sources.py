"""Getting a source's rows to where the flow's T-SQL can read them."""

from dataclasses import replace
from typing import NamedTuple

from labutils.errors import LabError
from labutils.ingest import reading
from labutils.ingest.options import Options
from labutils.loading.load import load
from labutils.loading.source import ColumnMapping
from labutils.modelling import conventions, tsql_text
from labutils.modelling.dataflow import fragments, transforms
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.bench import Bench, as_table, inside, source_relation, stored
from labutils.modelling.dataflow.relations import ORDER, Relation, Tally, select
from labutils.modelling.tsql_text import name
from labutils.storage import types
from labutils.storage.conversion.rules import Rules
from labutils.storage.entries import AnyTable, Column, Database, Table, View
from labutils.storage.lake import LakeFile
from labutils.storage.tables import Appender
from labutils.tsql import permissions
from labutils.tsql.binding import ctes, ordering, queries
from labutils.tsql.running.selects import column_for


class _FileRows(NamedTuple):
    rows: Relation
    untyped: frozenset[str]
    """The columns that had no value to infer a type from."""


def entry_of(bench: Bench, written: str) -> AnyTable | View:
    with inside(bench.ws, bench.database_of(written)):
        return tsql_text.relation(bench.ws, written)


def table(bench: Bench, written: str) -> Relation:
    database, entry = bench.database_of(written), entry_of(bench, written)
    sql = tsql_text.table_name(bench.ws, entry)
    if not bench.reaches(database):
        return query(bench, f"SELECT * FROM {sql}", database)
    return source_relation(sql, tsql_text.columns_of(bench.ws, sql))


def counted_table(bench: Bench, written: str) -> Relation:
    """Only a stored table is counted at once. A view or an external table would be read an extra time."""
    rows = table(bench, written)
    if rows.tally.rows is None and isinstance(entry_of(bench, written), Table):
        [(rows.tally.rows,)] = bench.ask(f"SELECT COUNT_BIG(*) FROM {rows.sql}")
        return as_table(rows)
    return rows


def query(bench: Bench, text: str, database: Database) -> Relation:
    with inside(bench.ws, database):
        statement = fragments.select(text)
        scope = queries.statement_scope(bench.ws.session, statement.with_)
        bound = ctes.with_names(queries.bind(statement.query, scope), [], "the query")
        columns = [column_for(output, scope) for output in bound.columns]
        # A table has no order, so that of an ORDER BY travels as a column, as a sort's does.
        order = [Column(ORDER, types.BIGINT)] * bool(statement.query.args.get("order"))
        into = bench.temporary_table([*columns, *order])
    values = {output.name: output.value.sql for output in ordering.columns_of(bound, "source")}
    values |= {column.name: "row_number() OVER ()" for column in order}
    rows = Appender(bench.ws.store, into, 1).append(values, f"({bound.sql}) AS source")
    bench.remark(f"[{into.name}] is filled in the database {database.name}, by: {text}")
    return stored(into, rows, hidden=tuple(column.name for column in order))


def files(bench: Bench, step: s.FileSource) -> Relation:
    permissions.require_owner(bench.ws.session, "read the lake without a credential")
    found = bench.ws.store.lake.matching(fragments.lake_path(step.path))
    read = [_file(bench, step, file) for file in found]
    if len(read) == 1:
        return read[0].rows
    known = [column for part in read for column in part.rows.columns if column.name not in part.untyped]
    parts = [_typed_like(bench, part, known) for part in read]
    together = s.Union(name=step.name, inputs=tuple(s.Stream(str(file)) for file in found))
    try:
        sql = transforms.union(together, *parts)
    except LabError as error:
        error.hint = "the files must have the same columns. Give types= for any that they differ on."
        raise
    return bench.define(sql, parts, Tally(sum(part.tally.rows or 0 for part in parts)))


def _file(bench: Bench, step: s.FileSource, file: LakeFile) -> _FileRows:
    store, database = bench.ws.store, bench.ws.session.database
    options = Options(**step.model_dump(exclude={"kind", "name", "inputs", "path", "types"}))
    texts = [column for column, type_ in step.types if fragments.sql_type(type_).is_text]
    with reading.planned(
        store, database, file.local, str(file), options, known_text=texts, trims_text=False
    ) as plan:
        mappings = _declared(step, plan.mappings, database, file)
        into = bench.temporary_table([mapping.column for mapping in mappings])
        rules = Rules(step.date_order or "mdy", from_file=True)
        loaded = load(store, Appender(store, into, 1), [plan.source], mappings, rules)
    bench.notes += [f"{step.name}: {note}" for note in (*plan.notes, *loaded.notes)]
    bench.remark(f"[{into.name}] is filled from {file}.")
    return _FileRows(stored(into, loaded.rows), plan.empty_columns)


def _typed_like(bench: Bench, part: _FileRows, known: list[Column]) -> Relation:
    """A file with no values in a column, as on a quiet day, takes that column's type from the others."""
    rows, items = part.rows, []
    for column in rows.columns:
        model = conventions.find(known, column.name) if column.name in part.untyped else None
        nothing = f"CAST(NULL AS {model.type}) AS " if model and not model.type.is_text else ""
        items.append(nothing + name(column.name))
    if items == rows.listing():
        return rows
    return bench.define(select(items, f"FROM {rows.sql}"), [rows], rows.tally)


def _declared(
    step: s.FileSource, mappings: list[ColumnMapping], database: Database, file: LakeFile
) -> list[ColumnMapping]:
    """The mappings, with the types that the step gives in place of those that were inferred."""
    inferred, declared = [mapping.column for mapping in mappings], {}
    for wanted, type_ in step.types:
        column = conventions.require(inferred, wanted, file)
        declared[column] = Column(column.name, fragments.sql_type(type_).collated(database.collation))
    return [replace(mapping, column=declared.get(mapping.column, mapping.column)) for mapping in mappings]
