"""CREATE and ALTER of views and procedures."""

from dataclasses import fields, replace

from sqlglot import exp

from labutils.errors import LabError, Unsupported
from labutils.storage.entries import (
    InSchema,
    Procedure,
    View,
)
from labutils.tsql import names, permissions
from labutils.tsql.binding import ctes, queries
from labutils.tsql.running import selects
from labutils.tsql.session import Session
from labutils.tsql.syntax import statements as s


def define_view(session: Session, statement: s.DefineView) -> None:
    place = _place_for(session, statement, View)
    draft = View(**vars(place), definition=statement.text, columns=())
    scope = queries.statement_scope(session)
    scope = ctes.bind(
        statement.select.with_,
        replace(scope, context=replace(scope.context, views=(draft,), reads_files=False)),
    )
    trees = [statement.select.query, *(cte.query for cte in statement.select.with_.ctes)]
    if any(table.name.startswith("#") for tree in trees for table in tree.find_all(exp.Table)):
        raise LabError("a view cannot read a #temp table.", 4508)
    query = ctes.with_names(scope.subquery(statement.select.query), statement.columns, str(place))
    _store(session, replace(draft, columns=tuple(selects.column_for(c, scope) for c in query.columns)))


def define_procedure(session: Session, statement: s.DefineProcedure) -> None:
    _store(session, Procedure(**vars(_place_for(session, statement, Procedure)), definition=statement.text))


def _store(session: Session, module: View | Procedure) -> None:
    catalog = session.store.catalog
    catalog.put(module)
    if catalog.get(type(module), *module.key) != module:
        session.emit(f"A key or signature in {module} was replaced by a stand-in, which works as a SECRET.")


def _place_for(session: Session, statement: s.Module, kind: type[InSchema]) -> InSchema:
    """The id and name of a view or procedure. One that is altered keeps its own, and so its grants."""
    name, word = statement.name, kind.__name__.upper()
    if name.database:
        raise LabError(
            f"the name in CREATE {word} cannot include the database.", 166, "USE that database first."
        )
    if name.is_temporary:
        raise Unsupported(f"temporary {word.lower()}s")
    old = session.store.catalog.get(
        kind, session.database_name, name.schema or names.default_schema(session), name.name
    )
    if old and "ALTER" in statement.verb:
        permissions.require(session, "ALTER", old)
        kept = {field.name: getattr(old, field.name) for field in fields(InSchema)}
        return replace(InSchema(**kept), modified=session.now)
    if statement.verb == "ALTER":
        raise LabError(
            f"there is no {word.lower()} called {name}.", 208, names.suggest(session, name, (kind,))
        )
    schema, number = names.schema_for_new(session, name, f"CREATE {word}"), session.store.catalog.new_id()
    return InSchema(
        id=number, database=schema.database, schema=schema.name, name=name.name, created=session.now
    )
