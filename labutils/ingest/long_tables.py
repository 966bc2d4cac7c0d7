"""Sparing a long CSV file the search for extra rows, which takes Python many times as long as the load.

Such a row is at an end of the file, or else has a telling label or none, which one pattern finds quickly.
Each place is tried with the rows around it. A false alarm costs only the search.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from math import inf

from labutils.ingest import extra_rows, total_labels, totals
from labutils.ingest.amounts import Amounts
from labutils.ingest.grid import cells, is_blank
from labutils.loading.formats import lines, plain
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.records import records
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile
from labutils.storage.progress import Reporter

_NEIGHBOURS = 100
_ROWS_AT_AN_END = 3
_TRIES_OF_A_LABEL = 3
_MOST_TRIES = 200
_NAMES_TRIED = 8
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)


def may_have_extra_rows(
    file: LakeFile, dialect: Dialect, below_header: Iterable[Place], labels: list[str], progress: Reporter
) -> bool:
    top = list(islice(below_header, _NEIGHBOURS))
    is_searchable = not dialect.utf16 and len(dialect.separator.encode()) == 1
    if len(top) < _NEIGHBOURS or top[0].terminator == "\r" or not is_searchable:
        return True
    screen = _Screen(dialect, top, labels)
    first, before = 1, b""
    for chunk, after in pairwise(chain(lines.chunks(file, dialect, progress), [b""])):
        edges = lines.bounds(chunk)
        if screen.suspects(chunk, edges, top[0].number - first, before, after):
            return True
        first, before = first + len(edges) - 1, _last_lines(before + chunk)
    return screen.is_odd_end(top) or screen.is_odd_end(screen.rows(before), is_last=True)


class _Screen:
    def __init__(self, dialect: Dialect, top: list[Place], labels: list[str]) -> None:
        table = [cells(row) for row in top]
        self._dialect, self._amounts = dialect, Amounts(table)
        self._tries: Counter[tuple[bytes | bool, ...]] = Counter()
        separator = _literal(dialect.separator)
        filled = Counter(at for row in table for at, text in enumerate(row) if text)
        fullest = max(reversed(self._amounts.label_columns), key=filled.__getitem__, default=0)
        to_label = plain.row_pattern(dialect, fullest, {}, breaks=False) + separator if fullest else ""
        no_label = rf'\A{to_label}[-" ]*(?:{separator}|\r|\n)'
        self._like_a_total = f"(?i){no_label}|{total_labels.pattern(separator)}"
        names = separator.join(rf'[\x{{feff}} "]*{_literal(label)}[ "]*' for label in labels[:_NAMES_TRIED])
        self._like_the_header = rf"(?i)\A{names}(?:{separator}|\r|\n|\z)" if any(labels) else None

    def rows(self, text: bytes) -> list[Place]:
        return [record.place for record in records([text.decode(errors="replace")], self._dialect)]

    def suspects(self, chunk: bytes, edges: lines.Edges, start: int, before: bytes, after: bytes) -> bool:
        """Whether a line from `start` on may be an extra row. `before` and `after` surround the chunk."""
        headers = lines.like(self._like_the_header, chunk, edges) if self._like_the_header else []
        marked = lines.like(self._like_a_total, chunk, edges)
        if headers is None or marked is None or any(at >= start for at in headers):
            return True
        for at in marked:
            line = chunk[edges[at] : edges[at + 1]]
            if at >= start and self._is_worth_trying(line):
                above = _last_lines(before + chunk[: edges[at]])
                below = b"\n".join((chunk[edges[at + 1] :] + after).split(b"\n", _NEIGHBOURS)[:-1])
                if self._tries.total() > _MOST_TRIES or self._is_total(above, line, below):
                    return True
        return False

    def is_odd_end(self, rows: list[Place], is_last: bool = False) -> bool:
        inwards = [row for row in (rows[::-1] if is_last else rows) if any(self._amounts.of(cells(row)))]
        outweighs = self._outweighs(inwards[:_ROWS_AT_AN_END], inwards[_ROWS_AT_AN_END:])
        return outweighs or bool(extra_rows.in_one_table(rows))

    def _is_worth_trying(self, line: bytes) -> bool:
        """If the first few rows with a label are data, so are the rest."""
        fields = line.translate(_DIGITS_ALIKE, b"\r\n").split(self._dialect.separator.encode())
        if self._tries[form := tuple(map(_form, fields))] >= _TRIES_OF_A_LABEL:
            return False
        self._tries[form] += 1
        return True

    def _is_total(self, *texts: bytes) -> bool:
        above, own, below = ([row for row in self.rows(text) if not is_blank(row)] for text in texts)
        if self._outweighs(own, above) or self._outweighs(own, below):
            return True
        return any(row in own for row in totals.find([*above, *own, *below]))

    def _outweighs(self, rows: Sequence[Place], others: Sequence[Place]) -> bool:
        """Whether one of `rows` is large enough to be the total of `others` and more."""
        columns = zip(*(self._amounts.of(cells(row)) for row in others), strict=True)
        amounts = ([value for value in column if value] for column in columns)
        sums = [abs(sum(column)) if len(column) > 2 else inf for column in amounts]
        pairs = (pair for row in rows for pair in zip(self._amounts.of(cells(row)), sums, strict=False))
        return any(value and abs(value) * 1.1 > total for value, total in pairs)


@lru_cache(maxsize=10_000)
def _form(field: bytes) -> bytes | bool:
    return field if total_labels.is_telling(field.decode(errors="replace").strip('" ')) else bool(field)


def _last_lines(text: bytes) -> bytes:
    return b"\n".join(text.rsplit(b"\n", _NEIGHBOURS + 1)[1:])


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)
