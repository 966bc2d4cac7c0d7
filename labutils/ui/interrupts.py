"""Showing an interrupt as one line. The learner pressed stop, and needs no traceback to tell them so."""

from types import TracebackType

from IPython.core.interactiveshell import InteractiveShell


def register(shell: InteractiveShell) -> None:
    shell.set_custom_exc((KeyboardInterrupt,), _show)


def _show(
    shell: InteractiveShell,
    kind: type[BaseException],
    error: BaseException,
    traceback: TracebackType | None,
    tb_offset: int | None = None,
) -> None:
    vars(error)["_render_traceback_"] = lambda: [str(error) or "Interrupted."]
    shell.showtraceback((kind, error, traceback))
