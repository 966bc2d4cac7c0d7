"""One server and one Chromium, and a driver that works a notebook as a learner would."""

import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from labutils.course.labs import lab_named

ROOT = Path(__file__).parents[2]
PATIENCE_MS = 120_000
# A request for any other host is recorded, and then fails here.
NO_WAY_OUT = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Notebook:
    """The notebook in front. JupyterLab draws only the cells in sight, so they are found in its model."""

    def __init__(self, page):
        self.page = page
        page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext?.kernelDisplayStatus == 'idle'")
        self._content = page.evaluate_handle("jupyterapp.shell.currentWidget.content")

    def select(self, code):
        """Go to the first code cell that holds `code`."""
        name = self._content.evaluate(
            """async (book, code) => {
                const at = book.widgets.findIndex(
                    ({ model }) => model.type == "code" && model.sharedModel.getSource().includes(code));
                if (at < 0) throw new Error(`no cell holds ${code}`);
                book.deselectAll();
                book.activeCellIndex = at;
                await book.scrollToItem(at, "start");
                return book.activeCell.node.dataset.testid ??= crypto.randomUUID();
            }""",
            code,
        )
        return self.page.get_by_test_id(name)

    def run(self, code, typing=None):
        """Run that cell, after typing over it if asked to. Gives its output."""
        cell = self.select(code)
        cell.locator(".cm-content").focus()
        if typing:
            self.page.keyboard.press("ControlOrMeta+A")
            self.page.keyboard.insert_text(typing)
        model = self._content.evaluate_handle("book => book.activeCell.model")
        model.evaluate("model => void (model.executionCount = null)")  # it may be saved, or an older kernel's
        self.page.keyboard.press("ControlOrMeta+Enter")
        self.page.wait_for_function("model => model.executionCount", arg=model)
        return cell.locator(".jp-OutputArea")

    def sources(self):
        return self._content.evaluate(
            "book => [...book.model.cells].map(cell => cell.sharedModel.getSource())"
        )

    def run_new(self, source, below):
        self.insert(source, below)
        return self.run(source)

    def insert(self, source, below):
        self.select(below)
        self._content.evaluate(
            """(book, source) => {
                book.model.sharedModel.insertCell(book.activeCellIndex + 1, { cell_type: "code", source });
            }""",
            source,
        )

    def run_all(self):
        """Gives the errors that the cells raised."""
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        cells = self._content.evaluate_handle(
            "book => [...book.model.cells].filter(cell => cell.type == 'code')"
        )
        errors = "cells.flatMap(cell => cell.outputs.toJSON()).filter(each => each.output_type == 'error')"
        self.page.wait_for_function(f"cells => cells.at(-1).executionCount || {errors}.length", arg=cells)
        return cells.evaluate(f"cells => {errors}")


class Workbook:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.requested = []
        page.context.on("request", lambda request: self.requested.append(request.url))
        page.on("websocket", lambda socket: self.requested.append(socket.url))

    def reload(self):
        self.page.once("dialog", lambda question: question.accept())
        self.page.reload()
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")

    def map_row(self, lab):
        self.page.get_by_role("tab", name="Course map").click()
        link = self.page.locator(f'[data-lab="{lab_named(lab).notebook.name}"]')
        return self.page.locator("#labutils-map tr:not(.skill)").filter(has=link)

    def open(self, lab):
        self.map_row(lab).get_by_role("link").click()
        self.page.wait_for_function(
            "name => jupyterapp.shell.currentWidget?.context?.path == name", arg=lab_named(lab).notebook.name
        )
        return Notebook(self.page)


@pytest.fixture(scope="module")
def chromium(pytestconfig):
    if not (pytestconfig.getoption("--thorough") or pytestconfig.getoption("--require-browser")):
        pytest.skip("the browser is slow. Add --thorough to test in it.")
    if found := shutil.which("chromium") or shutil.which("chromium-browser"):
        return found
    stop = pytest.fail if pytestconfig.getoption("--require-browser") else pytest.skip
    return stop("Chromium is not on the PATH. On Debian: apt-get install chromium")


@pytest.fixture(scope="module")
def opened(chromium, serving, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    # The installed extensions are copies, which may be older than the checkout's.
    shutil.copytree(ROOT / "jupyter", folder / "share/labextensions")
    environment = {**os.environ, "JUPYTER_PATH": str(folder / "share")}
    for variable in ("LABUTILS_HOME", "JUPYTER_CONFIG_DIR"):
        environment[variable] = str(folder / "home")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        serving([sys.executable, "-m", "labutils"], folder, environment, "--expose-app-in-browser") as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=NO_WAY_OUT) as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 1000}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        workbook = Workbook(page, folder / "my-labs")
        page.goto(server.address)
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        yield workbook


@pytest.fixture
def workbook(opened):
    """JupyterLab as `labutils start` opens it. Whatever a test does there must stay on this computer."""
    yield opened
    addresses = [urlsplit(url) for url in opened.requested]
    assert {url.hostname for url in addresses if url.scheme not in ("data", "blob")} == {"127.0.0.1"}
