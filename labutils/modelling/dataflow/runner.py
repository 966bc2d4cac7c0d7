"""Running and previewing a flow.

First every step but the destinations is worked out, and only then is anything written, so a flow can
replace the table that it reads. Rows are stored between steps only where a count, a branch or a lookup's
misses call for it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from labutils.errors import LabError, counted, listed
from labutils.graph import Graph
from labutils.modelling import conventions, tsql_text
from labutils.modelling.dataflow import (
    assertions,
    commands,
    destinations,
    drawing,
    lake_files,
    matching,
    sources,
    transforms,
)
from labutils.modelling.dataflow import steps as s
from labutils.modelling.dataflow.context import FlowContext, inside
from labutils.modelling.dataflow.relations import ACTION, Relation, Tally, select
from labutils.modelling.dataflow.reports import FlowRun, Preview, Written
from labutils.modelling.dataflow.wiring import blaming
from labutils.modelling.tsql_text import name
from labutils.storage import databases
from labutils.storage.entries import same_name
from labutils.tsql import names
from labutils.tsql.client import ClientSession


class _UndoError(LabError):
    """Ends a rehearsal, so that its work is taken back."""


@contextmanager
def _rehearsal(session: ClientSession, steps: Sequence[s.FlowStep]) -> Iterator[None]:
    try:
        with _atomic(session, steps):
            yield
            raise _UndoError("a trial run of the flow had to be undone.")
    except _UndoError as ending:
        if ending.rolled_back:
            raise


def _atomic(session: ClientSession, steps: Sequence[s.FlowStep]) -> AbstractContextManager[None]:
    outlives_errors = any(isinstance(step, s.Command) and step.on_error != "fail" for step in steps)
    return tsql_text.atomic(session, undoable=outlives_errors)


def run(session: ClientSession, flow: s.Description, needs_destination: bool = True) -> FlowRun:
    if needs_destination:
        require_destination(flow)
    with at_home(session, flow):
        work = _Work(session, flow, flow.steps, stepwise=False)
        try:
            with _atomic(session, flow.steps):
                work.compute()
                written = work.write()
                work.context.clear()
        except LabError as error:
            if work.context.failed_in_several_steps and not error.rolled_back:
                raise _stepwise_error(session, flow) or error from None
            raise
    return FlowRun(written, work.labelled_counts, tuple(work.context.notes), work.sql, work.graph)


def preview(
    session: ClientSession, flow: s.Description, step: str | None, output: str | None, rows: int | None
) -> Preview:
    """With no number of `rows`, it has them all."""
    if rows is not None and (type(rows) is not int or rows < 0):
        raise LabError("rows= must be a whole number, 0 or more.")
    stream = _stream_to_show(flow, step, output)
    steps = flow.leading_to(stream.step)
    with (
        at_home(session, flow),
        _rehearsal(session, steps) if any(map(_writes, steps)) else tsql_text.atomic(session),
    ):
        work = _Work(session, flow, steps, stepwise=True)
        work.compute()
        shown = work.streams[stream]
        listing = shown.listing() + ([f"{name(ACTION)} AS [(action)]"] if ACTION in shown.hidden else [])
        top = "" if rows is None else f"TOP ({rows}) "
        query = select([top + listing[0], *listing[1:]], f"FROM {shown.sql}")
        with work.context.engine():
            [first] = session.sql(f"{query} ORDER BY {shown.full_order()}").sets
        work.context.clear()
    result, notes = replace(first, count=work.counts[stream]), tuple(work.context.notes)
    label = drawing.label(flow.by_name[stream.step].shown_as(stream.output))
    return Preview(label, result, work.labelled_counts, notes, work.sql, work.graph)


def require_destination(flow: s.Description) -> None:
    if not any(isinstance(step, s.Destination) for step in flow.steps):
        raise LabError("this flow has no destination.", hint="end it with to_table() or to_file().")


def leftover_notes(steps: Sequence[s.FlowStep], count: Callable[[s.Stream], int]) -> Iterator[str]:
    """Rows that go nowhere are reported. Where they are a lookup's misses, that is surely a slip."""
    read = {stream for step in steps for stream in step.inputs}
    for step in steps:
        for stream in (s.Stream(step.name, output) for output in step.outputs):
            if stream in read or not (rows := count(stream)):
                continue
            if stream.output == s.MISSES and isinstance(step, s.Lookup):
                hint = "write its .misses too, and run both with together(). exists() drops rows on purpose."
                with blaming(step.title):
                    raise LabError(f"{counted(rows, 'row')} would be redirected to nowhere.", hint=hint)
            label = drawing.label(step.shown_as(stream.output))
            yield f"{label}: no destination takes its {counted(rows, 'row')}."


def _stream_to_show(flow: s.Description, step: str | None, output: str | None) -> s.Stream:
    stream = flow.head if step is None else s.Stream(step)
    if flow.own_engine and (step or output):
        return _stream_shown_as(flow, s.Stream(step or flow.by_name[stream.step].title, output or s.MAIN))
    if isinstance(destination := flow.by_name.get(stream.step), s.Destination) and output is None:
        return destination.inputs[0]
    stream = stream if output is None else stream._replace(output=output)
    s.require_output(flow.by_name, stream)
    return stream


def _stream_shown_as(flow: s.Description, wanted: s.Stream) -> s.Stream:
    """A destination shows the rows that reach it."""
    streams = {shown: stream for stream, shown in drawing.shown_streams(flow.steps).items()}
    streams |= {s.Stream(end.title): end.inputs[0] for end in flow.steps if isinstance(end, s.Destination)}
    if wanted in streams:
        return streams[wanted]
    if outputs := [stream.output or "its main one" for stream in streams if stream.step == wanted.step]:
        raise LabError(f"choose an output of {wanted.step}.", hint=f"it has {listed(outputs)}.")
    titles = dict.fromkeys(step.title for step in flow.steps)
    raise LabError(f"the flow has no step called {wanted.step}.", hint=f"it has {listed(titles)}.")


def _stepwise_error(session: ClientSession, flow: s.Description) -> LabError | None:
    """One statement ran several steps and failed. Run singly, the step at fault can say what is wrong."""
    try:
        with _rehearsal(session, flow.steps):
            _Work(session, flow, flow.steps, stepwise=True).compute()
    except LabError as error:
        return error
    return None


@contextmanager
def at_home(session: ClientSession, flow: s.Description) -> Iterator[None]:
    with inside(session, databases.named(session.store, flow.database or session.database_name)):
        yield


def _writes(step: s.FlowStep) -> bool:
    """Whether it changes a table before the destinations do."""
    return isinstance(step, s.Command | s.BatchSource) or (
        isinstance(step, s.Lookup) and step.on_miss == "infer"
    )


def _same_table(one: str | None, other: str) -> bool:
    return one is not None and same_name(tsql_text.parsed(one).name, tsql_text.parsed(other).name)


class _Work:
    def __init__(
        self, session: ClientSession, flow: s.Description, steps: Sequence[s.FlowStep], stepwise: bool
    ) -> None:
        """`steps` are the part of `flow` that is wanted."""
        self.context = FlowContext(session, flow.own_engine, flow.bound)
        self.stepwise = stepwise
        self.streams: dict[s.Stream, Relation] = {}
        self._steps = steps
        self._whole = flow.steps
        self._readers = Counter(stream for step in steps for stream in step.inputs)
        """How many steps have yet to read each stream."""

    @property
    def counts(self) -> dict[s.Stream, int]:
        return {stream: rows.tally.rows or 0 for stream, rows in self.streams.items()}

    @property
    def labelled_counts(self) -> dict[str, int]:
        counts, shown = self.counts, drawing.shown_streams(self._steps)
        return {drawing.label(shown[stream]): rows for stream, rows in counts.items() if stream in shown}

    @property
    def sql(self) -> str:
        return "\n\n".join(self.context.script)

    @property
    def graph(self) -> Graph:
        return drawing.graph(self._steps, self.counts)

    def compute(self) -> None:
        for step in self._steps:
            if isinstance(step, s.Destination):
                continue
            with self._working_on(step):
                if _writes(step):  # no step that came before may see its changes
                    self._store([stream for stream in self.streams if self._readers[stream]])
                outputs = self._outputs(step, [self.streams[stream] for stream in step.inputs])
                made = {s.Stream(step.name, output): rows for output, rows in outputs.items()}
                self.streams |= made
                self._readers.subtract(step.inputs)
                self._store([stream for stream in made if self.stepwise or self._readers[stream] != 1])

    def write(self) -> tuple[Written, ...]:
        ends = [step for step in self._steps if isinstance(step, s.Destination)]
        self.context.notes += leftover_notes(self._steps, self.counts.__getitem__)
        destinations.require_none_overwritten(self.context, ends)
        for step in ends:
            with self._working_on(step):
                self._make_ready(step, is_alone=len(ends) == 1)
        # All are checked before any is written, so that a refusal comes before the long work.
        writers = [self._checked(step) for step in ends]
        written = list(self.context.written)
        for step, write in zip(ends, writers, strict=True):
            with self._working_on(step):
                written.append(write())
        return tuple(written)

    def _checked(self, step: s.Destination) -> Callable[[], Written]:
        rows = self.streams[step.inputs[0]]
        with self._working_on(step):
            if isinstance(step, s.FileDestination):
                return lake_files.writer(self.context, step, rows)
            if isinstance(step, s.LineDestination):
                return lake_files.line_writer(self.context, step, rows)
            assert isinstance(step, s.TableDestination)
            return destinations.writer(self.context, step, rows)

    def _make_ready(self, step: s.Destination, is_alone: bool) -> None:
        """Only a lone, plain append can take its rows as they are worked out."""
        [stream] = step.inputs
        rows = self.streams[stream]
        is_plain = (
            isinstance(step, s.TableDestination) and step.mode == "append" and not (step.key or step.before)
        )
        if rows.checks or not (is_alone and is_plain):
            self._store([stream])

    @contextmanager
    def _working_on(self, step: s.FlowStep) -> Iterator[None]:
        self.context.step = step.name
        with blaming(step.title):
            yield

    def _store(self, streams: Sequence[s.Stream]) -> None:
        for stream in streams:
            self.streams[stream] = self.context.store(self.streams[stream])

    def _outputs(self, step: s.FlowStep, inputs: list[Relation]) -> dict[str, Relation]:
        context = self.context
        if isinstance(step, s.Lookup):
            return matching.look_up(context, step, *inputs)
        if isinstance(step, s.Split):
            marked = context.store(context.define(transforms.split(step, *inputs), inputs, inputs[0].tally))
            parts = context.divide(marked, transforms.OUTPUT, [marked.columns] * len(step.outputs))
            return dict(zip(step.outputs, parts, strict=True))
        if isinstance(step, s.Command):
            return commands.run(context, step, *inputs)
        if isinstance(step, s.Assert):
            return {s.MAIN: assertions.checked(context, step, *inputs)}
        if isinstance(step, s.Source):
            return {s.MAIN: sources.rows_of(context, step, self._whole)}
        return {s.MAIN: self._query(step, inputs)}

    def _query(self, step: s.FlowStep, inputs: list[Relation]) -> Relation:
        context = self.context
        if isinstance(step, s.SurrogateKey):
            [rows] = inputs
            return context.define(
                transforms.surrogate_key(step, rows, self._first_key(step)), inputs, rows.tally
            )
        if query_for := transforms.KEEP_EVERY_ROW.get(type(step)):
            [rows] = inputs
            made = context.define(query_for(step, rows), inputs, rows.tally)
            return replace(made, origin=rows.origin and rows.origin.without(transforms.set_by(step)))
        if isinstance(step, transforms.MAKE_NEW_ROWS) and any(ACTION in rows.hidden for rows in inputs):
            raise LabError("the marks of an alter row would be lost.", hint="move alter_row() after it.")
        if isinstance(step, s.Join) and step.how == "left" and step.on and context.own_engine:
            inputs[1] = context.counted(inputs[1])
            if not (inputs[0].checks or context.ask(transforms.repeated_key(step, inputs[1]), inputs[1])):
                # It is a lookup, which keeps every row, so a chain of them is one statement.
                return context.define(transforms.join(step, *inputs), inputs, inputs[0].tally)
        inputs = [context.counted(rows) for rows in inputs]
        return context.define(transforms.CHANGE_THE_COUNT[type(step)](step, *inputs), inputs, Tally())

    def _first_key(self, step: s.SurrogateKey) -> int:
        if step.after is None:
            return step.start
        session, parts = self.context.session, tsql_text.parsed(step.after)
        if sum(isinstance(o, s.SurrogateKey) and _same_table(o.after, step.after) for o in self._steps) > 1:
            message = f"two steps number rows after {parts}, and would give out the same keys."
            raise LabError(message, hint="union() the branches, and number them once.")
        written = [end.table for end in self._steps if isinstance(end, s.TableDestination)]
        may_be_new = not written or any(_same_table(table, step.after) for table in written)
        with inside(session, self.context.database_of(step.after)):
            if may_be_new and names.find(session, names.respelled(session, parts)) is None:
                return step.start
            table = tsql_text.table_name(session, tsql_text.relation(session, step.after))
            key = conventions.require(tsql_text.columns_of(session, table), step.column, table)
            [(highest,)] = session.sql(f"SELECT MAX({name(key.name)}) FROM {table}").rows
        return step.start if highest is None else max(step.start, int(highest) + 1)
