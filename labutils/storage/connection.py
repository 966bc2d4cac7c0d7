"""A session's DuckDB connection: interruptible, and raising only LabError."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from labutils.errors import ErrorKind, LabError
from labutils.storage import faults, interrupts
from labutils.storage.instance import Instance, routine_error
from labutils.storage.progress import Reporter
from labutils.storage.worker import Worker

T = TypeVar("T")

CLOSED = "this workspace is closed."
CHANGED_DEFINITION = 3961
_POLL_SECONDS = 0.05
# After a failed COMMIT, an interrupt before BEGIN, or once the database has stopped or closed.
_NOTHING_TO_UNDO = (duckdb.TransactionException, duckdb.FatalException, duckdb.ConnectionException)
_CONFLICT = re.compile("conflict|another transaction|Could not commit", re.IGNORECASE)


class ConflictError(LabError):
    """The transaction lost to that of another session, and cannot go on."""

    def __init__(self, cause: str, number: int | None) -> None:
        hint = (
            "run the transaction again, once the other has ended. A connection's stays open until its "
            "commit() or rollback(). Nothing that was committed is lost."
        )
        super().__init__(cause, number, hint)


class BatchStoppedError(LabError):
    """The client has cancelled its request, and goes on with its session."""

    kind = ErrorKind.CANCELLED

    def __init__(self) -> None:
        super().__init__("the client cancelled the batch.")


class Connection:
    def __init__(self, instance: Instance, progress: Reporter | None = None) -> None:
        """With no `progress` to report to, nothing stops its queries, as if all were `uninterrupted`."""
        self._instance = instance
        self._duckdb = instance.cursor()
        self._worker = Worker()
        self._busy = Lock()
        self._cancelled: str | None = None
        self._cancel_number: int | None = None
        self.is_batch_stopped = False
        """Once set, from any thread, no further statement starts."""
        self.stops_once = False
        """Once set, from any thread, it fails one query. Those that then undo its statement can run."""
        self.is_closed = False
        self._has_failed = False
        self._can_stop = progress is not None
        self.progress = progress or Reporter()
        self.row_conflict: Callable[[], LabError] | None = None
        """Gives the error for a row that another session is changing."""
        self.hides_values = False
        """Whether the running statement reads what its user may not see, so that no error may quote it."""

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self._run(lambda: self._duckdb.execute(sql, parameters).fetchall())

    def value(self, sql: str) -> Any:
        """The first value of the first row. Of an INSERT, UPDATE or DELETE, that is the row count."""
        return self.rows(sql)[0][0]

    def table(self, sql: str, keep: int | None = None) -> tuple[pa.Table, int]:
        """The first `keep` rows of a query, and the count of them all.

        The query always runs to its end, so an error in its last row is not missed.
        """

        def fetch(reader: pa.RecordBatchReader) -> tuple[pa.Table, int]:
            batches, count = [], 0
            for batch in reader:
                if keep is None or count < keep:
                    batches.append(batch)
                count += len(batch)
            return pa.Table.from_batches(batches, reader.schema).slice(0, keep), count

        return self.stream(sql, fetch)

    def stream(
        self, sql: str, consume: Callable[[pa.RecordBatchReader], T], parameters: Sequence[object] = ()
    ) -> T:
        """Hand over a query's rows in order, a batch at a time. `consume` cannot run queries of its own."""

        def work() -> T:
            # If `consume` fails, a reader that was left open would block every later query.
            with self._duckdb.sql(sql, params=parameters or None).to_arrow_reader(100_000) as reader:
                return consume(reader)

        return self._run(work)

    @contextmanager
    def showing(self, rows: pa.Table) -> Iterator[str]:
        """A name by which SQL can read these rows. If the block fails, the rollback removes it."""
        self._run(lambda: self._duckdb.register("shown_rows", rows))
        yield "temp.main.shown_rows"
        self._run(lambda: self._duckdb.unregister("shown_rows"))

    def commit(self) -> None:
        # DuckDB lets COMMIT succeed on an aborted transaction, and discards the work. Any query fails there.
        self.rows("SELECT 1; COMMIT" if self._has_failed else "COMMIT")
        self._has_failed = False

    def rollback(self) -> None:
        """Undo the open transaction, if there is one. Works after `cancel` too."""
        if not self.is_closed:
            with self._busy, suppress(*_NOTHING_TO_UNDO):
                self._duckdb.rollback()

    def is_aborted(self) -> bool:
        """Whether a query that failed has made DuckDB give up the open transaction."""
        try:
            with self.uninterrupted():
                self.rows("SELECT 1")
        except LabError:
            return True
        return False

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Neither Ctrl+C, `cancel` nor a watcher stops the block, so whether it succeeded is known."""
        with interrupts.held():
            outer, self._can_stop = self._can_stop, False
            try:
                yield
            finally:
                self._can_stop = outer

    def cancel(self, reason: str | None, number: int | None = None) -> None:
        """From any thread: fail the running query, and every later one, with `reason`. None undoes that."""
        self._cancel_number, self._cancelled = number, reason

    def require_open(self) -> None:
        if self.is_closed and self._cancelled:
            raise LabError(self._cancelled, self._cancel_number, kind=ErrorKind.CANCELLED)
        if self.is_closed:
            raise LabError(CLOSED, hint="open it again with Workspace(folder).", kind=ErrorKind.CANCELLED)

    def check_cancelled(self) -> None:
        self.require_open()
        if reason := self._cancelled or self._instance.cancelled:
            raise LabError(reason, self._cancel_number, kind=ErrorKind.CANCELLED)
        if self.stops_once:
            self.stops_once = False
            raise BatchStoppedError

    def check_before_statement(self) -> None:
        self.check_cancelled()
        if self.is_batch_stopped:
            raise BatchStoppedError

    def close(self) -> None:
        """From any thread."""
        self.is_closed = True
        while not self._busy.acquire(timeout=_POLL_SECONDS):
            self._ask_to_stop()
        try:
            self._worker.stop()
            self._duckdb.close()
        finally:
            self._busy.release()

    def _run(self, work: Callable[[], T]) -> T:
        def alone() -> T:
            with self._busy:
                return work()

        self.require_open()
        self.waiting()
        try:
            return self._watched(alone) if self._can_stop else alone()
        except BaseException as error:
            self._has_failed = True
            if isinstance(error, duckdb.Error | pa.ArrowException | OSError):
                raise self._translated(error) from None
            raise

    def _watched(self, work: Callable[[], T]) -> T:
        """DuckDB ignores Ctrl+C while it writes, so it works in a thread while this one waits."""
        try:
            call = self._worker.start(work)
            while not call.ends_within(_POLL_SECONDS):
                self.check_cancelled()
                percent = self._duckdb.query_progress()
                self.progress.report(percent / 100 if percent > 0 else None)
        except BaseException:
            with interrupts.held():
                idle = self._worker.start(lambda: None)
                # An interrupt that lands before the query has started is lost, so keep asking.
                while not (self.is_closed or idle.ends_within(0.005)):
                    self._ask_to_stop()
            raise
        return call.result()

    def _ask_to_stop(self) -> None:
        with suppress(duckdb.ConnectionException):
            self._duckdb.interrupt()

    def _translated(self, error: Exception) -> LabError:
        self.require_open()
        if isinstance(error, duckdb.FatalException):
            return faults.stopped(error)
        if isinstance(error, duckdb.TransactionException | duckdb.DependencyException):
            if "Conflict on" in str(error) and self.row_conflict:
                return self.row_conflict()
            if _CONFLICT.search(str(error)):
                message = "another session is making, altering or dropping an object that this one needs."
                return ConflictError(message, CHANGED_DEFINITION)
        failure = routine_error(str(error)) or faults.translate(error)
        return faults.without_values(failure) if self.hides_values else failure

    def waiting(self) -> None:
        """Call it now and then while waiting for another session, so that the wait can be stopped."""
        if self._can_stop:
            self.check_cancelled()
            self.progress.report()
