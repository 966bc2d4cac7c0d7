"""Settings for the tests and for the notebooks, whose kernels inherit the environment."""

import compileall
import gc
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from labutils.modelling.spark.local import SETTINGS, what_is_missing

SPARK_LAB = "17_scale_out"
# The tests have so few rows that Java's optimising compiler costs more than it saves.
SETTINGS["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the slow sweeps too, as CI does")
    parser.addoption("--require-spark", action="store_true", help="fail, and do not skip, without Spark")
    parser.addoption("--require-browser", action="store_true", help="fail, and do not skip, without Chromium")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Keep every test and notebook away from the progress, settings and cache of whoever runs them."""
    is_worker = hasattr(config, "workerinput")
    disk = None if is_worker else _memory_disk()
    home = tempfile.TemporaryDirectory(prefix="labutils-tests-", dir=disk, ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    for variable in ("LABUTILS_HOME", "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
        os.environ[variable] = home.name
    if not is_worker:
        _prepare_for_all(Path(home.name), config.rootpath)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in a script's background ignores it
    gc.set_threshold(50_000)  # at the usual 700, up to a tenth of the time goes to the garbage collector


def _memory_disk():
    """Linux has one, where no commit waits for a disk. Tests run programs from it, and write large files."""
    folder = Path("/dev/shm")
    if "TMPDIR" in os.environ or not os.access(folder, os.W_OK):
        return None
    is_fit = shutil.disk_usage(folder).free > 4 * 2**30 and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    return folder if is_fit else None


def _prepare_for_all(home, root):
    """The workers, the kernels and the other subprocesses inherit the environment."""
    (home / "temp").mkdir()
    os.environ["TMPDIR"] = tempfile.tempdir = str(home / "temp")
    os.environ["LABUTILS_CACHE"] = str(home / "cache")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy's idle threads spin as each process starts
    compileall.compile_dir(root / "labutils", quiet=2)  # where Python may not save bytecode, each would do it


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Keep all the cells of a notebook on one worker, and so in one kernel."""
    from xdist.scheduler import LoadScopeScheduling  # here, since nbval alone is enough for the labs

    # Its own order leaves the modules with a few slow tests to the end, when the other workers are idle.
    config.option.loadscopereorder = False
    return LoadScopeScheduling(config, log)


def pytest_sessionstart(session):
    if session.config.getoption("--require-spark") and (missing := what_is_missing()):
        raise pytest.UsageError(str(missing))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        for item in (item for item in items if item.get_closest_marker("thorough")):
            item.add_marker(pytest.mark.skip(reason="it is slow. Add --thorough to run it."))
    if missing := what_is_missing():
        for item in filter(_needs_spark, items):
            item.add_marker(pytest.mark.skip(reason=f"{missing.message} See docs/spark.md."))


def pytest_collection_finish():
    """The modules and the tests live to the end, so the garbage collector need not look at them again."""
    gc.freeze()


def pytest_sessionfinish():
    """A worker's tests share one Spark, whichever of them started it."""
    if "pyspark.sql" in sys.modules and (spark := sys.modules["pyspark.sql"].SparkSession.getActiveSession()):
        spark.stop()


def _needs_spark(item):
    exercise = item.callspec.params.get("exercise") if hasattr(item, "callspec") else None
    return item.get_closest_marker("spark") or SPARK_LAB in (item.path.stem, getattr(exercise, "lab", None))
