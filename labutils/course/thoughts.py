"""The answer to a `%%think` exercise: the letter of a choice, and a reason in the learner's own words."""

import re
from typing import NamedTuple

from labutils.course.exercises import Exercise

# Learners often copy the option's words after its letter. "B) or C)" is still no choice.
_OPTION_WORDS = r"(?:[.):]| [-(])(?!\W*(?:or|and)\b)[^\n]*?"
_FORM = re.compile(
    rf"\s*choice\W+(\w)(?:{_OPTION_WORDS})??\W+because\b[\s:]*(.*\w.*)", re.IGNORECASE | re.DOTALL
)


class Thought(NamedTuple):
    choice: str
    reason: str


class Option(NamedTuple):
    letter: str
    is_best: bool
    why: str


def options_of(exercise: Exercise) -> list[Option]:
    """Each of the choices, with why it is right or wrong."""
    best = read_thought(exercise.solution)
    others = (
        Option(read_thought(each.answer).choice, False, each.feedback) for each in exercise.wrong_answers
    )
    return sorted([Option(best.choice, True, best.reason), *others])


def read_thought(text: str) -> Thought:
    """Both parts are empty unless the text has both.

    >>> read_thought("Choice: (b)\\nBecause: it is\\nsmall.")
    Thought(choice='B', reason='it is small.')
    >>> read_thought("Choice: D. Type 3: add a column\\nBecause: both are kept")
    Thought(choice='D', reason='both are kept')
    """
    found = _FORM.fullmatch(text)
    return Thought(found[1].upper(), " ".join(found[2].split())) if found else Thought("", "")
