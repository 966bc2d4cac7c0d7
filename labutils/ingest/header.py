"""Finding the row that names a grid's columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, pairwise, takewhile

from labutils.errors import LabError, listed, quoted
from labutils.ingest import column_words
from labutils.ingest.grid import Grid, cells, is_blank, named, shown
from labutils.ingest.options import Options
from labutils.loading.profiling.spellings import DATE_LIKE
from labutils.loading.source import Place
from labutils.storage.databases import LONGEST_NAME
from labutils.storage.lake import LakeFile

_SAMPLE = 60
_DEEPEST = 30
# A year is told from other numbers, since years often head columns of amounts.
_LOOKS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(DATE_LIKE),
    "percentage": re.compile(r"[-+]?\d[\d.,]* ?%"),
    "number": re.compile(r"\W{0,3}\d[\d\s.,':]*([eE][+-]?\d+)?\W{0,3}|(?i:true|false)"),
}
_TEXT = "text"
_NO_VALUE = re.compile(r"#?n/?a|null|none|nan|\\N", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True)
class Header:
    labels: list[str]
    """As the file has them, one for each field. Blank where it has none."""
    line: int = 0
    """0 where there is no header row."""


class HeaderInDoubtError(LabError):
    def __init__(self, file: LakeFile, row: Place) -> None:
        super().__init__(
            f"{named(file, row)} could be the names of the columns, or a row of data.",
            hint=f"pass header_row={row.number} if it has the names, or header_row=0 if it is data.",
        )
        self.row = row


def find(grid: Grid, options: Options, likely_names: Collection[str] = ()) -> Header:
    """`likely_names` are in lower case."""
    filled = (row for row in grid.rows() if not (is_blank(row) or options.skips(row)))
    top = list(islice(dropwhile(lambda row: row.number < (options.header_row or 0), filled), _SAMPLE))
    if options.header_row and not (top and top[0].number == options.header_row):
        raise LabError(f"{grid.file} has no column names where header_row={options.header_row} points.")
    if not top:
        raise LabError(f"{grid.file} is empty.")
    if grid.names is not None:
        return Header(grid.names)
    at = _guess(grid, top, likely_names) if options.header_row is None else 0 if options.header_row else None
    if at is None:
        return Header([""] * max(len(row.fields) for row in top))
    _refuse_second_heading(grid, top[at + 1 :], options)
    return Header(cells(top[at]), top[at].number)


def shared_names(grids: Sequence[Grid]) -> set[str]:
    """The cells, in lower case, of any first row that several of the grids start with."""
    firsts = (
        Counter(tuple(cells(row)) for grid in grids for row in islice(grid.rows(), 1)) if grids[1:] else {}
    )
    return {cell.lower() for row, times in firsts.items() if times > 1 for cell in row}


def second_heading(below_header: Iterable[Place]) -> Place | None:
    """The first of these rows, if it has words where several columns have numbers or dates."""
    if not (top := list(islice(below_header, _SAMPLE))):
        return None
    row, *rest = top
    return row if _is_heading(row, rest) and _compare(row, rest)[0] > 1 else None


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


def _tidy(label: str) -> str:
    visible = "".join(character for character in " ".join(label.split()) if character.isprintable())
    return visible[:LONGEST_NAME].strip()


def _guess(grid: Grid, top: list[Place], likely_names: Collection[str]) -> int | None:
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
    if not first:
        # One year or percentage above plain numbers may be just another value.
        is_weak = unlike == 1 and any(_look(cell) in ("year", "percentage") for cell in cells(top[0]))
        return 0 if (unlike > alike and not is_weak) or _starts_with_header(grid, top, likely_names) else None
    if first < _DEEPEST and not one_column and (unlike > alike or not alike):
        return first
    raise LabError(
        f"{grid.file} starts with {shown(top[0])}, which is narrower than the rows below it, "
        "and no row looks like their header.",
        hint="pass header_row= with its number (0 for none), skip_rows= for a title, or separator=.",
    )


def _starts_with_header(grid: Grid, top: list[Place], likely_names: Collection[str]) -> bool:
    """For a first row that is hardly different in kind from those below."""
    first, below = cells(top[0]), [cells(row) for row in top[1:]]
    columns = [[cell for row in below for cell in row[at : at + 1] if cell] for at in range(len(first))]
    if not _compare(top[0], top[1:])[1]:
        labels = ["" if _NO_VALUE.fullmatch(cell) else cell for cell in first]
        if any(labels) and column_words.names_columns(labels, columns, likely_names):
            return True
        raise HeaderInDoubtError(grid.file, top[0])
    # Months, sizes and years head columns of numbers, and go up or down in order.
    steps = _steps(first)
    is_series = _is_series(steps) and sum(_steps(row) == steps for row in below) * 2 <= len(below)
    words = [(cell, column) for cell, column in zip(first, columns, strict=True) if _look(cell) == _TEXT]
    is_named = bool(words) and all(column_words.is_name(*pair) for pair in words)
    if is_series != is_named:
        raise HeaderInDoubtError(grid.file, top[0])
    return is_series


def _steps(row: list[str]) -> list[int]:
    """From each of the whole numbers that end the row to the next."""
    last = takewhile(_WHOLE_NUMBER.fullmatch, dropwhile(lambda cell: not cell, reversed(row)))
    return [int(after) - int(before) for after, before in pairwise(last)]


def _is_series(steps: list[int]) -> bool:
    is_even = steps == [1] or (len(steps) > 1 and len(set(steps)) == 1)
    return (is_even or len(steps) > 2) and (min(steps) > 0 or max(steps) < 0)


def _refuse_second_heading(grid: Grid, rows: list[Place], options: Options) -> None:
    if (row := second_heading(rows)) and options.doubts(row):
        loading = f"keep_rows=[{row.number}]" if options.skipped else "skip_rows=[]"
        raise LabError(
            f"{named(grid.file, row)} looks like units or a second header, "
            "since it has words where the rows below have numbers or dates.",
            hint=f"pass skip_rows={sorted({*options.skipped, row.number})} to leave it out, "
            f"header_row={row.number} to take the names from it, or {loading} to load it.",
        )


def _is_heading(row: Place, below: list[Place]) -> bool:
    return all(_look(cell) == _TEXT for cell in cells(row)) and _compare(row, below)[0] > 0


def _compare(row: Place, below: list[Place]) -> tuple[int, int]:
    """How many cells are unlike the numbers or dates below them, and how many are like them."""
    rows = [cells(other) for other in below]
    unlike = alike = 0
    for at, cell in enumerate(cells(row)):
        usual = _usual_look(other[at] for other in rows if at < len(other))
        if cell and usual != _TEXT and not _NO_VALUE.fullmatch(cell):
            same = _look(cell) == usual or (_look(cell), usual) in (
                ("number", "year"),
                ("number", "percentage"),
            )
            alike, unlike = alike + same, unlike + (not same)
    return unlike, alike


def _usual_look(column: Iterable[str]) -> str:
    looks = Counter(_look(cell) for cell in column if cell)
    return looks.most_common(1)[0][0] if looks else _TEXT


def _look(cell: str) -> str:
    return next((look for look, pattern in _LOOKS.items() if pattern.fullmatch(cell)), _TEXT)
