"""Running an answer in a throw-away workspace, and recording what came of it."""

import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from threading import Timer
from types import FrameType
from typing import Any

from labutils.course import disk_cache, pipeline_answers, starting_states
from labutils.course.exercises import ANY_ERROR, Exercise, Probe, Rerun
from labutils.errors import LabError
from labutils.storage import access, tables
from labutils.storage.entries import StorageAccount
from labutils.storage.types import SqlType
from labutils.tsql.result import Output, Result, Row
from labutils.usql.job import run_usql
from labutils.workspace import Workspace

LONGEST_SECONDS = 30.0
_MOST_ROWS = 100_000
_FAILURE = Probe(about="your answer", fails_with=ANY_ERROR)

Answer = str | Callable[[Workspace], object]


@dataclass(frozen=True)
class Reading:
    """What one probe found."""

    probe: Probe
    when: str
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    error: LabError | None = None
    types: list[SqlType] = field(default_factory=list)


@dataclass
class Outcome:
    outputs: list[Output] = field(default_factory=list)
    """What the answer showed on its first run."""
    readings: list[Reading] = field(default_factory=list)
    error: LabError | None = None
    """Why the answer stopped, if it did."""
    error_when: str = ""


def run(exercise: Exercise, answer: Answer, seed: int, issued: StorageAccount | None = None) -> Outcome:
    """`issued` is the lab's own storage account, whose key and signatures then work here too."""
    outcome = Outcome()
    with _throw_away(exercise, seed) as ws:
        if issued:
            with ws.store.atomic():
                access.adopt(ws.store, issued)
        for turn in (Rerun(when=""), *exercise.reruns):
            tables.drop_temporary(ws.store)  # each night's job would have a connection of its own
            exec(turn.before, {"ws": _as_owner(ws)})
            result, error = _attempt(ws, answer, exercise.language)
            outcome.outputs = outcome.outputs if turn.when else result.outputs
            if error and not turn.fails:
                outcome.error, outcome.error_when = error, turn.when
                break
            if turn.fails:
                outcome.readings.append(Reading(_FAILURE, turn.when, error=error and LabError("it failed.")))
            outcome.readings += [_read(ws, probe, turn.when, result) for probe in exercise.probes]
    return outcome


@cache
def run_stored(exercise: Exercise, source: str, seed: int) -> Outcome:
    """The outcome of the solution, or of one of the typical wrong answers."""
    return disk_cache.cached(
        ("outcome", exercise.model_dump_json(), source, seed),
        lambda: replace(run(exercise, as_answer(exercise, source), seed), outputs=[]),
        keep=_is_repeatable,
    )


def _is_repeatable(outcome: Outcome) -> bool:
    """An error with no number may be this computer's: a full disk, no Java, or too little time."""
    errors = [outcome.error, *(r.error for r in outcome.readings if r.probe != _FAILURE)]
    return all(error.number for error in errors if error)


def as_answer(exercise: Exercise, source: str) -> Answer:
    """Python source stands for the last function that it defines."""
    if exercise.language != "python":
        return source
    names: dict[str, Any] = {}
    exec(source, names)
    function: Answer = [value for value in names.values() if callable(value)][-1]
    return function


def _attempt(ws: Workspace, answer: Answer, language: str) -> tuple[Result, LabError | None]:
    result = Result()
    reason = f"the answer was stopped after {LONGEST_SECONDS:g} seconds. Does a loop in it never end?"
    timer = Timer(LONGEST_SECONDS, ws.store.connection.cancel, [reason])
    timer.start()
    try:
        if isinstance(answer, str) and language == "usql":
            result = run_usql(ws, answer, max_rows=_MOST_ROWS)
        elif isinstance(answer, str) and language == "pipeline":
            result = pipeline_answers.run(ws, answer)
        elif isinstance(answer, str):
            ws.sql(answer, max_rows=_MOST_ROWS, on_output=result.outputs.append)
        elif isinstance(returned := _call(answer, ws), Result):
            result.outputs += returned.outputs
    except LabError as error:
        return result, error
    except Exception as error:
        if isinstance(answer, str):
            raise
        own_line = traceback.extract_tb(error.__traceback__)[:3][-1].lineno
        return result, LabError(f"{type(error).__name__}: {error}", line=own_line)
    finally:
        timer.cancel()
    if ws.session.transactions:
        message = "the answer left a transaction open, so its work is not saved."
        return result, LabError(message, hint="end it with COMMIT.")
    return result, None


class _Stop(BaseException):
    """Not an Exception, so that an answer's own `except Exception` does not keep its loop going."""


def _call(answer: Callable[[Workspace], object], ws: Workspace) -> object:
    """Run a Python answer. Its own lines are traced, so that a loop with no SQL in it is stopped too."""
    own_file = getattr(getattr(answer, "__code__", None), "co_filename", None)

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename != own_file:
            return None
        try:
            ws.store.connection.check_cancelled()
        except LabError as error:
            raise _Stop from error
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        return answer(ws)
    except _Stop as stop:
        raise stop.__cause__ or stop from None
    finally:
        sys.settrace(before)


def _read(ws: Workspace, probe: Probe, when: str, result: Result) -> Reading:
    try:
        exec(probe.before, {"ws": ws})
        if probe.files is not None:
            return Reading(probe, when, ["Folder", "Files"], _folders(ws, probe.files))
        found = _as_owner(ws).sql(probe.sql, max_rows=_MOST_ROWS) if probe.sql else result
    except LabError as error:
        return Reading(probe, when, error=error)
    return Reading(probe, when, found.columns, found.rows, types=found.sets[-1].types if found.sets else [])


def _folders(ws: Workspace, path: str) -> list[Row]:
    """Not the files' own names, many of which hold ids that depend on what ran before."""
    return sorted(Counter(str(PurePosixPath(file).parent) for file in ws.lake.files(path)).items())


def _as_owner(ws: Workspace) -> Workspace:
    """An answer or a probe may have ended as another user, or in another database."""
    ws.session.users.clear()
    ws.sql("USE warehouse")
    return ws


@contextmanager
def _throw_away(exercise: Exercise, seed: int) -> Iterator[Workspace]:
    with (
        TemporaryDirectory(prefix="labutils-check-") as folder,
        starting_states.open_copy(exercise, seed, Path(folder)) as ws,
    ):
        yield ws
