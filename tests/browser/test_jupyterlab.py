import csv
import re

from playwright.sync_api import expect

from labutils.course import shipped
from labutils.course.exercises import exercise_named

SET_UP = "start_lab("


def rows_in(file):
    """The records of a sample file that start with a number, which its titles and header do not."""
    with (shipped.folder("data") / file).open(encoding="utf-8-sig", newline="") as text:
        return sum(record[0].isdigit() for record in csv.reader(text) if record)


def count_of(table):
    return f"%%tsql\nSELECT CONCAT('<', COUNT(*), '>') AS Counted FROM {table}"


def test_a_lab_runs_and_a_pass_reaches_the_map(workbook):
    exercise = exercise_named("latest_failures")
    magic = f"%%tsql --exercise {exercise.name}"
    notebook = workbook.open(exercise.lab)
    assert notebook.run_all() == []

    [wrong, *_] = exercise.wrong_answers
    verdict = notebook.run(magic, typing=f"{magic}\n{wrong.answer}")
    expect(verdict).to_contain_text("Not yet.")
    expect(verdict).to_contain_text(wrong.feedback.replace("`", ""))
    expect(workbook.map_row(exercise.lab).get_by_title(f"{exercise.name}: not yet")).to_be_visible()

    verdict = workbook.open(exercise.lab).run(magic, typing=f"{magic}\n{exercise.solution}")
    expect(verdict).to_contain_text("Passed.")
    expect(workbook.map_row(exercise.lab).get_by_title(f"{exercise.name}: passed")).to_be_visible()


def test_tsql_keywords_are_coloured_and_nothing_else_is(workbook):
    notebook = workbook.open("00_start_here")
    keyword = notebook.select(SET_UP).locator(".cm-line span").get_by_text("import", exact=True).first
    colour = keyword.evaluate("word => getComputedStyle(word).color")
    script = (
        "begin try COPY INTO t.Copy (Level, [GO]) FROM 'IN\nON' /* IF /* */ OR */ WITH (FirstRow = 2) -- AS"
    )
    notebook.insert(f"%%tsql\n{script}", below="%%tsql\nSELECT")
    cell = notebook.select(script)
    expect(cell.get_by_text("FirstRow", exact=True)).to_have_css("color", colour)
    spans = cell.locator(".cm-line span").evaluate_all(
        "spans => spans.map(span => [span.textContent, getComputedStyle(span).color])"
    )
    coloured = [text for text, its_colour in spans if its_colour == colour]
    assert coloured == ["begin", "try", "COPY", "INTO", "FROM", "WITH", "FirstRow"]


def test_tab_completes_tsql(workbook):
    notebook, keyboard = workbook.open("00_start_here"), workbook.page.keyboard
    notebook.run(SET_UP)
    output = notebook.run_new("%%tsql\nPRINT 'to be typed over'", below="%%tsql\nSELECT")
    keyboard.press("Enter")
    keyboard.press("ControlOrMeta+A")
    keyboard.insert_text("%%tsql\n")
    for typed, offered in [
        ("sele", "SELECT"),
        (" DISTINCT 'found' FROM logd", "dbo.logdata"),
        (" l WHERE 0 < l.i", "Id"),
    ]:
        keyboard.type(typed)
        keyboard.press("Tab")
        expect(workbook.page.locator(".jp-Completer-match").filter(visible=True)).to_have_text([offered])
        keyboard.press("Enter")
    keyboard.press("ControlOrMeta+Enter")
    expect(output.get_by_role("cell", name="found")).to_be_visible()


def test_restart_section_brings_back_a_dropped_table(workbook):
    notebook, count = workbook.open("00_start_here"), count_of("dbo.logdata")
    notebook.run(SET_UP)
    notebook.run_new("%%tsql\nDROP TABLE dbo.logdata", below="%%tsql")
    expect(notebook.run_new(count, below="DROP TABLE dbo.logdata")).to_contain_text("Msg 208")
    workbook.page.get_by_role("button", name="Restart section").filter(visible=True).click()
    expect(workbook.page.get_by_text("Back at the start of")).to_be_visible()
    expect(notebook.run(count)).to_contain_text(f"<{rows_in('activity/data/raw/log.csv')}>")


def test_the_bulk_load_wizard_loads_a_new_table(workbook):
    notebook = workbook.open("04_bulk_load_and_bad_rows")
    notebook.run(SET_UP)
    wizard = notebook.run_new(
        'ws.lake.assign_role("Storage Blob Data Reader")\nBulkLoadWizard(ws, "inbox")', below=SET_UP
    )
    files = wizard.get_by_role("listbox")
    files.select_option(label="carriers/")
    files.get_by_role("option", name="northway.csv").click()
    wizard.get_by_label("Name", exact=True).fill("dbo.Arrived")
    workbook.page.keyboard.press("Enter")
    expect(wizard).to_contain_text(re.compile(r"COPY INTO \S*Arrived"))
    wizard.get_by_role("button", name="Run").click()
    expect(wizard).to_contain_text("Loaded.")
    counted = notebook.run_new(count_of("dbo.Arrived"), below=SET_UP)
    expect(counted).to_contain_text(f"<{rows_in('parcels/inbox/carriers/northway.csv')}>")


def test_the_copy_data_wizard_runs_a_pipeline(workbook):
    notebook, count = workbook.open("13_copy_pipelines"), count_of("dbo.logdata")
    notebook.run(SET_UP)
    expect(notebook.run_new(count, below=SET_UP)).to_contain_text("<0>")
    wizard = notebook.run("CopyDataWizard(")
    wizard.get_by_label("Table", exact=True).select_option(label="dbo.logdata")
    expect(wizard.get_by_label("Name", exact=True)).to_be_hidden()
    wizard.get_by_role("button", name="Run").click()
    expect(wizard).to_contain_text("Succeeded")
    expect(notebook.run(count)).to_contain_text(f"<{rows_in('activity/data/raw/log.csv')}>")
