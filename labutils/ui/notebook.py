"""The Python that a lab's cells call."""

import atexit
from contextlib import ExitStack
from pathlib import Path

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from labutils.course import scratch, workbook
from labutils.course.attempts import Answer
from labutils.course.labs import lab_named
from labutils.errors import LabError
from labutils.graph import Graph
from labutils.modelling.history import History
from labutils.ui import demonstrating, flows, graphs, interrupts, pipelines, power_query, tab_key
from labutils.ui.browse_magic import BrowseMagics
from labutils.ui.chart_style import style_plots
from labutils.ui.following import following
from labutils.ui.lake_magics import LakeMagics
from labutils.ui.magics import LabMagics
from labutils.ui.mapping_flows import MappingFlowMagics
from labutils.ui.meters import notebook_meter
from labutils.ui.replay import replay_of
from labutils.ui.timeline import timeline
from labutils.ui.usql_magic import UsqlMagics
from labutils.workspace import Workspace

_running_lab = ExitStack()
atexit.register(_running_lab.close)


def start_lab(name: str) -> Workspace:
    """A new scratch workspace in the lab's starting state, connected to %%tsql. It replaces the last one."""
    lab = lab_named(name)
    shell = _shell()
    _running_lab.close()
    folder = _running_lab.enter_context(scratch.folder())
    ws = _running_lab.enter_context(lab.start(folder))
    connect(ws)
    following(shell).lab_started(ws)
    style_plots(shell)
    demonstrating.register(shell, lab)
    replay_of(shell).note_start(lab, ws)
    database = ws.session.database
    print(f"Ready. You are in the database {database.name}, which behaves as {database.platform.title}.")
    return ws


def connect(ws: Workspace) -> None:
    """Make %%tsql and %%usql run against `ws`, and show the folder my-files in its lake."""
    shell = _shell()
    shell.register_magics(LabMagics(shell, ws), LakeMagics(shell, ws), UsqlMagics(shell, ws))
    ws.watch(notebook_meter(shell))
    assert shell.display_formatter
    shell.display_formatter.mimebundle_formatter.for_type(Graph, graphs.bundle)
    shell.display_formatter.formatters["text/html"].for_type(History, lambda h: timeline(h)._repr_html_())
    flows.register(shell.display_formatter)
    pipelines.register(shell, ws)
    power_query.register(shell, ws)
    shell.register_magics(MappingFlowMagics(shell, ws))
    tab_key.register(shell, ws)
    shell.register_magics(BrowseMagics(shell, ws))
    following(shell).connected(ws)
    ws.session.lake.show_my_files(workbook.my_files_folder(Path(shell.starting_dir)))
    interrupts.register(shell)
    replay_of(shell).note_connection(ws)
    ws.allow_reopening()


def check(name: str, answer: Answer) -> None:
    """Check the answer to a Python exercise: a function that takes a workspace."""
    magics = _shell().magics_manager.registry.get(LabMagics.__name__)
    if not isinstance(magics, LabMagics):
        raise LabError("no lab has been started.", hint="run the set-up cell at the top first.")
    magics.check(name, answer)


def _shell() -> InteractiveShell:
    shell = get_ipython()
    if shell is None:
        raise LabError("this works only in a notebook.", hint="in a script, use Workspace(folder).sql(...).")
    return shell
