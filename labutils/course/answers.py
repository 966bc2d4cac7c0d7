"""The text of each answer that has been checked, kept as plain files beside the progress file.

NAME.txt is the cell as it was last checked, and NAME.passed.txt as it last passed.
"""

from collections.abc import Iterable
from pathlib import Path

from labutils.course import progress, workbook
from labutils.course.checker import Status
from labutils.course.exercises import BLANK, Exercise, all_exercises
from labutils.course.keeping import replace_whole, set_aside
from labutils.course.labs import Lab

FOLDER_NAME = "answers"


def record(name: str, status: Status, cell: str) -> None:
    """The text goes first, so that no crash can leave a pass without its answer."""
    if status is Status.NOT_ATTEMPTED:
        return
    passed, latest = _files(name, Path())
    with progress.locked(progress.file()):
        for file in (passed, latest) if status is Status.PASSED else (latest,):
            if cell:  # a widget's callback can check an answer with no cell running
                replace_whole(file, cell.encode(errors="replace"))
    progress.record(name, status)


def kept(exercise: Exercise, labs: Path) -> str | None:
    """The answer that passed, or else the last one that was checked."""
    file = next(filter(Path.is_file, _files(exercise.name, labs)), None)
    return file.read_text(encoding="utf-8-sig", errors="replace") if file else None


def find(exercise: Exercise, labs: Path) -> str | None:
    """As `kept`, or else from the lab's copies, newest first. Version 0.1 kept answers only there."""
    if text := kept(exercise, labs):
        return text
    copies = sorted(labs.glob(f"{exercise.lab}*.ipynb"), key=lambda path: -path.stat().st_mtime)
    found = (cell.source for path in copies for cell in _cells(path) if _answers(cell, exercise))
    return next(found, None)


def lost(labs: Path) -> list[Exercise]:
    """The exercises that were passed, but whose answers are nowhere to be found."""
    statuses = progress.read(labs)
    return [e for e in all_exercises() if statuses.get(e.name) is Status.PASSED and not find(e, labs)]


def of_lab(lab: Lab, labs: Path, in_copies_too: bool = False) -> dict[str, str]:
    """By exercise. A copy's answer counts only if the progress shows that it was checked."""
    checked = progress.read(labs) if in_copies_too else {}
    exercises = (exercise for exercise in all_exercises() if exercise.lab == lab.name)
    texts = {e.name: find(e, labs) if e.name in checked else kept(e, labs) for e in exercises}
    return {name: text for name, text in texts.items() if text}


def forget(names: Iterable[str], labs: Path) -> None:
    """The results are removed, and the files only renamed."""
    names = list(names)
    progress.forget(names, labs)
    for file in (file for name in names for file in _files(name, labs)):
        set_aside(file, "before-reset")


def _files(name: str, labs: Path) -> tuple[Path, Path]:
    folder = progress.file(labs).parent / FOLDER_NAME
    return folder / f"{name}.passed.txt", folder / f"{name}.txt"


def _cells(notebook: Path) -> list[workbook.Cell]:
    try:
        return workbook.cells_in(notebook)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # whatever it is, it is no notebook


def _answers(cell: workbook.Cell, exercise: Exercise) -> bool:
    return workbook.exercise_name_in(cell) == exercise.name and BLANK not in cell.source
