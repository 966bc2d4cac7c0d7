"""The T-SQL that finds the values which all of a member's versions share.

They come from its latest source row, s, its latest stored version, d, and its latest version to be, v.
"""

from labutils.modelling.dimension import changes
from labutils.modelling.dimension.attributes import Attribute, all_of, exactly, same
from labutils.modelling.dimension.changes import Action
from labutils.modelling.dimension.plan import Plan
from labutils.modelling.dimension.request import Role
from labutils.modelling.dimension.statements import Scratch, lines
from labutils.modelling.dimension.working import Work
from labutils.modelling.tsql_text import name
from labutils.storage.entries import Column

_IS_OLDER = f"s.{Work.DAY} < d.{Work.SEEN}"


def shared_values(plan: Plan, scratch: Scratch) -> str:
    cases = [f"WHEN d.{Work.KEY} IS NULL THEN {Action.ADD}"]
    cases += [f"WHEN d.{Work.INFERRED} = 1 THEN {Action.FILL}"] if plan.inferred else []
    selected = [
        f"CASE {' '.join(cases)} ELSE {Action.KEEP} END AS {Work.ACTION}",
        f"d.{Work.KEY}, 0 AS {Work.OVERWRITES}",
        f"{_is_outdated(plan)} AS {Work.OUTDATED}",
        *(f"{sql} AS {name(column.name)}" for column, sql in values(plan, scratch).items()),
    ]
    return (
        f"SELECT {lines(selected)}\nINTO {scratch.changes}\nFROM {scratch.rows} AS s\n"
        f"JOIN {scratch.versions} AS v ON {plan.same_member('v', 's')} AND v.{Work.NEWNESS} = 1\n"
        f"LEFT JOIN {scratch.stored} AS d ON {plan.same_member('d', 's')} AND d.{Work.NEWNESS} = 1\n"
        f"{changes.join_to_profile(plan.mini)}WHERE s.{Work.NEWNESS} = 1;"
    )


def mark_overwrites(plan: Plan, scratch: Scratch) -> str:
    columns = changes.overwritten_columns(plan)
    agrees = all_of((same(f"c.{name(c.name)}", f"d.{name(c.name)}", c) for c in columns), 16)
    return (
        f"UPDATE c SET {Work.OVERWRITES} = 1\n"
        f"FROM {scratch.changes} AS c JOIN {scratch.stored} AS d ON d.{Work.KEY} = c.{Work.KEY}\n"
        f"WHERE c.{Work.ACTION} = {Action.KEEP}\n  AND CASE WHEN {agrees} THEN 0 ELSE 1 END = 1;"
    )


def values(plan: Plan, scratch: Scratch) -> dict[Column, str]:
    found = changes.durable_value(plan)
    for attribute in plan.attributes:
        if attribute.role not in (Role.TYPE2, Role.TYPE6):
            found[attribute.column] = _value(plan, attribute)
        if attribute.companion and attribute.role is Role.TYPE3:
            found[attribute.companion] = _previous(plan, attribute, attribute.companion, scratch)
        elif attribute.companion:
            found[attribute.companion] = f"v.{attribute.name}"
    return found | {column: f"d.{name(column.name)}" for column in plan.carried}


def _is_first(plan: Plan) -> str:
    return f"d.{Work.KEY} IS NULL OR d.{Work.INFERRED} = 1" if plan.inferred else f"d.{Work.KEY} IS NULL"


def _new(attribute: Attribute) -> str:
    return f"s.{attribute.name}" if attribute.is_in_source else attribute.incoming


def _value(plan: Plan, attribute: Attribute) -> str:
    new, old = _new(attribute), f"d.{attribute.name}"
    first = f"WHEN {_is_first(plan)} THEN {attribute.or_default(new)}"
    if attribute.role not in (Role.TYPE1, Role.TYPE3):
        return f"CASE {first} ELSE {old} END"
    older, newer = attribute.or_default(old, new), attribute.or_default(new, old)
    return f"CASE {first}\n            WHEN {_IS_OLDER} THEN {older} ELSE {newer} END"


def _previous(plan: Plan, attribute: Attribute, companion: Column, scratch: Scratch) -> str:
    """The last value before the latest, among the rows that are news, or else in the dimension."""
    new, old, kept = f"s.{attribute.name}", f"d.{attribute.name}", f"d.{name(companion.name)}"
    conditions = [
        plan.same_member("r", "s"),
        f"{exactly(f'r.{attribute.name}', attribute.column)} <> {new}",
        f"({_is_first(plan)} OR r.{Work.DAY} > d.{Work.SEEN})",
    ]
    in_source = (
        f"SELECT TOP (1) r.{attribute.name} FROM {scratch.rows} AS r\n"
        f"                 WHERE {all_of(conditions, 19)}\n                 ORDER BY r.{Work.DAY} DESC"
    )
    stays = f"{_IS_OLDER} OR {new} IS NULL OR {exactly(new, attribute.column)} = {old}"
    stored = f"CASE WHEN {_is_first(plan)} THEN NULL WHEN {stays} THEN {kept} ELSE {old} END"
    return f"COALESCE(({in_source}),\n                {stored})"


def _is_outdated(plan: Plan) -> str:
    """Whether the source has other values for what is overwritten, but older ones."""
    differs = [f"{exactly(_new(a), a.column)} <> d.{a.name}" for a in plan.having(Role.TYPE1, Role.TYPE3)]
    if not differs:
        return "0"
    is_older = f"{_IS_OLDER} AND d.{Work.INFERRED} = 0" if plan.inferred else _IS_OLDER
    return f"CASE WHEN ({' OR '.join(differs)}) AND {is_older} THEN 1 ELSE 0 END"
