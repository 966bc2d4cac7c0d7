"""Refusing the rows below a header that are not data: totals, and remarks under the table."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

from labutils.errors import LabError, listed
from labutils.ingest import totals
from labutils.ingest.grid import cells, is_blank, named
from labutils.ingest.options import Options
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile

ROWS_AT_AN_END = 1000
"""How many `may_have_any` should be given."""
HEADER_AGAIN = "the header again"

_LAST_ROWS = 40
_MOST_NAMED = 200
_REMARK = re.compile(
    r"[*©#]|\D+: |\(?\d+ (rows?|records?)\b|(\S+ ){6}"
    r"|(sources?|notes?|exported|generated|printed|created|confidential|copyright|end of|page \d)\b",
    re.IGNORECASE,
)


class ExtraRow(NamedTuple):
    row: Place
    looks_like: str


def find(rows: Iterable[Place]) -> list[ExtraRow]:
    """Among the rows below a header, with the blank ones."""
    last: deque[Place] = deque(maxlen=_LAST_ROWS)

    def filled() -> Iterator[Place]:
        gap = None
        for row in rows:
            if is_blank(row):
                gap = row
                continue
            last.extend([gap, row] if gap else [row])
            gap = None
            yield row

    found = totals.find(filled())
    remarks = [row for row in _remarks(list(last), found) if row not in found]
    return sorted(
        [
            *(ExtraRow(row, "a row of totals") for row in found),
            *(ExtraRow(row, "a remark") for row in remarks),
        ],
        key=lambda extra: extra.row.number,
    )


def may_have_any(top: Sequence[Place], bottom: Sequence[Place]) -> bool:
    """Whether a long table with these ends is worth searching. If it has totals, one starts or ends it."""
    return bool(find(top) or find(bottom) or totals.dwarf_the_rest(top, bottom))


def is_header_again(row: Place, labels: list[str]) -> bool:
    starts_alike = len(labels) > 1 and row.fields[1:] and (row.fields[0] or "").strip(" ") == labels[0]
    return bool(starts_alike) and cells(row) == labels


def refuse(file: LakeFile, found: Sequence[ExtraRow], options: Options) -> None:
    """Unless the caller has said what to do with each."""
    undecided = {row.number: ExtraRow(row, kind) for row, kind in found if options.doubts(row)}
    if not undecided:
        return
    numbers = sorted(undecided)[:_MOST_NAMED]
    skipped, kept = sorted({*options.skipped, *numbers}), sorted({*options.keep_rows, *numbers})
    them = "it" if len(numbers) == 1 else "them"
    loading = f"keep_rows={kept}" if options.skipped else "skip_rows=[]"
    raise LabError(
        described(file, [undecided[number] for number in sorted(undecided)]),
        hint=f"pass skip_rows={skipped} to leave {them} out, or {loading} to load {them}.",
    )


def described(file: LakeFile, found: Sequence[ExtraRow]) -> str:
    (row, kind), *others = found
    message = f"{named(file, row)} looks like {kind}."
    if not others:
        return message
    numbers = listed(str(other.row.number) for other in others)
    more = f"{row.unit}s {numbers} do" if others[1:] else f"{row.unit} {numbers} does"
    return f"{message} Also, {more} not look like data."


def _remarks(last: list[Place], found_totals: list[Place]) -> list[Place]:
    """The nearly empty rows that end a table, from the first that is set apart or reads as a remark."""
    filled = [row for row in last if not is_blank(row)]
    if len(filled) < 2:
        return []
    most = max(map(_width, filled))
    start = max(at for at, row in enumerate(last) if _width(row) * 2 > most) + 1
    body = [row for row in last[:start] if not is_blank(row)]
    has_gaps = len(body) < start - 1
    if median_low(map(_width, body)) < 2:
        return []
    for at, row in enumerate(last[start:], start):
        is_apart = last[at - 1] in found_totals or (is_blank(last[at - 1]) and not has_gaps)
        if not is_blank(row) and (is_apart or _reads_as_remark(row, body)):
            return [remark for remark in last[at:] if not is_blank(remark)]
    return []


def _reads_as_remark(row: Place, body: list[Place]) -> bool:
    [(at, text), *others] = [(at, text) for at, text in enumerate(cells(row)) if text]
    column = [text for other in body for text in cells(other)[at : at + 1] if text]
    if any(map(_REMARK.match, column)):
        return False
    is_among_numbers = column and text[0].isalpha() and all(value[0].isdigit() for value in column)
    return bool(_REMARK.match(text) or (is_among_numbers and not others))


def _width(row: Place) -> int:
    return sum(map(bool, cells(row)))
