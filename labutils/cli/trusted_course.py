"""The course by which learners' work is judged. A course is code, so it is never one that they handed in."""

import os
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labutils.course import courses, packs
from labutils.course.course_folder import Course
from labutils.errors import LabError


def add_option(command: ArgumentParser, meaning: str) -> None:
    command.add_argument("--course", metavar="DIR", help=f"{meaning} (the workbook)")


@contextmanager
def opened(option: str | None) -> Iterator[Course]:
    """Never that of the current folder unasked, since this may be a learner's folder."""
    named = option or os.environ.get(courses.VARIABLE)
    if named:
        _require_instructors(named)
    elif courses.place().resolve() != courses.of_workbook().folder:
        hint = "name your own with --course DIR, or the workbook's with --course workbook."
        raise LabError(
            "this folder has a course of its own, which is not used unless you name it.", hint=hint
        )
    with packs.opened(named or courses.of_workbook().folder) as course, courses.using(course.folder):
        yield course


def _require_instructors(named: str) -> None:
    given, shipped = Path(named), courses.shipped_by_name().get(named)
    if courses.is_kept_in(given):
        hint = "name the course's own folder, or its pack."
        raise LabError(f"{named} is a folder of labs, whose course a learner can change.", hint=hint)
    is_also_here = given.is_file() or (given / courses.FILE_NAME).is_file()
    if shipped and is_also_here and given.resolve() != shipped.resolve():
        raise LabError(
            f"{named} is both a course that comes with the workbook and one in this folder.",
            hint=f"write ./{named} if that one is yours, or else {shipped}.",
        )
