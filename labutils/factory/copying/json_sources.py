"""A JSON file as the source of a Copy or a Lookup."""

from pathlib import Path

from labutils.factory.copying.parts import Part, SourceColumn
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.json_lines import JsonLinesSource
from labutils.loading.formats.json_text import json_field
from labutils.storage import types
from labutils.storage.connection import Connection
from labutils.storage.lake import LakeFile

_JSON_TYPES = (
    ({"BOOLEAN"}, types.BIT),
    ({"BIGINT", "UBIGINT"}, types.BIGINT),
    ({"BIGINT", "UBIGINT", "DOUBLE"}, types.FLOAT),
)


def part(connection: Connection, file: LakeFile, dialect: Dialect, draft: Path) -> Part | None:
    source = JsonLinesSource(file, dialect, draft, any_layout=True)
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
