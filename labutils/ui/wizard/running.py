"""The part of a wizard that starts the load."""

import html
from collections.abc import Callable

import ipywidgets as widgets

from labutils.errors import counted
from labutils.ui.controls import fill, panel, show
from labutils.ui.markup import box, paragraph
from labutils.wizard.mapping import Destination

_COPY = (
    "Promise.resolve().then(() => navigator.clipboard.writeText(this.dataset.text))"
    ".then(() => 'Copied', () => 'Not copied').then(said => this.textContent = said)"
)


class RunControls:
    """A load appends. So Run works on a table that has rows only once the user has agreed to that."""

    def __init__(self, on_run: Callable[[], None], copy_label: str) -> None:
        self._copy_label = copy_label
        self._table: tuple[str, bool, int | None] | None = None
        self.run = widgets.Button(description="Run", button_style="primary")
        self.append = widgets.Checkbox(description="Add to those rows", indent=False)
        self.copy = widgets.HTML()
        self.warning = panel()
        self.run.on_click(lambda _button: on_run())
        self.append.observe(lambda _change: self._enable(), "value")

    def offer_copy(self, text: str) -> None:
        """In plain HTML, since only the page can reach the clipboard."""
        self.copy.value = (
            '<button class="jupyter-button" style="width: 148px; height: 28px; vertical-align: top" '
            f'data-text="{html.escape(text)}" onclick="{html.escape(_COPY)}">{self._copy_label}</button>'
        )

    def show(self, into: Destination, rows: int | None) -> None:
        """`rows` are those that the table has now, or None if there is no such table."""
        if self._table == (into.table, into.is_new, rows):
            return
        self._table, self.append.value = (into.table, into.is_new, rows), False
        if rows is None or not (rows or into.is_new):
            fill(self.warning, None)
        elif into.is_new:
            said = f"{into.table} now exists, with {counted(rows, 'row')}. To add more, choose it in step 3."
            fill(self.warning, box("neutral", paragraph(said)))
        else:
            said = f"{into.table} already has {counted(rows, 'row')}, and a load only adds rows."
            fill(self.warning, box("caution", paragraph(said)))
        show(self.append, bool(rows) and not into.is_new)
        self._enable()

    def _enable(self) -> None:
        if self._table:
            _, is_new, rows = self._table
            self.run.disabled = rows is not None if is_new else bool(rows) and not self.append.value
