import _thread
import gc
import subprocess
import sys
import weakref
from threading import Timer

import pytest

from labutils import LabError, Workspace
from labutils.storage.sqltext import string

ENDLESS_INSERT = """INSERT t SELECT 2 FROM sys.all_columns a, sys.all_columns b, sys.all_columns c
    WHERE (a.column_id + b.column_id + c.column_id) % 7 = -a.column_id"""


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_text({outside})",
        "SELECT * FROM read_text({through_lake})",
        "COPY (SELECT 1) TO {outside}",
        "ATTACH {outside} AS other",
        "SET enable_external_access = true",
    ],
)
def test_duckdb_itself_cannot_reach_outside_the_workspace(synapse, tmp_path, sql):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    paths = {"outside": outside, "through_lake": synapse.folder / "lake/../../outside.txt"}
    with pytest.raises(LabError, match=r"Permission Error|locked"):
        synapse.store.connection.rows(sql.format(**{name: string(p.as_posix()) for name, p in paths.items()}))
    assert outside.read_text() == "private"


@pytest.mark.parametrize("script", [ENDLESS_INSERT, "BEGIN TRAN WHILE 1 = 1 INSERT t VALUES (2)"])
def test_ctrl_c_stops_a_statement_and_undoes_it(synapse, script):
    synapse.sql("CREATE TABLE t (n INT) INSERT t VALUES (1)")

    def interrupt_soon(output):
        if output == "started":
            Timer(0.2, _thread.interrupt_main).start()

    with pytest.raises(KeyboardInterrupt):
        synapse.sql(f"PRINT 'started' {script}", on_output=interrupt_soon)
    assert synapse.sql("SELECT n, @@TRANCOUNT FROM t").rows == [(1, 0)]


def test_cancel_stops_a_statement_from_another_thread(synapse):
    synapse.sql("CREATE TABLE t (n INT)")
    Timer(0.2, synapse.store.connection.cancel, ["enough."]).start()
    with pytest.raises(LabError, match="enough"):
        synapse.sql(f"BEGIN TRY {ENDLESS_INSERT} END TRY BEGIN CATCH PRINT 'swallowed' END CATCH")


def test_commit_fails_when_duckdb_has_aborted_the_transaction(synapse):
    store = synapse.store
    store.begin()
    with pytest.raises(LabError):
        store.connection.rows("SELECT error('boom')")
    with pytest.raises(LabError, match="aborted"):
        store.commit()


def test_memory_can_be_limited(tmp_path):
    with pytest.raises(LabError, match="not an amount of memory"):
        Workspace(tmp_path, memory_limit="lots")
    with Workspace(tmp_path, memory_limit="256MiB") as ws:
        assert ws.store.connection.value("SELECT current_setting('memory_limit')") == "256.0 MiB"


def test_a_watcher_hears_each_step_of_a_load(synapse):
    heard = []
    synapse.watch(heard.append)
    synapse.lake.write("files/f.csv", "1,2\r\nx,3\r\n")
    url = "https://a.blob.core.windows.net/files/f.csv"
    synapse.sql(f"CREATE TABLE t (a INT, b INT) COPY INTO t FROM '{url}' WITH (MAXERRORS = 1)")
    assert ("Reading files/f.csv", 1.0) in heard
    assert {"Checking files/f.csv", "Loading dbo.t"} < {progress.step for progress in heard}


def test_a_watcher_hears_how_far_a_running_query_is(synapse):
    def stop_once_measured(progress):
        if progress.fraction is not None:
            synapse.store.connection.cancel(f"{0 < progress.fraction <= 1}")

    synapse.watch(stop_once_measured)
    with pytest.raises(LabError, match="True"):
        synapse.store.connection.rows("SELECT sum(hash(i)) FROM range(5000000000) AS numbers(i)")


def test_every_routine_is_known_before_a_workspace_can_open():
    """A transaction could not see one that came with a later import."""
    program = """
import importlib, pkgutil, labutils
from labutils.storage.routines import ROUTINES
known = len(ROUTINES)
for module in pkgutil.walk_packages(labutils.flows.__path__, "labutils.flows."):
    importlib.import_module(module.name)
print([routine.name for routine in ROUTINES[known:]])
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"[]"


def test_a_routines_error_does_not_keep_a_closed_workspace(tmp_path):
    def used():
        with Workspace(tmp_path, "sqlserver") as ws, pytest.raises(LabError, match="not a JSON path"):
            ws.sql("SELECT JSON_VALUE('{}', p) FROM (VALUES ('no path')) AS v (p)")
        return weakref.ref(ws)

    left = used()
    gc.collect()
    assert left() is None
