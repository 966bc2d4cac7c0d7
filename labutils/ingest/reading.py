"""The one way in for a file whose format and columns have to be worked out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from labutils.ingest import formats, plan
from labutils.ingest.grid import OwnFile
from labutils.ingest.options import Options
from labutils.loading.formats import parquet
from labutils.storage.entries import Database
from labutils.storage.locations import Location
from labutils.storage.store import Store


@contextmanager
def planned(
    store: Store,
    database: Database,
    path: Path,
    name: str,
    options: Options,
    *,
    known_text: Collection[str] = (),
    trims_text: bool = True,
) -> Iterator[plan.FilePlan]:
    """How to load the file into `database`. The plan's source can be read until the block ends.

    name: what messages call the file.
    known_text: like the option `text_columns`, but allowed for a format that has its own types.
    trims_text: whether text loses the spaces round it, as numbers and dates always do.
    """
    data = formats.read_bytes(path)
    # DuckDB may read only inside the workspace, so it is given an unpacked copy there.
    with TemporaryDirectory(dir=store.scratch) as drafts:
        file = OwnFile(Location("local"), Path(drafts, "file"), name)
        if formats.is_parquet(data):
            options.require_meaningful("Parquet")
            file.local.write_bytes(data)
            with parquet.blaming_damage(store, [file]):
                yield plan.for_parquet(store.connection, file, database)
        else:
            file_format, grid = formats.as_grid(file, data, options)
            options.require_meaningful(file_format)
            options = replace(options, text_columns=[*known_text, *options.text_columns])
            yield plan.for_grid(store.connection, file_format, grid, database, options, trims_text)
