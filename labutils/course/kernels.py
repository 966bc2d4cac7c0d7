"""A kernel for a course's cells, in a scratch folder, so that no file or progress is touched."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from labutils.course import courses, packs, progress, scratch
from labutils.course.course_folder import Course
from labutils.errors import LabError

LONGEST_SECONDS = 600
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_LINE = re.compile(r"Cell In\[\d+\], line (\d+)")


class Kernel:
    def __init__(self, client: NotebookClient) -> None:
        self._client = client

    def execute(self, cell: Any) -> None:
        """Fill in the cell's outputs. One of them may be an error."""
        cells = self._client.nb.cells
        cells.append(cell)
        try:
            self._client.execute_cell(
                cell, len(cells) - 1, execution_count=self._client.code_cells_executed + 1
            )
        except CellTimeoutError:
            raise LabError(f"it was stopped after {LONGEST_SECONDS} seconds.") from None
        except DeadKernelError:
            raise LabError("the kernel died.") from None

    def run(self, source: str) -> list[str]:
        self.execute(cell := nbformat.v4.new_code_cell(source))
        if error := error_in(cell):
            raise error
        return [output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs]


def error_in(cell: Any) -> LabError | None:
    error = next((output for output in cell.outputs if output.output_type == "error"), None)
    if error is None:
        return None
    shown = _COLOURS.sub("", "\n".join(error.traceback))
    line = _LINE.search(shown)
    return LabError(f"{error.ename}: {error.evalue}", line=int(line[1])) if line else LabError(shown)


@contextmanager
def started(course: Course) -> Iterator[Kernel]:
    with scratch.folder() as folder:
        packs.put_included(course, folder, {})
        client = NotebookClient(
            nbformat.v4.new_notebook(),
            kernel_name="python3",
            timeout=LONGEST_SECONDS,
            allow_errors=True,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
        )
        own = {progress.HOME_VARIABLE: str(folder), courses.VARIABLE: str(course.folder)}
        with client.setup_kernel(cwd=str(folder), env={**os.environ, **own}, stderr=DEVNULL):
            yield Kernel(client)
