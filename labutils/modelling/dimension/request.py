"""What `load_dimension` was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum


class Role(StrEnum):
    """What becomes of a source column. Each is the keyword that asks for it."""

    KEY = "key"
    TYPE0 = "type0"
    TYPE1 = "type1"
    TYPE2 = "type2"
    TYPE3 = "type3"
    TYPE4 = "type4"
    TYPE5 = "type5"
    TYPE6 = "type6"
    IGNORE = "ignore"
    UNNAMED = "unnamed"


@dataclass(frozen=True, kw_only=True)
class Request:
    table: str
    source: str
    roles: Mapping[Role, list[str]]
    as_of: date | None
    changed_on: list[str]
    facts: Mapping[str, str | None]
    mini_dimension: str | None
    durable_key: str | None
    defaults: Mapping[str, object]
    unknown_member: bool
    inferred_members: bool
    close_missing: bool
    surrogate_key: str | None
    valid_from: str
    valid_to: str
    is_current: str
