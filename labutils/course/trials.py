"""Taking an answer through an exercise's turns, its first run and each rerun, and probing after each."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePosixPath
from threading import Timer
from typing import Any

from labutils.course import attempts, courses, disk_cache, holdings
from labutils.course.attempts import Answer, Attempt
from labutils.course.exercises import BrokenExercise, Exercise, Probe, Rerun, run_python
from labutils.course.holdings import Change, Holdings
from labutils.course.starting_states import Copy
from labutils.errors import About, ErrorKind, LabError
from labutils.storage.entries import MASTER
from labutils.storage.incidents import Rejection
from labutils.storage.types import SqlType
from labutils.tsql.result import Result, Row
from labutils.tsql.running import transactions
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
    is_unprepared: bool = False
    """Whether the error came from the probe's `before`."""


@dataclass(frozen=True)
class Turn:
    rerun: Rerun
    attempt: Attempt
    readings: list[Reading] = field(default_factory=list)
    """There are none after an error that was not asked for."""
    rejections: list[Rejection] = field(default_factory=list)
    """Those of the probes too, which may read the answer's external table or call its procedure."""
    change: Change = field(default_factory=Change)

    def error_of(self, *kinds: ErrorKind) -> LabError | None:
        """The first of these kinds that the answer or a probe met."""
        errors = (self.attempt.error, *self.attempt.activity_errors, *(r.error for r in self.readings))
        return next((error for error in errors if error and error.kind in kinds), None)


_remembered: dict[tuple[str | int, ...], list[Turn]] = {}
"""For when the cache on disk cannot be used."""


def turns(ws: Workspace, exercise: Exercise, answer: Answer) -> Iterator[Turn]:
    """Each is taken only when it is asked for, so `ws` stays as the last one left it."""
    first, held = ws.session, None
    for rerun in (Rerun(when=""), *exercise.reruns):
        if ws.session is not first:
            ws.session.close()
        ws.session = first.another(MASTER)  # each night's job has a connection of its own
        with _time_limit(ws):
            turn = _take(ws, exercise, answer, rerun, None if rerun.before else held)
        held = None if ws.session.in_transaction else turn.change.after  # closing the session rolls it back
        yield turn
        if not turn.readings:
            return


def stored_turns(
    exercise: Exercise,
    source: str,
    seed: int,
    count: int | None = None,
    is_wrong: Callable[[int, Turn], bool] | None = None,
) -> list[Turn]:
    """The solution's turns, or a typical wrong answer's first `count`, as far as the first that is wrong."""

    def take() -> list[Turn]:
        copy, taken = Copy(exercise, seed), []
        with copy.open() as ws:
            for number, turn in enumerate(islice(turns(ws, exercise, as_answer(exercise, source)), count)):
                taken.append(replace(turn, attempt=replace(turn.attempt, outputs=[])))
                if is_wrong and is_wrong(number, turn):
                    break
        return taken

    key = (
        "turns",
        courses.fingerprint(courses.current()),
        exercise.model_dump_json(),
        source,
        seed,
        count or 0,
    )
    taken = _remembered.get(key) or disk_cache.cached(key, take, keep=are_repeatable)
    if are_repeatable(taken):
        _remembered[key] = taken
    return taken


def forget() -> None:
    """Have `stored_turns` start again, as in a new kernel."""
    _remembered.clear()


def are_repeatable(taken: list[Turn]) -> bool:
    """An error may be this computer's, and pass: a full disk, no Java, or too little time."""
    return all(map(_is_repeatable, taken))


def as_answer(exercise: Exercise, source: str) -> Answer:
    """Python source stands for the last function that it defines."""
    if exercise.language != "python":
        return source
    names: dict[str, Any] = {}
    run_python(exercise, source, names)
    if not (functions := [value for value in names.values() if callable(value)]):
        raise BrokenExercise.of(exercise, source, LabError("it defines no function."))
    function: Answer = functions[-1]
    return function


def _is_repeatable(turn: Turn) -> bool:
    """Those errors have no number, except where a pipeline's activity has given them its own."""
    probes_errors = [reading.error for reading in turn.readings if reading.error]
    return (
        all(reason.isdigit() or reason == attempts.BAD_DATA for reason in turn.attempt.reasons)
        and all(error.number for error in probes_errors)
        and not turn.error_of(ErrorKind.CANCELLED, ErrorKind.DISK_FULL)
    )


def _take(ws: Workspace, exercise: Exercise, answer: Answer, rerun: Rerun, held: Holdings | None) -> Turn:
    """`held` is what `ws` holds, if that is known."""
    try:
        run_python(exercise, rerun.before, {"ws": _as_owner(ws)})
        before = holdings.of(ws) if held is None else held
    except BrokenExercise:
        raise
    except LabError as error:
        unprepared = About("the checker could not prepare this run, after your last one")
        failure = LabError(error.message, kind=error.kind).within(unprepared)
        reasons = {failure.message}
        return Turn(rerun, Attempt(error=failure, reasons=reasons, accidents=reasons))
    with _acting_as(ws, exercise.user):
        attempt = attempts.attempt(ws, answer, exercise.language, dict(rerun.parameters))
        if exercise.user:
            transactions.abandon(ws.session)  # the attempt has recorded any that the answer left open
    if attempt.error and not rerun.fails:
        return Turn(rerun, attempt)
    with ws.session.observing() as incidents:
        readings = list(_readings(ws, exercise, Result(attempt.outputs)))
    rejections = attempts.rejections_among([*attempt.rejections, *incidents])
    try:
        after = holdings.of(ws)
    except LabError as error:  # the time ran out in a probe
        stopped = {error.message}
        return Turn(rerun, replace(attempt, error=attempts.plain(error), reasons=stopped, accidents=stopped))
    return Turn(rerun, attempt, readings, rejections, Change(before, after))


@contextmanager
def _time_limit(ws: Workspace) -> Iterator[None]:
    reason = f"the answer was stopped after {LONGEST_SECONDS:g} seconds. Does a loop in it never end?"
    timer = Timer(LONGEST_SECONDS, ws.session.cancel_all, [reason])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _readings(ws: Workspace, exercise: Exercise, result: Result) -> Iterator[Reading]:
    """They end at a probe whose `before` fails, since the later ones build on what that does."""
    for probe in exercise.probes:
        try:
            run_python(exercise, probe.before, {"ws": ws})
        except BrokenExercise:
            raise
        except LabError as error:
            yield Reading(probe, error=attempts.plain(error), is_unprepared=True)
            return
        yield _read(ws, probe, result)


def _read(ws: Workspace, probe: Probe, result: Result) -> Reading:
    try:
        if probe.files is not None:
            return Reading(probe, ["Folder", "Files"], _folders(ws, probe.files))
        found = result
        if probe.sql:
            with _acting_as(_as_owner(ws), probe.user):
                found = ws.sql(probe.sql, max_rows=attempts.MOST_ROWS)
    except LabError as error:
        return Reading(probe, error=attempts.plain(error))
    return Reading(probe, found.columns, found.rows, found.sets[-1].types if found.sets else [])


def _folders(ws: Workspace, path: str) -> list[Row]:
    """Not the files' own names, many of which hold ids that depend on what ran before."""
    return sorted(Counter(str(PurePosixPath(file).parent) for file in ws.lake.files(path)).items())


def _acting_as(ws: Workspace, user: str | None) -> AbstractContextManager[None]:
    return ws.as_user(user) if user else nullcontext()


def _as_owner(ws: Workspace) -> Workspace:
    """An answer or a probe may have ended as another user, or in another database."""
    ws.session.revert()
    ws.sql(f"USE {FIRST_DATABASE}")
    return ws
