"""A process that dies, or a write that fails, part-way through a statement leaves all of it or none."""

import errno
import shutil
import subprocess
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

from labutils import Dataflow, LabError, Workspace
from labutils.storage.connection import Connection

URL = "https://a.blob.core.windows.net/files"
SET_UP = """
CREATE TABLE dbo.Stage (Id INT, City VARCHAR(20))
INSERT dbo.Stage SELECT 1, 'Oslo' UNION ALL SELECT 2, 'Rome'
CREATE TABLE dbo.Loaded (RowKey INT IDENTITY, Id INT)
CREATE EXTERNAL DATA SOURCE Lake WITH (LOCATION = 'abfss://files@a.dfs.core.windows.net', TYPE = HADOOP)
CREATE EXTERNAL FILE FORMAT Parquet WITH (FORMAT_TYPE = PARQUET)
"""
WORK = {
    "copy": f'''ws.sql("""COPY INTO dbo.Loaded (Id) FROM '{URL}/in'
        WITH (MAXERRORS = 1, ERRORFILE = '/bad')""")''',
    "dimension": 'load_dimension(ws, "dbo.Dim", source="dbo.Stage", key=["Id"], type2=["City"], as_of=day)',
    "cetas": '''ws.sql("""CREATE EXTERNAL TABLE dbo.Out WITH (LOCATION = '/out/', DATA_SOURCE = Lake,
        FILE_FORMAT = Parquet) AS SELECT * FROM dbo.Stage""")''',
    "upload": 'ws.lake.upload(ws.folder.parent / "local", "files/in")',
    "delete": 'ws.lake.delete("files/in")',
    "delete each": """with ws.store.changing_files() as lake:
        for file in lake.listing(): lake.delete_at_commit(file.location)""",
}
# Each copy of the workspace gets a process of its own, which kills itself at the nth step of the work. A step
# is a query, or placing or removing a file. The first one that is not killed has done it all. All the while,
# a second session has a transaction open.
KILLER = """
import os, shutil, signal, sys
from datetime import date
from itertools import count
from pathlib import Path
import pandas
from labutils import Workspace, load_dimension
from labutils.storage.connection import Connection
from labutils.storage.delta import reservations

def fatal(step):
    def wrapped(*arguments):
        result = step(*arguments)
        if next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return wrapped

original, work, day = sys.argv[1], sys.argv[2], date(2025, 1, 1)
for last_step in count():
    folder = shutil.copytree(original, f"{original}-{last_step:03}")
    if not os.fork():
        with Workspace(folder) as ws:
            bystander = ws.connect().execute("INSERT dbo.Stage VALUES (3, 'never committed')")
            steps = count()
            Connection.rows, Path.replace = fatal(Connection.rows), fatal(Path.replace)
            Path.unlink, os.link = fatal(Path.unlink), fatal(os.link)
            reservations.reserve = fatal(reservations.reserve)
            reservations.release = fatal(reservations.release)
            exec(work)
        os._exit(0)
    if not os.WIFSIGNALED(status := os.wait()[1]):
        sys.exit(os.waitstatus_to_exitcode(status))
"""


@pytest.fixture
def prepared(tmp_path):
    (tmp_path / "local/new").mkdir(parents=True)
    for name in ("a.csv", "new/c.csv", "z.csv"):
        (tmp_path / "local" / name).write_text("9")
    with Workspace(tmp_path / "ws") as ws:
        ws.lake.write("files/in/a.csv", "1\r\n2\r\n")
        ws.lake.write("files/in/b.csv", "3\r\nbad\r\n")
        ws.sql(SET_UP)
        yield ws


def state(ws):
    """Each table's row count, the identity counter, and how the files stand. Catalog and data must agree."""
    names = [name for (name,) in ws.sql("SELECT name FROM sys.tables").rows]
    stored = ws.store.connection.rows(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'warehouse.dbo'"
    )
    assert {name for (name,) in stored} == set(names) - {"Out"}
    counts = {name: ws.sql(f"SELECT COUNT(*) FROM dbo.{name}").rows[0][0] for name in names}
    [(last,)] = ws.sql("SELECT last_value FROM sys.identity_columns WHERE name = 'RowKey'").rows
    is_intact = "files/in/a.csv" in ws.lake.files() and ws.lake.read("files/in/a.csv") == b"1\r\n2\r\n"
    return counts, last, is_intact, len(ws.lake.files())


NOTHING = ({"Stage": 2, "Loaded": 0}, None, True, 2)
ALL = {
    "copy": ({"Stage": 2, "Loaded": 3}, 3, True, 4),
    "dimension": ({"Stage": 2, "Loaded": 0, "Dim": 2}, None, True, 2),
    "cetas": ({"Stage": 2, "Loaded": 0, "Out": 2}, None, True, 3),
    "upload": (*NOTHING[:2], False, 4),
    "delete": (*NOTHING[:2], False, 0),
    "delete each": (*NOTHING[:2], False, 0),
}


forks = pytest.mark.skipif(sys.platform != "linux", reason="forking after imports is safe only on Linux")


def killed_copies(prepared, work):
    prepared.close()
    subprocess.run([sys.executable, "-c", KILLER, prepared.folder, work], check=True)
    return sorted(prepared.folder.parent.glob("ws-*"))


def states_after_kills(prepared, work):
    for folder in killed_copies(prepared, work):
        with Workspace(folder) as ws:
            yield state(ws)


@pytest.mark.thorough
@forks
def test_a_kill_leaves_each_of_two_transactions_whole_or_undone(prepared):
    work = f"""a, b = ws.connect(), ws.connect()
{WORK["copy"].replace("ws.sql", "a.execute")}
b.execute("INSERT dbo.Loaded VALUES (7) INSERT dbo.Stage VALUES (4, 'Bern')").commit()
a.commit()"""
    nothing, only_b, both = (each for each, _ in groupby(states_after_kills(prepared, work)))
    last = only_b[1]
    assert last > 3  # past the three values that a has given out
    assert nothing == NOTHING
    assert (only_b, both) == (
        ({"Stage": 3, "Loaded": 1}, last, True, 2),
        ({"Stage": 3, "Loaded": 4}, last, True, 4),
    )


# Two threads each add a pair of rows in a transaction, over and over, and say so once it has committed.
WRITERS = """
import os, sys
from threading import Thread
from labutils import Workspace

def write(connection, who):
    while True:
        connection.execute("INSERT dbo.Loaded VALUES (?)", who)
        connection.execute("INSERT dbo.Stage VALUES (?, '')", who)
        connection.commit()
        os.write(1, f"{who}\\n".encode())

ws = Workspace(sys.argv[1])
Thread(target=write, args=(ws.connect(), 10)).start()
write(ws.connect(), 20)
"""


def test_a_kill_among_writing_threads_loses_no_commit(prepared):
    prepared.close()
    with subprocess.Popen(
        [sys.executable, "-c", WRITERS, prepared.folder], stdout=subprocess.PIPE
    ) as process:
        said = Counter()
        try:
            while min(said[10], said[20]) < 10:
                said[int(process.stdout.readline())] += 1
        finally:
            process.kill()
        said.update(map(int, process.stdout))
    with Workspace(prepared.folder) as ws:
        loaded, staged = (
            dict(ws.sql(f"SELECT Id, COUNT(*) FROM dbo.{table} WHERE Id > 9 GROUP BY Id").rows)
            for table in ("Loaded", "Stage")
        )
        assert loaded == staged
        assert {loaded[who] - said[who] for who in (10, 20)} <= {0, 1}
        ws.sql("INSERT dbo.Loaded VALUES (0)")
        assert ws.sql("SELECT COUNT(DISTINCT RowKey) FROM dbo.Loaded").rows == [(sum(loaded.values()) + 1,)]


@pytest.mark.thorough
@forks
@pytest.mark.parametrize("work", WORK)
def test_a_kill_at_any_step_leaves_all_or_nothing(prepared, work):
    states = list(states_after_kills(prepared, WORK[work]))
    undone = states.index(ALL[work])
    assert undone == 0 if work == "delete" else undone > 2  # a folder goes in one rename
    assert states == [NOTHING] * undone + [ALL[work]] * (len(states) - undone)


@pytest.mark.parametrize("work", ["copy", "cetas"])
def test_a_commit_that_fails_takes_its_files_back(prepared, monkeypatch, work):
    def full_disk(connection, sql, *parameters, rows=Connection.rows):
        if sql.endswith("COMMIT"):
            raise LabError("no space left on device.")
        return rows(connection, sql, *parameters)

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "rows", full_disk)
        with pytest.raises(LabError, match="no space"):
            exec(WORK[work], {"ws": prepared})
    assert state(prepared) == NOTHING
    exec(WORK[work], {"ws": prepared})
    assert state(prepared) == ALL[work]


@pytest.mark.parametrize(("work", "folder"), [("copy", "bad"), ("cetas", "out")])
def test_a_file_that_cannot_be_written_fails_the_whole_statement(prepared, work, folder):
    (prepared.folder / "lake/files" / folder).write_text("a file where the folder should go")
    with pytest.raises(LabError):
        exec(WORK[work], {"ws": prepared})
    assert state(prepared) == (*NOTHING[:3], 3)


@pytest.mark.parametrize("in_the_way", ["files/in/new", "files/in/z.csv/a folder"])
def test_an_upload_that_fails_midway_changes_no_file(prepared, in_the_way):
    prepared.lake.write(in_the_way, "")
    with pytest.raises(LabError):
        exec(WORK["upload"], {"ws": prepared})
    assert state(prepared) == (*NOTHING[:3], 3)


@pytest.mark.parametrize(
    "work", [WORK["delete"], WORK["delete each"], WORK["upload"].replace("files/in", "other/in")]
)
def test_a_file_that_cannot_be_moved_brings_the_others_back(prepared, monkeypatch, work):
    def locked(path, target, real=Path.replace):
        if path.name in ("in", "b.csv") or target.name == "z.csv":
            raise PermissionError(errno.EACCES, "in use")
        return real(path, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(LabError, match=r"(in|b\.csv) could not be deleted|z\.csv could not be written"):
        exec(work, {"ws": prepared})
    assert state(prepared) == NOTHING
    assert prepared.store.lake.containers() == ["files"]


def test_the_journal_that_a_killed_labutils_0_1_left_is_settled(prepared):
    prepared.close()
    (journal := prepared.folder / ".scratch/journal").mkdir()
    (prepared.folder / "lake/files/in/a.csv").replace(journal / "0")
    for name in ("a.csv", "c.csv"):
        (prepared.folder / "lake/files/in" / name).write_text("not committed")
    (journal / "note.json").write_text(
        '{"name": "n", "targets": ["lake/files/in/a.csv", "lake/files/in/c.csv"]}'
    )
    with Workspace(prepared.folder) as ws:
        assert state(ws) == NOTHING


# deltalake cannot be used after a fork if it was used before, and it is only the children that use it.
DELTA_WORK = """from labutils import Dataflow
rows = Dataflow.from_table("warehouse.dbo.Stage").select("Id")
replaced = rows.to_table("Lake.dbo.t", mode="replace")
replaced.together(rows.to_table("Lake.dbo.new"), rows.to_table("Loaded")).run(ws)
"""


def delta_versions(folder):
    """The version and the row count of each table, as another program finds them."""
    firsts = sorted(filter(Path.is_file, folder.glob("lake/Lake/Tables/*/_delta_log/*00.json")))
    return [(table.version(), table.count()) for table in (DeltaTable(each.parents[1]) for each in firsts)]


def lakehouse_state(folder):
    with Workspace(folder) as ws:
        seen = ws.sql("SELECT (SELECT SUM(Id) FROM Lake.dbo.t), (SELECT COUNT(*) FROM Loaded)").rows
        return delta_versions(folder), seen, len(ws.lake.files("Lake"))


@pytest.mark.thorough
@forks
def test_a_killed_write_to_a_lakehouse_leaves_the_last_version(tmp_path):
    with Workspace(tmp_path / "ws", "fabric") as ws:
        ws.sql("CREATE TABLE Stage (Id INT, City VARCHAR(20)) CREATE TABLE Loaded (Id INT)")
        ws.sql("INSERT Stage VALUES (1, 'Oslo'), (2, 'Rome')")
        ws.create_database("Lake", "lakehouse")
        Dataflow.from_query("SELECT 7 AS Id").to_table("Lake.dbo.t").run(ws)
    nothing, everything = ([(0, 1)], [(7, 0)], 2), ([(0, 2), (1, 2)], [(3, 2)], 6)
    states, untouched = [], {}
    for folder in killed_copies(ws, DELTA_WORK):
        outside = delta_versions(folder)
        spare = shutil.copytree(folder, tmp_path / "spare" / folder.name)
        states.append(lakehouse_state(folder))
        if outside == nothing[0]:
            if (spare / "lake/Lake/Tables/t/_delta_log" / f"{1:020}.json").is_dir():
                untouched[states[-1] == everything] = spare
        else:  # what another program has seen is never taken back
            assert states[-1] == everything
    assert [each for each, _ in groupby(states)] == [nothing, everything]

    # Another program cannot take the version, whether the kill came just before the commit or just after.
    assert set(untouched) == {False, True}
    for is_committed, folder in untouched.items():
        with pytest.raises(CommitFailedError):
            write_deltalake(folder / "lake/Lake/Tables/t", pa.table({"Id": [100]}), mode="append")
        assert lakehouse_state(folder)[:2] == (everything if is_committed else nothing)[:2]
        write_deltalake(folder / "lake/Lake/Tables/t", pa.table({"Id": [100]}), mode="append")
        assert lakehouse_state(folder)[1] == ([(103, 2)] if is_committed else [(107, 0)])
