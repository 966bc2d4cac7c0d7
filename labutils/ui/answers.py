"""Recording what came of an exercise's cell."""

from IPython.core.interactiveshell import InteractiveShell

from labutils.course import answers
from labutils.course.checker import Status


def record(shell: InteractiveShell | None, name: str, status: Status) -> None:
    """The whole cell is kept, since a Python answer is more than the function that is checked."""
    running = shell.displayhook.exec_result if shell else None
    answers.record(name, status, running.info.raw_cell if running else "")
