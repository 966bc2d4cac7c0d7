"""The names by which the modelling helpers recognise the parts of a dimension."""

import re
from collections.abc import Iterable, Sequence

from labutils.errors import LabError, did_you_mean, listed
from labutils.storage.entries import Column, Table, same_name

VALID_FROM = "ValidFrom"
VALID_TO = "ValidTo"
IS_CURRENT = "IsCurrent"
IS_INFERRED = "IsInferred"
LAST_SEEN = "LastSeenOn"
PREVIOUS = "Previous"
CURRENT = "Current"
UNKNOWN_KEY = -1
BUSINESS_KEY_ENDINGS = ("AlternateKey", "AltKey", "ID", "_id", "Code", "_code", "Number")


def subject(table_name: str) -> str:
    """What a table is about: Customer, for DimCustomer or dim_customer."""
    return re.sub(r"^#?((?i:dim)_|[Dd]im(?=[A-Z0-9])|DIM(?=.))?", "", table_name) or table_name


def find(columns: Iterable[Column], *wanted: str) -> Column | None:
    """The column with the first of these names that any has."""
    return next((c for name in wanted for c in columns if same_name(c.name, name)), None)


def require(columns: Sequence[Column], wanted: str, owner: object) -> Column:
    if found := find(columns, str(wanted)):
        return found
    known = [column.name for column in columns]
    hint = did_you_mean(str(wanted), known) or f"its columns are {listed(known)}."
    raise LabError(f"{owner} has no column called {wanted}.", 207, hint)


def require_all(columns: Sequence[Column], wanted: Iterable[str], owner: object) -> list[Column]:
    by_name = {column.name.lower(): column for column in columns}
    return [by_name.get(str(each).lower()) or require(columns, each, owner) for each in wanted]


def own_keys(table: Table) -> list[Column]:
    """The columns that may be the table's own key, the likeliest first."""
    about = subject(table.name)
    primary = [c.columns[0] for c in table.constraints if c.kind == "PRIMARY KEY" and len(c.columns) == 1]
    identity = [table.identity.column] if table.identity else []
    named = [about + ending for ending in ("SurrogateKey", "Key", "_key", "SK", "_sk", "ID", "_id")]
    return [column for name in (*identity, *primary, *named) if (column := find(table.columns, name))]


def likely_key(taken: Sequence[Column]) -> Column:
    """What stands for the surrogate key of a lookup's reference that declares none."""
    numbers = [column for column in taken if column.type.is_exact]
    keys = [column for column in numbers if column.name.lower().endswith("key")]
    return (keys or numbers or taken)[0]


def business_key(table: Table, valid_from: str) -> list[str]:
    """A declared key, less the start of the period, or else a column such as CustomerID. It may be empty."""
    own = own_keys(table)[:1]
    for key in table.constraints:
        columns = [column for column in key.columns if not same_name(column, valid_from)]
        if key.kind in ("PRIMARY KEY", "UNIQUE") and columns and columns != [column.name for column in own]:
            return columns
    about = subject(table.name)
    others = [column for column in table.columns if column not in own]
    named = find(others, *(about + ending for ending in BUSINESS_KEY_ENDINGS))
    return [named.name] if named else []
