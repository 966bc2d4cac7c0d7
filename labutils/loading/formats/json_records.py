"""Splitting JSON text into its objects, a chunk at a time. No other module parses a file's JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from labutils.errors import quoted
from labutils.loading.formats.text_files import line_breaks

CUT_SHORT = "ends before its array is closed"
NOT_AN_OBJECT = "is not a JSON object"

# Stepping over these between objects reads an array of objects as well as JSON Lines.
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_LINE_END = re.compile(r"[\r\n]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class JsonRecord(NamedTuple):
    line: int
    text: str
    members: dict[str, Any]
    """Fractions are Decimal, so that they keep their digits. Empty if there is a fault."""
    fault: str | None = None


def json_records(chunks: Iterable[str]) -> Iterator[JsonRecord]:
    """The objects of JSON Lines, of an array, or of any mix.

    What cannot be parsed costs the rest of its line. An array that is never closed gives a last record with
    the fault CUT_SHORT.
    """
    window, parser, depth = _Window(chunks), _Parser(), 0
    while True:
        gap = window.take_gap()
        depth += gap.count("[") - gap.count("]")
        if window.is_spent:
            break
        try:
            value, end = parser.parse(window.text, window.at)
        except (ValueError, RecursionError) as error:
            if not window.line_ends_after(getattr(error, "pos", window.at)) and window.extend():
                continue  # the object may only have been cut off by the window
            record = _malformed(window.line, window.take_line(), error)
            depth -= depth > 0 and record.text.rstrip().endswith("]")
            yield record
        else:
            yield parser.record(window.line, window.take(end), value)
    if depth > 0:
        yield JsonRecord(window.line, "", {}, CUT_SHORT)


def one_on_each_line(lines: Iterable[tuple[int, str]]) -> Iterator[JsonRecord]:
    """Strict JSON Lines, from the number and the text of each line."""
    parser = _Parser()
    for number, text in lines:
        try:
            value, end = parser.parse(text, len(text) - len(text.lstrip()))
        except (ValueError, RecursionError) as error:
            yield _malformed(number, text, error)
        else:
            yield parser.record(number, text, None if text[end:].strip() else value)


def _malformed(line: int, text: str, error: Exception) -> JsonRecord:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is too large, or nested too deeply"
    return JsonRecord(line, text, {}, f"{NOT_AN_OBJECT} ({cause})")


class _Parser:
    def __init__(self) -> None:
        self._decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=self._object)
        self._repeated: str | None = None

    def parse(self, text: str, at: int) -> tuple[object, int]:
        self._repeated = None
        try:
            return self._decoder.raw_decode(text, at)
        except ArithmeticError as error:  # an exponent that no Decimal holds
            raise ValueError from error

    def record(self, line: int, text: str, value: object) -> JsonRecord:
        """For the value that was parsed last."""
        if not isinstance(value, dict):
            return JsonRecord(line, text, {}, NOT_AN_OBJECT)
        if self._repeated is not None:
            return JsonRecord(line, text, {}, f"has the key {quoted(self._repeated)} twice")
        may_be_halved = _SURROGATE_ESCAPE.search(text)
        if may_be_halved and _SURROGATE.search(json.dumps(value, ensure_ascii=False, default=str)):
            return JsonRecord(line, text, {}, "has a \\u escape that gives only half of a character")
        return JsonRecord(line, text, value)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(self._repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        return members


class _Window:
    """The part of the text that is in memory, and the place that reading has reached."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self.text = ""
        self.at = 0
        self.line = 1

    @property
    def is_spent(self) -> bool:
        return self.at == len(self.text)

    def extend(self) -> bool:
        """False at the end of the file. It doubles, so that a huge object is parsed only a few times."""
        parts, added = [self.text[self.at :]], 0
        while added <= len(parts[0]) and (chunk := next(self._chunks, "")):
            parts.append(chunk)
            added += len(chunk)
        self.text, self.at = "".join(parts), 0
        return added > 0

    def take(self, end: int) -> str:
        taken, self.at = self.text[self.at : end], end
        self.line += line_breaks(taken)
        return taken

    def take_gap(self) -> str:
        while (gap := _BETWEEN_OBJECTS.match(self.text, self.at)) and gap.end() == len(self.text):
            if not self.extend():
                return self.take(len(self.text))
        return self.take(gap.end() if gap else self.at)

    def take_line(self) -> str:
        found = _LINE_END.search(self.text, self.at)
        return self.take(found.start() if found else len(self.text))

    def line_ends_after(self, position: int) -> bool:
        return bool(_LINE_END.search(self.text, position))
