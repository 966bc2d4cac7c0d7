"""The files in a course's folder, apart from what tools and learners leave there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from labutils.storage.folder import DATA_FILE
from labutils.storage.my_files import MY_FILES

MANIFEST = "course.toml"
KEPT_COURSE = ".course"
"""In a learner's folder, the course that its labs are copies of."""
PROGRESS = "progress.json"

_STRAYS = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}
# A name such as shop.bak is a database's, and stays.
_BACKUP = re.compile(r".*~|#.*#|.*\.(sql|py|toml|ipynb|csv|md|txt|json)\.(bak|orig)", re.IGNORECASE)
_SIGNS_OF_ANOTHER_USE = {MANIFEST, KEPT_COURSE, PROGRESS, DATA_FILE, "pyvenv.cfg"}


class Stamp(NamedTuple):
    name: str
    size: int
    changed_at: float


def is_stray(name: str) -> bool:
    """Hidden files and checkpoints, Office's lock files, editors' backups and the like."""
    return name.startswith((".", "~$")) or name in _STRAYS or bool(_BACKUP.fullmatch(name))


def below(root: Path) -> list[str]:
    """Each file's path from `root`. Folders of labs, workspaces and other courses are left out."""
    return sorted(name for name, _ in _walk(root))


def stamps(root: Path) -> frozenset[Stamp]:
    """Changes whenever one of those files does."""
    return frozenset(
        # A copy may keep the time at which its original was written, but has a ctime of its own.
        Stamp(name, status.st_size, max(status.st_mtime, status.st_ctime))
        for name, status in _walk(root)
    )


def _walk(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    if prefix.count("/") == 1 and any(entry.name in _SIGNS_OF_ANOTHER_USE for entry in entries):
        return
    for entry in (entry for entry in entries if not is_stray(entry.name)):
        try:
            if entry.is_file():
                yield prefix + entry.name, entry.stat()
            elif entry.is_dir() and prefix + entry.name != MY_FILES:
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
        except OSError:
            continue  # an editor is replacing it
