"""Finding the learner's folder of labs, from wherever a command is given."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labutils.course import courses, progress, workbook
from labutils.course.course_folder import Course
from labutils.course.keeping import replace_whole
from labutils.course.labs import all_labs
from labutils.errors import LabError

USUAL_FOLDER = Path("my-labs")
_CLONE_VARIABLE = "LABUTILS_CLONE"  # set by lab.py
_POINTER = "labs-folder.txt"
_LAST_POINTER = "last-folder.txt"
"""Of any course. It is missing if only the workbook has been started."""


def find(course: Course | None = None) -> Path | None:
    """The labs that one is in or beside, or else those that were started last, or else the clone's."""
    if course:
        own = _candidates([usual(course)], _read(progress.home_of(course) / _POINTER))
        return next((folder for folder in own if holds(folder, course)), None)
    last = _read(progress.home() / _LAST_POINTER)
    is_beside = last and last.parent == Path.cwd() and last.name.startswith("my-")
    return next(_candidates([last if is_beside else None, USUAL_FOLDER, last], _remembered()), None)


def usual(course: Course) -> Path:
    return USUAL_FOLDER if course.is_workbook else Path(f"my-{course.manifest.name}")


def holds(folder: Path, course: Course) -> bool:
    """Whether a folder of labs is for this course, in any version."""
    if not courses.is_kept_in(folder):
        return course.is_workbook
    return not course.is_workbook and courses.load(folder).manifest.name == course.manifest.name


def named_course() -> Course | None:
    """The course whose own folder this is, or that LABUTILS_COURSE names, unless that is the workbook."""
    course = courses.current() if workbook.is_originals(courses.place()) else None
    return None if course is None or course.is_workbook else course


def existing(given: Path | None) -> Path:
    if given and not workbook.is_folder_of_copies(given):
        hint = f"yours are in {found.resolve()}." if (found := find()) else "check the name of the folder."
        raise LabError(f"there are no copies of the labs in {given}.", hint=hint)
    if folder := given or find(named_course()):
        return folder
    raise _moved() or LabError("you have no copies of the labs yet.", hint="the command `start` makes them.")


@contextmanager
def opened(given: Path | None) -> Iterator[Path]:
    """An existing folder of labs, with its course as the current one."""
    folder = existing(given)
    with courses.using(courses.place_of_labs(folder)):
        yield folder


def to_start(given: Path | None, course: Course | None) -> Path:
    """Only a course's first set of labs is made without being asked for."""
    if folder := given or find(course):
        return folder
    if course and not course.is_workbook:
        return usual(course)
    if (moved := _moved()) and _last() != USUAL_FOLDER.resolve() and not course:
        raise moved
    return USUAL_FOLDER


def remember(folder: Path) -> None:
    for pointer in (progress.home_of(courses.current()) / _POINTER, progress.home() / _LAST_POINTER):
        with suppress(OSError):  # the labs still work, from their own folder
            replace_whole(pointer, os.fsencode(folder.resolve()))


def _candidates(near: Iterable[Path | None], remembered: Path | None) -> Iterator[Path]:
    clone = os.environ.get(_CLONE_VARIABLE)
    here = courses.enclosing_labs() or (Path() if _is_whole_set(Path()) else None)
    every = (here, *near, remembered, clone and clone / USUAL_FOLDER)
    return (folder for folder in every if folder and workbook.is_folder_of_copies(folder))


def _is_whole_set(folder: Path) -> bool:
    """One lab that was downloaded, to hand it in, does not make Downloads a folder of labs."""
    labs = all_labs(courses.of_workbook())
    present = sum((folder / lab.notebook.name).exists() for lab in labs)
    return (folder / progress.FILE_NAME).exists() or 2 * present > len(labs)


def _remembered() -> Path | None:
    return _read(progress.home() / _POINTER)


def _last() -> Path | None:
    return _read(progress.home() / _LAST_POINTER) or _remembered()


def _read(pointer: Path) -> Path | None:
    try:
        return Path(os.fsdecode(pointer.read_bytes()))
    except OSError:
        return None


def _moved() -> LabError | None:
    hint = (
        f"name their new place with `start --folder`, or make a new set with `start --folder {USUAL_FOLDER}`."
    )
    last = _last()
    is_gone = last and not workbook.is_folder_of_copies(last)
    return LabError(f"your labs are no longer in {last}.", hint=hint) if is_gone else None
