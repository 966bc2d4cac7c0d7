"""Refusing the rows below a header that are not data: totals, and remarks under the table."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from statistics import median_low
from typing import NamedTuple

from labutils.errors import LabError, listed, quoted
from labutils.ingest import totals
from labutils.ingest.grid import cells, is_blank, named
from labutils.ingest.options import Options
from labutils.ingest.report import LeftOut
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile

_LAST_ROWS = 40
_MOST_NAMED = 200
_REMARK = re.compile(
    r"[*©#]|\D+: |\(?\d+ (rows?|records?)\b|(\S+ ){6}"
    r"|(sources?|notes?)( ?[-:]|$)"
    r"|(exported|generated|printed|created|confidential|copyright|end of|page \d)\b",
    re.IGNORECASE,
)


class ExtraRow(NamedTuple):
    row: Place
    looks_like: str


def find(rows: Callable[[], Iterable[Place]], labels: list[str]) -> list[ExtraRow]:
    """`rows` reads those below the header that has these labels, with the blank ones."""
    names, headers = [label.casefold() for label in labels], []

    def others() -> Iterator[Place]:
        titles: list[ExtraRow] = []
        for row in rows():
            if _has_names(row, names):
                headers.extend([*titles, ExtraRow(row, "the header again")])
                continue
            if (width := _width(row)) > 1:
                titles.clear()
            elif width and len(names) > 2:
                titles.append(ExtraRow(row, "a title"))
            yield row

    found = in_one_table(others())
    if headers:  # exports were joined, and each has its own ends
        parts = groupby(rows(), lambda row: _has_names(row, names))
        found += [extra for is_header, part in parts if not is_header for extra in in_one_table(part)]
    by_number = {extra.row.number: extra for extra in (*found, *headers)}
    return [by_number[number] for number in sorted(by_number)]


def in_one_table(rows: Iterable[Place]) -> list[ExtraRow]:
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
    return [
        *(ExtraRow(row, "a row of totals") for row in found),
        *(ExtraRow(row, "a remark") for row in remarks),
    ]


def _has_names(row: Place, names: list[str]) -> bool:
    """In a joined file, a header may still have its byte-order mark, which hides its opening quote."""
    texts = ((value or "").strip('\ufeff" ').casefold() for value in row.fields)
    return all(text == name for text, name in zip_longest(texts, names, fillvalue="")) and any(names)


def refuse(file: LakeFile, found: Sequence[ExtraRow], options: Options, skipped: Sequence[LeftOut]) -> None:
    """Unless the caller has said what to do with each. `skipped` are the rows that `skip_rows` names."""
    undecided = {row.number: ExtraRow(row, kind) for row, kind in found if options.doubts(row)}
    if not undecided:
        return
    numbers = sorted(undecided)[:_MOST_NAMED]
    skipping, kept = {*options.skipped, *numbers}, sorted({*options.keep_rows, *numbers})
    them = "it" if len(numbers) == 1 else "them"
    loading = f"keep_rows={kept}" if options.skipped else "skip_rows=[]"
    message = described(file, [undecided[number] for number in sorted(undecided)])
    hint = f"pass skip_rows={sorted(skipping)} to leave {them} out, or {loading} to load {them}."
    # When a total moves down in next month's file, its old number is that of a row of data.
    if data := [row for row in skipped if row.number not in {extra.row.number for extra in found}]:
        first, fewer = data[0], sorted(skipping - {row.number for row in data})
        place = f"{first.unit} {first.number}, {quoted(first.text, 60)}"
        message += f" But skip_rows names {place}, which looks like data."
        hint = f"if skip_rows is left over from another file, pass skip_rows={fewer}. If not, {hint}"
    raise LabError(message, hint=hint)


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
