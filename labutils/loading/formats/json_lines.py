"""A file with one JSON object on each line, as the source of a load."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from labutils.loading.formats import staging
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.json_text import json_field
from labutils.loading.formats.records import Record, records
from labutils.loading.formats.text_files import text_chunks
from labutils.loading.source import ColumnMapping, Field, Place
from labutils.storage.lake import LakeFile


class JsonLinesSource:
    fault = "fault"

    def __init__(self, file: LakeFile, dialect: Dialect, draft: Path) -> None:
        self.file = file
        self.notes: list[str] = []
        self.keys: dict[str, bool] = {}
        """The objects' keys in order of appearance, each with whether it ever holds a string."""
        self._dialect = dialect
        self.relation = staging.stage(map(self._checked, self._lines()), ["document", "fault"], draft)

    def field(self, mapping: ColumnMapping) -> Field:
        return json_field("document", mapping.steps)

    def locate(self, ordinals: Collection[int]) -> dict[int, Place]:
        return {n: line.place._replace(fields=()) for n, line in enumerate(self._lines(), 1) if n in ordinals}

    def advise(self, place: Place, value: str | None) -> str | None:
        return "JSONL has one whole object on each line." if value is None else None

    def _lines(self) -> Iterator[Record]:
        lines = records(text_chunks(self.file, self._dialect), Dialect(quote=""))
        return (line for line in lines if not line.is_blank)

    def _checked(self, line: Record) -> tuple[str | None, str | None]:
        try:
            document = json.loads(line.text)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            return None, "is not a JSON object"
        for key, value in document.items():
            self.keys[key] = self.keys.get(key, False) or isinstance(value, str)
        return line.text, None
