import json

import pytest
from IPython.utils.capture import capture_output

from labutils import LabError
from labutils.ui import connect


@pytest.fixture
def shell(plain_shell, ws):
    connect(ws)
    return plain_shell


def test_a_cell_defines_and_runs(shell, b):
    with capture_output() as shown:
        shell.run_cell_magic(
            "pipeline", "--run", json.dumps(b.pipeline(b.activity("Fail", "A", message="<b>", errorCode="1")))
        )
    [output] = shown.outputs
    assert "A (Fail): Failed" in output.data["text/plain"]
    assert "&lt;b&gt;" in output.data["text/html"]
    assert [run.status for run in shell.user_ns["factory"].runs()] == ["Failed"]


def test_an_error_gives_the_editors_line(shell):
    with pytest.raises(LabError, match="line 2, column 13"):
        shell.run_cell_magic("pipeline", "", '{"name": "P",\n}')


def test_fails_expects_a_refusal(shell, b):
    with capture_output() as shown:
        shell.run_cell_magic("pipeline", "--fails", "{")
    assert "meant to fail" in shown.outputs[0].data["text/plain"]
    with pytest.raises(LabError, match="marked --fails"):
        shell.run_cell_magic("pipeline", "--fails", json.dumps(b.pipeline(b.bad("x"))))


@pytest.mark.parametrize(
    ("options", "broken"),
    [
        ("", lambda b: b.pipeline(b.activity("Wait", "W", waitTime=1))),
        ("", lambda b: [b.pipeline(b.bad("New")), b.table("T", "dbo.t", service="Missing")]),
        ("--run", lambda b: b.pipeline(b.bad("New"), parameters={"day": {"type": "String"}})),
        ("", lambda b: [b.pipeline(b.bad("New")), {"name": "No properties"}]),
    ],
)
def test_a_refused_cell_leaves_the_working_resources(shell, b, options, broken):
    with capture_output():
        shell.run_cell_magic("pipeline", "", json.dumps(b.pipeline(b.ok("Old"))))
    with pytest.raises(LabError):
        shell.run_cell_magic("pipeline", options, json.dumps(broken(b)))
    factory = shell.user_ns["factory"]
    assert [resource.name for resource in factory.resources()] == ["P"]
    assert [activity.name for activity in factory.run("P").activities] == ["Old"]
