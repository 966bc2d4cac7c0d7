"""Inputs of awkward shapes, each run at one size and at ten times that. The time must grow no faster.

To add one, put an `Input` in `INPUTS`. Its functions take the size from `job.rows`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import dimensions, own_files, pipelines
from benchmarks.trial import Job


@dataclass(frozen=True)
class Input:
    name: str
    title: str
    """With a {:,} for the size."""
    size: int
    """Of the smaller run, unless --rows scales it."""
    run: Callable[[Job], object]
    """Does the work inside `job.timed()`, and asserts that its result is right."""
    generate: Callable[[Job], None] | None = None
    """Writes files into `job.inputs`."""
    prepare: Callable[[Job], object] | None = None
    """Fills the workspace from which every run starts."""


INPUTS = (
    Input(
        "untidy-csv",
        "`load_file`, {:,} rows of CSV from a German Excel",
        100_000,
        own_files.load_export,
        own_files.generate_export,
    ),
    Input(
        "json-line",
        "`load_file`, a JSON array of {:,} objects on one line",
        20_000,
        own_files.load_json_line,
        own_files.generate_json_line,
    ),
    Input(
        "stray-cell",
        "`load_file`, a two-row workbook with a space in Z{}",
        104_857,
        own_files.load_stray_cell,
        own_files.generate_stray_cell,
    ),
    Input(
        "small-files",
        "`Dataflow.from_file`, {:,} small files",
        100,
        own_files.flow_from_small_files,
        prepare=own_files.prepare_small_files,
    ),
    Input(
        "sql-to-table",
        "A pipeline's Copy of {:,} rows, table to table",
        1_000_000,
        pipelines.to_table,
        prepare=pipelines.prepare,
    ),
    Input(
        "sql-to-file",
        "A pipeline's Copy of {:,} rows, table to CSV",
        1_000_000,
        pipelines.to_file,
        prepare=pipelines.prepare,
    ),
    Input(
        "wide-dimension",
        "`load_dimension`, one row of {:,} columns",
        100,
        dimensions.load_wide,
        prepare=dimensions.prepare_wide,
    ),
)
