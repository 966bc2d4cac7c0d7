"""Values from formats that store types, as text that remembers what the file declared."""

import re
from decimal import Decimal

from labutils.storage.types import MAX_PRECISION

_DIGITS_OF_A_FLOAT = 17
# Nothing else is written like this, and a date written so reads back the same.
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*Z?)?|\d\d:\d\d:\d\d[\d.]*")


class StoredNumber(str):
    """The text of what the file holds as a number, so that its decimal mark is in no doubt."""


class StoredText(str):
    """What the file holds as text, however much it looks like a number."""


class UnsavedFormula(str):
    """A formula whose result the workbook does not hold."""


def stored_number(number: Decimal) -> StoredNumber:
    """A very large or small number gets an exponent, and so becomes FLOAT, unless that would cost digits."""
    farthest = 20 if len(number.as_tuple().digits) <= _DIGITS_OF_A_FLOAT else MAX_PRECISION
    return StoredNumber(format(number, "f" if abs(number.adjusted()) < farthest else "e"))


def stored_text(text: str) -> str:
    return text if _ISO_MOMENT.fullmatch(text.strip(" ")) else StoredText(text)
