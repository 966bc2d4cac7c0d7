"""An open workspace folder: all that its sessions share."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import RLock
from typing import Protocol

from filelock import FileLock, Timeout

from labutils.errors import LabError
from labutils.storage import clocks, committed, disk, interrupts
from labutils.storage.connection import CLOSED, Connection
from labutils.storage.counters import Counters
from labutils.storage.incidents import Incident
from labutils.storage.instance import Instance
from labutils.storage.journal import Journal
from labutils.storage.lake import LakeRoot
from labutils.storage.timeline import Timeline
from labutils.storage.turns import Access, Turn

DATA_FILE = "workspace.duckdb"
SCRATCH = ".scratch"
_LOCK_FILE = ".lock"


class Uncommitted(Protocol):
    changes: committed.EntryChanges
    first_versions: dict[int, int]
    stamp: int | None


class OpenFolder:
    def __init__(self, path: Path, memory_limit: str | None, clock: clocks.Clock = clocks.utc_now) -> None:
        self.path = path
        self.scratch = path / SCRATCH
        """For files in the making. It is inside the workspace, so a rename from it is atomic."""
        self.lake_root = LakeRoot(path / "lake", self.scratch)
        self.commit_lock = RLock()
        """Held while DuckDB and the copy of the catalog in memory may disagree on what is committed."""
        self.sessions: dict[Connection, Uncommitted] = {}
        self.on_incident: Callable[[Incident], None] = lambda _incident: None
        self._turns: list[Turn] = []
        with ExitStack() as undo, disk.reporting_full():
            undo.callback(_claim(path).release)
            readable = [self.lake_root.path, self.scratch]
            self.instance = Instance(path / DATA_FILE, readable, self.scratch / "spill", memory_limit)
            undo.callback(self.instance.close)
            self.connection = Connection(self.instance)
            """In no transaction, and only for the session whose turn it is to write."""
            undo.callback(self.connection.close)
            self.committed = committed.Committed(self.connection)
            self.lake_root.shortcuts = lambda: self.committed.latest.shortcuts
            entries = self.committed.latest.entries.values()
            self.counters = Counters(self.connection, entries, self.committed.has_counters)
            self.timeline = Timeline(self.connection, clock, self.committed.has_timeline)
            # Clear up after a process that was killed.
            self.journal = Journal(self.connection, self.scratch)
            self.journal.settle()
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            self.lake_root.path.mkdir(exist_ok=True)
            self._closing = undo.pop_all()

    def turn(self, waiter: Connection, access: Access = Access.WRITE) -> Turn:
        return Turn(self._turns, access, waiter)

    def leave_turns(self, waiter: Connection) -> None:
        """Give up any turn that an interrupt has kept a session from ending."""
        for turn in self._turns.copy():
            if turn.waiter is waiter:
                turn.leave()

    def save_apart(self, changes: committed.EntryChanges) -> None:
        """Commit one change, apart from any session's transaction."""
        latest = self.committed.latest
        with self.commit_lock:
            self.connection.rows(";".join(committed.saving(changes, latest, latest)))
            self.committed.publish(changes, {})

    def close(self) -> None:
        """Stop what every session is running, let any commit finish, and roll back the rest."""
        self.instance.cancelled = CLOSED
        with interrupts.held(), self._closing as closing, self.turn(self.connection):
            for connection in list(self.sessions):
                closing.callback(connection.close)


def _claim(folder: Path) -> FileLock:
    """Make the folder if need be, and keep everyone else out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [p.name for p in folder.iterdir() if not p.name.startswith(".") and p.name != "lake"]
        if others and DATA_FILE not in others:
            message = f"{folder} is not a workspace: it holds {min(others)} and no {DATA_FILE}."
            raise LabError(message, hint="name a new or empty folder to start a workspace.")
        lock = FileLock(folder / _LOCK_FILE, thread_local=False)
        lock.acquire(blocking=False)
    except Timeout:
        hint = "call close() on the other Workspace, or shut down the kernel or program that has it."
        raise LabError(f"the workspace {folder} is already open.", hint=hint) from None
    except OSError as error:
        raise LabError(f"{folder} cannot be used as a workspace: {error.strerror}.") from None
    return lock
