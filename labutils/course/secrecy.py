"""What must be true of a pack without answers: nothing in it gives one away."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from labutils.course import comments, course_data, courses, exercises, no_answers, pack_contents, workbook
from labutils.course.course_folder import Course
from labutils.course.exercises import BLANK, Exercise, all_exercises, file_of
from labutils.course.findings import Faults
from labutils.course.labs import all_labs
from labutils.course.notebook_files import in_cell
from labutils.course.pack_contents import Contents
from labutils.course.toml_files import located
from labutils.errors import LabError

_FILLED_CHOICE = re.compile(r"^\W*choice\W+[^\W_]\b", re.IGNORECASE | re.MULTILINE)


def faults(course: Course) -> Faults:
    files = no_answers.files(course)
    yield from _of_judging_files(course, files)
    yield from _of_choices(course)
    solutions = {each.name: _spellings(each) for each in all_exercises(course)}
    for place, text in _texts(course, files):
        squeezed = _squeezed(text)
        for name, spellings in solutions.items():
            if any(spelling in squeezed for spelling in spellings):
                hint = "take it out, or get to the same state in another way, such as by loading a file."
                yield located(LabError(f"this holds the solution of {name}.", hint=hint), place)


def _of_judging_files(course: Course, files: Contents) -> Faults:
    """The exercises' files, generators and second sets, also through a link or in a full pack."""
    own = [course_data.sources(course, name) for name in pack_contents.own_datasets(course)]
    paths = [course.folder / exercises.FOLDER_NAME]
    paths += (path for each in own for path in (each.generator, each.second))
    secret = [path.resolve() for path in paths]
    for name, content in files.items():
        if any(map((course.folder / name).resolve().is_relative_to, secret)) or _is_pack(content):
            hint = "take it out of `include`, `state` and the data. Put what learners need in another file."
            yield LabError(f"{course.folder / name} would give answers away.", hint=hint)


def _is_pack(content: bytes) -> bool:
    try:
        with ZipFile(BytesIO(content)) as archive:
            return any(PurePosixPath(name).name == courses.FILE_NAME for name in archive.namelist())
    except (BadZipFile, ValueError, NotImplementedError):
        return False


def _of_choices(course: Course) -> Faults:
    """A starter whose reason is blank does not pass, whatever its choice."""
    for lab in all_labs(course):
        for at, cell in enumerate(workbook.cells_of(lab)):
            is_thought = workbook.exercise_name_in(cell) and cell.source.lstrip().startswith("%%think")
            if is_thought and _FILLED_CHOICE.search(cell.source):
                fault = LabError("the starter's choice is filled in.", hint=f"write `Choice: {BLANK}`.")
                yield in_cell(fault, lab.notebook, at)


def _texts(course: Course, files: Contents) -> Iterator[tuple[str, str]]:
    """Each with its place."""
    for name, content in files.items():
        if name.lower().endswith(".ipynb"):
            text = "\n".join(cell.source for cell in workbook.cells_from(content))
        else:
            text = content.replace(b"\0", b"").decode(errors="ignore")  # enough to search UTF-16 too
        yield str(course.folder / name), text
    yield str(course.file.path), "\n".join(_strings_in(course.file.content))
    for lab in all_labs(course):
        yield from ((f"{lab.notebook}, cell {at + 1}", c.source) for at, c in no_answers.cells(lab).items())
    for exercise in all_exercises(course):
        for key, script in no_answers.scripts(exercise).items():
            file = file_of(exercise)
            yield f"{file.path}, line {file.line_of([key])}", script


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
    else:
        yield str(value)


def _spellings(exercise: Exercise) -> set[str]:
    """A copy of the solution may lack its comments."""
    texts = [exercise.solution]
    with suppress(LabError, SyntaxError):
        if strip := {"tsql": comments.out_of_sql, "python": comments.out_of_python}.get(exercise.language):
            texts.append(strip(exercise.solution))
    return {*map(_squeezed, texts)} - {""}


def _squeezed(text: str) -> str:
    """Only ASCII is compared, which is the same in every encoding."""
    return re.sub(r"[^!-~]|;", "", text).lower()
