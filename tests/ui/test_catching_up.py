"""A notebook's cells, run in any order on a kernel that starts with nothing."""

import pytest
from IPython.utils.capture import capture_output

from labutils import LabError
from labutils.course import shipped, workbook
from labutils.course.labs import lab_named
from labutils.course.workbook import Cell
from labutils.ui.catching_up import describe

LOG, BERLIN = (
    len((shipped.folder("data") / "activity/data" / name).read_bytes().splitlines()) - 1
    for name in ("raw/log.csv", "branches/berlin.csv")
)
SET_UP, COUNT, BERLIN_LOAD, LAST_LOAD = "start_lab(", "AS WithNoGroup", "DATEFORMAT = 'dmy'", "agent_a.csv"
TOLD = "The lab is now set up to this point"


class Page:
    """An open notebook, which tells the kernel its cells as the extension does."""

    def __init__(self, shell, lab):
        self.shell = shell
        self.cells = [cell for cell in workbook.cells_of(lab_named(lab)) if cell.cell_type == "code"]

    def index(self, code):
        return next(at for at, cell in enumerate(self.cells) if code in cell.source)

    def run(self, code):
        cell = self.cells[self.index(code)]
        describe([(each.id, each.source) for each in self.cells])
        with capture_output() as shown:
            self.result = self.shell.run_cell(cell.source, cell_id=cell.id)
        return shown.stdout + "\n".join(output.data.get("text/plain", "") for output in shown.outputs)

    def add(self, source, below=None):
        at = self.index(below) + 1 if below else len(self.cells)
        self.cells.insert(at, Cell("code", source, f"own-{len(self.cells)}"))
        return self.run(source)

    def edit(self, code, source):
        self.cells[self.index(code)] = self.cells[self.index(code)]._replace(source=source)

    def rows(self, table):
        """None if there is no such table."""
        ws = self.shell.user_ns["ws"]
        [(exists,)] = ws.sql(f"SELECT OBJECT_ID('{table}')").rows
        return ws.sql(f"SELECT COUNT(*) FROM {table}").rows[0][0] if exists else None


@pytest.fixture
def page(new_shell):
    return Page(new_shell, "01")


@pytest.mark.parametrize("first", [[], [SET_UP]])
def test_a_cell_in_the_middle_runs_and_one_line_says_why(page, first):
    for code in first:
        page.run(code)
    shown = page.run(COUNT)
    assert page.result.success
    assert (page.rows("logdata"), page.rows("branch")) == (LOG, None)
    assert (shown.count(TOLD), "Ready" in shown, "rows affected" in shown) == (1, False, False)


def test_nothing_runs_unseen_for_a_learner_who_goes_in_order(page):
    assert [cell.id for cell in list(page.cells) if TOLD in page.run(cell.source)] == []


def test_an_older_copy_that_lacks_a_cell_runs_in_order_without_it(page):
    del page.cells[page.index("CREATE TABLE dbo.alerts")]
    assert [cell.id for cell in list(page.cells) if TOLD in page.run(cell.source)] == []


def test_typing_on_a_fresh_kernel_sets_the_lab_up_for_tab_and_the_run_says_so(page):
    describe([(cell.id, cell.source) for cell in page.cells], page.cells[page.index(COUNT)].id)
    assert page.rows("logdata") == LOG
    assert (TOLD in page.run(COUNT), TOLD in page.run(COUNT)) == (True, False)


def test_an_exercise_has_its_imports(new_shell):
    assert "Not attempted" in Page(new_shell, "15").run('check("publish_daily_income"')


def test_the_shipped_text_is_replayed_and_not_a_failed_experiment(page):
    page.edit("FILE_TYPE = 'CSV'", "%%tsql\nDROP TABLE dbo.logdata")
    page.run(COUNT)
    assert page.rows("logdata") == LOG


def test_going_back_to_a_cell_for_the_first_time_goes_back_in_the_lab(page):
    page.run(LAST_LOAD)
    page.run(COUNT)
    assert (page.rows("logdata"), page.rows("branch")) == (LOG, None)


def test_a_query_that_is_run_again_shows_how_things_stand_now(page):
    page.run(COUNT)
    page.run(BERLIN_LOAD)
    assert TOLD not in page.run(COUNT)
    assert page.rows("branch") == BERLIN


@pytest.mark.parametrize("table", ["dbo.mine", "#mine"])
def test_the_learners_own_tables_are_never_thrown_away(page, table):
    page.add(f"%%tsql\nSELECT 1 AS n INTO {table}", below=BERLIN_LOAD)
    page.run(LAST_LOAD)
    assert "Cells further down have changed" in page.run(COUNT)
    assert page.shell.user_ns["ws"].sql(f"SELECT n FROM {table}").rows == [(1,)]


def test_a_cell_that_later_cells_have_broken_points_to_restart_section(new_shell):
    page = Page(new_shell, "02")
    for code in ("AS OnlyFromCsv", "ws.pause()"):
        page.run(code)
    assert "Restart section" in page.run("AS OnlyFromCsv")


def test_a_scratch_cell_at_the_end_does_not_run_the_rest_of_the_lab(page):
    page.run(COUNT)
    page.add("%%tsql\nPRINT 1")
    assert (page.result.success, page.rows("branch")) == (True, None)


def test_a_failure_on_the_way_stops_the_cell_once(page):
    page.add("%%tsql\nDROP TABLE dbo.logdata", below=COUNT)
    assert "Restart section" in page.add("ran = True", below="log_2025-05-*")
    assert "dbo.logdata" in str(page.result.error_before_exec)
    assert "ran" not in page.shell.user_ns
    page.run("ran = True")
    assert page.shell.user_ns["ran"]


OPENING = """from labutils import Workspace
from labutils.ui import connect

ws = Workspace("my-warehouse")
connect(ws)"""


def test_nothing_runs_unseen_on_a_workspace_that_lasts(page):
    page.add(OPENING, below=SET_UP)
    page.add("%%tsql\nSELECT 1 AS n INTO dbo.logdata", below=OPENING)
    page.add("pass", below=LAST_LOAD)
    assert page.rows("logdata") == 1


def test_a_script_for_a_workspace_that_lasts_is_not_run_on_the_scratch_one(page):
    page.cells.append(Cell("code", OPENING, "opening"))
    assert "calls connect()" in page.add("%%tsql\nSELECT 1 AS n INTO dbo.mine")
    for code in (OPENING, "dbo.mine"):
        page.run(code)
    assert page.rows("mine") == 1


def test_a_cell_that_opens_a_workspace_can_run_twice_but_not_lose_a_transaction(page):
    page.add(OPENING)
    page.add("%%tsql\nSELECT 1 AS n INTO dbo.mine")
    page.run(OPENING)
    assert (page.result.success, page.rows("mine")) == (True, 1)
    page.add("%%tsql\nBEGIN TRAN INSERT dbo.mine VALUES (2)")
    page.run(OPENING)
    with pytest.raises(LabError, match="COMMIT or ROLLBACK"):
        page.result.raise_error()
    assert page.rows("mine") == 2


def test_a_checked_cell_is_kept_whole(page, tmp_path):
    cell = "%%tsql --exercise load_june\nPRINT 'één'\n"
    page.edit("--exercise load_june", cell)
    page.run(cell)
    assert {path.name: path.read_text("utf-8") for path in tmp_path.glob("answers/*")} == {
        "load_june.txt": cell
    }
