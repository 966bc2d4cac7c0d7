"""Connection managers, and the databases and lake files that stand in for what they name.

A connection string is never shown, since it may hold a password.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from labutils.errors import About, LabError, Unsupported, did_you_mean, listed
from labutils.flows.ssis import elements
from labutils.flows.ssis.variables import Scope
from labutils.modelling.dataflow import fragments
from labutils.storage import databases
from labutils.storage.entries import Database
from labutils.storage.locations import Location
from labutils.tsql import permissions

_TO_DATABASES = ("OLEDB", "ADO.NET:System.Data.SqlClient", "ADO.NET:Microsoft.Data.SqlClient")
_ON_WINDOWS = re.compile(r"[A-Za-z]:([\\/]|$)|\\\\")
_CATALOG = re.compile(r"""(?:^|;)\s*(?:Initial Catalog|Database)\s*=\s*["']?([^;"']+)""", re.IGNORECASE)
_FOLLOWED = ("ConnectionString", "InitialCatalog")
_IGNORED = ("ServerName", "UserName", "Password", "ConnectRetryCount", "ConnectRetryInterval")


@dataclass(frozen=True)
class Manager:
    name: str
    id: str
    kind: str
    settings: Element
    expressions: Mapping[str, str]

    @classmethod
    def of(cls, element: Element) -> "Manager":
        settings = element.find("ObjectData/ConnectionManager")
        return cls(
            elements.attribute(element, "ObjectName"),
            element.get("DTSID", ""),
            element.get("CreationName", ""),
            Element("ConnectionManager") if settings is None else settings,
            elements.property_expressions(element),
        )

    @property
    def is_retained(self) -> bool:
        """Whether its tasks share one session, and so their #temp tables and transaction."""
        return elements.is_true(self.settings.get("Retain"))


def name_in(reference: str) -> str:
    return reference.partition(".ConnectionManagers[")[2].removesuffix("]") or reference


def manager(managers: Sequence[Manager], reference: str, is_file: bool = False) -> Manager:
    """The one with that id or name, or that `Package.ConnectionManagers[name]` stands for."""
    name = name_in(reference)
    found = next((each for each in managers if name and name in (each.id, each.name)), None)
    if found is None:
        hint = "if it belongs to the project, put its .conmgr file beside the package."
        raise LabError(f"there is no connection manager {name}.", hint=hint)
    if not found.kind.startswith("FLATFILE" if is_file else _TO_DATABASES):
        raise Unsupported(f"the {found.kind.partition(',')[0]} connection manager {found.name} here")
    for unknown in found.expressions.keys() - {*_FOLLOWED, *_IGNORED}:
        raise Unsupported(f"an expression for {unknown} of the connection manager {found.name}")
    return found


class Connections:
    def __init__(self, managers: Sequence[Manager], given: Mapping[str, str]) -> None:
        """`given` is by a manager's name, or by a Windows folder that the package names."""
        self.managers, self._given = managers, given
        self.unused_folders = [key for key in given if _ON_WINDOWS.match(str(key))]
        """A path can come from a query, so only a run can tell which these are."""
        names = [each.name for each in managers]
        for key, value in given.items():
            if not (isinstance(key, str) and isinstance(value, str)):
                raise LabError("connections= takes names and paths as text.")
            if key not in names and not _ON_WINDOWS.match(key):
                hint = did_you_mean(key, names) or f"it has {listed(names) or 'none'}."
                raise LabError(f"the package has no connection manager called {key}.", hint=hint)

    def database(self, manager: Manager, scope: Scope) -> Database:
        named = self._given.get(manager.name)
        if not named and "InitialCatalog" in manager.expressions:
            named = scope.text(manager.expressions["InitialCatalog"])
        if not named and (found := _CATALOG.search(self._string(manager, scope))):
            named = found[1].strip()
        try:
            return databases.named(scope.session.store, named or manager.name)
        except LabError as error:
            error.hint = f'name one for it, as in connections={{"{manager.name}": "warehouse"}}.'
            raise error.within(About(f"the connection manager {manager.name}")) from None

    def file(self, manager: Manager, scope: Scope, changing: Sequence[str]) -> Location:
        """`changing` are the variables that a loop sets."""
        file = self._file(manager, scope, changing)
        permissions.require_owner(scope.session, "use the lake without a credential")
        if "*" in file.path or any(each.location != file for each in scope.session.lake.listing(file)):
            message = f"{manager.name} stands for one file, and {file} is a folder or a wildcard."
            raise LabError(message, hint="name the file. A Foreach Loop reads several.")
        return file

    def _file(self, manager: Manager, scope: Scope, changing: Sequence[str]) -> Location:
        if manager.name not in self._given:
            return self.in_lake(self._string(manager, scope), manager.name)
        if changing and "ConnectionString" in manager.expressions:
            message = f"{manager.name} takes its file from an expression, so a loop cannot be given one file."
            raise LabError(message, hint=r'map the folder instead, as in {"C:\\Drop": "files/drop"}.')
        return fragments.lake_path(self._given[manager.name])

    def in_lake(self, path: str, manager_name: str | None = None) -> Location:
        plain = path.replace("\\", "/")
        if not path:
            raise LabError(f"{manager_name or 'the loop'} has no path.", hint="give it one, or its variable.")
        if not (_ON_WINDOWS.match(path) or plain.startswith(("/", "./", "../"))):
            return fragments.lake_path(plain)
        for key in sorted(filter(_ON_WINDOWS.match, self._given), key=len, reverse=True):
            folder = key.replace("\\", "/").rstrip("/")
            if f"{plain.lower()}/".startswith(f"{folder.lower()}/"):
                self.unused_folders = [other for other in self.unused_folders if other != key]
                return fragments.lake_path(self._given[key] + plain[len(folder) :])
        example = {manager_name: "files/name.csv"} if manager_name else {path: "files/folder"}
        hint = f"say what stands for it in the lake, as in connections={example}."
        if not (manager_name or _ON_WINDOWS.match(path)):
            hint = "give the loop a folder of the lake, or a full Windows path."
        raise LabError(f"{path} is outside the workspace.", hint=hint)

    def _string(self, manager: Manager, scope: Scope) -> str:
        if "ConnectionString" in manager.expressions:
            return scope.text(manager.expressions["ConnectionString"])
        return manager.settings.get("ConnectionString", "")
