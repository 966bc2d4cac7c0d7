import pytest

FROM = "FROM 'https://any.blob.core.windows.net/data/a.csv'"


@pytest.fixture
def calls(synapse):
    synapse.lake.write("data/a.csv", "Id,Status\r\n1,Failed\r\n2,Done\r\n")
    synapse.sql("CREATE TABLE t (Id INT, Status VARCHAR(9))")
    return synapse


@pytest.mark.parametrize(
    ("script", "hint"),
    [
        (f"COPY INTO t (Status 9 DEFAULT 'x') {FROM}", "DEFAULT goes before the field number"),
        (f"COPY INTO t {FROM} WITH (HEADER = TRUE)", "COPY INTO writes FIRSTROW = 2"),
        ("SELECT * FROM t WHERE Status = Failed", "single quotes: 'Failed'"),
        ("SELECT * FROM t WHERE Status IN ('x', Done)", "single quotes: 'Done'"),
        ("SELECT * FROM t WHERE Id = Failed", "the columns are"),
    ],
)
def test_hints(calls, error_of, script, hint):
    assert hint in error_of(calls, script).hint


@pytest.mark.parametrize("options", ["", "WITH (FIRSTROW = 2)"])
def test_a_wrong_field_number_is_not_blamed_on_a_header(calls, error_of, options):
    hint = error_of(calls, f"COPY INTO t (Id 2) {FROM} {options}").hint
    assert "FIRSTROW" not in hint
    assert "field 2" in hint


def test_too_short_a_column_list_is_not_blamed_on_a_header(calls, error_of):
    calls.lake.write("data/a.csv", "Status,Id\r\nFailed,1\r\nDone,2\r\n")
    hint = error_of(calls, f"COPY INTO t (Id) {FROM} WITH (FIRSTROW = 2)").hint
    assert hint.startswith("the file's rows have 2 fields.")


def test_a_rejected_header_is_advised_on_once(calls):
    assert "".join(calls.sql(f"COPY INTO t {FROM} WITH (MAXERRORS = 1)").messages).count("FIRSTROW") == 1
