"""A course is a folder with a course.toml. The workbook's own is read like any other."""

import re
import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from labutils.course import course_files, shipped
from labutils.course.course_files import Stamp
from labutils.course.toml_files import TomlFile, described, located
from labutils.errors import LabError


class Exam(BaseModel):
    """The exam whose skills the labs practise."""

    model_config = ConfigDict(extra="forbid")

    name: str = "Exam"
    about: str = ""
    skills: dict[str, dict[str, str]] = {}
    """By area, and then by the key that labs name it with."""
    gaps: dict[str, str] = {}
    """What the labs leave out of a skill that they practise."""

    @property
    def all_skills(self) -> dict[str, str]:
        return {key: skill for area in self.skills.values() for key, skill in area.items()}

    @model_validator(mode="after")
    def _gaps_are_of_skills(self) -> Self:
        if unknown := [key for key in self.gaps if key not in self.all_skills]:
            raise ValueError(f"it has a gap for {unknown[0]}, but no such skill")
        return self


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    title: str
    answers: bool = True
    """False in a pack that was made without them."""
    include: tuple[str, ...] = ()
    """Files and folders that go beside each learner's notebooks."""
    courses: dict[str, str] = {}
    """The other courses whose ground the labs go over."""
    exam: Exam = Exam()
    tracks: dict[str, Any] = {}
    labs: dict[str, Any]
    """Each lab and track is checked on its own, so that a fault in one leaves the others working."""

    @field_validator("name")
    @classmethod
    def _is_fit_for_a_folder(cls, name: str) -> str:
        if not re.fullmatch("[a-z0-9][a-z0-9-]*", name):
            raise ValueError('it can have only a to z, digits and -, as in "sales-101"')
        return name


@dataclass(frozen=True, eq=False)
class Course:
    """As its files stood at one time. After an edit, loading the folder gives another."""

    folder: Path
    file: TomlFile
    manifest: Manifest
    changed_at: float
    """When any of its files last changed, in seconds since 1970."""

    @property
    def is_workbook(self) -> bool:
        return self.folder == shipped.folder("notebooks")

    def call(self, reference: str, argument: object) -> Any:
        """Call `file.py:name` in a file of the course, or `package.module:name`."""
        source, _, name = reference.rpartition(":")
        if not source.endswith(".py"):
            try:
                module = import_module(source)
            except (ImportError, TypeError) as error:
                cause = f"the Python module {source} cannot be imported: {error}"
                raise located(LabError(cause), self.file.path) from None
            return _function(vars(module), name, source)(argument)
        file = self.folder / source
        try:
            return _function(runpy.run_path(str(file)), name, source)(argument)
        except (Exception, SystemExit) as error:
            raise located(described(error), file, line_in(str(file), error)) from None


def read(folder: Path) -> Course:
    """The same object as last time, unless a file has changed. So it can be the key of a cache."""
    return _read(folder.resolve(), course_files.stamps(folder))


def line_in(file: str, error: BaseException) -> int | None:
    """The line of a Python file at which an error arose."""
    if isinstance(error, SyntaxError) and error.filename == file:
        return error.lineno
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame.lineno for frame in frames if frame.filename == file), None)


@lru_cache(maxsize=8)
def _read(folder: Path, stamps: frozenset[Stamp]) -> Course:
    file = TomlFile.read(folder / course_files.MANIFEST)
    changed_at = max((stamp.changed_at for stamp in stamps), default=0)
    return Course(folder, file, file.validated(Manifest), changed_at)


def _function(names: dict[str, Any], name: str, source: str) -> Callable[[object], Any]:
    if not callable(found := names.get(name)):
        raise LabError(f"{source} has no function called {name}.")
    function: Callable[[object], Any] = found
    return function
