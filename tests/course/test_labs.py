import re
from contextlib import ExitStack

import pytest
from jupyter_client.manager import run_kernel, start_new_kernel

from labutils.course import shipped, workbook
from labutils.course.labs import all_labs
from labutils.course.places import SETTINGS_TAG

every_lab = pytest.mark.parametrize("lab", all_labs(), ids=lambda lab: lab.name)


def test_every_notebook_is_a_listed_lab():
    assert sorted(shipped.folder("notebooks").glob("*.ipynb")) == [lab.notebook for lab in all_labs()]


@every_lab
def test_a_lab_starts_itself_and_links_to_the_next(lab):
    cells = workbook.read(lab).cells
    assert f'start_lab("{lab.name}")' in next(cell.source for cell in cells if cell.cell_type == "code")
    following = all_labs()[[each.name for each in all_labs()].index(lab.name) + 1 :][:1]
    assert re.findall(r"Next: \[.*\]\((.*)\)", cells[-1].source) == [
        other.notebook.name for other in following
    ]


@every_lab
def test_every_output_is_stored_for_nbval_to_compare(lab):
    for cell in (cell for cell in workbook.read(lab).cells if cell.cell_type == "code"):
        assert cell.execution_count, "nbval skips a cell that was saved without being run"
        assert "NBVAL" not in cell.source
        assert cell.metadata in ({}, {"tags": [SETTINGS_TAG]})
        assert all(output.output_type != "error" for output in cell.outputs)


def test_the_same_lab_works_in_two_kernels_at_once():
    """Field report 14."""
    steps = [
        "from labutils.ui import start_lab; ws = start_lab('01_copy_csv')",
        "%%tsql\nINSERT INTO dbo.logdata (Id) VALUES ({number})",
        "assert ws.sql('SELECT Id FROM dbo.logdata').rows == [({number},)]",
    ]
    with ExitStack() as stack:
        kernels = [stack.enter_context(run_kernel()) for _ in range(2)]
        replies = [
            kernel.execute(step.format(number=number), reply=True, timeout=120)["content"]
            for step in steps
            for number, kernel in enumerate(kernels)
        ]
    assert [reply["status"] for reply in replies] == ["ok"] * 6, replies


def test_interrupting_the_kernel_stops_a_cell_and_undoes_it():
    manager, kernel = start_new_kernel()

    def interrupt_once_started(message):
        if "started" in message["content"].get("text", ""):
            manager.interrupt_kernel()

    def run(cell):
        reply = kernel.execute_interactive(
            cell, output_hook=interrupt_once_started, stop_on_error=False, timeout=120
        )
        return reply["content"].get("traceback")

    try:
        assert run("from labutils.ui import start_lab; ws = start_lab('01_copy_csv')") is None
        endless = "BEGIN TRAN INSERT logdata (Id) VALUES (1) PRINT 'started' WHILE 1 = 1 SET NOCOUNT ON"
        # One statement: between two, IPython is compiling, and shows an interrupt in its own way.
        in_python = "if True:\n    print('started', flush=True)\n    while True: pass"
        for cell in (f"%%tsql\n{endless}", in_python):
            [line] = run(cell)
            assert line.startswith("Interrupted")
        assert run("assert ws.sql('SELECT COUNT(*), @@TRANCOUNT FROM logdata').rows == [(0, 0)]") is None
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
