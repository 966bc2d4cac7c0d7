"""Checking the keys of a factory's `databases` and `items`. A misspelt one could send a load elsewhere."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from labutils.errors import LabError, did_you_mean, listed
from labutils.factory.connections import DATABASE_KEYS, in_connection_string
from labutils.factory.expressions.syntax import expression_in, is_secure_string
from labutils.factory.library import Library
from labutils.factory.resources import KINDS, Resource

_NAMING_A_DATABASE = ("database", "artifactid", "connection", "connectionstring")
_NAMING_AN_ITEM = ("artifactid", "pipelineid", "notebookid", "dataflowid")
_HOLDING_A_SERVICE = ("linkedservice", "connectionsettings")


def check(library: Library, databases: Mapping[str, str], items: Mapping[str, str], given: Any) -> list[str]:
    """Refuses a key that can match nothing. Gives a note for each that only an expression could match.

    `given` is what else the run is given, as JSON data.
    """
    if not (databases or items):
        return []
    names, notes = _Names(library), []
    text = "\n".join([json.dumps(given, ensure_ascii=False), *names.texts])
    for key in databases:
        if key.lower() not in map(str.lower, names.databases):
            said = f"the factory has no linked service, and names no database, called {key}"
            if not names.computes_a_database:
                hint = did_you_mean(key, names.databases) or f"it has {listed(names.databases) or 'none'}."
                raise LabError(f"{said}.", hint=hint)
            if not _mentions("\n".join([text, *items.values()]), key):
                notes.append(f"{said}, so its mapping counts only if an expression gives that name.")
    for key in (key for key in items if not _mentions(text, key)):
        said = f"nothing in the factory refers to an item with the id {key}"
        if not names.computes_an_item:
            raise LabError(f"{said}.", hint="copy the id from the file that uses the item, or leave it out.")
        notes.append(f"{said}, so its name counts only if an expression gives that id.")
    return notes


class _Names:
    """What the resources call their services and databases."""

    def __init__(self, library: Library) -> None:
        self.databases = dict.fromkeys(each.name for each in library.all("linkedService"))
        self.texts: list[str] = []
        self.computes_a_database = self.computes_an_item = False
        self._library = library
        for resource in (each for kind in KINDS for each in library.all(kind)):
            self._read(resource)

    def _read(self, resource: Resource) -> None:
        content = resource.content
        self.texts.append(content if isinstance(content, str) else _decoded(content))
        if resource.kind == "notebook":  # its code can name any lakehouse
            self.computes_a_database = self.computes_an_item = True
        elif resource.kind != "dataflowGen2":
            try:
                body = resource.body
            except LabError:  # whoever uses it is told what is wrong
                self.computes_a_database = self.computes_an_item = True
                return
            for key, value in _settings(body):
                self._note(key, value["value"] if is_secure_string(value) else value)

    def _note(self, key: str, value: Any) -> None:
        if key == "connectionstring" and isinstance(value, str) and not value.startswith("@"):
            value = in_connection_string(value, DATABASE_KEYS)
        if expression_in(value):
            self.computes_a_database |= key in _NAMING_A_DATABASE
            self.computes_an_item |= key in _NAMING_AN_ITEM
        elif key in _HOLDING_A_SERVICE and isinstance(value, dict):
            self._note("database", value.get("name"))
        elif key in _NAMING_A_DATABASE and isinstance(value, str) and value:
            self.databases |= dict.fromkeys([value, self._library.name_of(value)])


def _decoded(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def _settings(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key at any depth, in lower case, with its value."""
    if isinstance(value, dict):
        yield from ((key.lower(), inner) for key, inner in value.items())
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _settings(inner)


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.IGNORECASE))
