"""`load_file`: "Load to tables" for a file on the learner's own computer."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

from labutils.ingest import reading
from labutils.ingest.options import Options
from labutils.ingest.report import LoadReport
from labutils.ingest.target import NewTable
from labutils.loading.load import load
from labutils.storage.conversion.rules import Rules
from labutils.storage.tables import Appender
from labutils.tsql.running import transactions
from labutils.workspace import Workspace


def load_file(
    ws: Workspace,
    local_file: str | PathLike[str],
    table: str,
    *,
    replace: bool = False,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    skip_rows: Collection[int] | None = None,
    pad_short_rows: bool = False,
    decimal: str | None = None,
    date_order: str | None = None,
    null_values: Collection[str] = (),
    text_columns: Collection[str] = (),
) -> LoadReport:
    """Make `table` from a CSV, TSV, Excel, Parquet or JSON Lines file, with columns that fit its values.

    It is all or nothing. Where the file can be read in two ways, a LabError names the keyword to pass.

    replace: replace a table of that name.
    separator, encoding, sheet: use this one, and do not look for it.
    header_row: the line or sheet row that names the columns, from 1, or 0 if none does.
    skip_rows: lines or sheet rows to leave out, such as totals.
    pad_short_rows: load NULL for the fields that a row lacks at its end.
    decimal: "." or ",".
    date_order: "mdy", "dmy" or "ymd".
    null_values: texts that mean NULL, such as "n/a". An empty field always does.
    text_columns: columns to keep as text, whatever they hold.
    """
    options = Options(
        separator=separator,
        encoding=encoding,
        sheet=sheet,
        header_row=header_row,
        skip_rows=skip_rows,
        pad_short_rows=pad_short_rows,
        decimal=decimal,
        date_order=date_order,
        null_values=null_values,
        text_columns=text_columns,
    )
    target, path = NewTable(ws.session, table, replace), Path(local_file).expanduser()
    with (
        transactions.python_call(ws.session),
        reading.planned(ws.store, target.database, path, path.name, options) as plan,
        ws.session.writing(),
    ):
        made = target.create([mapping.column for mapping in plan.mappings])
        into = Appender(ws.store, made, identity_block=1)
        loaded = load(ws.store, into, [plan.source], plan.mappings, Rules(from_file=True))
    return LoadReport(
        file=path.name,
        table=f"{made.database}.{made}",
        format=plan.file_format,
        rows=loaded.rows,
        columns={column.name: str(column.type) for column in made.columns},
        header_row=plan.header_row,
        notes=(*plan.notes, *loaded.notes),
        encoding=plan.encoding,
        separator=plan.separator,
        sheet=plan.sheet,
    )
