"""The labs' notebooks, as they are shipped and as they are handed out."""

import json
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from labutils.course import courses
from labutils.course.exercises import NAME, Exercise, read_exercises
from labutils.course.labs import Lab
from labutils.storage.my_files import MY_FILES

_EXERCISE_CELL = re.compile(
    rf"""\A\s*%%\w+ .*--exercise[ =]+({NAME})|^check\(\s*["']({NAME})["']\s*,""", re.MULTILINE
)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_DEFAULTS: dict[str, object] = {"editable": True, "tags": [], "raw_mimetype": ""}


class Cell(NamedTuple):
    cell_type: str
    source: str
    id: str = ""
    """A copy keeps it, however the cell is edited or moved."""
    tags: tuple[str, ...] = ()


def is_originals(folder: Path) -> bool:
    return (folder / courses.FILE_NAME).is_file()


def is_folder_of_copies(folder: Path) -> bool:
    """Of any course."""
    copies = (folder / f"{name}.ipynb" for name in courses.of_workbook().manifest.labs)
    return not is_originals(folder) and (courses.is_kept_in(folder) or any(map(Path.exists, copies)))


def my_files_folder(notebooks: Path) -> Path:
    """For the notebooks in this folder. One that has been moved into a subfolder shares that of the labs."""
    above = (folder for folder in (notebooks, *notebooks.parents) if (folder / MY_FILES).is_dir())
    return next(filter(is_folder_of_copies, above), notebooks) / MY_FILES


def cells_of(lab: Lab) -> list[Cell]:
    return cells_in(lab.notebook)


def cells_in(notebook: Path) -> list[Cell]:
    return cells_from(notebook.read_bytes())


def cells_from(notebook: str | bytes) -> list[Cell]:
    return [
        Cell(
            cell["cell_type"],
            "".join(cell["source"]),
            cell.get("id", ""),
            (*cell.get("metadata", {}).get("tags", ()),),
        )
        for cell in json.loads(notebook)["cells"]
    ]


def is_demonstration(cell: Cell) -> bool:
    """Any code cell but an exercise, which changes nothing in the lab's workspace."""
    return cell.cell_type == "code" and not exercise_name_in(cell)


def read(lab: Lab) -> Any:
    """The whole notebook, to change or to run."""
    return notebook_from(lab.notebook.read_bytes())


def notebook_from(content: bytes) -> Any:
    import nbformat  # it takes a second to import, which a lab's set-up cell should not pay

    with warnings.catch_warnings(action="ignore"):  # about cells' ids, which it puts right
        return nbformat.reads(content.decode(json.detect_encoding(content)), as_version=4)


def exercise_name_in(cell: Cell) -> str | None:
    match = _EXERCISE_CELL.search(cell.source) if cell.cell_type == "code" else None
    return match[1] or match[2] if match else None


def is_in_language(cell: Cell, exercise: Exercise) -> bool:
    magic = re.match(r"\s*%%(\w+)", cell.source)
    return exercise.language == (magic[1] if magic else "python")


def chosen(metadata: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults that JupyterLab adds to a cell that is seen in the property inspector."""
    return dict(item for item in metadata.items() if item not in _DEFAULTS.items())


def clear_outputs(notebook: Any) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    notebook.metadata.pop("widgets", None)  # their saved state is output too


def without_outputs(lab: Lab, solved: bool) -> Any:
    notebook = read(lab)
    clear_outputs(notebook)
    if notebook.metadata.get("kernelspec", {}).get("name") != _KERNEL["name"]:
        notebook.metadata.update(kernelspec=_KERNEL)  # learners do not have the author's own
    exercises = read_exercises(lab.course)
    for cell in notebook.cells if solved else ():
        if isinstance(exercise := exercises.get(exercise_name_in(cell) or ""), Exercise):
            cell.source = with_solution(cell.source, exercise)
    return notebook


def with_solution(cell: str, exercise: Exercise) -> str:
    starter = cell.strip().splitlines()
    if exercise.language != "python":
        return f"{starter[0]}\n{exercise.solution}"
    # The starter's imports stay, since its last line or a later cell may need them.
    own = exercise.solution.splitlines()
    imports = [line for line in starter if line.startswith(("from ", "import ")) and line not in own]
    return "\n".join([*imports, *own, "", "", starter[-1]])
