"""The few system procedures that loading scripts use. sp_executesql is in `procedures`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from labutils.errors import LabError, Unsupported
from labutils.storage import databases, types
from labutils.storage.databases import LONGEST_NAME
from labutils.storage.entries import Function, Index, InSchema, Procedure, Table, View, same_name
from labutils.storage.naming import Naming
from labutils.storage.platforms import Feature
from labutils.storage.sqltext import string
from labutils.tsql import names, permissions
from labutils.tsql.frames import ContextValue, Variable
from labutils.tsql.running import (
    alter_table,
    indexes,
    object_help,
    objects,
    principals,
    properties,
    sequences,
    space_used,
    statistics,
)
from labutils.tsql.running.for_drivers import signatures
from labutils.tsql.session import Session
from labutils.tsql.syntax import statements as s
from labutils.tsql.syntax.cursor import ObjectName
from labutils.tsql.syntax.parser import parse_name

# Courses often give their own procedures the sp_ prefix, so the prefix alone does not mark one of these.
_NOT_BUILT = (
    *("sp_help", "sp_who", "sp_column_privileges", "sp_table_privileges", "sp_databases", "sp_configure"),
    *("sp_refresh", "sp_recompile", "sp_depends", "sp_describe_", "sp_ms", "xp_"),
    "sp_adduser",
    *("sp_addlogin", "sp_addsrvrolemember", "sp_addlinked", "sp_changedbowner", "sp_set_", "sp_pdw_"),
    *("sp_getapplock", "sp_releaseapplock", "sp_addmessage", "sp_cdc_"),
    *("sp_prepare", "sp_prepexec", "sp_execute", "sp_unprepare"),
)


class SystemProcedure(NamedTuple):
    signature: str
    action: Callable[..., dict[str, object] | None]
    """Takes the session, and each argument as text. Gives the values of any OUTPUT parameters."""
    variant: str | None = None
    """A parameter that takes any type, and is passed on as a `Variable`."""
    is_for_drivers: bool = False
    """If so, it only reads the catalog."""


def named(name: ObjectName, naming: Naming) -> SystemProcedure | None:
    found = SYSTEM_PROCEDURES.get(naming.key(name.name))
    if name.name.lower() not in NAMES and (
        name.name.lower().startswith(_NOT_BUILT) or same_name(name.schema or "", "sys")
    ):
        raise Unsupported(f"the system procedure {name.name}", "the sys views describe every object.")
    return found


def _rename(session: Session, old: str, new: str, kind: str) -> None:
    new, kind = new.rstrip(" "), kind.upper()
    if not 0 < len(new) <= LONGEST_NAME:
        raise LabError(f"the new name must have from 1 to {LONGEST_NAME} characters.", 15224)
    if kind not in ("", "OBJECT", "COLUMN", "INDEX"):
        raise Unsupported(f"sp_rename with the type {kind}")
    name = parse_name(old)
    renamed = name is not None and (
        (
            kind in ("", "OBJECT")
            and (_rename_object(session, name, new) or _rename_constraint(session, name, new))
        )
        or (kind in ("", "COLUMN") and _rename_column(session, name, new))
        or (kind in ("", "INDEX") and _rename_index(session, name, new, is_asked_for=bool(kind)))
    )
    if not renamed:
        error = LabError(f"there is no table, view, procedure, constraint or column called {old}.", 15248)
        raise names.naming(session).explained(error, str(name), _renamable(session)) if name else error
    if "." in new or new.startswith("["):
        session.emit(f'The new name is "{new}", exactly as written. Give it with no schema or brackets.')


def _renamable(session: Session) -> Iterator[str]:
    """Every name that sp_rename takes in this database."""
    for entry in session.store.catalog.all(InSchema, session.database_name):
        own = [entry.name]
        if isinstance(entry, Table):
            own += [key.name for key in entry.constraints] + [f"{entry.name}.{c.name}" for c in entry.columns]
        yield from (prefix + name for name in own for prefix in ("", f"{entry.schema}."))


def _rename_object(session: Session, name: ObjectName, new: str) -> bool:
    entry = names.find(session, name) if _is_here(session, name) else None
    if isinstance(entry, Table):
        session.platform.require(Feature.RENAME_TABLE_BY_PROCEDURE)
    if entry:
        objects.move(session, entry, entry.schema, new)
    return entry is not None


def _rename_constraint(session: Session, name: ObjectName, new: str) -> bool:
    schema = name.schema or names.default_schema(session)
    table = names.table_with_constraint(session, session.database_name, schema, name.name)
    naming = names.naming(session)
    is_named = table and naming.same(schema, table.schema) and naming.find(name.name, table.constraints)
    if not (table and is_named and _is_here(session, name)):
        return False
    table = alter_table.alterable(session, ObjectName(table.name, table.schema))
    if not same_name(name.name, new):
        names.require_free(session, table.database, table.schema, new)
    renamed = (replace(c, name=new) if same_name(c.name, name.name) else c for c in table.constraints)
    session.store.catalog.put(replace(table, constraints=tuple(renamed)))
    properties.follow_rename(session, table, "INDEX", name.name, new)
    return True


def _rename_column(session: Session, name: ObjectName, new: str) -> bool:
    """Here the name's parts are schema.table.column."""
    table_name = ObjectName(name.schema or "", name.database)
    table = names.find(session, table_name)
    if not isinstance(table, Table) or not names.naming(session, table.database).find(
        name.name, table.columns
    ):
        return False
    alter_table.rename_column(session, alter_table.alterable(session, table_name), name.name, new)
    return True


def _rename_index(session: Session, name: ObjectName, new: str, is_asked_for: bool) -> bool:
    """Here the name's parts are schema.table.index."""
    table_name = ObjectName(name.schema or "", name.database)
    if not isinstance(table := names.find(session, table_name), Table):
        return False
    if is_asked_for and not names.owner(session, table).platform.enforces_keys:
        raise Unsupported("sp_rename with the type INDEX")
    index = indexes.named(session, table, name.name)
    if isinstance(index, Index):
        indexes.rename(session, alter_table.alterable(session, table_name), index, new)
    elif index:
        _rename_constraint(session, ObjectName(index.name, table.schema), new)
    return index is not None


def _is_here(session: Session, name: ObjectName) -> bool:
    return same_name(name.database or session.database_name, session.database_name)


def _membership(session: Session, role: str, member: str, joins: bool) -> None:
    principals.membership(session, s.Membership(role, member, joins))


def _statistics(session: Session) -> None:
    session.platform.require(Feature.UPDATE_ALL_STATISTICS)
    for table in session.store.catalog.all(Table, session.database_name):
        statistics.update(session, s.UpdateStatistics(ObjectName(table.name, table.schema), []))
    session.emit("sp_updatestats has no effect here: DuckDB plans queries without your statistics.")


def _help_text(session: Session, written: str) -> None:
    """A row for each line, and for each 255 characters of a long one."""
    session.platform.require(Feature.HELPTEXT)
    name = parse_name(written)
    entry = names.find(session, name) if name and _is_here(session, name) else None
    if entry is None:
        error = LabError(f"{session.database_name} has no view or procedure called {written}.", 15009)
        raise names.explained(session, error, name) if name and _is_here(session, name) else error
    if not isinstance(entry, View | Procedure | Function):
        raise LabError(f"{entry} is {entry.a_noun()}, which has no text.", 15197)
    if not permissions.shows_definition(session, entry):
        hint = f"{session.way_to_owner}, who can GRANT VIEW DEFINITION ON {entry} TO {session.user}."
        raise LabError(f"{session.user} may not see the text of {entry}.", 15197, hint)
    lines = re.findall(r"[^\n]{0,254}\n|[^\n]{1,255}", entry.definition)
    sql = f"SELECT unnest([{', '.join(map(string, lines))}]) AS Text"
    session.give_result(["Text"], [types.nvarchar(255)], sql)


def _set_context(session: Session, key: str, given: Variable, read_only: str) -> None:
    if not key or given.type.length == types.MAX:
        raise LabError("sp_set_session_context needs a key, and a value that is not of a MAX type.", 15600)
    if key in session.context and session.context[key].is_read_only:
        raise LabError(f"the key {key} of the session's context is read-only.", 15664)
    session.context[key] = ContextValue(given.type, given.value, bool(read_only))


def _vardecimal(session: Session, database: str, switch: str) -> None:
    """Management Studio writes this call into a database's script."""
    session.platform.require(Feature.SERVER_OPTIONS)
    databases.named(session.store, database)
    if switch.upper() not in ("ON", "OFF"):
        raise LabError("the vardecimal storage format is 'ON' or 'OFF'.")
    session.emit("The vardecimal storage format has no effect here.")


_PROPERTY = f"@name SYSNAME, @value NVARCHAR(MAX) = NULL, {properties.LEVELS}"
_ROLE_AND_MEMBER = "@rolename SYSNAME, @membername SYSNAME"
SYSTEM_PROCEDURES = {
    "sp_rename": SystemProcedure(
        "@objname NVARCHAR(1035), @newname NVARCHAR(200), @objtype VARCHAR(13) = NULL", _rename
    ),
    "sp_helptext": SystemProcedure("@objname NVARCHAR(776)", _help_text),
    "sp_help": SystemProcedure("@objname NVARCHAR(776) = NULL", object_help.show),
    "sp_spaceused": SystemProcedure(
        "@objname NVARCHAR(776) = NULL, @updateusage VARCHAR(5) = NULL", space_used.report
    ),
    "sp_set_session_context": SystemProcedure(
        "@key SYSNAME, @value INT, @read_only BIT = 0", _set_context, "@value"
    ),
    "sp_addrolemember": SystemProcedure(_ROLE_AND_MEMBER, partial(_membership, joins=True)),
    "sp_droprolemember": SystemProcedure(_ROLE_AND_MEMBER, partial(_membership, joins=False)),
    "sp_sequence_get_range": SystemProcedure(sequences.RANGE_SIGNATURE, sequences.get_range),
    "sp_addextendedproperty": SystemProcedure(_PROPERTY, properties.add, "@value"),
    "sp_updateextendedproperty": SystemProcedure(_PROPERTY, properties.update, "@value"),
    "sp_dropextendedproperty": SystemProcedure(f"@name SYSNAME, {properties.LEVELS}", properties.drop),
    "sp_db_vardecimal_storage_format": SystemProcedure(
        "@dbname SYSNAME, @vardecimal_storage_format VARCHAR(3)", _vardecimal
    ),
    "sp_updatestats": SystemProcedure("", _statistics),
    **{name: SystemProcedure(*each, is_for_drivers=True) for name, each in signatures.PROCEDURES.items()},
}
NAMES = ("sp_executesql", *SYSTEM_PROCEDURES)
