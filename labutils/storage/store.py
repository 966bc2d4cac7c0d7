"""An open workspace folder, and its transactions."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout

from labutils.errors import LabError, listed
from labutils.storage.catalog import Catalog
from labutils.storage.connection import Connection
from labutils.storage.disk_names import meant
from labutils.storage.entries import Entry
from labutils.storage.journal import Journal
from labutils.storage.lake import Lake

DATA_FILE = "workspace.duckdb"
_LOCK_FILE = ".lock"
SCRATCH = ".scratch"


class Store:
    def __init__(
        self, folder: Path, clock: Callable[[], datetime], ids: Callable[[], UUID], memory_limit: str | None
    ) -> None:
        self.clock = clock
        self.ids = ids
        self.scratch = folder / SCRATCH
        """For files in the making. It is inside the workspace, so a rename from it is atomic."""
        self.in_transaction = False
        with ExitStack() as undo:
            undo.callback(_claim(folder).release)
            self._lake_root = lake_root = folder / "lake"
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
        """All or nothing. DuckDB has no savepoints, so a failure also undoes an enclosing transaction."""
        outermost = not self.in_transaction
        try:
            if outermost:
                self.begin()
            yield
            if outermost:
                self.commit()
        except BaseException:
            self.rollback()
            raise

    def begin(self) -> None:
        self.connection.rows("BEGIN")
        self.in_transaction = True

    def commit(self) -> None:
        if drafts := self.lake.drafts():
            try:
                self._journal.put_in_place(drafts)
            except OSError as error:
                files = listed(meant(target.relative_to(self._lake_root).as_posix()) for target in drafts)
                raise LabError(f"{files} could not be written: {error.strerror}.") from None
        self.connection.commit()
        self.catalog.committed()
        self._ended()

    def rollback(self) -> None:
        self.connection.rollback()
        self.catalog.rolled_back()
        self._ended()

    def _ended(self) -> None:
        self.in_transaction = False
        self.lake.discard_drafts()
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
