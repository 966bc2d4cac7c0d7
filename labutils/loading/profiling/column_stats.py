"""Measuring every value of a source's text fields.

Trying each spelling on each value is slow. So that is done for the first rows, and one quick pass then
confirms what they suggest. Only the fields for which it does not are measured in full.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from labutils.loading.profiling import units
from labutils.loading.profiling.spellings import (
    DATE_LIKE,
    DIGITS_WITH_MARKS,
    NUMBER_LIKE,
    Kind,
    Spelling,
    matches,
)
from labutils.loading.source import Source
from labutils.storage import types
from labutils.storage.connection import Connection
from labutils.storage.conversion import usual
from labutils.storage.conversion.text import size_sql

_SAMPLE = 2000
_DIGITS_OF_A_FLOAT = 17
_OCTET = r"(25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IP_ADDRESS = rf"{_OCTET}(\.{_OCTET}){{3}}"
_USUAL_MOMENT = rf"{usual.pattern(types.DATETIME2)}|20\d\d-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d{{1,6}})?Z"
_USUAL_FRACTION = r"-?(0|[1-9]\d{0,13})(\.\d+)?"


@dataclass(frozen=True)
class Tally:
    """The values of one field that one spelling can read."""

    count: int = 0
    fingerprint: int = 0
    """The same for two spellings that read the same values in the same way."""
    whole_digits: int = 0
    decimals: int = 0
    fits_int: bool = False
    fits_bigint: bool = False
    fits_float: bool = True
    has_exponent: bool = False
    respelled: bool = False
    """Whether any value is not written as T-SQL writes it."""
    has_clock: bool = False


@dataclass(frozen=True)
class ColumnStats:
    """The values of one field, not counting NULL."""

    count: int = 0
    most_bytes: int = 0
    most_utf16_units: int = 0
    is_ascii: bool = True
    near_misses: int = 0
    """How many resemble a number or a date, as 5* does."""
    readable: int = 0
    """How many can be read by some spelling or other."""
    ip_addresses: int = 0
    units: Sequence[str] = ()
    """The currency and percent signs that its numbers have, with '' if any but 0 has none."""
    tallies: dict[Spelling, Tally] = field(default_factory=dict)
    is_usual: bool = False
    """Whether all are known to have the usual spelling of their type, which needs only a cast."""

    @property
    def fitting(self) -> list[Spelling]:
        """The spellings that read every value."""
        return [spelling for spelling, tally in self.tallies.items() if tally.count == self.count]

    @property
    def is_words(self) -> bool:
        """Whether at least half of the values are nothing like a number or a date."""
        return 0 < self.count >= 2 * max(self.near_misses, self.readable + 1)


def measure(
    connection: Connection, source: Source, fields: Mapping[int, str], spellings: Sequence[Spelling]
) -> dict[int, ColumnStats]:
    """The statistics of each of `fields`, which are SQL for text."""
    if not fields:
        return {}
    cells = ", ".join(f"{sql} AS v{number}" for number, sql in fields.items())
    rows = f"SELECT {cells} FROM {source.relation} AS source WHERE {source.fault} IS NULL"
    if not spellings:
        return _confirmed(connection, rows, dict.fromkeys(fields, ColumnStats()))
    top = f"{rows} LIMIT {_SAMPLE}"
    sample = _in_full(connection, top, list(fields), spellings)
    if connection.value(f"SELECT count(*) FROM ({top})") < _SAMPLE:
        return sample
    found = _confirmed(connection, rows, sample)
    rest: dict[tuple[Spelling, ...], list[int]] = {}
    for number in fields.keys() - found.keys():
        rest.setdefault(_worth_trying(sample[number]) or tuple(spellings), []).append(number)
    for tried, numbers in rest.items():
        found |= _in_full(connection, rows, numbers, tried)
    return found


def _worth_trying(sample: ColumnStats) -> tuple[Spelling, ...]:
    kinds = {spelling.kind for spelling, tally in sample.tallies.items() if tally.count}
    return tuple(spelling for spelling in sample.tallies if spelling.kind in kinds)


def _confirmed(connection: Connection, rows: str, sample: dict[int, ColumnStats]) -> dict[int, ColumnStats]:
    """In one pass, the fields that are words, codes or empty, or keep to their sample's usual spelling."""
    checks = {number: _usual_measures(stats, f"v{number}") for number, stats in sample.items()}
    sql = [m for n, check in checks.items() for m in (f"count(v{n})", *_sizes(f"v{n}"), *check.values())]
    [row] = connection.rows(f"SELECT {', '.join(sql)} FROM ({rows})")
    values, found = iter(row), {}
    for number, stats in sample.items():
        whole = ColumnStats(*islice(values, 4))
        measured = dict(zip(checks[number], values, strict=False))
        if not whole.count or not stats.tallies or stats.is_words:
            found[number] = whole
        elif measured.get("count") == whole.count:
            found[number] = _as_sampled(whole, stats, measured)
    return found


def _as_sampled(whole: ColumnStats, sample: ColumnStats, measured: dict[str, Any]) -> ColumnStats:
    if not sample.fitting:
        return whole
    tallies = sample.tallies | {s: replace(sample.tallies[s], **measured) for s in sample.fitting}
    needs_only_a_cast = sample.fitting[0].kind is not Kind.FLAG
    return replace(whole, readable=whole.count, tallies=tallies, is_usual=needs_only_a_cast)


def _sizes(x: str) -> list[str]:
    is_ascii = f"strlen({x}) = length({x})"
    return [
        f"coalesce(max(strlen({x})), 0)",
        f"coalesce(max(CASE WHEN {is_ascii} THEN strlen({x}) ELSE {size_sql(x, types.nvarchar())} END), 0)",
        f"coalesce(bool_and({is_ascii}), true)",
    ]


def _usual_measures(sample: ColumnStats, x: str) -> dict[str, str]:
    """Quick SQL by the name of the field of `Tally` that it fills. `count` counts only the usual values.

    Such values can neither rule out a spelling that fits the sample, nor tell two of them apart.
    """
    if not (sample.count and sample.tallies):
        return {}
    if not (fits := sample.fitting):
        code = DIGITS_WITH_MARKS if sample.readable * 2 < sample.count else r"\d+"
        return {"count": f"count_if({matches(x, code)})"}
    if any(sample.units) or len({sample.tallies[s].fingerprint for s in fits}) > 1:
        return {}
    kind, tally = fits[0].kind, sample.tallies[fits[0]]
    digits = f"strlen({x}) - strpos({x}, '.') - CAST(suffix({x}, 'Z') AS INTEGER)"
    decimals = f"max(CASE WHEN contains({x}, '.') THEN {digits} ELSE 0 END)"
    if kind is Kind.FLAG:
        return {"count": f"count_if(lower({x}) IN ('true', 'false'))"}
    if kind is Kind.MOMENT:
        count = f"count_if({matches(x, _USUAL_MOMENT)} AND TRY_CAST({x} AS TIMESTAMP) NOTNULL)"
        return {"count": count, "decimals": decimals, "has_clock": f"max(strlen({x})) > 10"}
    if kind is not Kind.NUMBER or tally.respelled or tally.has_exponent:
        return {}
    if tally.decimals:
        largest = f"TRY_CAST(floor(max(abs(TRY_CAST({x} AS DOUBLE)))) AS BIGINT)"
        count = f"count_if({matches(x, _USUAL_FRACTION)})"
        return {"count": count, "decimals": decimals, "whole_digits": _digits_of(largest)}
    low, high = (f"{end}(TRY_CAST({x} AS BIGINT))" for end in ("min", "max"))
    return {
        "count": f"count_if(CAST(TRY_CAST({x} AS BIGINT) AS VARCHAR) = {x})",
        "whole_digits": f"greatest({_digits_of(low)}, {_digits_of(high)})",
        "fits_int": f"TRY_CAST({low} AS INTEGER) NOTNULL AND TRY_CAST({high} AS INTEGER) NOTNULL",
    }


def _digits_of(whole_number: str) -> str:
    return f"strlen(ltrim(CAST({whole_number} AS VARCHAR), '-0'))"


def _in_full(
    connection: Connection, rows: str, numbers: list[int], spellings: Sequence[Spelling]
) -> dict[int, ColumnStats]:
    """Every spelling is tried on every value, though on each distinct value only once."""
    measures = [_measures(spelling.kind, f"read{n}") for n, spelling in enumerate(spellings)]
    readings = [f"{s.read('bare' if s.takes_units else 'v')} AS read{n}" for n, s in enumerate(spellings)]
    general = [
        "sum(times)",
        *_sizes("v"),
        _how_many(matches("v", f"{NUMBER_LIKE}|{DATE_LIKE}")),
        _how_many(" OR ".join(f"read{n} IS NOT NULL" for n in range(len(spellings)))),
        _how_many(matches("v", _IP_ADDRESS)),
        f"coalesce(list(DISTINCT {units.of('v')}) FILTER (bare <> v OR v <> '0'), [])",
    ]
    found = connection.rows(f"""
        WITH cells AS (
            SELECT unnest({numbers}) AS number, unnest([{", ".join(f"v{n}" for n in numbers)}]) AS v
            FROM ({rows})
        ), counted AS MATERIALIZED (
            SELECT number, v, count(*) AS times, {units.removed("v")} AS bare
            FROM cells WHERE v IS NOT NULL GROUP BY number, v
        ), readings AS MATERIALIZED (
            SELECT *, {", ".join(readings)} FROM counted
        )
        SELECT number, {", ".join([*general, *(sql for m in measures for sql in m.values())])}
        FROM readings GROUP BY number
    """)
    stats = dict.fromkeys(numbers, ColumnStats(tallies=dict.fromkeys(spellings, Tally())))
    for number, *row in found:
        values = iter(row)
        whole = ColumnStats(*islice(values, len(general)))
        tallies = {
            s: _tally(dict(zip(m, values, strict=False))) for s, m in zip(spellings, measures, strict=True)
        }
        stats[number] = replace(whole, tallies=tallies)
    return stats


def _how_many(condition: str) -> str:
    return f"coalesce(sum(times) FILTER ({condition}), 0)"


def _tally(measured: dict[str, Any]) -> Tally:
    return Tally(**{name: value for name, value in measured.items() if value is not None})


def _measures(kind: Kind, read: str) -> dict[str, str]:
    """SQL by the name of the field of `Tally` that it fills."""
    measures = {"count": _how_many(f"{read} IS NOT NULL"), "fingerprint": f"sum(hash(v, {read}))"}
    if kind is Kind.NUMBER:
        significant = rf"length(trim(regexp_replace({read}, '[eE].*|\D', '', 'g'), '0'))"
        is_long = f"strlen({read}) > {_DIGITS_OF_A_FLOAT}"
        return measures | {
            "whole_digits": f"max(length(ltrim(split_part({read}, '.', 1), '+-0')))",
            "decimals": f"max(length(split_part({read}, '.', 2)))",
            "fits_int": f"count(TRY_CAST({read} AS INTEGER)) = count({read})",
            "fits_bigint": f"count(TRY_CAST({read} AS BIGINT)) = count({read})",
            "fits_float": f"max(CASE WHEN {is_long} THEN {significant} END) <= {_DIGITS_OF_A_FLOAT}",
            "has_exponent": f"bool_or(contains(lower({read}), 'e'))",
            "respelled": f"bool_or({read} <> bare)",
        }
    if kind is Kind.FLAG:
        return measures
    fraction = r"regexp_extract(v, ':\d\d\.(\d+)', 1)"
    return measures | {
        "decimals": f"max(CASE WHEN {read} IS NOT NULL THEN length({fraction}) END)",
        "has_clock": f"bool_or(CASE WHEN {read} IS NOT NULL THEN regexp_matches(v, '(?i):|[ap]m$') END)",
    }
