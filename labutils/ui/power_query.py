"""%%powerquery: Power Query's M in a cell."""

from argparse import Namespace
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import cell_magic, magics_class
from IPython.core.magic_arguments import argument, parse_argstring
from IPython.display import display

from labutils.course.exercises import BLANK
from labutils.errors import counted
from labutils.factory.fabric import dataflows
from labutils.tsql.result import Result
from labutils.ui import pipelines
from labutils.ui.cells import ROWS_SHOWN, ScriptMagics, check_flow_options, refuse_with, script_options
from labutils.ui.markup import Markup, box, joined, verbatim
from labutils.ui.tables import table
from labutils.workspace import Workspace

if TYPE_CHECKING:
    from labutils.factory.api import Factory

if TYPE_CHECKING:
    from labutils.flows.powerquery.results import QueryResult

_ERRORS_SHOWN = 3


def register(shell: InteractiveShell, ws: Workspace) -> None:
    shell.register_magics(PowerQueryMagics(shell, ws))
    assert shell.display_formatter
    shell.display_formatter.ipython_display_formatter.for_type_by_name(
        "labutils.flows.powerquery.results", "QueryResult", lambda result: display(result_html(result))
    )


def result_html(result: "QueryResult", most: int = ROWS_SHOWN) -> Markup:
    """The first rows under the columns' types, and what the errors among them are."""
    errors = [(row, column, error) for row, column, error in result.errors if row <= most]
    faulty = {(row, column) for row, column, _ in errors}
    rows = [
        tuple(
            "Error" if (at, name) in faulty else _shown(v)
            for name, v in zip(result.columns, row, strict=True)
        )
        for at, row in enumerate(result.rows[:most], 1)
    ]
    lines = [f"Row {row}, {column}: {error}" for row, column, error in errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        lines.append(f"These rows have {counted(len(errors) - _ERRORS_SHOWN, 'more error')}.")
    notes = [box("caution", verbatim("\n".join(said))) for said in (lines, result.notes) if said]
    kinds = [type_.removeprefix("type ").removesuffix(".Type") for type_ in result.types]
    return joined([table(result.columns, rows, result.count, captions=kinds, null="null"), *notes])


def _shown(value: object) -> object:
    if isinstance(value, timedelta):
        days, rest = divmod(abs(value), timedelta(days=1))
        return f"{'-' if value.days < 0 else ''}{days}.{'0' if rest.seconds < 36_000 else ''}{rest}"
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else Decimal(f"{value:f}".rstrip("0"))
    if isinstance(value, list):
        return "[List]"
    return str(value).upper() if isinstance(value, bool) else value


def _show_to(factory: "Factory", item: Path, script: str) -> None:
    """The notebook's factory may be older than the item's folder, or have another."""
    factory.folder = factory.folder or item.parent.resolve()
    if all(dataflow.folder != item.resolve() for dataflow in factory.resources("dataflowGen2")):
        factory.define(f"# {item.name}/{dataflows.MASHUP}{script}")


def _unquoted(option: str | None) -> str | None:
    return option[1:-1] if option and option[0] == option[-1] and option[0] in "\"'" else option


@magics_class
class PowerQueryMagics(ScriptMagics):
    language = "powerquery"

    @script_options
    @argument("--query", metavar="NAME", help="show this query of a section")
    @argument("--step", metavar="NAME", help="show the rows as this applied step leaves them")
    @argument("--graph", action="store_true", help="also draw the steps, with their row counts")
    @argument("--publish", metavar="NAME", help="save it as a dataflow that a pipeline can refresh")
    @argument("--refresh", action="store_true", help="load each query into its destination")
    @argument("--editor", action="store_true", help="open it in the editor, which keeps this cell up to date")
    @cell_magic
    def powerquery(self, line: str, cell: str) -> None:
        """Preview the cell's M, which is an expression or a section. Only --refresh writes a table."""
        options = parse_argstring(self.powerquery, line)
        check_flow_options(options, choosing=["query", "step"], whole=["publish", "refresh"])
        if options.editor:
            self._open_editor(cell, options)
        if options.exercise or not options.editor:
            self.run_cell(cell, options)

    def how_to_start(self, script: str, options: Namespace) -> str | None:
        from labutils.wizard.query_editor.editor import without_blanks  # slow to load

        if options.editor and BLANK not in without_blanks(script):
            return "Add your steps in the editor above, and press Check."
        return None

    def _open_editor(self, cell: str, options: Namespace) -> None:
        from labutils.ui.query_editor import QueryEditor  # slow to load

        hint = "the cell holds all of the M, so take --editor off."
        refuse_with(options, "editor", ["publish", "refresh", "df", "fails"], hint)
        query, step = _unquoted(options.query), _unquoted(options.step)
        display(QueryEditor(self.ws, cell, query, step, is_exercise=bool(options.exercise)))

    def run_script(self, script: str, options: Namespace, max_rows: int | None) -> Result:
        from labutils.flows.powerquery import api  # slow to load

        if name := _unquoted(options.publish):
            self._publish(name, script)
        if options.refresh:
            display(api.refresh(self.ws.session, script))
        if name or options.refresh:
            return Result(["Done."])
        result = api.preview(self.ws, script, _unquoted(options.query), _unquoted(options.step), max_rows)
        display(result_html(result, options.rows))
        if options.graph and result.graph.boxes:
            display(result.graph)
        return Result([result.as_result_set() if options.df else repr(result)])

    def _publish(self, name: str, script: str) -> None:
        from labutils.factory.api import Factory  # slow to import

        item = dataflows.publish_power_query(self.ws, name, script)
        assert self.shell
        factory = self.shell.user_ns.get(pipelines.VARIABLE)
        if isinstance(factory, Factory) and factory.ws is self.ws:
            _show_to(factory, item, script)
        print(f"Published {item.name}.")
