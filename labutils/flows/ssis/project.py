"""A package, read together with the connection managers and parameters of its project."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from xml.etree.ElementTree import Element

from labutils.errors import LabError, did_you_mean, listed
from labutils.flows.ssis import data_flows, datatypes, drawing, editing, elements, tasks, variables
from labutils.flows.ssis.connections import Connections, Manager
from labutils.flows.ssis.control_flow import Execution, entered
from labutils.flows.ssis.expressions.casts import US_ENGLISH
from labutils.flows.ssis.reports import FAILED, PackageRun, TaskRun
from labutils.flows.ssis.tasks import Task
from labutils.flows.ssis.variables import Declared, Scope
from labutils.graph import Graph
from labutils.modelling.dataflow.reports import Preview
from labutils.storage import arguments
from labutils.workspace import Workspace

Given = Mapping[str, object] | None
Places = Mapping[str, str] | None


class Project:
    def __init__(self, roots: list[Element], parameters: tuple[Declared, ...]) -> None:
        """The first of `roots` is the package, and the others are the project's connection managers."""
        self.roots, self._parameters = roots, parameters
        own = roots[0].findall("ConnectionManagers/ConnectionManager")
        self.managers = [Manager.of(element) for element in (*own, *roots[1:])]
        self.package = tasks.read_package(roots[0], self.managers)

    @classmethod
    def read(cls, file: Path) -> "Project":
        roots = [elements.read(each) for each in (file, *sorted(file.parent.glob("*.conmgr")))]
        parameters = file.with_name("Project.params")
        return cls(roots, variables.of_project(elements.read(parameters)) if parameters.exists() else ())

    def changed(self, part: str, changes: Mapping[str, object]) -> "Project":
        roots = deepcopy(self.roots)
        editing.set_properties(roots, part, changes)
        return Project(roots, self._parameters)

    def properties(self, part: str) -> dict[str, str]:
        return editing.properties(self.roots, part)

    def graph(self, task: str | None) -> Graph:
        children = self.package.children
        if task is None:
            is_one_flow = len(children) == 1 and children[0].components
            return drawing.data_flow(children[0]) if is_one_flow else drawing.control_flow(self.package)
        return drawing.data_flow(self._data_flows(task)[0][-1])

    def run(self, ws: Workspace, connections: Places, parameters: Given) -> PackageRun:
        execution = Execution(self._connections(connections))
        with self._started(ws, parameters) as scope:
            status = execution.run(self.package, scope)
            if scope.session.in_transaction:
                error = LabError("the package left a transaction open, which was rolled back.")
                execution.runs.append(TaskRun((), tasks.PACKAGE, status := FAILED, error))
            values = scope.values()
        graph = drawing.control_flow(self.package, execution.runs)
        unused = execution.connections.unused_folders if status != FAILED else []
        notes = tuple(f"connections= maps {folder}, but this run used no path in it." for folder in unused)
        return PackageRun(self.package.name, status, tuple(execution.runs), values, graph, notes)

    def preview(
        self,
        ws: Workspace,
        component: str,
        task: str | None,
        output: str | None,
        rows: int,
        connections: Places,
        parameters: Given,
    ) -> Preview:
        known = [(path, each) for path in self._data_flows(task) for each in path[-1].components]
        found = [(path, each) for path, each in known if each.name == component]
        if not found:
            names = [each.name for _, each in known]
            hint = did_you_mean(str(component), names) or f"it has {listed(names)}."
            raise LabError(f"the package has no component called {component}.", hint=hint)
        if len(found) > 1:
            raise LabError(f"several data flows have a {component}.", hint="name one with task=.")
        [(path, wanted)] = found
        with self._started(ws, parameters) as scope:
            for container in path[1:]:
                scope = entered(container, scope)
            return data_flows.preview(path[-1], scope, self._connections(connections), wanted, output, rows)

    def evaluate(self, ws: Workspace, expression: str, parameters: Given) -> object:
        with self._started(ws, parameters) as scope:
            return scope.worked_out(scope.translated(arguments.text("expression", expression, '"1 + 1"')))

    def _data_flows(self, name: str | None) -> list[tuple[Task, ...]]:
        flows = [path for path in self.package.paths() if path[-1].components]
        found = [
            path for path in flows if name in (None, path[-1].name, " > ".join(t.name for t in path[1:]))
        ]
        if name is not None and len(found) != 1:
            names = listed((" > ".join(task.name for task in path[1:]) for path in found or flows), "or")
            raise LabError(
                f"{name} does not name one Data Flow Task.", hint=f"write {names}." if names else None
            )
        return found

    def _connections(self, given: Places) -> Connections:
        arguments.require("connections", given or {}, Mapping, 'a dictionary, such as {"DW": "warehouse"}')
        return Connections(self.managers, given or {})

    @contextmanager
    def _started(self, ws: Workspace, given: Given) -> Iterator[Scope]:
        """In a session of its own, as a package has its own connections."""
        arguments.require("ws", ws, Workspace, "a Workspace")
        arguments.require("parameters", given or {}, Mapping, 'a dictionary, such as {"Year": 2025}')
        with ws.session.another(program="SSIS") as session:
            outer = Scope(session, self._parameters, US_ENGLISH)
            outer.define("System::PackageName", datatypes.WSTR, self.package.name)
            outer.define("System::PackageID", datatypes.WSTR, self.package.element.get("DTSID", ""))
            outer.define("System::StartTime", datatypes.DATE, session.now.replace(microsecond=0))
            outer.define("System::ExecutionInstanceGUID", datatypes.WSTR, f"{{{session.new_uuid()}}}".upper())
            outer.define("System::UserName", datatypes.WSTR, session.user)
            scope = entered(self.package, outer)
            scope.give(given or {})
            yield scope
