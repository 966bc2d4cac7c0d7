"""What goes into a course's pack: only what its labs use, with or without the answers."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from labutils.course import course_data, course_files, courses, exercises, workbook
from labutils.course.course_folder import Course
from labutils.course.datasets import SHOWN_SEED
from labutils.course.exercises import Exercise, all_exercises
from labutils.course.labs import Lab, all_labs, file_of_step
from labutils.course.toml_files import TomlFile
from labutils.errors import LabError
from labutils.storage.disk_names import meant

Contents = dict[str, bytes]
"""By each file's path in the course."""

_NEEDED_TO_RUN = ("lab", "number", "language", "setup", "before", "user")
"""An exercise's keys in a pack without answers. Any key that is added later stays out unless it is listed."""


def with_answers(course: Course) -> Contents:
    own = (course_data.sources(course, name) for name in _datasets(course))
    paths = [course.file.path, *(path for sources in own for path in sources)]
    paths += (exercises.path_of(name, course) for name in exercises.read_exercises(course))
    return _read(course, paths) | shared(course) | _notebooks(course)


def without_answers(course: Course) -> Contents:
    """Enough to run each answer on the data shown, and nothing to judge it by."""
    if not course.manifest.answers:
        return with_answers(course)
    if "answers" in course.file.content:
        raise course.file.fault(["answers"], "answers is set by `course pack`.", "take this line out.")
    extra = shared(course)
    _refuse_judging_files(course, extra)
    contents = extra | _notebooks(course) | _shown_data(course)
    contents[courses.FILE_NAME] = f"answers = false\n{course.file.text}".encode()
    for exercise in all_exercises(course):
        contents[f"{exercises.FOLDER_NAME}/{exercise.name}.toml"] = _bare(course, exercise)
    return contents


def shared(course: Course) -> Contents:
    """The files that every pack has as they were written."""
    return _states(course) | included(course)


def included(course: Course) -> Contents:
    """The files that go beside the learner's notebooks."""
    named = {Path(name) for name in course.manifest.include}
    own = {courses.FILE_NAME, *(f"{name}.ipynb" for name in course.manifest.labs)}
    names = (name for name in course_files.below(course.folder) if name not in own)
    return _read(
        course, (course.folder / name for name in names if named & {Path(name), *Path(name).parents})
    )


def _refuse_judging_files(course: Course, contents: Contents) -> None:
    own = (course_data.sources(course, name) for name in _datasets(course))
    secret = [
        course.folder / exercises.FOLDER_NAME,
        *(p for each in own for p in (each.generator, each.second)),
    ]
    for name in contents:
        if any((course.folder / name).is_relative_to(path) for path in secret):
            hint = "take it out of `include` and `state`, and put what learners need in another file."
            raise LabError(f"{course.folder / name} would give answers away.", hint=hint)


def _bare(course: Course, exercise: Exercise) -> bytes:
    written = TomlFile.read(exercises.path_of(exercise.name, course)).content
    # JSON's strings and numbers are TOML's too, except that TOML takes DEL only as an escape.
    lines = (
        f"{key} = {json.dumps(written[key], ensure_ascii=False)}\n"
        for key in _NEEDED_TO_RUN
        if key in written
    )
    return "".join(lines).replace("\x7f", "\\u007f").encode()


def _datasets(course: Course) -> list[str]:
    named = {name for lab in all_labs(course) for name in lab.settings.data}
    return sorted(name for name in named if course_data.sources(course, name).exist)


def _shown_data(course: Course) -> Contents:
    return {
        f"{course_data.FOLDER_NAME}/{name}/{path}": content
        for name in _datasets(course)
        for path, content in course_data.files(course, name, SHOWN_SEED).items()
    }


def _states(course: Course) -> Contents:
    def steps(lab: Lab) -> Iterator[str]:
        return filter(None, map(file_of_step, (*lab.settings.state, *(lab.settings.exercise_state or ()))))

    return _read(course, (course.folder / file for lab in all_labs(course) for file in steps(lab)))


def _notebooks(course: Course) -> Contents:
    """Learners' copies have no outputs, so a pack needs none."""
    import nbformat

    return {
        lab.notebook.name: nbformat.writes(workbook.without_outputs(lab, solved=False)).encode()
        for lab in all_labs(course)
    }


def _read(course: Course, paths: Iterable[Path]) -> Contents:
    """A folder stands for all that is in it."""
    files = (each for path in paths for each in (path, *(path / name for name in course_files.below(path))))
    return {
        meant(file.relative_to(course.folder).as_posix()): file.read_bytes()
        for file in files
        if file.is_file()
    }
