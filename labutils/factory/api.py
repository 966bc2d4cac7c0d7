"""`Factory`: Data Factory's JSON, run against a workspace."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from labutils.errors import Consequence, LabError, listed
from labutils.factory import drawing, file_events, library, mapped_names, plans, triggers
from labutils.factory.activities import flows
from labutils.factory.checks import Checker
from labutils.factory.connections import Connections, service_of
from labutils.factory.context import Family
from labutils.factory.dispatcher import MOST_FIRINGS, Dispatcher
from labutils.factory.engine import Engine
from labutils.factory.expressions import times
from labutils.factory.fabric import dataflows, variables
from labutils.factory.history import History, State, TriggerState
from labutils.factory.library import Library
from labutils.factory.notebooks import cells
from labutils.factory.resources import Resource
from labutils.factory.runs import Run
from labutils.factory.timeline import Timeline
from labutils.graph import Graph
from labutils.storage import interrupts
from labutils.storage.entries import MASTER
from labutils.workspace import Workspace

_KINDS = (
    "linkedService",
    "dataset",
    "pipeline",
    "trigger",
    "dataflow",
    "dataflowGen2",
    "notebook",
    "variableLibrary",
)
_LAST_YEAR = 9000  # leaves room for whatever a run then waits for


class Factory:
    """The resources in `folder`, which is read again for each run, and those given to `define`.

    The folder is in Data Factory's or Fabric's Git format, or holds an ARM export, whose file may be named
    instead. `databases` maps the name of a linked service, or of the database it names, to one of the
    workspace. `items` maps the id of a Fabric item to its name.
    """

    def __init__(
        self,
        ws: Workspace,
        folder: str | PathLike[str] | None = None,
        *,
        databases: Mapping[str, str] | None = None,
        items: Mapping[str, str] | None = None,
    ) -> None:
        self.ws = ws
        self.folder = None if folder is None else Path(folder).expanduser().resolve()
        if self.folder and not self.folder.exists():
            hint = "name the folder that holds linkedService, dataset and pipeline, or Fabric's items."
            raise LabError(f"there is no folder at {self.folder}.", hint=hint)
        self.databases = dict(databases or {})
        self._given: dict[tuple[str, str], Resource] = {}
        self.items = dict(items or {})
        self._watch_files()

    def define(self, definitions: str | Mapping[str, Any] | list[Any]) -> list[Resource]:
        """Add a resource or a list of them. Each takes the place of any with its name; no file changes."""
        resources = library.given(definitions)
        self._given |= {(resource.kind, resource.name.lower()): resource for resource in resources}
        if any(resource.kind == "trigger" for resource in resources):
            self._watch_files()
        return resources

    @contextmanager
    def defining(self, definitions: str | Mapping[str, Any] | list[Any]) -> Iterator[list[Resource]]:
        """Define and validate resources. If they or the block are refused, the earlier ones come back."""
        earlier = dict(self._given)
        try:
            resources = self.define(definitions)
            for resource in resources:
                if resource.kind in _KINDS:  # any other is checked with the pipeline that uses it
                    self.validate(resource.name, resource.kind)
            yield resources
        except LabError:
            self._given = earlier
            raise

    def resources(self, kind: str | None = None) -> list[Resource]:
        found, kinds = self._library(), _KINDS if kind is None else [_known(kind)]
        return [resource for each in kinds for resource in found.all(each)]

    def validate(self, name: str, kind: str = "pipeline") -> None:
        """Raise the LabError that would stop a run from using this resource."""
        checker = Checker(self.connections())
        checks: dict[str, Callable[[str], object]] = {
            "pipeline": checker.plan,
            "dataset": checker.stores.dataset,
            "linkedService": lambda name: service_of(self._library().named(kind, name)),
            "trigger": lambda name: triggers.checked(self._library(), checker, name),
            "dataflow": lambda name: flows.check(checker.connections, name),
            "dataflowGen2": lambda name: dataflows.check(self._library().named(kind, name)),
            "notebook": lambda name: cells.of(self._library().named(kind, name)),
            "variableLibrary": lambda name: variables.defaults(self._library().named(kind, name)),
        }
        checks[_known(kind)](name)

    def graph(self, pipeline: str) -> Graph:
        return drawing.graph(plans.plan(self._library().named("pipeline", pipeline)))

    def run(self, pipeline: str, parameters: Mapping[str, Any] | None = None) -> Run:
        """Run a pipeline to its end. An activity that fails makes a failed run, and raises nothing."""
        given = _as_json(dict(parameters or {}))
        notes = mapped_names.check(self._library(), self.databases, self.items, [pipeline, given])
        with self._running(self._history.state()) as engine:
            now = times.utc_text(engine.timeline.now)
            run, _ = engine.start(pipeline, given, Family(trigger={"startTime": now, "scheduledTime": now}))
            run.notes += notes
        return run

    def runs(self, pipeline: str | None = None) -> list[Run]:
        """The workspace's run history, in the order in which the runs ended."""
        return self._history.runs(pipeline)

    @property
    def now(self) -> datetime:
        """The simulated time in UTC, which is never behind the workspace's own clock."""
        return max(self._history.state().clock, self.ws.session.clock())

    def advance(
        self, to: datetime | None = None, *, days: float = 0, hours: float = 0, minutes: float = 0
    ) -> list[Run]:
        """Move the clock on, and give the runs that the started triggers made meanwhile."""
        state, now = self._history.state(), self.now
        start = now if to is None else _in_utc(to)
        try:
            until = start + timedelta(days=days, hours=hours, minutes=minutes)
        except (OverflowError, ValueError):
            until = datetime.max
        if until < start or (to and until < now) or until.year > _LAST_YEAR:
            raise LabError(f"the clock is at {now}, and goes only forwards, up to the year {_LAST_YEAR}.")
        mapped_names.check(self._library(), self.databases, self.items, None)
        with self._running(state) as engine:
            dispatcher = Dispatcher(engine, state, until)
            engine.timeline.start(dispatcher.process())
        if dispatcher.overrun:
            message = f"{dispatcher.overrun} fired {MOST_FIRINGS:,} times in one advance, and has more files."
            hint = "if its pipeline writes a file that it watches, narrow its filter. If not, advance again."
            raise LabError(message, hint=hint)
        return dispatcher.runs

    def start_trigger(self, name: str) -> None:
        """It fires when the clock is advanced. Windows that are already over run at the next `advance`."""
        with self._changing() as state:
            named = triggers.checked(self._library(), Checker(self.connections()), name)
            triggers.start(named, state, self.now, self.ws.session.lake)

    def stop_trigger(self, name: str) -> None:
        key = self._library().named("trigger", name).name.lower()
        with self._changing() as state:
            state.triggers.setdefault(key, TriggerState()).started = False
            state.files_seen.pop(key, None)

    def windows(self, trigger: str) -> list[triggers.Window]:
        """The windows of a tumbling-window trigger that are over, each with its status."""
        return triggers.windows(self._library(), self._history.state(), trigger, self.now)

    def rerun_window(self, trigger: str, start: datetime) -> list[Run]:
        """Run a window again, and then any that were waiting for it."""
        with self._changing() as state:
            triggers.forget_window(self._library(), state, trigger, _in_utc(start), self.now)
        return self.advance()

    @property
    def _history(self) -> History:
        return History(self.ws.session)

    def _library(self) -> Library:
        return Library(self.folder, self._given.values(), self.items)

    def connections(self) -> Connections:
        return Connections(self.ws.session, self._library(), self.databases)

    def _watch_files(self) -> None:
        """A file trigger whose definition says that it is started hears of all that arrives from now on."""
        if self.ws.session.in_transaction or not (names := triggers.started_on_files(self._library())):
            return
        state = self._history.state()
        if new := [name for name in names if name not in state.triggers and name not in state.files_seen]:
            state.files_seen |= {name: file_events.snapshot(self.ws.session.lake) for name in new}
            self._history.save(state)

    def _require_no_transaction(self) -> None:
        if self.ws.session.in_transaction:
            raise LabError(
                "a factory cannot work while your transaction is open.", hint="COMMIT or ROLLBACK first."
            )

    @contextmanager
    def _changing(self) -> Iterator[State]:
        self._require_no_transaction()
        yield (state := self._history.state())
        self._history.save(state)

    @contextmanager
    def _running(self, state: State) -> Iterator[Engine]:
        """An engine. What the block starts on it is then run to its end."""
        self._require_no_transaction()
        timeline = Timeline(self.now)

        def keep(run: Run | None = None) -> None:
            state.clock = timeline.now
            try:
                History(session).save(state, run)
            except LabError as error:
                error.within(
                    Consequence("The run could not be recorded. What its activities had committed is kept.")
                )
                raise

        with self.ws.session.another(MASTER, clock=lambda: timeline.now) as session:
            yield (engine := Engine(Connections(session, self._library(), self.databases), timeline, keep))
            with interrupts.saying("Interrupted: the run history shows which activities had finished."):
                try:
                    timeline.run(session.duckdb.check_cancelled)
                finally:
                    with interrupts.held():
                        engine.cancel()
                        keep()

    def __repr__(self) -> str:
        return f"<Factory with the pipelines: {listed(r.name for r in self.resources('pipeline')) or 'none'}>"


def _known(kind: str) -> str:
    if kind not in _KINDS:
        raise LabError(f"the kind of resource must be {listed(_KINDS, 'or')}.")
    return kind


def _in_utc(moment: object) -> datetime:
    if not isinstance(moment, datetime):
        raise LabError(
            f"{moment!r} is not a datetime.", hint="write one such as datetime(2025, 3, 10, 9, 30)."
        )
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _as_json(parameters: dict[str, Any]) -> dict[str, Any]:
    def spelled(value: object) -> str:
        if isinstance(value, date):
            return value.isoformat()
        raise TypeError(f"{type(value).__name__} is not a JSON type")

    try:
        return dict(json.loads(json.dumps(parameters, default=spelled, allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise LabError(f"the parameters cannot be given to a pipeline: {error}.") from None
