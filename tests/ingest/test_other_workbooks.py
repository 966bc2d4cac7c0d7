"""load_file on .xls, .xlsb and .ods, each written here with the fewest records that its format allows."""

from datetime import date
from decimal import Decimal
from io import BytesIO
from struct import pack
from zipfile import ZipFile

import pytest

DAY = date(2024, 3, 5)
SHEET = [["Sales"], ["Area", "Code", "Day", "Price"], ["Zoë", "1.10", DAY, 0.1 + 0.2], [None, "1.1", DAY, 7]]
DATE_FORMAT = 14


def cells(rows):
    """Each cell's row, column and value, and its style, which is 1 for a date."""
    for at, row in enumerate(rows):
        for column, value in enumerate(row):
            if isinstance(value, date):
                yield at, column, (value - date(1899, 12, 30)).days, 1
            elif value is not None:
                yield at, column, value, 0


def zipped(parts):
    with ZipFile(content := BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def xls(rows, merges=()):
    def record(kind, data=b""):
        return pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, pack("<HH12x", 0x600, kind))

    sheet = start(0x10)
    for row, column, value, style in cells(rows):
        place = pack("<HHH", row, column, style)
        if isinstance(value, str):
            sheet += record(0x204, place + pack("<HB", len(value), 1) + value.encode("utf-16-le"))
        else:
            sheet += record(0x203, place + pack("<d", value))
    sheet += b"".join(record(0xE5, pack("<5H", 1, *merge)) for merge in merges) + record(0xA)
    book = start(5) + b"".join(record(0xE0, pack("<HH16x", 0, number)) for number in (0, DATE_FORMAT))
    book += record(0x85, pack("<IHBB", len(book) + 17, 0, 1, 0) + b"S") + record(0xA)
    return compound_file((book + sheet).ljust(4096, b"\0"))


def compound_file(stream):
    """Sector 0 is the table of sectors, 1 the directory, and 2 to 9 the stream."""

    def entry(name, kind, child, first, size):
        name = f"{name}\0".encode("utf-16-le")
        return pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, first, size)

    fields = pack("<16x5H10xIi4xIiIiI", 62, 3, 0xFFFE, 9, 6, 1, 1, 4096, -2, 0, -2, 0)
    header = (bytes.fromhex("d0cf11e0a1b11ae1") + fields + pack("<i", 0)).ljust(512, b"\xff")
    table = pack("<10i", -3, -2, *range(3, 10), -2).ljust(512, b"\xff")
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, len(stream))
    return header + table + directory.ljust(512, b"\0") + stream


def xlsb(rows, merges=(), cut=0):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def text(value):
        return pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, pack("<4I", 0, len(rows) - 1, 0, 3)) + record(0x91)
    for row, column, value, style in cells(rows):
        kind, data = (6, text(value)) if isinstance(value, str) else (5, pack("<d", value))
        sheet += record(0, pack("<I13x", row)) + record(kind, pack("<II", column, style) + data)
    merged = b"".join(record(0xB0, pack("<4I", *merge)) for merge in merges)
    sheet += record(0x92) + record(0xB1, pack("<I", len(merges))) + merged + record(0xB2) + record(0x82)
    styles = b"".join(record(0x2F, pack("<HH12x", 0, number)) for number in (0, DATE_FORMAT))
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="s" Type="{}" Target="{}"/></Relationships>'
    listing = record(0x9C, pack("<II", 0, 1) + text("s") + text("S"))
    return zipped(
        {
            "_rels/.rels": link.format(f"{relation}/officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": link.format(f"{relation}/worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": listing + record(0x90) + record(0x9D) + record(0x84),
            "xl/styles.bin": record(0x269, pack("<I", 2)) + styles,
            "xl/worksheets/sheet1.bin": sheet[: len(sheet) - cut],
        }
    )


def ods(rows, merges=()):
    heights = {rows[top][left]: bottom - top + 1 for top, bottom, left, _ in merges}

    def cell(value):
        if isinstance(value, str):
            typed = f'office:value-type="string" table:number-rows-spanned="{heights.get(value, 1)}"'
            return f"<table:table-cell {typed}><text:p>{value}</text:p></table:table-cell>"
        kind, name = ("date", "date-value") if isinstance(value, date) else ("float", "value")
        typed = f'office:value-type="{kind}" office:{name}="{value}"' if value else ""
        return f"<table:table-cell {typed}/>"

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheets = f'<office:spreadsheet><table:table table:name="S">{table}</table:table></office:spreadsheet>'
    prefixes = ("office", "table", "text")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in prefixes)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content {spaces}>{sheets}</office:document-content>",
        }
    )


@pytest.mark.parametrize("kind", [xls, xlsb, ods])
def test_each_kind_gives_the_same_table(load, refusal, kind):
    report, rows = load(kind(SHEET))
    assert (report.format, report.sheet, report.header_row) == ("Excel", "S", 2)
    assert rows == [("Zoë", "1.10", DAY, Decimal("0.3")), (None, "1.1", DAY, 7)]
    assert "row 5" in refusal(kind([*SHEET, ["Total", None, None, 7.3]]))
    assert "cannot be read as an Excel workbook" in refusal(kind(SHEET)[:600])
    assert [row[0] for row in load(kind(SHEET, merges=[(2, 3, 0, 0)]))[1]] == ["Zoë", "Zoë"]


def test_a_sheet_that_is_cut_short_is_named(refusal):
    assert "cannot be read as an Excel workbook" in refusal(xlsb(SHEET, cut=30))
