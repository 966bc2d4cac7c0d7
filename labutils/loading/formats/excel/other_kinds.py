"""The .xls, .xlsb and .ods kinds of workbook, which calamine reads. It gives no number formats."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from python_calamine import (
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from labutils.loading.formats.cells import stored_text
from labutils.loading.formats.excel.values import Row, duration_text, number_text


class CalamineBook:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:  # given a path, calamine would go by its ending
            self._book = CalamineWorkbook.from_filelike(stream)
        worksheets = (sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        self.sheets = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in worksheets}

    def rows(self, sheet: str) -> Iterator[Row]:
        found = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
        rows: Sequence[Sequence[object]] = found.to_python(skip_empty_area=False, preserve_errors=True)
        for number, values in enumerate(rows, 1):
            cells = [_text(value) for value in values]
            while cells and not cells[-1].strip(" "):
                cells.pop()
            if cells:
                yield number, cells

    def merged_across_rows(self, sheet: str) -> int:
        try:
            merges = self._book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
        except MergedCellsNotSupported:
            return 0
        return sum(end[0] > start[0] for start, end in merges)

    def close(self) -> None:
        self._book.close()


def _text(value: object) -> str:
    match value:
        case str():
            return value and stored_text(value)
        case CellError():
            return value.value
        case float():
            return number_text(value)
        case timedelta():
            return duration_text(value)
        case _:
            return str(value)
