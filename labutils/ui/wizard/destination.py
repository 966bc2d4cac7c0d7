"""The parts of a wizard that choose a table and map its columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import ipywidgets as widgets

from labutils.ui.controls import labelled, row, set_options, show
from labutils.ui.wizard.part import Part
from labutils.wizard import mapping
from labutils.wizard.mapping import Destination, Mapped
from labutils.wizard.profiling import FileField
from labutils.workspace import Workspace

_NEW = ""
_LEFT_OUT = 0


class TableChooser(Part):
    def __init__(self, workspace: Callable[[], Workspace], on_change: Callable[[], None]) -> None:
        super().__init__(on_change)
        self._workspace = workspace
        self.table = self._watch(labelled(widgets.Dropdown, "Table"), self._chosen)
        self.name = self._watch(labelled(widgets.Text, "Name", "320px", continuous_update=False))
        self.view = row(self.table, self.name)

    def show(self, new_name: str | None = None) -> bool:
        """List the tables again, and offer `new_name` for a new one. True if the chosen one has gone."""
        chosen, tables = self.table.value, mapping.tables(self._workspace())
        with self._quietly():
            set_options(self.table, [("New table", _NEW), *((name, name) for name in tables)])
            self.name.value = new_name or self.name.value
        show(self.name, self.table.value == _NEW)
        return bool(self.table.value != chosen)

    def read(self, fields: Sequence[FileField]) -> Destination:
        """With a first guess at the mapping."""
        if self.table.value == _NEW:
            return mapping.new_table(self.name.value, fields)
        return mapping.existing_table(self._workspace(), self.table.value, fields)

    def _chosen(self) -> None:
        show(self.name, self.table.value == _NEW)
        self._on_change()


class Line(NamedTuple):
    field: Any
    column: Any
    type: Any


class MappingForm(Part):
    """A line for each column. Those of a new table can also be renamed and retyped."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__(on_change)
        self.lines: list[Line] = []
        self._offered = Destination("", True, [])
        self._fields: Sequence[FileField] = ()
        self._headings = [widgets.Label(text) for text in ("Field of the file", "Column", "Type")]
        layout = {"grid_template_columns": "240px 240px 170px", "grid_gap": "0 8px"}
        self.view = widgets.GridBox(layout=layout)

    def show(self, offered: Destination, fields: Sequence[FileField]) -> None:
        """The user's edits are kept if only the table's name has changed."""
        same = replace(offered, table=self._offered.table) == self._offered and fields == self._fields
        self._offered, self._fields = offered, fields
        if same:
            return
        old, self.lines = self.lines, [self._line(mapped) for mapped in offered.columns]
        self.view.children = [*self._headings, *(control for line in self.lines for control in line)]
        for control in (control for line in old for control in line):
            control.close()

    def read(self) -> Destination:
        columns = [
            Mapped(line.column.value, mapping.type_named(line.type.value), line.field.value or None)
            for line in self.lines
        ]
        return replace(self._offered, columns=columns)

    def _line(self, mapped: Mapped) -> Line:
        choices = [
            ("(leave out)", _LEFT_OUT),
            *((f"{f.number} {f.label}".strip(), f.number) for f in self._fields),
        ]
        layout, fixed = {"width": "auto"}, not self._offered.is_new
        field = widgets.Dropdown(options=choices, value=mapped.field or _LEFT_OUT, layout=layout)
        texts = (
            widgets.Text(text, disabled=fixed, continuous_update=False, layout=layout)
            for text in (mapped.column, str(mapped.type))
        )
        return Line(*map(self._watch, (field, *texts)))
