"""What a package's run gives back."""

from dataclasses import dataclass

from labutils.errors import About, LabError, Unsupported
from labutils.flows.ssis.scripts import Script
from labutils.graph import Graph
from labutils.modelling.dataflow.reports import FlowRun
from labutils.modelling.tsql_text import comment

SUCCEEDED, FAILED, DISABLED = "Succeeded", "Failed", "Disabled"


@dataclass(frozen=True)
class TaskRun:
    """One execution of a task or a container. A loop gives one for each pass of each of its tasks."""

    path: tuple[str, ...]
    """Its containers' names and its own. The package has none."""
    kind: str
    status: str
    error: LabError | None = None
    flow: FlowRun | None = None
    script: Script | None = None

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else "Package"

    def __str__(self) -> str:
        details = str(self.error or self.flow or "").splitlines()
        return "\n    ".join([f"{' > '.join(self.path) or self.name}: {self.status}", *details])


@dataclass(frozen=True, repr=False)
class PackageRun:
    name: str
    status: str
    tasks: tuple[TaskRun, ...]
    """In the order in which they ended."""
    variables: dict[str, object]
    """The package's own, as the run left them."""
    graph: Graph
    """The control flow, with each task's result."""
    notes: tuple[str, ...] = ()

    @property
    def errors(self) -> list[LabError]:
        return [task.error for task in self.tasks if task.error]

    @property
    def flows(self) -> dict[str, FlowRun]:
        """By the name of each Data Flow Task that succeeded, its last run."""
        return {task.name: task.flow for task in self.tasks if task.flow}

    @property
    def sql(self) -> str:
        """A script for SQL Server that does what this run did, with the values that its variables had."""
        if self.errors:
            raise LabError("a task of this run failed, so no script does the same load.")
        scripts = [(task.name, task.script) for task in self.tasks if task.script]
        for name, script in scripts:
            if script.lacks:
                raise Unsupported(f"showing {script.lacks} as T-SQL").within(About(name))
        return "\n\n".join(f"{comment(f'==== {name} ====')}\n{script.text}" for name, script in scripts)

    def require_success(self) -> "PackageRun":
        """Raises the first error of a run that failed."""
        for task in self.tasks:
            if task.error and self.status == FAILED:
                error = task.error
                raise LabError(f"{task.name}: {error.message}", error.number, error.hint, kind=error.kind)
        return self

    def __repr__(self) -> str:
        lines = [f"{self.name}: {self.status}", *(f"  {task}" for task in self.tasks)]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])
