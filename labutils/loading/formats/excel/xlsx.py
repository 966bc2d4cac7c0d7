"""An .xlsx workbook, read cell by cell.

calamine cannot stand in for this. It gives neither number formats nor formulas, and it holds the whole
rectangle up to the farthest cell, which one stray space can make a gigabyte.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

from labutils.loading.formats.cells import UnsavedFormula, stored_text
from labutils.loading.formats.excel import number_formats
from labutils.loading.formats.excel.values import Merge, Row, number_text

_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x((?!D[89A-F])[0-9A-F]{4})_", re.IGNORECASE)
_RANGE = re.compile(r"([A-Z]+)(\d+):[A-Z]+(\d+)")
_MOST_COLUMNS = 16_384


def is_xlsx(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return _main_part(archive) is not None


class XlsxBook:
    def __init__(self, path: Path) -> None:
        self._archive = ZipFile(path)
        main = _main_part(self._archive) or ""
        book, links = fromstring(self._archive.read(main)), _links(self._archive, main)
        self.sheets: dict[str, bool] = {}
        self._parts: dict[str, str] = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            [link] = (value for name, value in sheet.items() if name.endswith("}id"))
            kind, part = links[link]
            if kind == "worksheet":
                self.sheets[sheet.attrib["name"]] = sheet.get("state", "visible") == "visible"
                self._parts[sheet.attrib["name"]] = part
        self._merges: dict[str, list[Merge]] = {}
        # XlsxWriter saves 0 for every formula, and leaves it to Excel to work them out.
        self._is_uncalculated = _is_set(book, "calcPr", "fullCalcOnLoad")
        by_kind, beside = dict(links.values()), posixpath.dirname(main)
        self._strings = self._read_strings(by_kind.get("sharedStrings", f"{beside}/sharedStrings.xml"))
        styles = by_kind.get("styles", f"{beside}/styles.xml")
        self._writers = self._read_styles(styles, _is_set(book, "workbookPr", "date1904"))

    def rows(self, sheet: str) -> Iterator[Row]:
        number, self._merges[sheet] = 0, []
        for tag, element in self._elements(self._parts[sheet], "row", "mergeCell"):
            if tag == "mergeCell":
                if (area := _RANGE.fullmatch(element.get("ref", ""))) and area[2] != area[3]:
                    merge = Merge(int(area[2]), int(area[3]), _column_number(area[1]))
                    self._merges[sheet].append(merge)
                continue
            number = int(element.get("r") or number + 1)
            if cells := self._cells(element):
                yield number, cells

    def merges(self, sheet: str) -> list[Merge]:
        return self._merges[sheet]

    def close(self) -> None:
        self._archive.close()

    def _elements(self, part: str, *tags: str) -> Iterator[tuple[str, Element]]:
        with self._archive.open(part) as stream:
            for _, element in iterparse(stream):
                if (tag := _local(element.tag)) in tags:
                    yield tag, element
                    element.clear()

    def _read_strings(self, part: str) -> list[str]:
        if part not in self._archive.namelist():
            return []
        return [_rich_text(element) for _, element in self._elements(part, "si")]

    def _read_styles(self, part: str, from_1904: bool) -> dict[str, number_formats.Writer]:
        if part not in self._archive.namelist():
            return {}
        styles = fromstring(self._archive.read(part))
        codes = {f.get("numFmtId"): f.get("formatCode") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
        numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {
            str(at): number_formats.writer(int(n), codes.get(n), from_1904) for at, n in enumerate(numbers)
        }

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row:
            address = cell.get("r")
            column = _column_number(address.rstrip("0123456789")) if address else column + 1
            if len(cell) and (text := self._text(cell)).strip(" "):
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
        return cells

    def _text(self, cell: Element) -> str:
        kind, parts = cell.get("t", "n"), {_local(part.tag): part for part in cell}
        if "is" in parts:
            return _rich_text(parts["is"])
        saved = parts["v"].text if "v" in parts else None
        if "f" in parts:
            is_empty_text = kind == "str" and "v" in parts
            if not (saved or is_empty_text) or (saved == "0" and self._is_uncalculated):
                return UnsavedFormula(f"={parts['f'].text or ''}")
        if not saved:
            return ""
        match kind:
            case "n":
                return self._writers.get(cell.get("s", "0"), number_text)(float(saved))
            case "s":
                return self._strings[int(saved)]
            case "b":
                return str(saved in _TRUE)
            case "str":
                return stored_text(_unescaped(saved))
            case "d":
                return re.sub(r"T00:00:00(\.0+)?Z?$", "", saved)
        return saved


def _main_part(archive: ZipFile) -> str | None:
    part = dict(_links(archive, "").values()).get("officeDocument", "")
    return part if part.endswith(".xml") else None


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each part that `part` refers to, by the link's id."""
    folder, name = posixpath.split(part)
    names = {entry.lower(): entry for entry in archive.namelist()}
    listing = names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
    links = {}
    for link in fromstring(archive.read(listing)) if listing else ():
        target = posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
        links[link.attrib["Id"]] = (link.attrib["Type"].rpartition("/")[2], names.get(target.lower(), target))
    return links


def _is_set(book: Element, tag: str, attribute: str) -> bool:
    return any(element.get(attribute) in _TRUE for element in book.iterfind(f"{{*}}{tag}"))


def _rich_text(item: Element) -> str:
    """Its runs of text, without the guide to their sound that Japanese Excel adds."""
    runs = (run for run in item if _local(run.tag) != "rPh")
    text = "".join(part.text or "" for run in runs for part in run.iter() if _local(part.tag) == "t")
    return stored_text(_unescaped(text))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


@cache
def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


@cache
def _column_number(letters: str) -> int:
    number = sum((int(letter, 36) - 9) * 26**place for place, letter in enumerate(reversed(letters)))
    if not 0 < number <= _MOST_COLUMNS:
        raise ValueError(f"a sheet has no column {letters}")
    return number
