"""Measuring every value of a source's text fields, in one query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from labutils.loading.profiling.spellings import DATE_LIKE, NUMBER_LIKE, Kind, Spelling, matches
from labutils.loading.source import Source
from labutils.storage import types
from labutils.storage.connection import Connection
from labutils.storage.conversion.text import size_sql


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
    """How many resemble a number or a date, as $5 does."""
    tallies: dict[Spelling, Tally] = field(default_factory=dict)


_TEXT_MEASURES = (
    "sum(times)",
    "max(strlen(v))",
    f"max(CASE WHEN strlen(v) = length(v) THEN strlen(v) ELSE {size_sql('v', types.nvarchar())} END)",
    "bool_and(strlen(v) = length(v))",
    f"coalesce(sum(times) FILTER ({matches('v', f'{NUMBER_LIKE}|{DATE_LIKE}')}), 0)",
)


def measure(
    connection: Connection, source: Source, fields: Mapping[int, str], spellings: Sequence[Spelling]
) -> dict[int, ColumnStats]:
    """The statistics of each of `fields`, which are SQL for text. Each distinct value is read only once."""
    if not fields:
        return {}
    measures = [_measures(spelling.kind, f"read{n}") for n, spelling in enumerate(spellings)]
    readings = [f"{spelling.read('v')} AS read{n}" for n, spelling in enumerate(spellings)]
    found = connection.rows(f"""
        WITH cells AS (
            SELECT unnest({list(fields)}) AS number, unnest([{", ".join(fields.values())}]) AS v
            FROM {source.relation} AS source WHERE {source.fault} IS NULL
        ), counted AS (
            SELECT number, v, count(*) AS times FROM cells WHERE v IS NOT NULL GROUP BY ALL
        ), readings AS MATERIALIZED (
            SELECT {", ".join(["*", *readings])} FROM counted
        )
        SELECT number, {", ".join([*_TEXT_MEASURES, *(sql for m in measures for sql in m.values())])}
        FROM readings GROUP BY number
    """)
    measured_fields = dict.fromkeys(fields, ColumnStats())
    for number, *row in found:
        values = iter(row)
        count, most_bytes, most_units, is_ascii, near_misses = islice(values, len(_TEXT_MEASURES))
        tallies = {}
        for spelling, names in zip(spellings, measures, strict=True):
            measured = zip(names, islice(values, len(names)), strict=True)
            tallies[spelling] = Tally(**{name: value for name, value in measured if value is not None})
        measured_fields[number] = ColumnStats(count, most_bytes, most_units, is_ascii, near_misses, tallies)
    return measured_fields


def _measures(kind: Kind, read: str) -> dict[str, str]:
    """SQL by the name of the field of `Tally` that it fills."""
    measures = {"count": f"sum(times) FILTER ({read} IS NOT NULL)", "fingerprint": f"sum(hash(v, {read}))"}
    if kind is Kind.NUMBER:
        return measures | {
            "whole_digits": f"max(length(ltrim(split_part({read}, '.', 1), '+-0')))",
            "decimals": f"max(length(split_part({read}, '.', 2)))",
            "fits_int": f"count(TRY_CAST({read} AS INTEGER)) = count({read})",
            "fits_bigint": f"count(TRY_CAST({read} AS BIGINT)) = count({read})",
            "has_exponent": f"bool_or(contains(lower({read}), 'e'))",
            "respelled": f"bool_or({read} <> v)",
        }
    if kind is Kind.FLAG:
        return measures
    fraction = r"regexp_extract(v, ':\d\d\.(\d+)', 1)"
    return measures | {
        "decimals": f"max(CASE WHEN {read} IS NOT NULL THEN length({fraction}) END)",
        "has_clock": f"bool_or(CASE WHEN {read} IS NOT NULL THEN regexp_matches(v, '(?i):|[ap]m$') END)",
    }
