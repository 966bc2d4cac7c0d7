"""An exercise's TOML file, as docs/writing-labs.md describes. The prompt and starter are in the notebook."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from labutils.course import course_files, courses, parts
from labutils.course.course_folder import Course, line_in
from labutils.course.toml_files import Keys, TomlFile, described
from labutils.errors import LabError, did_you_mean

FOLDER_NAME = "exercises"
BLANK = "____"
"""What a starter has where the learner must write."""
NAME = r"\w[\w-]*"
_PYTHON_FILE = "<exercise>"


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Probe(_Part):
    """One thing that is looked at after the answer has run. With no source, it is the answer's own result."""

    about: str
    sql: str | None = None
    files: str | None = None
    """A lake folder, whose files are counted by folder."""
    before: str = ""
    """Python that runs first, with the workspace as `ws`."""
    user: str | None = None
    """Who runs `sql`, in a session of their own. With none, the owner does."""
    ordered: bool = False
    fails_with: int | None = None
    """The error number that `sql` must give."""
    feedback: str | None = None


def _pairs(table: object) -> object:
    """An exercise is a key of caches, so it cannot hold a dictionary."""
    return tuple(table.items()) if isinstance(table, dict) else table


class Rerun(_Part):
    """A further run of the same answer, after which the probes are read again."""

    when: str
    before: str = ""
    """Python that changes the sources first, with the workspace as `ws`."""
    parameters: Annotated[tuple[tuple[str, str | bool | int | float], ...], BeforeValidator(_pairs)] = ()
    """The values that a pipeline is run with."""
    fails: bool = False
    """Whether this run must end in an error, for the solution's reason. The probes then see what it left."""


class WrongAnswer(_Part):
    """A typical mistake. Any answer with the same outcome gets its feedback."""

    answer: str
    feedback: str
    error: str | None = None
    """If given, any answer whose error has this text counts as the same mistake."""


class Exercise(_Part):
    name: str
    lab: str
    number: int
    language: Literal["tsql", "usql", "pipeline", "dataflow", "powerquery", "python", "think"] = "tsql"
    setup: str = ""
    """T-SQL that takes the lab's starting state to this exercise's."""
    before: str = ""
    """Python that runs after that, for what T-SQL cannot do."""
    may_clear: tuple[str, ...] = ()
    """The tables and lake folders that an answer is free to empty, drop or change."""
    solution: str = ""
    """Only a pack without answers has none."""
    explanation: str = ""
    hints: tuple[str, ...] = ()
    probes: tuple[Probe, ...] = Field((Probe(about="your result"),), alias="probe")
    user: str | None = None
    """Who runs the answer. With none, the owner does."""
    reruns: tuple[Rerun, ...] = Field((), alias="rerun")
    wrong_answers: tuple[WrongAnswer, ...] = Field((), alias="wrong")

    @model_validator(mode="after")
    def _one_source_each(self) -> Self:
        if any(probe.sql and probe.files for probe in self.probes):
            raise ValueError("a probe has either sql or files")
        if self.language != "pipeline" and any(rerun.parameters for rerun in self.reruns):
            raise ValueError("only the rerun of a pipeline has parameters")
        return self


def all_exercises(course: Course | None = None) -> tuple[Exercise, ...]:
    """In the order of the course, and without those whose files are faulty."""
    course = course or courses.current()
    found = parts.without_faults(read_exercises(course)).values()
    places = {name: place for place, name in enumerate(course.manifest.labs)}
    return tuple(sorted(found, key=lambda exercise: (places[exercise.lab], exercise.number)))


def exercises_of(lab: str) -> list[Exercise]:
    return [exercise for exercise in all_exercises() if exercise.lab == lab]


def exercise_named(name: str, course: Course | None = None) -> Exercise:
    by_name = read_exercises(course or courses.current())
    if name not in by_name:
        hint = did_you_mean(name, by_name) or "%progress LAB lists them."
        raise LabError(f"there is no exercise called {name}.", hint=hint)
    return parts.required(by_name[name])


def file_of(exercise: Exercise) -> TomlFile:
    return TomlFile.read(path_of(exercise.name, courses.current()))


def path_of(name: str, course: Course) -> Path:
    return course.folder / FOLDER_NAME / f"{name}.toml"


def run_python(exercise: Exercise, source: str, names: dict[str, Any]) -> None:
    """Run a part of the exercise. A LabError passes as it is, since the answer may have caused it."""
    try:
        exec(compile(source, _PYTHON_FILE, "exec"), names)
    except LabError:
        raise
    except (Exception, SystemExit) as error:
        raise BrokenExercise.of(exercise, source, error) from None


class BrokenExercise(LabError):
    """A fault of the exercise's own code, which says nothing about an answer."""

    @classmethod
    def of(cls, exercise: Exercise, source: str, error: BaseException) -> Self:
        cause = described(error)
        line = line_in(_PYTHON_FILE, error) or cause.line
        keys = next((keys for keys, text in _scripts(exercise) if text == source), ())
        try:
            file = file_of(exercise)
        except LabError:  # it has been deleted since, or was never a file
            return cls(cause.message, hint=cause.hint, kind=cause.kind)
        fault = file.fault_in_code(keys, LabError(cause.message, cause.number, cause.hint, line))
        return cls(fault.message, hint=fault.hint, kind=cause.kind)


def _scripts(exercise: Exercise) -> Iterator[tuple[Keys, str]]:
    yield from (((key,), getattr(exercise, key)) for key in ("setup", "before", "solution"))
    yield from ((("probe", at, "before"), each.before) for at, each in enumerate(exercise.probes))
    yield from ((("rerun", at, "before"), each.before) for at, each in enumerate(exercise.reruns))
    yield from ((("wrong", at, "answer"), each.answer) for at, each in enumerate(exercise.wrong_answers))


@lru_cache(maxsize=8)
def read_exercises(course: Course) -> dict[str, Exercise | LabError]:
    paths = sorted((course.folder / FOLDER_NAME).glob("*.toml"))
    by_name = {path.stem: path for path in paths if not course_files.is_stray(path.name)}
    return parts.read_each(by_name, lambda name: _exercise(course, TomlFile.read(by_name[name])))


def _exercise(course: Course, file: TomlFile) -> Exercise:
    if file.content.get("name", file.path.stem) != file.path.stem:
        raise file.fault(["name"], "an exercise has the name of its file.", "take this line out.")
    exercise = file.validated(Exercise, name=file.path.stem)
    if not re.fullmatch(NAME, exercise.name):
        raise file.fault([], "an exercise's name can have only letters, digits, _ and -.", "rename the file.")
    if course.manifest.answers and not exercise.solution:
        raise file.fault(["solution"], "solution is missing.")
    if exercise.lab not in course.manifest.labs:
        hint = did_you_mean(exercise.lab, course.manifest.labs)
        raise file.fault(["lab"], f"{courses.FILE_NAME} has no lab called {exercise.lab}.", hint)
    return exercise
