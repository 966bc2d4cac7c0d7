"""Reading a notebook that a person wrote, and saying where in it a fault is."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from labutils.course.toml_files import located
from labutils.errors import LabError
from labutils.loading import script_files


class _Metadata(BaseModel):
    tags: list[str] = []
    slideshow: dict[str, Any] = {}


class _Cell(BaseModel):
    cell_type: Literal["code", "markdown", "raw"]
    source: str | list[str]
    metadata: _Metadata


class _Notebook(BaseModel):
    nbformat: Literal[4]
    nbformat_minor: int
    metadata: dict[str, Any]
    cells: list[_Cell]


def require_notebook(path: Path) -> None:
    hint = "fix it in a text editor, or go back to an earlier copy."
    try:
        _Notebook.model_validate(json.loads(script_files.read(path)))
    except json.JSONDecodeError as error:
        raise located(
            LabError(f"it is not valid JSON: {error.msg}.", hint=hint), path, error.lineno
        ) from None
    except ValidationError as error:
        match error.errors()[0]["loc"]:
            case ("cells", int(index), key, *_):
                raise in_cell(LabError(f"its {key} is missing or wrong.", hint=hint), path, index) from None
        raise located(LabError("it is not a notebook of format 4.", hint=hint), path) from None


def in_cell(error: LabError, path: Path, index: int) -> LabError:
    """Cells of every kind are counted, from 1, as in JupyterLab's status bar."""
    return located(error, f"{path}, cell {index + 1}", error.line)
