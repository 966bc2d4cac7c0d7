"""What must be true of a course's files, as far as reading them can show."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from labutils.course import course_files, pack_contents, places, workbook
from labutils.course.course_folder import Course
from labutils.course.exercises import Exercise, exercises_of, file_of, read_exercises
from labutils.course.findings import Advice, Faults
from labutils.course.labs import Lab, read_labs
from labutils.course.notebook_files import in_cell
from labutils.course.thoughts import read_thought
from labutils.course.toml_files import located
from labutils.course.tracks import read_tracks
from labutils.course.workbook import Cell
from labutils.errors import LabError, did_you_mean, listed

_LINK = re.compile(r"""(?:\]\(|\bsrc=["'])([^)#"'\s]+)""")
_CHOICE = re.compile(r"\*\*(\w)\.\*\*")


def of_files(course: Course) -> Faults:
    """The labs, exercises and tracks that cannot be read, and so are left out of the course."""
    read = (*read_labs(course).values(), *read_exercises(course).values(), *read_tracks(course).values())
    yield from (each for each in read if isinstance(each, LabError))
    there = [Path(name) for name in course_files.below(course.folder)]
    for name in course.manifest.include:
        if not any(path.is_relative_to(name) for path in there):
            yield course.file.fault(["include"], f"the course has no file or folder called {name}.")
    used = {*pack_contents.included(course), *(f"{name}.ipynb" for name in course.manifest.labs)}
    for name in (path.name for path in there if path.match("[0-9]*.ipynb") and not path.parent.name):
        if name not in used:
            hint = f"if it is a lab, add [labs.{name.removesuffix('.ipynb')}] to course.toml."
            yield Advice.of(located(LabError("learners will not have it.", hint=hint), course.folder / name))


def of_notebook(lab: Lab) -> Faults:
    """It starts its own lab, and shows each of its exercises once and in order. Nothing runs."""
    cells, known = workbook.cells_of(lab), read_exercises(lab.course)
    code = [(at, cell) for at, cell in enumerate(cells) if cell.cell_type == "code"]
    if code and not {lab.name, lab.short} & set(places.labs_started_in(code[0][1])):
        yield in_cell(
            LabError(f'the first code cell must call start_lab("{lab.name}").'), lab.notebook, code[0][0]
        )
    shown: list[str] = []
    for at, name in ((at, name) for at, cell in code if (name := workbook.exercise_name_in(cell))):
        if name not in known:
            fault = LabError(f"there is no exercises/{name}.toml.", hint=did_you_mean(name, known))
            yield in_cell(fault, lab.notebook, at)
        elif isinstance(exercise := known[name], Exercise):
            yield from _of_cell(lab, at, cells, exercise, shown)
        shown.append(name)
    for exercise in exercises_of(lab.name):
        if exercise.name not in shown:
            yield file_of(exercise).fault(["lab"], f"{lab.notebook.name} has no cell for this exercise.")
    yield from _of_links(lab, cells)


def _of_cell(lab: Lab, at: int, cells: Sequence[Cell], exercise: Exercise, earlier: list[str]) -> Faults:
    def fault(message: str) -> LabError:
        return in_cell(LabError(message), lab.notebook, at)

    name, language = exercise.name, exercise.language
    if exercise.lab != lab.name:
        yield fault(f"exercises/{name}.toml says that its lab is {exercise.lab}.")
    elif name in earlier:
        yield fault(f"an earlier cell is for {name} too.")
    elif not workbook.is_in_language(cells[at], exercise):
        yield fault(f"the cell is not in the language that exercises/{name}.toml gives, which is {language}.")
    elif exercise.number != len(earlier) + 1:
        message = (
            f"it is exercise {len(earlier) + 1} in {lab.notebook.name}, but its number is {exercise.number}."
        )
        yield file_of(exercise).fault(["number"], message)
    if language == "think" and exercise.solution:
        offered = _CHOICE.findall(cells[at - 1].source) if at else []
        texts = [exercise.solution, *(wrong.answer for wrong in exercise.wrong_answers)]
        answered = sorted(read_thought(text).choice for text in texts)
        if offered and answered != sorted(offered):
            message = f"the prompt offers {listed(offered)}, and each needs one solution or [[wrong]] answer."
            yield file_of(exercise).fault(["wrong"], message)


def _of_links(lab: Lab, cells: Sequence[Cell]) -> Faults:
    course = lab.course
    left_behind = {*course_files.below(course.folder)} - {*pack_contents.included(course)}
    left_behind -= {f"{name}.ipynb" for name in course.manifest.labs}
    for at, cell in enumerate(cells):
        for link in _LINK.findall(cell.source) if cell.cell_type == "markdown" else ():
            if (name := Path(unquote(link)).as_posix()) in left_behind:
                fault = LabError(
                    f"learners will not have {name}.", hint="add it to `include` in course.toml."
                )
                yield Advice.of(in_cell(fault, lab.notebook, at))
