"""Finding a factory's resources: the files of Data Factory's Git layout, and JSON given directly."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from labutils.errors import LabError, did_you_mean, listed
from labutils.factory import json_slips
from labutils.factory.definitions.base import Where

KINDS = {
    "linkedService": "linked service",
    "dataset": "dataset",
    "pipeline": "pipeline",
    "trigger": "trigger",
    "dataflow": "data flow",
    "factory": "factory",
}
DEEPEST_JSON = 100


@dataclass(frozen=True)
class Resource:
    kind: str
    name: str
    file: str
    content: str | bytes

    @property
    def where(self) -> Where:
        return Where(self.file).at("properties")

    @cached_property
    def properties(self) -> dict[str, Any]:
        return _properties(_decoded(self.content, self.file), Where(self.file))


class Library:
    """The resources as they stand now. One that is broken is an error only for whoever uses it."""

    def __init__(self, folder: Path | None, given: Iterable[Resource]) -> None:
        self._folder = folder
        self._given = list(given)
        self._by_kind: dict[str, dict[str, Resource]] = {}

    def all(self, kind: str) -> list[Resource]:
        return sorted(self._index(kind).values(), key=lambda resource: resource.name.lower())

    def find(self, kind: str, name: str) -> Resource | None:
        return self._index(kind).get(name.lower())

    def named(self, kind: str, name: str) -> Resource:
        if found := self.find(kind, name):
            return found
        names = [resource.name for resource in self.all(kind)]
        hint = did_you_mean(name, names) or f"the factory has {listed(names) or 'none'}."
        raise LabError(f"there is no {KINDS[kind]} called {name}.", hint=hint)

    @cached_property
    def factory_name(self) -> str:
        return next((resource.name for resource in self.all("factory")), "factory")

    @cached_property
    def global_parameters(self) -> dict[str, Any]:
        try:
            declared = [r.properties.get("globalParameters", {}) for r in self.all("factory")]
            return {name: entry["value"] for each in declared for name, entry in each.items()}
        except (LabError, AttributeError, KeyError, TypeError):
            return {}  # the file often has no properties; an expression that needs one says so

    def _index(self, kind: str) -> dict[str, Resource]:
        if kind not in self._by_kind:
            paths = sorted((self._folder / kind).glob("*.json")) if self._folder else []
            # Where two files hold one name, the file that is called by it wins.
            files = sorted(((_from_file(kind, p), p) for p in paths), key=lambda f: f[0].name == f[1].stem)
            resources = [*(resource for resource, _ in files), *(r for r in self._given if r.kind == kind)]
            self._by_kind[kind] = {resource.name.lower(): resource for resource in resources}
        return self._by_kind[kind]


def given(definitions: str | Mapping[str, Any] | list[Any]) -> list[Resource]:
    """One resource, or an array of them, as JSON text or as Python data."""
    try:
        text = definitions if isinstance(definitions, str) else json.dumps(definitions)
    except (TypeError, ValueError, RecursionError) as error:
        raise LabError(f"the definition is not JSON: {error}.") from None
    decoded, resources = _decoded(text, "the definition"), []
    for at, body in enumerate(decoded if isinstance(decoded, list) else [decoded]):
        where = Where("the definition", f"$[{at}]" if isinstance(decoded, list) else "$")
        kind, name = _kind_of(_properties(body, where)), body.get("name")
        if not isinstance(name, str) or not name.strip():
            raise where.at("name").error("every resource needs a name.")
        resources.append(Resource(kind, name, f"{kind}/{name}.json", json.dumps(body, indent=4)))
    return resources


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_JSON):
        holders = (v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list))
        if not (level := [member for holder in holders for member in holder]):
            return False
    return True


def _from_file(kind: str, path: Path) -> Resource:
    file, content, name = f"{kind}/{path.name}", b"", None
    try:
        content = path.read_bytes()
        name = _decoded(content, file).get("name")
    except (OSError, LabError, AttributeError):
        pass  # it is known by its file's name, and reading its properties will say what is wrong
    return Resource(kind, name if isinstance(name, str) else path.stem, file, content)


def _decoded(content: str | bytes, file: str) -> Any:
    too_deep = LabError(f"{file} is nested more than {DEEPEST_JSON} deep.")
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise LabError(f"{file} is not text in UTF-8.", hint="save it again as UTF-8.") from None
    text = text.removeprefix("\ufeff")
    try:
        decoded = json.loads(text)
        json.dumps(decoded, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        invalid = LabError(f"{file} holds a number or a character that is not valid.")
        raise json_slips.explain(text, file) or invalid from None
    except RecursionError:
        raise too_deep from None
    if is_too_deep(decoded):
        raise too_deep
    return decoded


def _properties(body: Any, where: Where) -> dict[str, Any]:
    if not isinstance(body, dict) or not isinstance(body.get("properties"), dict):
        raise where.error('a resource is written {"name": "...", "properties": {...}}.')
    return dict(body["properties"])


def _kind_of(properties: dict[str, Any]) -> str:
    type_ = str(properties.get("type", ""))
    if "activities" in properties or not type_:
        return "pipeline"
    if type_.endswith(("Trigger", "DataFlow")):
        return "trigger" if type_.endswith("Trigger") else "dataflow"
    is_dataset = "linkedServiceName" in properties or type_.endswith(("Table", "Text", "Parquet", "Json"))
    return "dataset" if is_dataset else "linkedService"
