"""The catalog as it was last committed, which every session of a workspace starts from.

It is a table in the same file as the data, so a change and its description commit together. Reads come
from a copy in memory.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import count

from pydantic import TypeAdapter

from labutils.errors import LabError
from labutils.storage.connection import Connection
from labutils.storage.entries import KINDS, TEMPDB, Database, Entry, InSchema, Sequence, Shortcut, Table
from labutils.storage.entries.base import stored_schema
from labutils.storage.locations import Location, lakehouse, parse_path
from labutils.storage.sqltext import identifier, string

FORMAT = 2

Key = tuple[type[Entry], tuple[str, ...]]
EntryChanges = Mapping[Key, Entry | None]
"""None removes the entry."""

_KINDS = {kind.__name__: kind for kind in KINDS}
_SHARED_TEMP = stored_schema(TEMPDB, "dbo")
# Told the database, DuckDB does not first build all its system views.
_STORED_TABLES = (
    "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = current_database()"
)
_WORK_SPACE = (
    f"CREATE TABLE IF NOT EXISTS catalog.journal (name VARCHAR); CREATE SCHEMA IF NOT EXISTS {_SHARED_TEMP}"
)


@dataclass(frozen=True)
class Snapshot:
    """The catalog after one commit. It never changes, so any thread may read it."""

    number: int = 0
    entries: Mapping[Key, Entry] = field(default_factory=dict)
    written: Mapping[int, int] = field(default_factory=dict)
    """By a table's id, the number of the last commit that wrote to it."""
    rewritten: Mapping[int, int] = field(default_factory=dict)
    """As `written`, for commits that did more than add rows."""

    @cached_property
    def lakehouses(self) -> list[Database]:
        databases = (entry for entry in self.entries.values() if isinstance(entry, Database))
        return [database for database in databases if database.platform.has_lake_tables]

    @cached_property
    def shortcuts(self) -> dict[Location, Location]:
        """The target of each."""
        found = (entry for entry in self.entries.values() if isinstance(entry, Shortcut))
        return {lakehouse(each.database) / each.name: parse_path(each.target) for each in found}


class Committed:
    def __init__(self, connection: Connection) -> None:
        """A file that this version cannot read is an error. `connection` is in no transaction."""
        stored = connection.rows(_STORED_TABLES)
        self.latest = Snapshot(entries=_load(connection, stored) if stored else {})
        self.has_timeline = ("catalog", "commits") in stored
        self.has_counters = ("catalog", "counters") in stored
        entries = self.latest.entries.values()
        parts = (part for entry in entries if isinstance(entry, Table) for part in entry.constraints)
        restarts = (entry.counter for entry in entries if isinstance(entry, Sequence))
        # The count never goes back, since a session may still hold the id of something rolled back.
        self.ids = count(
            max([0, *restarts, *(entry.id for entry in entries), *(part.id for part in parts)]) + 1
        )

    @property
    def is_new(self) -> bool:
        return not self.latest.entries

    def publish(self, changes: EntryChanges, written: Mapping[int, bool]) -> None:
        """Record a commit. `written` says, by each table's id, whether it did more than add rows."""
        if not (changes or written):
            return
        old, number = self.latest, self.latest.number + 1
        self.latest = Snapshot(
            number,
            changed(old.entries, changes),
            {**old.written, **dict.fromkeys(written, number)},
            {**old.rewritten, **{table: number for table, rewrote in written.items() if rewrote}},
        )


def key_of(entry: Entry) -> Key:
    return type(entry), tuple(map(str.lower, entry.key))


def changed(entries: Mapping[Key, Entry], changes: EntryChanges) -> Mapping[Key, Entry]:
    if not changes:
        return entries
    result = dict(entries)
    for key, entry in changes.items():
        if entry:
            result[key] = entry
        else:
            result.pop(key, None)
    return result


def redefines(old: Entry | None, new: Entry | None) -> bool:
    """Whether a change to an entry does more than give out IDENTITY values."""
    if old is not new and isinstance(old, Table) and isinstance(new, Table) and old.identity:
        return replace(old, identity=old.identity.past(new.identity)) != new
    return old is not new and old != new


def create(connection: Connection) -> None:
    connection.rows(
        "CREATE SCHEMA catalog; CREATE TABLE catalog.entries (kind VARCHAR, key VARCHAR, body VARCHAR);"
        f"CREATE TABLE catalog.format AS SELECT {FORMAT} AS version; {_WORK_SPACE}"
    )


def saving(changes: EntryChanges, began: Snapshot, latest: Snapshot) -> list[str]:
    """The statements that store a transaction's changes. Temp tables are kept only in memory."""
    statements, before = [], began.entries
    for key, entry in changes.items():
        either = entry or before.get(key)
        if either is None or (isinstance(either, InSchema) and either.is_temporary):
            continue
        kind, name = key[0].__name__, string(json.dumps(key[1]))
        is_its_row = f"kind = '{kind}' AND key = {name}"
        if entry is None:
            statements.append(f"DELETE FROM catalog.entries WHERE {is_its_row}")
            continue
        body = string(_adapter(kind).dump_json(entry).decode())
        # DuckDB would refuse to update a row that has changed since. Of several rows, the last counts.
        if key in before and before[key] is latest.entries.get(key):
            statements.append(f"UPDATE catalog.entries SET body = {body} WHERE {is_its_row}")
        else:
            statements.append(f"INSERT INTO catalog.entries VALUES ('{kind}', {name}, {body})")
    return statements


def _load(connection: Connection, tables: list[tuple[str, str]]) -> dict[Key, Entry]:
    if ("catalog", "format") not in tables:
        raise LabError("this folder holds a DuckDB file that is not a workspace. It was left as it is.")
    stored = connection.value("SELECT version FROM catalog.format")
    if stored > FORMAT:
        message = f"this workspace has format {stored}, and this labutils reads up to format {FORMAT}."
        raise LabError(message, hint="upgrade labutils. The workspace was left as it is.")
    entries, rows = {}, connection.rows("SELECT kind, body FROM catalog.entries ORDER BY rowid")
    for name, body in rows:
        if name not in _KINDS:
            raise LabError(f"this workspace holds a {name}, which needs a newer labutils.")
        entry = _adapter(name).validate_json(body)
        entries[key_of(entry)] = entry
    if len(rows) > len(entries):
        counting = "SELECT max(rowid) FROM catalog.entries GROUP BY kind, key"
        connection.rows(f"DELETE FROM catalog.entries WHERE rowid NOT IN ({counting})")
    if any(identifier(schema) == _SHARED_TEMP for schema, _ in tables):  # their sessions are gone
        connection.rows(f"DROP SCHEMA {_SHARED_TEMP} CASCADE")
    connection.rows(_WORK_SPACE)  # a workspace of labutils 0.1 may lack it
    return entries


@cache
def _adapter(name: str) -> TypeAdapter[Entry]:
    return TypeAdapter(_KINDS[name])
