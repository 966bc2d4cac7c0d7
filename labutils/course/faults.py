"""What is wrong with a turn, beside the same turn of the solution."""

from collections import Counter

from labutils.course import differences
from labutils.course.differences import Difference, Rows
from labutils.course.trials import Turn
from labutils.errors import counted, listed

_REJECTED = (
    "Allowing for bad rows has hidden a fault in the load. What does it say when it allows none? "
    "Skip a header, or a file that is not data, on purpose."
)


def first_fault(found: Turn, expected: Turn) -> Difference | None:
    return (
        _in_ending(found, expected)
        or next(filter(None, map(differences.between, found.readings, expected.readings)), None)
        or _in_rejections(found, expected)
        or _in_other_tables(found, expected)
    )


def alike(one: Turn, other: Turn, expected: Turn) -> bool:
    """Whether two turns came to the same thing."""
    return (
        _traits(one, expected) == _traits(other, expected)
        and len(one.readings) == len(other.readings)
        and all(map(differences.alike, one.readings, other.readings))
    )


def _traits(turn: Turn, expected: Turn) -> object:
    ending = _in_ending(turn, expected)
    return (
        ending and (ending.summary, ending.error and ending.error.message),
        {rejection.place for rejection in turn.rejections},
        _rows_lost(turn, expected),
    )


def _in_ending(found: Turn, expected: Turn) -> Difference | None:
    attempt, wanted = found.attempt, expected.attempt.reasons
    if attempt.error is None:
        return (
            Difference("your answer should end in an error, but it does not.") if found.plan.fails else None
        )
    if not (found.plan.fails and found.readings):
        return Difference("your answer stopped with an error.", error=attempt.error)
    if attempt.accidents <= wanted <= attempt.reasons:
        return None
    summary = "your answer fails, but for another reason than it should."
    if wanted <= attempt.reasons:
        summary = "your answer meets the error that it should, but it has another error too."
    return Difference(summary, error=attempt.error)


def _in_rejections(found: Turn, expected: Turn) -> Difference | None:
    allowed = {rejection.place for rejection in expected.rejections}
    extra = [rejection for rejection in found.rejections if rejection.place not in allowed]
    if not extra:
        return None
    amounts = Counter[str]()
    for rejection in extra:
        amounts[rejection.unit] += rejection.count
    amount = listed(counted(count, unit) for unit, count in amounts.items())
    rows = Rows("Rejected", ["Place", "Cause"], [(rejection.place, rejection.cause) for rejection in extra])
    return Difference(f"your answer rejects {amount} that it should not.", [rows], feedback=_REJECTED)


def _in_other_tables(found: Turn, expected: Turn) -> Difference | None:
    if not (lost := _rows_lost(found, expected)):
        return None
    losses = listed(f"{counted(count, 'row')} of {table}" for table, count in lost.items())
    feedback = "Can you leave those rows where they were? A query or a load only needs to read its source."
    return Difference(f"your answer loses {losses}.", feedback=feedback)


def _rows_lost(found: Turn, expected: Turn) -> Counter[str]:
    """Rows that were there, and that the solution keeps. A load is free to clear its staging tables."""
    kept = found.rows_before & expected.rows_before & expected.rows_after
    is_load = any(reading.probe.sql or reading.probe.files for reading in expected.readings)
    lost = kept - found.rows_after
    return Counter({table: n for table, n in lost.items() if not (is_load and "stage" in table.lower())})
