"""Another program that writes to a Delta table at each moment of our commit."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

from labutils import Dataflow, LabError, Workspace
from labutils.storage.delta import reservations

ONE = Dataflow.from_query("SELECT 1 AS Id")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("writers") / "ws", "fabric") as ws:
        ws.create_database("Lake", "lakehouse")
        ws.sql("CREATE TABLE Loaded (Id INT)")
        yield ws


@pytest.fixture
def ws(shared):
    """Lake.dbo.t holds 7, and Loaded nothing."""
    shared.sql("DELETE Loaded")
    Dataflow.from_query("SELECT 7 AS Id").to_table("Lake.dbo.t", mode="replace").run(shared)
    return shared


def load(ws, mode):
    ONE.to_table("Lake.dbo.t", mode=mode).together(ONE.to_table("Loaded")).run(ws)


def state(ws):
    return [[n for (n,) in ws.sql(f"SELECT Id FROM {t} ORDER BY Id").rows] for t in ("Lake.dbo.t", "Loaded")]


def append(entry):
    write_deltalake(entry.parents[1], pa.table({"Id": [100]}), mode="append")


def delete(entry):
    DeltaTable(entry.parents[1]).delete("Id = 7")


def once(monkeypatch, name, before=lambda entry: None, after=lambda entry: None):
    """The other program acts around the next call of a step."""
    step = getattr(reservations, name)

    def surrounded(entry):
        monkeypatch.undo()
        before(entry)
        result = step(entry)
        after(entry)
        return result

    monkeypatch.setattr(reservations, name, surrounded)


def test_a_writer_that_comes_just_before_the_commit_leaves_none_of_ours(ws, monkeypatch):
    once(monkeypatch, "reserve", before=append)
    with pytest.raises(LabError, match="write conflict"):
        load(ws, "append")
    assert state(ws) == [[7, 100], []]


def test_a_writer_that_comes_just_after_the_commit_is_refused(ws, monkeypatch):
    def refused(entry):
        with pytest.raises(CommitFailedError):
            delete(entry)

    once(monkeypatch, "release", before=refused)
    load(ws, "replace")
    assert state(ws) == [[1], [1]]


@pytest.mark.parametrize(
    ("ours", "theirs", "left"),
    [("append", append, [1, 7, 100]), ("append", delete, [1]), ("replace", append, [1, 100])],
)
def test_a_commit_follows_a_writer_that_takes_its_version(ws, monkeypatch, ours, theirs, left):
    once(monkeypatch, "release", after=theirs)
    load(ws, ours)
    assert state(ws) == [left, [1]]


def test_a_version_that_conflicts_is_never_written_over(ws, monkeypatch):
    once(monkeypatch, "release", after=delete)
    with pytest.raises(LabError, match="another program changed Lake/Tables/t during the last commit"):
        load(ws, "replace")
    assert state(ws)[0] == []
