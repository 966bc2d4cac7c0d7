"""How plainly a row's label says that it is a total."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

_WORD = (
    r"(?:sub|sous|grand)?[- ]?totals?|sum|overall|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?"
    r"|ergebnis|(?:eind)?totaal|total[et]|somme|suma|summa|soma|razem|celkem|toplam"
    r"|итого|всего|合計|合计|总计|小計|小计"
)
_MEASURES = (
    r"sales|revenue|amount|value|costs?|qty|quantity|units|net|gross|due|all|for|of|g[eé]n[eé]ral"
    r"|year|month|week|january|february|march|april|may|june|july|august|september|october|november|december"
)
_OPENING = r"all|alle|alles|tous|tout|todos|tutti|everything|combined|balance|net"
_OPENS_LIKE_ONE = re.compile(rf"(?:{_OPENING})\b", re.IGNORECASE)
# People, places and grades are called these too.
_ALSO_A_NAME = re.compile(r"sum|suma|summa|soma|somme|overall", re.IGNORECASE)
_HAS_WORD = re.compile(rf"\b(?:{_WORD})\b|^all$", re.IGNORECASE)
_ONLY_WORD = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_ONLY_MEASURES = re.compile(rf"(?:\(\w*\)|\W|(?:{_MEASURES}|q?\d+)\b)*+", re.IGNORECASE)
_AVERAGE = re.compile(r"(average|avg|mean|durchschnitt|mittelwert|moyenne)\W*", re.IGNORECASE)


class Strength(Enum):
    PLAIN = auto()
    """Total, Total sales, or North Total next to North."""
    LIKELY = auto()
    """Blank but for what it repeats of the row above; X Total; or Total X in a row with gaps."""
    POSSIBLE = auto()
    """Any other that has such a word in it."""
    NONE = auto()


class Label(NamedTuple):
    strength: Strength
    form: object = None
    """The same for rows that are labelled alike."""
    is_average: bool = False


def of(row: Sequence[str], above: Sequence[str], below: Sequence[str], label_columns: Sequence[int]) -> Label:
    """`above` and `below` are the row's neighbours, or are empty."""
    for at, text in enumerate(row):
        if _AVERAGE.fullmatch(text):
            return Label(Strength.POSSIBLE, text, is_average=True)
        if word := _HAS_WORD.search(text):
            rest = _HAS_WORD.sub("", text).strip(" :-")
            if _ONLY_MEASURES.fullmatch(rest):
                return Label(Strength.PLAIN, text)
            if rest in (*above[at : at + 1], *below[at : at + 1]):
                return Label(Strength.PLAIN, at)
            has_gaps = any(theirs and not ours for ours, theirs in zip(row, above or below, strict=False))
            if has_gaps or word.end() == len(text):
                return Label(Strength.LIKELY, (at, tuple(map(bool, row))))
            return Label(Strength.POSSIBLE, text)
    if opening := next(filter(_OPENS_LIKE_ONE.match, row), None):
        return Label(Strength.POSSIBLE, opening)
    labels = {at: row[at].strip("-") for at in label_columns if at < len(row)}
    if not all(labels.values()) and all(text in ("", *above[at : at + 1]) for at, text in labels.items()):
        return Label(Strength.LIKELY, tuple(map(bool, labels.values())))
    return Label(Strength.NONE)


def is_telling(text: str) -> bool:
    return bool(_HAS_WORD.search(text) or _OPENS_LIKE_ONE.match(text))


def pattern(separator: str) -> str:
    """For RE2, and in any case, it finds each line that has a telling cell."""
    return rf'(?:\A|\W)(?:{_WORD})(?:\W|\z)|(?:\A|{separator})[" ]*(?:{_OPENING})\W'


def may_be_a_name(row: Sequence[str]) -> bool:
    return bool(_ALSO_A_NAME.fullmatch(next(filter(None, row), "")))


def starts_with_bare_word(row: Sequence[str]) -> bool:
    return bool(_ONLY_WORD.fullmatch(next(filter(None, row), "")))


def starts_like_a_total(row: Sequence[str]) -> bool:
    """Whether its first cell is such as Total sales."""
    first = next(filter(None, row), "")
    return bool(_ONLY_WORD.match(first) and _ONLY_MEASURES.fullmatch(_HAS_WORD.sub("", first)))
