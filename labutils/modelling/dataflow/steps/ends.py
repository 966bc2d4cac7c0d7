"""The steps at which a flow starts and ends."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from labutils.errors import LabError, counted, listed
from labutils.modelling.dataflow import fragments
from labutils.modelling.dataflow.steps.base import (
    SOME,
    Data,
    Expression,
    FlowStep,
    LakePath,
    Name,
    TableName,
    TypeName,
    WriteMode,
)

_FILE_ENDINGS = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


class Source(FlowStep):
    input_count = range(1)


class TableSource(Source):
    kind: Literal["table"] = "table"
    table: TableName


class QuerySource(Source):
    kind: Literal["query"] = "query"
    query: Annotated[str, AfterValidator(fragments.query)]
    database: str | None = None
    row_number: Name | None = Field(default=None, exclude=True)
    """A further column that numbers the rows as they are read. This and `copies` are never published."""
    copies: tuple[tuple[Name, Name], ...] = Field(default=(), exclude=True)
    """Further columns, each with the one that it repeats. They keep the database's collation."""


class FileSource(Source):
    kind: Literal["file"] = "file"
    path: LakePath
    types: tuple[tuple[Name, TypeName], ...] = ()
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    null_values: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    skip_rows: tuple[int, ...] | None = None
    pad_short_rows: bool = False
    keep_rows: tuple[int, ...] = ()
    year_cutoff: int | None = None
    json_path: str | None = None
    fill_merged: bool | None = None


class TextFormat(Data):
    """How delimited text is written. See `loading.formats.dialect.Dialect`."""

    separator: Annotated[str, SOME] = ","
    terminator: str | None = None
    quote: str = '"'
    escape: str = ""
    encoding: Literal["utf-8", "utf-16", "windows-1252"] = "utf-8"
    gzip: bool | None = None
    header: bool = True
    literal: bool = False
    keeps_empty_lines: bool = False
    quotes_all_text: bool = True


class TextSource(Source):
    """Delimited files that are read as they are described, with nothing inferred.

    An empty field is NULL, and a quoted empty one is empty text.
    """

    kind: Literal["text"] = "text"
    paths: Annotated[tuple[LakePath, ...], SOME]
    """Each a file, a folder or a wildcard."""
    format: TextFormat = TextFormat()
    skip_rows: int = 0
    """Above the header or, if there is none, the data."""
    columns: tuple[tuple[Name, TypeName], ...] = ()
    """In the order of the fields. With none, each field of the first file's first row is a text column."""
    by_name: bool = False
    """Whether a column takes the field with its name in each file's header, or NULL if there is none."""
    unnamed: tuple[str, int] = ("Column", 1)
    """How a field with no heading is named: the start of its name, and the number of the first field."""
    forgiving: bool = False
    """Whether extra fields are dropped and missing ones are NULL. Otherwise such a row fails the flow."""
    date_order: Literal["mdy", "dmy", "ymd"] = "mdy"
    row_number: Name | None = None
    """A further column that counts the rows of all the files, from 1."""
    file_name: Name | None = None
    """A further column with the path of the row's file, from its container on."""


class JsonSource(Source):
    """Files of JSON objects. Each key is a text column, in which a list or an object stays JSON."""

    kind: Literal["json"] = "json"
    paths: Annotated[tuple[LakePath, ...], SOME]
    format: TextFormat = TextFormat()
    """Only its encoding and compression count."""
    row_number: Name | None = None
    file_name: Name | None = None


class InlineRows(Source):
    kind: Literal["rows"] = "rows"
    columns: Annotated[tuple[tuple[Name, TypeName], ...], SOME]
    rows: tuple[tuple[Expression, ...], ...]

    @model_validator(mode="after")
    def _rows_are_whole(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise LabError(f"each row must have {counted(len(self.columns), 'value')}.")
        return self


class Destination(FlowStep):
    @property
    def outputs(self) -> tuple[str, ...]:
        return ()


class TableDestination(Destination):
    kind: Literal["to table"] = "to table"
    table: TableName
    mode: WriteMode = "append"
    key: tuple[Name, ...] = ()
    must_exist: bool = False
    writes_key: bool = True
    """Whether a row that is inserted takes its key along. If not, an IDENTITY column can fill it."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """Scripts that run in the table's database, just before and after it is written."""

    @model_validator(mode="after")
    def _key_fits_mode(self) -> Self:
        if self.mode == "upsert" and not self.key:
            raise LabError("an upsert must know which rows are the same.", hint="add key=.")
        if self.mode in ("replace", "recreate") and self.key:
            raise LabError(
                f'key= has no meaning with mode="{self.mode}".', hint='did you mean mode="upsert"?'
            )
        return self


class FileDestination(Destination):
    kind: Literal["to file"] = "to file"
    path: LakePath
    replace: bool = False
    format: TextFormat | Literal["parquet"] | None = None
    """None goes by the end of the name."""
    clears_folder: bool = False
    """Whether all that is in the file's folder is deleted first."""

    @property
    def file_format(self) -> str:
        if self.format:
            return "csv" if isinstance(self.format, TextFormat) else self.format
        return self.path.lower().removesuffix(".gz").rpartition(".")[2]

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if not (self.format or self.path.lower().endswith(_FILE_ENDINGS)):
            raise LabError(f"the file's name must end in {listed(_FILE_ENDINGS, 'or')}.")
        if self.replace and "*" in self.path:
            raise LabError("a * adds a numbered file on each run, so there is nothing to replace.")
        return self
