"""load_file on JSON, Parquet and tables in memory."""

import io
import json
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labutils import LabError, load_file


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def test_json_lines(load):
    first = '{"id": 1, "price": 12345678901234567.891, "ok": true, "tags": ["é", {"a": 1.5}]}'
    second = '{"zip": "00123", "id": 2, "price": null}'
    for content in (f"{first}\r\n\r\n{second}", f"[\n{first},\n{second}\n]"):
        report, rows = load(content, "f.txt")
        assert list(report.columns) == ["id", "price", "ok", "tags", "zip"]
        assert rows == [
            (1, Decimal("12345678901234567.891"), 1, '["é",{"a":1.5}]', None),
            (2, None, None, None, "00123"),
        ]


def test_json_numbers_keep_every_digit(load):
    number, nested = "12345678901234567890123.45", '[1.10,{"é\\"":12345678901234567.89},null,true]'
    assert load(f'{{"a": {number}, "b": {nested}}}', "f.jsonl")[1] == [(Decimal(number), nested)]


def test_a_json_array_that_was_cut_short_is_refused(load, refusal):
    cut = '[\n{"a": 1},\n{"a": 2},\n'
    assert "f.json ends before its array is closed" in refusal(cut, "f.json")
    assert load(cut, "f.json", skip_rows=[])[1] == [(1,), (2,)]


def test_a_json_string_is_text_unless_an_option_says_how_to_read_it(load):
    content = json.dumps(
        [
            {"version": "1.10", "flag": "true", "day": "2024-03-25", "typed": "25.03.2024"},
            {"version": "1.1", "flag": "false", "day": "2024-03-26", "typed": "26.03.2024"},
        ]
    )
    report, rows = load(content)
    assert rows[0] == ("1.10", "true", date(2024, 3, 25), date(2024, 3, 25))
    assert "Kept version as text, as the file stores it" in str(report)
    assert load(content, decimal=".")[1][1] == (
        Decimal("1.1"),
        "false",
        *[date(2024, 3, 26)] * 2,
    )
    assert load('{"a": 1.5}\n{"a": "n/a"}', null_values=["n/a"])[1] == [(Decimal("1.5"),), (None,)]


def test_an_object_that_wraps_the_rows_is_not_one_row(load, refusal):
    rows = [{"a": 1}, {"a": 2}]
    for document, path in [
        ({"count": 2, "data": rows}, "data"),
        ({"ok": 1, "d": {"items": rows}}, "d.items"),
    ]:
        assert f'json_path="{path}"' in refusal(json.dumps(document), "f.json")
        assert load(json.dumps(document, indent=1), "f.json", json_path=path)[1] == [(1,), (2,)]
        assert f"json_path can be {path}" in refusal(json.dumps(document), "f.json", json_path="nope")
    order = json.dumps({"id": 7, "lines": rows})
    for content, name, options in [
        (order, "f.json", {"json_path": "$"}),
        (order, "f.jsonl", {}),
        (f"[{order}]", "f.json", {}),
    ]:
        assert load(content, name, **options)[1] == [(7, '[{"a":1},{"a":2}]')]
    for orient in ("columns", "index", "split"):
        assert 'orient="records"' in refusal(pd.DataFrame(rows).to_json(orient=orient), "f.json")
    assert load('{"id": 7, "tags": ["x"]}', "f.json")[1] == [(7, '["x"]')]


def test_a_web_page_is_not_a_table_of_tags(refusal):
    for page in (
        "<table><tr><td>1</td></tr></table>",
        '\ufeff\n<html xmlns:x="urn:x">\n<body>',
        "<?xml version",
    ):
        assert "f.xls is HTML or XML" in refusal(page, "f.xls")


def test_an_option_that_makes_no_sense_is_named(refusal):
    assert "separator must be a string" in refusal("a\n1\n", separator=5)
    assert "no text encoding called punycode" in refusal("a\n{}\n", encoding="punycode")


def test_a_bad_json_line_is_named_and_can_be_skipped(load, refusal):
    for line in ('{"a": 2', "7", '{"a": 1, "a": 2}', '{"a": "\\ud800"}'):
        content = f'{{"a": 1}}\n{line}\n{{"a": 3}}\n'
        assert "f.jsonl, line 2" in refusal(content, "f.jsonl")
        assert load(content, "f.jsonl", skip_rows=[2])[1] == [(1,), (3,)]


def test_parquet_keeps_its_types_as_far_as_the_platform_has_them(fabric, saved):
    moment = datetime(2024, 3, 5, 10, 0, 0, 123456)
    content = parquet(
        small=pa.array([7], pa.uint8()), code=["123"], name=["é" * 6], at=[moment], raw=[b"ab"], tags=[[1]]
    )
    report = load_file(fabric, saved(content, "f.parquet"), "t")
    expected = ["SMALLINT", "VARCHAR(10)", "VARCHAR(20)", "DATETIME2(6)", "VARBINARY(10)", "VARCHAR(10)"]
    assert list(report.columns.values()) == expected
    assert fabric.sql("SELECT * FROM t").rows == [(7, "123", "é" * 6, moment, b"ab", "[1]")]


def test_a_broken_parquet_file_is_named(refusal):
    whole = parquet(a=[f"value {n}" for n in range(500)])
    assert "f.parquet is a Parquet file that was cut short" in refusal(whole[:-9], "f.parquet")
    assert "f.parquet is a damaged" in refusal(whole[:5] + b"\xff" * 200 + whole[205:], "f.parquet")


def test_parquet_that_only_arrow_reads(synapse, load):
    content, last_day = io.BytesIO(), datetime(9999, 12, 31, 3)
    columns = {"price": pa.array([Decimal("1.250")], pa.decimal128(7, 3)), "until": pa.array([last_day])}
    encodings = {"use_dictionary": False, "column_encoding": {"price": "BYTE_STREAM_SPLIT"}}
    pq.write_table(pa.table(columns), content, use_deprecated_int96_timestamps=True, **encodings)
    assert load(content.getvalue())[1] == [(Decimal("1.25"), last_day)]
    synapse.lake.write("files/f.parquet", content.getvalue())
    with pytest.raises(LabError, match=r"rare form of Parquet.*load_file"):
        synapse.sql(
            "COPY INTO t FROM 'https://a.blob.core.windows.net/files/f.parquet' WITH (FILE_TYPE = 'PARQUET')"
        )


def test_a_dataframe_or_an_arrow_table_keeps_its_types(synapse):
    moments = pd.to_datetime(["2024-03-05 10:00+02:00", None])
    columns = {
        "code": ["007", None],
        "price": [0.1, float("nan")],
        3: pd.Categorical(["a", "b"]),
        "at": moments,
    }
    frame = pd.DataFrame(columns, index=pd.Index([5, 6], name="id"))
    report = load_file(synapse, frame, "t")
    assert list(report.columns) == ["id", "code", "price", "3", "at"]
    assert synapse.sql("SELECT * FROM t").rows == [
        (5, "007", 0.1, "a", datetime(2024, 3, 5, 8)),
        (6, None, None, "b", None),
    ]
    assert list(load_file(synapse, pd.DataFrame({"n": [1, 2, 3]}).iloc[[0, 2]], "u").columns) == ["n"]
    assert load_file(synapse, pa.table({"n": [Decimal("1.50")]}), "v").columns == {"n": "DECIMAL(3,2)"}
    assert load_file(synapse, frame.iloc[:0], "w").rows == 0


def test_what_is_not_a_table_is_refused_by_name(synapse):
    for given, options, cause in [
        (pd.DataFrame({"mixed": [1, "a"]}), {}, "the column mixed"),
        (pd.DataFrame({"wait": pd.to_timedelta([1], "h")}), {}, "the column wait"),
        (pd.DataFrame(), {}, "has no columns"),
        (pd.Series([1]), {}, "cannot be read as a table"),
        (pd.DataFrame({"a": [1]}), {"decimal": ","}, "no meaning for the DataFrame"),
        ([1, 2], {}, "and not list"),
    ]:
        with pytest.raises(LabError, match=cause):
            load_file(synapse, given, "t", **options)


def test_a_failed_replacement_keeps_the_old_table(synapse, load, refusal):
    load("a\n1\n")
    assert "row 2" in refusal(parquet(b=[1.0, float("nan")]))
    assert synapse.sql("SELECT a FROM t").rows == [(1,)]
    assert not [path for path in synapse.store.scratch.rglob("*") if path.is_file()]


def test_an_array_of_arrays_is_not_read_as_delimited_text(refusal):
    assert "is not a JSON object" in refusal("[[1,2],\n[3,4]]")
