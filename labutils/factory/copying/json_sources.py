"""A JSON file as the source of a Copy or a Lookup."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from labutils.errors import LabError
from labutils.factory.copying.parts import Part, SourceColumn
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.json_lines import JsonLinesSource
from labutils.loading.formats.json_text import is_unclosed_array, json_field, next_object
from labutils.loading.formats.text_files import text_chunks
from labutils.storage import types
from labutils.storage.connection import Connection
from labutils.storage.lake import LakeFile

_JSON_TYPES = (
    ({"BOOLEAN"}, types.BIT),
    ({"BIGINT", "UBIGINT"}, types.BIGINT),
    ({"BIGINT", "UBIGINT", "DOUBLE"}, types.FLOAT),
)


def part(connection: Connection, file: LakeFile, dialect: Dialect, draft: Path) -> Part | None:
    if lines := _as_lines(file, dialect):
        file, dialect = replace(file, local=draft.with_suffix(".jsonl")), Dialect(quote="", gzip=False)
        file.local.write_text(lines, encoding="utf-8", newline="")
    source = JsonLinesSource(file, dialect, draft)
    if not connection.rows(f"FROM {source.relation} LIMIT 1"):
        return None
    members = f"{source.relation} AS s, json_each(s.document) AS e"
    kinds = dict(connection.rows(f"SELECT e.key, list(DISTINCT e.type) FROM {members} GROUP BY 1"))
    columns = [_column(key, set(kinds[key]) - {"NULL"}) for key in source.keys]
    advice = "the file must hold one object on each line, or one array of objects."
    return Part(file, columns, source.relation, source.fault, source.locate, is_json=True, advice=advice)


def _column(key: str, kinds: set[str]) -> SourceColumn:
    type_ = next((type_ for fit, type_ in _JSON_TYPES if kinds and kinds <= fit), types.nvarchar())
    return SourceColumn(key, json_field("document", [key]), type_, bool(kinds & {"OBJECT", "ARRAY"}))


def _as_lines(file: LakeFile, dialect: Dialect) -> str | None:
    """JSON Lines for a file that holds an array, or objects of several lines. None for any other."""
    opening = next(text_chunks(file, dialect), "").lstrip()
    if not opening or re.match(r"\{[^\r\n]*\}[ \t]*(\r|\n|$)", opening):
        return None
    text = "".join(text_chunks(file, dialect))
    if is_unclosed_array(text):
        raise LabError(
            f"{file} ends before its array is closed.", hint="if it was cut short, upload it again."
        )
    try:
        return "\n".join(_objects(text)) + "\n"
    except (ValueError, RecursionError):
        return None  # read line by line, it will show where the fault is


def _objects(text: str) -> Iterator[str]:
    decoder, end = json.JSONDecoder(), 0
    while (start := next_object(text, end)) < len(text):
        _, end = decoder.raw_decode(text, start)
        yield re.sub(r"[\r\n]", " ", text[start:end])
