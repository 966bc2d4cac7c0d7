"""The second night of a type 2 dimension: 5% of the members have changed, and 1% are new."""

from datetime import date, datetime, time
from typing import Any

from benchmarks import databases
from benchmarks.databases import digest, in_memory, plain, workspace
from benchmarks.trial import Job

_FIRST, _SECOND = date(2025, 1, 1), date(2025, 2, 1)
_TRACKED = ("Name", "Email", "City", "Segment")
_COLUMNS = ", ".join(("CustomerID", *_TRACKED))
_VALUES = ("CustomerID", *_TRACKED, "CAST(ValidFrom AS DATE)", "CAST(ValidTo AS DATE)")


def generate(job: Job) -> None:
    with in_memory() as connection:
        for text, key in ((False, "CAST(i AS INTEGER)"), (True, "'CUST-' || i")):
            for day, rows, moved in ((_FIRST, job.rows, "0"), (_SECOND, job.rows * 101 // 100, "i % 20 = 7")):
                connection.execute(f"""COPY (
                    SELECT {key} AS CustomerID, 'Customer ' || i AS Name,
                           'user' || i || '@example.com' AS Email,
                           'City ' || hash(i) % 5000 + CAST({moved} AS INT) AS City,
                           CASE WHEN i % 50 > 0 THEN 'Segment ' || i % 7 END AS Segment
                    FROM range({rows}) AS rows(i)
                ) TO '{job.inputs / _file(day, text)}'""")


def _file(day: date, text: bool = False) -> str:
    return f"customers-{day}-{'text' if text else 'integer'}.parquet"


def _stage(job: Job, day: date, text: bool = False) -> None:
    with plain(job) as connection:
        connection.execute(f"CREATE OR REPLACE TABLE Stage AS FROM '{job.inputs / _file(day, text)}'")


def prepare_by_hand(job: Job, text: bool = False) -> None:
    _stage(job, _FIRST, text)
    with plain(job) as connection:
        connection.execute(f"""CREATE TABLE Dim AS
            SELECT row_number() OVER () AS CustomerKey, *, DATE '{_FIRST}' AS ValidFrom,
                   CAST(NULL AS DATE) AS ValidTo, true AS IsCurrent
            FROM Stage""")
    _stage(job, _SECOND, text)


def by_hand(job: Job, text: bool = False) -> object:
    """Finds the differences once, closes the old versions and adds the new. It checks nothing."""
    key = "lower(rtrim({}.CustomerID))" if text else "{}.CustomerID"
    differs = " OR ".join(f"s.{name} IS DISTINCT FROM d.{name}" for name in _TRACKED)
    connection = plain(job)
    with job.timed():
        connection.execute(f"""BEGIN;
            CREATE TEMP TABLE Changes AS
            SELECT s.*, d.CustomerKey AS OldKey
            FROM Stage AS s LEFT JOIN Dim AS d ON {key.format("s")} = {key.format("d")} AND d.IsCurrent
            WHERE d.CustomerKey IS NULL OR {differs};
            UPDATE Dim SET ValidTo = '{_SECOND}', IsCurrent = false FROM Changes WHERE CustomerKey = OldKey;
            INSERT INTO Dim
            SELECT (SELECT max(CustomerKey) FROM Dim) + row_number() OVER (),
                   {_COLUMNS}, '{_SECOND}', NULL, true
            FROM Changes;
            COMMIT""")
    return digest(connection, "Dim", _VALUES)


def prepare(job: Job, text: bool = False) -> None:
    from labutils import load_dimension

    attributes = ", ".join(f"{name} VARCHAR(50)" for name in _TRACKED)
    with workspace(job) as ws:
        ws.sql(f"CREATE TABLE Stage (CustomerID {'VARCHAR(20)' if text else 'INT'}, {attributes})")
        databases.copy_parquet(ws, job, _file(_FIRST, text), "Stage")
        load_dimension(ws, "Dim", "Stage", "CustomerID", type2=_TRACKED, as_of=_FIRST)
        ws.sql("TRUNCATE TABLE Stage")
        databases.copy_parquet(ws, job, _file(_SECOND, text), "Stage")


def with_load_dimension(job: Job) -> object:
    from labutils import load_dimension

    with workspace(job) as ws, job.timed():
        load_dimension(ws, "Dim", "Stage", "CustomerID", type2=_TRACKED, as_of=_SECOND)
    return digest(databases.inside_workspace(job), "Dim", _VALUES)


def _wide_columns(job: Job) -> list[str]:
    return [f"Attribute{n}" for n in range(job.rows)]


def prepare_wide(job: Job) -> None:
    from labutils import load_dimension

    columns = _wide_columns(job)
    listing = ", ".join(f"'old' AS {column}" for column in columns)
    with workspace(job) as ws:
        ws.sql(f"SELECT 1 AS CustomerID, {listing} INTO Stage")
        load_dimension(ws, "Dim", "Stage", "CustomerID", type2=columns, as_of=_FIRST)
        ws.sql(f"UPDATE Stage SET {columns[-1]} = 'new'")


def load_wide(job: Job) -> None:
    from labutils import load_dimension

    with workspace(job) as ws, job.timed():
        load = load_dimension(ws, "Dim", "Stage", "CustomerID", type2=_wide_columns(job), as_of=_SECOND)
    assert load.versioned == 1


def _arrow(query: str) -> Any:
    return in_memory().sql(query).to_arrow_table()


def prepare_delta(job: Job) -> None:
    from deltalake import write_deltalake

    first = (
        f"SELECT *, DATE '{_FIRST}' AS ValidFrom, NULL::DATE AS ValidTo FROM '{job.inputs / _file(_FIRST)}'"
    )
    write_deltalake(job.folder / "dim", _arrow(first))


def with_delta(job: Job) -> object:
    """Delta's usual recipe: one MERGE, whose source holds each changed row twice. DuckDB finds those rows."""
    from deltalake import DeltaTable

    connection, table = plain(job), DeltaTable(job.folder / "dim")
    differs = " OR ".join(f"s.{name} IS DISTINCT FROM d.{name}" for name in _TRACKED)
    with job.timed():
        changes = connection.sql(f"""
            SELECT s.*,
                   unnest(if(d.CustomerID IS NULL, [NULL], [NULL, s.CustomerID])) AS Old,
                   DATE '{_SECOND}' AS ValidFrom
            FROM '{job.inputs / _file(_SECOND)}' AS s
            LEFT JOIN read_parquet({table.file_uris()}) AS d
                   ON s.CustomerID = d.CustomerID AND d.ValidTo IS NULL
            WHERE d.CustomerID IS NULL OR {differs}""").to_arrow_table()
        merge = table.merge(changes, 'd."CustomerID" = s."Old" AND d."ValidTo" IS NULL', "s", "d")
        added = {f'"{name}"': f's."{name}"' for name in ("CustomerID", *_TRACKED, "ValidFrom")}
        merge.when_matched_update({'"ValidTo"': 's."ValidFrom"'}).when_not_matched_insert(added).execute()
    return digest(connection, f"read_parquet({DeltaTable(job.folder / 'dim').file_uris()})", _VALUES)


def prepare_dbt(job: Job) -> None:
    _stage(job, _FIRST)
    with_dbt(job, _FIRST)
    _stage(job, _SECOND)


def with_dbt(job: Job, day: date = _SECOND) -> object:
    from benchmarks.peers import dbt_snapshot

    names = {"dbt_valid_from": "ValidFrom", "dbt_valid_to": "ValidTo"}
    dbt_snapshot(
        job,
        f"""{{% snapshot Dim %}}
        {{{{ config(unique_key='CustomerID', strategy='check', check_cols={list(_TRACKED)},
                    updated_at="TIMESTAMP '{day}'", snapshot_meta_column_names={names}) }}}}
        SELECT * FROM Stage
        {{% endsnapshot %}}""",
    )
    return digest(plain(job), "Dim", _VALUES)


def prepare_dlt(job: Job) -> None:
    with_dlt(job, _FIRST)


def with_dlt(job: Job, day: date = _SECOND) -> object:
    """Fed Arrow with a hash of each row made by DuckDB, which is its quickest way."""
    from benchmarks.peers import dlt_pipeline

    pipeline = dlt_pipeline(job)
    disposition = {
        "disposition": "merge",
        "strategy": "scd2",
        "validity_column_names": ["ValidFrom", "ValidTo"],
        "row_version_column_name": "RowHash",
        "boundary_timestamp": datetime.combine(day, time(12)).isoformat(),
    }
    with job.timed():
        hashed = f"SELECT *, CAST(hash({_COLUMNS}) AS VARCHAR) AS RowHash FROM '{job.inputs / _file(day)}'"
        rows = _arrow(hashed)
        pipeline.run(rows, table_name="Dim", write_disposition=disposition, loader_file_format="parquet")
    return digest(plain(job), "loaded.Dim", _VALUES)
