"""load_file on workbooks."""

from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile


def test_a_sheet_with_a_title_and_a_margin(load, xlsx):
    sheet = [
        ["Sales"],
        [],
        [None, "id", "zip", "day", "sum"],
        [None, 1, "00123", date(2024, 3, 5), 0.1 + 0.2],
    ]
    report, rows = load(xlsx(About=[["Read me"]], Sales=sheet), "f.xlsx")
    assert (report.format, report.sheet, report.header_row) == ("Excel", "Sales", 3)
    assert report.columns == {"id": "INT", "zip": "VARCHAR(10)", "day": "DATE", "sum": "DECIMAL(9,1)"}
    assert rows == [(1, "00123", date(2024, 3, 5), Decimal("0.3"))]


def test_a_text_cell_is_text_until_an_option_says_how_to_read_it(load, xlsx):
    book = xlsx(S=[["stored", "typed", "count"], [1.234, "0,5", "1.200"]])
    assert load(book)[1] == [(Decimal("1.234"), "0,5", "1.200")]
    assert load(book, decimal=",")[1] == [(Decimal("1.234"), Decimal("0.5"), 1200)]
    typed = xlsx(S=[["day", "iso"], ["25/03/2024", "2024-03-25"]])
    assert load(typed)[1] == [("25/03/2024", date(2024, 3, 25))]
    assert load(typed, date_order="dmy")[1] == [(date(2024, 3, 25),) * 2]
    assert load(xlsx(S=[["version"], ["1.10"], ["1.1"]]))[1] == [("1.10",), ("1.1",)]
    assert load(xlsx(S=[["mixed"], [1.1], ["1.10"]]))[1] == [("1.1",), ("1.10",)]


def test_a_number_format_says_what_a_number_is(load, xlsx):
    cases = [
        ((1234, "00000"), "01234"),
        ((54321, "00000"), "54321"),
        ((654321, "00000"), "654321"),
        ((12345678, r"00000\-0000"), "01234-5678"),
        ((7, '"SKU-"000;;'), "SKU-007"),
        ((1234, "0"), 1234),
        ((1234, '#,##0 "days"'), 1234),
        ((1234.5, "[Red]0.00"), Decimal("1234.5")),
        ((0.15, "0%"), Decimal("0.15")),
        ((45356.75, "[$-409]d mmm yy h:mm"), datetime(2024, 3, 5, 18)),
        ((0.5, "hh:mm"), time(12)),
        ((1.25, "[h]:mm"), "30:00:00"),
    ]
    book = xlsx(S=[[f"c{n}" for n, _ in enumerate(cases)], [cell for cell, _ in cases]])
    assert load(book, header_row=1)[1] == [tuple(value for _, value in cases)]
    from_1904 = xlsx(settings='<workbookPr date1904="1"/>', S=[["day"], [(366, "yyyy-mm-dd")]])
    assert load(from_1904)[1] == [(date(1905, 1, 1),)]


def test_shared_text_is_joined_without_its_phonetic_guide(load, xlsx):
    strings = "<sst><si><r><t>a_x000A_</t></r><r><t>b</t></r><rPh><t>sound</t></rPh></si></sst>"
    book = xlsx(
        {"xl/sharedStrings.xml": strings},
        S=[["name", "ok"], ['<c t="s"><v>0</v></c>', '<c t="b"><v>1</v></c>']],
    )
    assert load(book)[1] == [("a\nb", 1)]


def test_a_formula_needs_a_saved_value(load, refusal, xlsx):
    def book(cell, settings=""):
        return xlsx(settings=settings, S=[["qty", "twice"], [2, cell]])

    uncalculated = '<calcPr fullCalcOnLoad="1"/>'
    for content in (book("<c><f>A2*2</f><v/></c>"), book("<c><f>A2*2</f><v>0</v></c>", uncalculated)):
        assert 'row 2: the formula "=A2*2" in B2 has no saved value' in refusal(content)
    assert load(book("<c><f>A2*0</f><v>0</v></c>"))[1] == [(2, 0)]
    assert load(book('<c t="str"><f>""</f><v/></c>'))[1] == [(2, None)]


def test_an_error_cell_is_not_blanked(load, xlsx):
    report, rows = load(xlsx(S=[["a"], [1], ['<c t="e"><v>#DIV/0!</v></c>']]))
    assert rows == [("1",), ("#DIV/0!",)]
    assert '"#DIV/0!" on row 3' in report.notes[0]


def test_a_space_in_the_last_cell_of_the_sheet_is_nothing(load, xlsx):
    stray = '<c r="XFD1048576" t="inlineStr"><is><t> </t></is></c>'
    assert load(xlsx(S={1: ["a", "b"], 2: [1, 2], 1_048_576: [stray]}))[1] == [(1, 2)]


def test_two_tables_need_a_choice_of_sheet(load, refusal, xlsx):
    book = xlsx(One=[["a", "b"], [1, 2]], Two=[["a", "b"], [3, 4]])
    assert 'sheet="One"' in refusal(book)
    assert "it has One and Two" in refusal(book, sheet="Three")
    assert load(book, sheet="Two")[1] == [(3, 4)]


def test_a_damaged_workbook_is_named(refusal, xlsx):
    whole = xlsx(S=[["a"], [1]])
    for content in (
        whole[:-40],
        whole.replace(b"<v>1<", b"<v>2<"),
        xlsx(S=[['<c t="s"><v>9</v></c>']]),
        xlsx(S=[["<c"]]),
    ):
        assert "cannot be read as an Excel workbook" in refusal(content)


def merged(xlsx, rows, *ranges):
    with ZipFile(BytesIO(xlsx(S=rows))) as plain, ZipFile(content := BytesIO(), "w") as book:
        merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in ranges).encode()
        for name in plain.namelist():
            book.writestr(name, plain.read(name).replace(b"</sheetData>", b"</sheetData>" + merges))
    return content.getvalue()


def test_merged_text_is_in_each_of_its_rows(load, xlsx):
    day = date(2024, 3, 5)
    sheet = [["Area", "Qty", "Day"], [], ["North", 2, day], [None, 3], [None, 9], ["South", 4]]
    book = merged(xlsx, sheet, "A1:A2", "B1:B2", "C1:C2", "A3:A4", "C3:C6")
    assert load(book)[1] == [("North", 2, day), ("North", 3, day), (None, 9, day), ("South", 4, day)]
    assert load(book, skip_rows=[3])[1][0] == ("North", 3, day)
    assert load(book, fill_merged=False)[1][1] == (None, 3, None)


def test_a_merged_number_may_be_a_key_or_an_amount(load, refusal, xlsx):
    for number in (70, Decimal("7.5")):
        book = merged(xlsx, [["Item", "Order"], ["Pen", number], ["Ink"]], "B2:B3")
        assert f'row 2: the number "{number}" in B2 is merged down to row 3' in refusal(book)
        assert load(book, fill_merged=True)[1] == [("Pen", number), ("Ink", number)]
        assert load(book, fill_merged=False)[1] == [("Pen", number), ("Ink", None)]
