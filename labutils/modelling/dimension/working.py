"""The names that a load's script gives to its own working columns."""

from collections.abc import Iterable
from enum import StrEnum

from labutils.errors import LabError
from labutils.storage.entries import Column


class Work(StrEnum):
    ACTION = "Load_Action"
    COPY = "Load_Copy"
    CURRENT = "Load_Current"
    DIFFERS = "Load_Differs"
    FROM = "Load_From"
    INFERRED = "Load_Inferred"
    LATEST_KEY = "Load_LatestKey"
    NEWNESS = "Load_Newness"
    OVERWRITES = "Load_Overwrites"
    TO = "Load_To"


def require_free(columns: Iterable[Column]) -> None:
    reserved = {label.lower() for label in Work}
    if taken := next((column for column in columns if column.name.lower() in reserved), None):
        message = f"the load needs the name {taken.name} for its own working."
        raise LabError(message, hint="give that column another name, in a view if it is the source's.")
