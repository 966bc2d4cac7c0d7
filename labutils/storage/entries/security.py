"""Who may do what, in a database and in the lake."""

from dataclasses import dataclass
from datetime import datetime

from labutils.storage.entries.base import Entry, InDatabase

MASTER_KEY = "##MS_DatabaseMasterKey##"
WHOLE_DATABASE = 0


@dataclass(frozen=True, kw_only=True)
class MasterKey(InDatabase):
    """Nothing is encrypted with it, so the password is not kept in any form."""

    created: datetime


@dataclass(frozen=True, kw_only=True)
class DatabaseScopedCredential(InDatabase):
    identity: str
    sealed_secret: str | None
    """See `access.seal`."""
    created: datetime
    modified: datetime


@dataclass(frozen=True, kw_only=True)
class Login(Entry):
    """Nothing ever signs in, so the password is not kept in any form."""


@dataclass(frozen=True)
class Permission:
    name: str
    target_id: int
    """The schema or object that it is about, or WHOLE_DATABASE."""
    denied: bool = False


@dataclass(frozen=True, kw_only=True)
class Principal(InDatabase):
    is_role: bool = False
    login: str | None = None
    default_schema: str = "dbo"
    roles: tuple[str, ...] = ()
    permissions: tuple[Permission, ...] = ()


@dataclass(frozen=True)
class RoleAssignment:
    identity: str
    role: str
    container: str | None = None
    """None for the whole storage account."""


@dataclass(frozen=True, kw_only=True)
class StorageAccount(Entry):
    signer: str
    """Signs shared access signatures, which are not themselves kept."""
    key_digest: str | None = None
    issued: tuple[str, ...] = ()
    """The fingerprint of every key and signature, by which they are kept out of what is stored."""
    private_containers: tuple[str, ...] = ()
    roles: tuple[RoleAssignment, ...] = ()
