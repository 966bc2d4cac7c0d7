"""Checking, previewing and running a script."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from labutils.errors import About, InStep, LabError, did_you_mean, listed
from labutils.flows.mapping import functions, parser, translation  # noqa: F401 - it fills the table
from labutils.flows.mapping import kinds as k
from labutils.flows.mapping import nodes as n
from labutils.flows.mapping.stores import Stores
from labutils.flows.mapping.streams import free_columns
from labutils.flows.mapping.work import Flow, Work
from labutils.modelling.dataflow import runner
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.draft import Draft
from labutils.modelling.dataflow.reports import FlowRun, Preview
from labutils.tsql.client import ClientSession
from labutils.tsql.result import ResultSet

_MOST_OUTPUT_ROWS = 5000
_NULL_NOT_ALLOWED = 515


@dataclass(frozen=True)
class Outcome:
    run: FlowRun
    outputs: dict[str, ResultSet]
    """The rows of each cached sink that writes to the activity's output."""


def checked(text: str) -> n.Script:
    """All that can be checked with no data: the syntax, and how the streams are joined."""
    script = parser.parse(text)
    return replace(script, statements=tuple(translation.ordered(script)))


def preview(
    session: ClientSession, script: n.Script, stores: Stores, stream: str | None = None, rows: int | None = 20
) -> Preview:
    """The rows of a stream, by default the last. A sink shows what it is given, and writes nothing."""
    streams = [name for statement in script.statements for name in translation.streams_of(statement)]
    wanted = next((name for name in streams if name.lower() == (stream or streams[-1]).lower()), None)
    if wanted is None:
        raise translation.missing_stream(stream or "", streams)
    title, _, output = wanted.partition("@")
    by_name = {statement.name.lower(): statement for statement in script.statements}
    needed = translation.leading_to([title.lower()], by_name).values()
    with _translated(session, script, list(needed), stores, {}) as flow:
        shown = _previewed(flow, Work(flow, title, flow.streams[wanted.lower()], output=output), rows)
    return replace(shown, result=shown.result.with_booleans())


def run(
    session: ClientSession,
    script: n.Script,
    stores: Stores,
    parameters: Mapping[str, object] | None = None,
    before_writing: Callable[[], None] = lambda: None,
) -> Outcome:
    """Writes every sink, or none. Each parameter's text is an expression."""
    if not any(statement.transformation == "sink" for statement in script.statements):
        raise LabError("the data flow has no sink.", hint="end it with sink(...) ~> Name.")
    with _translated(session, script, script.statements, stores, parameters or {}) as flow:
        outputs = {
            each.name: _previewed(flow, Work(flow, each.name, cache.rows), _MOST_OUTPUT_ROWS).result
            for each in script.statements
            if (cache := flow.caches.get(each.name.lower())) and cache.is_output
        }
        caches = [cache.rows.stream for cache in flow.caches.values()]
        plan = _in_save_order(flow.draft.description(*_unread(flow, script), *caches, *flow.ends), flow)
        before_writing()
        done = runner.run(session, plan, needs_destination=False)
    kept = tuple(f"{name}: no destination" for name in outputs)
    notes = tuple(note for note in done.notes if not note.startswith(kept))
    return Outcome(replace(done, sql="", notes=notes), outputs)


def _unread(flow: Flow, script: n.Script) -> list[s.Stream]:
    """The streams that lead nowhere. They are worked out too, so that their rows are reported."""
    read = {name.lower() for statement in script.statements for name in statement.inputs}
    streams = (
        name for s in script.statements if s.transformation != "sink" for name in translation.streams_of(s)
    )
    return [flow.streams[name.lower()].stream for name in streams if name.lower() not in read]


def _previewed(flow: Flow, work: Work, rows: int | None) -> Preview:
    fields = work.rows.fields
    shared = [sum(other.name.lower() == field.name.lower() for other in fields) > 1 for field in fields]
    headings = (
        f"{f.streams[0]}@{f.name}" if is_shared else f.name
        for f, is_shared in zip(fields, shared, strict=True)
    )
    work.finish(list(zip(free_columns(headings), fields, strict=True)), with_policy=True)
    return runner.preview(flow.session, flow.draft.description(work.rows.stream), None, None, rows)


def _in_save_order(plan: s.Description, flow: Flow) -> s.Description:
    def place(step: s.FlowStep) -> tuple[bool, int]:
        is_end = isinstance(step, s.Destination)
        return is_end, flow.save_order.get(step.title, 0) if is_end else 0

    return plan.model_copy(update={"steps": tuple(sorted(plan.steps, key=place))})


@contextmanager
def _translated(
    session: ClientSession,
    script: n.Script,
    statements: Sequence[n.Statement],
    stores: Stores,
    given: Mapping[str, object],
) -> Iterator[Flow]:
    """An error of the block is given the line of the transformation that it names."""
    with Draft(session) as draft:
        flow = Flow(session, draft, stores, _parameters(script, given))
        for statement in statements:
            try:
                translation.add(flow, statement)
            except LabError as error:
                raise translation.blamed(error, statement) from None
        try:
            yield flow
        except LabError as error:
            error.line = next((each.line for each in statements if InStep(each.name) in error.context), None)
            if error.number == _NULL_NOT_ALLOWED and not any(isinstance(c, About) for c in error.context):
                error.hint = "replace the NULL before the sink, with iifNull in a derive."
            raise


def _parameters(script: n.Script, given: Mapping[str, Any]) -> dict[str, n.Declaration]:
    declared = {f"${each.name.lower()}": each for each in script.parameters}
    for name, value in given.items():
        if (key := f"${name.lower()}") not in declared:
            names = [each.name for each in script.parameters]
            hint = did_you_mean(name, names) or f"it has {listed(names) or 'none'}."
            raise LabError(f"the data flow has no parameter called {name}.", hint=hint)
        try:
            declared[key] = replace(declared[key], default=_given(value))
        except LabError as error:
            error.hint = "its value is an expression, so text needs quotes of its own, as in \"'North'\"."
            raise error.within(About(f"the parameter {name}")) from None
    return declared


def _given(value: Any) -> n.Node:
    """Text is an expression. In a list it is only text."""
    if isinstance(value, list):
        items = (n.Literal(item, k.STRING) if isinstance(item, str) else _given(item) for item in value)
        return n.Call("array", tuple(items))
    return parser.expression(value if isinstance(value, str) else json.dumps(value))
