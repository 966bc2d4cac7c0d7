"""Data Factory's Monitor page: the runs, and each activity's input, output and error."""

import json
from typing import Any

import ipywidgets as widgets

from labutils.errors import LabError, counted
from labutils.factory.api import Factory
from labutils.factory.runs import ActivityRun, Run
from labutils.ui import graphs
from labutils.ui.controls import Live, fill, labelled, panel, row, set_options, show
from labutils.ui.markup import Markup, box, failure, folded, joined, paragraph, scrolling, verbatim

_ALL = ""
_TONES = {"Succeeded": "good", "Failed": "bad", "Cancelled": "bad"}
_MARKS = {"good": "\N{CHECK MARK}", "bad": "\N{BALLOT X}", "neutral": "\N{WHITE CIRCLE}"}


class Monitor(Live):
    """The workspace's runs, newest first."""

    title = "Pipeline monitor"

    def __init__(self, factory: Factory) -> None:
        super().__init__(factory.ws)
        self._history: list[Run] = []
        self.pipeline = labelled(widgets.Dropdown, "Pipeline", options={"All": _ALL})
        self.status = labelled(widgets.Dropdown, "Status", options={"All": _ALL, **{s: s for s in _TONES}})
        self.refresh = widgets.Button(description="Refresh")
        self.runs, self.activities = (widgets.Select(rows=6, layout={"width": "640px"}) for _ in range(2))
        self.count, self.summary, self.details = panel(), panel(), panel()
        self.graph = widgets.Output()
        self._run_view = widgets.VBox([self.summary, self.graph, self.activities, self.details])
        filters = row(self.pipeline, self.status, self.refresh, self.count)
        self.view = widgets.VBox([filters, self.runs, self._run_view])
        self.refresh.on_click(lambda _button: self._read_history())
        for menu in (self.pipeline, self.status):
            menu.observe(lambda _change: self._list_runs(), "value")
        self.runs.observe(lambda _change: self._show_run(), "index")
        self.activities.observe(lambda _change: self._show_activity(), "index")
        self._read_history()

    def keep_up(self) -> None:
        """A long history is slow to read, so new runs wait for Refresh."""
        if self._has_moved:
            self._read_history()

    def _read_history(self) -> None:
        self._has_moved = False
        try:
            self._history = sorted(Factory(self.ws).runs(), key=lambda run: run.start)[::-1]
        except LabError as error:
            fill(self.count, failure(error))
            return
        names = sorted({run.pipeline for run in self._history})
        set_options(self.pipeline, [("All", _ALL), *((name, name) for name in names)])
        self._list_runs()

    def _list_runs(self) -> None:
        runs = [
            run
            for run in self._history
            if self.pipeline.value in (_ALL, run.pipeline) and self.status.value in (_ALL, run.status)
        ]
        fill(self.count, verbatim(f"  {counted(len(runs), 'run')}"))
        _offer(self.runs, [(_run_caption(run), run) for run in runs], 0)
        self._show_run()

    def _show_run(self) -> None:
        run = self.runs.value
        show(self._run_view, run is not None)
        if run is None:
            return
        fill(self.summary, _summary(run))
        # Set, and not displayed, so that it cannot land in whichever cell is running.
        drawing = {"output_type": "display_data", "data": graphs.bundle(run.graph()), "metadata": {}}
        self.graph.outputs = (drawing,)
        first_failed = next((at for at, each in enumerate(run.activities) if each.error), 0)
        _offer(self.activities, [(_activity_caption(each), each) for each in run.activities], first_failed)

    def _show_activity(self) -> None:
        activity = self.activities.value
        fill(self.details, _details(activity) if activity else None)


def _offer(select: Any, options: list[tuple[str, object]], chosen: int) -> None:
    select.index = None
    select.options = options
    select.index = chosen if options else None
    show(select, bool(options))


def _tone(status: str) -> str:
    return _TONES.get(status, "neutral")


def _run_caption(run: Run) -> str:
    facts = [str(run.start.replace(microsecond=0)), run.pipeline, run.status, run.triggered_by]
    return f"{_MARKS[_tone(run.status)]} {' · '.join(facts)}"


def _activity_caption(activity: ActivityRun) -> str:
    return f"{_MARKS[_tone(activity.status)]} {activity.start:%H:%M:%S} · {str(activity).splitlines()[0]}"


def _summary(run: Run) -> Markup:
    lines = [f"{run.pipeline}: {run.status} after {run.end - run.start}, run {run.id}"]
    lines += [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in run.parameters.items()]
    if run.error and not any(each.error for each in run.activities):
        lines.append(run.error["message"])
    return box(_tone(run.status), verbatim("\n".join([*lines, *(f"Note: {note}" for note in run.notes)])))


def _details(activity: ActivityRun) -> Markup:
    parts = []
    if error := activity.error:
        parts.append(box("bad", paragraph(error["errorCode"], "Error"), verbatim(error["message"])))
    given, gave = (
        scrolling(verbatim(json.dumps(value, indent=2, ensure_ascii=False)))
        for value in (activity.input, activity.output)
    )
    return joined([*parts, box("neutral", paragraph("", "Output"), gave, folded("Input", given))])
