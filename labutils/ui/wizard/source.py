"""The parts of a wizard that choose a file and describe it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as widgets

from labutils.errors import counted
from labutils.storage.lake import Listed
from labutils.ui.controls import changing_list, fill, labelled, panel, row, show
from labutils.ui.markup import Markup, box, failure, joined, paragraph, verbatim
from labutils.ui.tables import table
from labutils.ui.upload import Uploader
from labutils.ui.wizard.part import Part
from labutils.wizard.browsing import Item, LinkedService
from labutils.wizard.file_format import FileFormat
from labutils.wizard.preview import Preview
from labutils.workspace import Workspace

_SKIPPED_SHOWN = 3
_MENUS: dict[str, tuple[str, dict[str, object]]] = {
    "has_header": ("Header", {"Yes": True, "No": False, "Not sure": ""}),
    "separator": ("Separator", {"Comma": ",", "Semicolon": ";", "Tab": "\t", "Pipe": "|", "Space": " "}),
    "line_end": ("Line end", {"CRLF": "\r\n", "LF": "\n", "CR": "\r", "Any": ""}),
    "quote": ("Quote", {"Double": '"', "Single": "'"}),
    "date_order": ("Date order", {"From the file": "", "mdy": "mdy", "dmy": "dmy", "ymd": "ymd"}),
}


class LakeBrowser(Part):
    """One folder at a time. `file` is the chosen file, if there is one."""

    def __init__(self, workspace: Callable[[], Workspace], on_change: Callable[[], None]) -> None:
        super().__init__(on_change)
        self._workspace = workspace
        self._wanted = ""
        """Kept while it is missing or refused, so that it opens as soon as it can."""
        self.folder = ""
        self.file: Listed | None = None
        self.items = self._watch(changing_list(6, width="520px"), self._picked)
        self.up, self.refresh = (widgets.Button(description=text) for text in ("Up", "Refresh"))
        self.upload = Uploader(workspace, self.go)
        self.up.on_click(lambda _button: self.go(self.folder.rpartition("/")[0]))
        self.refresh.on_click(lambda _button: self.go(self._wanted))
        self._place, self.message = panel(), panel()
        buttons = row(self.up, self.refresh, self.upload.button, self._place)
        self.view = widgets.VBox([buttons, self.upload.message, self.items, self.message])

    def go(self, path: str) -> None:
        """Open a folder, or choose a file."""
        self._wanted = path
        self.upload.clear()
        self.reread()
        self._on_change()

    def reread(self) -> bool:
        """Show the lake as it is now. True if the chosen file has come, gone or changed."""
        place = LinkedService(self._workspace()).look(self._wanted)
        before, self.folder, self.file = self.file, place.folder, place.file
        options = tuple((_caption(item), item) for item in place.items or ())
        chosen = str(place.file.location) if place.file else None
        with self._quietly():
            if options != self.items.options:
                self.items.index = None
                self.items.options = options
            self.items.value = next((item for _, item in options if item.path == chosen), None)
        self.up.disabled = not place.folder
        show(self.items, place.items is not None)
        fill(self._place, verbatim(f" Linked service lab: /{place.folder}"))
        fill(self.message, failure(place.error) if place.error else None)
        return place.file != before

    def _picked(self) -> None:
        if item := self.items.value:
            self.go(item.path)


class FormatForm(Part):
    """Its `controls` are named after the fields of FileFormat. Those with no control keep what was shown."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__(on_change)
        self._shown = FileFormat()
        self.controls = {
            "first_row": labelled(widgets.BoundedIntText, "First row", "140px", min=1, max=1_000_000),
            **{name: labelled(widgets.Dropdown, text, options=menu) for name, (text, menu) in _MENUS.items()},
            "keeps_totals": labelled(widgets.Checkbox, "Load totals", indent=False),
        }
        self.view = row(*map(self._watch, self.controls.values()))

    def show(self, file_format: FileFormat, keep_edits: bool = False) -> None:
        chosen = self._chosen() if keep_edits else {}
        edits = {name: value for name, value in chosen.items() if value != getattr(self._shown, name)}
        self._shown = file_format
        with self._quietly():
            menu, separator = _MENUS["separator"][1], file_format.separator
            usual = separator in menu.values()
            self.controls["separator"].options = menu if usual else {**menu, separator: separator}
            for name, control in self.controls.items():
                value = edits.get(name, getattr(file_format, name))
                control.value = "" if value is None else value  # a menu shows None as a blank
        show(self.view, not file_format.parquet)

    def read(self) -> FileFormat:
        return replace(self._shown, **self._chosen())

    def _chosen(self) -> dict[str, Any]:
        return {name: None if c.value == "" else c.value for name, c in self.controls.items()}


def preview_table(found: Preview) -> Markup:
    headings = [f"{number} {label}".strip() for number, label in enumerate(found.labels, 1)]
    rows = table(headings, found.rows)
    if not found.skipped:
        return rows
    notice = paragraph(f"Skips {counted(len(found.skipped), 'row')} at the top:")
    return joined([box("caution", notice, verbatim("\n".join(found.skipped[:_SKIPPED_SHOWN]))), rows])


def _caption(item: Item) -> str:
    return f"{item.name}/" if item.size is None else f"{item.name}  ({counted(item.size, 'byte')})"
