"""Building a flow a step at a time, knowing each step's columns. The flow languages are translated so."""

from collections.abc import Sequence
from itertools import count
from typing import Any, Self

from labutils.modelling.dataflow import runner, sources, transforms
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import FlowContext
from labutils.modelling.dataflow.lookups import LookupSql, ReferenceSurvey
from labutils.modelling.dataflow.relations import Relation, Tally, select
from labutils.modelling.dataflow.wiring import blaming
from labutils.storage.entries import Column
from labutils.storage.types import SqlType
from labutils.tsql.client import ClientSession
from labutils.tsql.result import ResultSet
from labutils.tsql.running import transactions

_LONGEST_NAME = 100


class Draft:
    """A flow for the flow engine. Each step is bound as it is added, and only `rows` runs anything.

    Steps that are added under one title are drawn, counted and blamed as one.
    """

    def __init__(self, session: ClientSession) -> None:
        self._session = session
        self._context = FlowContext(session, own_engine=True)
        self._steps: dict[str, s.FlowStep] = {}
        self._streams: dict[s.Stream, Relation] = {}
        self._call = transactions.python_call(session)

    def __enter__(self) -> Self:
        self._call.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._call.__exit__(*error)

    def add(
        self,
        kind: type[s.FlowStep],
        title: str,
        /,
        *inputs: s.Stream,
        caption: Sequence[str] = (),
        output: str = s.MAIN,
        called: str | None = None,
        **fields: Any,
    ) -> s.Stream:
        """Gives the step's main output. Take another with `._replace(output=...)`.

        caption: lines for the box of `title`.
        output: the output of `title` that this step gives, such as its error output.
        called: what messages call its rows, as they do a lookup's reference. By default, `title`.
        """
        shown = s.Shown(step=title, output=output, lines=tuple(caption))
        self._context.step = own_name = self._free_name(called or title)
        with blaming(title):
            for stream in inputs:
                s.require_output(self._steps, stream)
            step = kind(name=own_name, inputs=inputs, shown=shown, **fields)
            made = self._outputs(step, [self._streams[stream] for stream in inputs])
        self._steps[own_name] = step
        self._streams |= {s.Stream(own_name, way): rows for way, rows in zip(step.outputs, made, strict=True)}
        return s.Stream(own_name)

    def columns(self, stream: s.Stream) -> tuple[Column, ...]:
        return self._streams[stream].columns

    def type_of(self, stream: s.Stream, sql: str) -> SqlType:
        """Of a value, or an aggregate, over the stream's rows."""
        rows = self._streams[stream]
        return self._define(f"SELECT {sql} AS [value] FROM {rows.sql}", rows).columns[0].type

    def rows(self, stream: s.Stream, most: int) -> ResultSet:
        """Runs all that leads to the stream. Unsorted rows come in order of their values."""
        return runner.preview(self._session, self.description(stream), None, None, most).result

    def description(self, *ends: s.Stream) -> s.Description:
        """The steps that lead to `ends`, the last of which a preview shows. With none, every step."""
        head = ends[-1] if ends else s.Stream(next(reversed(self._steps)))
        whole = s.Description.model_validate(
            {"steps": tuple(self._steps.values()), "head": head, "own_engine": True}
        )
        needed = {step.name for end in ends for step in whole.leading_to(end.step)}
        steps = tuple(step for step in whole.steps if step.name in needed or not ends)
        return whole.model_copy(update={"steps": steps}).with_bound(self._context.bound)

    def _free_name(self, title: str) -> str:
        plain = (
            "".join(c if c.isprintable() and c != ":" else " " for c in title)[:_LONGEST_NAME].strip()
            or "Step"
        )
        numbered = (plain if number == 1 else f"{plain} {number}" for number in count(1))
        return next(candidate for candidate in numbered if candidate not in self._steps)

    def _outputs(self, step: s.FlowStep, inputs: list[Relation]) -> list[Relation]:
        match step:
            case s.Destination():
                return []
            case s.QuerySource():
                return [self._context.stand_in(sources.columns_of(self._context, step))]
            case s.Source():
                return [self._with_no_rows(sources.columns_of(self._context, step))]
            case s.Split():
                self._define(transforms.split(step, *inputs), *inputs)
                return inputs * len(step.outputs)
            case s.Assert():
                tests = " OR ".join(f"({test})" for test, _, _ in step.rules)
                return [
                    self._define(select(inputs[0].listing(), f"FROM {inputs[0].sql} WHERE {tests}"), *inputs)
                ]
            case s.Command():
                return inputs * len(step.outputs)
            case s.Lookup():
                return [self._looked_up(step, *inputs), inputs[0]][: len(step.outputs)]
            case s.SurrogateKey():
                return [self._define(transforms.surrogate_key(step, inputs[0], step.start), *inputs)]
        queries: dict[type[s.FlowStep], Any] = {**transforms.KEEP_EVERY_ROW, **transforms.CHANGE_THE_COUNT}
        return [self._define(queries[type(step)](step, *inputs), *inputs)]

    def _looked_up(self, step: s.Lookup, rows: Relation, reference: Relation | None = None) -> Relation:
        if reference is None:
            table = s.TableSource(name=step.name, table=step.table or "")
            reference = self._with_no_rows(sources.columns_of(self._context, table))
        sql = LookupSql.of(step, rows, reference, step.table or step.inputs[1].step, None)
        return self._define(sql.joined(None, ReferenceSurvey(0, 0, 0)), rows, reference)

    def _with_no_rows(self, columns: Sequence[Column]) -> Relation:
        return self._context.stand_in([sources.engine_column(column) for column in columns])

    def _define(self, query: str, *inputs: Relation) -> Relation:
        return self._context.define(query, inputs, Tally())
