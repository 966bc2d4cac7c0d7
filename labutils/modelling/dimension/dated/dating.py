"""What a plan needs to know when the source's rows carry their own dates."""

from collections.abc import Sequence
from dataclasses import dataclass

from labutils.errors import LabError
from labutils.modelling import conventions
from labutils.modelling.dimension.dated.facts import Reference, is_date
from labutils.modelling.dimension.periods import Periods
from labutils.modelling.dimension.request import Request
from labutils.modelling.dimension.target import Place
from labutils.storage.entries import Column


@dataclass(frozen=True)
class Dating:
    order: list[Column]
    """The source's date, and then any columns that put the rows of one date in order."""
    periods: Periods
    last_seen: Column | None
    references: list[Reference]


def order_of(request: Request, columns: Sequence[Column], source: str) -> list[Column]:
    """Empty for a load as of one date."""
    order = conventions.require_all(columns, request.changed_on, source)
    if not order and request.facts:
        raise LabError("facts= is for a load with changed_on=.", hint="leave it out.")
    if order and (request.as_of or request.close_missing):
        other = "as_of" if request.as_of else "close_missing"
        hint = f"{other}= is for a source that shows every member as of one date. Leave one of the two out."
        raise LabError(
            f"changed_on= takes the dates from the rows, so it cannot go with {other}=.", hint=hint
        )
    if order and not is_date(order[0]):
        hint = "name the date first in changed_on=. If this is one, CONVERT it to a DATE in a view."
        raise LabError(f"{order[0].name} is {order[0].type} in {source}, and not a date.", hint=hint)
    return order


def last_seen_in(place: Place, periods: Periods) -> Column | None:
    """A new table gets one. In any other it is optional."""
    if place.existing is None:
        return Column(conventions.LAST_SEEN, periods.start.type)
    found = place.existing.find_column(conventions.LAST_SEEN)
    if found and found.type != periods.start.type:
        message = f"{found.name} is {found.type} in {place.sql}, and {periods.start.name} is not."
        raise LabError(message, hint=f"make it {periods.start.type} too.")
    return found
