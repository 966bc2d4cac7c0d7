"""An open workspace folder, and its transactions."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from filelock import FileLock, Timeout

from labutils.errors import LabError
from labutils.storage import disk, interrupts
from labutils.storage.catalog import Catalog
from labutils.storage.connection import Connection
from labutils.storage.entries import Entry, Table
from labutils.storage.incidents import Incident
from labutils.storage.journal import Journal
from labutils.storage.lake import Lake

DATA_FILE = "workspace.duckdb"
_LOCK_FILE = ".lock"
SCRATCH = ".scratch"


class _Mark(NamedTuple):
    """How things stood when `sparing` began."""

    changes: tuple[int, int]
    tables: frozenset[int]


@dataclass
class Outcome:
    """How a transaction ended. No interrupt can come between a commit and this record of it."""

    committed: bool = False


class Store:
    def __init__(
        self, folder: Path, clock: Callable[[], datetime], ids: Callable[[], UUID], memory_limit: str | None
    ) -> None:
        self.clock = clock
        self.ids = ids
        self.scratch = folder / SCRATCH
        """For files in the making. It is inside the workspace, so a rename from it is atomic."""
        self.in_transaction = False
        self.outcome = Outcome()
        """That of the open transaction, or else of the next."""
        self.on_incident: Callable[[Incident], None] = lambda _incident: None
        self._mark: _Mark | None = None
        self._on_commit: dict[Callable[[], None], None] = {}
        with ExitStack() as undo, disk.reporting_full():
            undo.callback(_claim(folder).release)
            lake_root = folder / "lake"
            self.connection = Connection(
                folder / DATA_FILE, [lake_root, self.scratch], self.scratch / "spill", memory_limit
            )
            undo.callback(self.connection.close)
            self.catalog = Catalog(self.connection)
            self.is_new = not self.catalog.exists()
            if not self.is_new:
                self.catalog.all(Entry)  # an entry that cannot be read refuses the folder now, not later
            # Clear up after a process that was killed.
            self._journal = Journal(self.connection, self.scratch)
            self._journal.settle()
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            lake_root.mkdir(exist_ok=True)
            self.lake = Lake(lake_root, self.scratch)
            self.close = undo.pop_all().close

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """All or nothing. Inside a transaction, a failure has the effect of `undo`."""
        outermost = not self.in_transaction
        try:
            with disk.reporting_full():
                if outermost:
                    self.begin()
                yield
                if outermost:
                    self.commit()
        except GeneratorExit:
            raise  # an interrupt left the block unfinished long ago, and the transaction now is another's
        except BaseException:
            self.undo()
            raise

    def begin(self) -> None:
        self.connection.rows("BEGIN")
        self.in_transaction = True

    def commit(self) -> None:
        with self.connection.uninterrupted():
            if changes := self.lake.changes():
                self._journal.put_in_place(changes)
            self.connection.commit()
            self.catalog.committed()
            self.outcome.committed = True
            for callback in self._on_commit:
                callback()
            self._ended()

    def rollback(self) -> None:
        with self.connection.uninterrupted():
            self.connection.rollback()
            self.catalog.rolled_back()
            self._ended()

    def when_committed(self, callback: Callable[[], None]) -> None:
        """Call it as part of the next commit, where no interrupt can come between. A rollback forgets it."""
        self._on_commit[callback] = None

    def undo(self) -> None:
        """Take back work that has failed.

        DuckDB has no savepoints, so that is the whole transaction, unless `sparing` can leave it as it is.
        """
        with interrupts.held():
            is_untouched = self.in_transaction and self._mark and self._mark.changes == self._changes
            if not is_untouched or self.connection.is_aborted():
                self.rollback()

    @contextmanager
    def sparing(self) -> Iterator[frozenset[int]]:
        """Keep the open transaction if the block fails before it has changed anything.

        Tables of its own making do not count, since they can be dropped. Gives the ids of the others.
        """
        outer, tables = self._mark, frozenset(table.id for table in self.catalog.all(Table))
        self._mark = _Mark(self._changes, tables) if self.in_transaction else None
        try:
            yield tables
        finally:
            self._mark = outer

    @contextmanager
    def changing(self, table: Table) -> Iterator[None]:
        """Says that the block writes to this table only, for the sake of `sparing`."""
        writes = self.connection.writes
        yield
        if self._mark and table.id not in self._mark.tables:
            self.connection.writes = writes

    @contextmanager
    def changing_files(self) -> Iterator[Lake]:
        """A lake whose changes all take effect when the block ends, apart from any transaction."""
        lake, outcome = self.lake.apart(), interrupts.NOTHING_CHANGED
        try:
            with ExitStack() as end:
                end.callback(lake.discard_changes)
                yield lake
                with self.connection.uninterrupted():
                    if changes := lake.changes():
                        self._journal.apply(changes)
                    outcome = interrupts.FINISHED
        except KeyboardInterrupt as error:
            interrupts.say(error, outcome)
            raise

    @property
    def _changes(self) -> tuple[int, int]:
        return self.connection.writes, self.lake.writes

    def _ended(self) -> None:
        self.in_transaction, self.outcome = False, Outcome()
        self._on_commit.clear()
        self.lake.discard_changes()
        self._journal.settle()


def _claim(folder: Path) -> FileLock:
    """Make the folder if need be, and keep everyone else out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        strangers = [p.name for p in folder.iterdir() if not p.name.startswith(".") and p.name != "lake"]
        if strangers and DATA_FILE not in strangers:
            message = f"{folder} is not a workspace: it holds {min(strangers)} and no {DATA_FILE}."
            raise LabError(message, hint="name a new or empty folder to start a workspace.")
        lock = FileLock(folder / _LOCK_FILE, thread_local=False)
        lock.acquire(blocking=False)
    except Timeout:
        hint = "call close() on the other Workspace, or shut down the kernel or program that has it."
        raise LabError(f"the workspace {folder} is already open.", hint=hint) from None
    except OSError as error:
        raise LabError(f"{folder} cannot be used as a workspace: {error.strerror}.") from None
    return lock
