"""Finding the rows that add up other rows, and so would count them twice.

Neither a label nor a sum is proof. Total Care is a product, and 10 and 20 are often followed by 30. So the
plainer a row's label is, the less arithmetic is asked of it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from math import isclose
from typing import NamedTuple

from labutils.ingest import total_labels
from labutils.ingest.amounts import Amounts
from labutils.ingest.grid import cells
from labutils.ingest.total_labels import Label, Strength, starts_like_a_total, starts_with_bare_word
from labutils.loading.source import Place

_SAMPLE = 200
_TOO_MANY_FOR_CHANCE = 8
_NEAREST_RUNS = 4
_ROUNDING = 5e-4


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

    @property
    def alone(self) -> _Run:
        return _Run(tuple(value or 0.0 for value in self.values), 1)


@dataclass
class _Suspect:
    line: _Line
    label: Label
    neighbour: _Line
    """The row above, or for the first row the one below."""
    is_at_an_end: bool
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
    return _verdicts([part for part in parts if isinstance(part, _Suspect)])


def _parts(rows: Iterator[Place], amounts: Amounts) -> Iterator[_Suspect | _Run]:
    """Each row that may be a total, and the runs of other rows between them."""
    read = (_Line(row, texts, amounts.of(texts)) for row in rows for texts in [cells(row)])
    lines = (line for line in read if any(line.values) or starts_with_bare_word(line.texts))
    run = _Run(amounts.nothing)
    for (above, line), (_, below) in pairwise(pairwise(chain([None], lines, [None]))):
        assert line
        neighbours = (above.texts if above else [], below.texts if below else [])
        label = total_labels.of(line.texts, *neighbours, amounts.label_columns)
        if above and below and label.strength is Strength.NONE:
            run = run.plus(line.alone)
            continue
        yield run
        yield _Suspect(line, label, above or below or line, is_at_an_end=not (above and below))
        run = _Run(amounts.nothing)


def _add_up(parts: Sequence[_Suspect | _Run], nothing: tuple[float, ...]) -> None:
    """Mark each suspect that is the sum of the rows before it, back to the start or to another suspect."""
    whole = since_total = _Run(nothing)
    nearest: list[_Run] = []
    for part in parts:
        if isinstance(part, _Suspect):
            is_labelled = part.label.strength is not Strength.NONE
            for run in [whole, since_total, *nearest] if is_labelled else [whole]:
                _judge(part, run)
            if part.adds_up and is_labelled:
                since_total = _Run(nothing)
                continue
        added = part if isinstance(part, _Run) else part.line.alone
        whole, since_total = whole.plus(added), since_total.plus(added)
        nearest = [run.plus(added) for run in nearest[-_NEAREST_RUNS:]] + [added]


def _judge(suspect: _Suspect, run: _Run) -> None:
    divisor = max(run.rows, 1) if suspect.label.is_average else 1
    # A value that is one more than its neighbour only counts on, as the 3 of a row number does.
    beside = [
        (value, near)
        for value, near, total in zip(suspect.line.values, suspect.neighbour.values, run.sums, strict=True)
        if value and value - 1 != near and isclose(value, total / divisor, rel_tol=_ROUNDING)
    ]
    matches = [value for value, _ in beside]
    if not matches:
        return
    is_all = len(matches) == sum(map(bool, suspect.line.values))
    digits = max(len(f"{abs(value):.6f}".replace(".", "").strip("0")) for value in matches)
    is_long = run.rows > 2
    is_no_accident = (run.rows > 1 and len(matches) > 1) or (is_long and (is_all or digits > 2))
    # Columns that keep in step, as a quantity and its amount do, add up by one and the same chance.
    chances = len({round(value / near, 6) if near else value for value, near in beside})
    has_gaps = sum(map(bool, suspect.line.texts)) < sum(map(bool, suspect.neighbour.texts))
    is_unusual = chances > 1 or has_gaps or run.rows >= _TOO_MANY_FOR_CHANCE
    is_convincing = {
        Strength.PLAIN: is_all or run.rows > 1,
        Strength.LIKELY: is_no_accident or (is_all and run.rows > 1),
        Strength.POSSIBLE: is_no_accident,
        Strength.NONE: is_long and is_unusual and digits + len(matches) > 3,
    }[suspect.label.strength]
    suspect.is_convincing |= is_convincing
    # The subtotal of a single row proves nothing, but counts if another one like it does.
    suspect.adds_up |= is_convincing or (is_all and suspect.label.strength is Strength.LIKELY)


def _verdicts(suspects: list[_Suspect]) -> list[Place]:
    alike = Counter(suspect.label for suspect in suspects)
    adding_up = Counter(suspect.label for suspect in suspects if suspect.adds_up)
    proven = {suspect.label for suspect in suspects if suspect.is_convincing}
    plain = [suspect for suspect in suspects if suspect.label.strength is Strength.PLAIN]

    def needs_no_sum(suspect: _Suspect) -> bool:
        """Its rows may be rounded, filtered or withheld."""
        if total_labels.may_be_a_name(suspect.line.texts):
            return False
        if starts_with_bare_word(suspect.line.texts):
            return alike[suspect.label] == 1
        is_only_one = len(plain) == 1 and suspect is plain[0]
        return is_only_one and suspect is suspects[-1] and starts_like_a_total(suspect.line.texts)

    def is_total(suspect: _Suspect) -> bool:
        if suspect.is_at_an_end and (suspect.is_convincing or needs_no_sum(suspect)):
            return True
        # Among thousands of rows with one label, a few add up by chance.
        is_usual = adding_up[suspect.label] * 2 > alike[suspect.label]
        return suspect.adds_up and is_usual and suspect.label in proven

    return [suspect.line.row for suspect in suspects if is_total(suspect)]
