"""JSON Lines as a grid: a row for each object, and a column for each key that any of them has."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from labutils.errors import LabError, quoted
from labutils.ingest.decoding import Decoded
from labutils.ingest.grid import Grid, OwnFile, spelled
from labutils.ingest.options import Options
from labutils.loading.formats.json_text import is_unclosed_array, next_object
from labutils.loading.formats.text_files import line_breaks
from labutils.loading.source import Place

_LINE_END = re.compile(r"[\r\n]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read(file: OwnFile, decoded: Decoded, options: Options) -> Grid:
    objects = list(_objects(file, decoded.text, options))
    if options.skip_rows is None and is_unclosed_array(decoded.text):
        hint = "if it was cut short, fetch it again, or pass skip_rows=[] to load what is there."
        raise LabError(f"{file} ends before its array is closed.", hint=hint)
    names = list(dict.fromkeys(key for _, members in objects for key in members))

    def rows() -> Iterator[Place]:
        for line, members in objects:
            yield Place("line", line, fields=tuple(members.get(name) for name in names))

    return Grid(file, rows, names, encoding=decoded.encoding, notes=decoded.notes)


def _objects(file: OwnFile, text: str, options: Options) -> Iterator[tuple[int, dict[str, str | None]]]:
    decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_without_repeats)
    line, counted_to, at = 1, 0, next_object(text, 0)
    while at < len(text):
        line, counted_to = line + line_breaks(text[counted_to:at]), at
        end = found.start() if (found := _LINE_END.search(text, at)) else len(text)
        if line not in (options.skip_rows or ()):
            try:
                value, end = decoder.raw_decode(text, at)
                yield line, _members(value, options.decimal)
            except (ValueError, RecursionError) as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                message = f"{file}, line {line}: {quoted(text[at:end])} is not a JSON object ({cause})."
                raise LabError(message, hint=f"fix the line, or pass skip_rows=[{line}].") from None
        at = next_object(text, end)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} comes twice")
    return members


def _members(value: object, decimal_mark: str | None) -> dict[str, str | None]:
    if not isinstance(value, dict):
        raise ValueError("each row must be written between { and }")
    members = {key: _text(member, decimal_mark) for key, member in value.items()}
    if any(text and not text.isascii() and _HALF_CHARACTER.search(text) for text in members.values()):
        raise ValueError("a \\u escape gives only half of a character")
    return members


def _text(value: object, decimal_mark: str | None) -> str | None:
    match value:
        case None | str():
            return value
        case Decimal():
            return spelled(value, decimal_mark)
        case _:
            return _as_json(value)


def _as_json(value: object) -> str:
    """json.dumps can write a Decimal only as a float, or in quotes."""
    match value:
        case dict():
            return "{" + ",".join(f"{_as_json(key)}:{_as_json(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ",".join(map(_as_json, value)) + "]"
        case Decimal():
            return spelled(value, ".")
        case _:
            return json.dumps(value, ensure_ascii=False)
