"""Loading sources into a table, all or nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from labutils.errors import counted
from labutils.loading import report
from labutils.loading.scan import Scan
from labutils.loading.screening import Tolerance, screen
from labutils.loading.source import ColumnMapping, Source
from labutils.loading.wording import COPY, Wording
from labutils.storage.conversion.rules import Rules
from labutils.storage.faults import BadValueError
from labutils.storage.store import Store
from labutils.storage.tables import Appender


@dataclass(frozen=True)
class Loaded:
    rows: int
    rejects: list[report.Diagnosis]
    notes: list[str]


def load(
    store: Store,
    into: Appender,
    sources: Sequence[Source],
    mappings: Sequence[ColumnMapping],
    rules: Rules,
    max_errors: int = 0,
    words: Wording = COPY,
) -> Loaded:
    """Append the rows of `sources`, leaving out up to `max_errors` bad ones. One more fails the load."""
    scans = [Scan(store.connection, source, mappings, rules) for source in sources]
    rejects = []
    with store.atomic():
        if max_errors:
            rejects = screen(scans, str(into.table), rules, Tolerance(max_errors), words)
        try:
            for scan in scans:
                into.append(*(scan.good_rows() if rejects else scan.every_row()))
        except BadValueError:
            # One strict pass is the cheapest way to load a good file. A bad one is read again, to explain.
            store.rollback()
            screen(scans, str(into.table), rules, Tolerance(), words)
            raise
        notes = report.notes_of(sources, rejects)
        if rules.drops_digits:
            notes += _cut_notes(scans, into, all_are_good=not rejects)
    return Loaded(into.count, rejects, notes)


def _cut_notes(scans: list[Scan], into: Appender, all_are_good: bool) -> list[str]:
    cut = sum((scan.cut_values(all_are_good) for scan in scans), Counter[str]())
    return [
        f"{counted(count, 'value')} had more digits than {name}, {into.table.column(name).type}, can hold. "
        "The extra digits were dropped (truncated, not rounded)."
        for name, count in cut.items()
    ]
