"""How one reading differs from the expected one, in words and rows."""

from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal

from labutils.course.trials import Reading
from labutils.errors import LabError, counted, listed
from labutils.storage.types import SqlType
from labutils.tsql.result import Row

_UNKNOWN_NAME = (207, 208, 2812)
"""The errors for a column, a table and a procedure."""


@dataclass(frozen=True)
class Rows:
    caption: str
    columns: list[str]
    rows: list[Row]
    types: list[SqlType] = field(default_factory=list)


@dataclass(frozen=True)
class Difference:
    summary: str
    """Starts with the thing that was probed, so that it can follow "After the second run, "."""
    tables: list[Rows] = field(default_factory=list)
    error: LabError | None = None
    """The answer's own, if that is what is wrong."""
    feedback: str | None = None


def between(found: Reading, expected: Reading) -> Difference | None:
    probe = expected.probe
    if probe.fails_with and not found.is_unprepared:
        if found.error is None:
            return Difference(f"{probe.about} should be refused, but it is allowed.", feedback=probe.feedback)
        if found.error.number == probe.fails_with:
            return None
        return Difference(
            f"{probe.about} is refused for another reason than it should be: {found.error.message}"
        )
    # A probe's feedback speaks of what it found, so it is left out where there was nothing to find.
    if found.error:
        feedback = None if found.error.number in _UNKNOWN_NAME else probe.feedback
        return Difference(f"{probe.about} could not be checked: {found.error.message}", feedback=feedback)
    if len(found.columns) != len(expected.columns):
        has = f"has {counted(len(found.columns), 'column')}" if found.columns else "is missing"
        summary = f"{probe.about} {has}. It should have {len(expected.columns)}: {listed(expected.columns)}."
        return Difference(summary, feedback=probe.feedback if found.columns else None)
    difference = _in_rows(found, expected)
    return difference and replace(difference, feedback=probe.feedback)


def alike(one: Reading, other: Reading) -> bool:
    if one.error or other.error:
        return bool(one.error and other.error and one.error.message == other.error.message)
    if len(one.columns) != len(other.columns) or len(one.rows) != len(other.rows):
        return False
    mine, theirs = (list(map(_comparable, reading.rows)) for reading in (one, other))
    return mine == theirs if one.probe.ordered else Counter(mine) == Counter(theirs)


def _rows(caption: str, source: Reading, rows: list[Row]) -> Rows:
    return Rows(caption, source.columns, rows, source.types)


def _in_rows(found: Reading, expected: Reading) -> Difference | None:
    if found.rows == expected.rows:
        return None
    about = expected.probe.about
    missing, extra = _without(expected.rows, found.rows), _without(found.rows, expected.rows)
    if missing and extra and (mistyped := _mistyped_column(found, expected)):
        return Difference(f"{about} has {mistyped}.")
    if missing and extra and len(found.rows) == len(expected.rows) == len(expected.columns) == 1:
        have, want = ("NULL" if rows[0][0] is None else rows[0][0] for rows in (extra, missing))
        return Difference(f"{about} is {have}, and should be {want}.")
    if missing and extra and _only_columns_moved(found, expected):
        return Difference(
            f"{about} has the right columns in the wrong order. Expected: {listed(expected.columns)}."
        )
    if missing and extra:
        tables = [_rows("Expected", expected, missing), _rows("Found instead", found, extra)]
        if len(found.rows) == len(expected.rows) == 1:
            return Difference(f"{about} is not what it should be.", tables)
        lacks = f"lacks {counted(len(missing), 'row')}"
        return Difference(f"{about} {lacks}, and has {len(extra):,} that it should not.", tables)
    if missing:
        return Difference(
            f"{about} lacks {counted(len(missing), 'row')}.", [_rows("Missing", expected, missing)]
        )
    if extra:
        return Difference(
            f"{about} has {counted(len(extra), 'row')} too many.", [_rows("Extra", found, extra)]
        )
    pairs = enumerate(zip(found.rows, expected.rows, strict=True), 1) if expected.probe.ordered else ()
    for number, (have, want) in pairs:
        if _comparable(have) != _comparable(want):
            tables = [
                _rows(f"Expected as row {number}", expected, [want]),
                _rows("Found instead", found, [have]),
            ]
            return Difference(f"{about} has the right rows in the wrong order.", tables)
    return None


def _mistyped_column(found: Reading, expected: Reading) -> str | None:
    """2019 and '2019' look the same in a table, so a verdict must say what differs."""
    if sorted(map(_spelled, found.rows)) != sorted(map(_spelled, expected.rows)):
        return None
    for name, have, want in zip(expected.columns, found.types, expected.types, strict=False):
        if have.is_text != want.is_text:
            return f"the right values, but {name or 'a column'} is {have} where {want} was expected"
    return None


def _spelled(row: Row) -> list[str]:
    return [str(cell) for cell in row]


def _only_columns_moved(found: Reading, expected: Reading) -> bool:
    """Only for a query's own result. In a table, values in the wrong column are simply wrong."""
    if expected.probe.sql:
        return False
    have, want = (
        [Counter(column) for column in zip(*map(_comparable, r.rows), strict=True)] for r in (found, expected)
    )
    return have != want and all(have.count(column) == want.count(column) for column in want)


def _without(rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows left when each of `others` has cancelled one like it. Sorted, so that two lists line up."""
    unused, left = Counter(map(_comparable, others)), []
    for row in rows:
        key = _comparable(row)
        if unused[key] > 0:
            unused[key] -= 1
        else:
            left.append(row)
    return sorted(left, key=lambda row: [(cell is not None, cell) for cell in row])


def _comparable(row: Row) -> Row:
    """12.5 is the same answer as a float and as a decimal, whatever order the floats were summed in."""
    return tuple(Decimal(f"{cell:.12g}") if isinstance(cell, float) else cell for cell in row)
