"""The DuckDB instance that a workspace's sessions share: its file, its sandbox and its routines."""

import glob
import inspect
import re
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType
from duckdb.sqltypes import DuckDBPyType

from labutils.errors import LabError
from labutils.storage import collation, disk
from labutils.storage.disk_names import for_engine
from labutils.storage.routines import ROUTINES, Routine
from labutils.storage.sqltext import string

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # The oldest file format, so that any DuckDB tool can look inside a workspace.
    "storage_compatibility_version": "v1.0.0",
}
_SETTINGS = (
    "ieee_floating_point_ops = false",
    "default_null_order = 'NULLS_FIRST_ON_ASC_LAST_ON_DESC'",
    "TimeZone = 'UTC'",
    "immediate_transaction_mode = true",  # a snapshot is taken at BEGIN, and not at the first read
    "write_buffer_row_group_count = 1",  # a load writes its rows out as it goes, and holds few in memory
)
# Progress is measured, for `Reporter`, but never drawn by DuckDB.
_CURSOR_SETTINGS = {"enable_progress_bar": "true", "enable_progress_bar_print": "false"}
_routine_errors = deque[tuple[str, LabError]](maxlen=100)
"""Those not yet raised again. None may keep a traceback, which would hold a closed workspace's callers."""


class Instance:
    def __init__(self, file: Path, readable: Sequence[Path], spill: Path, memory_limit: str | None) -> None:
        """Open `file`. SQL can then touch no other file, except in the `readable` folders."""
        self._duckdb = _connect(file, memory_limit)
        self.cancelled: str | None = None
        """Once set, from any thread, it is the error of every query in every session."""
        self._lock = Lock()
        for routine in ROUTINES:
            self._offer(routine)
        # A file reader checks its pattern before it expands it, so the escaped spelling is needed too.
        paths = [f"{for_engine(folder)}/" for folder in readable]
        folders = ", ".join(map(string, {*paths, *map(glob.escape, paths)}))
        sandbox = (
            f"temp_directory = {string(for_engine(spill))}",
            f"allowed_directories = [{folders}]",
            "enable_external_access = false",
            f"allowed_configs = [{', '.join(map(string, _CURSOR_SETTINGS))}]",
            "lock_configuration = true",
        )
        self._duckdb.execute(";".join(f"SET GLOBAL {setting}" for setting in _SETTINGS + sandbox))

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection with its own transaction and temp tables."""
        with self._lock:
            cursor = self._duckdb.cursor()
        for statement in _cursor_statements():
            cursor.execute(statement)
        return cursor

    def close(self) -> None:
        self._duckdb.close()

    def _offer(self, routine: Routine) -> None:
        self._duckdb.create_function(
            routine.name,
            *_as_function(routine),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
        )


def routine_error(text: str) -> LabError | None:
    """The error of a routine, if that is what a DuckDB exception with this text stands for."""
    for token, error in _routine_errors.copy():
        if token in text:
            with suppress(ValueError):  # newer ones have just pushed it out
                _routine_errors.remove((token, error))
            return error
    return None


# Each check of an answer opens workspaces, so what they all need is prepared once.
@cache
def _cursor_statements() -> list[duckdb.Statement]:
    settings = (f"SET {name} = {value}" for name, value in _CURSOR_SETTINGS.items())
    return duckdb.extract_statements(";".join([*settings, *collation.MACROS]))


@cache
def _as_function(routine: Routine) -> tuple[Callable[..., pa.Array], list[Any], DuckDBPyType]:
    def apply(*columns: pa.Array) -> pa.Array:
        try:
            return routine.apply(*columns)
        except LabError as error:  # DuckDB passes on only text, and does not say whose query this is
            error.__context__ = error.__cause__ = error.__traceback__ = None
            _routine_errors.append((token := uuid4().hex, error))
            raise RuntimeError(token) from None

    parameters, returns = routine.signature
    counted = [
        inspect.Parameter(f"column_{n}", inspect.Parameter.POSITIONAL_ONLY) for n in range(len(parameters))
    ]
    vars(apply)["__signature__"] = inspect.Signature(counted)  # DuckDB counts the parameters
    return apply, [duckdb.sqltype(name) for name in parameters], duckdb.sqltype(returns)


def _connect(file: Path, memory_limit: str | None) -> duckdb.DuckDBPyConnection:
    is_new = not file.exists()
    try:
        return duckdb.connect(for_engine(file), config=_CONFIG | _limited_to(memory_limit))
    except duckdb.Error as error:
        if is_new:
            file.unlink(missing_ok=True)  # half a file would be refused as damaged from then on
        if no_room := disk.full(error):
            raise no_room from None
        reason = str(error).partition("\n")[0]
        raise LabError(f"{file} cannot be opened, and was left as it is. DuckDB says: {reason}") from None


def _limited_to(memory: str | None) -> dict[str, str]:
    if memory is None:
        return {}
    if not re.fullmatch(r"(?i)\d+(\.\d+)? ?[MGT]i?B", str(memory)):
        raise LabError(f"{memory!r} is not an amount of memory.", hint='write it as "500MB" or "2GB".')
    return {"memory_limit": memory}
