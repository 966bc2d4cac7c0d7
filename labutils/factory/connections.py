"""What linked services and datasets mean here: the workspace's databases, and its lake."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from labutils.errors import LabError, listed, quoted
from labutils.factory import parameters
from labutils.factory.definitions import stores
from labutils.factory.definitions.base import Reference, Where, read, unknown_type
from labutils.factory.definitions.copy import StoragePath
from labutils.factory.expressions.evaluation import Scope
from labutils.factory.expressions.syntax import expression_in, is_secure_string
from labutils.factory.expressions.values import as_text, key_like
from labutils.factory.fabric import items
from labutils.factory.library import Library
from labutils.factory.resources import Resource
from labutils.factory.secrets import Secrets
from labutils.storage import access, databases, locations
from labutils.storage.entries import MASTER, Database
from labutils.storage.locations import Location, parse_path
from labutils.storage.platforms import ACCOUNT_KEY, SAS
from labutils.tsql.client import ClientSession
from labutils.tsql.permissions import require_files
from labutils.tsql.syntax.cursor import ObjectName
from labutils.tsql.syntax.parser import parse_name
from labutils.workspace import FIRST_DATABASE

TO_READ, TO_WRITE, TO_DELETE = access.TO_READ, "w", "d"
DATABASE_KEYS = "Initial Catalog|Database"

Note = Callable[[str], None]


@dataclass(frozen=True)
class Storage:
    """The lake, as one linked service may use it."""

    session: ClientSession
    name: str
    credential: access.Credential | None
    root: Location | None = None
    """A lakehouse's Files or Tables folder. Other storage has its paths start with a container."""

    def location(self, path: str) -> Location:
        return self.root / path if self.root else parse_path(path.lstrip("/"))

    def require(self, location: Location, permissions: str) -> None:
        require_files(self.session, location.container)
        try:
            access.authorize(self.session.store, location.container, self.credential, permissions)
        except LabError as error:
            if self.credential is None:
                error.hint = f"give {self.name} an accountKey or a sasUri. There is no Key Vault here."
            raise


@dataclass(frozen=True)
class FileSet:
    """A dataset of files."""

    storage: Storage
    format: stores.Files
    folder: Location
    file_name: str

    @property
    def location(self) -> Location:
        return self.folder / self.file_name

    @property
    def top(self) -> Location:
        """Where a wildcard folder starts."""
        return self.storage.root or self.folder.top


@dataclass(frozen=True)
class TableSet:
    """A dataset in a database."""

    dataset: str
    database: str
    written: stores.TableName

    @property
    def table(self) -> ObjectName:
        if self.written.table:
            # The authoring tool takes a name with or without its brackets.
            schema, name = (
                part[1:-1].replace("]]", "]") if part.startswith("[") and part.endswith("]") else part
                for part in (self.written.schema_name, self.written.table)
            )
            return ObjectName(name, schema or None)
        if parsed := parse_name(self.written.table_name):
            return parsed
        raise LabError(f"the dataset {self.dataset} names no table.", hint="give it a schema and a table.")


def in_connection_string(text: str, keys: str) -> str:
    match = re.search(rf"(?:^|;)\s*(?:{keys})\s*=([^;]*)", text, re.IGNORECASE)
    return match[1].strip().strip('"') if match else ""


def service_of(resource: Resource) -> stores.LinkedService:
    service = read(stores.LinkedService, resource.properties, resource.where)
    return known_service(service, resource.where)


def known_service(service: stores.LinkedService, where: Where) -> stores.LinkedService:
    if service.type not in (known := list(dict.fromkeys([*stores.STORAGE, *stores.DATABASES]))):
        raise where.at("type").placed(unknown_type(service.type, known))
    return service


@dataclass(frozen=True)
class Connections:
    session: ClientSession
    library: Library
    databases: Mapping[str, str]
    """The workspace database for the name or id of a service, or for the name of the database it names."""

    def dataset(self, wanted: Reference | stores.Dataset, scope: Scope, note: Note) -> FileSet | TableSet:
        """What is given has been evaluated already, as it has for every method here."""
        name, dataset = (
            self._referred(wanted, scope) if isinstance(wanted, Reference) else (wanted.type, wanted)
        )
        if isinstance(dataset, stores.TableDataset):
            database = self.database(dataset.service, scope, note, dataset.type_properties.database)
            return TableSet(name, database, dataset.type_properties)
        place, storage = dataset.type_properties.location, self.storage(dataset.service, scope)
        path = f"{place.file_system or place.container}/{place.folder_path}".lstrip("/")
        if not path and not storage.root:
            raise LabError(f"the dataset {name} names no fileSystem or container.")
        folder = storage.location(place.folder_path if storage.root else path)
        return FileSet(storage, dataset.type_properties, folder, place.file_name)

    def storage(self, given: stores.Service, scope: Scope) -> Storage:
        service = _Service(self.library, given, scope)
        if service.type == stores.LAKEHOUSE:
            lakehouse = self.database(given, scope, lambda _: None)
            is_tables = service.setting("rootFolder").lower().startswith("table")
            root = locations.TABLES if is_tables else locations.FILES
            return Storage(self.session, lakehouse, None, locations.lakehouse(lakehouse) / root)
        key = service.setting("accountKey") or service.in_connection_string("AccountKey")
        signature = (
            service.setting("sasToken")
            or service.setting("sasUri").partition("?")[2]
            or service.in_connection_string("SharedAccessSignature")
        )
        secret = scope.secrets.keep(key or signature)
        credential = access.Credential(ACCOUNT_KEY if key else SAS, secret) if secret else None
        return Storage(self.session, service.name, credential)

    def folder(self, place: StoragePath, scope: Scope, default: str) -> Location:
        """A folder that an activity may write its own files to."""
        storage = self.storage(place.service, scope)
        location = storage.location(place.path.lstrip("/") or default)
        storage.require(location, TO_WRITE)
        return location

    def database(self, given: stores.Service, scope: Scope, note: Note, named: str = "") -> str:
        """`named` is the database that the dataset or the activity names, as they may in Fabric."""
        service, session = _Service(self.library, given, scope), self.session
        item = service.setting("artifactId")
        wanted = named or service.setting("database") or service.in_connection_string(DATABASE_KEYS)
        wanted = wanted or self.library.name_of(item)
        found = self._database_called([service.name, wanted, item], [wanted, service.name])
        if service.type == stores.LAKEHOUSE:
            return self._lakehouse(found, service.name if items.is_id(wanted) else wanted or service.name)
        if found:
            return found.name
        missing = (
            f"the database {quoted(wanted)}, which is not here" if wanted else "no database that is here"
        )
        if service.type in stores.WAREHOUSES:
            note(f"{service.name} names {missing}, so it uses {FIRST_DATABASE}.")
            return databases.named(session.store, FIRST_DATABASE).name
        names = listed((d.name for d in session.catalog.all(Database) if d.name != MASTER), "or")
        hint = f"create it, or pass Factory databases={{{service.name!r}: ...}} with {names}."
        raise LabError(f"{service.name} names {missing}.", hint=hint)

    def lakehouse(self, *names: str) -> str:
        """The one that is known by the first of these ids and names that means anything here."""
        known = [self.library.name_of(name) for name in names]
        return self._lakehouse(self._database_called([*names, *known], known), known[-1])

    def check_database(self, service: stores.Service, named: str = "") -> None:
        self.database(service, Scope({}, Secrets()), lambda _: None, named)

    def _referred(self, reference: Reference, scope: Scope) -> tuple[str, stores.Dataset]:
        resource = self.library.named("dataset", reference.reference_name)
        written, where = resource.properties, resource.top
        declared = read(
            stores.DatasetFile, {"properties": written}, where, resolved=False
        ).properties.parameters
        inner = scope.having(
            dataset=parameters.bind(declared, reference.parameters, resource.name, scope.secrets)
        )
        dynamic = ("typeproperties", "linkedservicename")
        resolved = {key: inner.resolve(v) if key.lower() in dynamic else v for key, v in written.items()}
        return resource.name, read(stores.DatasetFile, {"properties": resolved}, where).properties

    def _database_called(self, mapped: list[str], own: list[str]) -> Database | None:
        for name in mapped:
            if (key := key_like(name, self.databases)) is not None:
                return databases.named(self.session.store, self.databases[key])
        return next(filter(None, (self.session.catalog.get(Database, name) for name in own)), None)

    def _lakehouse(self, found: Database | None, name: str) -> str:
        """No other stands in for it, since two lakehouses often have tables and files of the same names."""
        if found and found.platform.has_lake_tables:
            return found.name
        if found:
            raise LabError(f"{found.name} is {found.platform.title}, and not a lakehouse.")
        hint = f"pass Factory databases={{{name!r}: ...}} with the name of one"
        if not items.is_id(name):
            hint = f'call ws.create_database({name!r}, "lakehouse"), or {hint}'
        raise LabError(f"there is no lakehouse called {name}.", hint=f"{hint}.")


class _Service:
    """A linked service. Only the settings that are asked for are evaluated, so a password never is."""

    def __init__(self, library: Library, given: stores.Service, scope: Scope) -> None:
        self._scope: Scope | None = None
        if isinstance(given, stores.ExternalConnection):
            self.name, service = given.connection, stores.LinkedService(type="")
        elif isinstance(given, stores.InlineService):
            self.name, service = given.name or given.properties.type, given.properties
        else:
            resource = library.named("linkedService", given.reference_name)
            self.name, service = resource.name, service_of(resource)
            values = parameters.bind(service.parameters, given.parameters, self.name, scope.secrets)
            self._scope = scope.having(linkedService=values)
        self.type, self._settings = service.type, service.type_properties

    def setting(self, key: str) -> str:
        return self._evaluated(self._written(key))

    def in_connection_string(self, keys: str) -> str:
        text = self._written("connectionString")
        is_one_expression = text.startswith("@") and not text.startswith("@{")
        if is_one_expression:
            text = self._evaluated(text)
        value = in_connection_string(text, keys)
        return value if is_one_expression else self._evaluated(value)

    def _evaluated(self, text: str) -> str:
        """What Fabric writes inline has been evaluated with the rest of its activity."""
        return as_text(self._scope.resolve(text)) if self._scope else text

    def _written(self, key: str) -> str:
        """Empty for a Key Vault reference, which leads nowhere."""
        value: Any = self._settings.get(key_like(key, self._settings) or key)
        value = value["value"] if is_secure_string(value) else value
        return value if isinstance(value, str) else expression_in(value) or ""
