"""Proposing a table's columns from all the values of a source."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from labutils.errors import LabError, counted, quoted
from labutils.loading.profiling import column_stats, fitting
from labutils.loading.profiling.column_stats import ColumnStats
from labutils.loading.profiling.spellings import Kind, Spelling, matches, spellings
from labutils.loading.source import ColumnMapping, Field, Source
from labutils.storage import types
from labutils.storage.connection import Connection
from labutils.storage.entries import Column, Database
from labutils.storage.types import Family, SqlType

_NOUNS = {Kind.NUMBER: "a number", Kind.MOMENT: "a date", Kind.TIME: "a time", Kind.FLAG: "true or false"}


@dataclass(frozen=True)
class Conventions:
    """How the source may write its values. The defaults allow only what COPY INTO can read."""

    decimal_marks: tuple[str | None, ...] = (None,)
    """With "." or "," come thousands marks and accountants' negatives. None is T-SQL's own spelling."""
    usual_mark: str | None = None
    """Settles a number such as 1.234 that has this mark, when nothing in the source does."""
    point_fields: frozenset[int] = frozenset()
    """Fields that are known to have a decimal point, whatever the others have."""
    date_orders: tuple[str, ...] = ("mdy", "dmy", "ymd")


@dataclass(frozen=True)
class Profile:
    column: Column
    is_empty: bool = False
    spelling: Spelling | None = None
    """How its text is read. None for text that stays text, and for a field that is not text."""
    convention: str | None = None
    """The decimal mark or date order, if reading the column depends on it."""
    whole_digits: int = 0
    """The most that any of its numbers has before the decimal mark."""
    note: str | None = None
    """Why it is text, if it looks like something else."""


class AmbiguousError(LabError):
    """A field can be read under several `choices` of decimal mark or date order, with different results."""

    def __init__(self, message: str, kind: Kind, choices: list[str]) -> None:
        super().__init__(message)
        self.kind = kind
        self.choices = choices


def text_mappings(names: Sequence[str]) -> list[ColumnMapping]:
    """Mappings with which to open a source whose types are not yet known."""
    return [ColumnMapping(Column(name, types.varchar()), number) for number, name in enumerate(names, 1)]


def profile(
    connection: Connection,
    source: Source,
    mappings: Sequence[ColumnMapping],
    database: Database,
    conventions: Conventions | None,
    keep_text: Collection[str] = (),
) -> list[Profile]:
    """A column of `database` for each mapping. With no `conventions`, text stays text."""
    profiler = _Profiler(connection, source, mappings, conventions, keep_text)
    return [profiler.profile(mapping, database) for mapping in mappings]


class _Profiler:
    def __init__(
        self,
        connection: Connection,
        source: Source,
        mappings: Sequence[ColumnMapping],
        conventions: Conventions | None,
        keep_text: Collection[str],
    ) -> None:
        self._connection = connection
        self._source = source
        self._conventions = conventions or Conventions()
        tried = spellings(conventions.decimal_marks, conventions.date_orders) if conventions else []
        texts = {
            mapping.field: raw.sql for mapping in mappings if (raw := source.field(mapping)).type.is_text
        }
        self._stats = column_stats.measure(connection, source, texts, tried)
        self._inferred = {
            mapping.field for mapping in mappings if tried and mapping.column.name not in keep_text
        }
        self._fits = {number: self._fitting(number) for number in self._inferred & set(texts)}

    def profile(self, mapping: ColumnMapping, database: Database) -> Profile:
        def column(type_: SqlType) -> Column:
            return Column(mapping.column.name, type_.collated(database.collation))

        raw = self._source.field(mapping)
        if not raw.type.is_text:
            return Profile(column(fitting.allowed(self._sized(raw), database)))
        found = self._stats[mapping.field]
        if fits := self._fits.get(mapping.field):
            spelling = self._choose(mapping, fits)
            if type_ := fitting.value_type(spelling.kind, found.tallies[spelling]):
                convention = spelling.convention if _depends_on_convention(found, spelling) else None
                digits = found.tallies[spelling].whole_digits
                return Profile(column(type_), spelling=spelling, convention=convention, whole_digits=digits)
        note = self._why_text(mapping, found) if mapping.field in self._inferred and found.count else None
        return Profile(column(fitting.text_type(found, database)), not found.count, note=note)

    def _fitting(self, field: int) -> list[Spelling]:
        """The spellings that read every value of a field."""
        found = self._stats[field]
        fits = [spelling for spelling, tally in found.tallies.items() if tally.count == found.count]
        return [s for s in fits if s.convention != "," or field not in self._conventions.point_fields]

    def _sized(self, raw: Field) -> SqlType:
        if raw.type.family is not Family.BINARY:
            return raw.type
        query = f"SELECT coalesce(max(octet_length({raw.sql})), 0) FROM {self._source.relation} AS source"
        return types.varbinary(fitting.round_length(self._connection.value(query)))

    def _choose(self, mapping: ColumnMapping, fits: list[Spelling]) -> Spelling:
        """One file has one way of writing, so its other fields can settle what this one leaves open."""
        kind, tallies = fits[0].kind, self._stats[mapping.field].tallies
        usual_mark, point_fields = self._conventions.usual_mark, self._conventions.point_fields
        if mapping.field in point_fields:
            return fits[0]
        others = [s for n, s in self._fits.items() if s and s[0].kind is kind and n not in point_fields]
        left = [spelling for spelling in fits if all(spelling in other for other in others)] or fits
        first = left[0]
        rival = next((s for s in left if tallies[s].fingerprint != tallies[first].fingerprint), None)
        if rival is None:
            return first
        if usual := [s for s in left if s.convention == usual_mark and not tallies[s].respelled]:
            return usual[0]
        x = self._source.field(mapping).sql
        value = self._first(mapping, f"{first.read(x)} <> {rival.read(x)}")
        what = "number" if kind is Kind.NUMBER else "date"
        raise AmbiguousError(
            f"{self._source.file}, column {mapping.column.name}: the {what} {value} can be read in more "
            "than one way, and no other value settles which.",
            kind,
            [spelling.convention for spelling in left if spelling.convention],
        )

    def _why_text(self, mapping: ColumnMapping, found: ColumnStats) -> str | None:
        name, x = mapping.column.name, self._source.field(mapping).sql
        best = max(found.tallies, key=lambda spelling: found.tallies[spelling].count)
        strays = found.count - found.tallies[best].count
        if not strays and not self._fits[mapping.field]:
            return f"{name} is text, because some of its numbers have a decimal comma and others a point."
        if not strays:
            return f"{name} is text, because its numbers have more than {types.MAX_PRECISION} digits."
        if strays * 2 > found.count and found.near_misses * 2 <= found.count:
            return None
        # Digits with a leading zero are a code, which needs no explaining.
        stray = f"{best.read(x)} IS NULL AND NOT {matches(x, r'0[0-9]+')}"
        if strays * 2 > found.count:
            stray += f" AND NOT {matches(x, '[+]?[0-9 ()-]+')}"
        if not (first := self._first(mapping, stray)):
            return None
        wanted = _NOUNS[best.kind] if strays < found.count else "a plain number or date"
        extent = f"{strays:,} of {counted(found.count, 'value')}"
        return f"{name} is text, because {first} is not {wanted} ({extent})."

    def _first(self, mapping: ColumnMapping, condition: str) -> str | None:
        """The first value that meets `condition` and its place, in words."""
        source, x = self._source, self._source.field(mapping).sql
        numbered = f'(SELECT row_number() OVER () AS "row number", * FROM {source.relation}) AS source'
        found = self._connection.rows(
            f'SELECT "row number", {x} FROM {numbered} '
            f"WHERE {source.fault} IS NULL AND {x} IS NOT NULL AND {condition} LIMIT 1"
        )
        if not found:
            return None
        [(ordinal, value)] = found
        place = source.locate({ordinal})[ordinal]
        return f"{quoted(value, 40)} on {place.unit} {place.number}"


def _depends_on_convention(found: ColumnStats, chosen: Spelling) -> bool:
    tally = found.tallies[chosen]
    if chosen.kind is Kind.NUMBER:
        return bool(tally.respelled)
    rivals = (other for spelling, other in found.tallies.items() if spelling.kind is chosen.kind)
    return any(other.fingerprint != tally.fingerprint for other in rivals)
