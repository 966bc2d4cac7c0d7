"""No row is gained or lost: headers, totals, remarks, and the report of what was left out."""

from random import Random

import pytest

from labutils.ingest import extra_rows
from labutils.loading.source import Place

SALES = "Item,Qty,Amount/Pen,2,10/Ink,3,20/Pad,4,7"


def text(lines):
    return lines.replace("/", "\n") + "\n"


def extra(lines):
    rows = [
        Place("line", n, line, fields=tuple(line.split(","))) for n, line in enumerate(lines.split("/"), 1)
    ]
    return [found.row.number for found in extra_rows.find(lambda: rows[1:], list(rows[0].fields))]


@pytest.mark.parametrize(
    ("lines", "numbers"),
    [
        (f"{SALES}/,9,37", [5]),
        (f"{SALES}/,,37", [5]),
        (f"{SALES}/Total sales,9,37", [5]),
        (f"{SALES}/Alle Artikel,9,37", [5]),
        (f"{SALES}/Total for Leeds,9,37", [5]),
        (f"{SALES}/Summe:,,99", [5]),
        (f"{SALES}/Total,9,37/,,/Source: ERP,,", [5, 7]),
        (f"{SALES}/,,/Prices exclude tax,,", [6]),
        (f"{SALES}/Source: ERP,,", [5]),
        ("Item,Qty,Amount/Total,9,37/Pen,2,10/Ink,3,20/Pad,4,7", [2]),
        ("Item,Qty,Amount/All items,9,37/Pen,2,10/Ink,3,20/Pad,4,7", [2]),
        ("Item,Amount/Pen,$1.50/Ink,($0.25)/,$1.25", [4]),
        ("Id,Amount/1,10/2,25/,35", [4]),
        ("Item,Price,Amount/Pen,2,101.5/Ink,4,20/Pad,6,7/,4,128.5", [5]),
        ("Area,Item,Amount/N,Pen,10/N,Ink,20/N Total,,30/S,Pad,7/S Total,,7/Grand Total,,37", [4, 6, 7]),
        ("Area,Item,Amount/N,Pen,10/N,Ink,20/N,,30/S,Pad,7/S,,7/,,37", [4, 6, 7]),
        ("Area,Item,Amount/N,Pen,10/N,Ink,20/Subtotal,,30/S,Pad,7/S,Cap,1", [4]),
        ("Area,Item,Amount/N Total,,30/N,Pen,10/N,Ink,20/S Total,,7/S,Pad,7", [2, 5]),
        ("Item,Amount/Pen,10/Total Care,5/Ink,20/Total,35", [5]),
        ("Item,Qty,Amount/Pen,2,10/Ink,3,20/N Total,,30/Pad,4,7/S Total,,7", [4, 6]),
        ("Area,Item,Amount/North,Pen,10/,Ink,20/North Total,,30/South,Pad,7/South Total,,7", [4, 6]),
        *((f"Item,Amount/Pen,10/Ink,20/{label},30", [4]) for label in ("TOTAL (EUR)", "Total March", "All")),
        (f"{SALES}/Total sales,99,99", [5]),
        (f"{SALES}/Total,9,37/Average,3,12.33", [5, 6]),
        (f"{SALES}/Balance,,37", [5]),
        (f"{SALES}/Wszystko,9,37", [5]),
        ("Item,Amount" + "/Pen,25" * 9 + "/Wszystko,225", [11]),
        (f"{SALES}/Total,1,1/{SALES.upper()}/Source: ERP,,/\ufeff{SALES}", [5, 6, 10, 11]),
        (f"{SALES}/Cap,,/Nib,1,2/April,,/,,/{SALES}", [7, 9]),
        (SALES, []),
        ("Month,Sales/Jan,100/Feb,120/Mar,155/Apr,375", []),
        ("Item,Qty,Amount/Pen,1,12.5/Ink,3,37.5/Pad,2,25/Cap,6,75", []),
        ("Id,Name,Amount/1,Ann,125/2,Bob,250/3,Cy,100/4,Di,475", []),
        ("Name,Age/Suma,30/Bob,40/Soma,25", []),
        ("Item,Price/Pen,2/Ink,3/Note pad,", []),
        ("Measure,Value/Orders,7/Total sales,100/Total cost,60", []),
        ("Rating,Count/Poor,2/Good,4/Average,3", []),
        ("Segment,Limit/Trade,2/Retail,4/All,9", []),
        (f"{SALES}/Total Care,5,12", []),
        (f"{SALES}/,5,12", []),
        (f"{SALES}/Cap,,", []),
        ("Item,Qty,Amount/Total Care,2,10/Colgate Total,2,10/Pad,4,7", []),
        ("Item,Amount/Pen,10/Ink,20/Total Care,30", []),
        ("Id,Item/1,Pen/2,Ink/3,Total Care", []),
        ("Name,City,Amount/Ann,Leeds,10/Bob,York,20/Cy,,30", []),
        ("Item,Amount/Pen,10/Ink,20/Pad,30/Cap,60", []),
        ("Firm,Amount/Shell,10/Total,25/BP,5", []),
        ("Id,Loss/10,Partial/20,Total/40,Total", []),
        ("Name,City/Ann,Leeds/Bob,", []),
    ],
)
def test_totals_and_remarks_are_told_from_data(lines, numbers):
    assert extra(lines) == numbers


def test_rows_that_add_up_by_chance_are_data():
    random = Random(1)
    for size in (30, 300, 3000) * 5:
        items = random.choices(["Pen", "Ink", "Pad", "Total Care", ""], k=size)
        lines = [f"{item},{(qty := random.randint(1, 4))},{qty * (3 + len(item))}" for item in items]
        assert extra("/".join(["Item,Qty,Amount", "Cap,1,2", *lines, "Cap,1,2"])) == []


def test_the_hint_names_every_extra_row_at_once(load, refusal):
    content = text(f"{SALES}/Total,9,37/,,/Source: ERP,,")
    assert 'line 5: "Total,9,37" looks like a row of totals' in refusal(content)
    assert "skip_rows=[5, 7]" in refusal(content)
    assert sum(row[2] for row in load(content, skip_rows=[5, 7])[1]) == 37
    assert len(load(content, skip_rows=[])[1]) == 5
    assert len(load(content, skip_rows=[7], keep_rows=[5])[1]) == 4


def test_skipping_one_row_does_not_let_a_total_in(refusal):
    for total in ("Total,9,37", ",9,37"):
        assert "skip_rows=[3, 5]" in refusal(text(f"{SALES}/{total}"), skip_rows=[3])


def test_a_leftover_skip_rows_is_not_carried_into_the_hint(load, refusal):
    content = text(f"{SALES}/Cap,1,5/Total,10,42")
    assert 'line 5, "Cap,1,5", which looks like data' in refusal(content, skip_rows=[5])
    assert "another file, pass skip_rows=[6]" in refusal(content, skip_rows=[5])
    assert len(load(content, skip_rows=[5, 6])[1]) == 3


def test_a_header_that_comes_again_is_not_a_row(load, refusal):
    assert "line 5" in refusal(text(f"{SALES}/{SALES}"))
    assert len(load(text(f"{SALES}/{SALES}"), skip_rows=[5])[1]) == 6


def test_the_report_names_every_row_that_was_left_out(load):
    report, _ = load(text(f"Sales,,/March,,/{SALES}/,,/,,/Cap,1,5/,,"), skip_rows=[5])
    assert report.notes == (
        'Skipped line 1, above the header: "Sales,,".',
        'Skipped line 2, above the header: "March,,".',
        'Skipped line 5, as skip_rows asks: "Ink,3,20".',
        "Skipped 3 rows with no values, on lines 7 to 8, 10.",
    )
    assert [row.number for row in report.left_out] == [1, 2, 5, 7, 8, 10]
    assert '"{"a": 2}"' in str(load('{"a": 1}\n{"a": 2}', skip_rows=[2])[0])


def test_a_header_is_known_by_its_words_or_its_form(load):
    for lines in [
        "Store,1,2,3/A,100,200,300",
        "Region,2023,2024/North,2001,1999",
        "Name,City/Ann,Leeds/Bob,York",
        "Region,2024/North,5",
        "Loan,5%,10%/A,1,7",
        "Vorname,Wohnort/Ann,Leeds",
        "PetName,Noise/Rex,Woof",
        "Wer,Wo/Ann,LS1 4AP/Bob,YO1 7HH",
        "Sales Rep,Sales Region/Ann,North/Bob,South",
        "Artist,Album/Queen,Jazz",
        "Countries/France/Spain",
        "Student/Ann/Bob",
        "Country (English),Capital (English)/France,Paris",
        "Medication,Indication/Aspirin,Pain",
        "WER,WO/Ann,Leeds",
        "who,whence/Ann,Leeds",
        "Wer,Wo" + "/Ann,Leeds/Bob,York" * 3,
    ]:
        assert list(load(text(lines))[0].columns) == lines.partition("/")[0].split(","), lines


def test_a_first_row_that_could_be_either_is_asked_about(load, refusal):
    for lines in [
        "Ann,Leeds/Bob,York",
        "Ann/Bob",
        "Ann,Student/Bob,Baker",
        "Ann,Store/Bob,Web",
        "ann,Leeds/Bob,York",
        "Ann,The Lodge/Bob,12 High St",
        "A1,B2/C3,D4",
        "Store 1,Item 1/Store 2,Item 2",
        "Ann,2000/Bob,150",
        "Ann,Leeds,NULL/Bob,York,5",
        "Ann,Kansas City/Bob,York",
        "Wo,36,38,40/A,5,1,9",
        "Store 1,Leeds/Store 2,York",
    ]:
        assert "header_row=1 if it has the names, or header_row=0" in refusal(text(lines)), lines
        assert len(load(text(lines), header_row=0)[1]) == len(load(text(lines), header_row=1)[1]) + 1 == 2
    for lines in ("1,2,3/4,5,6", "Ann,5,2/Bob,1,9"):
        assert load(text(lines))[0].header_row == 0
