"""The state that lasts from one statement to the next."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from threading import RLock
from weakref import WeakValueDictionary

from labutils.errors import LabError, Unsupported, counted
from labutils.storage import databases, faults, interrupts
from labutils.storage.entries import ADMINISTRATOR, Database, Function, Principal
from labutils.storage.platforms import Platform
from labutils.storage.progress import Reporter
from labutils.storage.secrets import KnownSecrets
from labutils.storage.sqltext import constant
from labutils.storage.store import Store
from labutils.storage.types import SqlType
from labutils.tsql.cursors import SqlCursor
from labutils.tsql.flow_engine import engine_in
from labutils.tsql.frames import Caught, ContextValue, Frame, Options, SentRows, TransactionState
from labutils.tsql.monitoring.activity import Activity
from labutils.tsql.result import Heading, Output, Receiver, ResultSet


class Affected(str):
    """The message that gives a statement's row count."""

    rows: int


@dataclass
class Session:
    store: Store
    database_name: str
    emit: Callable[[Output], None] = print
    max_rows: int | None = None
    take_result: Callable[[Sequence[str], Sequence[SqlType], str], int] | None = None
    """If set, it runs the query of each result set in place of `give_result`, and nothing is emitted."""
    options: Options = field(default_factory=Options)
    frame: Frame = field(default_factory=Frame)
    users: list[str] = field(default_factory=list)
    """The one entered with EXECUTE AS, which does not nest. With none, the user is dbo."""
    is_signed_in: bool = False
    """Whether it was opened as that user, so that there is nobody to REVERT to."""
    signed_in_as: Principal | None = None
    """That SQL user as it was then, with its login."""
    user_database: str | None = None
    """The database of which that is a user, if the session was opened as one."""
    caught: list[Caught] = field(default_factory=list)
    context: dict[str, ContextValue] = field(default_factory=dict)
    row_count: int = 0
    error_number: int = 0
    last_identity: int | None = None
    cursors: dict[str, SqlCursor] = field(default_factory=dict)
    """The GLOBAL ones, by lower-case name."""
    opened_cursors: WeakValueDictionary[int, SqlCursor] = field(default_factory=WeakValueDictionary)
    """Of every scope."""
    last_cursor: SqlCursor | None = None
    """The one that was opened last."""
    fetch_status: int = 0
    transactions: list[str | None] = field(default_factory=list)
    """The name of each open BEGIN TRANSACTION."""
    external_reads: dict[tuple[int, frozenset[int]], str] = field(default_factory=dict)
    """By id and used columns, the SQL of each external table that the running statement has read already."""
    transaction_state: TransactionState = field(default_factory=TransactionState)
    implicit_transactions: bool = False
    """Whether a write begins a transaction if none is open, as on a connection with no autocommit."""
    in_python_call: bool = False
    """The scripts are labutils's own, which stop at any error. See `transactions.python_call`."""
    is_rehearsal: bool = False
    """Only the shapes of tables matter, so those that are made from a query get no rows."""
    on_dynamic_sql: Callable[[str], None] = lambda text: None
    """Is shown each text that EXEC or sp_executesql is about to run."""
    secrets: KnownSecrets | None = None
    """Those that its caller knows of, as a pipeline does its secure parameters. No history shows them."""
    lock: RLock = field(default_factory=RLock)
    """Held for a whole script or Python call, so that threads which share the session take turns."""
    is_running_script: bool = False
    sent_rows: SentRows | None = None
    activity: Activity = field(init=False, repr=False, compare=False)
    """What it is running. Only a client's session has one, and can run statements."""
    _drafts: list[Path] = field(default_factory=list)
    is_in_flow_engine: bool = False

    @property
    def database(self) -> Database:
        database = databases.named(self.store, self.database_name)
        return engine_in(database) if self.is_in_flow_engine else database

    @property
    def platform(self) -> Platform:
        return self.database.platform

    @property
    def user(self) -> str:
        return self.users[-1] if self.users else "dbo"

    @property
    def is_administrator(self) -> bool:
        """A signed-in user never is. WITH EXECUTE AS OWNER makes them dbo of one database, and no more."""
        return not (self.users or self.is_signed_in)

    @property
    def login(self) -> str:
        return self._login_of(self.user)

    @property
    def original_login(self) -> str:
        """Whatever EXECUTE AS has done since."""
        return self._login_of(self.users[0] if self.is_signed_in and self.users else "dbo")

    def _login_of(self, user: str) -> str:
        principal = self.store.catalog.get(Principal, self.user_database or self.database_name, user)
        return (principal and principal.login) or (ADMINISTRATOR if user == "dbo" else user)

    @property
    def sql_user(self) -> str | None:
        """Whom EXECUTE AS has put in the place of the owner, who alone has signed in to Azure."""
        return None if self.is_administrator else self.user

    @property
    def way_to_owner(self) -> str:
        """For a hint."""
        return "connect as the owner" if self.is_signed_in else "REVERT to the owner"

    @property
    def now(self) -> datetime:
        """To the second, as the catalog records it."""
        return self.store.clock().replace(microsecond=0)

    @property
    def progress(self) -> Reporter:
        return self.store.connection.progress

    @property
    def doomed(self) -> bool:
        """Whether an error has left the open transaction unable to commit."""
        return bool(self.transactions) and (self.transaction_state.is_doomed or not self.store.in_transaction)

    @property
    def begins_implicitly(self) -> bool:
        """Whether a write would now begin a transaction, and leave it open."""
        is_set = self.options.implicit_transactions and not self.in_python_call
        return (is_set or self.implicit_transactions) and not self.transactions

    def require_idle(self) -> None:
        """A callback's script would take over the variables and results of the one that called it."""
        if self.is_running_script:
            hint = "in an on_output or watch function, use a connection of its own, from ws.connect()."
            raise LabError("this session is in the middle of a script.", hint=hint)

    def require_committable(self) -> None:
        if self.doomed:
            cause = "an error has made this transaction uncommittable, so it can only be rolled back."
            raise LabError(cause, self.platform.errors.doomed_number, "ROLLBACK first.")

    @contextmanager
    def writing(self, is_variable: bool = False) -> Iterator[None]:
        """One statement's changes, all or nothing. What it says is held back until they are made.

        Even a doomed transaction can change a table variable.
        """
        if self.options.only_describes:
            raise Unsupported("a change while FMTONLY is ON", "SET FMTONLY OFF first.")
        if not is_variable:
            self.require_committable()
        emit, held = self.emit, list[Output]()
        with ExitStack() as finishing:
            try:
                self.emit = held.append
                with self.store.atomic():
                    yield
                    finishing.enter_context(interrupts.held())  # what commits is also reported
            finally:
                self.emit = emit
            for output in held:
                emit(output)

    def call_function(self, function: Function, arguments: Sequence[object]) -> list[tuple[object, ...]]:
        """Run a function's statements, in the middle of the running one. Gives its rows, or its one value."""
        raise NotImplementedError

    def refresh_lakehouses(self) -> None:
        """Bring their tables in step with their folders, before a script, a Python call or a transaction."""

    def reporting_kill(self) -> AbstractContextManager[None]:
        """Around each call of a client's, which holds the lock. A session that KILL has met ends with it."""
        raise NotImplementedError

    def end_if_idle(self) -> None:
        """For the session that has sent a KILL, and holds this one's lock."""
        raise NotImplementedError

    @contextmanager
    def inside_statement(self) -> Iterator[None]:
        """For statements that run as part of another, whose files and counts they must leave alone."""
        outer = self._drafts, self.external_reads, self.row_count, self.error_number
        self._drafts, self.external_reads = [], {}
        try:
            with self.hiding_values():
                yield
        finally:
            self.end_statement()
            self._drafts, self.external_reads, self.row_count, self.error_number = outer

    @contextmanager
    def in_flow_engine(self) -> Iterator[None]:
        """For the statements of a flow's steps. See `flow_engine`."""
        before, self.is_in_flow_engine = self.is_in_flow_engine, True
        try:
            yield
        finally:
            self.is_in_flow_engine = before

    @contextmanager
    def hiding_values(self) -> Iterator[None]:
        """Around Python that is given values from rows, and could quote one in an error."""
        try:
            yield
        except LabError as error:
            raise (faults.without_values(error) if self.store.connection.hides_values else error) from None

    def new_draft(self) -> Path:
        """A path for a temporary file, which lasts to the end of the running statement."""
        self._drafts.append(Path(mkdtemp(dir=self.store.scratch)))
        return self._drafts[-1] / "draft"

    def end_statement(self) -> None:
        self.external_reads.clear()
        self.frame.draws.clear()
        while self._drafts:
            shutil.rmtree(self._drafts.pop(), ignore_errors=True)

    def give_result(self, columns: Sequence[str], types: Sequence[SqlType], sql: str) -> int:
        """Give the caller the rows of a DuckDB query as a result set. Returns their number."""
        return self.give_described(list(map(Heading, columns, types)), sql)

    def give_described(self, headings: Sequence[Heading], sql: str) -> int:
        """As `give_result`, with all that a driver is told of each column."""
        columns, types = [each.name for each in headings], [each.type for each in headings]
        if self.options.only_describes:
            sql = f"FROM ({sql}) LIMIT 0"
        if self.take_result:
            return self.take_result(columns, types, sql)
        if isinstance(self.emit, Receiver):
            return self.store.connection.stream(sql, partial(self.emit.take_rows, headings))
        table, count = self.store.connection.table(sql, self.max_rows)
        self.emit(ResultSet(columns, types, count, sql, table))
        return count

    def give_rows(self, columns: Mapping[str, SqlType], rows: Sequence[Sequence[object]]) -> None:
        """As `give_result`, for rows that are in hand."""
        types = list(columns.values())
        listed = (", ".join(map(constant, row, types)) for row in rows or [[None] * len(types)])
        values = ", ".join(f"({row})" for row in listed)
        self.give_result(list(columns), types, f"FROM (VALUES {values}) LIMIT {len(rows)}")

    def affected(self, rows: int) -> None:
        self.row_count = rows
        if not self.options.nocount:
            message = Affected(f"({counted(rows, 'row')} affected)")
            message.rows = rows
            self.emit(message)
