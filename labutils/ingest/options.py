"""What a caller of `load_file` can settle in place of a guess."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property

from labutils.errors import LabError, listed
from labutils.loading.formats.signatures import Format
from labutils.loading.source import Place

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("mdy", "dmy", "ymd")

_TEXT_VALUES = ("decimal", "date_order", "year_cutoff", "text_columns", "null_values", "skip_rows")
_APPLY_TO: dict[str, tuple[str, ...]] = {
    Format.DELIMITED: (*_TEXT_VALUES, "header_row", "keep_rows", "separator", "encoding", "pad_short_rows"),
    Format.EXCEL: (*_TEXT_VALUES, "header_row", "keep_rows", "sheet", "fill_merged"),
    Format.JSON: (*_TEXT_VALUES, "encoding", "json_path"),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `load_file`, which documents them."""

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    skip_rows: Collection[int] | None = None
    pad_short_rows: bool = False
    decimal: str | None = None
    date_order: str | None = None
    null_values: Collection[str] = ()
    text_columns: Collection[str] = ()
    keep_rows: Collection[int] = ()
    year_cutoff: int | None = None
    json_path: str | None = None
    fill_merged: bool | None = None

    def __post_init__(self) -> None:
        for name, choices in (("decimal", DECIMAL_MARKS), ("date_order", DATE_ORDERS)):
            if getattr(self, name) not in (None, *choices):
                raise LabError(f"{name} must be {listed(map(repr, choices), 'or')}.")
        for name, item in (
            ("skip_rows", int),
            ("keep_rows", int),
            ("null_values", str),
            ("text_columns", str),
        ):
            given = getattr(self, name) or ()
            is_list = isinstance(given, Collection) and not isinstance(given, str)
            if not is_list or not all(isinstance(value, item) for value in given):
                raise LabError(f"{name} must be a list of {'line numbers' if item is int else 'strings'}.")
        for name in ("separator", "encoding", "sheet", "json_path"):
            if not isinstance(getattr(self, name), str | None):
                raise LabError(f"{name} must be a string.")
        if not isinstance(self.fill_merged, bool | None):
            raise LabError("fill_merged must be True or False.")
        if self.header_row is not None and (type(self.header_row) is not int or self.header_row < 0):
            raise LabError("header_row must be a line number from 1, or 0 for a file with no header.")
        if (year := self.year_cutoff) is not None and (type(year) is not int or not 1753 <= year <= 9999):
            raise LabError("year_cutoff must be a year of four digits, such as 2030.")
        if self.separator is not None and (not self.separator or set(self.separator) & set('"\r\n')):
            raise LabError("separator cannot be empty, or hold a quote or a line break.")

    @cached_property
    def skipped(self) -> frozenset[int]:
        return frozenset(self.skip_rows or ())

    @property
    def checks_rows(self) -> bool:
        """An empty `skip_rows` says that every row is data."""
        return self.skip_rows is None or bool(self.skipped)

    def skips(self, row: Place) -> bool:
        return row.number in self.skipped

    def doubts(self, row: Place) -> bool:
        """Whether the caller has left it open if the row is data."""
        return self.checks_rows and not self.skips(row) and row.number not in (self.keep_rows or ())

    def require_meaningful(self, source: str) -> None:
        """`source` is a format, or else something that takes no option."""
        for option in fields(self):
            value = getattr(self, option.name)
            is_given = bool(value) if option.default == () else value != option.default
            if is_given and option.name not in _APPLY_TO.get(source, ()):
                raise LabError(f"{option.name} has no meaning for {source}.", hint="leave it out.")
