"""The Lookup, and the Slowly Changing Dimension, which is a lookup and a split."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from labutils.errors import LabError, Unsupported
from labutils.flows.ssis import datatypes, elements, pipelines
from labutils.flows.ssis.components import databases, error_rows
from labutils.flows.ssis.components.building import Builder, Field, Rows
from labutils.flows.ssis.components.error_rows import Result
from labutils.flows.ssis.expressions import casts
from labutils.flows.ssis.expressions.values import Value
from labutils.flows.ssis.pipelines import FAIL, IGNORE, REDIRECT, Component, Port
from labutils.modelling import conventions
from labutils.modelling.dataflow import steps as s
from labutils.modelling.tsql_text import name
from labutils.storage.entries import Column

_POSITION = "(position)"
_FULL_CACHE = 0
_KEY, _CHANGING, _HISTORICAL, _FIXED = range(1, 5)
_PLAIN_MATCH = re.compile(
    r"\[refTable\]\s+where(\s+(and\s+)?\[refTable\]\.\[[^\]]+\] = \?)+\s*$", re.IGNORECASE
)
_MISS_HINT = "make the keys agree, or set the Lookup to redirect rows with no match, or to ignore them."


class _Reference:
    def __init__(self, b: Builder, sql: str) -> None:
        self._b, self._sql = b, sql
        table = re.search(r"\bFROM\s+([\w.\[\]]+)", sql, re.IGNORECASE)
        self._called = re.sub(r"[\[\]]", "", table[1]) if table else "the reference"
        self._columns = databases.columns_of_query(b, sql)

    def column(self, wanted: str) -> Column:
        return conventions.require(self._columns, wanted, self._called)

    def matched(
        self,
        rows: Rows,
        on: Sequence[tuple[Field, Column]],
        take: Mapping[str, str],
        is_cached: bool,
        on_miss: str,
    ) -> Rows:
        """`take` has the reference's column for each new one. With no cache, the database compares keys."""
        b = self._b
        if not on:
            raise LabError("no column is matched with the reference.")
        copies, pairs = [], []
        for at, (ours, theirs) in enumerate(on, 1):
            key = theirs.name
            if theirs.type.is_text and not is_cached:
                copies.append((key := f"(key {at})", theirs.name))
            pairs.append((ours.name, key))
        reference = b.add(
            s.QuerySource,
            query=self._sql,
            database=b.database.name,
            row_number=_POSITION,
            copies=tuple(copies),
            called=self._called,
        )
        stream = b.add(
            s.Lookup,
            rows.stream,
            reference,
            on=tuple(pairs),
            take=tuple(take.items()),
            match="exact" if is_cached else "collation",
            on_miss=on_miss,
            prefer=(name(_POSITION),),
            miss_hint=_MISS_HINT,
            repeat_note="The first that it reads is used.",
        )
        return replace(rows, stream=stream)


def require_plain(component: Component) -> None:
    if component.number("ConnectionType"):
        raise Unsupported("a Lookup that reads a Cache connection manager")
    if component.number("CacheType") not in range(3):
        raise LabError("CacheType is 0 for a full cache, 1 for a partial one, or 2 for none.")
    if component.has("TreatDuplicateKeysAsError") and component.number("CacheType") == _FULL_CACHE:
        raise Unsupported("TreatDuplicateKeysAsError")
    custom = component.properties.get("SqlCommandParam")
    if component.number("CacheType") != _FULL_CACHE and custom and not _PLAIN_MATCH.search(custom):
        raise Unsupported("a Lookup whose query for each row has been modified")


def lookup(b: Builder) -> None:
    component, rows = b.component, b.input
    reference, on = _Reference(b, component.properties.get("SqlCommand", "")), []
    for column in component.input.columns:
        if joined := column.properties.get("JoinToReferenceColumn"):
            on.append((rows.field(column.lineage), reference.column(joined)))
            _require_same_type(*on[-1])
    copied = {
        column: reference.column(wanted)
        for column in (*component.input.columns, *component.output.columns)
        if (wanted := column.properties.get("CopyFromReferenceColumn"))
    }
    matched = rows.plus(component.output.columns)
    take, results = _copies(rows, matched, copied)
    no_match = _port(component, "Lookup No Match Output") if component.number("NoMatchBehavior") else None
    on_miss = {FAIL: "fail", IGNORE: "null"}.get(component.output.disposition(), "redirect")
    is_cached = component.number("CacheType") == _FULL_CACHE
    rows = reference.matched(rows, on, take, is_cached, "redirect" if no_match else on_miss)
    if no_match:
        b.give(no_match, rows.by(s.MISSES))
    elif on_miss == "redirect":
        error_rows.redirect(b, rows.by(s.MISSES), error_rows.NO_MATCH)
    rows = error_rows.sifted(b, replace(matched, stream=rows.stream), list(results.values()))
    b.give(component.output, b.derive(rows, {column: each.sql for column, each in results.items()}))
    for port in component.outputs[1:]:
        if port.joined_to and not no_match:
            b.give(port, b.then(s.Filter, b.input, condition="1 = 0"))


def _copies(
    before: Rows, after: Rows, copied: Mapping[pipelines.Column, Column]
) -> tuple[dict[str, str], dict[str, Result]]:
    """The columns to take from the reference, and the formulas of those that cannot be used as they come."""
    take, results = {}, {}
    for at, (column, theirs) in enumerate(copied.items(), 1):
        field, found = after.field(column.lineage), f"(found {at})"
        if theirs.type == field.type.sql and column.lineage not in before.fields:
            take[field.name] = theirs.name
            continue
        type_ = replace(datatypes.of_column(theirs.type), code_page=field.type.code_page)
        value = casts.converted(Value(name(found), type_), field.type)
        if value.faults and column.disposition(of_truncation=True) == REDIRECT:
            raise Unsupported("redirecting the truncations of a Lookup")
        take[found], results[field.name] = theirs.name, Result(value, column)
    return take or {"(found)": _POSITION}, results


def _require_same_type(ours: Field, theirs: Column) -> None:
    other = datatypes.of_column(theirs.type)
    if ours.type.name != other.name:
        message = (
            f"{ours.title} is DT_{ours.type.name}, and {theirs.name} of the reference is DT_{other.name}."
        )
        raise LabError(message, hint="a Lookup matches only columns of one type. Convert either of them.")


def _port(component: Component, wanted: str) -> Port:
    for port in component.outputs:
        if port.name == wanted:
            return port
    raise elements.damaged(f"{component.name} has no {wanted}")


def slowly_changing_dimension(b: Builder) -> None:
    component, sql = b.component, b.component.properties.get("SqlCommand", "")
    current = component.properties.get("CurrentRowWhere", "").strip()
    reference = _Reference(b, f"{sql}\nWHERE {current}" if current else sql)
    on, take = [], {"(found)": _POSITION}
    changes: dict[int, list[str]] = {_CHANGING: [], _HISTORICAL: [], _FIXED: []}
    for at, column in enumerate(component.input.columns, 1):
        role = elements.integer(column.properties.get("ColumnType"))
        if role not in (_KEY, *changes):
            continue
        ours, theirs = b.input.field(column.lineage), reference.column(column.external)
        _require_same_type(ours, theirs)
        if role == _KEY:
            on.append((ours, theirs))
        else:
            take[stored := f"(stored {at})"] = theirs.name
            mark = " + N'.'" if ours.type.is_text else ""
            changes[role].append(f"{name(ours.name)}{mark} IS DISTINCT FROM {name(stored)}{mark}")
    if component.has("EnableInferredMember"):
        take["(inferred)"] = reference.column(component.properties.get("InferredMemberIndicator", "")).name
    rows = reference.matched(
        b.input, on, take, False, "fail" if component.has("FailOnLookupFailure") else "null"
    )
    _route(b, rows, {role: " OR ".join(tests) or "1 = 0" for role, tests in changes.items()}, on[0][0])


def _route(b: Builder, rows: Rows, changed: Mapping[int, str], key: Field) -> None:
    """A row leaves by the first output that fits. Only Changing and Historical can both get it."""
    component = b.component
    tests = {
        "New Output": "[(found)] IS NULL",
        "Inferred Member Updates Output": "[(inferred)] = 1"
        if component.has("EnableInferredMember")
        else "1 = 0",
        "Fixed Attribute Output": changed[_FIXED],
        "Historical Attribute Inserts Output": changed[_HISTORICAL],
        "Changing Attribute Updates Output": changed[_CHANGING],
        "Unchanged Output": "1 = 1",
    }
    first = " ".join(f"WHEN {test} THEN {at}" for at, test in enumerate(tests.values()))
    rows = b.derive(rows, {"(change)": f"CASE {first} END"})
    is_for = {output: f"[(change)] = {at}" for at, output in enumerate(tests)}
    if component.has("UpdateChangingAttributeHistory"):
        both = f"{is_for['Historical Attribute Inserts Output']} AND ({changed[_CHANGING]})"
        is_for["Changing Attribute Updates Output"] += f" OR {both}"
    if component.has("FailOnFixedAttributeChange"):
        rule = (is_for["Fixed Attribute Output"], "a fixed attribute has changed", name(key.name))
        rows = b.then(s.Assert, rows, rules=(rule,), hint="fix the source, or let the attribute change.")
    for output, condition in is_for.items():
        port = _port(component, output)
        if port.joined_to or (output == "Fixed Attribute Output" and changed[_FIXED] != "1 = 0"):
            b.give(port, b.then(s.Filter, rows, condition=condition))
