"""Telling whose work is whose, in the folders and zips that people and learning platforms make."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from labutils.course import answers, courses, progress
from labutils.course.folders import USUAL_FOLDER
from labutils.course.grading import answer_files, entries, origins
from labutils.course.grading.answer_files import HandedAnswer
from labutils.course.grading.entries import Entry
from labutils.course.labs import all_labs
from labutils.errors import LabError

FEEDBACK_SUFFIX = "-feedback"
_MOST_WRAPPERS = 10
_PLATFORMS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_.*",  # Moodle
        r".+?_(?P<id>(?P<name>[^_]+))_attempt_\d{4}(-\d\d){5}.*",  # Blackboard
        r"(?P<id>\d+)-\d+ - (?P<name>.+?) - .*\d{4}.*",  # Brightspace, which adds the date
        # Canvas, whose names are in small letters and whose file numbers are neither years nor dates
        r"(?P<name>[^\W_\dA-Z][^_A-Z ]*)_(LATE_|late_)?(?P<id>\d{3,})_(?!20\d\d[01]\d[0-3]\d_)\d{5,}_.*\.\w+",
    )
]
_NOBODYS = re.compile(r"index\.html|Thumbs\.db|desktop\.ini|.*-mistakes(\.earlier-\d+)?\.html|.*\.csv")
"""What platforms, Windows and an earlier grading leave among the hand-ins."""


@dataclass(frozen=True)
class HandIn:
    name: str
    place: str
    answers: list[HandedAnswer]
    problems: list[str]
    is_loose: bool = False
    """Whether only the labs' names on its notebooks show that they are one learner's."""


@dataclass(frozen=True)
class _Share:
    """Some of one learner's files."""

    name: str
    owner: str
    """The learner's id on a platform, or else the place of their files."""
    place: str
    entry: Entry
    is_certain: bool = False
    """Whether a platform or the instructor has said whose they are."""
    is_alone: bool = False
    """Whether they are all that was given."""
    is_loose: bool = False


def read(paths: Sequence[Path], as_one: bool = False) -> list[HandIn]:
    """Of several paths, each is one learner's, unless a platform made it. One alone may hold a class."""
    if missing := [path for path in paths if not path.exists()]:
        raise LabError(f"there is no folder or file at {missing[0]}.")
    given = [entries.on_disk(path) for path in dict.fromkeys(paths)]
    if as_one:
        name = _name(given[0], given[:1])
        return [_hand_in([_Share(name, "", each.place, each, is_certain=True) for each in given], False)]
    by_owner: dict[str, list[_Share]] = {}
    for entry in given:
        for share in _shares(entry, is_alone=len(given) == 1):
            by_owner.setdefault(share.owner, []).append(share)
    names = Counter(shares[0].name for shares in by_owner.values())
    return [_hand_in(shares, is_namesake=names[shares[0].name] > 1) for shares in by_owner.values()]


def _hand_in(shares: list[_Share], is_namesake: bool) -> HandIn:
    first, found = shares[0], answer_files.found_in([share.entry for share in shares])
    if not found.exercises and not found.problems:
        found.problems.append("It holds no notebook or answer of this course.")
    if not first.is_certain and (doubt := origins.doubt(found, first.is_alone)):
        found.problems.append(doubt)
    name = f"{first.name} ({first.owner})" if is_namesake else first.name
    return HandIn(name, first.place, found.answers, found.problems, first.is_loose)


def _shares(given: Entry, is_alone: bool) -> Iterator[_Share]:
    if named := _from_platform(given):
        yield named
        return
    chain, children = _unwrapped(given)
    if any(map(_from_platform, children)) or (is_alone and _is_class(chain[-1], children)):
        for child in children:
            if named := _from_platform(child):
                yield named
            elif not _NOBODYS.fullmatch(child.name):  # one who handed in only a PDF gets a row too
                yield _Share(_title(child), child.place, child.place, child)
        return
    is_loose = is_alone and not _is_folder_of_labs(children) and len(_loose_notebooks(children)) > 1
    name = _name(given, chain if is_alone else chain[:1])
    yield _Share(name, given.place, given.place, given, is_alone=is_alone, is_loose=is_loose)


def _name(given: Entry, chain: list[Entry]) -> str:
    names = [_title(entry) for entry in chain if not _has_usual_name(entry)]
    return names[-1] if names else Path(given.place).absolute().parent.name


def _unwrapped(entry: Entry) -> tuple[list[Entry], list[Entry]]:
    """The folders and zips that hold only one another, and what the last of them holds."""
    chain = [entry]
    while entry.holds_others and len(chain) < _MOST_WRAPPERS:
        try:
            children = [child for child in entry.children() if not _is_feedback(child)]
        except LabError:  # the search for answers will say why
            break
        inner = list(filter(_may_hold_answers, children))
        is_wrapper = len(inner) == 1 and inner[0].holds_others and inner[0].name != answers.FOLDER_NAME
        if not is_wrapper or any(map(_from_platform, children)):
            return chain, children
        chain.append(entry := inner[0])
    return chain, []


def _is_class(folder: Entry, children: list[Entry]) -> bool:
    """In doubt it is, since a learner who is split in two is noticed, and two who are joined are not."""
    candidates = list(filter(_may_hold_answers, children))
    if _is_folder_of_labs(children):
        # A folder of labs, or else a class in which one learner's zip was unpacked at the top.
        inner = [child for child in candidates if child.holds_others and child.name != answers.FOLDER_NAME]
        return sum(bool(answer_files.found_in([child]).answers) for child in inner) > 1
    if any(child.holds_others and _has_usual_name(child) for child in candidates):  # a home, or a clone
        return sum(bool(answer_files.found_in([child]).answers) for child in candidates) > 1
    notebooks = list(filter(answer_files.is_notebook, candidates))
    others = [child for child in candidates if child not in notebooks]
    if not notebooks:
        return bool(others)
    if any(answer_files.found_in([child]).exercises for child in others):
        return True
    loose = _loose_notebooks(children)
    if not all(map(origins.is_named_as_lab, loose)):
        return len(notebooks) > 1
    if _has_usual_name(folder):
        return False
    by_title: dict[str, set[str]] = {}
    for name, exercises in loose.items():
        by_title.setdefault(origins.title(name), set()).update(exercises)
    return sum(map(len, by_title.values())) > len(set().union(*by_title.values()))


def _is_folder_of_labs(children: list[Entry]) -> bool:
    return any(child.name in (answers.FOLDER_NAME, progress.FILE_NAME) for child in children)


def _loose_notebooks(children: list[Entry]) -> dict[str, set[str]]:
    """The exercises in each. One with none, such as Untitled.ipynb, says nothing about whose they are."""
    found = {each.name: answer_files.found_in([each]) for each in filter(answer_files.is_notebook, children)}
    return {name: each.exercises for name, each in found.items() if each.exercises or each.problems}


def _is_feedback(entry: Entry) -> bool:
    """The pages of an earlier grading."""
    is_named_so = FEEDBACK_SUFFIX in entry.name and not entry.opening
    return is_named_so and {child.suffix for child in entry.children()} == {".html"}


def _from_platform(entry: Entry) -> _Share | None:
    found = next(filter(None, (pattern.fullmatch(entry.name) for pattern in _PLATFORMS)), None)
    return _Share(found["name"], found["id"], entry.place, entry, is_certain=True) if found else None


def _may_hold_answers(entry: Entry) -> bool:
    is_archive = entry.suffix in answer_files.OTHER_ARCHIVES
    return entry.holds_others or is_archive or answer_files.is_notebook(entry)


def _title(entry: Entry) -> str:
    return entry.stem.removesuffix(".ipynb")


def _has_usual_name(entry: Entry) -> bool:
    """One that is the same for every learner."""
    usual = (USUAL_FOLDER.name, f"my-{courses.current().manifest.name}", *(lab.name for lab in all_labs()))
    return entry.stem in usual
