"""The rows of one or more grids with the same columns, as the source of a load."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path

from labutils.errors import LabError, quoted
from labutils.ingest.body import Body
from labutils.ingest.options import Options
from labutils.loading.formats import staging
from labutils.loading.profiling.profile import Profile
from labutils.loading.source import NO_FAULT, ColumnMapping, Field, Place, UsualField
from labutils.storage.connection import Connection
from labutils.storage.conversion.convert import attempt
from labutils.storage.conversion.rules import Rules
from labutils.storage.lake import LakeFile
from labutils.storage.sqltext import string
from labutils.storage.types import varchar


class GridSource:
    """Values lose the spaces round them, and an empty one is NULL."""

    fault = NO_FAULT

    def __init__(
        self, file: LakeFile, bodies: Sequence[Body], options: Options, drafts: Iterator[Path]
    ) -> None:
        """`file` is what messages call the grids together."""
        self.file = file
        self.notes: list[str] = []
        self.profiles: dict[int, Profile] = {}
        """For each field that is not to stay as it is written, by its number."""
        self.trims_text = True
        """If not, a field that fills a text column stays as it is written."""
        self._bodies = bodies
        self._options = options
        names = [f"f{number}" for number in range(1, len(bodies[0].header.labels) + 1)]
        calls = []
        for call, run in groupby(bodies, lambda body: body.as_csv(next(drafts))):
            rows = chain.from_iterable(body.regular_rows() for body in run)
            calls.append(call or staging.stage(rows, names, next(drafts)))
        together = " UNION ALL ".join(f"SELECT {', '.join(names)} FROM {call}" for call in calls)
        both = ", ".join(f"{name} AS written_{name}, {_trimmed(name)} AS {name}" for name in names)
        self.relation = f"(SELECT {both} FROM ({together}))"

    def field(self, mapping: ColumnMapping) -> Field:
        trimmed, profile = f"f{mapping.field}", self.profiles.get(mapping.field)
        is_as_written = mapping.column.type.is_text and not (self.trims_text or profile)
        sql = f"written_{trimmed}" if is_as_written else trimmed
        if nulls := ", ".join(map(string, self._options.null_values)):
            sql = f"CASE WHEN coalesce({trimmed}, '') NOT IN ({nulls}) THEN {sql} END"
        if not (profile and profile.spelling):
            return Field(sql, varchar())
        if profile.is_usual and profile.column.type == mapping.column.type:
            return UsualField(sql, varchar())
        return Field(profile.spelling.read(sql), profile.spelling.type)

    def locate(self, ordinals: Collection[int]) -> dict[int, Place]:
        places, before = {}, 0
        for body in self._bodies:
            own = {ordinal - before for ordinal in ordinals if before < ordinal <= before + body.count}
            for ordinal, row in body.locate(own).items() if own else ():
                is_one_of_several = len(self._bodies) > 1
                unit = f"{body.grid.file}, {row.unit}" if is_one_of_several else row.unit
                places[before + ordinal] = row._replace(unit=unit)
            before += body.count
        return places

    def refuse_respelled(self, connection: Connection, mapping: ColumnMapping) -> None:
        """Refuse a value that would not come back as it is written, from the column's type to text."""
        (sql, type_), column = self.field(mapping), mapping.column
        if column.type.is_text:
            return
        back = attempt(
            attempt(sql, type_, column.type, Rules(from_file=True)), column.type, varchar(), Rules()
        )
        both = (
            f"SELECT row_number() OVER () AS n, f{mapping.field} AS was, {back} AS back FROM {self.relation}"
        )
        for ordinal, was, now in connection.rows(f"FROM ({both}) WHERE was <> back LIMIT 1"):
            place = self.locate({ordinal})[ordinal]
            raise LabError(
                f"{self.file}, {place.unit} {place.number}: {quoted(was)} would reach a text column as "
                f"{quoted(now)}, because the flow also uses {column.name} as {column.type}.",
                hint=f'pass types={{"{column.name}": "VARCHAR(50)"}} to keep it as it is written, and '
                f"CAST it where the flow needs its value. To accept the change, give it {column.type} there.",
            )

    def advise(self, place: Place, value: str | None) -> str | None:
        return f"keep the column as text with text_columns=, or pass skip_rows=[{place.number}]."


def _trimmed(x: str) -> str:
    # Most values have no space to lose, and looking is quicker than trimming.
    is_untidy = f"prefix({x}, ' ') OR suffix({x}, ' ') OR {x} = ''"
    return f"CASE WHEN {is_untidy} THEN nullif(trim({x}, ' '), '') ELSE {x} END"
