import pytest
from IPython.core.completer import provisionalcompleter

from labutils.ui import connect


@pytest.fixture
def tab(shell):
    """Gives the cell as each completion at its end would leave it."""

    def tab(cell):
        with provisionalcompleter():
            return [
                cell[: found.start] + found.text for found in shell.Completer.completions(cell, len(cell))
            ]

    return tab


def test_python_names_stay_in_python_cells(shell, tab):
    shell.user_ns["zebra"] = shell.user_ns["selected"] = 1
    assert tab("zeb") == ["zebra"]
    assert tab("%%tsql\nSELECT zeb") == tab("%%tsql --df zeb") == []
    assert tab("%%tsql --exercise any\nsele") == ["%%tsql --exercise any\nSELECT"]


def test_it_follows_the_workspace_that_is_connected(sqlserver, fabric, tab):
    sqlserver.sql("CREATE TABLE Old (n INT)")
    fabric.sql("CREATE TABLE Only (n INT)")
    connect(fabric)
    assert tab("%%tsql\nSELECT * FROM dbo.o") == ["%%tsql\nSELECT * FROM dbo.Only"]


def test_a_closed_workspace_raises_nothing(sqlserver, tab):
    sqlserver.sql("BEGIN TRAN; CREATE TABLE t (n INT); ROLLBACK")
    sqlserver.close()
    assert tab("%%tsql\nSELECT * FROM dbo.") == []
