"""Checking what a Python call is given, before it changes anything."""

import reprlib
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

from labutils.errors import LabError


def require(name: str, given: object, kind: Any, wanted: str) -> None:
    """`kind` is what isinstance takes, and `wanted` says the same in words, with an example."""
    if not isinstance(given, kind):
        raise refusal(name, given, wanted)


def refusal(name: str, given: object, wanted: str) -> LabError:
    # Text and bytes are not shown, since they may be a whole script, or a secret.
    shown = f"this {type(given).__name__}" if isinstance(given, str | bytes) else reprlib.repr(given)
    return LabError(f"{name} cannot be {shown}.", hint=f"give {wanted}.")


def text(name: str, given: object, example: str) -> str:
    if not isinstance(given, str):
        raise refusal(name, given, f"text, such as {example}")
    try:
        given.encode()
    except UnicodeEncodeError as error:
        raise LabError(f"{name} holds half of a character, at position {error.start + 1}.") from None
    return given


def local_path(name: str, given: object) -> Path:
    """A file or folder of this computer."""
    if not isinstance(given, str | PathLike) or not fsdecode(given) or "\0" in fsdecode(given):
        raise refusal(name, given, "a path on this computer, as text or as a Path")
    try:
        return Path(fsdecode(given)).expanduser()
    except RuntimeError:  # it starts with ~ and is nobody's home, as with the ~$ files of Excel
        return Path(fsdecode(given))
