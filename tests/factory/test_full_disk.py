"""With no room on the disk, each writer raises a clear error, changes nothing, and works once there is."""

from contextlib import contextmanager

import pytest

from labutils import Dataflow, LabError, Workspace, load_file, run_usql

resource = pytest.importorskip("resource")

TEXT = "".join(f"{n},word {n * 7919}\r\n" for n in range(20_000))
COPY = "COPY INTO t FROM 'https://a.blob.core.windows.net/data/in.csv'"


@contextmanager
def no_room(beyond=50_000):
    """The system refuses to let any file grow past this size, much as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (beyond, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def state(ws):
    return ws.sql("SELECT COUNT(*) FROM t").rows, {path: ws.lake.read(path) for path in ws.lake.files()}


@pytest.mark.parametrize(
    "writer", ["query", "text", "parquet", "binary", "sql", "load_file", "flow", "usql", "upload", "write"]
)
def test_a_writer_on_a_full_disk(ws, b, copy, tmp_path, writer):
    def copying(origin, type_):
        if error := copy(origin, b.files("Out", "data/old.csv", type_)).error:
            raise LabError(error["message"])

    (local := tmp_path / "in.csv").write_text(f"n,w\r\n{TEXT}", encoding="utf-16")
    ws.lake.write("data/in.csv", TEXT)
    ws.lake.write("data/old.csv", "old")
    ws.sql("CREATE TABLE t (n INT, w VARCHAR(20))")
    ws.sql(COPY)
    ws.store.connection.rows("CHECKPOINT")  # empties the log, so that a run's history still fits in it
    work = {
        "query": lambda: copying(b.table("In", "dbo.t"), "DelimitedText"),
        "text": lambda: copying(b.files("In", "data/in.csv"), "DelimitedText"),
        "parquet": lambda: copying(b.files("In", "data/in.csv"), "Parquet"),
        "binary": lambda: copying(b.files("In", "data/in.csv", "Binary"), "Binary"),
        "sql": lambda: ws.sql(COPY),
        "load_file": lambda: (load_file(ws, local, "t", replace=True), ws.sql("DELETE t WHERE n = 0")),
        "flow": lambda: Dataflow.from_table("t").to_file("data/new.csv").run(ws),
        "usql": lambda: run_usql(ws, 'OUTPUT warehouse.dbo.t TO "/t.csv" USING Outputters.Csv();'),
        "upload": lambda: ws.lake.upload(local, "data/old.csv"),
        "write": lambda: ws.lake.write("data/old.csv", TEXT),
    }[writer]
    before = state(ws)
    with no_room(), pytest.raises(LabError, match=r"(?s)the disk is full.*free some space"):
        work()
    assert state(ws) == before
    work()
    assert state(ws) != before


def test_a_workspace_that_found_no_room_can_be_started_later(tmp_path):
    with no_room(100), pytest.raises(LabError, match="the disk is full"):
        Workspace(tmp_path)
    Workspace(tmp_path).close()


def test_a_checkpoint_that_finds_no_room_stops_the_workspace_and_loses_nothing(ws):
    ws.sql("CREATE TABLE t (n INT) INSERT t VALUES (1)")
    with no_room(), pytest.raises(LabError, match="the disk is full"):
        ws.store.connection.rows("CHECKPOINT")
    with pytest.raises(LabError, match="open it again"):
        ws.sql("SELECT 1")
    ws.close()
    with Workspace(ws.folder) as reopened:
        assert reopened.sql("SELECT n FROM t").rows == [(1,)]


def test_a_folder_can_be_deleted_to_make_room(ws):
    for path in ("data/old/note.json", "data/old/deep/b.csv", "data/older.csv"):
        ws.lake.write(path, "1")
    with no_room(0):
        ws.lake.delete("data/old")
    assert ws.lake.files() == ["data/older.csv"]
    assert not list(ws.folder.rglob("b.csv"))
    ws.lake.write("data/old", "a file can now have its name")
