"""Tables, whole jobs, and the notebook's magic."""

import re
from pathlib import Path

import pytest
from IPython.utils.capture import capture_output

from labutils import LabError, run_usql
from labutils.course import datasets
from labutils.ui import connect

TABLE = """
CREATE DATABASE IF NOT EXISTS shop; USE DATABASE shop; CREATE SCHEMA IF NOT EXISTS sales;
CREATE TABLE IF NOT EXISTS sales.Items (
    Id int, [It's "a" name]]] string, Price float?, Sold bool?,
    INDEX ById CLUSTERED (Id ASC) DISTRIBUTED BY HASH (Id)
);
"""
ADD_ONE = 'INSERT INTO shop.sales.Items VALUES (1, "Pen", 2, true);'


def test_tsql_reads_what_a_job_inserted(ws, job, rows):
    done = job(f"{TABLE} {ADD_ONE} USE SCHEMA sales; INSERT Items (Price, Id) VALUES (null, 2), (0.5f, 3);")
    expected = [(1, "Pen", 2, 1), (2, None, None, None), (3, None, 0.5, None)]
    assert done.inserted == {"shop.sales.Items": 3}
    assert ws.session.database_name == "warehouse"
    assert ws.sql("USE shop; SELECT * FROM sales.Items ORDER BY Id").rows == expected
    assert rows("@r = SELECT * FROM [shop].[sales].[Items]") == expected
    assert rows("@r = SELECT Items.Id FROM shop.sales.Items WHERE Sold ?? false") == [(1,)]


@pytest.mark.parametrize("platform", ["synapse", "fabric", "sqlserver"])
def test_a_job_can_fill_the_warehouse_itself(open_workspace, platform):
    ws = open_workspace(platform)
    ws.sql("CREATE TABLE dbo.Narrow (Word VARCHAR(3))")
    run_usql(
        ws,
        """USE warehouse;
        CREATE TABLE Made (Word string, INDEX i CLUSTERED (Word)) DISTRIBUTED BY ROUND ROBIN;
        INSERT Made VALUES ("é"); INSERT Narrow VALUES ("abc");""",
    )
    assert ws.sql("SELECT m.Word, n.Word FROM Made AS m CROSS JOIN Narrow AS n").rows == [("é", "abc")]
    with pytest.raises(LabError, match="too long"):
        run_usql(ws, 'INSERT warehouse.dbo.Narrow VALUES ("abcd");')


def test_what_a_job_cannot_do(job, put):
    job(TABLE)
    put("in.csv", "1")
    read = '@r = EXTRACT n int FROM "/{*}.csv" USING Extractors.Csv();'
    for script, words in {
        "INSERT sales.Items (Id) VALUES (1);": "each job starts in master",
        "INSERT shop.sales.items (Id) VALUES (1);": "Letter case counts",
        "INSERT shop.sales.Items VALUES (1);": "fills 4 columns",
        "INSERT shop.sales.Items (Price) VALUES (1);": "Id cannot be null",
        "INSERT shop.sales.Items (Id, Price) VALUES (1, 1.5);": "double does not convert",
        "INSERT shop.sales.Items (Id) VALUES ((int?) 1);": "int? does not convert",
        "CREATE TABLE Bare (n int); INSERT Bare VALUES (1);": "no clustered index",
        "CREATE TABLE Half (n int, INDEX i CLUSTERED (n));": "one distribution",
        "CREATE TABLE Sql (n varchar);": "varchar is not a type",
        "CREATE DATABASE shop;": "IF NOT EXISTS",
        "CREATE DATABASE Shop;": "differ only in case",
        "DROP DATABASE warehouse;": "in use",
        ADD_ONE + "TRUNCATE TABLE shop.sales.Items;": "two jobs",
        ADD_ONE + 'OUTPUT shop.sales.Items TO "/o" USING Outputters.Csv();': "both write and read",
        read + 'OUTPUT @r TO "/new.csv" USING Outputters.Csv();': "both write and read",
        read + 'OUTPUT @r TO "/o" USING Outputters.Csv();' * 2: "already writes",
        read: "no OUTPUT, INSERT or DDL",
    }.items():
        with pytest.raises(LabError, match=re.escape(words)):
            job(script)


def test_truncate_and_drop(ws, job):
    job(TABLE + ADD_ONE)
    job("TRUNCATE TABLE shop.sales.Items;" + ADD_ONE)
    assert ws.sql("USE shop; SELECT COUNT(*) FROM sales.Items").rows == [(1,)]
    job("DROP TABLE shop.sales.Items; DROP TABLE IF EXISTS shop.sales.Items;")
    assert ws.sql("SELECT name FROM sys.tables; USE warehouse").rows == []
    assert (
        job("DROP DATABASE shop; DROP DATABASE IF EXISTS shop;").messages[0] == "Dropped the database shop."
    )


@pytest.mark.parametrize(
    "last",
    [
        '@b = SELECT 1 / (n - 1) AS x FROM @r; OUTPUT @b TO "/b" USING Outputters.Csv();',
        'OUTPUT @r TO "/in.csv/below a file" USING Outputters.Csv();',
    ],
)
def test_a_failed_job_changes_no_table_and_no_file(ws, job, put, last):
    job(TABLE + ADD_ONE)
    put("in.csv", "1")
    put("old", "kept")
    script = """
        TRUNCATE TABLE shop.sales.Items; CREATE DATABASE other;
        @r = EXTRACT n int FROM "/in.csv" USING Extractors.Csv();
        INSERT shop.sales.Items (Id) SELECT n + 1 AS m FROM @r;
        OUTPUT @r TO "/old" USING Outputters.Csv(); OUTPUT @r TO "/new" USING Outputters.Csv();"""
    with pytest.raises(LabError):
        job(script + last)
    assert (ws.lake.files(), ws.lake.read("adla/old")) == (["adla/in.csv", "adla/old"], b"kept")
    assert ws.sql("USE shop; SELECT Id FROM sales.Items").rows == [(1,)]
    assert job(script).written == {"/old": 1, "/new": 1}


def test_a_job_stays_out_of_an_open_transaction(ws, job):
    ws.sql("CREATE TABLE t (n INT); BEGIN TRAN; INSERT t VALUES (1)")
    with pytest.raises(LabError, match="inside a transaction"):
        job(TABLE)
    assert ws.sql("COMMIT; SELECT n FROM t").rows == [(1,)]


def test_a_schema_of_the_wrong_width_silently_loads_nothing(ws, job):
    files = {path: data for path, data in datasets.files("happiness", 1).items() if "happiness" in path}
    for path, data in files.items():
        ws.lake.write(path, data)
    done = job(f"""{TABLE}
        @r = EXTRACT n int, s string FROM "/happiness/{{*}}.csv" USING Extractors.Text(',', silent:true);
        INSERT sales.Items (Id) SELECT n FROM @r;""")
    assert done.inserted == {"shop.sales.Items": 0}
    assert done.skipped == sum(data.count(b"\n") for data in files.values())


def test_the_graph_counts_the_rows_of_what_ran(put, job):
    put("in.csv", "1\n2\n3,4\n")
    done = job("""
        @r = EXTRACT n int FROM "/in.csv" USING Extractors.Csv(silent: true);
        @idle = EXTRACT n int FROM "/absent.csv" USING Extractors.Csv();
        @r = SELECT n FROM @r WHERE n > 1;
        OUTPUT @r TO "/o" USING Outputters.Csv();""")
    assert repr(done.graph).splitlines() == [
        "/in.csv: 1 file",
        "@r: EXTRACT, 2 rows, 1 skipped",
        "@r (2): 1 row",
        "/o: OUTPUT, 1 row",
        "/in.csv -> @r",
        "@r -> @r (2)",
        "@r (2) -> /o",
    ]
    assert "@idle was not worked out" in repr(done)


def test_the_manuals_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/u-sql.md").read_text(encoding="utf-8")
    example, printed = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    exec(example, {})
    assert capsys.readouterr().out == printed


def test_the_magic(ws, plain_shell):
    shell = plain_shell
    connect(ws)
    script = '@r = SELECT * FROM (VALUES (1), (2)) AS T(n);\nOUTPUT @r TO "/o" USING Outputters.Csv();'
    with capture_output() as shown:
        shell.run_cell_magic("usql", "--rows 1 --df found --graph", script)
        shell.run_cell_magic("usql", "--fails", script.replace("@r TO", "@s TO"))
    table, graph, error = (output.data["text/plain"] for output in shown.outputs)
    assert "first 1 of 2 rows" in table
    assert "@r -> /o" in graph
    assert error.startswith("Line 3: there is no rowset called @s")
    assert list(shell.user_ns["found"]["n"]) == [1, 2]
    with pytest.raises(LabError, match="%%tsql --exercise load_june"):
        shell.run_cell_magic("usql", "--exercise load_june", script)
