"""Signs that the files which were taken for one learner's are those of several."""

import re
from itertools import chain
from pathlib import PurePath

from labutils.course import answers
from labutils.course.grading.answer_files import Findings, HandedAnswer
from labutils.course.labs import all_labs

_ENDING = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)
_RESET_MARK = re.compile(r"\.before-reset-\d+$")
# A browser or a file manager adds these to a learner's own copy, but also to the next learner's file.
_COPY_MARK = re.compile(r"(-Copy\d+| - Copy| copy( \d+)?| ?\(\d+\))+$")
_ADVICE = "If they are several learners', give each a folder of their own, and name each in the command."


def title(file_name: str) -> str:
    """The same for a notebook and for the copy that `reset` has kept of it."""
    return _RESET_MARK.sub("", _ENDING.sub("", file_name))


def is_named_as_lab(file_name: str) -> bool:
    return _COPY_MARK.sub("", title(file_name)) in {lab.name for lab in all_labs()}


def doubt(found: Findings, may_be_class: bool) -> str | None:
    """One pass among a hand-in's answers is enough, so a second learner's would raise the first's mark.

    A class's folder looks like a folder of labs once one learner's zip has been unpacked at its top.
    """
    if len(found.folders_of_labs) > 1:
        count = len(found.folders_of_labs)
        return f"It holds {count} folders of labs, which were graded as one learner's. {_ADVICE}"
    kept = (PurePath(each.place).parent.parent for each in found.answers if not _ENDING.search(each.place))
    labs = next(chain(found.folders_of_labs, kept), None)

    def origin(answer: HandedAnswer) -> PurePath:
        path = PurePath(answer.place)
        is_usual = path.parent.name == answers.FOLDER_NAME or is_named_as_lab(path.name)
        if labs and path.is_relative_to(labs):
            is_in_place = path.parent in (labs, labs / answers.FOLDER_NAME)
            if not may_be_class or (is_usual and is_in_place):
                return labs
        return path.parent / title(path.name)

    first: dict[str, HandedAnswer] = {}
    own = {(each.exercise, each.text) for each in found.answers if origin(each) == labs}
    for answer in found.answers:
        earlier = first.setdefault(answer.exercise, answer)
        if labs and (answer.exercise, answer.text) not in own:
            return f"{answer.place} is not one of its labs, but was graded with them. {_ADVICE}"
        if answer.text != earlier.text and origin(answer) != origin(earlier):
            both = f"{earlier.place} and {answer.place} both answer {answer.exercise}"
            return f"{both}, and were graded as one learner's. {_ADVICE}"
    return None
