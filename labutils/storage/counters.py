"""How far each sequence and ROWVERSION has counted. All sessions share that, and no rollback undoes it."""

from bisect import bisect_right
from collections.abc import Collection
from itertools import count
from threading import Lock
from weakref import WeakValueDictionary

import pyarrow as pa

from labutils.errors import LabError
from labutils.storage.connection import Connection
from labutils.storage.entries import Database, Entry, Sequence
from labutils.storage.routines import ROUTINES, Routine

_TABLE = "catalog.counters"
FIRST_VERSION = 2000
"""A new database's @@DBTS."""
_numbers = count()
_draws = WeakValueDictionary[int, "Draw"]()


class Counters:
    def __init__(self, connection: Connection, entries: Collection[Entry], is_stored: bool) -> None:
        """`connection` is in no transaction. The counts of sequences that are gone are cleared away."""
        self._connection = connection
        self._lock = Lock()
        self._last: dict[int, int] = {}
        self._saved: dict[int, int] = {}
        if is_stored:
            live = {entry.counter for entry in entries if isinstance(entry, Sequence)}
            live |= {entry.id for entry in entries if isinstance(entry, Database)}
            stored = dict(connection.rows(f"FROM {_TABLE}"))
            if gone := stored.keys() - live:
                connection.rows(f"DELETE FROM {_TABLE} WHERE id IN ({', '.join(map(str, gone))})")
            self._last = {number: int(last) for number, last in stored.items() if number in live}
            self._saved = dict(self._last)

    @property
    def has_unsaved(self) -> bool:
        with self._lock:
            return self._last != self._saved

    def last(self, sequence: Sequence) -> int | None:
        return self._last.get(sequence.counter)

    def take(self, sequence: Sequence, wanted: int) -> list[range]:
        """Its next values, with a range for each cycle. If it has too few, it gives none."""
        with self._lock:
            runs, last = [], self.last(sequence)
            while wanted:
                if not (run := sequence.values_after(last)[:wanted]):
                    hint = f"run ALTER SEQUENCE {sequence} RESTART, or widen its range."
                    raise LabError(f"the sequence {sequence} has too few values left.", 11728, hint)
                runs.append(run)
                last, wanted = run[-1], wanted - len(run)
            if last is not None:
                self._last[sequence.counter] = last
            return runs

    def last_version(self, database_id: int) -> int:
        """The last ROWVERSION that a database gave out."""
        return self._last.get(database_id, FIRST_VERSION)

    def take_versions(self, database_id: int, wanted: int) -> None:
        with self._lock:
            self._last[database_id] = self.last_version(database_id) + wanted

    def positions(self) -> dict[int, int]:
        with self._lock:
            return dict(self._last)

    def save(self) -> None:
        """Commit the counts. The caller must have the turn to write."""
        with self._lock:
            moved = dict(self._last.items() - self._saved.items())
        if moved:
            rows = ", ".join(f"({number}, '{last}')" for number, last in moved.items())
            self._connection.rows(
                f"CREATE TABLE IF NOT EXISTS {_TABLE} (id BIGINT PRIMARY KEY, last VARCHAR);"
                f"INSERT OR REPLACE INTO {_TABLE} VALUES {rows}"
            )
            with self._lock:
                self._saved |= moved


class Draw:
    """The values that one statement takes from a sequence, by the position of the row that each is for.

    A position that is asked for again gets the same value, so DuckDB may ask in any order, from any thread.
    """

    def __init__(self, counters: Counters, sequence: Sequence) -> None:
        self._counters, self._sequence = counters, sequence
        self._lock = Lock()
        self._runs: list[range] = []
        self._firsts = [1]
        """The position at which each run starts, and then the first that has no value yet."""
        self.number = next(_numbers)
        """SQL names it by this, as `tsql_next_value(number, position)`, for as long as it is kept alive."""
        _draws[self.number] = self

    def at(self, positions: list[int]) -> list[int]:
        with self._lock:
            runs, firsts = self._runs, self._firsts
            for run in self._counters.take(self._sequence, max(max(positions) + 1 - firsts[-1], 0)):
                runs.append(run)
                firsts.append(firsts[-1] + len(run))
        places = ((bisect_right(firsts, position) - 1, position) for position in positions)
        return [runs[run][position - firsts[run]] for run, position in places]


def _values(numbers: pa.Array, positions: pa.Array) -> pa.Array:
    """As text, which alone holds every type that a sequence can have."""
    drawn = _draws[numbers[0].as_py()].at(positions.to_pylist()) if len(numbers) else []
    return pa.array(list(map(str, drawn)), pa.string())


class _WholeColumns(Routine):
    def apply(self, *columns: pa.Array) -> pa.Array:
        return self.function(*columns)


ROUTINES.append(_WholeColumns("tsql_next_value", _values, (int, int), str))
