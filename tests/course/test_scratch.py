"""What a program leaves in the temporary folder."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from labutils.course import scratch

# By its path, since to import the package would take most of the time.
PROGRAM = f"""import runpy
print(runpy.run_path({scratch.__file__!r})["new_folder"](), flush=True)
input()"""


def test_a_killed_programs_folders_are_removed_by_the_next_and_a_running_ones_are_not(tmp_path):
    with ExitStack() as programs:

        def started():
            environment = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONUTF8": "1"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            program = subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, **pipes)
            return programs.enter_context(program), Path(program.stdout.readline().strip())

        (running, used), (killed, left) = started(), started()
        killed.kill()
        killed.wait()
        assert left.is_dir()
        following, _ = started()
        assert (used.is_dir(), left.parent.exists()) == (True, False)
        for program in (running, following):
            program.communicate("\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_that_exits_leaves_its_parents_folders(tmp_path):
    program = f"""import os, runpy, sys
with runpy.run_path({scratch.__file__!r})["folder"]() as folder:
    if not os.fork():
        sys.exit()
    os.wait()
    assert folder.is_dir()
assert not folder.exists()"""
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "TMPDIR": str(tmp_path)}, check=True)
