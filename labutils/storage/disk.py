"""The errors for a disk that is full, or that refuses a file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from labutils.errors import LabError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MAKE_ROOM = "free some space on the disk that holds the workspace, and try again."


def full(text: str) -> LabError | None:
    """The error for a library's message, if that tells of a full disk."""
    reason = next((reason for reason in map(os.strerror, _FULL) if reason in text), None)
    return LabError(f"the disk is full ({reason}).", hint=_MAKE_ROOM) if reason else None


def refusal(what: str, error: OSError) -> LabError:
    """`what` is a clause such as "data/a.csv could not be written"."""
    if no_room := full(_reason(error)):
        return LabError(f"{what}: {no_room.message}", hint=no_room.hint)
    return LabError(f"{what}: {_reason(error)}.")


@contextmanager
def reporting_full() -> Iterator[None]:
    """For work that writes scratch files. Any other OSError may be the caller's own, and passes through."""
    try:
        yield
    except OSError as error:
        if no_room := full(_reason(error)):
            raise no_room from None
        raise


def _reason(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)
