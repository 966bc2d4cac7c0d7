"""What the widgets are made of."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from labutils.ui.following import following
from labutils.ui.markup import Markup
from labutils.ui.stills import still
from labutils.workspace import Workspace


class Shown:
    """Shows `view` when left as the last line of a cell."""

    title: str
    view: Any

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {
            **self.view._repr_mimebundle_(**options),
            "text/html": still(self.title, self.view)._repr_html_(),
            # A widget's own text spells out its whole state, which nbval would then compare.
            "text/plain": repr(self),
        }

    def __repr__(self) -> str:
        return f"<{self.title}: run this cell to use it>"


class Live(Shown):
    """A widget on a workspace. Once it has been shown, `following` calls its two methods."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self._has_moved = False
        """Whether what it shows is from an earlier workspace."""

    def move_to(self, ws: Workspace) -> None:
        self.ws, self._has_moved = ws, True

    def keep_up(self) -> None:
        """Called after each cell and each click on any widget, so it must be quick and change nothing."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if shell := get_ipython():
            following(shell).shown(self)
        return super()._repr_mimebundle_(**options)


def labelled(kind: Any, description: str, width: str = "auto", **settings: Any) -> Any:
    layout = {"width": width, "margin": "2px 20px 2px 0"}
    return kind(description=description, layout=layout, style={"description_width": "auto"}, **settings)


def changing_list(rows: int, **layout: str) -> Any:
    """A list that a click may change. The extension labutils-widgets makes a double click count once."""
    return widgets.Select(rows=rows, layout=layout).add_class("labutils-list")


def set_options(menu: Any, options: Sequence[tuple[str, object]]) -> None:
    """The choice is kept if it is still offered. Otherwise it becomes the first."""
    if tuple(options) != tuple(menu.options):
        chosen, values = menu.value, [value for _, value in options]
        menu.options = options
        menu.value = chosen if chosen in values else values[0]


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


def panel() -> Any:
    """With JupyterLab's own class for output, so that a table looks as it does under %%tsql."""
    return widgets.HTML().add_class("jp-RenderedHTMLCommon")


def fill(target: Any, markup: Markup | None) -> None:
    target.value = markup._repr_html_() if markup else ""
    target.markup = markup  # for its still


def show(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"
