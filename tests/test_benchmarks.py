import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# No time is measured here, so a run needs no process of its own. The other test starts them.
IN_ONE_PROCESS = """
import copy, runpy
from benchmarks import trial
trial.in_new_process = lambda function, job: trial._call(function, copy.copy(job))
runpy.run_module("benchmarks", run_name="__main__")
"""


@pytest.mark.thorough
def test_the_benchmarks_run_and_their_contenders_agree():
    works = ["bad-values", "dimension-text", "facts-text", "small", "load-file", "json-line", "small-files"]
    works += ["sql-to-file", "loop", "delta"]
    options = ["--rows=1000", "--repeats=1", "--no-peers", "--no-large"]
    table = subprocess.check_output(
        [sys.executable, "-c", IN_ONE_PROCESS, *works, *options], cwd=ROOT, text=True
    )
    assert table.count("| labutils") == len(works) + 5  # the facts have five ways, and "small" two


def test_a_contender_with_another_result_stops_the_run(tmp_path):
    program = f"""
from operator import attrgetter
from pathlib import Path
from benchmarks.trial import Contender, Job, compete
pair = [Contender("one", attrgetter("rows")), Contender("other", attrgetter("seconds"))]
compete(pair, Job(Path(), Path({str(tmp_path / "run")!r}), rows=5), repeats=1)
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, text=True, capture_output=True)
    assert "DifferentResultsError: {5: 'one', 0: 'other'}" in run.stderr
