"""Each component on a few rows. `same_as_script` also checks that a run's T-SQL gives the same."""

import re
from datetime import date
from decimal import Decimal

import pytest

from labutils import LabError, Package, Unsupported, Workspace
from labutils.course.datasets import dtsx_files as x
from labutils.course.datasets.dtsx_flows import DataFlow, column, error_port, port, used

REDIRECT, IGNORE = "RedirectRow", "IgnoreFailure"
STAGE = {"Id": "i4", "Name": "wstr,10", "Qty": "i4"}


@pytest.fixture
def flow(ws):
    ws.sql("""
        CREATE TABLE Stage (Id INT, Name NVARCHAR(10), Qty INT);
        INSERT Stage VALUES (1, 'b', 4), (2, 'B', 0), (3, 'a ', NULL), (4, NULL, 2), (5, 'b', 1);
        CREATE TABLE Good (Seq INT IDENTITY, Id INT, Name NVARCHAR(10), Qty INT, Found INT);
        CREATE TABLE Bad (Id INT, ErrorCode INT);""")
    return DataFlow("Load")


@pytest.fixture
def stage(flow):
    return flow.source("Stage", "DW", "[dbo].[Stage]", STAGE)


@pytest.fixture
def same_as_script(ws, package):
    def run(flow, *queries, parts=(), reset="TRUNCATE TABLE Good; TRUNCATE TABLE Bad"):
        done = package(flow.task(), *parts).run(ws).require_success()
        found = [ws.sql(query).rows for query in queries]
        ws.sql(reset)
        ws.sql(done.sql)
        assert [ws.sql(query).rows for query in queries] == found
        return found[0] if len(found) == 1 else found

    return run


def good(*columns):
    return f"SELECT {', '.join(columns)} FROM Good ORDER BY Seq"


BAD = "SELECT * FROM Bad ORDER BY Id"


def names(ws, flow, stage, **settings):
    ws.sql(
        """CREATE TABLE Names (Name NVARCHAR(10), Found INT);
        INSERT Names VALUES ('b', 9), ('b', 1), ('a', 2), (NULL, 3)"""
    )
    return flow.lookup(
        "Names", stage, "DW", "select * from [dbo].[Names]", {"Name": "Name"}, {"Found": "i4"}, **settings
    )


@pytest.mark.parametrize(("cache", "found"), [(0, [9, None, None, 3, 9]), (2, [9, 9, 2, None, 9])])
def test_a_full_cache_matches_exactly_and_the_first_row_wins(ws, flow, stage, same_as_script, cache, found):
    flow.destination(
        "Write", names(ws, flow, stage, on_error=IGNORE, CacheType=cache), "DW", "Good", ["Found"]
    )
    assert same_as_script(flow, good("Found")) == [(each,) for each in found]


def test_a_miss_fails_the_flow_and_nothing_is_written(ws, flow, stage, package):
    flow.destination("Write", names(ws, flow, stage), "DW", "Good", ["Id"])
    run = package(flow.task()).run(ws)
    assert (run.status, ws.sql(good("Id")).rows) == ("Failed", [])
    with pytest.raises(
        LabError, match=r"Load: in the step Names, 2 rows found no match in dbo\.Names on Name"
    ):
        run.require_success()


def test_a_miss_can_leave_by_the_error_output(ws, flow, stage, same_as_script):
    flow.destination("Write", names(ws, flow, stage, on_error=REDIRECT), "DW", "Good", ["Id"])
    flow.destination("Keep", flow.errors("Names"), "DW", "Bad", ["Id", "ErrorCode"])
    assert same_as_script(flow, good("Id"), BAD) == [[(1,), (4,), (5,)], [(2, -1071607778), (3, -1071607778)]]


def test_misses_that_go_nowhere_are_lost_as_in_ssis_and_reported(ws, flow, stage, package):
    flow.destination("Write", names(ws, flow, stage, NoMatchBehavior=1), "DW", "Good", ["Id"])
    made = package(flow.task())
    shown = made.preview(ws, "Names", output="Lookup No Match Output")
    assert (shown.columns, shown.rows) == (list(STAGE), [(2, "B", 0), (3, "a ", None)])
    assert made.preview(ws, "Write").count == made.preview(ws, "Names").count == 3
    assert ws.sql(good("Id")).rows == []
    done = made.run(ws).flows["Load"]
    assert done.counts == {"Stage": 5, "Names": 3, "Names/Lookup No Match Output": 2}
    assert "Names/Lookup No Match Output: no destination takes its 2 rows." in done.notes


@pytest.mark.parametrize(
    ("on_error", "kept", "bad"),
    [
        (REDIRECT, [(1, 2), (3, -1), (4, 4), (5, 8)], [2]),
        (IGNORE, [(1, 2), (2, None), (3, -1), (4, 4), (5, 8)], []),
    ],
)
def test_a_derived_column_that_fails(flow, stage, same_as_script, on_error, kept, bad):
    rows = flow.derive("Share", stage, on_error, Qty="REPLACENULL(8 / Qty, -1)")
    flow.destination("Write", rows, "DW", "Good", ["Id", "Qty"])
    flow.destination("Keep", flow.errors("Share"), "DW", "Bad", ["Id"])
    assert same_as_script(flow, good("Id", "Qty"), BAD) == [kept, [(each, None) for each in bad]]


def test_a_component_can_have_the_name_of_its_table(flow, same_as_script):
    flow.destination("Good", flow.source("Stage", "DW", "SELECT * FROM Stage", STAGE), "DW", "Good", ["Id"])
    assert same_as_script(flow, good("Id")) == [(1,), (2,), (3,), (4,), (5,)]


def test_a_truncation_fails_and_names_its_column(ws, flow, stage, package):
    flow.destination("Write", flow.derive("Pad", stage, Name='Name + "123456789"'), "DW", "Good", ["Name"])
    [error] = package(flow.task()).run(ws).errors
    assert (
        'Pad, Name: the text would be truncated to fit DT_WSTR,10, in 1 row, which has "a 123456789"'
        in str(error)
    )


def test_unicode_does_not_go_into_varchar_without_a_conversion(ws, flow, stage, package):
    ws.sql("CREATE TABLE Narrow (Name VARCHAR(10), Short VARCHAR(1))")
    short = column("Short", "str,1", IGNORE, {"SourceInputColumnLineageID": f"#{{{stage.columns['Name']}}}"})
    rows = flow.add(
        "Convert", "DataConvert", [(stage, port("input", "In"))], [port("output", "Out", [short])]
    )
    flow.destination("Write", rows, "DW", "Narrow", ["Short"])
    package(flow.task()).run(ws).require_success()
    assert ws.sql("SELECT Short FROM Narrow").rows == [("b",), ("B",), ("a",), (None,), ("b",)]
    flow.destination("Again", flow.source("More", "DW", "Stage", STAGE), "DW", "Narrow", ["Name"])
    assert "between Unicode and non-Unicode" in str(package(flow.task()).run(ws).errors[0])


def split(flow, rows, **conditions):
    cases = [
        port("output", name, settings={"Expression": text, "EvaluationOrder": at})
        for at, (name, text) in enumerate(conditions.items())
    ]
    rest = port("output", "Other", settings={"IsDefaultOut": "true"})
    flow.add(
        "Split",
        "ConditionalSplit",
        [(rows, port("input", "In"))],
        [*reversed(cases), rest, error_port("Split")],
    )
    return [flow.outputs["Split", name] for name in (*conditions, "Other")]


def union(flow, inputs, columns):
    output = f"{flow.path('Union')}.Outputs[Out]"
    ports = [
        (
            rows,
            port(
                "input",
                f"In {at}",
                [
                    used(rows, c, {"OutputColumnLineageID": f"#{{{output}.Columns[{c}]}}"})
                    for c in columns
                    if c in rows.columns
                ],
            ),
        )
        for at, rows in enumerate(inputs)
    ]
    return flow.add(
        "Union", "UnionAll", ports, [port("output", "Out", [column(*each) for each in columns.items()])]
    )


def test_a_split_takes_the_first_case_and_a_union_fills_in_nulls(flow, stage, same_as_script):
    unknown, large, rest = split(flow, stage, Unknown="ISNULL(Qty)", Large=f"#{{{stage.columns['Qty']}}} > 1")
    marked = flow.derive("Mark", large, Found=("i4", "Qty * 10"))
    flow.destination(
        "Write", union(flow, [marked, rest], {"Id": "i4", "Found": "i4"}), "DW", "Good", ["Id", "Found"]
    )
    flow.destination("Keep", unknown, "DW", "Bad", ["Id"])
    assert same_as_script(flow, good("Id", "Found"), BAD) == [
        [(1, 40), (4, 20), (2, None), (5, None)],
        [(3, None)],
    ]


def test_a_null_condition_fails_a_split(ws, flow, stage, package):
    flow.destination("Write", split(flow, stage, Large="Qty > 1")[0], "DW", "Good", ["Id"])
    assert "Large: the condition is NULL" in str(package(flow.task()).run(ws).errors[0])


def test_an_aggregate_counts_case(flow, stage, same_as_script):
    def of(name, type_, operation, source):
        return column(
            name,
            type_,
            None,
            {"AggregationType": operation, "AggregationColumnId": f"#{{{stage.columns[source]}}}"},
        )

    columns = [
        of("Name", "wstr,10", 0, "Name"),
        of("Qty", "i8", 4, "Qty"),
        of("Found", "ui8", 1, "Qty"),
        of("Id", "i4", 7, "Id"),
    ]
    rows = flow.add("Group", "Aggregate", [(stage, port("input", "In"))], [port("output", "Out", columns)])
    flow.destination("Write", rows, "DW", "Good", ["Name", "Qty", "Found", "Id"])
    expected = [("b", 5, 2, 5), ("B", 0, 1, 2), ("a ", None, 0, 3), (None, 2, 1, 4)]
    assert same_as_script(flow, good("Name", "Qty", "Found", "Id")) == expected


@pytest.mark.parametrize(("flags", "ids"), [(0, [2, 1, 3, 6, 4]), (1, [1, 3, 6, 4])])
def test_a_sort_can_drop_duplicates(ws, flow, stage, same_as_script, flags, ids):
    ws.sql("INSERT Stage VALUES (6, 'a', 1)")
    key = used(stage, "Name", {"NewSortKeyPosition": -1, "NewComparisonFlags": flags})
    output = port(
        "output", "Out", [column("Id", "i4", None, {"SortColumnId": f"#{{{stage.columns['Id']}}}"})]
    )
    rows = flow.add(
        "Sort", "Sort", [(stage, port("input", "In", [key]))], [output], {"EliminateDuplicates": "true"}
    )
    flow.destination("Write", rows, "DW", "Good", ["Id"])
    assert same_as_script(flow, good("Id")) == [(each,) for each in ids]


def test_a_multicast_and_a_row_count(ws, flow, stage, package):
    flow.add("Copy", "Multicast", [(stage, port("input", "In"))], [port("output", name) for name in "ABC"])
    flow.destination("Write", flow.outputs["Copy", "A"], "DW", "Good", ["Id"])
    flow.row_count("Count", flow.outputs["Copy", "B"], "User::Rows")
    run = package(flow.task(), x.variable("Rows", "i4", 0)).run(ws)
    assert (run.variables, len(ws.sql(good("Id")).rows), run.flows["Load"].notes) == (
        {"User::Rows": 5},
        5,
        (),
    )


def test_a_command_gives_what_a_loop_would(ws, flow, stage, same_as_script):
    reset = "TRUNCATE TABLE Good; INSERT Good (Name, Qty) VALUES ('b', 1)"
    ws.sql(reset)
    flow.command("Add", stage, "DW", "UPDATE Good SET Qty = Qty * 10 + ? WHERE Name = ?", "Qty", "Name")
    assert same_as_script(flow, good("Qty"), reset=reset) == [(1401,)]


def test_a_command_over_many_rows_takes_few_statements(ws, flow, package, monkeypatch):
    ws.sql("INSERT Good (Id, Qty) SELECT value, 0 FROM GENERATE_SERIES(1, 50000)")
    rows = flow.source(
        "Ids",
        "DW",
        "SELECT value AS Id, value % 7 AS Qty FROM GENERATE_SERIES(1, 50000)",
        {"Id": "i4", "Qty": "i4"},
    )
    flow.command("Set", rows, "DW", "UPDATE Good SET Qty = ? WHERE Id = ?", "Qty", "Id")
    sent, send = [], type(ws.session).sql
    monkeypatch.setattr(
        type(ws.session), "sql", lambda self, sql, **more: sent.append(sql) or send(self, sql, **more)
    )
    package(flow.task()).run(ws).require_success()
    assert len(sent) < 20
    assert ws.sql("SELECT SUM(Qty) FROM Good").rows == [(sum(n % 7 for n in range(1, 50001)),)]


def test_a_command_that_calls_a_procedure_runs_for_each_row(ws, flow, stage, package):
    ws.sql("CREATE OR ALTER PROCEDURE Note @id INT AS INSERT Bad VALUES (@id, 4 / (@id - 2))")
    flow.command("Call", stage, "DW", "EXEC Note ?", "Id", on_error=REDIRECT)
    flow.destination("Write", flow.errors("Call"), "DW", "Good", ["Id"])
    run = package(flow.task()).run(ws).require_success()
    assert (ws.sql(BAD).rows, ws.sql(good("Id")).rows) == ([(1, -4), (3, 4), (4, 2), (5, 1)], [(2,)])
    with pytest.raises(Unsupported, match="as T-SQL"):
        _ = run.sql


@pytest.mark.parametrize(
    ("settings", "refused"),
    [({"AccessMode": 0}, [3]), ({"FastLoadMaxInsertCommitSize": 2}, [3, 4]), ({}, [1, 2, 3, 4, 5])],
)
def test_a_fast_load_redirects_whole_batches(ws, flow, stage, package, settings, refused):
    ws.sql("CREATE TABLE Strict (Id INT, Qty INT NOT NULL)")
    flow.destination("Write", stage, "DW", "Strict", ["Id", "Qty"], REDIRECT, **settings)
    flow.destination("Keep", flow.errors("Write"), "DW", "Bad", ["Id"])
    package(flow.task()).run(ws).require_success()
    assert [id_ for id_, _ in ws.sql(BAD).rows] == refused
    assert {id_ for (id_,) in ws.sql("SELECT Id FROM Strict").rows} == {1, 2, 3, 4, 5} - set(refused)


@pytest.mark.parametrize(("keep", "row"), [("false", (1, 7)), ("true", (3, None))])
def test_keep_identity_and_keep_nulls(ws, flow, same_as_script, keep, row):
    ws.sql("CREATE TABLE Keyed (Id INT IDENTITY, Qty INT DEFAULT 7)")
    rows = flow.source("Three", "DW", "SELECT * FROM Stage WHERE Id = 3 ORDER BY Id;", STAGE)
    flow.destination(
        "Write", rows, "DW", "Keyed", ["Id", "Qty"], FastLoadKeepIdentity=keep, FastLoadKeepNulls=keep
    )
    assert same_as_script(flow, "SELECT * FROM Keyed", reset="TRUNCATE TABLE Keyed") == [row]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT Id FROM Stage WHERE Id > ?",
        "EXEC Later ?",
        "EXEC Later ? WITH RESULT SETS ((Id INT, Qty INT))",
    ],
)
def test_a_source_takes_parameters(ws, flow, package, sql):
    ws.sql("CREATE OR ALTER PROCEDURE Later @id INT AS SELECT Id, Qty FROM Stage WHERE Id > @id")
    last = x.variable("Last", "i4", 0)
    rows = flow.source(
        "New", "DW", sql, {"Id": "i4"}, ParameterMapping=f'"Parameter0:Input",{last.get("DTS:DTSID")};' * 2
    )
    flow.destination("Write", rows, "DW", "Good", ["Id"])
    package(flow.task(), last).run(ws, parameters={"Last": 3}).require_success()
    assert ws.sql(good("Id")).rows == [(4,), (5,)]


def test_the_slowly_changing_dimension(ws, flow, same_as_script):
    reset = """TRUNCATE TABLE Dim; INSERT Dim VALUES ('same', 'x', 1, 1, 1, 0),
        ('both', 'x', 0, 1, 0, 0), ('both', 'x', 1, 1, 1, 0),
        ('case', 'x', NULL, 1, 1, 0), ('fixed', 'x', 1, 1, 1, 0), ('guess', NULL, NULL, NULL, 1, 1)"""
    ws.sql(f"""CREATE TABLE Dim (Code NVARCHAR(9), Name NVARCHAR(9), Town INT, Born INT, IsCurrent BIT,
        IsGuess BIT); {reset}
        CREATE TABLE Feed (Code NVARCHAR(9), Name NVARCHAR(9), Town INT, Born INT);
        INSERT Feed VALUES ('SAME', 'x', 1, 1), ('both', 'y', 2, 1), ('case', 'X', NULL, 1),
            ('fixed', 'y', 2, 2), ('guess', 'g', 5, 5), ('new', 'n', 6, 6)""")
    columns = {"Code": "wstr,9", "Name": "wstr,9", "Town": "i4", "Born": "i4"}
    rows = flow.source("Feed", "DW", "Feed", columns)
    roles = port("input", "In", [used(rows, c, {"ColumnType": role}, c) for role, c in enumerate(columns, 1)])
    kinds = [
        "Unchanged",
        "New",
        "Fixed Attribute",
        "Changing Attribute Updates",
        "Historical Attribute Inserts",
        "Inferred Member Updates",
    ]
    settings = {
        "SqlCommand": "SELECT * FROM Dim",
        "CurrentRowWhere": "IsCurrent = 1",
        "UpdateChangingAttributeHistory": "true",
    }
    settings |= {"EnableInferredMember": "true", "InferredMemberIndicator": "IsGuess"}
    flow.add(
        "SCD", "SCD", [(rows, roles)], [port("output", f"{kind} Output") for kind in kinds], settings, "DW"
    )
    _, new, _, changing, historical, inferred = (flow.outputs["SCD", f"{kind} Output"] for kind in kinds)
    flow.command("Overwrite", changing, "DW", "UPDATE Dim SET Name = ? WHERE Code = ?", "Name", "Code")
    flow.command(
        "Fill in", inferred, "DW", "UPDATE Dim SET Town = ?, IsGuess = 0 WHERE Code = ?", "Town", "Code"
    )
    closed = flow.command("Close", historical, "DW", "UPDATE Dim SET IsCurrent = 0 WHERE Code = ?", "Code")
    added = flow.derive("Open", union(flow, [new, closed], columns), IsCurrent=("bool", "TRUE"))
    flow.destination("Write", added, "DW", "Dim", [*columns, "IsCurrent"])
    assert same_as_script(
        flow, "SELECT Code, Name, Town, IsCurrent FROM Dim ORDER BY Code, Town", reset=reset
    ) == [
        *[
            ("both", "y", 0, False),
            ("both", "y", 1, False),
            ("both", "y", 2, True),
            ("case", "X", None, True),
        ],
        *[("fixed", "x", 1, True), ("guess", None, 5, True), ("new", "n", 6, True), ("same", "x", 1, True)],
    ]


FIELDS = {"Id": "i4", "Name": "wstr,3", "Day": "dbDate", "Amount": "cy"}
LINES = 'Id,Name,Day,Amount\n1,"é,b",2025-03-04,1.50\n2,,,\nx,c,2025-03-04,1\n4,long,2025-03-04,1\n'


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (LINES.encode(), {}),
        (LINES.replace("\n", "\r\n").encode("utf-8-sig"), {}),
        (LINES.encode("cp1252"), {"CodePage": 1252}),
        (LINES.encode("utf-16"), {"Unicode": True}),
    ],
)
@pytest.mark.parametrize(("nulls", "empty"), [("false", ("", date(1753, 1, 1), 0)), ("true", (None,) * 3)])
def test_a_flat_file_source(ws, flow, same_as_script, content, settings, nulls, empty):
    ws.lake.write("files/in.csv", content)
    ws.sql("CREATE TABLE Typed (Id INT, Name NVARCHAR(3), Day DATE, Amount MONEY)")
    manager = x.flat_file("In", "files/in.csv", FIELDS, separator=",", TextQualifier="_x0022_", **settings)
    flow.destination(
        "Write", flow.file_source("Read", "In", FIELDS, REDIRECT, RetainNulls=nulls), "DW", "Typed", FIELDS
    )
    flow.destination("Keep", flow.errors("Read"), "DW", "Bad", ["ErrorCode"])
    queries = ("SELECT * FROM Typed ORDER BY Id", "SELECT ErrorCode FROM Bad ORDER BY 1")
    assert same_as_script(flow, *queries, parts=[manager], reset="DELETE Typed; DELETE Bad") == [
        [(1, "é,b", date(2025, 3, 4), Decimal("1.5")), (2, *empty)],
        [(-1071607676,), (-1071607675,)],
    ]


def test_fast_parse_reads_only_iso_dates(ws, flow, same_as_script):
    ws.sql("""CREATE TABLE Days (Day DATE); CREATE TABLE Texts (Id INT, Day NVARCHAR(10));
        INSERT Texts VALUES (1, '20250310'), (2, ' 2025-03'), (3, '2025'), (4, '3/10/2025'), (5, '250310')""")
    rows = flow.source("Read", "DW", "Texts", {"Id": "i4", "Day": "wstr,10"})
    settings = {"SourceInputColumnLineageID": f"#{{{rows.columns['Day']}}}", "FastParse": "true"}
    outputs = [port("output", "Out", [column("Day", "dbDate", REDIRECT, settings)]), error_port("Convert")]
    rows = flow.add("Convert", "DataConvert", [(rows, port("input", "In"))], outputs)
    flow.destination("Write", rows, "DW", "Days", ["Day"])
    flow.destination("Keep", flow.errors("Convert"), "DW", "Bad", ["Id"])
    assert same_as_script(flow, "SELECT * FROM Days ORDER BY Day", BAD, reset="DELETE Days; DELETE Bad") == [
        [(date(2025, 1, 1),), (date(2025, 3, 1),), (date(2025, 3, 10),)],
        [(4, None), (5, None)],
    ]


@pytest.mark.parametrize(("overwrite", "copies"), [("true", 1), ("false", 2)])
def test_a_flat_file_destination(ws, flow, stage, package, overwrite, copies):
    inputs = [(stage, port("input", "In", [used(stage, each, mapped=each) for each in ("Name", "Qty")]))]
    flow.add("Write", "FlatFileDestination", inputs, [], {"Overwrite": overwrite}, "Out")
    made = package(flow.task(), x.flat_file("Out", r"D:\out.txt", STAGE, separator="|"))
    for _ in range(2):
        made.run(ws, {"Out": f"files/{overwrite}.txt"}).require_success()
    assert (
        ws.lake.read(f"files/{overwrite}.txt")
        == b"Id|Name|Qty\r\n|b|4\r\n|B|0\r\n|a |\r\n||2\r\n|b|1\r\n" * copies
    )


def test_two_destinations_both_add_to_one_file(ws, flow, package):
    for at in "12":
        rows = flow.source(f"Read {at}", "DW", f"SELECT {at} AS Id", {"Id": "i4"})
        inputs = [(rows, port("input", "In", [used(rows, "Id", mapped="Id")]))]
        flow.add(f"Write {at}", "FlatFileDestination", inputs, [], {"Overwrite": "false"}, "Out")
    manager = x.flat_file("Out", "files/both.txt", {"Id": "i4"}, ColumnNamesInFirstDataRow=False)
    package(flow.task(), manager).run(ws).require_success()
    assert sorted(ws.lake.read("files/both.txt").split()) == [b"1", b"2"]


@pytest.mark.parametrize(("manager", "kept"), [("Held", []), ("DW", [(1,)])])
def test_only_a_flow_on_a_retained_connection_is_in_its_transaction(ws, flow, package, manager, kept):
    rows = flow.row_count("Count", flow.source("Read", "DW", "SELECT 1 AS Id", {"Id": "i4"}), "User::Rows")
    flow.destination("Write", rows, manager, "Good", ["Id"])
    run = package(
        *(x.database("Held", "warehouse", Retain=True), x.variable("Rows", "i4", 0), flow.task()),
        *(x.sql_task("Begin", "Held", "BEGIN TRAN; INSERT Bad VALUES (1, 1)"), x.constraint("Begin", "Load")),
        *(x.sql_task("Undo", "Held", "ROLLBACK"), x.constraint("Load", "Undo")),
    ).run(ws)
    assert (run.require_success().variables, ws.sql(good("Id")).rows) == ({"User::Rows": 1}, kept)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"CacheType": 3}, "CacheType is 0"),
        ({"TreatDuplicateKeysAsError": "on"}, "True or False"),
        ({"TreatDuplicateKeysAsError": True}, "does not support"),
    ],
)
def test_a_setting_is_never_passed_over(ws, flow, stage, package, change, message):
    names(ws, flow, stage, TreatDuplicateKeysAsError="false")
    with pytest.raises(LabError, match=message):
        package(flow.task()).with_properties("Names", **change)


@pytest.mark.parametrize("platform", ["synapse", "fabric"])
def test_a_package_loads_a_cloud_warehouse(tmp_path, platform):
    flow = DataFlow("Load")
    rows = flow.derive(
        "Shout", flow.source("Read", "DW", "A", {"Id": "i4", "Name": "str,5"}), Name="UPPER(Name)"
    )
    flow.destination(
        "Write",
        flow.command("Mark", rows, "DW", "UPDATE A SET Name = ? WHERE Id = ?", "Name", "Id"),
        "DW",
        "B",
        ["Name"],
    )
    (tmp_path / "P.dtsx").write_bytes(x.package("P", x.database("DW", "Elsewhere"), flow.task()))
    with Workspace(tmp_path / "ws", platform) as ws:
        ws.sql(
            """CREATE TABLE A (Id INT, Name VARCHAR(5)); CREATE TABLE B (Name VARCHAR(5));
            INSERT A VALUES (1, 'é')"""
        )
        Package(tmp_path / "P.dtsx").run(ws, connections={"DW": "warehouse"}).require_success()
        assert ws.sql("SELECT Name FROM A UNION ALL SELECT Name FROM B").rows == [("É",)] * 2


@pytest.mark.parametrize("cache", [0, 2])
def test_a_lookup_stores_its_reference_once(ws, flow, stage, package, cache):
    rows = names(ws, flow, stage, on_error=IGNORE, CacheType=cache)
    flow.destination("Write", rows, "DW", "Bad", ["Id"])
    sql = package(flow.task()).run(ws).require_success().flows["Load"].sql
    assert re.findall(r"\[#\d+ ([^]]*Names)\] is filled", sql) == ["dbo.Names"]
    assert not re.search(r"INTO \[#[^]]*Names", sql)
