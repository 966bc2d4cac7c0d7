"""A folder of copies of the labs, plain or solved. A copy that holds anyone's work is never overwritten.

Each copy is stamped with a digest of what it held when it was made. That tells both whether it has been
touched and whether the lab has changed since.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labutils.course import workbook
from labutils.course.keeping import replace_whole, set_aside
from labutils.course.labs import Lab, all_labs
from labutils.errors import LabError

_STAMP = "labutils"
# Our own stamp, and what JupyterLab rewrites on any save.
_NOT_WORK = {_STAMP, "kernelspec", "language_info"}


@dataclass(frozen=True)
class _Copy:
    digest: str = ""
    made_from: str = ""
    solved: bool | None = None
    lab: str = ""

    def is_behind(self, newest: str, solved: bool) -> bool:
        untouched = self.digest == self.made_from and self.solved is solved
        return not untouched and newest not in (self.made_from, self.digest)


@dataclass
class Update:
    added: list[Lab] = field(default_factory=list)
    upgraded: list[Lab] = field(default_factory=list)
    behind: list[Lab] = field(default_factory=list)
    """The labs whose copies are out of date, but were kept for the work in them."""


def holds_solutions(folder: Path) -> bool:
    """Going by most of its labs, since a learner may have copied one solved lab in among their own."""
    kinds = [_inspect(folder / lab.notebook.name).solved for lab in all_labs()]
    return kinds.count(True) > kinds.count(False)


def update(folder: Path, solved: bool) -> Update:
    """Add each lab that `folder` lacks, and bring each untouched copy up to date."""
    refuse_originals(folder)
    done = Update()
    for lab in all_labs():
        path, fresh = folder / lab.notebook.name, _fresh(lab, solved)
        found, newest = _inspect(path), _digest(fresh)
        if not path.exists():
            _write(fresh, path)
            done.added.append(lab)
        elif found.is_behind(newest, solved):
            done.behind.append(lab)
        elif found.made_from != newest:
            _write(fresh, path)
            done.upgraded.append(lab)
    return done


def is_behind(lab: Lab, folder: Path, solved: bool) -> bool:
    """Whether `folder` has an older copy of `lab` that an update would keep, for the work in it."""
    path = folder / lab.notebook.name
    return path.exists() and _inspect(path).is_behind(_digest(_fresh(lab, solved)), solved)


def retired(folder: Path) -> list[Path]:
    """The copies of labs that the course no longer has under that name."""
    others = set(folder.glob("*.ipynb")) - {folder / lab.notebook.name for lab in all_labs()}
    return sorted(path for path in others if _inspect(path).lab == path.stem)


def reset(lab: Lab, folder: Path, solved: bool) -> Path | None:
    """Put a fresh copy of `lab` in `folder`. Returns the new name of the copy that was there."""
    refuse_originals(folder)
    path, fresh = folder / lab.notebook.name, _fresh(lab, solved)
    kept = set_aside(path, "before-reset")
    _write(fresh, path)
    return kept


def fill_in(lab: Lab, folder: Path, answers: Mapping[str, str]) -> int:
    """Put answers, given by exercise, into the cells that still hold their starters. Returns how many."""
    path = folder / lab.notebook.name
    if not answers or _inspect(path).lab != lab.name:
        return 0
    names = {cell.source: workbook.exercise_name_in(cell) for cell in workbook.cells_of(lab)}
    notebook = _read(path)
    blank = [(cell, name) for cell in notebook.cells if (name := names.get(cell.source)) in answers and name]
    for cell, name in blank:
        cell.update(source=answers[name], outputs=[], execution_count=None)
    if blank:
        _write(notebook, path)
    return len(blank)


def refuse_originals(folder: Path) -> None:
    if workbook.is_originals(folder):
        raise LabError(f"{folder} holds the original labs.", hint="name another folder for the copies.")


def _fresh(lab: Lab, solved: bool) -> Any:
    notebook = workbook.without_outputs(lab, solved)
    notebook.metadata[_STAMP] = {"lab": lab.name, "solved": solved, "made_from": _digest(notebook)}
    return notebook


def _write(notebook: Any, path: Path) -> None:
    import nbformat  # it takes a second to import, which `labutils sql` should not pay

    replace_whole(path, f"{nbformat.writes(notebook)}\n".encode())


def _read(path: Path) -> Any:
    import nbformat

    return nbformat.reader.reads(path.read_text(encoding="utf-8"))


def _inspect(path: Path) -> _Copy:
    import nbformat

    try:
        notebook = _read(path)
        stamp = notebook.metadata.get(_STAMP, {})
        return _Copy(_digest(notebook), stamp.get("made_from", ""), stamp.get("solved"), stamp.get("lab", ""))
    except (OSError, ValueError, AttributeError, TypeError, nbformat.ValidationError):
        return _Copy()  # whatever it is, it matches nothing, and so is kept


def _digest(notebook: Any) -> str:
    """Of all that a person can put into a notebook. Outputs count, since they may not come again."""

    def chosen(metadata: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in workbook.chosen(metadata).items() if key not in _NOT_WORK}

    cells = [
        (cell.cell_type, cell.source, cell.get("outputs"), cell.get("attachments"), chosen(cell.metadata))
        for cell in notebook.cells
    ]
    return hashlib.sha256(json.dumps([cells, chosen(notebook.metadata)], sort_keys=True).encode()).hexdigest()
