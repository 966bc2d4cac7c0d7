"""From a file to everything that its load needs: a source, and a typed column for each field."""

import re
from dataclasses import dataclass

from labutils.errors import LabError, counted, listed
from labutils.ingest import header
from labutils.ingest.grid import Grid, OwnFile
from labutils.ingest.grid_source import GridSource
from labutils.ingest.options import DATE_ORDERS, DECIMAL_MARKS, Options
from labutils.loading.formats import parquet
from labutils.loading.profiling.profile import AmbiguousError, Conventions, Profile, profile, text_mappings
from labutils.loading.profiling.spellings import Kind
from labutils.loading.source import ColumnMapping, Source
from labutils.storage.connection import Connection
from labutils.storage.entries import Database
from labutils.storage.tables import MOST_COLUMNS

_DIGITS_OF_A_DAY_NUMBER = 5
_NAMES_A_DATE = re.compile(r"Date|(?i:(?<![a-z])dat(e|um))")
_MEANINGS = {
    ".": "a decimal point (1,234.5)",
    ",": "a decimal comma (1.234,5)",
    "mdy": "the month first",
    "dmy": "the day first",
    "ymd": "the year first",
}


@dataclass(frozen=True)
class FilePlan:
    file_format: str
    source: Source
    mappings: list[ColumnMapping]
    notes: list[str]
    header_row: int | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    empty_columns: frozenset[str] = frozenset()
    """Those that are text only because they have no value to judge by."""


def for_parquet(connection: Connection, file: OwnFile, database: Database) -> FilePlan:
    labels = [column.name for column in parquet.describe(connection, file)]
    names = header.column_names(labels)
    mappings = text_mappings(names)
    source = parquet.ParquetSource(
        connection, file, mappings, by_name=False, by_field_number=True, nested=True
    )
    profiles = profile(connection, source, mappings, database, None)
    typed = [ColumnMapping(found.column, number) for number, found in enumerate(profiles, 1)]
    return FilePlan("Parquet", source, typed, header.renamings(labels, names))


def for_grid(
    connection: Connection,
    file_format: str,
    grid: Grid,
    database: Database,
    options: Options,
    trims_text: bool,
) -> FilePlan:
    head = header.find(grid, options)
    if len(head.labels) > MOST_COLUMNS:
        width = counted(len(head.labels), "column")
        raise LabError(f"{grid.file} has {width}, and a table can have at most {MOST_COLUMNS:,}.", 1702)
    names = header.column_names(head.labels)
    if unknown := [name for name in options.text_columns if name not in names]:
        raise LabError(f"{grid.file} has no column called {unknown[0]}.", hint=f"it has {listed(names)}.")
    source = GridSource(grid, head, options, grid.file.local.with_name("rows"))
    if options.skip_rows is None and grid.names is None:
        source.refuse_total(connection)
    try:
        conventions = _conventions(grid, options)
        profiles = profile(
            connection, source, text_mappings(names), database, conventions, options.text_columns
        )
    except AmbiguousError as error:
        raise LabError(error.message, hint=_how_to_settle(error)) from None
    source.spellings = {n: found.spelling for n, found in enumerate(profiles, 1) if found.spelling}
    # A separator at the end of each row, or a margin in a sheet, makes a column with no name and no values.
    mappings = [
        ColumnMapping(p.column, n) for n, p in enumerate(profiles, 1) if head.labels[n - 1] or not p.is_empty
    ]
    if not mappings:
        raise LabError(f"{grid.file} is empty.")
    if not trims_text:
        source.trims_text = False
        mappings = _resized(connection, source, mappings, database)
    notes = [*grid.notes, *head.notes, *header.renamings(head.labels, names), *_notes(profiles)]
    return FilePlan(
        file_format,
        source,
        mappings,
        notes,
        header_row=head.line if grid.names is None else None,
        encoding=grid.encoding,
        separator=grid.dialect.separator if grid.dialect else None,
        sheet=grid.sheet,
        empty_columns=frozenset(found.column.name for found in profiles if found.is_empty),
    )


def _resized(
    connection: Connection, source: Source, mappings: list[ColumnMapping], database: Database
) -> list[ColumnMapping]:
    """The mappings, with text columns that are wide enough for the source's values as they now are."""
    texts = [mapping for mapping in mappings if mapping.column.type.is_text]
    profiles = profile(connection, source, texts, database, None) if texts else []
    columns = {mapping.field: found.column for mapping, found in zip(texts, profiles, strict=True)}
    return [ColumnMapping(columns.get(mapping.field, mapping.column), mapping.field) for mapping in mappings]


def _conventions(grid: Grid, options: Options) -> Conventions:
    # JSON, and a file whose fields are separated by commas, nearly always have decimal points.
    points_are_usual = grid.dialect.separator == "," if grid.dialect else grid.sheet is None
    return Conventions(
        decimal_marks=(options.decimal,) if options.decimal else DECIMAL_MARKS,
        usual_mark="." if points_are_usual else None,
        point_fields=frozenset() if options.decimal else grid.fields_with_stored_numbers(),
        date_orders=(options.date_order,) if options.date_order else DATE_ORDERS,
    )


def _how_to_settle(error: AmbiguousError) -> str:
    option = "decimal" if error.kind is Kind.NUMBER else "date_order"
    choices = (f'{option}="{choice}" for {_MEANINGS[choice]}' for choice in error.choices[:2])
    return f"pass {listed(choices, 'or')}."


def _notes(profiles: list[Profile]) -> list[str]:
    notes = [
        f"Read {listed(names)} with {meaning}."
        for convention, meaning in _MEANINGS.items()
        if (names := [found.column.name for found in profiles if found.convention == convention])
    ]
    if doubts := [found.note for found in profiles if found.note]:
        notes += [*doubts, "If that is wrong, null_values=, skip_rows=, decimal= or date_order= may fix it."]
    return notes + [
        f"{found.column.name} may hold Excel's day numbers. If so, DATEADD(DAY, [{found.column.name}], "
        "'1899-12-30') gives the dates."
        for found in profiles
        if found.whole_digits == _DIGITS_OF_A_DAY_NUMBER and _NAMES_A_DATE.search(found.column.name)
    ]
