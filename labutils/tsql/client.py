"""A session as its client sees it: the workspace, a DB-API connection, a pipeline or a widget."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Self
from uuid import UUID

from labutils.errors import ErrorKind, LabError
from labutils.storage import databases, interrupts, tables
from labutils.storage.catalog import Catalog
from labutils.storage.connection import Connection
from labutils.storage.entries import Function, Login, Table
from labutils.storage.incidents import Incident
from labutils.storage.lake import Lake
from labutils.storage.progress import Reporter
from labutils.storage.store import Store
from labutils.tsql.frames import Frame, Options, SentRows, Variable
from labutils.tsql.monitoring.activity import Activity
from labutils.tsql.monitoring.monitor import Monitor
from labutils.tsql.parameters import variables
from labutils.tsql.result import Output, Result
from labutils.tsql.running import lakehouses, principals, transactions, user_functions
from labutils.tsql.running.interpreter import run_script
from labutils.tsql.running.repeats import Repeats
from labutils.tsql.session import Session


class ClientSession(Session):
    """What the layers above `tsql` work with. Its `store` is only for handing on to lower layers."""

    reconnects = False
    """Whether a new session takes its place after a KILL, as the workspace's own needs."""
    has_lost_transaction = False
    """To a KILL that came between two calls, and that the client has not heard of yet."""

    def __init__(self, store: Store, database_name: str, monitor: Monitor, program: str) -> None:
        """`program` is how the monitoring views name the client."""
        super().__init__(store, database_name)
        self.activity = Activity(self, monitor, program)
        self._repeats = Repeats()
        store.on_close = lambda: self.activity.close()

    def sql(
        self,
        script: str,
        *,
        parameters: Mapping[str, object] | None = None,
        max_rows: int | None = None,
        on_output: Callable[[Output], None] | None = None,
    ) -> Result:
        """See `Workspace.sql`."""
        given, result = variables(parameters), Result()

        def emit(output: Output) -> None:
            result.outputs.append(output)
            if on_output:
                on_output(output)

        self.run(script, given, emit, max_rows)
        return result

    def run(
        self,
        script: str,
        given: Mapping[str, Variable],
        emit: Callable[[Output], None],
        max_rows: int | None = None,
    ) -> None:
        """As `sql`, but it keeps no output. Each variable's name has its @, and is in lower case."""
        with self.lock, self.reporting_kill():
            self.store.connection.require_open()
            self.require_idle()
            principals.require_still_a_user(self)
            self.refresh_lakehouses()
            try:
                self.emit, self.max_rows, self.is_running_script = emit, max_rows, True
                run_script(self, script, given, self._repeats)
            except KeyboardInterrupt:
                self.store.folder.leave_turns(self.store.connection)
                raise
            finally:
                # The monitor keeps this session, so `on_output` would keep its workspace from ending.
                self.emit, self.is_running_script = lambda _: None, False

    def run_in_own_scope(
        self, script: str, given: Mapping[str, Variable], emit: Callable[[Output], None]
    ) -> None:
        """As sp_executesql would run one query or change: SCOPE_IDENTITY() does not pass in or out."""
        outer, self.frame.last_identity = self.frame.last_identity, None
        try:
            self.run(script, given, emit)
        finally:
            self.frame.last_identity = outer

    def run_with_rows(self, script: str, rows: SentRows, emit: Callable[[Output], None]) -> None:
        """For an INSERT BULK."""
        try:
            self.sent_rows = rows
            self.run(script, {}, emit)
        finally:
            self.sent_rows = None

    def call_function(self, function: Function, arguments: Sequence[object]) -> list[tuple[object, ...]]:
        return user_functions.call(self, function, arguments)

    def refresh_lakehouses(self) -> None:
        lakehouses.refresh(self)

    def another(
        self,
        database: str | None = None,
        *,
        clock: Callable[[], datetime] | None = None,
        ids: Callable[[], UUID] | None = None,
        watched: bool = True,
        program: str | None = None,
        user: str | None = None,
    ) -> "ClientSession":
        """A new session on the same workspace. What is not given is as in this one.

        `watched` shows its progress with this one's, which is only for the same thread.
        """
        own = self.store
        own.connection.require_open()
        program = program or self.activity.client.program
        store = Store(
            own.folder, clock or own.clock, ids or own.ids, self.progress if watched else Reporter()
        )
        session = ClientSession(store, self.database_name, self.activity.monitor, program)
        session.emit = lambda _: None
        try:
            session.database_name = databases.named(store, database or self.database_name, 4060).name
            if user is not None:
                principals.sign_in(session, user)
            elif self.users:
                principals.pass_on(self, session)
        except LabError:
            store.close()
            raise
        return session

    def log_in(self, login: str) -> None:
        """Make a new session of dbo's that of a login. The caller has checked its password."""
        principals.log_in(self, login)

    def revert(self) -> None:
        """Undo any EXECUTE AS, even in a database that can run no statement."""
        if not self.is_signed_in:
            self.users.clear()

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """All or nothing, for changes that are made with no T-SQL."""
        with self.lock, self.store.atomic():
            yield

    @contextmanager
    def reporting_kill(self) -> Iterator[None]:
        is_outermost = not (self.is_running_script or self.in_python_call)
        try:
            if self.activity.is_killed:
                self.store.connection.check_cancelled()
            yield
        except LabError as error:
            if is_outermost and self.activity.is_killed and error.kind is ErrorKind.CANCELLED:
                error.rolled_back |= self.has_lost_transaction
                self.has_lost_transaction = False
                if self.reconnects:
                    self._reconnect()
                    error.hint = (
                        "the next statement runs in a new session, with no #temp tables or SET options."
                    )
                else:
                    self.close()
            raise

    def end_if_idle(self) -> None:
        if self.is_running_script or self.in_python_call or self.store.connection.is_closed:
            return
        self.has_lost_transaction = self.in_transaction
        if self.reconnects:
            self._forget()  # its next call is told so, and only then goes on as a new session
        else:
            self.close()

    def _reconnect(self) -> None:
        """As SQL clients do. The store stays, since the workspace's lake uses it too."""
        ended = self.activity
        self._forget()
        ended.close()
        self._forget_settings()
        self.store.connection.cancel(None)
        self.activity = Activity(self, ended.monitor, ended.client.program)

    def reset(self, database: str, keeps_transaction: bool = False) -> None:
        """Be as a new session is, for the next user of a pooled connection."""
        with self.lock:
            if keeps_transaction:
                tables.drop_temporary(self.store, keeping=lambda table: not table.is_private)
            else:
                self._forget()
            self._forget_settings()
            self.database_name = database

    def _forget_settings(self) -> None:
        self.revert()
        self.options, self.frame, self.context = Options(), Frame(), {}
        self.cursors, self.last_cursor, self.last_identity = {}, None, None
        self.row_count = self.error_number = self.fetch_status = 0

    def _forget(self, keeping: Callable[[Table], bool] = lambda table: False) -> None:
        """Roll back, and drop temp tables."""
        with interrupts.held(), self.store.connection.uninterrupted():
            transactions.abandon(self)
            with suppress(LabError):  # one that another session is writing to ends with the workspace
                tables.drop_temporary(self.store, keeping=keeping)

    def cancel_all(self, reason: str) -> None:
        """From any thread: fail what any session of the workspace is running, and all that comes later."""
        self.store.folder.instance.cancelled = reason

    @contextmanager
    def observing(self) -> Iterator[list[Incident]]:
        """What goes wrong during the block, in any session of the workspace."""
        folder, incidents = self.store.folder, list[Incident]()
        before, folder.on_incident = folder.on_incident, incidents.append
        try:
            yield incidents
        finally:
            folder.on_incident = before

    def close(self) -> None:
        """Roll back any open transaction, and drop the session's #temp and ##temp tables."""
        if self.store.connection.is_closed:
            return
        with interrupts.held():
            try:
                self._forget(keeping=lambda table: table.is_private)
            finally:
                self.store.close()

    @property
    def catalog(self) -> Catalog:
        return self.store.catalog

    @property
    def lake(self) -> Lake:
        return self.store.lake

    @property
    def duckdb(self) -> Connection:
        """For queries that read files or scratch tables. A table's rows change only through a writer."""
        return self.store.connection

    @property
    def scratch(self) -> Path:
        return self.store.scratch

    @property
    def in_transaction(self) -> bool:
        return bool(self.transactions)

    @property
    def transaction_count(self) -> int:
        return len(self.transactions)

    @property
    def variables(self) -> Mapping[str, Variable]:
        """As the last batch left them. Each name has its @, and is in lower case."""
        return self.frame.variables

    def committed_login(self, name: str) -> Login | None:
        """From any thread."""
        found = self.store.folder.committed.latest.entries.get((Login, (name.lower(),)))
        return found if isinstance(found, Login) else None

    @property
    def has_uncommitted_work(self) -> bool:
        return not self.catalog.is_untouched or bool(self.lake.changes())

    @property
    def has_savepoints(self) -> bool:
        return bool(self.transaction_state.savepoints)

    @property
    def has_empty_transaction(self) -> bool:
        """Whether one is open that could be ended and begun again with nothing lost."""
        return self.transaction_count == 1 and not (self.has_uncommitted_work or self.has_savepoints)

    def clock(self) -> datetime:
        return self.store.clock()

    def new_uuid(self) -> UUID:
        """The id of a run or a file."""
        return self.store.ids()

    def report(self, incident: Incident) -> None:
        """Tell whoever is `observing`."""
        self.store.on_incident(incident)

    def when_committed(self, callback: Callable[[], None]) -> None:
        self.store.when_committed(callback)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
