"""The whole T-SQL script of a load, and the statements in it that change the dimension.

It uses UPDATE and INSERT, since Synapse has no MERGE that inserts beside an IDENTITY, and makes its tables
before the transaction, since Synapse allows no CREATE TABLE inside one.
"""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from labutils.modelling.conventions import UNKNOWN_KEY
from labutils.modelling.dimension import changes
from labutils.modelling.dimension.changes import Action
from labutils.modelling.dimension.guards import guards_for
from labutils.modelling.dimension.periods import Periods
from labutils.modelling.dimension.plan import Plan
from labutils.modelling.dimension.request import Role
from labutils.modelling.dimension.target import Target, insert, placeholder
from labutils.modelling.dimension.working import Work
from labutils.modelling.tsql_text import comment, literal, name
from labutils.storage.entries import Column
from labutils.storage.platforms import Feature


class Scratch(NamedTuple):
    """The names of the script's #temp tables."""

    changes: str
    closed: str
    missing: str


def script_for(plan: Plan, scratch: Scratch) -> str:
    used = [scratch.changes] + [scratch.closed] * bool(plan.periods)
    used += [scratch.missing] * plan.request.close_missing
    return "\n\n".join(
        [
            *([plan.periods.declaration] if plan.periods else []),
            _step("Refuse what cannot be loaded.", *(guard.sql for guard in guards_for(plan))),
            *_preparations(plan, scratch),
            _begin(plan),
            *_writes(plan, scratch),
            "COMMIT;",
            *_unknown_members(plan),
            _counts(plan, scratch),
            "\n".join(f"DROP TABLE {table};" for table in used),
        ]
    )


def _begin(plan: Plan) -> str:
    if plan.target.place.database.platform.name == "fabric":  # XACT_ABORT is not documented there
        return "BEGIN TRANSACTION;"
    purpose = "Without XACT_ABORT, a failed INSERT would not stop the COMMIT of what came before it."
    return _step(purpose, "SET XACT_ABORT ON;", "BEGIN TRANSACTION;")


def _step(purpose: str, *statements: str) -> str:
    return "\n".join([comment(purpose), *statements])


def _preparations(plan: Plan, scratch: Scratch) -> Iterator[str]:
    target, mini = plan.target, plan.mini
    if not target.place.existing:
        unique = [key.column for key in plan.keys] + ([plan.periods.start] if plan.periods else [])
        yield target.place.create(target.columns, unique)
    if mini and not mini.target.place.existing:
        yield mini.target.place.create(mini.target.columns)
    if mini and plan.request.unknown_member:  # first, so that its combination is not added a second time
        yield _unknown_member(mini.target, {a.column: a.default for a in mini.attributes if a.default})
    if mini:
        yield _step(
            "Give each new combination a row in the mini-dimension.", changes.new_profiles(plan, mini)
        )
    if plan.periods:
        yield _step(
            "Find the last version of each member that has no current one.",
            changes.last_versions(plan, plan.periods, scratch.closed),
        )
    yield _step(
        "Decide what to do with each source row that is new or different. NULLs and letter case count.",
        changes.decisions(plan, scratch.closed, scratch.changes),
    )
    if plan.request.close_missing:
        yield _step(
            "Find the members that have left the source.", changes.missing_rows(plan, scratch.missing)
        )


def _writes(plan: Plan, scratch: Scratch) -> Iterator[str]:
    periods = plan.periods
    on_latest = f"d.{name(plan.target.surrogate.name)} = c.{Work.LATEST_KEY}"
    values = _taken([column for column in changes.new_values(plan) if column not in plan.carried])

    def update(settings: dict[Column, str], condition: str, on: str = on_latest) -> str:
        return _update(plan.target, settings, f"{scratch.changes} AS c ON {on}\nWHERE {condition}")

    if overwritten := changes.overwritten_columns(plan):
        statement = update(_taken(overwritten), f"c.{Work.OVERWRITES} = 1", plan.same_member("d", "c"))
        yield _step("Overwrite in every version of the member.", statement)
    if plan.inferred:
        filled = values | {plan.inferred: "0"} | (_reaching_back(periods) if periods else {})
        yield _step(
            "Fill in inferred members where they stand.", update(filled, f"c.{Work.ACTION} = {Action.FILL}")
        )
    if periods:
        tracked = _taken([attribute.column for attribute in plan.having(Role.TYPE2, Role.TYPE6)])
        yield _step(
            "On a second load of one date, amend the latest version where it stands.",
            update(tracked | _open(periods), f"c.{Work.ACTION} = {Action.AMEND}"),
        )
        superseded = f"c.{Work.ACTION} = {Action.VERSION} AND {plan.is_current[0]}"
        closed = {periods.end: "@as_of", periods.flag: "0"}
        yield _step("Close the versions that are no longer true.", update(closed, superseded))
    if periods and plan.request.close_missing:
        end = f"CASE WHEN d.{name(periods.start.name)} = @as_of THEN {periods.just_after} ELSE @as_of END"
        yield _step(
            "Close the members that have left. Facts may refer to a version of this date, so it stays.",
            _update(
                plan.target, {periods.end: end, periods.flag: "0"}, f"{scratch.missing} AS c ON {on_latest}"
            ),
        )
    yield from _inserts(plan, values, scratch.changes)


def _inserts(plan: Plan, values: dict[Column, str], decided: str) -> Iterator[str]:
    def add(row: dict[Column, str], *actions: Action) -> str:
        rest = f"FROM {decided} AS c\nWHERE c.{Work.ACTION} IN ({', '.join(actions)})"
        return plan.target.insert(row, rest, plan.keys_of("c"))

    row = dict(values)
    if plan.periods:
        row |= {plan.periods.start: "@as_of"} | _open(plan.periods)
    if plan.inferred:
        row[plan.inferred] = "0"
    if plan.periods and not plan.carried:
        yield _step("Add the new members and the new versions.", add(row, Action.ADD, Action.VERSION))
        return
    yield _step("Add the new members.", add(row, Action.ADD))
    if plan.periods:
        purpose = "Add the new versions, which take over the columns that the source lacks."
        yield _step(purpose, add(row | _taken(plan.carried), Action.VERSION))


def _taken(columns: list[Column]) -> dict[Column, str]:
    return {column: f"c.{name(column.name)}" for column in columns}


def _open(periods: Periods) -> dict[Column, str]:
    return {periods.end: periods.open_end, periods.flag: "1"}


def _reaching_back(periods: Periods) -> dict[Column, str]:
    start = f"d.{name(periods.start.name)}"
    return {periods.start: f"CASE WHEN {start} < @as_of THEN {start} ELSE @as_of END"} | _open(periods)


def _update(target: Target, settings: dict[Column, str], joined: str) -> str:
    listing = ", ".join(f"{name(column.name)} = {sql}" for column, sql in settings.items())
    return f"UPDATE d SET {listing}\nFROM {target.sql} AS d JOIN {joined};"


def _unknown_members(plan: Plan) -> Iterator[str]:
    if not plan.request.unknown_member:
        return
    unknown = str(UNKNOWN_KEY)
    given = {a.column: a.default for a in plan.attributes if a.default}
    given |= {a.companion: a.default for a in plan.having(Role.TYPE6) if a.companion and a.default}
    given |= {a.companion: "NULL" for a in plan.having(Role.TYPE3) if a.companion and a.companion.nullable}
    given |= {key.column: "NULL" for key in plan.keys if key.column.nullable}
    if plan.periods:
        given |= {plan.periods.start: literal(date(1900, 1, 1))} | _open(plan.periods)
    given |= {column: sql for column, sql in ((plan.durable, unknown), (plan.inferred, "0")) if column}
    if plan.mini and plan.mini.is_pointed_at:
        given[plan.attributes[-1].column] = unknown
    yield _unknown_member(plan.target, given)
    for target in (plan.target, *([plan.mini.target] if plan.mini else [])):
        # Fabric, which chooses its own IDENTITY values, asks for this after an explicit one.
        if target.counts_itself and not target.place.database.platform.has(Feature.IDENTITY_SEED):
            yield f"DBCC CHECKIDENT ({literal(target.sql)}, RESEED);"


def _unknown_member(target: Target, given: dict[Column, str]) -> str:
    needed = {c: placeholder(c.type) for c in target.columns if c.type.is_text or not c.nullable}
    row = needed | given | {target.surrogate: str(UNKNOWN_KEY)}
    absent = f"NOT EXISTS (SELECT 1 FROM {target.sql} WHERE {name(target.surrogate.name)} = {UNKNOWN_KEY})"
    statements = [insert(target.sql, {c: row[c] for c in target.columns if c in row}, f"WHERE {absent}")]
    if target.counts_itself:
        switch = f"SET IDENTITY_INSERT {target.sql}"
        statements = [f"{switch} ON;", *statements, f"{switch} OFF;"]
    return _step("Facts whose member is not known refer to this row.", *statements)


def _counts(plan: Plan, scratch: Scratch) -> str:
    actions = {
        "Added": Action.ADD,
        "Versioned": Action.VERSION,
        "Amended": Action.AMEND,
        "Filled": Action.FILL,
    }
    counts = [
        f"COUNT(CASE WHEN {Work.ACTION} = {action} THEN 1 END) AS {label}"
        for label, action in actions.items()
    ]
    counts += [
        f"COALESCE(SUM({Work.OVERWRITES}), 0) AS Overwritten",
        f"{f'(SELECT COUNT(*) FROM {scratch.missing})' if plan.request.close_missing else 0} AS Closed",
        f"(SELECT COUNT(*) FROM {plan.source}) - COUNT(*) AS Unchanged",
    ]
    return "SELECT " + ",\n       ".join(counts) + f"\nFROM {scratch.changes};"
