"""Giving each of the source's columns its role."""

from labutils.errors import LabError, listed
from labutils.modelling import conventions
from labutils.modelling.dimension.request import Request, Role
from labutils.modelling.dimension.target import Place
from labutils.storage.entries import Column


def roles_of(
    request: Request, columns: tuple[Column, ...], source: str
) -> tuple[dict[Column, Role], dict[Column, object]]:
    """Each source column's role, in the source's order, and the defaults."""
    if not request.roles[Role.KEY]:
        raise LabError("a dimension needs a business key.", hint='name it, as in key=["CustomerID"].')
    given: dict[Column, Role] = {}
    for role, wanted in request.roles.items():
        for column in conventions.require_all(columns, wanted, source):
            if column in given:
                message = f"{column.name} is named in {given[column]}= and again in {role}=."
                raise LabError(message, hint="name each column once. Type 6 is types 1 and 2 together.")
            given[column] = role
    defaulted = conventions.require_all(columns, request.defaults, source)
    defaults = dict(zip(defaulted, request.defaults.values(), strict=True))
    for column in defaults:
        if given.get(column) in (Role.KEY, Role.IGNORE):
            raise LabError(f"{column.name} is in {given[column]}=, so it cannot have a default.")
    for column in conventions.require_all(columns, request.changed_on, source):
        given.setdefault(column, Role.IGNORE)
    return {column: given.get(column, Role.UNNAMED) for column in columns}, defaults


def settle_unnamed(roles: dict[Column, Role], place: Place) -> list[str]:
    """Ignore the unnamed columns for which the table has no place, and say what becomes of them all."""
    unnamed = [column for column, role in roles.items() if role is Role.UNNAMED]
    absent = [c for c in unnamed if place.existing and not place.existing.find_column(c.name)]
    roles.update(dict.fromkeys(absent, Role.IGNORE))
    groups = {
        "Stored, but given no type, so a change would be refused": [
            c for c in unnamed if roles[c] is Role.UNNAMED
        ],
        f"Not loaded, as {place.sql} has no such column": absent,
    }
    return [f"{what}: {listed(c.name for c in columns)}." for what, columns in groups.items() if columns]
