"""%%dataflow: the script of a mapping data flow in a cell."""

from argparse import Namespace

from IPython.core.magic import cell_magic, magics_class
from IPython.core.magic_arguments import argument, parse_argstring
from IPython.display import display

from labutils.errors import LabError
from labutils.storage.entries import PublishedFlow
from labutils.tsql.result import Result
from labutils.ui import flows, pipelines
from labutils.ui.cells import ScriptMagics, check_flow_options, script_options


@magics_class
class MappingFlowMagics(ScriptMagics):
    language = "dataflow"

    @script_options
    @argument("--step", metavar="NAME", help="preview this stream, and not the last")
    @argument("--graph", action="store_true", help="also draw the transformations, with their row counts")
    @argument("--run", action="store_true", help="write the sinks")
    @argument("--publish", metavar="NAME", help="give it to the factory, for a pipeline to run")
    @cell_magic
    def dataflow(self, line: str, cell: str) -> None:
        """Preview the cell's data flow script. Only --run writes anything."""
        options = parse_argstring(self.dataflow, line)
        check_flow_options(options, choosing=["step"], whole=["run", "publish"])
        self.run_cell(cell, options)

    def run_script(self, script: str, options: Namespace, max_rows: int | None) -> Result:
        from labutils.factory.flow_cells import FlowCell  # slow to load

        assert self.shell
        factory = pipelines.factory_in(self.shell, self.ws)
        flow = FlowCell(factory, script)
        if options.publish and self.ws.session.catalog.get(PublishedFlow, options.publish):
            message = f"a Dataflow is published as {options.publish}, and a pipeline would run that."
            raise LabError(message, hint="choose another name.")
        if options.run:
            display(flow.run())
        if options.publish:
            factory.define(flow.as_resource(options.publish))
            print(f"Defined the data flow {options.publish}.")
        if options.run or options.publish:
            return Result(["Done."])
        shown = flow.preview(options.step, max_rows)
        if options.graph:
            display(shown.graph)
        display(flows.preview_markup(shown, options.rows))
        return Result([shown.result])
