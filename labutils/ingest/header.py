"""Finding the row that names a grid's columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice

from labutils.errors import LabError, counted, listed, quoted
from labutils.ingest.grid import Grid, cells, is_blank
from labutils.ingest.options import Options
from labutils.loading.profiling.spellings import DATE_LIKE
from labutils.loading.source import Place
from labutils.storage.databases import LONGEST_NAME

_SAMPLE = 60
_DEEPEST = 30
# A year is told from other numbers, since years often head columns of amounts.
_LOOKS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(DATE_LIKE),
    "number": re.compile(r"\W{0,3}\d[\d\s.,':]*([eE][+-]?\d+)?\W{0,3}|(?i:true|false)"),
}
_TEXT = "text"


@dataclass(frozen=True)
class Header:
    labels: list[str]
    """As the file has them, one for each field. Blank where it has none."""
    line: int = 0
    """0 where there is no header row."""
    notes: list[str] = field(default_factory=list)


def find(grid: Grid, options: Options) -> Header:
    filled = (row for row in grid.rows() if not is_blank(row))
    top = list(islice(dropwhile(lambda row: row.number < (options.header_row or 0), filled), _SAMPLE))
    if options.header_row and not (top and top[0].number == options.header_row):
        raise LabError(f"{grid.file} has no column names where header_row={options.header_row} points.")
    if not top:
        raise LabError(f"{grid.file} is empty.")
    if grid.names is not None:
        return Header(grid.names)
    at = _guess(grid, top) if options.header_row is None else 0 if options.header_row else None
    if at is None:
        return Header([""] * max(len(row.fields) for row in top))
    if options.skip_rows is None:
        _refuse_second_heading(grid, top[at + 1 :])
    notes = [f"Skipped {counted(at, 'row')} above the header, starting with {shown(top[0])}."] if at else []
    return Header(cells(top[at]), top[at].number, notes)


def column_names(labels: Sequence[str]) -> list[str]:
    """Names that T-SQL can hold: none blank, none too long, and no two alike."""
    tidy = [_tidy(label) or f"column{number}" for number, label in enumerate(labels, 1)]
    reserved, taken = {name.lower() for name in tidy}, set[str]()
    names = []
    for wanted in tidy:
        name, repeat = wanted, 1
        while name.lower() in taken or (repeat > 1 and name.lower() in reserved):
            repeat += 1
            name = f"{wanted[: LONGEST_NAME - len(str(repeat)) - 1]}_{repeat}"
        taken.add(name.lower())
        names.append(name)
    return names


def renamings(labels: Sequence[str], names: Sequence[str]) -> list[str]:
    pairs = zip(labels, names, strict=True)
    changed = [f"{quoted(label, 30)} to {name}" for label, name in pairs if label and label != name]
    return [f"Renamed {listed(changed)}."] if changed else []


def shown(row: Place) -> str:
    return quoted(row.text or ", ".join(filter(None, cells(row))), 60)


def _tidy(label: str) -> str:
    visible = "".join(character for character in " ".join(label.split()) if character.isprintable())
    return visible[:LONGEST_NAME].strip()


def _guess(grid: Grid, top: list[Place]) -> int | None:
    """The header's position in `top`. Only a row that is narrower than the header is taken for a title."""
    widths = [sum(map(bool, cells(row))) for row in top]
    broad = [at for at, width in enumerate(widths) if width * 2 > max(widths)]
    widest_yet = [at for at in broad if at < _DEEPEST and widths[at] > max(widths[:at], default=0)]
    if certain := [at for at in widest_yet if _is_heading(top[at], top[at + 1 :])]:
        return certain[-1]
    first = broad[0]
    unlike, alike = _compare(top[first], top[first + 1 :])
    # "Name" directly above "Lee, Ann" is as likely a header over one column as a title over two.
    one_column = first == 1 and len(top[0].fields) == 1 and top[1].number == 2 and max(widths) == 2
    if first < _DEEPEST and not one_column and (unlike > alike or not alike):
        return first
    if first:
        raise LabError(
            f"{grid.file} starts with {shown(top[0])}, which is narrower than the rows below it, "
            "and no row looks like their header.",
            hint="pass header_row= with its number (0 for none), skip_rows= for a title, or separator=.",
        )
    return None


def _refuse_second_heading(grid: Grid, rows: list[Place]) -> None:
    if rows and _is_heading(rows[0], rows[1:]) and _compare(rows[0], rows[1:])[0] > 1:
        row = rows[0]
        raise LabError(
            f"{grid.file}, {row.unit} {row.number}: {shown(row)} looks like units or a second header, "
            "since it has words where the rows below have numbers or dates.",
            hint=f"pass skip_rows=[{row.number}] to leave it out, header_row={row.number} to take the names "
            "from it, or skip_rows=[] to load it.",
        )


def _is_heading(row: Place, below: list[Place]) -> bool:
    return all(_look(cell) == _TEXT for cell in cells(row)) and _compare(row, below)[0] > 0


def _compare(row: Place, below: list[Place]) -> tuple[int, int]:
    """How many cells are unlike the numbers or dates below them, and how many are like them."""
    rows = [cells(other) for other in below]
    unlike = alike = 0
    for at, cell in enumerate(cells(row)):
        usual = _usual_look(other[at] for other in rows if at < len(other))
        if cell and usual != _TEXT:
            same = _look(cell) == usual or (_look(cell), usual) == ("number", "year")
            alike, unlike = alike + same, unlike + (not same)
    return unlike, alike


def _usual_look(column: Iterable[str]) -> str:
    looks = Counter(_look(cell) for cell in column if cell)
    return looks.most_common(1)[0][0] if looks else _TEXT


def _look(cell: str) -> str:
    return next((look for look, pattern in _LOOKS.items() if pattern.fullmatch(cell)), _TEXT)
