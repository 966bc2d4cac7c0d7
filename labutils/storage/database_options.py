"""The options of ALTER DATABASE ... SET. None changes a result here, but sys.databases shows most."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from labutils.errors import LabError
from labutils.storage.platforms.features import F, Feature

_OFF_ON = {"OFF": 0, "ON": 1}


class DatabaseOption(NamedTuple):
    column: str
    """In sys.databases."""
    usual: str = "OFF"
    codes: dict[str, int] = _OFF_ON
    """What the column holds for each value."""
    feature: Feature = F.SERVER_OPTIONS
    set_from: Literal["master", "itself", "anywhere"] = "anywhere"
    """The database to which a dedicated pool wants you connected."""

    @property
    def is_switch(self) -> bool:
        """Any other has a second column, which gives the value as a word."""
        return self.column.startswith("is_")


USER_ACCESS = "USER_ACCESS"
"""The one option that is set by its value alone."""
OPTIONS = {
    "AUTO_CREATE_STATISTICS": DatabaseOption(
        "is_auto_create_stats_on", "ON", feature=F.POOL_OPTIONS, set_from="itself"
    ),
    "AUTO_UPDATE_STATISTICS": DatabaseOption("is_auto_update_stats_on", "ON"),
    "AUTO_UPDATE_STATISTICS_ASYNC": DatabaseOption("is_auto_update_stats_async_on"),
    "RESULT_SET_CACHING": DatabaseOption(
        "is_result_set_caching_on", feature=F.RESULT_SET_CACHING, set_from="master"
    ),
    "QUERY_STORE": DatabaseOption("is_query_store_on", feature=F.POOL_OPTIONS, set_from="itself"),
    "READ_COMMITTED_SNAPSHOT": DatabaseOption(
        "is_read_committed_snapshot_on", feature=F.POOL_OPTIONS, set_from="master"
    ),
    "ALLOW_SNAPSHOT_ISOLATION": DatabaseOption("snapshot_isolation_state"),
    "ENCRYPTION": DatabaseOption("is_encrypted", feature=F.POOL_OPTIONS),
    "VORDER": DatabaseOption("is_vorder_enabled", feature=F.LAKE_OPTIONS),
    "AUTO_CLOSE": DatabaseOption("is_auto_close_on"),
    "AUTO_SHRINK": DatabaseOption("is_auto_shrink_on"),
    USER_ACCESS: DatabaseOption("user_access", "MULTI_USER", {"MULTI_USER": 0, "SINGLE_USER": 1}),
    "RECOVERY": DatabaseOption("recovery_model", "FULL", {"FULL": 1, "BULK_LOGGED": 2, "SIMPLE": 3}),
    "MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT": DatabaseOption("is_memory_optimized_elevate_to_snapshot_on"),
    "PAGE_VERIFY": DatabaseOption(
        "page_verify_option", "CHECKSUM", {"NONE": 0, "TORN_PAGE_DETECTION": 1, "CHECKSUM": 2}
    ),
    "DATA_LAKE_LOG_PUBLISHING": DatabaseOption(
        "data_lake_log_publishing", "UNSUPPORTED", {"UNSUPPORTED": 0, "AUTO": 1, "PAUSED": 2}, F.LAKE_OPTIONS
    ),
}

_EITHER = ("ON", "OFF")
NOT_KEPT = {
    # A client sets each of these as it connects, so the database's own setting never counts.
    **dict.fromkeys(("ANSI_NULL_DEFAULT", "ANSI_NULLS", "ANSI_PADDING", "ANSI_WARNINGS"), _EITHER),
    **dict.fromkeys(("CONCAT_NULL_YIELDS_NULL", "QUOTED_IDENTIFIER"), _EITHER),
    "ARITHABORT": _EITHER,  # ANSI_WARNINGS turns it on
    # The other value would change results or permissions.
    **dict.fromkeys(("NUMERIC_ROUNDABORT", "CURSOR_CLOSE_ON_COMMIT", "TRUSTWORTHY", "DB_CHAINING"), ("OFF",)),
    "CURSOR_DEFAULT": ("GLOBAL",),
    # These are about speed and recovery, or about triggers and Service Broker, which are not built.
    **dict.fromkeys(("ACCELERATED_DATABASE_RECOVERY", "DATE_CORRELATION_OPTIMIZATION"), _EITHER),
    **dict.fromkeys(("OPTIMIZED_LOCKING", "RECURSIVE_TRIGGERS", "HONOR_BROKER_PRIORITY"), _EITHER),
    "PARAMETERIZATION": ("SIMPLE", "FORCED"),
    "DELAYED_DURABILITY": ("DISABLED", "ALLOWED", "FORCED"),
    **dict.fromkeys(("READ_WRITE", "ENABLE_BROKER", "DISABLE_BROKER"), ()),
}
"""SQL Server's other options, which Management Studio writes out, with the values that change nothing."""

COMPATIBILITY_LEVEL = "COMPATIBILITY_LEVEL"
COMPATIBILITY_LEVELS = (150, 160, 170)
"""Lower ones change conversions and error numbers. See `require_level` for what 150 lacks."""


def require_level(options: Iterable[tuple[str, str]], level: int, what: str) -> None:
    """`options` are a database's."""
    if (own := int(dict(options).get(COMPATIBILITY_LEVEL, level))) < level:
        hint = f"run ALTER DATABASE CURRENT SET COMPATIBILITY_LEVEL = {level}."
        raise LabError(f"{what} needs compatibility level {level}, and the database has {own}.", hint=hint)
