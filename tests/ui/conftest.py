import pytest
from IPython.utils.capture import capture_output

from labutils.ui import connect


@pytest.fixture
def shell(plain_shell, sqlserver, tmp_path, monkeypatch):
    monkeypatch.setenv("LABUTILS_HOME", str(tmp_path / "home"))
    plain_shell.starting_dir = str(tmp_path)  # where the notebook is, and so my-files
    connect(sqlserver)
    return plain_shell


@pytest.fixture
def run(shell):
    """Runs a cell, and gives what it showed. An error in the cell is raised."""

    def run(cell):
        with capture_output() as shown:
            shell.run_cell(cell).raise_error()
        shown.plain, shown.html = (
            "\n".join(o.data[f"text/{kind}"] for o in shown.outputs) for kind in ("plain", "html")
        )
        return shown

    return run
