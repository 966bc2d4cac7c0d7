"""Finding the rows that add up other rows, and so would count them twice.

Neither a label nor a sum is proof. Total Care is a product, and 10 and 20 are often followed by 30. So the
plainer a row's label is, the less arithmetic is asked of it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, islice, pairwise
from math import isclose
from typing import NamedTuple

from labutils.ingest.amounts import Amounts
from labutils.ingest.grid import cells
from labutils.loading.source import Place

_WORD = (
    r"(?:sub|sous|grand)?[- ]?totals?|sum|overall|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?"
    r"|ergebnis|(?:eind)?totaal|total[et]|somme|suma|summa|soma|razem|celkem|toplam"
    r"|итого|всего|合計|合计|总计|小計|小计"
)
_MEASURES = r"sales|revenue|amount|value|cost|qty|quantity|units|net|gross|due|all|for|of|g[eé]n[eé]ral|\d+"
_HAS_WORD = re.compile(rf"\b(?:{_WORD})\b", re.IGNORECASE)
_ONLY_WORD = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_NOTHING_ELSE = re.compile(rf"(?:\W|{_MEASURES})*+", re.IGNORECASE)
_SAMPLE = 200
_END = 3
_NEAREST_GROUPS = 4
_ROUNDING = 5e-4


class _Label(Enum):
    TOTAL = auto()
    """Total, Total sales, or North Total next to North."""
    MISSING = auto()
    """Blank, but for what it repeats of the row above."""
    WORDED = auto()
    """Any other that has such a word in it."""
    OTHER = auto()


class _Run(NamedTuple):
    """Some rows together."""

    sums: tuple[float, ...]
    rows: int = 0

    def plus(self, other: "_Run") -> "_Run":
        return _Run(tuple(map(float.__add__, self.sums, other.sums)), self.rows + other.rows)


class _Line(NamedTuple):
    row: Place
    texts: list[str]
    values: list[float | None]


@dataclass(eq=False)
class _Suspect:
    row: Place
    label: _Label
    likeness: object
    """The same for rows that are labelled alike."""
    values: list[float | None]
    counts_on: list[bool]
    """Whether each value is one more than that above it, as the 3 of a row number is."""
    is_at_edge: bool = False
    adds_up: bool = False
    is_convincing: bool = False


def find(rows: Iterable[Place]) -> list[Place]:
    """The totals and subtotals among a table's rows, none of which is blank."""
    remaining = iter(rows)
    top = list(islice(remaining, _SAMPLE))
    if len(top) < 2:
        return []
    amounts = Amounts([cells(row) for row in top])
    parts = list(_parts(chain(top, remaining), amounts))
    # A total may follow its rows or head them, and a grand total shows only once the subtotals are out.
    for order in (parts, parts[::-1], parts):
        _add_up(order, amounts.nothing)
    suspects = [part for part in parts if isinstance(part, _Suspect)]
    alike = Counter(suspect.likeness for suspect in suspects)
    adding_up = Counter(suspect.likeness for suspect in suspects if suspect.adds_up)
    proven = {suspect.likeness for suspect in suspects if suspect.is_convincing}

    def is_total(suspect: _Suspect) -> bool:
        if suspect.is_at_edge and (
            suspect.is_convincing or (alike[suspect.likeness] == 1 and _is_bare(suspect.row))
        ):
            return True
        # Among thousands of rows with one label, a few add up by chance.
        is_usual = adding_up[suspect.likeness] * 2 > alike[suspect.likeness]
        return suspect.adds_up and is_usual and suspect.likeness in proven

    return [suspect.row for suspect in suspects if is_total(suspect)]


def dwarf_the_rest(top: Sequence[Place], bottom: Sequence[Place]) -> bool:
    """Whether the first of `top`, or one of the last of `bottom`, may be the total of a long table."""
    for rows in (top, bottom[::-1]):
        table = [cells(row) for row in rows]
        for column in zip(*map(Amounts(table).of, table), strict=True):
            sizes = [abs(value) for value in column if value]
            if sizes[_END:] and max(sizes[:_END]) > 5 * max(sizes[_END:]):
                return True
    return False


def _is_bare(row: Place) -> bool:
    return bool(_ONLY_WORD.fullmatch(next(filter(None, cells(row)))))


def _parts(rows: Iterator[Place], amounts: Amounts) -> Iterator[_Suspect | _Run]:
    """Each row that may be a total, and the runs of other rows between them."""
    read = (_Line(row, texts, amounts.of(texts)) for row in rows for texts in [cells(row)])
    lines = (line for line in read if any(line.values) or _is_bare(line.row))
    run = _Run(amounts.nothing)
    for (above, line), (_, below) in pairwise(pairwise(chain([None], lines, [None]))):
        assert line
        label, likeness = _label(
            line.texts, above.texts if above else [], below.texts if below else [], amounts
        )
        if above and below and label is _Label.OTHER:
            run = run.plus(_alone(line.values))
            continue
        before = zip((above or line).values, line.values, strict=True)
        counts_on = [earlier is not None and value == earlier + 1 for earlier, value in before]
        yield run
        yield _Suspect(line.row, label, likeness, line.values, counts_on, is_at_edge=not (above and below))
        run = _Run(amounts.nothing)


def _alone(values: list[float | None]) -> _Run:
    return _Run(tuple(value or 0.0 for value in values), 1)


def _label(texts: list[str], above: list[str], below: list[str], amounts: Amounts) -> tuple[_Label, object]:
    for at, text in enumerate(texts):
        if _HAS_WORD.search(text):
            rest = _HAS_WORD.sub("", text).strip(" :-")
            if _NOTHING_ELSE.fullmatch(rest):
                return _Label.TOTAL, text
            names_its_group = rest in above[at : at + 1] + below[at : at + 1]
            return (_Label.TOTAL, at) if names_its_group else (_Label.WORDED, text)
    labels = {at: texts[at].strip("-") for at in amounts.label_columns if at < len(texts)}
    if not all(labels.values()) and all(text in ("", *above[at : at + 1]) for at, text in labels.items()):
        return _Label.MISSING, tuple(map(bool, labels.values()))
    return _Label.OTHER, None


def _add_up(parts: Sequence[_Suspect | _Run], nothing: tuple[float, ...]) -> None:
    """Mark each suspect that is the sum of the rows before it, back to the start or to another suspect."""
    whole = since_total = _Run(nothing)
    nearest: list[_Run] = []
    for part in parts:
        if isinstance(part, _Suspect) and not part.is_convincing:
            is_far_end = part.is_at_edge and part.label is _Label.OTHER
            for run in [whole] if is_far_end else [whole, since_total, *nearest]:
                _judge(part, run)
        if isinstance(part, _Suspect) and part.adds_up and part.label is not _Label.OTHER:
            since_total = _Run(nothing)
        else:
            added = part if isinstance(part, _Run) else _alone(part.values)
            whole, since_total = whole.plus(added), since_total.plus(added)
            nearest = [run.plus(added) for run in nearest[-_NEAREST_GROUPS:]] + [added]


def _judge(suspect: _Suspect, run: _Run) -> None:
    columns = zip(suspect.values, run.sums, suspect.counts_on, strict=True)
    matches = [
        v for v, total, counts_on in columns if v and not counts_on and isclose(v, total, rel_tol=_ROUNDING)
    ]
    if not matches:
        return
    is_all = len(matches) == sum(map(bool, suspect.values))
    digits = max(len(f"{abs(value):.6f}".replace(".", "").strip("0")) for value in matches)
    is_long = run.rows > 2
    is_unlikely = (run.rows > 1 and len(matches) > 1) or (is_long and (is_all or digits > 2))
    is_convincing = {
        _Label.TOTAL: is_all or run.rows > 1,
        _Label.MISSING: is_unlikely or (is_all and run.rows > 1),
        _Label.WORDED: is_unlikely,
        _Label.OTHER: is_long and digits + len(matches) > 3,
    }[suspect.label]
    suspect.is_convincing |= is_convincing
    suspect.adds_up |= is_convincing or (is_all and suspect.label is _Label.MISSING)
