"""Finding the answers in what one learner handed in: in notebooks, and in the folder of checked answers."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePath

from labutils.course import courses, progress, workbook
from labutils.course.answers import FOLDER_NAME
from labutils.course.course_folder import Course
from labutils.course.exercises import BLANK, Exercise, all_exercises
from labutils.course.grading.entries import MB, Entry
from labutils.course.labs import all_labs
from labutils.course.workbook import Cell
from labutils.errors import LabError
from labutils.loading.formats import encodings

OTHER_ARCHIVES = (".7z", ".rar", ".tar", ".gz", ".tgz")
_NOTEBOOK_ENDINGS = (".ipynb", ".ipynb.txt", ".ipynb.json")  # as browsers save it
_LARGEST_NOTEBOOK = 50 * MB
_LONGEST_ANSWER = 200_000
_MOST_BYTES, _MOST_ENTRIES, _MOST_ZIPS, _DEEPEST = 500 * MB, 50_000, 100, 20
_KEPT_ANSWER = re.compile(r"(.+?)(\.passed)?\.txt")
_MAGIC_LINE = re.compile(r"\A\s*%%.*\n?")
_UNFILLED = re.compile(rf"^[^#\n]*{BLANK}", re.MULTILINE)
_PASSED, _IN_ITS_LAB, _LAST_CHECKED, _ELSEWHERE = range(4)


@dataclass(frozen=True)
class HandedAnswer:
    exercise: str
    text: str
    place: str
    rank: int
    """Of several answers to one exercise, the lowest is the likeliest to be the one that is meant."""
    earlier_cells: tuple[str, ...] = ()
    """For Python, which may use what they define."""


@dataclass
class Findings:
    answers: list[HandedAnswer] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    exercises: set[str] = field(default_factory=set)
    """Those that are still blank too."""
    folders_of_labs: set[PurePath] = field(default_factory=set)


def is_notebook(entry: Entry) -> bool:
    return not entry.holds_others and entry.name.lower().endswith(_NOTEBOOK_ENDINGS)


def found_in(entries: Sequence[Entry]) -> Findings:
    search = _Search()
    try:
        for entry in entries:
            search.visit(entry, "", 0)
    except _TooMuchError:
        search.found.problems.append("There are too many files, or too large ones, so not all were read.")
    search.found.answers.sort(key=lambda answer: answer.rank)
    return search.found


class _TooMuchError(Exception):
    pass


class _Search:
    def __init__(self) -> None:
        self.found = Findings()
        self._exercises = {exercise.name: exercise for exercise in all_exercises()}
        self._starters = _starters(courses.current())
        self._bytes = self._entries = self._zips = 0

    def visit(self, entry: Entry, parent: str, depth: int) -> None:
        self._entries += 1
        self._zips += entry.suffix == ".zip"
        if self._bytes > _MOST_BYTES or self._entries > _MOST_ENTRIES or self._zips > _MOST_ZIPS:
            raise _TooMuchError
        try:
            if entry.holds_others:
                if depth > _DEEPEST:
                    raise LabError(f"it is inside more than {_DEEPEST} folders or zips.")
                for child in entry.children():
                    self.visit(child, entry.stem, depth + 1)
            elif is_notebook(entry):
                self._notebook(entry)
            elif entry.name == progress.FILE_NAME:
                self.found.folders_of_labs.add(PurePath(entry.place).parent)
            elif parent == FOLDER_NAME:
                self._kept_answer(entry)
            elif entry.suffix in OTHER_ARCHIVES:
                raise LabError("only zips are opened. Unpack it first.")
        except LabError as error:
            self.found.problems.append(f"{entry.place}: {error.message}")

    def _notebook(self, entry: Entry) -> None:
        try:
            cells = workbook.cells_from(self._text(entry, _LARGEST_NOTEBOOK))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise LabError("it is damaged, or is not a notebook.") from None
        code = [cell._replace(source=_tidy(cell.source)) for cell in cells if cell.cell_type == "code"]
        for number, cell in enumerate(code):
            if exercise := self._exercises.get(workbook.exercise_name_in(cell) or ""):
                rank = _IN_ITS_LAB if entry.name.endswith(f"{exercise.lab}.ipynb") else _ELSEWHERE
                self._add(exercise, cell.source, entry, rank, _sources(code, number))

    def _kept_answer(self, entry: Entry) -> None:
        named = _KEPT_ANSWER.fullmatch(entry.name)
        if named and (exercise := self._exercises.get(named[1])):
            rank = _PASSED if named[2] else _LAST_CHECKED
            self._add(exercise, _tidy(self._text(entry, MB)), entry, rank, iter(()))

    def _add(self, exercise: Exercise, cell: str, entry: Entry, rank: int, earlier: Iterator[str]) -> None:
        self.found.exercises.add(exercise.name)
        is_python, text = exercise.language == "python", _answer_in(cell)
        if len(text) > _LONGEST_ANSWER:
            problem = f"the answer to {exercise.name} has more than {_LONGEST_ANSWER:,} characters."
            self.found.problems.append(f"{entry.place}: {problem}")
        elif (
            text and text != self._starters.get(exercise.name) and not (is_python and _UNFILLED.search(text))
        ):
            cells = tuple(earlier) if is_python else ()
            self._entries += 1 + len(cells)
            self.found.answers.append(HandedAnswer(exercise.name, text, entry.place, rank, cells))
            if self._entries > _MOST_ENTRIES:
                raise _TooMuchError

    def _text(self, entry: Entry, most_bytes: int) -> str:
        self._bytes += most_bytes  # one that is too large has been read that far
        content = entry.read(most_bytes)
        self._bytes -= most_bytes - len(content)
        try:
            return content.decode(json.detect_encoding(content))
        except UnicodeDecodeError:  # saved by Notepad as "ANSI"
            lines = b"\n".join(line for line in content.splitlines() if not line.isascii())
            return content.decode(encodings.guess(lines[:_LONGEST_ANSWER]).encoding or "utf-8", "replace")


def _sources(cells: list[Cell], count: int) -> Iterator[str]:
    yield from (cell.source for cell in cells[:count])


def _tidy(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\r\n", "\n")


def _answer_in(cell: str) -> str:
    return _MAGIC_LINE.sub("", cell).rstrip()


@lru_cache(maxsize=1)
def _starters(course: Course) -> dict[str | None, str]:
    cells = (cell for lab in all_labs(course) for cell in workbook.cells_of(lab))
    return {workbook.exercise_name_in(cell): _answer_in(cell.source) for cell in cells}
