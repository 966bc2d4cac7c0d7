"""A pack without answers: enough to run each answer on the data shown, and nothing to judge it by.

It is built from lists of what may go in, so that a key which is added later stays out.
"""

from collections.abc import Callable
from importlib.util import decode_source
from typing import Any
from urllib.parse import unquote

from labutils.course import comments, course_data, courses, exercises, pack_contents, workbook
from labutils.course.course_folder import Course
from labutils.course.datasets import SHOWN_SEED
from labutils.course.exercises import Exercise, all_exercises
from labutils.course.labs import Lab, all_labs
from labutils.course.pack_contents import Contents
from labutils.course.toml_files import TomlFile, described, located
from labutils.errors import LabError
from labutils.loading import script_files

_KEYS_OF_EXERCISE = ("lab", "number", "language", "user")
_SCRIPTS_OF_EXERCISE: dict[str, Callable[[str], str]] = {
    "setup": comments.out_of_sql,
    "before": comments.out_of_python,
}
_METADATA_OF_NOTEBOOK = ("kernelspec", "language_info")
_METADATA_OF_CELL = ("tags", "slideshow", "editable", "deletable", "jupyter")


def contents(course: Course) -> Contents:
    import nbformat
    import tomlkit

    made = files(course)
    made[courses.FILE_NAME] = tomlkit.dumps({**course.file.content, "answers": False}).encode()
    for lab in all_labs(course):
        notebook = workbook.without_outputs(lab, solved=False)
        notebook.update(
            cells=[*cells(lab).values()], metadata=_only(notebook.metadata, _METADATA_OF_NOTEBOOK)
        )
        made[lab.notebook.name] = nbformat.writes(nbformat.from_dict(notebook)).encode()
    for exercise in all_exercises(course):
        written = TomlFile.read(exercises.path_of(exercise.name, course)).content
        kept = _only(written, _KEYS_OF_EXERCISE) | scripts(exercise)
        made[f"{exercises.FOLDER_NAME}/{exercise.name}.toml"] = tomlkit.dumps(kept).encode()
    return made


def files(course: Course) -> Contents:
    """The states, the data shown, and the files that go beside the notebooks."""
    made = {name: _state(course, name) for name in pack_contents.states(course)}
    made |= pack_contents.included(course)
    for dataset in pack_contents.own_datasets(course):
        shown = course_data.files(course, dataset, SHOWN_SEED).items()
        made |= {f"{course_data.FOLDER_NAME}/{dataset}/{path}": content for path, content in shown}
    return {
        name: _unrun(course, name, content) if name.lower().endswith(".ipynb") else content
        for name, content in made.items()
    }


def cells(lab: Lab) -> dict[int, Any]:
    """By their places in the author's notebook. They hold only what the author sees on a slide."""
    kept = {}
    for at, cell in enumerate(workbook.without_outputs(lab, solved=False).cells):
        if cell.cell_type != "code" and cell.metadata.get("slideshow", {}).get("slide_type") == "notes":
            continue
        if cell.cell_type == "markdown":
            cell.source = comments.out_of_markdown(cell.source)
        for name in [name for name in cell.get("attachments", ()) if name not in unquote(cell.source)]:
            del cell.attachments[name]
        cell.metadata = _only(cell.metadata, _METADATA_OF_CELL)
        kept[at] = cell
    return kept


def scripts(exercise: Exercise) -> dict[str, str]:
    """Those that make its starting state, by their keys."""
    kept = {}
    for key, without_comments in _SCRIPTS_OF_EXERCISE.items():
        try:
            kept[key] = without_comments(getattr(exercise, key))
        except (LabError, SyntaxError) as error:
            raise exercises.file_of(exercise).fault([key], described(error).message) from None
    return {key: script for key, script in kept.items() if script}


def _state(course: Course, name: str) -> bytes:
    file = course.folder / name
    try:
        if name.endswith(".sql"):
            return comments.out_of_sql(script_files.read(file)).encode()
        return comments.out_of_python(decode_source(file.read_bytes())).encode()
    except (LabError, SyntaxError, ValueError) as error:
        line = error.line if isinstance(error, LabError) else getattr(error, "lineno", None)
        raise located(described(error), file, line) from None


def _unrun(course: Course, name: str, content: bytes) -> bytes:
    """A notebook that is not a lab. Its metadata stays, since a pipeline that starts it may need that."""
    import nbformat

    try:
        notebook = workbook.notebook_from(content)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        raise located(LabError("it is damaged, or is not a notebook."), course.folder / name) from None
    workbook.clear_outputs(notebook)
    text: str = nbformat.writes(notebook)
    return text.encode()


def _only(table: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}
