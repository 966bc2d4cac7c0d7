"""Every public call of a workspace and its lake works, or raises LabError, whatever it is given."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path, PureWindowsPath

import pandas as pd
import pytest

from labutils import LabError, Workspace

ODD = [
    *(None, 5, -1, 1.5, True, b"x", ["a"], {"a": 1}, "", "a\0b", "\ud800", "x" * 5000, "~nobody-here/a"),
    *(Path("data/a.csv"), date(2025, 1, 1), datetime.min.replace(tzinfo=UTC), timedelta.max),
    *(pd.NaT, object(), pd.DataFrame({"a": [1, 2]})),
]  # fmt: skip


def test_no_argument_gives_a_raw_python_error(synapse, tmp_path):
    ws, lake, local = synapse, synapse.lake, tmp_path / "a.csv"
    local.write_text("1")
    calls = {
        ws.sql: {"script": "SELECT 1", "max_rows": 1, "on_output": None},
        ws.create_database: {"name": "shop", "platform": "fabric"},
        ws.pause: {"database": "warehouse"},
        ws.resume: {"database": "warehouse"},
        ws.watch: {"on_progress": None},
        lake.upload: {"local": local, "path": "data/a.csv"},
        lake.write: {"path": "data/a.csv", "content": "1"},
        lake.read: {"path": "data/a.csv"},
        lake.files: {"path": "data"},
        lake.delete: {"path": "data/a.csv"},
        lake.make_private: {"container": "data"},
        lake.assign_role: {"role": "Reader", "to": "me", "container": "data"},
        lake.issue_sas: {"container": "data", "permissions": "r", "expiry": timedelta(1)},
    }
    for call, good in calls.items():
        for name in good:
            for odd in ODD:
                with suppress(LabError):
                    call(**{**good, name: odd})
    assert ws.sql("SELECT 1").rows == [(1,)]


@pytest.mark.parametrize("name", ["folder", "platform", "clock", "ids", "memory_limit"])
def test_a_workspace_with_a_bad_argument_is_not_started(tmp_path, name):
    for odd in (5, ["a"], "a\0b", pd.DataFrame({"a": [1, 2]})):
        with pytest.raises(LabError):
            Workspace(**{"folder": tmp_path / "new", name: odd})
    assert not (tmp_path / "new/workspace.duckdb").exists()


def test_the_error_names_the_argument_and_what_it_takes(synapse):
    with pytest.raises(LabError, match=r"script cannot be None\.\nHint: give text"):
        synapse.sql(None)


def test_a_lake_path_can_be_a_path(synapse, tmp_path):
    (local := tmp_path / "a.csv").write_text("1")
    synapse.lake.upload(local, Path("data", "raw", "a.csv"))
    assert synapse.lake.files(Path("data")) == ["data/raw/a.csv"]
    assert synapse.lake.read(PureWindowsPath(r"data\raw\a.csv")) == b"1"


def test_an_expiry_can_be_a_date(synapse):
    assert "se=2025-04-01T00:00:00Z" in synapse.lake.issue_sas("data", expiry=date(2025, 4, 1))
