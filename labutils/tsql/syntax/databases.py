"""Parsing CREATE DATABASE and ALTER DATABASE."""

from labutils.errors import LabError, listed
from labutils.storage import collation
from labutils.storage.database_options import (
    COMPATIBILITY_LEVEL,
    COMPATIBILITY_LEVELS,
    NOT_KEPT,
    OPTIONS,
    USER_ACCESS,
)
from labutils.storage.platforms.features import Feature
from labutils.tsql.syntax import statements as s
from labutils.tsql.syntax.cursor import Cursor
from labutils.tsql.syntax.physical import FILEGROUP_NOTE

_COLLATIONS_OF_FABRIC = (collation.BINARY_UTF8.lower(), "latin1_general_100_ci_as_ks_ws_sc_utf8")
_SIZE_NOTE = "The edition, size and service level have no effect here."
_FILE_CHANGES = (
    *("ADD FILEGROUP", "MODIFY FILEGROUP", "REMOVE FILEGROUP", "REMOVE FILE"),
    *("ADD FILE", "ADD LOG FILE", "MODIFY FILE"),
)
_DEFAULTS_OF_A_NEW_DATABASE = ("CONTAINMENT = NONE", "CATALOG_COLLATION = DATABASE_DEFAULT", "LEDGER = OFF")
"""Management Studio writes them out."""


def create(cursor: Cursor) -> s.CreateDatabase:
    name = cursor.name()
    if cursor.at("CONTAINMENT"):
        _default_setting(cursor)
    while cursor.take("ON PRIMARY", "ON", "LOG ON"):
        cursor.separated(cursor.skip_brackets)
        cursor.notes.append("A database's files and their sizes have no effect here.")
    parsed = s.CreateDatabase(name, collation.named(cursor.name()) if cursor.take("COLLATE") else None)
    if parsed.collation and parsed.collation.lower() not in _COLLATIONS_OF_FABRIC:
        cursor.uses(Feature.ANY_COLLATION)
    if cursor.at("(") and cursor.peek(1).key != "SELECT":
        cursor.skip_brackets()
        cursor.notes.append(_SIZE_NOTE)
    if cursor.take("WITH"):
        cursor.separated(lambda: _default_setting(cursor))
    return parsed


def _default_setting(cursor: Cursor) -> None:
    if not cursor.take(*_DEFAULTS_OF_A_NEW_DATABASE):
        raise cursor.unsupported(f"CREATE DATABASE with this setting of {cursor.peek().key}")
    cursor.uses(Feature.SERVER_OPTIONS)


def alter(cursor: Cursor) -> s.AlterDatabase:
    if cursor.at("SCOPED CONFIGURATION"):
        raise cursor.unsupported("ALTER DATABASE SCOPED CONFIGURATION")
    parsed = s.AlterDatabase(None if cursor.take("CURRENT") else cursor.name())
    if cursor.take("COLLATE"):
        parsed.collation = collation.named(cursor.name())
    elif cursor.take("SET TIME_TRAVEL_RETENTION_PERIOD"):
        parsed.retention_days = _retention_days(cursor)
    elif cursor.take("SET"):
        for chosen in cursor.separated(lambda: _option(cursor)):
            parsed.options |= chosen
        cursor.take("WITH ROLLBACK IMMEDIATE", "WITH NO_WAIT")
    elif cursor.at("MODIFY ("):
        cursor.next()
        cursor.skip_brackets()
        cursor.notes.append(_SIZE_NOTE)
    elif cursor.coming(*_FILE_CHANGES):
        _skip_file_change(cursor)
    elif verb := cursor.coming("MODIFY", "ADD", "REMOVE"):
        raise cursor.unsupported(f"ALTER DATABASE ... {verb} {cursor.peek(1).key}")
    else:
        raise cursor.error("COLLATE, SET or MODIFY")
    return parsed


def _retention_days(cursor: Cursor) -> int:
    cursor.expect("=")
    days = cursor.integer()
    cursor.expect("DAYS")
    if not 1 <= days <= 120:
        raise LabError("the retention period must be from 1 to 120 days.", line=cursor.peek(-1).line)
    return days


def _skip_file_change(cursor: Cursor) -> None:
    change = cursor.expect(*_FILE_CHANGES)
    cursor.uses(Feature.FILEGROUPS)
    cursor.notes.append(FILEGROUP_NOTE)
    if change.endswith("FILEGROUP") or change == "REMOVE FILE":
        cursor.name()
    else:
        cursor.separated(cursor.skip_brackets)
    if change == "MODIFY FILEGROUP" and not cursor.take("DEFAULT"):
        raise cursor.unsupported(f"MODIFY FILEGROUP ... {cursor.peek().key}")
    if cursor.take("TO FILEGROUP"):
        cursor.name()
    cursor.take("CONTAINS MEMORY_OPTIMIZED_DATA")


def _option(cursor: Cursor) -> dict[str, str]:
    name = cursor.name().upper()
    if name == COMPATIBILITY_LEVEL:
        return {name: _compatibility_level(cursor)}
    cursor.notes.append(f"The database option {name} has no effect here.")
    if name in OPTIONS and name != USER_ACCESS:
        return _kept_option(cursor, name)
    is_access = name in OPTIONS[USER_ACCESS].codes
    if is_access or name in (*NOT_KEPT, "READ_ONLY", "TARGET_RECOVERY_TIME", "FILESTREAM"):
        cursor.uses(Feature.SERVER_OPTIONS)
    if is_access:
        return {USER_ACCESS: name}
    _skip_value(cursor, name)
    return {}


def _kept_option(cursor: Cursor, name: str) -> dict[str, str]:
    cursor.uses(OPTIONS[name].feature)
    chosen, has_settings = {}, name == "QUERY_STORE"
    if not (has_settings and cursor.at("(")):
        cursor.take("=")
        chosen[name] = cursor.expect(*(value for value in OPTIONS[name].codes if value != "UNSUPPORTED"))
    if has_settings and cursor.at("("):
        cursor.skip_brackets()
    return chosen


def _skip_value(cursor: Cursor, name: str) -> None:
    if name == "TARGET_RECOVERY_TIME":
        cursor.expect("=")
        cursor.integer()
        cursor.expect("SECONDS", "MINUTES")
    elif name == "FILESTREAM" and cursor.at("("):  # it is about FileTables, which are not built
        cursor.skip_brackets()
    elif name not in NOT_KEPT:
        raise cursor.unsupported(f"ALTER DATABASE ... SET {name}")
    elif values := NOT_KEPT[name]:
        cursor.take("=")
        if not cursor.take(*values):
            if other := cursor.coming("ON", "LOCAL"):
                raise cursor.unsupported(f"ALTER DATABASE ... SET {name} {other}")
            raise cursor.error(listed(values, "or"))


def _compatibility_level(cursor: Cursor) -> str:
    cursor.uses(Feature.SERVER_OPTIONS)
    cursor.expect("=")
    if (level := cursor.integer()) not in COMPATIBILITY_LEVELS:
        hint = f"write {listed(map(str, COMPATIBILITY_LEVELS), 'or')}. A lower level changes some results."
        raise cursor.unsupported(f"ALTER DATABASE ... SET COMPATIBILITY_LEVEL = {level}", hint)
    return str(level)
