"""The ways in which numbers and dates are written in text files, as SQL over one text value.

Each reading is NULL for a value that is not written its way. They are stricter than CAST on purpose:
00123, +4412345, 1E5 and 1.2.3 are more likely codes than numbers or dates.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from labutils.loading.profiling import units
from labutils.storage import types
from labutils.storage.conversion.convert import attempt
from labutils.storage.conversion.rules import Rules
from labutils.storage.sqltext import once, string

_MINUS = "\N{MINUS SIGN}"
_THOUSANDS = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_DAY = "|".join(
    (
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}",
        r"\d\d?[-/]\d\d?[-/]\d\d",
        r"\d\d\.\d\d\.\d\d",
        r"\d\d?\.?[ -][A-Za-z]{3,9}[ ,.-]+(\d\d|\d{4})",
        r"[A-Za-z]{3,9}\.? \d\d?,? \d{4}",
    )
)
DATE_LIKE = rf"({_DAY})([ T] *\d\d?(:\d\d(:\d\d(\.\d+)?)?)? ?([AaPp][Mm]|Z|[+-]\d\d:?\d\d)?)?"
NUMBER_LIKE = r"[^\pL\d]{0,3}\p{Nd}[\p{Nd}.,' \pZ\x{ff0c}\x{ff0e}]*([eE][+-]?\d+)?[^\pL\d]{0,3}"
DIGITS_WITH_MARKS = "[+]?[0-9 ()-]+"
"""A telephone number, say."""


class Kind(Enum):
    NUMBER = auto()
    MOMENT = auto()
    TIME = auto()
    FLAG = auto()


@dataclass(frozen=True)
class Spelling:
    kind: Kind
    convention: str | None = None
    """A number's decimal mark, or a date's order. A number with none is written as T-SQL writes it."""
    unit: str = ""
    """The currency or percent sign that a number may have."""
    year_cutoff: int | None = None
    """The last year that two digits can stand for, in place of T-SQL's 2049."""

    def read(self, x: str) -> str:
        """A number as the text that T-SQL converts, and any other kind as its value."""
        if self.kind is Kind.NUMBER and self.unit:
            number = once(units.removed(x), lambda bare: _number(bare, self.convention))
            return units.hundredth(number) if self.unit == units.PERCENT else number
        if self.kind is Kind.NUMBER:
            return _number(x, self.convention)
        pattern, type_ = _READ_AS[self.kind]
        value = attempt(x, types.varchar(), type_, Rules(self.convention or "mdy", from_file=True))
        if self.kind is Kind.MOMENT and self.year_cutoff:
            moved = once(value, partial(_in_century_up_to, self.year_cutoff))
            value = f"CASE WHEN {has_short_year(x)} THEN {moved} ELSE {value} END"
        return f"CASE WHEN {matches(x, pattern)} THEN {value} END"

    @property
    def takes_units(self) -> bool:
        return self.kind is Kind.NUMBER and self.convention is not None

    @property
    def type(self) -> types.SqlType:
        """The type of what `read` gives."""
        return types.varchar() if self.kind is Kind.NUMBER else _READ_AS[self.kind][1]


_READ_AS = {
    Kind.MOMENT: (DATE_LIKE, types.DATETIME2),
    Kind.TIME: (r"(\d\d:\d\d|\d\d?:\d\d:\d\d(\.\d+)?)|\d\d?:\d\d(:\d\d)? ?[AaPp][Mm]", types.TIME),
    Kind.FLAG: ("(?i)true|false", types.BIT),
}


def spellings(decimal_marks: Iterable[str | None], date_orders: Iterable[str]) -> list[Spelling]:
    return [
        *(Spelling(Kind.NUMBER, mark) for mark in decimal_marks),
        *(Spelling(Kind.MOMENT, order) for order in date_orders),
        Spelling(Kind.TIME),
        Spelling(Kind.FLAG),
    ]


def matches(x: str, pattern: str) -> str:
    return f"regexp_full_match({x}, {string(pattern)})"


def has_short_year(x: str) -> str:
    """Whether a date has a year of only two digits."""
    return rf"NOT regexp_matches({x}, '^[^:]*\d{{4}}')"


def _in_century_up_to(cutoff: int, moment: str) -> str:
    year = f"{cutoff} - (({cutoff} - year({moment})) % 100 + 100) % 100"
    return f"{moment} + to_years(CAST({year} - year({moment}) AS INTEGER))"


def _number(x: str, mark: str | None) -> str:
    if mark is None:
        plain = _digits(".", "")
        return f"CASE WHEN {matches(x, f'-?{plain}')} THEN {x} END"
    thousands = _THOUSANDS + ("," if mark == "." else ".")
    digits = _digits(mark, thousands)
    bare = f"translate({x}, {string(mark + _MINUS + thousands)}, '.-')"
    # A plus sign is taken only before a fraction, since a whole number with one is a telephone number.
    signed = rf"[-{_MINUS}]?{digits}|\+(0|[1-9]\d*)[{mark}]\d+"
    accountants = rf"\({digits}\)|{digits}-"
    return (
        f"CASE WHEN {matches(x, signed)} THEN {bare} "
        f"WHEN {matches(x, accountants)} THEN '-' || trim({bare}, '()-') END"
    )


def _digits(mark: str, thousands: str) -> str:
    whole = r"0|[1-9]\d*" + (rf"|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+" if thousands else "")
    return rf"(({whole})?[{mark}]\d+([eE][+-]?\d\d?\d?)?|({whole})([eE][+-]\d\d?\d?)?)"
