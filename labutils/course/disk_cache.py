"""Results that are slow to make, kept on disk for every kernel of one user.

An entry is one file, named after its key and all that could have shaped it: the code, the workbook's
data and the libraries. It is renamed into place whole and checked when it is read, so it needs no lock.
Whatever goes wrong, the result is simply made again.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from platformdirs import user_cache_path

from labutils.course import shipped

T = TypeVar("T")

FOLDER_VARIABLE = "LABUTILS_CACHE"
MOST_BYTES = 100 * 2**20
_SUFFIX = ".labutils-entry"
_SEAL_BYTES = sha256().digest_size


def cached(key: tuple[str | int, ...], make: Callable[[], T], keep: Callable[[T], bool] | None = None) -> T:
    """The value that `make` gave for this key before, or else gives now. `keep` says whether to store it."""
    if not (origin := _origin()):
        return make()
    name = sha256(repr((origin, key)).encode()).hexdigest() + _SUFFIX
    with suppress(OSError):
        found: T = pickle.loads(_read(name))
        return found
    value = make()
    if (keep is None or keep(value)) and _stamps() == _AS_IMPORTED:
        with suppress(OSError):
            _write(name, pickle.dumps(value))
    return value


def _folder() -> Path:
    folder = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("labutils", appauthor=False))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _require_private(folder.stat())
    return folder


def _require_private(status: os.stat_result) -> None:
    """To read a pickle is to run it, so nobody else may have written it. Windows guards a user's folders."""
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError("another user can write to the cache")


def _read(name: str) -> bytes:
    path = _folder() / name
    with path.open("rb") as file:
        _require_private(os.fstat(file.fileno()))
        seal, content = file.read(_SEAL_BYTES), file.read()
    if seal != _seal(name, content):
        raise OSError("the entry is damaged")
    with suppress(OSError):
        os.utime(path)  # the least recently used go first
    return content


def _write(name: str, content: bytes) -> None:
    folder = _folder()
    # A draft has the suffix too, so one that a killed process left is removed in its turn.
    with NamedTemporaryFile(dir=folder, suffix=_SUFFIX, delete=False) as draft:
        draft.write(_seal(name, content) + content)
    Path(draft.name).replace(folder / name)
    _trim(folder)


def _seal(name: str, content: bytes) -> bytes:
    return sha256(name.encode() + content).digest()


def _trim(folder: Path) -> None:
    entries, total = [], 0
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):  # another kernel is trimming too
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


@cache
def _origin() -> str | None:
    """A digest of all that results are made from, or None if that has changed under the running code."""
    digest = sha256(repr((sys.version, _libraries())).encode())
    try:
        for name, path in _inputs():
            digest.update(name.encode(errors="replace") + sha256(Path(path).read_bytes()).digest())
    except OSError:
        return None
    return digest.hexdigest() if _stamps() == _AS_IMPORTED else None


def _inputs() -> Iterator[tuple[str, str]]:
    """Each file's name and path. As text, since a Path costs more than the look at the file."""
    package = Path(__file__).parent.parent
    for root in (package, shipped.folder("data")):
        for folder, subfolders, files in os.walk(root):
            subfolders[:] = sorted(name for name in subfolders if name not in ("__pycache__", "_shipped"))
            below = folder.removeprefix(str(root))
            yield from ((f"{below}/{name}", f"{folder}/{name}") for name in sorted(files))


def _libraries() -> list[str]:
    """Each installed library and its version, as in duckdb-2.0.1.dist-info."""
    return sorted({found.name for entry in sys.path for found in Path(entry).glob("*.dist-info")})


def _stamps() -> object:
    """Changes with an edit or an upgrade, after which the files no longer describe the code in memory."""
    try:
        statuses = ((name, os.stat(path)) for name, path in _inputs())  # noqa: PTH116
        files = [(name, status.st_mtime_ns, status.st_size) for name, status in statuses]
        return files, _libraries()
    except OSError:
        return object()


_AS_IMPORTED = _stamps()
