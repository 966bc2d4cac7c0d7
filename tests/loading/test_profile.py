"""The profiler over the source that COPY INTO reads."""

import pytest

from labutils.loading.formats.delimited import DelimitedSource
from labutils.loading.formats.dialect import Dialect
from labutils.loading.profiling.profile import AmbiguousError, Conventions, profile, text_mappings

CASES = [
    (("-2147483648", "0"), "INT"),
    (("2147483648", ""), "BIGINT"),
    (("9223372036854775808", "1"), "DECIMAL(19,0)"),
    (("1" * 39, "1"), "VARCHAR(50)"),
    (("1234567.5", "0.125"), "DECIMAL(19,3)"),
    (("1.5e-7", "2"), "FLOAT"),
    (("TRUE", "false"), "BIT"),
    (("2024-02-29", "5 Mar 2024"), "DATE"),
    (("25/03/2024", "01/04/2024"), "DATE"),
    (("2024-03-05", "2024-03-05T10:00:00.25Z"), "DATETIME2(2)"),
    (("09:30", "23:59:59"), "TIME(0)"),
    (("2023-02-29", "2024-01-01"), "VARCHAR(10)"),
    (("2024-03-05T10:00:00+02:00", ""), "VARCHAR(50)"),
    *(((code, code), "VARCHAR(10)") for code in ("007", "+4412345", "1E5", "0x10", "1.2.3", "1,5", "")),
    (("😀" * 6, "a"), "NVARCHAR(20)"),
    (("a" * 8001, "a"), "VARCHAR(MAX)"),
]


def profiles(ws, columns):
    ws.lake.write("data/f.csv", "".join(f"{'|'.join(row)}\n" for row in zip(*columns, strict=True)))
    mappings = text_mappings([f"c{n}" for n in range(len(columns))])
    source = DelimitedSource(
        ws.lake.file("data/f.csv"),
        Dialect("|"),
        mappings,
        False,
        ws.store.scratch / "draft",
        ws.session.progress,
    )
    return profile(ws.store.connection, source, mappings, ws.session.database, Conventions())


def test_types_fit_the_values_and_copy_can_load_them(synapse):
    found = profiles(synapse, [values for values, _ in CASES])
    assert [str(each.column.type) for each in found] == [type_ for _, type_ in CASES]
    assert [each.convention for each in found if each.convention] == ["dmy"]
    columns = ", ".join(f"{each.column.name} {each.column.type}" for each in found)
    synapse.sql(f"""
        CREATE TABLE t ({columns}) WITH (HEAP);
        COPY INTO t FROM 'https://a.blob.core.windows.net/data/f.csv'
        WITH (FIELDTERMINATOR = '|', DATEFORMAT = 'dmy')
    """)
    assert synapse.sql("SELECT COUNT(*) FROM t").rows == [(2,)]


def test_the_last_row_counts_as_much_as_the_first(synapse):
    ones = ["1"] * 30_000
    found = profiles(synapse, [[*ones, "1.5"], [*ones, "x"]])
    assert [str(each.column.type) for each in found] == ["DECIMAL(9,1)", "VARCHAR(10)"]
    assert '"x" on line 30001' in found[1].note


def test_an_ambiguous_date_comes_with_its_choices(synapse):
    with pytest.raises(AmbiguousError, match='"03/05/2024" on line 2') as caught:
        profiles(synapse, [("01/01/2024", "03/05/2024")])
    assert caught.value.choices[:2] == ["mdy", "dmy"]
