"""`labutils grade`"""

import os
import re
import secrets
import sys
import time
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import psutil

from labutils.cli import trusted_course
from labutils.cli.arguments import Commands, paths
from labutils.course import class_table, courses
from labutils.course.exercises import read_exercises
from labutils.course.grading import grader, hand_ins, reports
from labutils.course.grading.entries import MB
from labutils.course.grading.grader import Grades, Settings
from labutils.course.grading.marks import Outcome
from labutils.course.grading.seeds import LABS_OWN
from labutils.course.grading.workers import Limits
from labutils.course.keeping import replace_whole, set_aside
from labutils.errors import LabError, counted
from labutils.storage.disk_names import is_reserved_on_windows
from labutils.ui import grade_pages

_MISTAKES_PRINTED = 5
_MOST_JOBS = 8
_LONGEST_FILE_NAME = 60


def add_to(commands: Commands) -> None:
    command = commands.add_parser("grade", help="run handed-in answers again, and write marks and feedback")
    add = command.add_argument
    add("hand_ins", nargs="+", metavar="FOLDER", help="a class's folder or zip, or each learner's")
    add("-o", "--csv", type=Path, default=Path("class.csv"), metavar="FILE", help="the table (%(default)s)")
    trusted_course.add_option(command, "your own course, with its answers")
    add("--one-learner", action="store_true", help="take all that is named for one learner's work")
    add("--seed", type=_positive, metavar="N", help="of the data that answers run on (a random one)")
    add("--run-python", action="store_true", help="run learners' Python too, with all your permissions")
    limits = Limits()
    add("--seconds", type=_positive, default=limits.seconds, metavar="N", help="for an answer (%(default)s)")
    add(
        "--memory", type=_positive, default=limits.megabytes, metavar="MB", help="for an answer (%(default)s)"
    )
    add("--jobs", type=_positive, metavar="N", help="answers that run at once (one for each core)")
    command.set_defaults(run=_grade)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _grade(options: Namespace) -> None:
    class_table.require_writable(options.csv)
    with trusted_course.opened(options.course) as course:
        if not course.manifest.answers:
            hint = "name the folder that it was made from."
            raise LabError(f"{course.manifest.title} was packed without its answers.", hint=hint)
        handed = hand_ins.read(paths(options.hand_ins), options.one_learner)
        seed = options.seed or max(LABS_OWN) + 1 + secrets.randbelow(1_000_000)
        print(f"Grading {counted(len(handed), 'hand-in')} on the data of --seed {seed}.", flush=True)
        for each in (each for each in handed if each.is_loose):
            print(f"{each.place} is taken for one learner's, since its notebooks have the labs' own names.")
        jobs = options.jobs or _jobs(options.memory)
        settings = Settings(seed, Limits(options.seconds, options.memory), options.run_python, jobs)
        grades = grader.grade(handed, settings, _Meter().show)
        for line in (*_written(grades, options.csv), *_findings(grades)):
            print(line)
    if problems := [f"  {each.name}: {problem}" for each in handed for problem in each.problems]:
        raise LabError("\n".join(["These hand-ins have a problem. Everything else was graded:", *problems]))


def _jobs(megabytes: int) -> int:
    """No more than fit in memory if all go to the limit."""
    fitting: int = psutil.virtual_memory().total // (megabytes * MB)
    return max(min(os.cpu_count() or 1, fitting, _MOST_JOBS), 1)


class _Meter:
    """One line that changes on a terminal, and a line for each tenth in a log."""

    def __init__(self) -> None:
        self._started, self._shown = time.monotonic(), -1

    def show(self, done: int, total: int) -> None:
        is_terminal = sys.stderr.isatty()
        step = done if is_terminal else 10 * done // total
        if step > self._shown:
            self._shown = step
            minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
            line = f"{done:,} of {counted(total, 'answer')}, after {minutes}:{seconds:02}"
            print(line, end="\r" if is_terminal and done < total else "\n", file=sys.stderr, flush=True)


def _written(grades: Grades, file: Path) -> Iterator[str]:
    folder = file.with_name(file.stem + hand_ins.FEEDBACK_SUFFIX)
    overview = file.with_name(f"{file.stem}-mistakes.html")
    kept = [set_aside(folder, "earlier"), set_aside(overview, "earlier")]
    learners, taken = [], set[str]()
    for sheet in grades.sheets:
        page = folder / _file_name(sheet.hand_in.name, taken)
        replace_whole(page, grade_pages.learner_page(sheet, grades).encode(errors="replace"))
        learners.append(reports.learner(sheet, f"{folder.name}/{page.name}"))
    replace_whole(overview, grade_pages.class_page(grades).encode(errors="replace"))
    kept.append(class_table.write(learners, file, left_out=grades.left_out))
    yield f"Wrote {counted(len(learners), 'learner')} to {file}, and a page for each in {folder}."
    yield f"The class's mistakes are in {overview}."
    yield from (f"What was there before is now {path}." for path in kept if path)


def _file_name(learner: str, taken: set[str]) -> str:
    """Fit for any system, and different from the others on a disk that ignores case."""
    stem = re.sub(r"[^\w ()-]", "_", learner)[:_LONGEST_FILE_NAME].strip() or "_"
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.html" for number in count(1))
    name = next(n for n in names if n.casefold() not in taken and not is_reserved_on_windows(n))
    taken.add(name.casefold())
    return name


def _findings(grades: Grades) -> Iterator[str]:
    if mistakes := reports.mistakes(grades)[:_MISTAKES_PRINTED]:
        yield "The most common are:"
        for each in mistakes:
            text = "".join(c if c.isprintable() else " " for c in each.text)
            yield f"  {counted(len(each.learners), 'learner')}, {each.exercise}: {text}"
    if not_run := sum(len(reports.having(sheet, Outcome.NOT_RUN)) for sheet in grades.sheets):
        yield f"Not run: {counted(not_run, 'answer')}. --run-python runs Python, with all your permissions."
    if doubts := sum(len(reports.to_look_at(sheet)) for sheet in grades.sheets):
        yield f"To look at: {counted(doubts, 'answer')}, listed with the mistakes."
    for name, outcome in sorted(grades.left_out.items()):
        if outcome is Outcome.NOT_GRADED:
            yield f"{name}: {grades.notes[name]}"
    for name, found in read_exercises(courses.current()).items():
        if isinstance(found, LabError):
            yield f"{name}: It is left out of all the marks, since its file is faulty: {found.message}"
