"""A data flow's script as a cell has it, with no JSON to say what it is connected to."""

from dataclasses import replace
from typing import Any

from labutils.errors import LabError, listed
from labutils.factory.api import Factory
from labutils.factory.definitions.dataflows import FlowEnd
from labutils.factory.expressions.evaluation import Scope
from labutils.factory.library import Library
from labutils.factory.mapping_flows import FILE_STORES, SQL_STORES, FlowStores, MappingFlow, is_sql
from labutils.factory.secrets import Secrets
from labutils.flows.mapping import api
from labutils.flows.mapping.nodes import Statement
from labutils.modelling.dataflow.reports import FlowRun, Preview


class FlowCell:
    """A source or a sink takes the dataset of its own name, or else the one linked service that fits it."""

    def __init__(self, factory: Factory, text: str) -> None:
        connections, self.script, self._text = factory.connections(), api.checked(text), text
        self._ends = {end.name.lower(): _end_for(connections.library, end) for end in self.script.ends}
        self._session, self._notes = connections.session, list[str]()
        flow, scope = MappingFlow(self.script, self._ends), Scope({}, Secrets())
        self._stores = FlowStores(flow, connections, scope, self._notes.append, self._session.database_name)

    def preview(self, stream: str | None = None, rows: int | None = 20) -> Preview:
        shown = api.preview(self._session, self.script, self._stores, stream, rows)
        return replace(shown, notes=(*dict.fromkeys(self._notes), *shown.notes))

    def run(self) -> FlowRun:
        done = api.run(self._session, self.script, self._stores).run
        return replace(done, notes=(*dict.fromkeys(self._notes), *done.notes))

    def as_resource(self, name: str) -> dict[str, Any]:
        """The file that Data Factory would keep in its dataflow folder."""
        settings: dict[str, list[Any]] = {"sources": [], "sinks": [], "transformations": []}
        for each in self.script.statements:
            end = self._ends.get(each.name.lower()) or FlowEnd(name=each.name)
            listing = settings.get(f"{each.transformation}s", settings["transformations"])
            listing.append(end.model_dump(by_alias=True, exclude_defaults=True))
        settings["scriptLines"] = self._text.strip().split("\n")
        return {"name": name, "properties": {"type": "MappingDataFlow", "typeProperties": settings}}


def _end_for(library: Library, end: Statement) -> FlowEnd:
    is_inline = end.written("store") or end.written("fileSystem") or end.written("container")
    if not is_inline and library.find("dataset", end.name):
        dataset = {"referenceName": end.name}
        return FlowEnd.model_validate({"name": end.name, "dataset": dataset})
    types = SQL_STORES.get(str(end.written("store")), ()) if is_sql(end) else FILE_STORES
    names = [each.name for each in library.all("linkedService") if each.properties.get("type") in types]
    if len(names) > 1:
        hint = f"define a dataset called {end.name}, and take the inline settings out of the script."
        raise LabError(f"{end.name} could use {listed(names, 'or')}.", hint=hint, line=end.line)
    service = {"referenceName": names[0]} if names else None
    return FlowEnd.model_validate({"name": end.name, "linkedService": service})
