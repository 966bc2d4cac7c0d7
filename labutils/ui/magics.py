"""%%tsql and the line magics that go with it."""

from argparse import Namespace
from collections import Counter

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import cell_magic, line_magic, magics_class
from IPython.core.magic_arguments import argument, parse_argstring
from IPython.display import display

from labutils.course.exercises import exercise_named
from labutils.tsql.result import Result
from labutils.ui import course_map, verdicts
from labutils.ui.cells import ScriptMagics, script_options, show
from labutils.workspace import Workspace


@magics_class
class LabMagics(ScriptMagics):
    language = "tsql"

    def __init__(self, shell: InteractiveShell, ws: Workspace) -> None:
        super().__init__(shell, ws)
        self._hints_given: Counter[str] = Counter()

    @script_options
    @argument("--duckdb", action="store_true", help="also show the DuckDB SQL behind each result")
    @cell_magic
    def tsql(self, line: str, cell: str) -> None:
        """Run the cell as a T-SQL script."""
        self.run_cell(cell, parse_argstring(self.tsql, line))

    def run_script(self, script: str, options: Namespace, max_rows: int | None) -> Result:
        return self.ws.sql(
            script, max_rows=max_rows, on_output=lambda output: show(output, options.rows, options.duckdb)
        )

    @line_magic
    def hint(self, line: str) -> None:
        """%hint NAME shows the next hint for an exercise."""
        exercise = exercise_named(line.strip())
        display(verdicts.hint_box(exercise, self._hints_given[exercise.name]))
        self._hints_given[exercise.name] += 1

    @line_magic
    def solution(self, line: str) -> None:
        """%solution NAME shows the solution of an exercise."""
        display(verdicts.solution_box(exercise_named(line.strip())))

    @line_magic
    def progress(self, line: str) -> None:
        """%progress shows the labs that you have begun, and %progress LAB each exercise of one."""
        display(course_map.brief(line.strip()))
