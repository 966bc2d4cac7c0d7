"""Finding a course: by its name, by its folder, or as the one that is current."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from labutils.course import course_files, course_folder, shipped
from labutils.course.course_files import KEPT_COURSE
from labutils.course.course_folder import Course
from labutils.errors import LabError, did_you_mean, listed

FILE_NAME = course_files.MANIFEST
VARIABLE = "LABUTILS_COURSE"
SOURCE = ".source"
"""In a kept course, the folder that it was copied from. While that is there, it is used instead."""

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_SETTLE = 60
_last_looks: dict[Path, tuple[Course, float]] = {}


def current() -> Course:
    return _lately_loaded(place().absolute())


def place() -> Path:
    """The folder that LABUTILS_COURSE names, or else the course or the labs that one is in."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    if Path(FILE_NAME).is_file():
        return Path()
    return enclosing_labs() or shipped.folder("notebooks")


def enclosing_labs() -> Path | None:
    """The learner's folder that one is in, at any depth, if it has a course of its own."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if is_kept_in(folder) and (folder == here or _is_own(folder / KEPT_COURSE)):
            return folder
        if (folder / course_files.PROGRESS).is_file():
            break
    return None


def is_kept_in(labs: Path) -> bool:
    return (labs / KEPT_COURSE / FILE_NAME).is_file()


def place_of_labs(labs: Path) -> Path:
    """A folder of labs that keeps no course holds the workbook's."""
    return labs if is_kept_in(labs) else shipped.folder("notebooks")


@contextmanager
def using(folder: Path) -> Iterator[Course]:
    """Make a course, or that of a learner's folder, the current one, here and in the programs that start."""
    _last_looks.clear()
    course, before = load(folder), os.environ.get(VARIABLE)
    os.environ[VARIABLE] = str(folder.resolve())
    try:
        yield course
    finally:
        del os.environ[VARIABLE]
        os.environ.update({VARIABLE: before} if before else {})


def of_workbook() -> Course:
    return _lately_loaded(shipped.folder("notebooks"))


def shipped_by_name() -> dict[str, Path]:
    own = shipped.folder("notebooks")
    return {"workbook": own, **{file.parent.name: file.parent for file in own.glob(f"*/{FILE_NAME}")}}


def find(text: str | Path) -> Course:
    """The course in a folder, or else the one of that name that comes with the workbook."""
    given, named = Path(text), shipped_by_name()
    if given.name == FILE_NAME and given.is_file():
        return load(given.parent)
    if (given / FILE_NAME).is_file() or is_kept_in(given):
        return load(given)
    if str(text) in named:
        return load(named[str(text)])
    hint = did_you_mean(str(text), named) or f"name a course's folder, or {listed(named, 'or')}."
    raise LabError(f"{text} is not a course, since there is no {given / FILE_NAME}.", hint=hint)


def load(folder: Path) -> Course:
    """The course in a folder, or the one that a learner's folder keeps."""
    if (folder / FILE_NAME).is_file():
        return course_folder.read(folder)
    if not is_kept_in(folder):
        raise LabError(f"{folder} is not a course, since it has no {FILE_NAME}.")
    kept = load(folder / KEPT_COURSE)
    with suppress(OSError):
        source = Path(os.fsdecode((kept.folder / SOURCE).read_bytes()))
        if (source / FILE_NAME).is_file() and (live := load(source)).manifest.name == kept.manifest.name:
            return live
    return kept


@lru_cache(maxsize=8)
def fingerprint(course: Course) -> str:
    """A digest of all that its starting states are made from, for the keys of a cache."""
    digest = sha256(of_workbook().file.text.encode())
    for name in course_files.below(course.folder):
        is_lab = "/" not in name and name.endswith((".ipynb", ".zip"))
        if not is_lab and not name.startswith("exercises/"):
            digest.update(os.fsencode(name) + sha256((course.folder / name).read_bytes()).digest())
    return digest.hexdigest()


def _lately_loaded(folder: Path) -> Course:
    """One check or one map asks for the course many times, and to load it is to list all its files.

    No person saves a file and runs a cell between two looks. A program could, so a course that has
    just been written is looked at every time.
    """
    if last := _last_looks.get(folder):
        course, looked_at = last
        is_settled = abs(time.time() - course.changed_at) > _SECONDS_TO_SETTLE
        if is_settled and time.monotonic() - looked_at < _SECONDS_BETWEEN_LOOKS:
            return course
    course = load(folder)
    _last_looks[folder] = course, time.monotonic()
    return course


def _is_own(path: Path) -> bool:
    """A course holds Python, so one that another user has left in a shared folder above is not taken."""
    return sys.platform == "win32" or path.stat().st_uid == os.getuid()
