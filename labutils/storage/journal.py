"""Changing several lake files all together or not at all, even if the process is killed among them.

The files go into place after a note of how to take them back. In a transaction, the transaction then records
the note's name, so a note whose name was never recorded belongs to work that did not commit. Outside one, the
change stands once the note is removed. Files are only ever renamed, so a full disk cannot stop their return.

Other programs act on a Delta log at once, so an entry of one cannot be taken back. Such late files wait
beside the note until the transaction has committed, and then go into place, if need be after a kill. Their
versions are reserved before the commit, so that no other program can take one meanwhile.
"""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from labutils.errors import LabError, listed
from labutils.storage import disk
from labutils.storage.connection import ConflictError, Connection
from labutils.storage.delta import reservations
from labutils.storage.disk_names import meant, stored
from labutils.storage.sqltext import string

Changes = Mapping[Path, Path | None]
"""For each place in the lake, the draft that goes there, or None to delete what is there."""


class Journal:
    """Only the session whose turn it is to write may use it."""

    def __init__(self, connection: Connection, scratch: Path) -> None:
        """`connection` is in no transaction."""
        self._connection = connection
        self._workspace = scratch.parent
        self._folder = scratch / "journal"
        self._note = self._folder / "note.json"

    def put_in_place(self, changes: Changes, committer: Connection, late: Mapping[Path, Path]) -> None:
        """Make the changes as part of the committer's transaction. Call `settle` once that has ended.

        Those that are also in `late` are made only then, in that order.
        """
        self.settle()
        name = uuid4().hex
        self._connection.rows("DELETE FROM catalog.journal")
        committer.rows(f"INSERT INTO catalog.journal VALUES ({string(name)})")
        self._move({target: draft for target, draft in changes.items() if target not in late}, name, late)

    def reserve(self, late: Iterable[Path]) -> None:
        """The last step before the commit, since other programs cannot write to these tables after it."""
        for entry in filter(reservations.is_entry, late):
            try:
                is_ours = reservations.reserve(entry)
            except OSError as error:
                raise self._refusal([entry], "written", error) from None
            if not is_ours:
                message = f"another writer has just changed the Delta table {self._table_of(entry)}."
                raise ConflictError(f"write conflict: {message}", None)

    def apply(self, changes: Changes) -> None:
        """Make the changes now, whatever becomes of any open transaction. A lone deletion may be a folder."""
        self.settle()
        if list(changes.values()) == [None]:  # one deletion needs no note, so it works on a full disk
            self._delete(*changes)
            return
        try:
            self._move(changes, None, {})
            self._note.unlink()
        finally:
            self.settle()

    def settle(self) -> None:
        """Finish a change that stands, or take its files back. Safe to repeat if it is cut short."""
        if not self._folder.exists():
            return
        overtaken: list[str] = []
        if self._note.exists():
            note = json.loads(self._note.read_bytes())
            try:
                if self._committed(note["name"]):
                    overtaken = self._finish(note)
                else:
                    self._take_back(note)
                self._note.unlink()
            except OSError as error:
                raise disk.refusal(
                    f"the lake's files in {self._folder} could not be put in place", error
                ) from None
        shutil.rmtree(self._folder, ignore_errors=True)
        if overtaken:
            tables = listed(overtaken)
            message = f"another program changed {tables} during the last commit, whose rows it now lacks."
            raise LabError(message, hint="write those rows again. The rest of the transaction is committed.")

    def _move(self, changes: Changes, name: str | None, late: Mapping[Path, Path]) -> None:
        every = {**changes, **late}
        at_fault = list(every)
        try:
            self._folder.mkdir()
            folders = {
                folder for parent in {target.parent for target in every} for folder in _lacking(parent)
            }
            added = self._named(target for target in changes if not target.is_file())
            self._write(
                {
                    "name": name,
                    "targets": self._named(changes),
                    "added": added,
                    "folders": self._named(folders),
                    "late": self._named(late),
                    "entries": {
                        self._named([entry])[0]: reservations.predecessor(entry)
                        for entry in filter(reservations.is_entry, late)
                    },
                }
            )
            for number, (target, late_draft) in enumerate(late.items()):
                at_fault = [target]
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(late_draft, self._waiting(number))
            for number, (target, draft) in enumerate(changes.items()):
                at_fault = [target]
                if target.is_file():
                    target.replace(self._folder / str(number))
                if draft:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    draft.replace(target)
        except OSError as error:
            raise self._refusal(at_fault, "written" if every[at_fault[0]] else "deleted", error) from None

    def _delete(self, target: Path) -> None:
        try:
            if target.is_dir() and not target.is_symlink():  # one rename takes all of a folder's files
                shutil.rmtree(target.replace(self._folder.with_name(uuid4().hex)), ignore_errors=True)
            else:
                target.unlink(missing_ok=True)
        except OSError as error:
            raise self._refusal([target], "deleted", error) from None

    def _refusal(self, targets: list[Path], verb: str, error: OSError) -> LabError:
        files = listed(name.removeprefix("lake/") for name in self._named(targets))
        return disk.refusal(f"{files} could not be {verb}", error)

    def _named(self, paths: Iterable[Path]) -> list[str]:
        """Relative, since the workspace may be moved before it is next opened."""
        return [meant(path.relative_to(self._workspace).as_posix()) for path in paths]

    def _write(self, note: dict[str, Any]) -> None:
        unfinished = self._note.with_suffix(".draft")
        unfinished.write_text(json.dumps(note), encoding="utf-8")
        unfinished.replace(self._note)

    def _committed(self, name: str | None) -> bool:
        return (name,) in self._connection.rows("FROM catalog.journal")

    def _waiting(self, number: int) -> Path:
        return self._folder / f"late-{number}"

    def _table_of(self, entry: Path) -> str:
        return self._named([entry.parents[1]])[0].removeprefix("lake/")

    def _finish(self, note: dict[str, Any]) -> list[str]:
        """Put the late files in place. Gives the tables in which another program has come first."""
        waiting = {self._workspace / stored(n): self._waiting(i) for i, n in enumerate(note.get("late", ()))}
        overtaken = []
        for name, entry in self._in_lake(note.get("entries", ())).items():
            is_same_table = entry.parent.is_dir() and reservations.predecessor(entry) == note["entries"][name]
            if not (entry.is_dir() or is_same_table):
                continue  # the table has been deleted since, and our rows with it
            added = reservations.add(waiting.pop(entry), entry)
            if added is None:
                overtaken.append(self._table_of(entry))
            for target, draft in waiting.items() if added == entry else ():  # a checkpoint is of one version
                if target.parent == entry.parent and draft.exists():
                    draft.replace(target)
        return overtaken

    def _take_back(self, note: dict[str, Any]) -> None:
        formers = {name: self._folder / str(number) for number, name in enumerate(note["targets"])}
        if "added" not in note:  # labutils 0.1 copied every former file aside before it wrote its note
            note |= {
                "added": [name for name, former in formers.items() if not former.exists()],
                "folders": [],
            }
            self._write(note)
        for entry in self._in_lake(note.get("entries", ())).values():
            reservations.release(entry)
        for name, target in self._in_lake(formers).items():
            if formers[name].exists():
                formers[name].replace(target)
        for target in filter(Path.is_file, self._in_lake(note["added"]).values()):
            target.unlink()
        for folder in sorted(self._in_lake(note["folders"]).values(), reverse=True):
            with suppress(OSError):  # it was never made, or something else is in it
                folder.rmdir()

    def _in_lake(self, names: Iterable[str]) -> dict[str, Path]:
        lake, paths = self._workspace / "lake", {name: self._workspace / stored(name) for name in names}
        return {name: path for name, path in paths.items() if path.resolve().is_relative_to(lake.resolve())}


def _lacking(folder: Path) -> list[Path]:
    """Those of a folder and its parents that do not exist."""
    return [each for each in (folder, *folder.parents) if not each.exists()]
