"""The objects of a JSON file, as the source of a load."""

from collections.abc import Collection, Iterator
from pathlib import Path

from labutils.errors import LabError
from labutils.loading.formats import staging
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.json_records import CUT_SHORT, JsonRecord, json_records, one_on_each_line
from labutils.loading.formats.json_text import json_field
from labutils.loading.formats.records import records
from labutils.loading.formats.text_files import text_chunks
from labutils.loading.source import ColumnMapping, Field, Place
from labutils.storage.lake import LakeFile


class JsonLinesSource:
    fault = "fault"

    def __init__(self, file: LakeFile, dialect: Dialect, draft: Path, any_layout: bool = False) -> None:
        """With `any_layout`, the objects may be in an array, and each may take several lines."""
        self.file = file
        self.notes: list[str] = []
        self.keys: dict[str, bool] = {}
        """The objects' keys in order of appearance, each with whether it ever holds a string."""
        self._dialect = dialect
        self._any_layout = any_layout
        self.relation = staging.stage(map(self._row, self._records()), ["document", "fault"], draft)

    def field(self, mapping: ColumnMapping) -> Field:
        return json_field("document", mapping.steps)

    def locate(self, ordinals: Collection[int]) -> dict[int, Place]:
        found = enumerate(self._records(), 1)
        return {n: Place("line", record.line, record.text, "\n") for n, record in found if n in ordinals}

    def advise(self, place: Place, value: str | None) -> str | None:
        return "JSONL has one whole object on each line." if value is None else None

    def _records(self) -> Iterator[JsonRecord]:
        chunks = text_chunks(self.file, self._dialect)
        if self._any_layout:
            return json_records(chunks)
        lines = records(chunks, Dialect(quote=""))
        return one_on_each_line((line.line, line.text) for line in lines if not line.is_blank)

    def _row(self, record: JsonRecord) -> tuple[str | None, str | None]:
        if record.fault == CUT_SHORT:
            raise LabError(f"{self.file} {CUT_SHORT}.", hint="if it was cut short, upload it again.")
        for key, value in record.members.items():
            self.keys[key] = self.keys.get(key, False) or isinstance(value, str)
        return (None, record.fault) if record.fault else (record.text, None)
