"""The plan as the flow languages use it: the flow engine, drafts, and the steps that only they need."""

import pytest

import labutils.flows.functions  # noqa: F401 - registers FLOW_BIT and FLOW_FAIL
from labutils import Dataflow, LabError, Workspace
from labutils.modelling.dataflow import fragments
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.draft import Draft

NAMES = ["a", "A", "a ", "é"]


@pytest.fixture(params=["sqlserver", "synapse", "fabric"])
def ws(request, tmp_path):
    with Workspace(tmp_path / "ws", request.param) as ws:
        ws.sql("CREATE TABLE Source (Id INT, Name VARCHAR(5))")
        for number, name in enumerate(NAMES, 1):
            ws.sql(f"INSERT Source VALUES ({number}, N'{name}')")
        yield ws


@pytest.fixture
def draft(ws):
    with Draft(ws.session) as draft:
        yield draft


@pytest.fixture
def source(draft):
    return draft.add(s.TableSource, "Read", table="Source")


def rows(draft, stream):
    return draft.rows(stream, 100).rows


def inline(draft, title, columns, *values):
    return draft.add(s.InlineRows, title, columns=tuple(columns.items()), rows=values)


def test_case_and_trailing_spaces_count(draft, source):
    assert rows(draft, draft.add(s.Filter, "Only a", source, condition="Name = N'a'")) == [(1, "a")]
    grouped = draft.add(s.Aggregate, "Group", source, by=("Name",), measures=(("N", "COUNT(*)"),))
    assert rows(draft, grouped) == [(name, 1) for name in sorted(NAMES)]
    literals = draft.add(s.Derive, "Same", source, columns=(("Name", "FLOW_BIT('x' = 'X' OR 'x' = 'x ')"),))
    assert {same for _, same in rows(draft, literals)} == {False}


def test_a_query_gives_the_same_text_as_its_table(ws, draft):
    ws.sql(
        "CREATE TABLE Padded (Fixed CHAR(4) NOT NULL, Long VARCHAR(8000)); INSERT Padded VALUES ('é', 'A ')"
    )
    table = draft.add(s.TableSource, "Table", table="Padded")
    query = draft.add(s.QuerySource, "Query", query="SELECT * FROM Padded")
    condition = "Fixed <> N'é' AND Long <> N'a '"
    read = [rows(draft, draft.add(s.Filter, "Exact", each, condition=condition)) for each in (table, query)]
    assert read[0] == read[1]
    assert [(fixed.rstrip(), long) for fixed, long in read[1]] == [("é", "A ")]


def test_a_run_does_not_bind_again_what_its_draft_has_bound(draft, source, monkeypatch):
    doubled = draft.add(s.Derive, "Double", source, columns=(("Twice", "Id * 2"),))
    parsed, select = [], fragments.select
    monkeypatch.setattr(fragments, "select", lambda text: parsed.append(text) or select(text))
    assert [twice for _, _, twice in rows(draft, doubled)] == [2, 4, 6, 8]
    assert not any("Twice" in text for text in parsed)


def test_steps_are_free_of_the_platforms_rules_and_scripts_are_not(ws, draft, source):
    columns = (("Text", "GREATEST(CAST(Id AS NVARCHAR(9)), N'2')"), ("Small", "CAST(Id AS TINYINT)"))
    derived = draft.add(s.Derive, "Add", source, columns=columns)
    end = draft.add(s.TableDestination, "Write", derived, table="Made")
    Dataflow(draft.description(end)).run(ws)
    assert ws.sql("SELECT Name, Text, Small FROM Made ORDER BY Id").rows == [
        (name, max(str(number), "2"), number) for number, name in enumerate(NAMES, 1)
    ]
    with pytest.raises(LabError, match="FLOW_BIT"):
        ws.sql("SELECT FLOW_BIT(1)")
    with pytest.raises(LabError, match="the collation Ordinal_BIN"):
        ws.sql("SELECT 'a' COLLATE Ordinal_BIN")


def test_a_draft_knows_the_columns_that_a_run_gives(draft, source):
    other = inline(draft, "Other", {"Code": "NVARCHAR(3)", "Price": "DECIMAL(5,2)"}, ("N'a'", "1.5"))
    found = draft.add(
        s.Lookup, "Find", source, other, on=(("Name", "Code"),), take=(("Price", "Price"),), on_miss="null"
    )
    result = draft.rows(found, 9)
    assert [(c.name, c.type) for c in draft.columns(found)] == list(
        zip(result.columns, result.types, strict=True)
    )
    assert [row[2] for row in result.rows] == [1.5, None, None, None]
    assert str(draft.type_of(found, "SUM(Price)")) == "DECIMAL(38,2)"


def test_the_parts_of_a_step_are_shown_as_one(ws, draft, source):
    marked = draft.add(s.Derive, "Check", source, columns=(("Bad", "Id % 4"),), caption=["Id must be fine"])
    parted = draft.add(s.Split, "Check", marked, conditions=(("bad", "Bad = 0"),))
    good = draft.add(s.Drop, "Check", parted._replace(output="Rest"), columns=("Bad",))
    bad = draft.add(s.Drop, "Check", parted._replace(output="bad"), columns=("Bad",), output="Errors")
    ends = [
        draft.add(s.TableDestination, name, way, table=name) for name, way in (("Good", good), ("Bad", bad))
    ]
    flow = Dataflow(draft.description(*ends))
    run = flow.run(ws)
    assert run.counts == {"Read": 4, "Check": 3, "Check/Errors": 1}
    assert repr(run.graph).splitlines() == [
        *("Read", "Check: Id must be fine", "Good", "Bad"),
        *("Read -> Check (4 rows)", "Check -> Good (3 rows)", "Check -> Bad (Errors: 1 row)"),
    ]
    assert flow.preview(ws, "Check", output="Errors").rows == [(4, "é")]
    assert Dataflow.from_json(flow.to_json()).preview(ws, "Good").count == 3


def test_an_error_names_the_authors_step_and_writes_nothing(ws, draft, source):
    first = draft.add(s.Derive, "Their: step", source, columns=(("X", "Id"),))
    failing = "IIF(Id = 3, FLOW_FAIL('three is not allowed.', Id), Id)"
    second = draft.add(s.Derive, "Their: step", first, columns=(("Y", failing),))
    end = draft.add(s.TableDestination, "Write", second, table="Made")
    with pytest.raises(LabError, match="in the step Their: step, three is not allowed"):
        Dataflow(draft.description(end)).run(ws)
    assert ws.sql("SELECT OBJECT_ID('Made')").rows == [(None,)]


def test_expand(draft):
    lists = inline(draft, "Lists", {"Id": "INT", "Items": "NVARCHAR(9)"}, ("1", "'x,y'"), ("2", "NULL"))
    query = "SELECT value AS Item FROM STRING_SPLIT(Items, ',')"
    both = [(1, "x,y", "x"), (1, "x,y", "y")]
    assert rows(draft, draft.add(s.Expand, "Cross", lists, query=query)) == both
    assert rows(draft, draft.add(s.Expand, "Outer", lists, query=query, keeps_empty=True)) == [
        *both,
        (2, None, None),
    ]


def test_joins_on_conditions_and_nulls(draft):
    left = inline(draft, "Left", {"A": "NVARCHAR(1)", "N": "INT"}, ("'x'", "1"), ("NULL", "2"))
    right = inline(draft, "Right", {"B": "NVARCHAR(1)", "M": "INT"}, ("'X'", "2"), ("NULL", "3"))
    on = (("A", "B"),)
    assert rows(draft, draft.add(s.Join, "Plain", left, right, on=on)) == []
    assert rows(draft, draft.add(s.Join, "Nulls", left, right, on=on, nulls_match=True)) == [
        (None, 2, None, 3)
    ]
    assert rows(draft, draft.add(s.Exists, "Next", left, right, on=(), condition="r.M = i.N + 2")) == [
        ("x", 1)
    ]


def test_text_files_by_name_with_their_places(ws, draft):
    ws.lake.write("data/in/1.txt", b"title\nB;A\n1;x\n2;\n")
    ws.lake.write("data/in/2.txt", b'\xef\xbb\xbftitle\r\nA;C\r\n"";9\r\n')
    ws.lake.write("data/in/3.txt", b"")
    settings = {"paths": ("data/in",), "format": s.TextFormat(separator=";"), "skip_rows": 1, "by_name": True}
    read = draft.add(s.TextSource, "Read", row_number="Row", file_name="File", **settings)
    assert sorted(rows(draft, read), key=lambda row: row[2]) == [
        ("1", "x", 1, "data/in/1.txt"),
        ("2", None, 2, "data/in/1.txt"),
        (None, "", 3, "data/in/2.txt"),
    ]
    typed = draft.add(s.TextSource, "Typed", columns=(("A", "INT"),), **settings)
    with pytest.raises(LabError, match=r"(?s)in the step Typed.*data/in/1\.txt, line 3"):
        rows(draft, typed)


def test_text_files_with_no_header_and_uneven_rows(ws, draft):
    ws.lake.write("data/rows.csv", b"a,b\nc\nd,e,f\n")
    settings = {"paths": ("data/rows.csv",), "format": s.TextFormat(header=False)}
    read = draft.add(s.TextSource, "Read", forgiving=True, **settings)
    assert [column.name for column in draft.columns(read)] == ["Column1", "Column2"]
    assert rows(draft, read) == [("a", "b"), ("c", None), ("d", "e")]
    with pytest.raises(LabError, match="line 2"):
        rows(draft, draft.add(s.TextSource, "Strict", **settings))


def test_a_table_is_made_again_from_its_own_rows(ws, draft, source):
    ids = draft.add(s.Select, "Ids", source, columns=(("Number", "Id"),))
    end = draft.add(s.TableDestination, "Write", ids, table="Source", mode="recreate")
    Dataflow(draft.description(end)).run(ws)
    result = ws.sql("SELECT * FROM Source ORDER BY 1")
    assert (result.columns, result.rows) == (["Number"], [(1,), (2,), (3,), (4,)])


def test_a_destination_that_must_exist_is_not_made(ws, draft, source):
    end = draft.add(s.TableDestination, "Write", source, table="Absent", must_exist=True)
    with pytest.raises(LabError, match="no table or view called Absent"):
        Dataflow(draft.description(end)).run(ws)


def test_a_file_is_written_as_described(ws, draft, source):
    ordered = draft.add(s.Sort, "Sort", source, by=("Id",))
    text = s.TextFormat(separator="|", terminator="\n", header=False)
    end = draft.add(s.FileDestination, "Write", ordered, path="data/out/part", format=text)
    Dataflow(draft.description(end)).run(ws)
    assert ws.lake.read("data/out/part").decode() == '1|"a"\n2|"A"\n3|"a "\n4|"é"\n'
