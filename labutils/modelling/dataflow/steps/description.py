"""A whole flow: its steps, and how they are wired."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from labutils.errors import LabError, listed
from labutils.modelling.dataflow.steps import ends, middle, row_by_row
from labutils.modelling.dataflow.steps.base import MISSES, SOME, Data, FlowStep, Stream

FORMAT = 1

AnyStep = Annotated[
    ends.TableSource
    | ends.QuerySource
    | ends.FileSource
    | ends.TextSource
    | ends.JsonSource
    | ends.InlineRows
    | middle.Select
    | middle.Rename
    | middle.Drop
    | middle.Cast
    | middle.Derive
    | middle.Filter
    | middle.Distinct
    | middle.Aggregate
    | middle.Sort
    | middle.SurrogateKey
    | middle.AlterRow
    | middle.Split
    | middle.Union
    | middle.Expand
    | middle.Join
    | middle.Exists
    | middle.Lookup
    | row_by_row.BatchSource
    | row_by_row.Assert
    | row_by_row.Command
    | row_by_row.LineDestination
    | ends.TableDestination
    | ends.FileDestination,
    Field(discriminator="kind"),
]


class Description(Data):
    """A whole flow. Each step comes after those that feed it."""

    format: Literal[1] = 1
    steps: Annotated[tuple[AnyStep, ...], SOME]
    head: Stream
    """Where the next step would be joined on, and what a preview shows."""
    database: str | None = None
    """Where it runs. A flow that has not been published runs in the current database."""
    own_engine: bool = False
    """Whether its steps are worked out in the flow engine, as those of a flow language are."""
    _bound: Mapping[Any, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _is_wired(self) -> Self:
        earlier: dict[str, FlowStep] = {}
        for step in self.steps:
            if step.name in earlier:
                raise LabError(f"two steps are called {step.name}.", hint="give one another name.")
            if len(step.inputs) not in step.input_count:
                raise LabError(f"the step {step.name} has the wrong number of inputs.")
            for stream in step.inputs:
                require_output(earlier, stream)
            earlier[step.name] = step
        if self.head.step not in earlier:
            raise LabError(f"the flow has no step called {self.head.step}.")
        return self

    @property
    def bound(self) -> Mapping[Any, Any]:
        """The queries that its draft has bound. They are no part of what is published."""
        return self._bound

    def with_bound(self, bound: Mapping[Any, Any]) -> Self:
        made = self.model_copy()
        made._bound = bound
        return made

    @property
    def by_name(self) -> dict[str, FlowStep]:
        return {step.name: step for step in self.steps}

    def leading_to(self, name: str) -> list[FlowStep]:
        """That step and all that feed it, in order."""
        needed = {name}
        for step in reversed(self.steps):
            if step.name in needed:
                needed.update(stream.step for stream in step.inputs)
        return [step for step in self.steps if step.name in needed]


def require_output(steps: dict[str, FlowStep], stream: Stream) -> None:
    step = steps.get(stream.step)
    if step is None:
        raise LabError(f"the flow has no step called {stream.step}.", hint=f"it has {listed(steps)}.")
    if stream.output in step.outputs:
        return
    if not step.outputs:
        hint = "keep the flow in a variable before its destination, and branch from there."
        raise LabError(f"{step.name} is a destination, so no rows leave it.", hint=hint)
    if isinstance(step, middle.Split):
        choices = listed((f'["{output}"]' for output in step.outputs), "or")
        raise LabError(f"choose one output of {step.name}.", hint=f"write {choices} after it.")
    if stream.output == MISSES:
        hint = 'take .misses straight from a lookup that has on_miss="redirect".'
        raise LabError(f"{step.name} has no misses.", hint=hint)
    raise LabError(
        f"{step.name} has no output called {stream.output}.", hint="only a split names its outputs."
    )
