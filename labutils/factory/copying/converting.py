"""Converting the source's rows into a scratch table that has the sink's columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from labutils.factory.copying.dialects import WORDS
from labutils.factory.copying.mapping import Mapped, Pair
from labutils.factory.copying.parts import Part
from labutils.factory.definitions.copy import ConversionSettings
from labutils.loading import report
from labutils.loading.scan import Scan
from labutils.loading.screening import Tolerance, screen
from labutils.loading.source import ColumnMapping
from labutils.storage.conversion.rules import Rules
from labutils.storage.entries import Column
from labutils.storage.faults import BadValueError
from labutils.storage.incidents import Rejection
from labutils.storage.store import Store

ROWS = 'temp.main."rows being copied"'
"""Its columns are c0, c1, ..., and its rowid gives their order."""
ANY_NUMBER = Tolerance(2**62)


@dataclass(frozen=True)
class Skipped:
    row: str
    reason: str
    rejection: Rejection


@dataclass
class Tally:
    read: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class Conversion:
    settings: ConversionSettings = field(default_factory=ConversionSettings)
    tolerance: Tolerance = field(default_factory=Tolerance)
    date_order: str = "mdy"


@contextmanager
def converted(
    store: Store,
    parts: Sequence[Part],
    pairs: list[Pair],
    columns: Sequence[Column],
    target: str,
    how: Conversion,
    tally: Tally,
    defaults: Sequence[str | None] = (),
) -> Iterator[int]:
    """Fill ROWS for the length of the block, which is all or nothing, and give the number of its rows."""
    mappings = [
        ColumnMapping(column, at + 1, defaults[at] if defaults else None) for at, column in enumerate(columns)
    ]
    rules, connection = Rules(how.date_order, from_file=True), store.connection
    scans = [Scan(connection, Mapped(part, pairs, mappings, how.settings), mappings, rules) for part in parts]
    with store.atomic():
        rejects = screen(scans, target, rules, how.tolerance, WORDS) if how.tolerance.most else []
        declared = ", ".join(f"c{at} {column.type.duckdb}" for at, column in enumerate(columns))
        connection.rows(f"CREATE TEMP TABLE {ROWS} ({declared})")
        count = 0
        try:
            for scan in scans:
                values, source = scan.good_rows() if rejects else scan.every_row()
                count += connection.value(
                    f"INSERT INTO {ROWS} SELECT {', '.join(values.values())} FROM {source}"
                )
        except BadValueError:
            store.rollback()
            screen(scans, target, rules, Tolerance(), WORDS)  # reads it again, to say which row and why
            raise
        tally.read += count + len(rejects)
        tally.skipped += map(_skipped, rejects)
        yield count
        connection.rows(f"DROP TABLE {ROWS}")


def _skipped(diagnosis: report.Diagnosis) -> Skipped:
    row = diagnosis.reject.place.text or diagnosis.place
    return Skipped(row, str(diagnosis), Rejection(diagnosis.place, diagnosis.cause))
