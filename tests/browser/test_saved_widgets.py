"""A widget is live while its kernel holds it, and otherwise a still."""

import json

from playwright.sync_api import expect

from labutils.course.labs import lab_named

LAB = lab_named("04_bulk_load_and_bad_rows")
WIZARD = "BulkLoadWizard(ws)"
ADVICE = "Run the cell to make it live."
PANEL = "jupyterapp.shell.currentWidget"


def expect_still(cell):
    expect(cell).to_contain_text(ADVICE)
    expect(cell).to_contain_text("1. Choose a file")
    expect(cell.locator(".jupyter-widgets")).to_have_count(0)


def outputs(cells):
    found = (output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    return [{kind: "".join(v) if isinstance(v, list) else v for kind, v in data.items()} for data in found]


def test_a_saved_widget_is_a_still_and_opening_it_loses_nothing(workbook):
    page, stored = workbook.page, json.loads(LAB.notebook.read_bytes())
    page.evaluate(
        """async content => {
            const file = { type: "file", format: "text", content };  // as a file, so that it is not trusted
            await jupyterapp.serviceManager.contents.save("yesterday.ipynb", file);
            const kernelPreference = { shouldStart: false, canStart: false };
            const panel = await jupyterapp.commands.execute(
                "docmanager:open", { path: "yesterday.ipynb", kernelPreference });
            await panel.revealed;
        }""",
        json.dumps(stored),
    )
    cell = page.locator(".jp-NotebookPanel:visible .jp-CodeCell").filter(has_text=WIZARD).first
    expect_still(cell)
    assert outputs(page.evaluate(f"{PANEL}.model.toJSON().cells")) == outputs(stored["cells"])
    page.evaluate(f"{PANEL}.dispose()")


def test_a_widget_is_live_after_a_reload_and_a_still_after_a_restart(workbook):
    page, notebook = workbook.page, workbook.open(LAB.name)
    notebook.run("start_lab(")
    expect(notebook.run(WIZARD).get_by_role("listbox")).to_be_visible()
    page.evaluate(f"{PANEL}.context.save()")
    workbook.reload()

    cell = workbook.open(LAB.name).select(WIZARD)
    expect(cell.get_by_role("listbox")).to_be_visible()
    expect(cell).not_to_contain_text(ADVICE)
    page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    expect_still(cell)
    # A restart counts the cells from 1 again, and the driver waits for a higher count.
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
