"""Making one session's transaction everyone's: its rows, its catalog entries and its lake files together."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from labutils.storage import committed, conflicts
from labutils.storage.catalog import Catalog
from labutils.storage.connection import ConflictError, Connection
from labutils.storage.entries import Table
from labutils.storage.folder import OpenFolder
from labutils.storage.lake import Lake
from labutils.storage.turns import Access
from labutils.storage.writing import retention


class Publication(NamedTuple):
    """The drafts of the files that a transaction's rows become."""

    late: Mapping[Path, Path]
    """Those that may appear only after the commit, by the place where each belongs."""
    entries: Callable[[], committed.EntryChanges]
    """Called once the others are in place."""


Publisher = Callable[[], Publication]


def begin(folder: OpenFolder, connection: Connection, catalog: Catalog) -> None:
    """Open a transaction whose rows and catalog are those of one moment."""
    with connection.uninterrupted(), folder.commit_lock:
        connection.rows("BEGIN")
        catalog.began()


@contextmanager
def committing(
    folder: OpenFolder, connection: Connection, catalog: Catalog, lake: Lake, publisher: Publisher | None
) -> Iterator[None]:
    """Commit, and then run the block before any interrupt. If this fails, the caller must roll back."""
    with ExitStack() as end:
        if lake.pending() or catalog.written or catalog.stamp or catalog.shared_changes():
            end.enter_context(folder.turn(connection))
            folder.counters.save()  # first, so that no crash lets a stored value be given out again
        latest = folder.committed.latest
        changes = conflicts.resolved(catalog, connection, folder)
        published = publisher() if publisher else Publication({}, dict)
        files = lake.changes()
        if files and (taken := lake.changed_by_others()):
            raise ConflictError(f"write conflict: another session also changed the file {taken[0]}.", None)
        if files or _replaces_a_table(changes, latest):
            end.enter_context(folder.turn(connection, Access.REPLACING))
        end.enter_context(connection.uninterrupted())
        if files:
            end.callback(folder.journal.settle)
            folder.journal.put_in_place(files, connection, published.late)
            changes = {**changes, **published.entries()}
        for statement in committed.saving(changes, catalog.snapshot, latest):
            connection.rows(statement)
        retention.record_commit(folder, connection, catalog)
        with folder.commit_lock:
            folder.journal.reserve(published.late)
            connection.commit()
            folder.committed.publish(changes, catalog.written)
        catalog.committed()
        yield


def _replaces_a_table(changes: committed.EntryChanges, latest: committed.Snapshot) -> bool:
    olds = ((latest.entries.get(key), new) for key, new in changes.items())
    return any(isinstance(old, Table) and committed.redefines(old, new) for old, new in olds)
