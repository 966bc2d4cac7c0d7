"""Taking an answer through an exercise's turns, its first run and each rerun, and probing after each."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import PurePosixPath
from threading import Timer
from typing import Any

from labutils.course import attempts, disk_cache
from labutils.course.attempts import Answer, Attempt
from labutils.course.exercises import Exercise, Probe, Rerun
from labutils.course.starting_states import Copy
from labutils.errors import LabError
from labutils.storage import tables
from labutils.storage.entries import Table
from labutils.storage.incidents import Rejection
from labutils.storage.types import SqlType
from labutils.tsql.result import Result, Row
from labutils.workspace import FIRST_DATABASE, Workspace

LONGEST_SECONDS = 30.0


@dataclass(frozen=True)
class Reading:
    """What one probe found."""

    probe: Probe
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    types: list[SqlType] = field(default_factory=list)
    error: LabError | None = None


@dataclass(frozen=True)
class Turn:
    plan: Rerun
    attempt: Attempt
    readings: list[Reading] = field(default_factory=list)
    """There are none after an error that was not asked for."""
    rejections: list[Rejection] = field(default_factory=list)
    """Those of the probes too, which may read the answer's external table or call its procedure."""
    rows_before: Counter[str] = field(default_factory=Counter)
    rows_after: Counter[str] = field(default_factory=Counter)
    """By table."""


def turns(ws: Workspace, exercise: Exercise, answer: Answer) -> Iterator[Turn]:
    """Each is taken only when it is asked for, so `ws` stays as the last one left it."""
    for plan in (Rerun(when=""), *exercise.reruns):
        with _time_limit(ws):
            turn = _take(ws, exercise, answer, plan)
        yield turn
        if not turn.readings:
            return


@cache
def stored_turns(exercise: Exercise, source: str, seed: int, count: int | None = None) -> list[Turn]:
    """The first `count` turns of the solution, or of one of the typical wrong answers."""

    def take() -> list[Turn]:
        copy = Copy(exercise, seed)
        with copy.open() as ws:
            taken = islice(turns(ws, exercise, as_answer(exercise, source)), count)
            return [replace(turn, attempt=replace(turn.attempt, outputs=[])) for turn in taken]

    key = ("turns", exercise.model_dump_json(), source, seed, count or 0)
    return disk_cache.cached(key, take, keep=lambda taken: all(map(_is_repeatable, taken)))


def as_answer(exercise: Exercise, source: str) -> Answer:
    """Python source stands for the last function that it defines."""
    if exercise.language != "python":
        return source
    names: dict[str, Any] = {}
    exec(source, names)
    function: Answer = [value for value in names.values() if callable(value)][-1]
    return function


def _is_repeatable(turn: Turn) -> bool:
    """An error with no number may be this computer's: a full disk, no Java, or too little time."""
    is_known = all(reason.isdigit() or reason == attempts.BAD_DATA for reason in turn.attempt.reasons)
    return is_known and all(reading.error.number for reading in turn.readings if reading.error)


def _take(ws: Workspace, exercise: Exercise, answer: Answer, plan: Rerun) -> Turn:
    try:
        tables.drop_temporary(ws.store)  # each night's job would have a connection of its own
        exec(plan.before, {"ws": _as_owner(ws)})
        rows_before = _row_counts(ws)
    except LabError as error:
        message = f"the checker could not prepare this run, after your last one: {error.message}"
        return Turn(plan, Attempt(error=LabError(message), reasons={message}, accidents={message}))
    attempt = attempts.attempt(ws, answer, exercise.language)
    if attempt.error and not plan.fails:
        return Turn(plan, attempt)
    with attempts.observed(ws) as incidents:
        readings = [_read(ws, probe, Result(attempt.outputs)) for probe in exercise.probes]
    rejections = attempts.rejections_among([*attempt.rejections, *incidents])
    try:
        rows_after = _row_counts(ws)
    except LabError as error:  # the time ran out in a probe
        stopped = {error.message}
        return Turn(plan, replace(attempt, error=attempts.plain(error), reasons=stopped, accidents=stopped))
    return Turn(plan, attempt, readings, rejections, rows_before, rows_after)


@contextmanager
def _time_limit(ws: Workspace) -> Iterator[None]:
    reason = f"the answer was stopped after {LONGEST_SECONDS:g} seconds. Does a loop in it never end?"
    timer = Timer(LONGEST_SECONDS, ws.store.connection.cancel, [reason])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _read(ws: Workspace, probe: Probe, result: Result) -> Reading:
    try:
        exec(probe.before, {"ws": ws})
        if probe.files is not None:
            return Reading(probe, ["Folder", "Files"], _folders(ws, probe.files))
        found = _as_owner(ws).sql(probe.sql, max_rows=attempts.MOST_ROWS) if probe.sql else result
    except LabError as error:
        return Reading(probe, error=attempts.plain(error))
    return Reading(probe, found.columns, found.rows, found.sets[-1].types if found.sets else [])


def _folders(ws: Workspace, path: str) -> list[Row]:
    """Not the files' own names, many of which hold ids that depend on what ran before."""
    return sorted(Counter(str(PurePosixPath(file).parent) for file in ws.lake.files(path)).items())


def _row_counts(ws: Workspace) -> Counter[str]:
    """Not through T-SQL, which a paused pool would refuse."""
    lasting = [table for table in ws.store.catalog.all(Table) if not table.is_temporary]
    counts = ", ".join(f"(SELECT count(*) FROM {table.stored_as})" for table in lasting)
    [found] = ws.store.connection.rows(f"SELECT [{counts}]")
    names = (str(t) if t.database == FIRST_DATABASE else f"{t.database}.{t}" for t in lasting)
    return Counter(dict(zip(names, found[0], strict=True)))


def _as_owner(ws: Workspace) -> Workspace:
    """An answer or a probe may have ended as another user, or in another database."""
    ws.session.users.clear()
    ws.sql(f"USE {FIRST_DATABASE}")
    return ws
