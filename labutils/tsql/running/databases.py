"""The statements on databases and schemas."""

from dataclasses import replace

from labutils.errors import LabError, Unsupported, listed
from labutils.storage import databases, grants
from labutils.storage.database_options import OPTIONS, DatabaseOption
from labutils.storage.entries import (
    MASTER,
    TEMPDB,
    Database,
    InDatabase,
    InSchema,
    Schema,
    UserType,
    same_name,
)
from labutils.storage.platforms import Feature
from labutils.tsql import names, permissions
from labutils.tsql.running import transactions
from labutils.tsql.session import Session
from labutils.tsql.syntax import statements as s
from labutils.tsql.syntax.cursor import ObjectName


def create(session: Session, statement: s.CreateDatabase) -> None:
    permissions.require_owner(session, "create a database")
    transactions.require_none(session, "CREATE DATABASE", 226)
    databases.create(session.store, statement.name, session.platform, statement.collation)


def alter(session: Session, statement: s.AlterDatabase) -> None:
    """A new collation is for literals, variables and columns yet to be made. Existing columns keep theirs."""
    permissions.require_owner(session, "alter a database")
    transactions.require_none(session, "ALTER DATABASE", 226)
    database = databases.named(session.store, statement.name or session.database_name, 5011)
    if statement.retention_days:
        _set_retention(session, database, statement.retention_days)
        return
    if statement.collation is None:
        for name in statement.options:
            if name in OPTIONS:
                _require_settable(session, database, OPTIONS[name])
            else:
                database.platform.require(Feature.SERVER_OPTIONS)
        options = dict(database.options) | statement.options
        session.store.catalog.put(replace(database, options=tuple(options.items())))
        return
    database.platform.require(Feature.NEW_COLLATION)
    if database.name == MASTER:
        raise LabError("the collation of master cannot be changed.", 3708, "USE a database of your own.")
    session.store.catalog.put(replace(database, collation=statement.collation))


def _set_retention(session: Session, database: Database, days: int) -> None:
    """A longer period does not bring back what a shorter one has let go."""
    database.platform.require(Feature.TIME_TRAVEL)
    cutoff = database.history_cutoff(session.store.folder.timeline.now())
    session.store.catalog.put(replace(database, retention_days=days, history_from=cutoff))


def _require_settable(session: Session, database: Database, option: DatabaseOption) -> None:
    database.platform.require(option.feature)
    master = databases.master_of(session.store, database)
    wanted = {"master": master, "itself": database, "anywhere": None}[option.set_from]
    if wanted and wanted.name != session.database_name:
        database.platform.require(Feature.OPTIONS_FROM_ANYWHERE)


def use(session: Session, statement: s.Use) -> None:
    if same_name(statement.database, TEMPDB):
        raise Unsupported("USE tempdb", "a #temp table can be made from any database.")
    database = databases.named(session.store, statement.database)
    permissions.require_reach(session, database)
    session.database_name = database.name


def drop(session: Session, name: ObjectName) -> bool:
    database = session.store.catalog.get(Database, name.name)
    if database is None:
        return False
    permissions.require_owner(session, "drop a database")
    transactions.require_none(session, "DROP DATABASE", 574)
    if database.name == MASTER:
        raise LabError("the database master cannot be dropped.", 3708)
    if database.name == session.database_name:
        raise LabError(f"the database {database.name} is in use.", 3702, "USE master first.")
    databases.drop(session.store, database)
    return True


def create_schema(session: Session, statement: s.CreateSchema) -> None:
    permissions.require(session, "CREATE SCHEMA")
    databases.create_schema(session.store, session.database, statement.name)


def drop_schema(session: Session, name: ObjectName) -> bool:
    schema = names.get(session, Schema, name.name)
    if schema is None:
        return False
    permissions.require(session, "ALTER ANY SCHEMA")
    if schema.name == "dbo":
        raise LabError("the schema dbo cannot be dropped.", 15150)
    if held := [
        entry.name
        for entry in session.store.catalog.all(InDatabase, schema.database)
        if isinstance(entry, InSchema | UserType) and entry.schema == schema.name
    ]:
        raise LabError(f"the schema {schema.name} still holds {listed(held)}.", 3729, "drop those first.")
    databases.drop_schema(session.store, schema)
    grants.forget(session.store.catalog, schema)
    return True
