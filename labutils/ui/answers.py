"""Recording what came of an exercise's cell."""

from IPython.core.interactiveshell import InteractiveShell

from labutils.course import progress
from labutils.course.checker import Status


def record(shell: InteractiveShell | None, name: str, status: Status) -> None:
    progress.record(name, status)
