"""What every cell magic that runs a script shares: --exercise, --fails, --rows and --df."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics
from IPython.core.magic_arguments import argument, magic_arguments
from IPython.display import display

from labutils.course import checker
from labutils.course.attempts import Answer
from labutils.course.exercises import exercise_named
from labutils.errors import LabError, listed
from labutils.storage import interrupts
from labutils.tsql.result import ErrorMessage, Explanation, Output, Result
from labutils.ui import answers, verdicts
from labutils.ui.checked import checked_in
from labutils.ui.markup import box, folded, paragraph, verbatim
from labutils.ui.tables import result_table
from labutils.workspace import Workspace

ROWS_SHOWN = 20
_ROWS_ABOVE_A_PASS, _ROWS_ABOVE_A_FAULT = 10, 5
"""Few, so that the verdict is in view with them."""


def script_options(magic: Any) -> Any:
    """Give a cell magic the options that `run_cell` reads."""
    for decorate in (
        argument("--rows", type=int, help="how many rows of each result to show"),
        argument("--df", metavar="NAME", help="put the last result, whole, in a DataFrame of this name"),
    ):
        magic = decorate(magic)
    return checking_options(magic)


def checking_options(magic: Any) -> Any:
    """Only --fails and --exercise, for a magic that gives no rows."""
    for decorate in (
        argument(
            "--fails",
            nargs="?",
            const=0,
            type=int,
            metavar="NUMBER",
            help="expect an error, of this number if given",
        ),
        argument("--exercise", metavar="NAME", help="check the cell as the answer to this exercise"),
        magic_arguments(),
    ):
        magic = decorate(magic)
    return magic


def refuse_with(options: Namespace, option: str, others: Sequence[str], hint: str) -> None:
    """`option` cannot be given together with any of `others`."""

    def is_given(name: str) -> bool:
        return getattr(options, name) is not None and getattr(options, name) is not False

    if is_given(option) and (clashing := [f"--{other}" for other in others if is_given(other)]):
        raise LabError(f"--{option} cannot be used with {listed(clashing, 'or')}.", hint=hint)


def check_flow_options(options: Namespace, choosing: Sequence[str], whole: Sequence[str]) -> None:
    """For a flow language. Some options choose the rows to show, and others run or publish all of it."""
    refuse_with(
        options, "exercise", [*choosing, *whole], "take --exercise off to try it in your own workspace."
    )
    for option in whole:
        refuse_with(options, option, [*choosing, "df"], "it takes the whole cell, and gives no rows.")


class ScriptMagics(Magics):
    language: str
    """As exercises name it, which is also the name of the cell magic."""

    def __init__(self, shell: InteractiveShell, ws: Workspace) -> None:
        super().__init__(shell)
        self.ws = ws

    def run_script(self, script: str, options: Namespace, max_rows: int | None) -> Result:
        """Run the script, and show what it gives."""
        raise NotImplementedError

    def how_to_start(self, script: str, options: Namespace) -> str | None:
        """What to say of an exercise that is not attempted, if its blanks are not to be typed over."""
        return None

    def run_cell(self, cell: str, options: Namespace) -> None:
        if options.df and not options.df.isidentifier():
            raise LabError(f"{options.df} cannot be the name of a Python variable.")
        if bool(options.exercise) + bool(options.df) + (options.fails is not None) > 1:
            raise LabError("--exercise, --df and --fails cannot be used together.")
        if options.rows is not None:
            options.rows = max(options.rows, 0)
        elif not options.exercise:
            options.rows = ROWS_SHOWN
        # The blank line stands for the magic's own line, so that an error's line is the one in the editor.
        script = f"\n{cell}"
        if options.exercise:
            self._check_cell(script, options)
        elif options.fails is None:
            self._run(script, options)
        else:
            _expect_failure(lambda: self._run(script, options), options.fails)

    def check(
        self,
        name: str,
        answer: Answer,
        rows: int | None = None,
        with_sql: bool = False,
        with_graph: bool = False,
        how_to_start: str | None = None,
    ) -> None:
        with interrupts.saying("Interrupted: the answer was not checked, and your workspace is unchanged."):
            verdict = checker.check(exercise_named(name), answer, self.ws)
        if how_to_start and verdict.status is checker.Status.NOT_ATTEMPTED:
            verdict = replace(verdict, summary=how_to_start)
        checked_in(self.shell).add(verdict)
        if rows is None:
            rows = _ROWS_ABOVE_A_PASS if verdict.status is checker.Status.PASSED else _ROWS_ABOVE_A_FAULT
        for output in verdict.attempt.outputs:
            show(output, rows, with_sql)
        if with_graph and verdict.attempt.graph:
            display(verdict.attempt.graph)
        display(verdicts.verdict_box(verdict))
        answers.record(self.shell, name, verdict.status)

    def _check_cell(self, script: str, options: Namespace) -> None:
        given = vars(options)  # each magic has options of its own
        checker.require_language(exercise_named(options.exercise), self.language)
        if given.get("run"):
            raise LabError(
                "--run cannot be used with --exercise, which runs the pipeline itself, in a copy.",
                hint="take --run off, and %inspect will show that run. "
                f"To run it in your own workspace, take --exercise {options.exercise} off instead.",
            )
        self.check(
            options.exercise,
            script,
            options.rows,
            given.get("duckdb", False),
            given.get("graph", False),
            self.how_to_start(script, options),
        )

    def _run(self, script: str, options: Namespace) -> None:
        result = self.run_script(script, options, None if options.df else options.rows)
        if options.df:
            if not result.sets:
                raise LabError(f"the cell gave no result to put in {options.df}.")
            assert self.shell
            self.shell.user_ns[options.df] = result.df
        if not result.outputs:
            print("Done.")


def unquoted_user(written: str) -> str:
    """What follows --user, which may have the brackets or quotes that it needs in T-SQL."""
    return written.strip().strip("[]'\"")


def show(output: Output, rows: int, with_sql: bool = False) -> None:
    if isinstance(output, ErrorMessage):
        display(box("bad", verbatim(output)))
        return
    if isinstance(output, str):
        print(output)
        return
    if isinstance(output, Explanation):
        display(output.graph, folded("The plan as XML", verbatim(output.rows[0][0])))
        return
    display(result_table(output, rows))
    if with_sql:
        display(verbatim(output.sql))


def _expect_failure(run: Callable[[], None], number: int) -> None:
    try:
        run()
    except LabError as error:
        if number and error.number != number:
            raise
        display(box("bad", verbatim(str(error)), paragraph("This cell is meant to fail.")))
    else:
        hint = "if you have fixed the statement, take --fails off the first line."
        raise LabError("this cell is marked --fails, but it ran without an error.", hint=hint)
