"""A data flow as a T-SQL script that needs no flow engine. Each component fills a #temp table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from labutils.flows.ssis.components.building import IN_ORDER
from labutils.flows.ssis.expressions.functions import OWN_PREFIX
from labutils.modelling.dataflow import commands, drawing, fragments, set_commands, transforms
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import inside
from labutils.modelling.dataflow.draft import Draft
from labutils.modelling.dataflow.lookups import LookupSql, ReferenceSurvey
from labutils.modelling.dataflow.relations import ORDER, Relation, Tally, aliased, ctes_of, select, with_ctes
from labutils.modelling.dataflow.wiring import blaming
from labutils.modelling.tsql_text import comment, literal, name
from labutils.storage import databases
from labutils.storage.collation import ORDINAL
from labutils.storage.entries import Column
from labutils.storage.locations import LAB_URL
from labutils.tsql.client import ClientSession
from labutils.tsql.syntax.lexer import tokenize

_EXACT = "Latin1_General_100_BIN2"
_CODE_PAGES = {
    "utf-8": "CODEPAGE = '65001'",
    "windows-1252": "CODEPAGE = '1252'",
    "utf-16": "DATAFILETYPE = 'widechar'",
}


@dataclass(frozen=True)
class Script:
    text: str
    lacks: str | None = None
    """What T-SQL has no form for, if anything."""


class _NoFormError(Exception):
    """Says what T-SQL has no form for."""


def of_flow(session: ClientSession, draft: Draft, flow: s.Description) -> Script:
    writer = _Writer(session, draft, flow.steps)
    try:
        for step in sorted(flow.steps, key=lambda step: isinstance(step, s.Destination)):
            with blaming(step.title):
                writer.add(step)
    except _NoFormError as missing:
        return Script("", str(missing))
    drops = f"DROP TABLE {', '.join(writer.tables)};"
    return Script(
        "\n".join(["SET XACT_ABORT ON;\nBEGIN TRANSACTION;", *writer.lines, "", drops, "COMMIT;\nGO"])
    )


class _Writer:
    def __init__(self, session: ClientSession, draft: Draft, steps: Sequence[s.FlowStep]) -> None:
        self.lines: list[str] = []
        self.tables: list[str] = []
        self._session, self._draft = session, draft
        self._ends = drawing.shown_streams(steps)
        self._streams: dict[s.Stream, Relation] = {}
        self._derived: dict[s.Stream, tuple[dict[str, str], Relation]] = {}
        """The formulas of each Derive, and the rows that they are for."""
        self._title = self._database = ""

    def add(self, step: s.FlowStep) -> None:
        if step.title != self._title:
            self._title = step.title
            self.lines.append(f"\n{comment(step.title)}")
        if isinstance(step, s.Assert | s.Split | s.Lookup):
            self._streams |= {
                stream: self._stored(self._streams[stream], stream.step) for stream in step.inputs
            }
        inputs = [self._streams[stream] for stream in step.inputs]
        if isinstance(step, s.Assert):
            self._assert(step, *inputs)
            self._streams[s.Stream(step.name)] = inputs[0]
            return
        is_own = step.inputs and step.inputs[0] not in self._ends
        if (
            isinstance(step, s.Select) and is_own and step.inputs[0] in self._derived
        ):  # one query is easier to read
            values, rows = self._derived[step.inputs[0]]
            items = [aliased(values.get(old, name(old)), new) for new, old in step.columns]
            inputs, queries = [rows], [select([*items, *rows.carried()], f"FROM {rows.sql}")]
        else:
            queries = self._queries(step, inputs)
        for output, query in zip(step.outputs, queries, strict=True):
            self._define(s.Stream(step.name, output), query, inputs, isinstance(step, s.Sort))

    def _define(self, stream: s.Stream, query: str, inputs: list[Relation], sorts: bool) -> None:
        if re.search(rf"\b{OWN_PREFIX}[A-Z]+\(", query):
            raise _NoFormError("TOKEN, TOKENCOUNT, HEX or a later occurrence of FINDSTRING")
        # The number keeps the name from hiding a table that a query reads.
        label = name(f"{len(self._streams) + 1} {' '.join(stream)}".strip())
        hidden = (ORDER,) if sorts or any(ORDER in rows.hidden for rows in inputs) else ()
        made = Relation(
            label, self._columns(stream), Tally(), (*ctes_of(inputs), f"{label} AS (\n{query}\n)"), hidden
        )
        self._streams[stream] = self._stored(made, self._title) if stream in self._ends else made

    def _queries(self, step: s.FlowStep, inputs: list[Relation]) -> list[str]:
        """One for each output."""
        match step:
            case s.Source():
                return [self._source(step)]
            case s.Destination():
                self._destination(step, *inputs)
                return []
            case s.Lookup():
                return self._lookup(step, *inputs)
            case s.Command():
                self._command(step, *inputs)
                return [select(inputs[0].listing(), f"FROM {inputs[0].sql}")] * len(step.outputs)
            case s.Split():
                marked = f"FROM ({transforms.split(step, *inputs)}) AS i\nWHERE {name(transforms.OUTPUT)}"
                return [select(inputs[0].listing(), f"{marked} = {at}") for at, _ in enumerate(step.outputs)]
            case s.Derive():
                exact = {
                    c.name for c in self._draft.columns(s.Stream(step.name)) if c.type.collation == ORDINAL
                }
                values = tuple(
                    (c, f"({sql}) COLLATE {_EXACT}" if c in exact else sql) for c, sql in step.columns
                )
                self._derived[s.Stream(step.name)] = dict(values), inputs[0]
                return [transforms.derive(step.model_copy(update={"columns": values}), *inputs)]
        queries: dict[type[s.FlowStep], Any] = {**transforms.KEEP_EVERY_ROW, **transforms.CHANGE_THE_COUNT}
        return [queries[type(step)](step, *inputs)]

    def _source(self, step: s.Source) -> str:
        columns = self._columns(s.Stream(step.name))
        items = [
            f"{name(c.name)} COLLATE {_EXACT} AS {name(c.name)}" if c.type.is_text else name(c.name)
            for c in columns
        ]
        match step:
            case s.TableSource():
                return select(items, f"FROM {step.table}")
            case s.QuerySource():
                self._use(step.database)
                further = self._further_columns(step)
                columns = tuple(c for c in columns if c.name not in further)
                items = [*items[: len(columns)], *(aliased(sql, new) for new, sql in further.items())]
                words = [
                    token
                    for _, token in set_commands.outside_parentheses(tokenize(step.query))
                    if token.key != ";"
                ]
                if not {"WITH", "ORDER", "OPTION"} & {word.key for word in words}:
                    return select(items, f"FROM ({step.query[words[0].start : words[-1].end]}) AS q")
                table = self._created(step.name, columns)
                self.lines.append(f"DECLARE @Query{len(self.tables)} NVARCHAR(MAX) = {literal(step.query)};")
                self.lines.append(f"INSERT INTO {table} EXEC (@Query{len(self.tables)});")
            case s.TextSource():
                table = self._created(step.name, columns[: len(step.columns)])
                self.lines.append(_bulk_insert(table, step))
                if step.row_number:
                    items[-1] = f"{IN_ORDER} AS {items[-1]}"
            case s.InlineRows():
                table = self._created(step.name, columns)
            case _:
                raise _NoFormError("a source that is not one SELECT")
        return select(items, f"FROM {table}")

    def _further_columns(self, step: s.QuerySource) -> dict[str, str]:
        types = {c.name: c.type for c in self._draft.columns(s.Stream(step.name))}
        copies = {new: f"{name(old)} COLLATE {types[new].collation}" for new, old in step.copies}
        return copies | ({step.row_number: IN_ORDER} if step.row_number else {})

    def _lookup(self, step: s.Lookup, rows: Relation, reference: Relation) -> list[str]:
        sql = LookupSql.of(step, rows, reference, step.inputs[1].step, None)
        joined, misses = sql.joined(None, ReferenceSurvey(1, 0, 0)), sql.misses_in(rows.sql)
        if step.on_miss == "fail":
            self._fail_if(misses, f"{step.title}: a row found no match.")
        if step.on_miss != "redirect":
            return [joined]
        matched = f"{joined}\nWHERE r.{name(f'{fragments.HIDDEN}found')} = 1"
        return [matched, select(rows.listing("i"), misses)]

    def _assert(self, step: s.Assert, rows: Relation) -> None:
        for condition, message, _ in step.rules:
            self._fail_if(f"FROM {rows.sql} WHERE {condition}", f"{step.title}, {message}.")

    def _fail_if(self, rows: str, message: str) -> None:
        self.lines.append(f"IF EXISTS (SELECT 1 {rows})\n    THROW 50000, {literal(message)}, 1;")

    def _command(self, step: s.Command, rows: Relation) -> None:
        if step.on_error != "fail":
            raise _NoFormError("rows that a table refuses, and that are then redirected or ignored,")
        database = databases.named(self._session.store, step.database or "")
        types = [fragments.sql_type(type_) for _, type_ in step.parameters]
        with inside(self._session, database):
            command = set_commands.as_set(self._session, step.statement, types)
        if command is None:
            raise _NoFormError("a command that has to run once for each row")
        self._use(step.database)
        values = self._free(f"{step.name} values")
        items = commands.parameter_items(step, database.collation)
        self.lines.append(with_ctes(select(items, f"INTO {values}\nFROM {rows.sql};"), rows))
        if not command.keys:
            switch = f"SET IDENTITY_INSERT {step.identity_insert}"
            run = f"{command.over(values)};"
            self.lines += [f"{switch} ON;", run, f"{switch} OFF;"] if step.identity_insert else [run]
            return
        rounds, turn, column = (
            self._free(f"{step.name} rounds"),
            f"@Round{len(self.tables)}",
            name(set_commands.ROUND),
        )
        self.lines += [
            comment("Rows that share a key are applied one after another, as SSIS would."),
            f"SELECT * INTO {rounds} FROM ({command.rounds(values)}) AS r;\nDECLARE {turn} INT = 1;",
            f"WHILE {turn} <= (SELECT MAX({column}) FROM {rounds})\nBEGIN",
            f"{command.over(f'(SELECT * FROM {rounds} WHERE {column} = {turn})')};\nSET {turn} += 1;\nEND;",
        ]

    def _destination(self, step: s.Destination, rows: Relation) -> None:
        order = f"\nORDER BY {name(ORDER)}" if ORDER in rows.hidden else ""
        statement = select(rows.listing(), f"FROM {rows.sql}{order};")
        if isinstance(step, s.TableDestination):
            statement = f"INSERT INTO {step.table} ({', '.join(rows.listing())})\n{statement}"
        elif isinstance(step, s.LineDestination):
            self.lines.append(comment(f"T-SQL writes no such file. These are the lines for {step.path}."))
        self.lines.append(with_ctes(statement, rows))

    def _columns(self, stream: s.Stream) -> tuple[Column, ...]:
        return tuple(
            replace(
                c,
                nullable=True,
                type=replace(c.type, collation=_EXACT) if c.type.collation == ORDINAL else c.type,
            )
            for c in self._draft.columns(stream)
        )

    def _stored(self, rows: Relation, called: str) -> Relation:
        if not rows.ctes:
            return rows
        table = self._free(called)
        self.lines.append(with_ctes(f"SELECT * INTO {table} FROM {rows.sql};", rows))
        return replace(rows, sql=table, ctes=())

    def _created(self, called: str, columns: Sequence[Column]) -> str:
        table = self._free(f"{called} rows")
        self.lines.append(f"CREATE TABLE {table} ({', '.join(f'{name(c.name)} {c.type}' for c in columns)});")
        return table

    def _free(self, called: str) -> str:
        self.tables.append(name(f"#{len(self.tables) + 1} {' '.join(called.split())[:100]}".strip()))
        return self.tables[-1]

    def _use(self, database: str | None) -> None:
        if database and database != self._database:
            self._database = database
            self.lines.append(f"USE {name(database)};")


def _bulk_insert(table: str, step: s.TextSource) -> str:
    text = step.format
    options = [
        f"FIRSTROW = {1 + step.skip_rows + text.header}",
        f"FIELDTERMINATOR = '0x{text.separator.encode().hex()}'",
        f"ROWTERMINATOR = '0x{text.terminator.encode().hex()}'" if text.terminator else "",
        f"FORMAT = 'CSV', FIELDQUOTE = {literal(text.quote)}" if text.quote else "",
        _CODE_PAGES[text.encoding],
        "MAXERRORS = 0",
    ]
    file = literal(f"{LAB_URL}/{step.paths[0]}")
    return f"BULK INSERT {table} FROM {file}\nWITH ({', '.join(filter(None, options))});"
