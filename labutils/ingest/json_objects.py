"""JSON as a grid: a row for each object, and a column for each key that any of them has."""

import json
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from labutils.errors import LabError, listed, quoted
from labutils.ingest.decoding import UTF8
from labutils.ingest.grid import Grid, spooled, with_mark
from labutils.ingest.options import Options
from labutils.loading.formats.cells import stored_number, stored_text
from labutils.loading.formats.json_records import CUT_SHORT, JsonRecord, json_records
from labutils.loading.formats.text_files import text_chunks
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile
from labutils.storage.tables import MOST_COLUMNS

_TOP = "$"
_DEEPEST_LIST = 5


def read(file: LakeFile, options: Options, draft: Path) -> Grid:
    names: dict[str, None] = {}

    def rows() -> Iterator[Place]:
        for place, members in _objects(file, options):
            if options.skips(place):
                yield place
                continue
            names.update(dict.fromkeys(members))
            if len(names) > MOST_COLUMNS:
                message = f"{file} has too many keys: a table can have at most {MOST_COLUMNS:,} columns."
                raise LabError(message, 1702)
            yield Place(place.unit, place.number, fields=tuple(_text(members.get(n), options) for n in names))

    try:
        reader = spooled(rows(), draft)
    except RecursionError:
        raise LabError(f"{file} has a value that is nested too deeply.") from None
    return Grid(file, partial(reader, len(names)), list(names))


def _objects(file: LakeFile, options: Options) -> Iterator[tuple[Place, dict[str, Any]]]:
    if options.json_path not in (None, _TOP):
        found = (item for record in _records(file, Options()) for item in _at_path(file, record, options))
        yield from ((Place("item", n, _as_json(item)[:200]), item) for n, item in enumerate(found, 1))
        return
    records = _records(file, options)
    first = list(islice(records, 2))
    if len(first) == 1 and options.json_path is None and _is_one_document(file):
        _refuse_wrapper(file, first[0])
    yield from ((Place("line", record.line, record.text), record.members) for record in chain(first, records))


def _records(file: LakeFile, options: Options) -> Iterator[JsonRecord]:
    is_skipped = False
    for record in json_records(text_chunks(file, UTF8)):
        if record.fault == CUT_SHORT:
            if options.checks_rows and not is_skipped:
                hint = "if it was cut short, fetch it again, or pass skip_rows=[] to load what is there."
                raise LabError(f"{file} {CUT_SHORT}.", hint=hint)
            return
        is_skipped = record.line in options.skipped
        if record.fault and not is_skipped:
            message = f"{file}, line {record.line}: {quoted(record.text)} {record.fault}."
            raise LabError(message, hint=f"fix the line, or pass skip_rows=[{record.line}].")
        yield record


def _is_one_document(file: LakeFile) -> bool:
    """An array, or a file that is named as JSON Lines, says that its objects are the rows."""
    is_lines = str(file).lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    return not is_lines and next(text_chunks(file, UTF8)).lstrip().startswith("{")


def _refuse_wrapper(file: LakeFile, record: JsonRecord) -> None:
    """One object would load as one row, however many rows it holds."""
    start = f"{file}, line {record.line}: the file is one object"
    as_one_row = f'json_path="{_TOP}" to load the object as one row.'
    if lists := dict(_lists_of_objects(record.members)):
        longest = max(lists, key=lists.__getitem__)
        message = f"{start}, which holds a list of objects in {listed(lists)}."
        raise LabError(message, hint=f'pass json_path="{longest}" to load those as the rows, or {as_one_row}')
    values = list(record.members.values())
    is_nested = [isinstance(value, list | dict) for value in values]
    has_rows = any(isinstance(value, list) and value and isinstance(value[0], list) for value in values)
    if has_rows or (values and all(is_nested)):
        hint = f'save it as a list of objects (in pandas, orient="records"), or pass {as_one_row}'
        raise LabError(f"{start}, whose members hold what look like rows or columns.", hint=hint)


def _lists_of_objects(members: dict[str, Any], depth: int = _DEEPEST_LIST) -> Iterator[tuple[str, int]]:
    """The path and the length of each."""
    for key, value in members.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield key, len(value)
        elif isinstance(value, dict) and depth:
            yield from ((f"{key}.{path}", length) for path, length in _lists_of_objects(value, depth - 1))


def _at_path(file: LakeFile, record: JsonRecord, options: Options) -> list[dict[str, Any]]:
    value: Any = record.members
    rest = (options.json_path or "").removeprefix(f"{_TOP}.")
    while isinstance(value, dict) and rest:
        key, _, rest = (rest, "", "") if rest in value else rest.partition(".")
        value = value.get(key)
    if rest or not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        paths = listed(path for path, _ in _lists_of_objects(record.members))
        message = f"{file}, line {record.line}: there is no list of objects at {options.json_path}."
        raise LabError(message, hint=f"json_path can be {paths}." if paths else "leave json_path out.")
    return value


def _text(value: object, options: Options) -> str | None:
    match value:
        case None:
            return None
        case str():
            return stored_text(value)
        case Decimal():
            return with_mark(stored_number(value), options.decimal)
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
            return str(stored_number(value))
        case _:
            return str(value) if type(value) is int else json.dumps(value, ensure_ascii=False)
