"""A course's labs, and opening a workspace in a lab's starting state."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from random import Random
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from labutils.course import course_data, course_files, courses, notebook_files, parts
from labutils.course.course_folder import Course
from labutils.course.datasets import SHOWN_SEED
from labutils.course.toml_files import located
from labutils.errors import LabError, did_you_mean, listed
from labutils.loading import script_files
from labutils.storage.platforms import PLATFORMS
from labutils.workspace import Workspace

NOW = datetime(2025, 6, 2, 9, 0)
"""Every lab's clock stands still here, so that its outputs repeat."""


class LabSettings(BaseModel):
    """A lab's table in course.toml."""

    model_config = ConfigDict(extra="forbid")

    starts_as: str | None = None
    """A lab of the workbook, whose platform, data and state come first."""
    platform: str | None = None
    data: tuple[str, ...] = ()
    state: tuple[str, ...] = ()
    """SQL files and Python functions, which run in order."""
    exercise_state: tuple[str, ...] | None = None
    """What the checker runs instead, where `state` is slow to build things that few exercises need."""
    logs: tuple[str, ...] = ()
    """The tables that record every run, and so grow when a cell is run twice."""
    topic: str = ""
    """The heading that it stands under on the map."""
    chapters: dict[str, str] = {}
    skills: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True, eq=False)
class Lab:
    course: Course
    name: str
    platform: str
    settings: LabSettings
    base: "Lab | None"

    @property
    def notebook(self) -> Path:
        return self.course.folder / f"{self.name}.ipynb"

    @property
    def short(self) -> str:
        """Its number, if its name starts with one that no other lab has, or else its name."""
        number = short_name(self.name)
        return number if len(_numbered(self.course, number)) == 1 else self.name

    def start(self, folder: Path, seed: int = SHOWN_SEED, *, for_exercises: bool = False) -> Workspace:
        """A new workspace in `folder`, in this lab's starting state."""
        ws = open_repeatable(folder, self.platform)
        try:
            self._prepare(ws, seed, for_exercises)
        except BaseException:
            ws.close()
            raise
        return ws

    def _prepare(self, ws: Workspace, seed: int, for_exercises: bool) -> None:
        if self.base:
            self.base._prepare(ws, seed, for_exercises=False)
        for dataset in self.settings.data:
            self._put(ws, dataset, seed)
        smaller = self.settings.exercise_state if for_exercises else None
        for step in self.settings.state if smaller is None else smaller:
            if step.endswith(".sql"):
                _run_script(ws, self.course.folder / step)
            else:
                self.course.call(step, ws)

    def _put(self, ws: Workspace, dataset: str, seed: int) -> None:
        for path, content in course_data.files(self.course, dataset, seed).items():
            try:
                ws.lake.write(path, content)
            except LabError as error:
                file = self.course.file
                raise located(error, file.path, file.line_of(("labs", self.name, "data"))) from None


def all_labs(course: Course | None = None) -> tuple[Lab, ...]:
    """Without those whose settings are faulty."""
    return tuple(parts.without_faults(read_labs(course or courses.current())).values())


def lab_named(name: str, course: Course | None = None) -> Lab:
    """A lab by its name or its number."""
    course = course or courses.current()
    labs = read_labs(course)
    if lab := labs.get(name.removesuffix(".ipynb")):
        return parts.required(lab)
    if len(numbered := _numbered(course, name) if name else []) > 1:
        raise LabError(f"more than one lab has the number {name}.", hint=f"choose {listed(numbered, 'or')}.")
    if numbered:
        return parts.required(labs[numbered[0]])
    hint = did_you_mean(name, labs) or f"choose {listed(labs, 'or')}."
    raise LabError(f"there is no lab called {name}.", hint=hint)


@lru_cache(maxsize=8)
def read_labs(course: Course) -> dict[str, Lab | LabError]:
    return parts.read_each(course.manifest.labs, lambda name: _lab(course, name))


def open_repeatable(folder: Path, platform: str | None = None) -> Workspace:
    random = Random(0)
    return Workspace(
        folder, platform, clock=lambda: NOW, ids=lambda: UUID(int=random.getrandbits(128), version=4)
    )


def _numbered(course: Course, number: str) -> list[str]:
    return [name for name in course.manifest.labs if short_name(name).lstrip("0") == number.lstrip("0")]


def _lab(course: Course, name: str) -> Lab:
    file, keys = course.file, ("labs", name)
    settings = file.validated(LabSettings, *keys)
    if not (notebook := course.folder / f"{name}.ipynb").is_file() or notebook.parent != course.folder:
        raise file.fault(keys, f"there is no notebook called {name}.ipynb beside this file.")
    notebook_files.require_notebook(notebook)
    for key, steps in (("state", settings.state), ("exercise_state", settings.exercise_state or ())):
        if fault := next(filter(None, (_fault_of_step(course, step) for step in steps)), None):
            raise file.fault((*keys, key), fault)
    if missing := [each for each in settings.data if not course_data.exists(course, each)]:
        name = re.split(r"[/\\]", missing[0].strip("/\\"))[-1]
        hint = f'put its files in {course_data.FOLDER_NAME}/{name}/, and write just "{name}".'
        raise file.fault((*keys, "data"), f"there is no data called {missing[0]}.", hint)
    if unknown := [skill for skill in settings.skills if skill not in course.manifest.exam.all_skills]:
        raise file.fault((*keys, "skills"), f"[exam.skills] has no {unknown[0]}.")
    if settings.starts_as and course.is_workbook:
        raise file.fault((*keys, "starts_as"), "only a lab of another course can have starts_as.")
    try:
        base = lab_named(settings.starts_as, courses.of_workbook()) if settings.starts_as else None
    except LabError as error:
        raise file.fault((*keys, "starts_as"), error.cause, error.hint) from None
    if base and settings.platform:
        raise file.fault((*keys, "platform"), "a lab with starts_as has that lab's platform.")
    platform = base.platform if base else settings.platform or ""
    if platform not in PLATFORMS:
        raise file.fault((*keys, "platform"), f"the platform must be {listed(PLATFORMS, 'or')}.")
    return Lab(course, name, platform, settings, base)


def file_of_step(step: str) -> str | None:
    """None for a function of an installed module."""
    source = step if step.endswith(".sql") else step.rpartition(":")[0]
    return source if source.endswith((".sql", ".py")) else None


def short_name(name: str) -> str:
    number = re.match(r"\d+(?=[ _-])", name)
    return number[0] if number else name


def _fault_of_step(course: Course, step: str) -> str | None:
    if file := file_of_step(step):
        if re.search(r"[\\\x00-\x1f]", file):  # TOML reads \t as a tab
            return "write a path with /, which works on every system, and not with \\."
        is_inside = not Path(file).is_absolute() and ".." not in Path(file).parts
        if is_inside and any(map(course_files.is_stray, Path(file).parts)):
            return f"{file} has the name of a hidden file or a backup, which are no part of a course."
        return None if is_inside and (course.folder / file).is_file() else f"the course has no file {file}."
    # The module is not imported: reading a course, which may be a learner's, must run no code.
    has_module = step.rpartition(":")[0]
    return None if has_module else f"{step} must be FILE.sql, FILE.py:FUNCTION or MODULE:FUNCTION."


def _run_script(ws: Workspace, file: Path) -> None:
    script = script_files.read(file)
    try:
        ws.sql(script)
    except LabError as error:
        raise located(error, file, error.line) from None
    if ws.session.in_transaction:
        raise located(LabError("it leaves a transaction open.", hint="end it with COMMIT."), file)
