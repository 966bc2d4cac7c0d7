"""Temporary folders for labs and checks, which do not pile up when a program is killed.

A kernel is killed when its terminal is closed, or by nbval, and then removes nothing. So each program
keeps its folders in one that it holds a lock on, and removes those of programs that have ended.
"""

import atexit
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from filelock import FileLock

_PREFIX = "labutils-scratch-"
_LOCK = "lock"
_CLAIMED = "claimed"
"""Made once the lock is held, so that a folder which is just being made is not taken for a leftover."""

_at_exit = ExitStack()
atexit.register(_at_exit.close)  # on import, so that it runs after the folders' users have closed them


def new_folder() -> Path:
    """It goes when the program ends, at the latest."""
    return Path(mkdtemp(dir=_own_folder()))


@contextmanager
def folder() -> Iterator[Path]:
    remove = remover(made := new_folder())
    try:
        yield made
    finally:
        remove()


def remover(made: Path) -> Callable[[], None]:
    """It does nothing in a forked child, which runs its parent's cleanups as it exits."""
    owner = os.getpid()

    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(made, ignore_errors=True)

    return remove


def _own_folder() -> Path:
    if not _claim(gettempdir()).is_dir():  # the system clears out old temporary files
        _claim.cache_clear()
    return _claim(gettempdir())


@cache
def _claim(temporary: str) -> Path:
    for claimed in Path(temporary).glob(f"{_PREFIX}*/{_CLAIMED}"):
        _remove_if_left(claimed.parent)
    own = Path(mkdtemp(prefix=_PREFIX, dir=temporary))
    _at_exit.callback(_remove_if_left, own)
    _at_exit.enter_context(FileLock(own / _LOCK, thread_local=False))
    (own / _CLAIMED).touch()
    return own


def _remove_if_left(root: Path) -> None:
    with suppress(OSError):  # it is in use, or is another user's
        if root.is_symlink() or not root.is_dir():
            return
        with FileLock(root / _LOCK, blocking=False):
            for inner in filter(Path.is_dir, list(root.iterdir())):
                shutil.rmtree(inner)  # if this fails, the claim stays for a later try
        shutil.rmtree(root)
