"""Damaged copies of what real drivers send, to the test's own endpoint. FUZZ_COUNT makes a longer run."""

import os
import random
import socket
import struct
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import NAMESPACE_URL, uuid5

import pytds
import pytest

from labutils import serve
from labutils.endpoint.channel import Channel

COUNT, SEED = int(os.environ.get("FUZZ_COUNT", "200")), int(os.environ.get("FUZZ_SEED", "1"))
BATCH, BULK_LOAD, LOGIN, PRELOGIN = 1, 7, 16, 18
MOMENT = datetime(2025, 3, 10, 9, 30)
VALUES = [7, True, 1.5, Decimal("-1.25"), "é", date.max, time.max, MOMENT, MOMENT.replace(tzinfo=UTC)]
TYPES = {
    "money": Decimal(1),
    "smallmoney": Decimal(1),
    "real": 1.0,
    "datetime": MOMENT,
    "smalldatetime": MOMENT,
    "text": "a",
    "ntext": "a",
    "image": b"a",
    "xml": "<a/>",
    "varchar(3)": "a",
    "nchar(2)": "a",
    "uniqueidentifier": uuid5(NAMESPACE_URL, ""),
}

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


def packet(kind, data, status=1):
    return struct.pack(">BBHI", kind, status, len(data) + 8, 0) + data


def damaged(data, choices):
    data = bytearray(data)
    for _ in range(choices.choice([1, 1, 1, 2, 5])):
        at, edge = choices.randrange(len(data) + 1), choices.choice([b"\0", b"\xff", b"\x7f", b"\xd8"])
        removed, added = choices.choice(
            [(1, choices.randbytes(1))] * 3
            + [(n, edge * n) for n in (1, 2, 4, 8)]
            + [
                (len(data), b""),
                (choices.randrange(9), b""),
                (0, choices.randbytes(3)),
                (0, data[at // 2 : at]),
            ]
        )
        data[at : at + removed] = added
    return bytes(data)


@pytest.fixture
def target(ws):
    with serve(ws, password="fixed, so that the seed decides everything") as endpoint:
        yield endpoint


@pytest.fixture
def recorded(ws, table, connect_with, target, monkeypatch):
    """The kind and the bytes of each message that two drivers send. The first two log in, with no TLS."""
    table("n INT, name NVARCHAR(9)")
    ws.sql("DROP TYPE IF EXISTS pairs; CREATE TYPE pairs AS TABLE (n INT, name NVARCHAR(9))")
    messages, parts = [], Channel.parts

    def recording(channel, first):
        messages.append((first.kind, b"".join(parts(channel, first))))
        yield messages[-1][1]

    with monkeypatch.context() as patch:
        patch.setattr(Channel, "parts", recording)
        client = connect_with("pytds", to=target, autocommit=False)
        client.rows("SELECT " + ", ".join("?" * len(VALUES)), *VALUES)
        for name, value in TYPES.items():
            client.rows(
                "SELECT ?",
                pytds.tds_base.Param(type=pytds.tds_types.sql_type_by_declaration(name), value=value),
            )
        client.rows("SELECT * FROM ?", pytds.TableValuedParam("dbo.pairs", rows=[(1, "a")]))
        client.cursor.callproc("sp_executesql", ["SET @n = 1", "@n INT OUTPUT", pytds.output(param_type=int)])
        client.cursor.copy_to(table_or_view="t", columns=["n", "name"], data=[("1", "a"), ("2", None)])
        client.rollback()
        client = connect_with("odbc", to=target, autocommit=False)
        client.rows("SELECT ?, ?, ?", None, b"a", "é")
        client.cursor.tables("t").fetchall()
        client.commit()
    return messages


def converse(endpoint, data):
    """Send it all, hang up, and read to the end. A server that hangs makes this time out."""
    answer = b""
    client = socket.create_connection((endpoint.host, endpoint.port), timeout=60)
    with client, suppress(ConnectionError):
        client.sendall(data)
        with suppress(OSError):  # the server may have hung up first
            client.shutdown(socket.SHUT_WR)
        while part := client.recv(2**16):
            answer += part
    return answer


@pytest.mark.thorough
def test_no_damaged_message_harms_the_server_or_another_connection(ws, target, recorded, connect_with, until):
    choices, logging_in = random.Random(SEED), b"".join(packet(*message) for message in recorded[:2])
    sessions = ws.sql("SELECT session_id FROM sys.dm_exec_sessions").rows
    bystander = connect_with("pytds", to=target)
    bystander.run("CREATE TABLE #mine (n INT); BEGIN TRANSACTION; INSERT #mine VALUES (1)")
    ended = 0
    for _ in range(COUNT):
        at = choices.randrange(len(recorded))
        kind, data = recorded[at]
        first_of_login = max(
            n for n in range(at + 1) if recorded[n][0] == PRELOGIN and recorded[n][1][0] == 0
        )
        before = logging_in + (packet(*recorded[at - 1]) if kind == BULK_LOAD else b"")
        if kind in (PRELOGIN, LOGIN):
            before = (
                packet(*recorded[0])
                if kind == LOGIN
                else b"".join(packet(*m) for m in recorded[first_of_login:at])
            )
        if choices.random() < 0.2:
            sent = damaged(packet(kind, data, choices.choice([0, 1, 3, 9, 17])), choices)
        else:
            sent = packet(kind, damaged(data, choices))
        ended += "connection was ended".encode("utf-16-le") in converse(target, before + sent)
    assert COUNT / 10 < ended < COUNT
    assert bystander.rows("SELECT n, @@TRANCOUNT FROM #mine") == [(1, 1)]
    until(lambda: len(ws.sql("SELECT 1 FROM sys.dm_exec_sessions").rows) == len(sessions) + 1)


def test_a_request_before_the_login_is_not_run(ws, target, recorded):
    batch = struct.pack("<I", 4) + "CREATE TABLE intruder (n INT)".encode("utf-16-le")
    for before in (b"", packet(*recorded[0])):
        assert "should come here".encode("utf-16-le") in converse(target, before + packet(BATCH, batch))
    assert ws.sql("SELECT OBJECT_ID('intruder')").rows == [(None,)]
