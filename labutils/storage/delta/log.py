"""The latest version of a Delta table, from its log: the columns, the live files and the deleted rows.

A folder also holds the files of older versions and of failed writes, so only the log says what to read.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq

from labutils.errors import LabError, Unsupported, quoted
from labutils.storage import disk
from labutils.storage.delta.types import DeltaColumn
from labutils.storage.disk_names import for_engine, stored
from labutils.storage.lake import Lake
from labutils.storage.locations import Location

if TYPE_CHECKING:
    from deltalake import DeltaTable

LOG = "_delta_log"
V2_CHECKPOINT = "v2Checkpoint"
_UNUSABLE_IN_PATHS = re.compile(r"[\[\]^|\\\x00-\x1f]|%[0-9A-Fa-f]{2}")
_FACTS_OF_FILES = ("path", "modification_time", "partition", "deletion_vector")
_V2_CHECKPOINT_NAME = re.compile(r"_sidecars|\d+\.checkpoint\.[0-9a-f-]{36}\.\w+")

Reader = Callable[[Location, str], None]
"""Refuses a table for a feature, which has its name in Delta's protocol, unless it can read that."""
Drafted = Mapping[Path, Path]
"""The files that a commit is about to add to a log, by the place where each belongs."""
NO_DRAFTS: Drafted = {}


@dataclass(frozen=True)
class DataFile:
    path: Path
    partition: Mapping[str, object]
    kept: pa.BooleanArray | None = None
    """With a deletion vector, whether each row is still in the table. Those past its end are."""


@dataclass(frozen=True)
class Version:
    folder: Location
    columns: tuple[DeltaColumn, ...]
    partitioned_by: tuple[str, ...]
    maps_names: bool
    files: tuple[DataFile, ...]
    """Oldest first."""

    def name_in_files(self, column: DeltaColumn) -> str:
        physical: str = column.metadata.get("delta.columnMapping.physicalName", column.name)
        return physical if self.maps_names else column.name


def is_table(folder: Path) -> bool:
    return any(path.suffix in (".json", ".parquet") for path in entries(folder))


def entries(folder: Path) -> list[Path]:
    """What its log holds, in name order. A version that is only reserved is not there yet."""
    try:
        with os.scandir(folder / LOG) as found:
            return sorted(Path(each) for each in found if not (each.name.endswith(".json") and each.is_dir()))
    except (FileNotFoundError, NotADirectoryError):
        return []


def latest(
    lake: Lake,
    folder: Location,
    reader: Reader,
    as_of: int | datetime | None = None,
    drafted: Drafted = NO_DRAFTS,
) -> Version:
    """`as_of` is the number of an older version, or a time in UTC."""
    from deltalake import DeltaTable

    local = lake.local(folder)
    with translating(f"the Delta table {folder} cannot be read"), ExitStack() as end:
        _check_log(folder, local, reader)
        opened = local if _can_open(local) and not drafted else end.enter_context(copy_of_log(local, None))
        for target, draft in drafted.items():
            (opened / LOG).mkdir(exist_ok=True)
            shutil.copyfile(draft, opened / LOG / target.name)
        table = DeltaTable(for_engine(opened))
        if as_of is not None:
            _go_back(table, folder, opened, as_of)
        mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
        for feature in _features(table, mapping):
            reader(folder, feature)
        fields = json.loads(table.schema().to_json())["fields"]
        partitioned_by = tuple(table.metadata().partition_columns)
        if any(f["type"] == "binary" and f["name"] in partitioned_by for f in fields):
            raise Unsupported(
                f"a binary partition column, which {folder} has"
            )  # deltalake misreads its bytes
        return Version(
            folder,
            tuple(DeltaColumn(f["name"], f["type"], f["nullable"], f["metadata"]) for f in fields),
            partitioned_by,
            mapping != "none",
            tuple(_files(table, folder, local, opened)),
        )


def _go_back(table: "DeltaTable", folder: Location, opened: Path, as_of: int | datetime) -> None:
    if isinstance(as_of, int):
        if as_of > table.version():
            raise LabError(f"{folder} has no version {as_of}: its latest is {table.version()}.")
        table.load_as_version(as_of)
        return
    table.load_as_version(moment := as_of.replace(tzinfo=as_of.tzinfo or UTC))
    # For a time before them all, deltalake gives the first version. It goes by the times of the log's files.
    entry = opened / LOG / f"{table.version():020}.json"
    if (written := datetime.fromtimestamp(entry.stat().st_mtime, UTC)) - moment >= timedelta(milliseconds=1):
        message = f"{folder} has no version that old: its first is from {written:%Y-%m-%d %H:%M:%S} UTC."
        raise LabError(message, hint="a version's time is the computer's, and not the simulated clock's.")


@contextmanager
def copy_of_log(local: Path, scratch: Path | None) -> Iterator[Path]:
    """A temporary folder with a table's log and none of its data, at a path that deltalake can open."""
    with TemporaryDirectory(dir=scratch if scratch and _can_open(scratch) else None) as made:
        require_openable(copy := Path(made).resolve())
        if held := entries(local):

            def not_held(folder: str, names: list[str]) -> set[str]:
                return set(names) - {path.name for path in held} if Path(folder) == local / LOG else set()

            shutil.copytree(local / LOG, copy / LOG, symlinks=True, ignore=not_held)
        yield copy


def require_openable(path: Path) -> None:
    """At such a path deltalake panics, or commits a write and then reports that it failed."""
    if found := _UNUSABLE_IN_PATHS.search(for_engine(real := path.resolve())):
        hint = "close the workspace and rename that folder, with no [ ] ^ | or % in its name."
        raise LabError(
            f"deltalake cannot open {real}, since the path has {quoted(found[0])} in it.", hint=hint
        )


def _can_open(path: Path) -> bool:
    return not _UNUSABLE_IN_PATHS.search(for_engine(path.resolve()))


@contextmanager
def translating(what: str) -> Iterator[None]:
    """deltalake raises plain Exception as well as its own errors, and a Rust panic is not even that."""
    try:
        yield
    except LabError:
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        said = " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(error)).split())
        said = re.split(" Preview of| Detail: Python exception", said)[0]
        raise disk.full(error) or LabError(f"{what}. deltalake says: {said.rstrip('.')}.") from None


def _check_log(folder: Location, local: Path, reader: Reader) -> None:
    """Before deltalake opens it, since a link or a V2 checkpoint could send that to any file."""
    inside = local.resolve()
    for path in entries(local):
        if not path.resolve().is_relative_to(inside):
            raise _outside(folder, f"{LOG}/{path.name}")
        if _is_v2_checkpoint(path):
            reader(folder, V2_CHECKPOINT)


def _is_v2_checkpoint(path: Path) -> bool:
    if path.name == "_last_checkpoint":
        return V2_CHECKPOINT.encode() in path.read_bytes()
    if _V2_CHECKPOINT_NAME.fullmatch(path.name):
        return True
    if path.suffix != ".parquet":
        return False
    with pq.ParquetFile(for_engine(path)) as checkpoint:
        return any(column.null_count < len(column) for column in checkpoint.read(["sidecar"]).columns)


def _features(table: "DeltaTable", mapping: str) -> Iterator[str]:
    protocol = table.protocol()
    if mapping not in ("none", "name"):
        yield f"columnMapping by {mapping}"
    if protocol.min_reader_version == 2:
        yield "columnMapping"
    yield from sorted(protocol.reader_features or ())


def _files(table: "DeltaTable", folder: Location, local: Path, opened: Path) -> list[DataFile]:
    """deltalake has read the log at `opened`, which may be a copy."""
    actions = pa.table(table.get_add_actions())
    adds = actions.select([name for name in actions.column_names if name in _FACTS_OF_FILES]).to_pylist()
    adds.reverse()  # it lists the latest commit's first, and two files may be of the same millisecond
    adds.sort(key=lambda add: add["modification_time"])
    vectors = [add["deletion_vector"] for add in adds if add.get("deletion_vector")]
    paths = [_inside(folder, local, add["path"]) for add in adds]
    for file in _vector_files(folder, local, vectors):
        if opened != local:
            (copy := opened / file.relative_to(local)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    masks = _masks(table, opened) if vectors else {}
    return [
        DataFile(
            path,
            add.get("partition") or {},
            masks[unquote(add["path"])] if add.get("deletion_vector") else None,
        )
        for path, add in zip(paths, adds, strict=True)
    ]


def _masks(table: "DeltaTable", opened: Path) -> dict[str, pa.BooleanArray]:
    """By each file's path in the table."""
    uris, masks = pa.table(table.deletion_vectors().read_all()).columns
    names = (unquote(uri).partition(f"{for_engine(opened)}/")[2] for uri in uris.to_pylist())
    return {name: mask.values for name, mask in zip(names, masks, strict=True)}


def _vector_files(folder: Location, local: Path, vectors: list[Mapping[str, Any]]) -> list[Path]:
    """A vector is in the log (i), at a path (p), or in a subfolder under an id of 20 characters (u)."""
    subfolders = set()
    for vector in vectors:
        if vector["storageType"] == "p":
            raise _outside(folder, vector["pathOrInlineDv"])
        if vector["storageType"] == "u":
            subfolders.add(_inside(folder, local, quote(vector["pathOrInlineDv"][:-20])))
    files = (file for each in subfolders for file in each.glob("deletion_vector_*"))
    return [_inside(folder, local, quote(file.relative_to(local).as_posix())) for file in files]


def _inside(folder: Location, local: Path, written: str) -> Path:
    name = unquote(written)
    is_absolute = re.match(r"[A-Za-z][\w+.-]*:/", name) or PureWindowsPath(name).anchor
    path = local / stored(name)
    if is_absolute or ".." in re.split(r"[/\\]", name) or not path.resolve().is_relative_to(local.resolve()):
        raise _outside(folder, name)
    if not path.exists():
        message = f"the Delta table {folder} cannot be read: its log lists {name}, and that file is missing."
        raise LabError(message, hint="copy the table's whole folder, and remove its files only with vacuum.")
    return path


def _outside(folder: Location, path: str) -> LabError:
    shown = path.partition("?")[0]  # what follows may be a signature
    message = f"the log of the Delta table {folder} points outside the table's folder, to {shown}."
    return LabError(message, hint="a shallow clone does this. Write a full copy of the table, and use that.")
