"""Widgets on the page, when the lab is set up again."""

from threading import Thread

import pytest

from labutils.ui.following import following

SET_UP = 'from labutils.ui import connect, start_lab; ws = start_lab("04")'
ROLE = 'ws.lake.assign_role("Storage Blob Data Reader")'
TABLE = "ws.sql('CREATE TABLE t (n INT); INSERT INTO t VALUES (1)')"
IMPORTS = """
from labutils import Factory, Workspace
from labutils.ui.browser import WorkspaceBrowser
from labutils.ui.explorer import SalesExplorer
from labutils.ui.monitor import Monitor
from labutils.ui.skew import SkewChart
from labutils.ui.wizard import BulkLoadWizard, CopyDataWizard
"""


@pytest.fixture
def shown(run, shell):
    """Shows a widget in a cell of a lab, and gives it."""
    run(f"{SET_UP}\n{IMPORTS}")

    def shown(code):
        run(f"display(widget := {code})")
        return shell.user_ns["widget"]

    return shown


@pytest.mark.parametrize("kind", ["BulkLoadWizard", "CopyDataWizard"])
def test_a_wizard_shows_that_its_role_has_gone_and_carries_on_once_it_is_back(run, shell, shown, kind):
    run(ROLE)
    wizard = shown(f'{kind}(ws, "inbox/carriers/northway.csv")')
    wizard.chooser.name.value = "dbo.Mine"
    wizard.run.click()
    run(SET_UP)
    assert "no Storage Blob Data role" in wizard.browser.message.value
    assert [name for name, step in wizard.steps.items() if step.is_open] == ["file"]
    run(ROLE)
    assert (wizard.browser.message.value, wizard.steps["script"].message.value) == ("", "")
    wizard.run.click()
    assert shell.user_ns["ws"].sql("SELECT TOP (1) 1 FROM dbo.Mine").rows == [(1,)]


def test_a_wizard_offers_what_the_new_platform_has(run, shown):
    wizard = shown("CopyDataWizard(ws)")
    wizard.method.label = "PolyBase"
    run('start_lab("08");')
    assert [label for label, _ in wizard.method.options] == [wizard.method.label] == ["COPY command"]


def test_a_large_file_is_not_read_again_until_that_is_asked_for(run, shell, shown, tmp_path):
    (tmp_path / "my-files").mkdir()
    (tmp_path / "my-files/large.csv").write_text("Id,Text\n" + f"1,{'x' * 3000}\n" * 2000)
    wizard, browser = shown('BulkLoadWizard(ws, "my-files/large.csv")'), shown("WorkspaceBrowser(ws)")
    browser.find.value = "large"
    browser.lines.index = len(browser.lines.options) - 1
    run(SET_UP)
    assert ("Press Refresh" in wizard.steps["file"].message.value, wizard.sql) == (True, None)
    assert ("1,xxx" in browser.page.value, list(shell.user_ns["ws"].folder.rglob("large.csv"))) == (True, [])
    wizard.browser.refresh.click()
    assert "large.csv" in wizard.sql


def test_a_wizard_sees_its_file_change_and_go(run, shown, tmp_path):
    (tmp_path / "my-files").mkdir()
    wizard = shown('BulkLoadWizard(ws, "my-files/a.csv")')
    for column in ("First", "Second"):
        (tmp_path / "my-files/a.csv").write_text(f"{column}\n1\n")
        run("pass")
        assert column in wizard.sql
    (tmp_path / "my-files/a.csv").unlink()
    run("pass")
    assert (wizard.sql, "press Upload" in wizard.browser.message.value) == (None, True)


def test_the_monitor_shows_the_runs_that_the_cell_made_after_starting_the_lab(run, shown):
    wait = {"name": "W", "type": "Wait", "typeProperties": {"waitTimeInSeconds": 1}}
    pipeline = {"name": "P", "properties": {"activities": [wait]}}
    monitor = shown("Monitor(Factory(ws))")
    run(f"{SET_UP}; f = Factory(ws); f.define({pipeline}); f.run('P');")
    assert "1 run" in monitor.count.value


def test_the_skew_chart_waits_for_its_table_and_for_an_open_transaction(run, shown):
    run(f"{TABLE};")
    chart = shown('SkewChart(ws, "t", "n")')
    run(SET_UP)
    assert "Msg 208" in chart.verdict.value
    run(f"{TABLE}; ws.sql('BEGIN TRANSACTION; INSERT INTO t VALUES (1)');")
    run("ws.sql('COMMIT');")
    assert "The fullest has 2 rows" in chart.verdict.value


def test_the_explorer_keeps_its_choices(run, shown):
    run('ws = start_lab("12")')
    explorer = shown("SalesExplorer(ws)")
    explorer.category.value = "Skis"
    run('ws = start_lab("12"); ws.sql("UPDATE shop.FactSales SET Amount = 0");')
    assert (explorer.category.value, ">0.00<" in explorer.rows.value) == ("Skis", True)


def test_a_widget_on_another_workspace_stays_there_and_follows_its_reopening(run, shell, shown, tmp_path):
    opening = f"connect(own := Workspace({str(tmp_path / 'own')!r}))"
    on_lab = shown("WorkspaceBrowser(ws)")
    run(opening)
    on_own = shown("WorkspaceBrowser(own)")
    assert on_lab.ws is shell.user_ns["ws"]
    run(SET_UP)
    assert (on_lab.ws, on_own.ws) == (shell.user_ns["ws"], shell.user_ns["own"])
    run(f"own.close(); {opening}")
    assert (on_lab.ws, on_own.ws) == (shell.user_ns["ws"], shell.user_ns["own"])
    shell.user_ns["own"].close()


def test_a_click_while_a_cell_runs_does_not_move_a_widget_early(run, shell, shown):
    browser = shown("WorkspaceBrowser(ws)")
    shell.user_ns["click"] = Thread(target=shell.events.trigger, args=["post_execute"])
    run(f"{SET_UP}; click.start(); click.join(); was_early = widget.ws is ws")
    assert (shell.user_ns["was_early"], browser.ws) == (False, shell.user_ns["ws"])


def test_running_cells_again_leaves_no_more_widgets_to_keep_up(shell, shown):
    for _ in range(3):
        shell.run_cell("BulkLoadWizard(ws)", cell_id="wizard")
        shell.run_cell("%browse", cell_id="first")
        shell.run_cell(f"{SET_UP}\n%browse", cell_id="second")
    shell.run_cell("pass", cell_id="first")
    kept = following(shell).widgets_on(shell.user_ns["ws"])
    assert sorted(widget.title for widget in kept) == ["Bulk-load wizard", "Workspace browser"]
