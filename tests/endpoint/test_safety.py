"""Who gets in, what they may do there, and the limits."""

import os
import re
import runpy
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytds
import pytest

from labutils import LabError, Workspace, serve
from labutils.endpoint import limits

SECRET = "tiger; lily} é"


@pytest.fixture(scope="module", autouse=True)
def _logins(ws):
    ws.sql(
        f"""CREATE LOGIN ana WITH PASSWORD = N'{SECRET}'; CREATE USER analyst FOR LOGIN ana
        CREATE LOGIN dbo WITH PASSWORD = N'{SECRET}'
        CREATE LOGIN boss WITH PASSWORD = N'{SECRET}'; CREATE USER boss WITHOUT LOGIN
        CREATE LOGIN blank WITH PASSWORD = ''; CREATE USER blank
        CREATE TABLE staff (name VARCHAR(9), phone VARCHAR(9) MASKED WITH (FUNCTION = 'default()'), pay INT)
        INSERT staff VALUES ('analyst', '555', 1), ('boss', '777', 2)
        GRANT SELECT ON staff (name, phone) TO analyst
        GO
        CREATE FUNCTION own (@name VARCHAR(9)) RETURNS TABLE WITH SCHEMABINDING AS
        RETURN SELECT 1 AS ok WHERE @name = USER_NAME()
        GO
        CREATE SECURITY POLICY only_own ADD FILTER PREDICATE dbo.own(name) ON dbo.staff
        GO
        CREATE PROCEDURE enrol AS CREATE LOGIN late WITH PASSWORD = 'in the text'; CREATE USER late
        GO
        EXEC enrol"""
    )


@pytest.fixture
def refusal(connect_with):
    def number(*given, **named):
        with pytest.raises(pytds.Error) as raised:
            connect_with("pytds", *given, **named)
        return raised.value.number

    return number


def test_it_listens_on_the_loopback_address_alone(endpoint):
    own = psutil.Process().net_connections()
    listening = [each.laddr.ip for each in own if each.laddr.port == endpoint.port and not each.raddr]
    assert listening == ["127.0.0.1"]


def test_the_password_is_random_unless_given(ws, endpoint, monkeypatch):
    with serve(ws) as other:
        assert len({other.password, endpoint.password}) == 2
    monkeypatch.setenv("LABUTILS_PASSWORD", "from outside")
    with serve(ws) as outside, serve(ws, password="given") as given:
        assert (outside.password, given.password) == ("from outside", "given")
    with pytest.raises(LabError, match="from 1 to 128"):
        serve(ws, password="")


@pytest.mark.parametrize(
    "given",
    [
        ("sqladmin", ""),
        ("sqladmin", SECRET),
        ("ana", SECRET.upper()),
        ("nobody", SECRET),
        ("blank", ""),
        ("late", "not kept"),
        ("dbo", SECRET),
        ("boss", SECRET),
        ("ana", SECRET, "fabric"),
        ("ana", SECRET, "missing"),
    ],
    ids=lambda given: "-".join(given).replace(SECRET, "secret"),
)
def test_these_do_not_get_in(refusal, given):
    assert refusal(*given) == 18456


def test_a_login_has_its_users_grants_masks_and_rows(connect):
    client = connect("ANA", SECRET)
    assert client.rows("SELECT name, phone, SUSER_NAME() FROM staff") == [("analyst", "xxxx", "ana")]
    refused = ["SELECT pay FROM staff", "REVERT; DELETE staff", "USE pool", "EXECUTE AS USER = 'dbo'"]
    for script in [*refused, "INSERT BULK staff (pay INT)", "ALTER LOGIN boss WITH PASSWORD = 'mine'"]:
        with pytest.raises(Exception, match=r"permission|cannot (reach|act)"):
            client.run(script)


def test_a_reset_keeps_the_user(endpoint, odbc):
    odbc.pooling(enabled=True)
    try:
        seen = set()
        for _ in range(2):
            with odbc.connect(endpoint.connection_string("ana", SECRET)) as connection:
                seen.add(tuple(connection.execute("SELECT USER_NAME(), @@SPID").fetchone()))
    finally:
        odbc.pooling(enabled=False)
    assert [user for user, _ in seen] == ["analyst"]


def test_a_disabled_login_keeps_its_connection_until_a_pool_resets_it(ws, connect_with):
    ws.sql("CREATE LOGIN eve WITH PASSWORD = 'a'; CREATE USER eve")
    client = connect_with("pytds", "eve", "a")
    ws.sql("ALTER LOGIN eve DISABLE")
    assert client.value("SELECT USER_NAME()") == "eve"
    with pytest.raises(pytds.Error, match="dropped or disabled"):
        client.cursor.callproc("sp_reset_connection")


def test_a_login_cannot_be_dropped_while_it_is_logged_in(ws, connect_with):
    ws.sql("CREATE LOGIN flo WITH PASSWORD = 'a'; CREATE USER florence FOR LOGIN flo")
    session_id = connect_with("pytds", "flo", "a").value("SELECT @@SPID")
    for script in ("DROP LOGIN FLO", "DROP USER florence; DROP LOGIN flo"):
        with pytest.raises(LabError, match="15434"):
            ws.sql(script)
    ws.sql(f"KILL {session_id}; DROP LOGIN flo")
    assert ws.sql("SELECT name FROM sys.sql_logins WHERE name = 'flo'").rows == []


def test_a_connection_loses_the_database_with_its_user(ws, connect_with):
    ws.sql("CREATE LOGIN gus WITH PASSWORD = 'a'; CREATE USER gus")
    client = connect_with("pytds", "gus", "a")
    for script in ("DROP USER gus", "CREATE USER gus WITHOUT LOGIN; ALTER ROLE db_owner ADD MEMBER gus"):
        ws.sql(script)
        with pytest.raises(pytds.Error, match="no longer in the database"):
            client.run("SELECT 1")
    ws.sql("DROP USER gus; CREATE USER gus FOR LOGIN gus")
    assert client.value("SELECT USER_NAME()") == "gus"


def test_a_connection_that_opens_before_a_drop_commits_loses_the_database(ws, connect_with):
    ws.sql("CREATE LOGIN hal WITH PASSWORD = 'a'; CREATE USER hal")
    ws.sql("BEGIN TRAN; DROP LOGIN hal")
    client = connect_with("pytds", "hal", "a")
    ws.sql("COMMIT")
    with pytest.raises(pytds.Error, match="no longer in the database"):
        client.run("SELECT 1")


def test_a_login_sees_no_other_login(connect_with):
    assert connect_with("pytds", "ana", SECRET).rows("SELECT name FROM sys.sql_logins") == [("ana",)]


def test_a_procedure_that_runs_as_the_owner_gives_only_its_database(ws, connect_with):
    ws.sql("CREATE LOGIN cy WITH PASSWORD = 'cy'; CREATE USER cy; ALTER ROLE db_owner ADD MEMBER cy")
    ws.create_database("other", "sqlserver")
    ws.sql("CREATE TABLE other.dbo.far (n INT); CREATE SYNONYM near FOR other.dbo.far")
    client = connect_with("pytds", "cy", "cy")
    client.run("CREATE PROCEDURE as_owner @script NVARCHAR(99) WITH EXECUTE AS OWNER AS EXEC (@script)")
    allowed = "SET NOCOUNT ON; SELECT USER_NAME() AS name INTO #own; SELECT name FROM #own"
    assert client.value("EXEC as_owner ?", allowed) == "dbo"
    assert client.value("EXEC as_owner 'SELECT COUNT(*) FROM sys.dm_exec_sessions'") == 1
    elsewhere = ["SELECT * FROM other.dbo.far", "SELECT * FROM near", "USE other"]
    for script in [*elsewhere, "ALTER LOGIN ana WITH PASSWORD = 'mine'", "DROP DATABASE other", "KILL 51"]:
        with pytest.raises(pytds.Error, match=r"permission|cannot reach"):
            client.run("EXEC as_owner ?", script)


def test_a_new_login_does_not_get_the_user_of_a_dropped_one(ws, refusal):
    ws.sql("CREATE LOGIN di WITH PASSWORD = 'old'; CREATE USER di; DROP LOGIN di")
    assert refusal("di", "old") == 18456
    ws.sql("CREATE LOGIN di WITH PASSWORD = 'new'")
    assert refusal("di", "new") == 18456


@pytest.mark.parametrize(
    ("script", "cause"),
    [("CREATE LOGIN SqlAdmin WITH PASSWORD = 'a'", "already"), ("REVOKE CONNECT FROM analyst", "DISABLE")],
)
def test_what_would_not_change_who_gets_in_is_refused(ws, script, cause):
    with pytest.raises(LabError, match=cause):
        ws.sql(script)


def test_the_notebooks_execute_as_is_not_the_administrators(ws, connect_with):
    ws.sql("EXECUTE AS USER = 'analyst'")
    try:
        assert connect_with("pytds").value("SELECT USER_NAME()") == "dbo"
    finally:
        ws.sql("REVERT")


def test_alter_login(ws, connect_with, refusal):
    ws.sql("CREATE LOGIN ben WITH PASSWORD = ''; CREATE USER ben; ALTER LOGIN ben WITH PASSWORD = 'first'")
    ben = connect_with("pytds", "ben", "first")
    with pytest.raises(pytds.Error, match="OLD_PASSWORD is not"):
        ben.run("ALTER LOGIN ben WITH PASSWORD = 'second' OLD_PASSWORD = 'wrong'")
    ben.run("ALTER LOGIN ben WITH PASSWORD = 'second' OLD_PASSWORD = 'first'")
    ws.sql("BEGIN TRANSACTION; ALTER LOGIN ben WITH PASSWORD = 'uncommitted'")
    assert refusal("ben", "uncommitted") == refusal("ben", "first") == 18456
    ws.sql("ROLLBACK; ALTER LOGIN ben DISABLE")
    assert ws.sql("SELECT is_disabled FROM sys.sql_logins WHERE name = 'ben'").rows == [(1,)]
    with pytest.raises(Exception, match="ben is disabled"):
        connect_with("odbc", "ben", "second")
    ws.sql("ALTER LOGIN ben ENABLE")
    assert connect_with("pytds", "ben", "second").value("SELECT USER_NAME()") == "ben"


def test_a_password_is_kept_only_as_a_salted_hash(ws, tmp_path):
    assert ws.session.committed_login("ana").password_hash != ws.session.committed_login("boss").password_hash
    with Workspace(tmp_path / "own") as own, serve(own, password="tiger lily"):
        own.sql("USE master; CREATE LOGIN ana WITH PASSWORD = 'tiger lily'")
        own.sql("ALTER LOGIN ana WITH PASSWORD = 'tiger rose' OLD_PASSWORD = 'tiger lily'")
        own.sql(
            "CREATE PROC p AS EXEC ('ALTER LOGIN ana WITH PASSWORD = ''a'' OLD_PASSWORD = ''tiger rose''')"
        )
        assert "tiger" not in str(own.sql("SELECT command FROM sys.dm_pdw_exec_requests").rows)
    assert not any(b"tiger" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_an_access_token_is_a_login_and_its_password(odbc, endpoint):
    def connect(text):
        token = text.encode("utf-16-le")
        server = f"Server={endpoint.host},{endpoint.port};TrustServerCertificate=yes"
        return odbc.connect(server, attrs_before={1256: len(token).to_bytes(4, "little") + token})

    with connect("sqladmin:" + endpoint.password) as connection:
        assert connection.execute("SELECT SUSER_NAME()").fetchval() == "sqladmin"
    with pytest.raises(odbc.Error, match="Login failed for user ''"):
        connect(endpoint.password)


@pytest.mark.parametrize("encrypt", ["yes", "no"])
def test_the_login_is_encrypted_either_way(odbc, endpoint, encrypt):
    with odbc.connect(
        endpoint.connection_string().replace("Encrypt=yes", f"Encrypt={encrypt}")
    ) as connection:
        assert connection.execute("SELECT 1").fetchval() == 1


def test_past_the_limit_of_connections_a_client_is_told(ws, connect_with, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 1)
    with serve(ws) as small:
        first = connect_with("pytds", to=small)
        with pytest.raises(Exception, match="has its 1 connections"):
            connect_with("odbc", to=small)
        assert first.value("SELECT 1") == 1


def test_a_client_has_only_so_long_to_log_in(endpoint, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS_TO_LOG_IN", 0.1)
    with (
        socket.create_connection((endpoint.host, endpoint.port), timeout=60) as silent,
        suppress(ConnectionError),
    ):
        silent.sendall(b"\x12")
        assert silent.recv(1) == b""


def test_a_request_past_the_limit_ends_its_own_connection(connect_with, monkeypatch):
    large, other = connect_with("pytds", autocommit=False), connect_with("pytds")
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    with pytest.raises(pytds.Error, match="limit of 1,000 bytes"):
        large.run("SELECT 1" + " " * 1000)
    assert other.value("SELECT 1") == 1


def test_the_page_states_the_limits():
    page = (
        (Path(__file__).parents[2] / "docs/connecting.md")
        .read_text(encoding="utf-8")
        .partition("## Limits")[2]
    )
    units = {"": 1, " seconds": 1, " KB": 2**10, " MB": 2**20}
    stated = [int(n.replace(",", "")) * units[unit] for n, unit in re.findall(r"\| ([\d,]+)( \w+|) \|", page)]
    assert stated == [
        value for name, value in runpy.run_path(limits.__file__).items() if name.isupper() and name != "HOST"
    ]


def test_a_cell_that_is_run_again_takes_its_port_over(ws, sqlserver):
    with serve(ws) as first, serve(ws, first.port) as second:
        assert (first.closed, second.port) == (True, first.port)
        with pytest.raises(LabError, match="cannot listen on port"):
            serve(sqlserver, first.port)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM to catch")
def test_the_command_serves_until_it_is_stopped(tmp_path, connect_with):
    command = [sys.executable, "-m", "labutils", "serve", "--workspace", tmp_path / "served", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"LABUTILS_PASSWORD": ""}
    ) as server:
        try:
            place, _, login, password = (server.stdout.readline().split()[1] for _ in range(4))
            to = SimpleNamespace(
                host="127.0.0.1", port=int(place.split(",")[1]), login=login, password=password
            )
            connect_with("pytds", to=to).run(
                "CREATE TABLE t (n INT); INSERT t VALUES (1); BEGIN TRAN; INSERT t VALUES (2)"
            )
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0
    with Workspace(tmp_path / "served") as ws:
        assert ws.sql("SELECT n FROM t").rows == [(1,)]
