"""A lab's sections, and the demonstration cells that lead up to each."""

from dataclasses import dataclass

from labutils.course import workbook
from labutils.course.labs import Lab
from labutils.errors import LabError

_HEADING = "## "


@dataclass(frozen=True)
class Section:
    number: int
    title: str
    cells_before: tuple[str, ...]
    """From the set-up cell on, as the lab was shipped. Exercises change nothing, so they are left out."""


def sections_of(lab: Lab) -> list[Section]:
    """Those with a cell to run, so not the recap."""
    sections: list[Section] = []
    demonstrations: list[str] = []
    title = None
    for cell in workbook.cells_of(lab):
        if cell.cell_type == "markdown" and cell.source.startswith(_HEADING):
            title = cell.source.splitlines()[0].removeprefix(_HEADING)
        elif cell.cell_type == "code":
            if title:
                sections.append(Section(len(sections) + 1, title, tuple(demonstrations)))
                title = None
            if workbook.is_demonstration(cell):
                demonstrations.append(cell.source)
    return sections


def section_named(lab: Lab, wanted: str) -> Section:
    """By its number, its title, or words that only its title has."""
    sections = sections_of(lab)
    exact = [s for s in sections if wanted.casefold() in (str(s.number), s.title.casefold())]
    found = exact or [s for s in sections if not wanted.isdigit() and wanted.casefold() in s.title.casefold()]
    if len(found) != 1:
        message = (
            f'{"several sections match" if found else "no section with cells to run is called"} "{wanted}".'
        )
        raise LabError(message, hint="%section alone lists them, with their numbers.")
    return found[0]
