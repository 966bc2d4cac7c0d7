"""Carrying out a lookup: its repeated keys, its inferred members, and what becomes of its misses."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from labutils.errors import LabError, counted, listed
from labutils.modelling import conventions, tsql_text
from labutils.modelling.conventions import IS_CURRENT, IS_INFERRED, UNKNOWN_KEY, VALID_FROM, VALID_TO
from labutils.modelling.dataflow import sources
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import FlowContext, inside
from labutils.modelling.dataflow.fragments import HIDDEN
from labutils.modelling.dataflow.lookups import LookupSql, ReferenceSurvey
from labutils.modelling.dataflow.relations import Check, Relation, Tally, select
from labutils.modelling.dataflow.wiring import blaming
from labutils.modelling.dimension.target import DimensionTable, Place, placeholder
from labutils.modelling.keys import MOST_KEYS, some_of
from labutils.modelling.tsql_text import literal, name
from labutils.storage.entries import Table
from labutils.tsql.result import Row

# An inferred member must be valid for any fact that may yet arrive.
_INFERRED = {IS_INFERRED: "1", VALID_FROM: literal(date(1900, 1, 1)), VALID_TO: "NULL", IS_CURRENT: "1"}
FATES = {"unknown": "They get the unknown member.", "redirect": "They are redirected."}
"""What a note says of the misses that do not stop a run."""


class _Miss(NamedTuple):
    key: Row
    rows: int
    is_known: bool
    is_near: bool


def look_up(context: FlowContext, step: s.Lookup, rows: Relation, *other: Relation) -> dict[str, Relation]:
    sql = _sql(context, step, rows, *other)
    if step.on_miss == "infer" and _infer(context, sql):
        sql = _sql(context, step, rows)
    # A slip in it should show now, and not on the day that a key first repeats.
    if set(step.prefer) - set(sql.reference.listing()):
        order = ", ".join(map(sql.reference.spelled, step.prefer))
        context.ask(f"SELECT TOP (0) * FROM {sql.reference.sql} AS r ORDER BY {order}")
    survey = ReferenceSurvey(*context.ask(sql.survey())[0])
    if step.on_miss == "unknown":
        _require_unknown_member(sql, survey.unknown_members)
    if survey.repeats_keys and step.repeat_note != "":
        _note_repeated_keys(context, sql)
    if step.on_miss == "null":
        return {s.MAIN: _joined(context, sql, sql.joined(None, survey))}
    if origin := _origin_to_ask(sql):
        _judge(context, sql, sql.misses_in(origin))
        return {s.MAIN: _joined(context, sql, sql.joined(None, survey))}
    miss_flag = f"{HIDDEN}miss {context.new_number()}"
    check = Check(
        miss_flag,
        tuple(sql.kept_keys(miss_flag)),
        lambda stored: _judge(context, sql, sql.misses_flagged(stored, miss_flag)),
    )
    joined = _joined(context, sql, sql.joined(miss_flag, survey), check)
    if step.on_miss != "redirect":
        return {s.MAIN: joined}
    both = context.store(joined, keeping=[miss_flag])
    matched, missed = context.divide(both, miss_flag, [both.columns, rows.columns])
    return {s.MAIN: matched, s.MISSES: missed}


def _origin_to_ask(sql: LookupSql) -> str | None:
    """Rows need not be stored for their misses to be counted, if a table has their keys."""
    origin = sql.rows.origin
    will_be_stored = sql.rows.checks or sql.step.on_miss == "redirect"
    if origin is None or will_be_stored:
        return None
    return origin.sql if origin.columns.issuperset(sql.matched_on) else None


def _joined(context: FlowContext, sql: LookupSql, query: str, *checks: Check) -> Relation:
    joined, origin = context.define(query, [sql.rows, sql.reference], sql.rows.tally, checks), sql.rows.origin
    return replace(joined, origin=origin and origin.without(new for new, _ in sql.taken))


def _sql(context: FlowContext, step: s.Lookup, rows: Relation, *other: Relation) -> LookupSql:
    if step.table is None:
        return LookupSql.of(
            step, rows, context.store(other[0]), step.reference_title or step.inputs[1].step, None
        )
    entry, reference = sources.entry_of(context, step.table), sources.table(context, step.table)
    reference = sources.in_engine(context, reference)
    if not isinstance(entry, Table):  # a view would otherwise be run for each check
        surrogate = conventions.find(reference.columns, f"{conventions.subject(entry.name)}Key")
        return LookupSql.of(step, rows, context.store(reference), str(entry), surrogate)
    return LookupSql.of(step, rows, reference, str(entry), next(iter(conventions.own_keys(entry)), None))


def _note_repeated_keys(context: FlowContext, sql: LookupSql) -> None:
    what = "versions that overlap" if sql.step.valid_on else "several rows"
    keys = _some(context.ask(sql.repeated_keys()))
    choice = sql.step.repeat_note or f"The first in order of {', '.join(sql.preference())} is used."
    context.notes.append(f"{sql.step.title}: {sql.title} has {what} for {keys}. {choice}")


def _require_unknown_member(sql: LookupSql, found: int) -> None:
    if found != 1:
        message = f"{sql.title} needs one unknown member, whose {sql.surrogate.name} is {UNKNOWN_KEY}."
        hint = "insert it, or pass unknown_member=True to load_dimension."
        raise LabError(f"{message} It has {found or 'none'}.", hint=hint)


def _infer(context: FlowContext, sql: LookupSql) -> int:
    assert sql.step.table
    members = context.store(context.define(sql.absent_members(), [sql.rows, sql.reference], Tally()))
    with inside(context.session, context.database_of(sql.step.table)):
        table = tsql_text.relation(context.session, sql.step.table)
        if not isinstance(table, Table) or not conventions.find(table.columns, IS_INFERRED):
            hint = f"add {IS_INFERRED} BIT to the table, or pass inferred_members=True to load_dimension."
            raise LabError(f"{table} has no {IS_INFERRED} column to mark inferred members.", 207, hint)
        place = Place.named(context.session, sql.step.table)
        surrogate = place.surrogate_key(None, [column.name for column in members.columns])
        required = [
            c
            for c in table.columns
            if not (c.nullable or c == surrogate or table.default_of(c) or table.is_derived(c))
        ]
        values = {column: placeholder(column.type) for column in required}
        values |= {c: value for n, value in _INFERRED.items() if (c := conventions.find(table.columns, n))}
        values |= {table.column(column.name): name(column.name) for column in members.columns}
        order = members.full_order()
        insert = DimensionTable(place, table.columns, surrogate).insert(values, f"FROM {members.sql}", order)
        added = context.execute(insert.removesuffix(";")) if members.tally.rows else 0
    if added:
        keys = context.ask(
            select((name(c.name) for _, c in sql.pairs), f"FROM {members.sql} ORDER BY {order}")
        )
        context.notes.append(
            f"{sql.step.title}: {counted(added, 'member')} inferred in {table}: {_some(keys)}."
        )
    return added


def _judge(context: FlowContext, sql: LookupSql, missed_rows: str) -> None:
    step, found = sql.step, [_Miss(row[:-3], *row[-3:]) for row in context.ask(sql.missed_keys(missed_rows))]
    if not found:
        return
    keys, misses = [miss.key for miss in found], sum(miss.rows for miss in found)
    columns = listed(ours.name for ours, _ in sql.pairs)
    said = [f"{counted(misses, 'row')} found no match in {sql.title} on {columns}: {_some(keys)}."]
    if dated := [miss.key for miss in found if miss.is_known]:
        said.append(f"For {_some(dated)}, no version is valid on the row's {step.valid_on}.")
    if near := [miss.key for miss in found if miss.is_near and not miss.is_known]:
        said.append(f"For {_some(near)}, only letter case or spaces stop the match.")
    if fate := FATES.get(step.on_miss):
        context.notes.append(f"{step.title}: {' '.join([*said, fate])}")
        return
    hint = 'load the dimension first, or pass on_miss="redirect", "unknown" or "infer".'
    if step.on_miss == "infer":
        hint = "a member is inferred only for a key that is not NULL, and that the dimension does not have."
    elif near:
        hint = (
            'clean the key with derive() first, or pass match="collation".'
            if step.match == "exact"
            else "clean the key with derive() first."
        )
    with blaming(step.title):
        raise LabError("\n".join(said), hint=step.miss_hint or hint)


def _some(keys: list[Row]) -> str:
    return some_of(keys[:MOST_KEYS], len(keys))
