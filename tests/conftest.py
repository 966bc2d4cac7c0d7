import os
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from io import BytesIO
from itertools import count
from threading import Timer
from urllib.request import ProxyHandler, Request, build_opener
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

import pytest
from hypothesis import HealthCheck, settings
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from labutils import Workspace

PATIENCE = 180
"""Seconds to wait for a server. Only a failure takes that long."""

# Seeded, so that a failure repeats. A workspace is slow to open, so examples may share a fixture.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def now():
    """The time at which the clock of every test's workspace stands."""
    return datetime(2025, 3, 10, 9, 30)


@pytest.fixture
def open_workspace(tmp_path, now):
    """Opens a new workspace on the given platform, and closes it after the test."""
    numbers = count()
    with ExitStack() as stack:
        yield lambda platform: stack.enter_context(
            Workspace(tmp_path / f"workspace-{next(numbers)}", platform, clock=lambda: now)
        )


@pytest.fixture
def synapse(open_workspace):
    return open_workspace("synapse")


@pytest.fixture
def fabric(open_workspace):
    return open_workspace("fabric")


@pytest.fixture
def sqlserver(open_workspace):
    return open_workspace("sqlserver")


@pytest.fixture
def xlsx():
    """Makes the bytes of a workbook from each sheet's rows, which are a list, or a dict by row number.

    A cell is a value, a pair of a number and its format, or its own XML.
    """
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    formats = ["General"]

    def cell(value):
        if isinstance(value, date):
            value = ((value - date(1899, 12, 30)).days, "dd/mm/yyyy")
        if isinstance(value, tuple):
            formats.append(value[1])
            return f'<c s="{len(formats) - 1}"><v>{value[0]}</v></c>'
        if not isinstance(value, str):
            return "<c/>" if value is None else f"<c><v>{value}</v></c>"
        return value if value.startswith("<c") else f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    def links(targets, kind):
        each = (f'<Relationship Id="{id_}" Type="{relation}/{kind}" Target="{to}"/>' for id_, to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    def xlsx(parts=(), settings="", **sheets):
        listing = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book = f'<workbook xmlns:r="{relation}">{settings}<sheets>{listing}</sheets></workbook>'
        parts = dict(parts) | {
            "_rels/.rels": links([("book", "xl/workbook.xml")], "officeDocument"),
            "xl/workbook.xml": book,
            "xl/_rels/workbook.xml.rels": links([(name, f"{name}.xml") for name in sheets], "worksheet"),
        }
        for name, rows in sheets.items():
            numbered = rows.items() if isinstance(rows, dict) else enumerate(rows, 1)
            body = "".join(f'<row r="{n}">{"".join(map(cell, row))}</row>' for n, row in numbered)
            parts[f"xl/{name}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        codes = (f'<numFmt numFmtId="{n}" formatCode={quoteattr(f)}/>' for n, f in enumerate(formats, 164))
        styles = (f'<xf numFmtId="{n}"/>' for n, _ in enumerate(formats, 164))
        listed = f"<numFmts>{''.join(codes)}</numFmts><cellXfs>{''.join(styles)}</cellXfs>"
        with ZipFile(content := BytesIO(), "w") as archive:
            for name, xml in (parts | {"xl/styles.xml": f"<styleSheet>{listed}</styleSheet>"}).items():
                archive.writestr(name, xml)
        return content.getvalue()

    return xlsx


@pytest.fixture
def link():
    """Makes a symbolic link to a folder."""
    if os.name == "nt":
        pytest.skip("Windows restricts links")
    return lambda path, folder: path.symlink_to(folder)


@pytest.fixture
def awkward_folder(tmp_path):
    # Given as UTF-8 bytes, so that the tests themselves can run under any locale.
    folder = tmp_path / os.fsdecode("Zoë O'Neil".encode()) / "copy [1]"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def ascii_locale(awkward_folder):
    """An environment with no UTF-8, whose temporary files go in an awkward folder."""
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    return {**os.environ, **locale, "TMPDIR": str(awkward_folder)}


def _shell():
    """In this process, which saves starting a kernel. nbval runs the labs in kernels."""
    yield InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    InteractiveShell.clear_instance()


@pytest.fixture
def plain_shell():
    yield from _shell()


@pytest.fixture
def new_shell(tmp_path, monkeypatch):
    """For a whole lab, in a folder of its own."""
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABUTILS_HOME", str(tmp_path))
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    with plt.rc_context():
        yield from _shell()


class Jupyter:
    """A running server, known by the address that `labutils start` printed."""

    ADDRESS = re.compile(r"(http://127\.0\.0\.1:\d+)/\S*token=(\w+)")

    def __init__(self, printed):
        self.address, self.origin, self.token = printed[0], printed[1], printed[2]

    def fetch(self, path, body=None):
        request = Request(self.origin + path, body, {"Authorization": f"token {self.token}"})
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            return response.read()


@pytest.fixture(scope="session")
def serving():
    """Runs `labutils start` in a folder, for the length of a `with` block."""

    @contextmanager
    def serve(command, folder, environment, *jupyter_options):
        command = [*command, "start", "--no-browser", "--port=0", *jupyter_options]
        options = {"stdout": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
        with subprocess.Popen(command, cwd=folder, env=environment, **options) as process, ExitStack() as end:
            end.callback(process.kill)
            (watchdog := Timer(PATIENCE, process.kill)).start()
            printed = next(filter(None, map(Jupyter.ADDRESS.search, process.stdout)), None)
            watchdog.cancel()
            assert printed, "the server printed no address"
            server = Jupyter(printed)
            try:
                yield server
            finally:
                # Asked, and not signalled, so that it stops its kernels on Windows too.
                with suppress(OSError, subprocess.TimeoutExpired):
                    server.fetch("/api/shutdown", b"")
                    process.wait(PATIENCE)

    return serve
