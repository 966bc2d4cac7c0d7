"""Taking values out of JSON text with all their digits."""

from collections.abc import Sequence

from labutils.loading.source import Field
from labutils.storage.sqltext import string
from labutils.storage.types import nvarchar

# A string, or a number with an exponent that a float holds; or else any other number.
_SAFE_OR_NUMBER = r'("(?:[^"\\]|\\.)*"|-?[\d.]{1,15}[eE][-+]?\d\d?\b)|(-?\d[-+.\deE]*)'
_MARK = "\ufdd0"  # one of the code points that Unicode keeps for a program's own use


def json_field(sql: str, steps: Sequence[str]) -> Field:
    """The value at `steps` inside JSON text. A list or an object stays JSON.

    DuckDB reads a fraction as a float, so numbers pass through it as marked strings.
    """
    pointer = string("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))
    marked = f"json_extract_string({_with_marked_numbers(sql)}, {pointer})"
    exact = rf"""regexp_replace({marked}, '^{_MARK}|"{_MARK}([^"]*)"', '\1', 'g')"""
    may_be_respelled = f"json_type({sql}, {pointer}) IN ('DOUBLE', 'ARRAY', 'OBJECT')"
    plain = f"json_extract_string({sql}, {pointer})"
    return Field(f"CASE WHEN {may_be_respelled} THEN {exact} ELSE {plain} END", nvarchar())


def _with_marked_numbers(sql: str) -> str:
    """A replacement cannot depend on which group matched, so the brackets round nothing are taken out."""
    bracketed = rf"regexp_replace({sql}, {string(_SAFE_OR_NUMBER)}, '\1' || chr(1) || '\2' || chr(2), 'g')"
    return (
        f"""replace(replace(replace({bracketed}, chr(1) || chr(2), ''), chr(1), '"{_MARK}'), chr(2), '"')"""
    )
