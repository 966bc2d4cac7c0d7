"""Keeping the widgets on the page up with the cells, and on the workspace that has replaced their own.

The set-up cell imports this, so it must not import ipywidgets.
"""

import threading
from typing import Protocol
from weakref import WeakKeyDictionary

from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from labutils.workspace import Workspace


class Follower(Protocol):
    ws: Workspace

    def move_to(self, ws: Workspace) -> None: ...

    def keep_up(self) -> None: ...


class Following:
    """Widgets are drawn only once a cell has ended, since it may replay others after starting the lab."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._cells: dict[Follower, set[str | None]] = {}
        """The ids of the cells that show each widget. None stands for a cell that has no id."""
        self._just_shown: list[Follower] = []
        self._replacements: WeakKeyDictionary[Workspace, Workspace] = WeakKeyDictionary()
        self._lab: Workspace | None = None
        self._cell_is_running = True
        # Unlike the events of a cell, these two also come for a click on any widget.
        shell.events.register("pre_execute", self._starting)
        shell.events.register("post_execute", self._ended)
        shell.events.register("post_run_cell", self._cell_ended)

    def lab_started(self, ws: Workspace) -> None:
        if self._lab:
            self._replacements[self._lab] = ws
        self._lab = ws

    def connected(self, ws: Workspace) -> None:
        """It replaces any earlier opening of the same folder."""
        self._replacements.pop(ws, None)
        for widget in self._cells:
            if widget.ws is not ws and widget.ws.folder == ws.folder:
                self._replacements[widget.ws] = ws

    def shown(self, widget: Follower) -> None:
        self._cells.setdefault(widget, set())
        self._just_shown.append(widget)
        if self._newest(widget.ws) is not widget.ws:
            self._update(widget)

    def forget(self, widget: Follower) -> None:
        self._cells.pop(widget, None)

    def widgets_on(self, ws: Workspace) -> list[Follower]:
        return [widget for widget in self._cells if self._newest(widget.ws) is ws]

    def _newest(self, ws: Workspace) -> Workspace:
        while ws in self._replacements:
            ws = self._replacements[ws]
        return ws

    def _update(self, widget: Follower) -> None:
        if (newest := self._newest(widget.ws)) is not widget.ws:
            widget.move_to(newest)
        widget.keep_up()

    def _starting(self) -> None:
        if _is_cells_thread():
            self._cell_is_running = True

    def _ended(self) -> None:
        if _is_cells_thread():
            self._cell_is_running = False
        if not self._cell_is_running:
            for widget in list(self._cells):
                self._update(widget)

    def _cell_ended(self, result: ExecutionResult | None) -> None:
        """Let go of what the cell showed last time, so that the work after each cell does not grow."""
        cell = result.info.cell_id if result and result.info else None
        for widget, cells in list(self._cells.items()):
            if widget in self._just_shown:
                cells.add(cell)
            elif cell:
                cells.discard(cell)
            if not cells:
                del self._cells[widget]
        self._just_shown.clear()


_OF_SHELL: WeakKeyDictionary[InteractiveShell, Following] = WeakKeyDictionary()


def following(shell: InteractiveShell) -> Following:
    if shell not in _OF_SHELL:
        _OF_SHELL[shell] = Following(shell)
    return _OF_SHELL[shell]


def _is_cells_thread() -> bool:
    """The kernel may answer a click in another thread, while a cell is still running."""
    return threading.current_thread() is threading.main_thread()
