"""The same nights of changes under each type of slowly changing dimension, and what one report then says."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any

from labutils.course import datasets, scratch
from labutils.course.datasets.customers import DATES
from labutils.course.states import customers
from labutils.errors import LabError
from labutils.modelling.dimension.loader import load_dimension
from labutils.tsql.result import Row
from labutils.workspace import Workspace

_BY_KEY = "JOIN {dim} AS d ON d.CustomerKey = f.CustomerKey"
_BY_PROFILE = "JOIN {dim}Profile AS d ON d.CustomerProfileKey = f.CustomerProfileKey"
_BY_POINTER = (
    "JOIN {dim} AS c ON c.CustomerKey = f.CustomerKey "
    "JOIN {dim}Profile AS d ON d.CustomerProfileKey = c.CurrentCustomerProfileKey"
)
_BY_DURABLE_KEY = "JOIN {dim} AS d ON d.DurableKey = f.DurableKey AND d.IsCurrent = 1"


@dataclass(frozen=True)
class _Type:
    title: str
    keyword: str
    shown: str
    """The columns of the dimension that matter. {0} is the attribute."""
    readings: dict[str, tuple[str, str]] = field(default_factory=lambda: {"": (_BY_KEY, "{0}")})
    """Each way to report by the attribute: how the fact is joined, and the column that is read."""


_VERSIONS = "CustomerID, {0}, ValidFrom, ValidTo"
_TYPES = {
    0: _Type("keep the first value", "type0", "CustomerID, {0}"),
    1: _Type("overwrite", "type1", "CustomerID, {0}"),
    2: _Type("add a row", "type2", _VERSIONS),
    3: _Type(
        "add a column",
        "type3",
        "CustomerID, {0}, Previous{0}",
        {"now": (_BY_KEY, "{0}"), "before": (_BY_KEY, "Previous{0}")},
    ),
    4: _Type("a mini-dimension", "type4", "CustomerID", {"then": (_BY_PROFILE, "{0}")}),
    5: _Type(
        "a mini-dimension and a pointer",
        "type5",
        "CustomerID, CurrentCustomerProfileKey",
        {"then": (_BY_PROFILE, "{0}"), "now": (_BY_POINTER, "{0}")},
    ),
    6: _Type(
        "versions with the current value",
        "type6",
        "CustomerID, {0}, Current{0}, ValidFrom, ValidTo",
        {"then": (_BY_KEY, "{0}"), "now": (_BY_KEY, "Current{0}")},
    ),
    7: _Type(
        "versions with a durable key",
        "type2",
        f"DurableKey, {_VERSIONS}",
        {"then": (_BY_KEY, "{0}"), "now": (_BY_DURABLE_KEY, "{0}")},
    ),
}
_WITH_MINI, _WITH_DURABLE_KEY = (4, 5), 7


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[Row]


@dataclass(frozen=True)
class Night:
    day: date
    changes: list[Row]
    """A customer, its old value and its new one. A new customer has only the last."""
    report: Sheet
    tables: dict[str, list[Sheet]]
    """By the title of the type."""


@cache
def play(types: tuple[int, ...], attribute: str) -> list[Night]:
    """Load every night under each type, in a workspace of its own, so that no cell of a lab can upset it."""
    if not types or not set(types) <= set(_TYPES) or attribute not in ("City", "Rep", "Tier"):
        raise LabError(
            "those nights cannot be played.", hint="choose types from 0 to 7, and City, Rep or Tier."
        )
    with scratch.folder() as folder, Workspace(folder, "fabric") as ws:
        for path, content in datasets.files("customers", datasets.SHOWN_SEED).items():
            ws.lake.write(path, content)
        customers.extracts(ws, attribute)
        nights: list[Night] = []
        before: dict[str, object] = {}
        for number, day in enumerate(DATES, 1):
            staged = f"EXEC dbo.StageNight {number}; SELECT CustomerID, {attribute} FROM dbo.StageCustomer"
            now: dict[str, object] = dict(sorted(ws.sql(staged).rows))
            changes: list[Row] = [(key, before[key], now[key]) for key in before if before[key] != now[key]]
            changes += [(key, now[key]) for key in now if key not in before]
            for type_ in types:
                _load(ws, type_, attribute, day)
            tables = {f"Type {t}: {_TYPES[t].title}": _tables(ws, t, attribute) for t in types}
            nights.append(Night(day, changes, _report(ws, types, attribute), tables))
            before = now
    return nights


def _load(ws: Workspace, type_: int, attribute: str, day: date) -> None:
    """The dimension, and then that day's orders with the keys that are current."""
    schema = f"type{type_}"
    options: dict[str, Any] = {_TYPES[type_].keyword: attribute}
    keys, joins = "d.CustomerKey", ""
    if type_ == _WITH_DURABLE_KEY:
        options["durable_key"] = "DurableKey"
        keys += ", d.DurableKey"
    if type_ in _WITH_MINI:
        keys += ", p.CustomerProfileKey"
        joins = (
            f"JOIN dbo.StageCustomer AS s ON s.CustomerID = o.CustomerID "
            f"JOIN {schema}.DimCustomerProfile AS p "
            f"ON EXISTS (SELECT p.{attribute} INTERSECT SELECT s.{attribute})"
        )
    if day == DATES[0]:
        ws.sql(f"CREATE SCHEMA {schema}")
    dimension = f"{schema}.DimCustomer"
    load_dimension(
        ws, dimension, "dbo.StageCustomer", "CustomerID", ignore="ExtractDate", as_of=day, **options
    )
    start = f"CREATE TABLE {schema}.FactOrder AS" if day == DATES[0] else f"INSERT INTO {schema}.FactOrder"
    ws.sql(
        f"{start} SELECT o.Amount, {keys} FROM dbo.Orders AS o "
        f"JOIN {dimension} AS d ON d.CustomerID = o.CustomerID AND d.IsCurrent = 1 {joins} "
        f"WHERE o.OrderDate = '{day}'"
    )


def _tables(ws: Workspace, type_: int, attribute: str) -> list[Sheet]:
    shown = _TYPES[type_].shown.format(attribute)
    script = f"SELECT {shown} FROM type{type_}.DimCustomer ORDER BY CustomerID, ValidFrom;"
    if type_ in _WITH_MINI:
        script += f"SELECT * FROM type{type_}.DimCustomerProfile ORDER BY CustomerProfileKey"
    return [Sheet(found.columns, found.rows) for found in ws.sql(script).sets]


def _report(ws: Workspace, types: Sequence[int], attribute: str) -> Sheet:
    totals: dict[str, dict[str | None, int]] = {}
    for type_ in types:
        for label, (join, column) in _TYPES[type_].readings.items():
            joined, value = join.format(dim=f"type{type_}.DimCustomer"), column.format(attribute)
            sql = f"SELECT {value}, SUM(f.Amount) FROM type{type_}.FactOrder AS f {joined} GROUP BY {value}"
            totals[f"Type {type_} {label}".strip()] = dict(ws.sql(sql).rows)
    values = sorted({value for column in totals.values() for value in column}, key=lambda v: (v is None, v))
    rows = [(value, *(column.get(value, 0) for column in totals.values())) for value in values]
    return Sheet([attribute, *totals], rows)
