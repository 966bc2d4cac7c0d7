"""The workspace that an exercise starts from: built once, kept as an archive, and unpacked for each run."""

import weakref
from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from labutils.course import disk_cache, scratch
from labutils.course.courses import fingerprint
from labutils.course.exercises import BrokenExercise, Exercise, run_python
from labutils.course.labs import Lab, lab_named, open_repeatable
from labutils.errors import LabError
from labutils.workspace import Workspace


class Copy:
    """A starting state in a temporary folder, which goes with this object or when the program ends."""

    def __init__(self, exercise: Exercise, seed: int) -> None:
        self.folder = scratch.new_folder()
        self.remove = weakref.finalize(self, scratch.remover(self.folder))
        _unpack(state_of(exercise, seed), self.folder)

    def open(self) -> Workspace:
        return open_repeatable(self.folder)


def state_of(exercise: Exercise, seed: int) -> bytes:
    return _exercise_state(lab_named(exercise.lab), exercise, seed)


@lru_cache
def _exercise_state(lab: Lab, exercise: Exercise, seed: int) -> bytes:
    setup, before = exercise.setup, exercise.before

    def build(folder: Path) -> None:
        _unpack(_lab_state(lab, seed), folder)
        with open_repeatable(folder) as ws:
            _prepare(ws, exercise)

    if not setup and not before:
        return _lab_state(lab, seed)
    return disk_cache.cached(
        ("exercise", fingerprint(lab.course), lab.name, setup, before, seed), lambda: _packed(build)
    )


def _prepare(ws: Workspace, exercise: Exercise) -> None:
    source = exercise.setup
    try:
        ws.sql(source)
        run_python(exercise, source := exercise.before, {"ws": ws})
    except BrokenExercise:
        raise
    except LabError as error:
        raise BrokenExercise.of(exercise, source, error) from None


@lru_cache
def _lab_state(lab: Lab, seed: int) -> bytes:
    def build(folder: Path) -> None:
        lab.start(folder, seed, for_exercises=True).close()

    return disk_cache.cached(("lab", fingerprint(lab.course), lab.name, seed), lambda: _packed(build))


def _packed(build: Callable[[Path], None]) -> bytes:
    packed = BytesIO()
    with scratch.folder() as folder:
        build(folder)
        with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def _unpack(state: bytes, folder: Path) -> None:
    with ZipFile(BytesIO(state)) as archive:
        archive.extractall(folder)
