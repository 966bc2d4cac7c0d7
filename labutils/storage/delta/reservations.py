"""Holding a Delta table's next version from just before our commit until its log entry is added.

A writer takes a version by making its entry, which fails if the name is in use. An empty folder of that name
therefore keeps other writers out, even after a kill, and readers pass over it since it is no file.
"""

import json
import os
from hashlib import sha256
from itertools import count
from pathlib import Path

_ONLY_ADDING = {"add", "commitInfo", "txn"}
_CHANGING_ROWS = {*_ONLY_ADDING, "remove", "cdc"}


def is_entry(path: Path) -> bool:
    return path.suffix == ".json" and path.stem.isdigit()


def reserve(entry: Path) -> bool:
    """False if another writer has that version."""
    try:
        entry.mkdir(exist_ok=True)
    except FileExistsError:
        return False
    return True


def release(entry: Path) -> None:
    if entry.is_dir():
        entry.rmdir()


def predecessor(entry: Path) -> str | None:
    """A digest of the entry before it, which tells its table from a later one in the same folder."""
    before = _numbered(entry, int(entry.stem) - 1)
    return sha256(before.read_bytes()).hexdigest() if before.is_file() else None


def add(draft: Path, entry: Path) -> Path | None:
    """Make the draft an entry of the log, once however often this is called. Gives the entry.

    No system can swap a folder for a file in one step. If a writer comes between the two, the draft takes the
    next free version, unless their changes conflict.
    """
    ours = draft.read_bytes()
    release(entry)
    for version in count(int(entry.stem)):
        place = _numbered(entry, version)
        try:
            os.link(draft, place)  # unlike a rename, it cannot replace their entry
        except FileExistsError:
            if (theirs := place.read_bytes()) == ours:
                return place
            if _conflict(ours, theirs):
                break
        else:
            if place != entry:
                place.touch()  # time travel goes by the times of the entries
            return place
    return None


def _numbered(entry: Path, version: int) -> Path:
    return entry.with_name(f"{version:020}.json")


def _conflict(*commits: bytes) -> bool:
    """An append can come before or after any other change that leaves the table's definition alone."""
    actions = [{name for line in each.splitlines() if line for name in json.loads(line)} for each in commits]
    return not (all(a <= _CHANGING_ROWS for a in actions) and any(a <= _ONLY_ADDING for a in actions))
