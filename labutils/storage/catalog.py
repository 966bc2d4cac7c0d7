"""The catalog: everything T-SQL knows about a workspace that DuckDB does not.

It is a table in the same file as the data, so a change and its description commit together. Reads come
from a copy in memory.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from pydantic import TypeAdapter

from labutils.errors import LabError
from labutils.storage.connection import Connection
from labutils.storage.entries import (
    KINDS,
    Entry,
    ExternalTable,
    InDatabase,
    InSchema,
    Procedure,
    StorageAccount,
    Table,
    View,
)
from labutils.storage.sqltext import string

FORMAT = 1

E = TypeVar("E", bound=Entry)

_Key = tuple[str, ...]
_Groups = dict[type[Entry], dict[_Key, Entry]]

_KINDS = {kind.__name__: kind for kind in KINDS}
_LASTING = "catalog.entries"
_TEMPORARY = "temp.main.temporary_entries"
_COLUMNS = "(kind VARCHAR, key VARCHAR, body VARCHAR)"


class Catalog:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loaded: _Groups | None = None
        self._uncommitted = False
        self._highest_id = 0
        connection.rows(f"CREATE TEMP TABLE {_TEMPORARY} {_COLUMNS}")

    def exists(self) -> bool:
        """Whether the file has been set up. One that this version cannot read is an error."""
        found = self._connection.rows(
            "SELECT schema_name, table_name FROM duckdb_tables() WHERE NOT temporary"
        )
        if not found:
            return False
        if ("catalog", "format") not in found:
            raise LabError("this folder holds a DuckDB file that is not a workspace. It was left as it is.")
        stored = self._connection.value("SELECT version FROM catalog.format")
        if stored > FORMAT:
            message = f"this workspace has format {stored}, and this labutils reads up to format {FORMAT}."
            raise LabError(message, hint="upgrade labutils. The workspace was left as it is.")
        return True

    def create(self) -> None:
        self._connection.rows(
            f"CREATE SCHEMA catalog; CREATE TABLE {_LASTING} {_COLUMNS};"
            f"CREATE TABLE catalog.format AS SELECT {FORMAT} AS version"
        )

    def get(self, kind: type[E], *key: str) -> E | None:
        entry = self._entries()[kind].get(_folded(key))
        return entry if isinstance(entry, kind) else None

    def find(self, database: str, schema: str, name: str) -> InSchema | None:
        """The table, view or procedure of this name."""
        kinds: tuple[type[InSchema], ...] = (Table, View, Procedure, ExternalTable)
        return next(filter(None, (self.get(kind, database, schema, name) for kind in kinds)), None)

    def all(self, kind: type[E], database: str | None = None) -> list[E]:
        """The entries of a class and its subclasses, oldest first."""
        groups = (group for stored, group in self._entries().items() if issubclass(stored, kind))
        found = [
            entry
            for group in groups
            for entry in group.values()
            if isinstance(entry, kind)
            and (database is None or (isinstance(entry, InDatabase) and entry.database == database))
        ]
        return sorted(found, key=lambda entry: entry.id)

    @property
    def account(self) -> StorageAccount | None:
        """The lake's settings, once there are any."""
        return next(iter(self.all(StorageAccount)), None)

    def new_id(self) -> int:
        self._entries()
        self._highest_id += 1
        return self._highest_id

    def put(self, entry: Entry) -> None:
        """Add an entry, or replace the one with its key."""
        self._uncommitted = True
        self._put(entry, self._connection.rows)

    def put_apart(self, entry: Entry) -> None:
        """As `put`, but it commits at once, and no ROLLBACK undoes it. Keep each kind to one of the two."""
        with self._connection.uninterrupted():
            self._put(entry, self._connection.write_apart)

    def remove(self, entry: Entry) -> None:
        self._uncommitted = True
        if self._entries()[type(entry)].pop(_folded(entry.key), None):
            self._connection.rows(f"DELETE FROM {_home(entry)} WHERE {_is_row_of(entry)}")

    def committed(self) -> None:
        self._uncommitted = False

    def rolled_back(self) -> None:
        if self._uncommitted:
            self._loaded, self._uncommitted = None, False

    def _put(self, entry: Entry, run: Callable[[str], object]) -> None:
        kind, key = type(entry).__name__, _folded(entry.key)
        group, body = self._entries()[type(entry)], string(_adapter(kind).dump_json(entry).decode())
        if key in group:
            run(f"UPDATE {_home(entry)} SET body = {body} WHERE {_is_row_of(entry)}")
        else:
            run(f"INSERT INTO {_home(entry)} VALUES ('{kind}', {string(json.dumps(key))}, {body})")
        group[key] = entry

    def _entries(self) -> _Groups:
        if self._loaded is None:
            self._loaded = self._load()
        return self._loaded

    def _load(self) -> _Groups:
        groups: _Groups = {kind: {} for kind in KINDS}
        for name, body in self._connection.rows(
            f"SELECT kind, body FROM {_LASTING} UNION ALL SELECT kind, body FROM {_TEMPORARY}"
        ):
            if name not in _KINDS:
                raise LabError(f"this workspace holds a {name}, which needs a newer labutils.")
            entry = _adapter(name).validate_json(body)
            groups[type(entry)][_folded(entry.key)] = entry
            # The count never goes back, since a session may still hold the id of something rolled back.
            constraints = entry.constraints if isinstance(entry, Table) else ()
            self._highest_id = max(self._highest_id, entry.id, *(c.id for c in constraints))
        return groups


@cache
def _adapter(name: str) -> TypeAdapter[Entry]:
    return TypeAdapter(_KINDS[name])


def _folded(key: _Key) -> _Key:
    return tuple(map(str.lower, key))


def _is_row_of(entry: Entry) -> str:
    return f"kind = '{type(entry).__name__}' AND key = {string(json.dumps(_folded(entry.key)))}"


def _home(entry: Entry) -> str:
    return _TEMPORARY if isinstance(entry, InSchema) and entry.is_temporary else _LASTING
