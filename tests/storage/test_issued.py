"""The keys and signatures that a workspace issued are not stored in any definition."""

import hashlib
from base64 import b64encode
from itertools import product
from urllib.parse import quote, unquote

import pytest

from labutils import Dataflow, LabError, Workspace
from labutils.storage import issued
from labutils.storage.entries import StorageAccount

COPY = "COPY INTO t FROM ''https://a.blob.core.windows.net/data/a.csv''"
USE = f"EXEC ('{COPY} WITH (CREDENTIAL = (IDENTITY = ''{{}}'', SECRET = ''' + @s + '''))')"


def declarations(secret):
    """Ways to get `secret` into @s."""
    head, sig, rest = secret.rpartition("sig=")
    nested = f"SET @s = '{secret}'".replace("'", "''")
    return [
        f"DECLARE @s VARCHAR({len(secret)}) = '{secret}'",
        f"DECLARE @s NVARCHAR(400) = N'{secret[:-20]}'\n + N'{secret[-20:]}'",
        f"DECLARE @rest VARCHAR(99) = '{rest}' DECLARE @s VARCHAR(400) = '{head}{sig}' + @rest",
        f"DECLARE @s VARCHAR(400) EXEC sp_executesql N'{nested}', N'@s VARCHAR(400) OUTPUT', @s OUTPUT",
        f"/* {quote(secret, safe='')} */ DECLARE @s VARCHAR(400) = @given -- {unquote(secret)}\n",
    ]


def leaks(folder, secret):
    stored = b"".join(file.read_bytes() for file in folder.glob("workspace.duckdb*"))
    value = secret.rpartition("sig=")[2]
    return [at for at in range(len(value) - 10) if value[at : at + 10].encode() in stored]


@pytest.mark.parametrize("identity", ["Storage Account Key", "Shared Access Signature"])
def test_a_procedure_that_holds_a_secret_runs_and_does_not_store_it(synapse, now, identity):
    ws = synapse
    ws.lake.write("data/a.csv", "1\r\n")
    ws.lake.make_private("data")
    secret = ws.lake.issue_key() if "Key" in identity else ws.lake.issue_sas("data")
    ws.sql("CREATE TABLE t (n INT)")
    bodies = declarations(secret)
    for n, body in enumerate(bodies):
        script = f"CREATE PROC p{n} @given VARCHAR(400) = '{secret}' AS {body} {USE.format(identity)}"
        assert "stand-in" in ws.sql(script).messages[0]
        [(stored,)] = ws.sql(f"SELECT OBJECT_DEFINITION(OBJECT_ID('p{n}'))").rows
        assert stored.count("\n") == script.count("\n")
    ws.sql(f"CREATE TABLE d (s VARCHAR(400) DEFAULT '{secret}')\nGO\nCREATE VIEW v AS SELECT '{secret}' AS s")
    Dataflow.from_table("d").filter(f"s <> '{secret}'").to_table("e").publish(ws, "flow")
    assert not leaks(ws.folder, secret)
    ws.close()
    assert not leaks(ws.folder, secret)
    with Workspace(ws.folder, clock=lambda: now) as ws:
        ws.sql(" ".join(f"EXEC p{n}" for n in range(len(bodies))))
        assert ws.sql("SELECT COUNT(*) FROM t").rows == [(len(bodies),)]
        ws.lake.issue_key()
        ws.store.clock = lambda: now.replace(year=2030)
        with pytest.raises(LabError, match=r"not the account's key|expired"):
            ws.sql("EXEC p0")


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_a_hash_that_has_the_shape_of_a_secret_is_kept(synapse, algorithm):
    synapse.lake.issue_key()
    digest = b64encode(hashlib.new(algorithm, b"a").digest()).decode()
    assert synapse.sql(f"CREATE VIEW v AS SELECT '{digest}' AS s\nGO\nSELECT * FROM v").rows == [(digest,)]


def test_a_secret_is_found_wherever_it_is_cut_in_two():
    secret = b64encode(b"\xfb\xff" * 16).decode()  # full of + and /, which a URL escapes
    account = StorageAccount(id=1, name="lake", signer="", issued=(issued.fingerprint(secret),))
    stand_in = f"sealed_{hashlib.sha256(secret.encode()).hexdigest()[:32]}"
    for written, joint in product((secret, quote(secret, safe="")), ("' + '", "''+N''", "\\\n")):
        for at in range(1, len(written)):
            sealed = issued.sealed(f"'{written[:at]}{joint}{written[at:]}'", account)
            assert sealed == f"'{stand_in}{joint}'"
