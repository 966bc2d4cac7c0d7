"""One sheet of an Excel workbook as a grid."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from labutils.errors import LabError, counted, listed, quoted
from labutils.ingest import merged_cells
from labutils.ingest.grid import Grid, spooled, with_mark
from labutils.ingest.options import Options
from labutils.loading.formats.cells import UnsavedFormula
from labutils.loading.formats.excel import open_workbook
from labutils.loading.formats.excel.values import Workbook, column_letters
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile

_SAMPLE_ROWS = 1000


def read(file: LakeFile, options: Options, draft: Path) -> Grid:
    width = 0

    def rows() -> Iterator[Place]:
        nonlocal width
        previous = 0
        for number, cells in book.rows(sheet):
            if 0 < previous < number - 1:  # one empty row stands for a gap, however long
                yield Place("row", previous + 1)
            row = Place("row", number, fields=tuple(with_mark(cell, options.decimal) for cell in cells))
            if number >= (options.header_row or 0) and not options.skips(row):
                _refuse_unsaved_formulas(file, row)
                width = max(width, len(cells))
            yield row
            previous = number

    with open_workbook(file.local, str(file)) as book:
        sheet = _choose_sheet(file, book, options.sheet)
        reader = spooled(rows(), draft)
        merges = [] if options.fill_merged is False else book.merges(sheet)
        notes = _notes(book, sheet, options)

    def again() -> Iterator[Place]:
        return merged_cells.filled(file, reader(width), merges, options) if merges else reader(width)

    return Grid(file, again, sheet=sheet, notes=notes)


def _choose_sheet(file: LakeFile, book: Workbook, wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in book.sheets:
            raise LabError(f"{file} has no sheet called {wanted}.", hint=f"it has {listed(book.sheets)}.")
        return wanted
    sizes = {name: _size(book, name) for name, is_visible in book.sheets.items() if is_visible}
    filled = [name for name, (height, _) in sizes.items() if height]
    if not filled:
        raise LabError(f"{file} is empty.")
    # Beside a table, a sheet of a single row or column is a remark.
    filled = [name for name in filled if min(sizes[name]) > 1] or filled
    if len(filled) > 1:
        largest = max(filled, key=lambda name: sizes[name][0] * sizes[name][1])
        message = f"{file} has data on several sheets: {listed(filled)}."
        raise LabError(message, hint=f'choose one, as in sheet="{largest}".')
    return filled[0]


def _size(book: Workbook, sheet: str) -> tuple[int, int]:
    """How many of its first rows, and how many columns, hold anything."""
    top = [cells for _, cells in islice(book.rows(sheet), _SAMPLE_ROWS)]
    return len(top), len({at for cells in top for at, cell in enumerate(cells) if cell})


def _refuse_unsaved_formulas(file: LakeFile, row: Place) -> None:
    for column, cell in enumerate(row.fields, 1):
        if isinstance(cell, UnsavedFormula):
            raise LabError(
                f"{file}, row {row.number}: the formula {quoted(cell, 40)} in "
                f"{column_letters(column)}{row.number} has no saved value.",
                hint="the program that wrote the workbook did not calculate it. Open it in Excel and save "
                f"it, or leave the row out with skip_rows=[{row.number}].",
            )


def _notes(book: Workbook, sheet: str, options: Options) -> list[str]:
    notes = []
    if options.sheet is None and (others := [name for name in book.sheets if name != sheet]):
        notes.append(f"The workbook also has {listed(others)}. To load another sheet, pass sheet=.")
    if merges := book.merges(sheet):
        where = "Only the first row" if options.fill_merged is False else "Each row"
        notes.append(f"Cells are merged down rows in {counted(len(merges), 'range')}. {where} has the value.")
    return notes
