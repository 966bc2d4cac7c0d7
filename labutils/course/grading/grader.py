"""Grading a class: each exercise's answers go to one worker, which keeps its starting state at hand."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Lock

from labutils.course import courses, disk_cache, scratch
from labutils.course.exercises import Exercise, all_exercises
from labutils.course.grading.hand_ins import HandIn
from labutils.course.grading.marking import Graded, Marker
from labutils.course.grading.marks import Outcome
from labutils.course.grading.workers import Limits, Worker


@dataclass(frozen=True)
class Settings:
    seed: int
    limits: Limits = field(default_factory=Limits)
    runs_python: bool = False
    jobs: int = 1


@dataclass(frozen=True)
class Sheet:
    hand_in: HandIn
    graded: dict[str, Graded] = field(default_factory=dict)
    """By exercise, the answer that counts."""


@dataclass
class Grades:
    settings: Settings
    sheets: list[Sheet]
    left_out: dict[str, Outcome] = field(default_factory=dict)
    """The exercises that count for nobody."""
    notes: dict[str, str] = field(default_factory=dict)
    """By exercise, for the instructor."""


def grade(hand_ins: Sequence[HandIn], settings: Settings, on_progress: Callable[[int, int], None]) -> Grades:
    """`on_progress` is told how many answers are done, and of how many."""
    grading = _Grading(Grades(settings, list(map(Sheet, hand_ins))), on_progress)
    with scratch.folder() as folder:
        grading.run(folder, all_exercises(), with_python=False)
        if settings.runs_python:  # last, when it can no longer affect the verdicts of other languages
            grading.run(folder, list(filter(grading.waits_for_python, all_exercises())), True)
    return grading.grades


class _Grading:
    def __init__(self, grades: Grades, on_progress: Callable[[int, int], None]) -> None:
        self.grades, self._on_progress = grades, on_progress
        self._total = sum(len({a.exercise for a in sheet.hand_in.answers}) for sheet in grades.sheets)
        self._done, self._lock = 0, Lock()

    def run(self, folder: Path, exercises: Sequence[Exercise], with_python: bool) -> None:
        settings, ending, idle = self.grades.settings, Event(), SimpleQueue[Worker]()
        # A cache of its own: the instructor's holds pickles, which their notebooks will load later.
        environment = {
            courses.VARIABLE: str(courses.current().folder),
            disk_cache.FOLDER_VARIABLE: str(folder / "cache"),
        }
        workers = [Worker(folder, environment, settings.limits, ending) for _ in range(settings.jobs)]
        for worker in workers:
            idle.put(worker)

        def one(exercise: Exercise) -> None:
            worker = idle.get()
            try:
                self._exercise(Marker(worker, exercise, settings.seed, with_python))
            finally:
                idle.put(worker)

        pool = ThreadPoolExecutor(settings.jobs)
        try:
            for future in as_completed([pool.submit(one, exercise) for exercise in exercises]):
                future.result()
        finally:
            ending.set()
            pool.shutdown(cancel_futures=True)
            for worker in workers:
                worker.close()

    def waits_for_python(self, exercise: Exercise) -> bool:
        return self.grades.left_out.get(exercise.name) is Outcome.NOT_RUN or any(
            graded.mark.outcome is Outcome.NOT_RUN
            for sheet in self.grades.sheets
            if (graded := sheet.graded.get(exercise.name))
        )

    def _exercise(self, marker: Marker) -> None:
        grades, name = self.grades, marker.exercise.name
        grades.left_out.pop(name, None)
        if marker.exercise.language == "python" and not marker.with_python:
            grades.left_out[name] = Outcome.NOT_RUN
        for sheet in grades.sheets:
            earlier = sheet.graded.get(name)
            if earlier and earlier.mark.outcome is not Outcome.NOT_RUN:
                continue
            if graded := marker.best_of([a for a in sheet.hand_in.answers if a.exercise == name]):
                sheet.graded[name] = graded
                is_put_off = graded.mark.outcome is Outcome.NOT_RUN and grades.settings.runs_python
                self._count(0 if is_put_off else 1)
        if marker.for_everyone:
            grades.left_out[name] = marker.for_everyone.outcome
        if marker.note:
            grades.notes[name] = marker.note

    def _count(self, more: int) -> None:
        with self._lock:
            self._done += more
            self._on_progress(self._done, self._total)
