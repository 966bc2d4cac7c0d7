"""The text of each answer that has been checked, kept as plain files beside the progress file.

NAME.txt is the cell as it was last checked, and NAME.passed.txt as it last passed.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from labutils.course import progress, workbook
from labutils.course.checker import Status
from labutils.course.exercises import BLANK, Exercise, all_exercises
from labutils.course.keeping import replace_whole, set_aside
from labutils.course.labs import Lab
from labutils.errors import LabError

FOLDER_NAME = "answers"


def record(name: str, status: Status, cell: str) -> None:
    """The text goes first, so that no crash can leave a pass without its answer."""
    if status is Status.NOT_ATTEMPTED:
        return
    if cell:  # a widget's callback can check an answer with no cell running
        passed, latest = _files(name, Path())
        with progress.locked(progress.file()):
            for file in (passed, latest) if status is Status.PASSED else (latest,):
                _write(file, cell)
    progress.record(name, status)


def of_lab(lab: Lab, labs: Path) -> dict[str, str]:
    """By exercise, the answer that passed, or else the last one that was checked."""
    names = (exercise.name for exercise in all_exercises() if exercise.lab == lab.name)
    files = {name: next(filter(Path.is_file, _files(name, labs)), None) for name in names}
    return {
        name: file.read_text(encoding="utf-8-sig", errors="replace") for name, file in files.items() if file
    }


def take_from_copies(labs: Path) -> None:
    """Version 0.1 kept an answer only in its notebook, where the next experiment would overwrite it."""
    with suppress(LabError):  # the map says what is wrong with the progress file
        statuses = progress.read(labs)
        for exercise in (exercise for exercise in all_exercises() if exercise.name in statuses):
            passed, latest = _files(exercise.name, labs)
            if not passed.exists() and not latest.exists() and (text := _in_copies(exercise, labs)):
                with progress.locked(progress.file(labs)):
                    _write(passed if statuses[exercise.name] is Status.PASSED else latest, text)


def lost(labs: Path) -> list[Exercise]:
    """The exercises that were passed by an answer that is not kept."""
    statuses = progress.read(labs)
    passed = (exercise for exercise in all_exercises() if statuses.get(exercise.name) is Status.PASSED)
    return [exercise for exercise in passed if not _files(exercise.name, labs)[0].exists()]


def forget(names: Iterable[str], labs: Path) -> None:
    """The results are removed, and the files only renamed."""
    names = list(names)
    progress.forget(names, labs)
    for file in (file for name in names for file in _files(name, labs)):
        set_aside(file, "before-reset")


def _files(name: str, labs: Path) -> tuple[Path, Path]:
    folder = progress.file(labs).parent / FOLDER_NAME
    return folder / f"{name}.passed.txt", folder / f"{name}.txt"


def _write(file: Path, cell: str) -> None:
    replace_whole(file, cell.encode(errors="replace"))


def _in_copies(exercise: Exercise, labs: Path) -> str | None:
    """From the lab's copy, or else from the newest of those that were set aside."""
    current = labs / f"{exercise.lab}.ipynb"
    earlier = sorted(labs.glob(f"{exercise.lab}.*.ipynb"), key=lambda path: -path.stat().st_mtime)
    cells = (cell for path in (current, *earlier) for cell in _cells(path))
    own = (cell.source for cell in cells if workbook.exercise_name_in(cell) == exercise.name)
    return next((text for text in own if BLANK not in text), None)


def _cells(notebook: Path) -> list[workbook.Cell]:
    try:
        return workbook.cells_in(notebook)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # whatever it is, it is no notebook
