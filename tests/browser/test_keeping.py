"""A learner loses neither their place nor their work."""

from playwright.sync_api import expect

from labutils.cli import main
from labutils.course import workbook as course
from labutils.course.exercises import exercise_named


def restart_section(page):
    page.get_by_role("button", name="Restart section").filter(visible=True).click()
    expect(page.get_by_text("Back at the start of")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('apputils:dismiss-notification')")


def test_a_cell_in_the_middle_runs_on_a_fresh_server(workbook):
    output = workbook.open("03").run("CREATE TABLE dbo.Alert\n")
    expect(output).to_contain_text("The lab is now set up to this point")
    expect(output.get_by_role("cell", name="AlertFiles")).to_be_visible()


def test_restart_section_works_on_a_fresh_kernel_and_on_a_busy_one(workbook):
    page, notebook = workbook.page, workbook.open("09")
    notebook.select("WHERE s.Email <> d.Email")
    restart_section(page)

    endless = "%%tsql\nDROP TABLE dbo.DimCustomer; PRINT 'looping'; WHILE 1 = 1 SET NOCOUNT ON"
    notebook.insert(endless, below="WHERE s.Email <> d.Email")
    cell = notebook.select(endless)
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-below')")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("looping")
    notebook.select(endless)
    restart_section(page)
    expect(notebook.run("SELECT * FROM dbo.DimCustomer")).to_contain_text("C-101")


def test_an_answer_survives_a_reload_straight_after_its_pass(workbook):
    exercise = exercise_named("load_june")
    magic = f"%%tsql --exercise {exercise.name}"
    answer = f"{magic}\n{exercise.solution}"
    expect(workbook.open("01").run(magic, typing=answer)).to_contain_text("Passed.")
    workbook.reload()
    expect(workbook.map_row("01").get_by_title(f"{exercise.name}: passed")).to_be_visible()
    assert answer in workbook.open("01").sources()


def test_reset_keeps_an_edit_that_was_not_saved(workbook):
    page, notebook, edit = workbook.page, workbook.open("02"), "# not saved"
    notebook.insert("# saved", below="start_lab(")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    page.route("**/api/contents/02_*", lambda route: route.abort())  # so that the edit beats the next save
    notebook.insert(edit, below="start_lab(")
    assert main(["reset", "02", "--folder", str(workbook.folder)]) == 0
    page.unroute("**/api/contents/02_*")
    expect(page.get_by_text("What you had not saved is in")).to_be_visible()
    [aside] = workbook.folder.glob("02_*.unsaved-1.ipynb")
    assert edit in [cell.source for cell in course.cells_in(aside)]
    assert edit not in notebook.sources()
