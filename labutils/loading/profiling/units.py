"""Currency and percent signs beside a number, as SQL over one text value."""

from labutils.storage.sqltext import string

PERCENT = "%"

_SIGN = r"(?:[A-Z]{0,2}\$|\p{Sc})"
# Letters count only when a space sets them apart, since USD100 is as likely to be a code.
_LETTERS = r"(?:EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|kr\.?|zł|Kč|Ft)"
_BEFORE = rf"^([-\x{{2212}}(]?)({_SIGN}\pZ*|{_LETTERS}\pZ+)([-\x{{2212}}(]?[\d.,][^eE]*)$"
_AFTER = rf"^([^eE]*\d[-)]?)(\pZ*(?:{_SIGN}|{PERCENT})|\pZ+{_LETTERS})(\)?)$"


def of(x: str) -> str:
    """The value's one sign, or '' if it has none."""
    found = _either(x, *(f"regexp_extract({x}, {string(pattern)}, 2)" for pattern in (_BEFORE, _AFTER)), "''")
    return rf"regexp_replace({found}, '\pZ+', '')"


def removed(x: str) -> str:
    return _either(x, *(rf"regexp_replace({x}, {string(p)}, '\1\3')" for p in (_BEFORE, _AFTER)), x)


def hundredth(number: str) -> str:
    """The text of a plain number with its point moved two places, which loses no digit."""
    padded = rf"regexp_replace({number}, '^([-+]?)', '\100')"
    return rf"regexp_replace({padded}, '(\d\d)(?:\.|$)', '.\1')"


def _either(x: str, *choices: str) -> str:
    before, after, neither = choices
    return (
        f"CASE WHEN regexp_matches({x}, {string(_BEFORE)}) THEN {before} "
        f"WHEN regexp_matches({x}, {string(_AFTER)}) THEN {after} ELSE {neither} END"
    )
