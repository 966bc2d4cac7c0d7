"""The names that a load's script gives to its own working columns."""

from collections.abc import Iterable
from enum import StrEnum
from string import digits

from labutils.errors import LabError
from labutils.storage.entries import Column


class Work(StrEnum):
    ACTION = "Load_Action"
    ADDS = "Load_Adds"
    AMENDS = "Load_Amends"
    BACK = "Load_Back"
    COPY = "Load_Copy"
    CURRENT = "Load_Current"
    DAY = "Load_Day"
    DIFFERS = "Load_Differs"
    FROM = "Load_From"
    GAP = "Load_Gap"
    INFERRED = "Load_Inferred"
    KEY = "Load_Key"
    LATEST_KEY = "Load_LatestKey"
    NEWNESS = "Load_Newness"
    OUTDATED = "Load_Outdated"
    OVERWRITES = "Load_Overwrites"
    RANK = "Load_Rank"
    ROW = "Load_Row"
    RUN = "Load_Run"
    SEEN = "Load_Seen"
    SHORTENED = "Load_Shortened"
    TO = "Load_To"


def require_free(columns: Iterable[Column]) -> None:
    reserved = {label.lower() for label in Work}
    if taken := next((column for column in columns if column.name.lower().rstrip(digits) in reserved), None):
        message = f"the load needs the name {taken.name} for its own working."
        raise LabError(message, hint="give that column another name, in a view if it is the source's.")
