import pytest

from labutils import Dataflow, LabError

SCRIPT = """source(output(n as integer), store: 'sqlserver', query: 'SELECT 1 AS n UNION SELECT 2') ~> In
In derive(t = '<b id=x>') ~> Tagged
Tagged sink(store: 'sqlserver', tableName: 'T') ~> Out"""
PIPELINE = """{"name": "P", "properties": {"activities": [{"name": "Run", "type": "ExecuteDataFlow",
    "typeProperties": {"dataflow": {"referenceName": "F", "type": "DataFlowReference"}}}]}}"""


def test_only_run_and_a_pipeline_write(run, shell, sqlserver):
    shown = run(f"%%dataflow\n{SCRIPT}")
    assert ("<b id=x>" in shown.plain, "<b id=x>" in shown.html) == (True, False)
    run(f"%%dataflow --step In --rows 1 --df found\n{SCRIPT}")
    assert shell.user_ns["found"].to_dict("list") == {"n": [1, 2]}
    run(f"%%dataflow --publish F\n{SCRIPT}")
    assert sqlserver.sql("SELECT OBJECT_ID('T')").rows == [(None,)]
    shell.run_cell(f"%%dataflow --run\n{SCRIPT}").raise_error()
    run(f"%%pipeline --run\n{PIPELINE}")
    assert sqlserver.sql("SELECT COUNT(*) FROM T").rows == [(4,)]


def test_an_error_gives_the_cells_line(run):
    with pytest.raises(LabError, match="Line 3: in the step Tagged"):
        run(f"%%dataflow\n{SCRIPT.replace('derive(t = ', 'derive(t = n + ')}")


def test_a_name_that_a_pipeline_would_not_reach_is_refused(run, sqlserver):
    Dataflow.from_query("SELECT 1 AS n").to_table("dbo.U").publish(sqlserver, "F")
    with pytest.raises(LabError, match="a Dataflow is published as F"):
        run(f"%%dataflow --publish F\n{SCRIPT}")


def test_both_flow_magics_name_the_options_that_clash(run):
    for line, words in (
        ("dataflow --exercise x --run", "--exercise cannot be used with --run"),
        ("dataflow --publish F --step a --df d", "--publish cannot be used with --step or --df"),
        ("powerquery --refresh --query q", "--refresh cannot be used with --query"),
        ("powerquery --editor --fails", "--editor cannot be used with --fails"),
    ):
        with pytest.raises(LabError, match=words):
            run(f"%%{line}\n1")
