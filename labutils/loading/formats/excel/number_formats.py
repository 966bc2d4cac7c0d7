"""What a cell's number format says that its number is: a date, a duration, a code, or just a number."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import partial

from labutils.loading.formats.cells import StoredText
from labutils.loading.formats.excel.values import duration_text, number_text

Writer = Callable[[float], str]

# A workbook gives only the number of a built-in format.
_BUILT_IN = {**dict.fromkeys((*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)), "ymd"), 46: "[h]"}
_DURATION = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_NOT_PLACEHOLDERS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_COLOUR_OR_LOCALE = re.compile(r"\[[^\]]*\]")
_CODE_PIECE = re.compile(r'"([^"]*)"|\\(.)|([-+ ()/])|([0#])')
_LAST_DAY = 2_958_465
_MILLISECONDS_A_DAY = 86_400_000


def writer(number: int, code: str | None, from_1904: bool) -> Writer:
    """How to write the values of the format with this number and, unless it is built in, this code."""
    first = (code or _BUILT_IN.get(number, "")).partition(";")[0]
    placeholders = _NOT_PLACEHOLDERS.sub("", first)
    if _DURATION.search(first):
        return _duration
    if re.search("[dmyhs]", placeholders, re.IGNORECASE):
        return partial(_moment, from_1904)
    first = _COLOUR_OR_LOCALE.sub("", first)
    if re.search("0.*[0#]", placeholders) and not _CODE_PIECE.sub("", first):
        return partial(_code, _CODE_PIECE.findall(first))
    return number_text


def _duration(days: float) -> str:
    return duration_text(timedelta(days)) if abs(days) <= _LAST_DAY else number_text(days)


def _moment(from_1904: bool, days: float) -> str:
    # Excel counts a 29 February 1900, so the days before it start from another day.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if days >= 60 else 31)
    if not 0 <= days < (datetime.max - start).days + 1:
        return number_text(days)
    moment = start + timedelta(milliseconds=round(days * _MILLISECONDS_A_DAY))
    if days < 1:
        return str(moment.time())
    return str(moment.date() if moment.time() == time() else moment)


def _code(pieces: list[tuple[str, ...]], value: float) -> str:
    """A whole number as a format such as 00000 or 000-0000 shows it."""
    if value < 0 or not value.is_integer():
        return number_text(value)
    digits, shown = list(str(int(value))), []
    places = sum(bool(piece[-1]) for piece in pieces)
    for *literal, place in reversed(pieces):
        places -= bool(place)
        if place and not places:  # the first place takes all the digits that are left
            shown.append("".join(digits) or place.strip("#"))
        elif place:
            shown.append(digits.pop() if digits else place.strip("#"))
        else:
            shown.append("".join(literal))
    return StoredText("".join(reversed(shown)))
