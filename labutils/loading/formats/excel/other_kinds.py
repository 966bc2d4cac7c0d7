"""The .xls, .xlsb and .ods kinds of workbook, which calamine reads. It gives no number formats."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from labutils.loading.formats.cells import stored_text
from labutils.loading.formats.excel.values import Merge, Row, duration_text, number_text

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class CalamineBook:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as stream:  # given a path, calamine would go by its ending
            self._book = CalamineWorkbook.from_filelike(stream)
        worksheets = (sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        self.sheets = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in worksheets}

    def rows(self, sheet: str) -> Iterator[Row]:
        found = self._sheet(sheet, with_merges=False)
        rows: Sequence[Sequence[object]] = found.to_python(skip_empty_area=False, preserve_errors=True)
        for number, values in enumerate(rows, 1):
            cells = [_text(value) for value in values]
            while cells and not cells[-1].strip(" "):
                cells.pop()
            if cells:
                yield number, cells

    def merges(self, sheet: str) -> list[Merge]:
        try:
            merges = self._sheet(sheet, with_merges=True).merged_cell_ranges
        except MergedCellsNotSupported:
            return list(_ods_merges(self._path, sheet))
        return [Merge(top + 1, bottom + 1, left + 1) for (top, left), (bottom, _) in merges if bottom > top]

    def close(self) -> None:
        self._book.close()

    def _sheet(self, name: str, with_merges: bool) -> CalamineSheet:
        try:
            return self._book.get_sheet_by_name(name, load_merged_cells=with_merges)
        except OSError as error:  # the file is in memory by now, so this is a record that was cut short
            raise CalamineError(str(error)) from None


def _ods_merges(path: Path, sheet: str) -> Iterator[Merge]:
    """calamine does not give them for this kind."""

    def count(element: Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    with ZipFile(path) as archive, archive.open("content.xml") as stream:
        row, is_wanted = 1, False
        for event, element in iterparse(stream, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                row, is_wanted = 1, element.get(f"{_TABLE}name") == sheet
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                column = 1
                for cell in element if is_wanted else ():
                    if (height := count(cell, "rows-spanned")) > 1:
                        yield Merge(row, row + height - 1, column)
                    column += count(cell, "columns-repeated")
                row += count(element, "rows-repeated")
                element.clear()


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
