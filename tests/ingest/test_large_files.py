"""A large file takes short cuts, and must come out just as it would without them."""

from datetime import date, timedelta

import pytest

from labutils import LabError
from labutils.ingest import body
from labutils.loading.formats import lines as chunking
from labutils.loading.profiling import column_stats

HEADER = "Id,Day,Item,Qty,Price,Note"
COUNT = 2500
ROWS = [f"{n},{date(2020, 1, 1) + timedelta(n)},Item {n % 7},{n % 5},{n % 90}.5," for n in range(COUNT)]
FILES = {
    "regular": ([HEADER, *ROWS], {}),
    "titled": (["sep=,", "Sales", "", HEADER, *ROWS[:2200], ",,,,,", "", *ROWS[2200:], ' ,"",,,,'], {}),
    "skipping": ([HEADER, *ROWS, "x", '"open'], {"skip_rows": [9, COUNT + 2, COUNT + 3]}),
    "widening": ([HEADER, *ROWS, f"3000000000,2024-01-01 10:00:00.25,{'é' * 30}, 2.5 ,12345678.125,7"], {}),
    "respelled": ([HEADER, *ROWS, '-1,5 Mar 2024,x,"1,200",$5,true'], {}),
    "not a number": ([HEADER, *ROWS, "007,2023-02-29,x,n/a,1e-7,"], {}),
    "short row": ([HEADER, *ROWS, "1,2024-01-01"], {}),
    "padded": ([HEADER, *ROWS, "1,2024-01-01,x,1,1.5"], {"pad_short_rows": True}),
    "total": (
        [
            HEADER,
            *ROWS,
            f",,Everything,{sum(n % 5 for n in range(COUNT))},{sum(n % 90 + 0.5 for n in range(COUNT))},",
        ],
        {},
    ),
    "total on top": ([HEADER, f",,,{sum(n % 5 for n in range(COUNT))},,", *ROWS], {}),
    "remark": ([HEADER, *ROWS, "", "Source: ERP,,,,,"], {}),
    "header again": ([HEADER, *ROWS[:1200], HEADER, *ROWS[1200:]], {}),
    "line break": ([HEADER, *ROWS, '1,2024-01-01,"a\nb",1,1.5,'], {}),
}
for name, last in {
    "codes": "1,true,+44 20,2024-03-05T10:00:00.125Z",
    "codes and more": "n/a,7,x,2024-03-05Z",
}.items():
    coded = (f"{n:04},{n % 2 > 0},+44 {n},2024-03-05T10:00:{n % 60:02}Z" for n in range(COUNT))
    FILES[name] = (["Zip,Paid,Phone,Sent", *coded, last], {})
FILES["like totals"] = (
    [HEADER, *(r.replace("Item 3", "Total Care").replace("Item 5", "") for r in ROWS)],
    {},
)
MIDDLES = {"marked header": ["\ufeff" + HEADER.upper()]}
for label in ("Total", "", "All items", "Итого"):
    MIDDLES[f"{label} of a long part"] = [f",,{label},{sum(n % 5 for n in range(1200))},,"]
MIDDLES["totals of short parts"] = [",,Total,2400,,", "1,,Pen,4,1.5,", "2,,Ink,3,2.5,", ",,Total,7,4.0,"]
for name, middle in MIDDLES.items():
    FILES[name] = ([HEADER, *ROWS[:1200], *middle, *ROWS[1200:]], {})
REFUSED = {"short row", "total", "total on top", "remark", "header again", *MIDDLES}


@pytest.mark.parametrize("name", FILES)
def test_the_short_cuts_change_nothing(load, monkeypatch, name):
    lines, options = FILES[name]
    monkeypatch.setattr(chunking, "_CHUNK", 20_000)

    def outcome(small_file, sample):
        monkeypatch.setattr(body, "_SMALL_FILE", small_file)
        monkeypatch.setattr(column_stats, "_SAMPLE", sample)
        try:
            report, rows = load("\r\n".join(lines) + "\r\n", **options)
        except LabError as error:
            return str(error)
        return str(report), rows

    quick = outcome(small_file=20_000, sample=100)
    assert quick == outcome(small_file=10**9, sample=10**9)
    assert isinstance(quick, str) == (name in REFUSED)
