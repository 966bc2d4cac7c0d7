"""The learner's progress, kept beside their labs in one JSON file that every kernel shares."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from labutils.course import course_files, courses, tracks, workbook
from labutils.course.checker import Status
from labutils.course.course_folder import Course
from labutils.course.keeping import replace_whole
from labutils.errors import LabError

FORMAT = 1
FILE_NAME = course_files.PROGRESS
HOME_VARIABLE = "LABUTILS_HOME"


class _Versioned(BaseModel):
    format: int


class _Stored(_Versioned):
    exercises: dict[str, Status]
    track: str | None = None


def home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or Path.home() / ".labutils").absolute()


def home_of(course: Course) -> Path:
    return home() if course.is_workbook else home() / "courses" / course.manifest.name


def file(labs: Path = Path()) -> Path:
    """Where progress is kept for the notebooks in `labs`. A kernel runs in the folder of its notebook."""
    course = courses.current()
    if not course.is_workbook and not courses.is_kept_in(labs):
        labs = courses.place()
    beside_labs = workbook.is_folder_of_copies(labs) and not os.environ.get(HOME_VARIABLE)
    return (labs.absolute() if beside_labs else home_of(course)) / FILE_NAME


def read(labs: Path = Path()) -> dict[str, Status]:
    """The status of each exercise that has been attempted, the latest attempt last."""
    return read_file(file(labs))


def read_file(path: Path) -> dict[str, Status]:
    return _stored(path).exercises


def track(labs: Path = Path()) -> str | None:
    """The name of the track that the learner chose. The course may have lost it since."""
    return _stored(file(labs)).track


def choose_track(name: str, labs: Path = Path()) -> None:
    chosen = tracks.track_named(name)
    with _editing(file(labs)) as stored:
        stored.track = chosen.name if chosen else None


def _stored(path: Path) -> _Stored:
    try:
        content = path.read_bytes()
        if (stored := _Versioned.model_validate_json(content).format) > FORMAT:
            raise LabError(f"{path} has format {stored}, which needs a newer labutils. It was left as it is.")
        return _Stored.model_validate_json(content)
    except FileNotFoundError:
        return _Stored(format=FORMAT, exercises={})
    except OSError as error:
        raise LabError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError:
        hint = "fix it, or move it away to start again."
        raise LabError(f"the progress file {path} is damaged, and was left as it is.", hint=hint) from None


def record(name: str, status: Status) -> None:
    """A pass stands, whatever the learner tries afterwards."""
    if status is not Status.NOT_ATTEMPTED:
        with _editing(file()) as stored:
            statuses = stored.exercises
            statuses[name] = Status.PASSED if statuses.pop(name, None) is Status.PASSED else status


def forget(names: Iterable[str], labs: Path = Path()) -> None:
    with _editing(file(labs)) as stored:
        for name in names:
            stored.exercises.pop(name, None)


def begin(labs: Path) -> None:
    """Make the file, so that a learner who has passed nothing can be told from one whose file is lost."""
    if not file(labs).exists():
        forget([], labs)


@contextmanager
def _editing(path: Path) -> Iterator[_Stored]:
    with locked(path):
        stored = _stored(path)
        yield stored
        stored.format = FORMAT
        replace_whole(path, stored.model_dump_json(indent=2, exclude_none=True).encode())


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other kernels from writing the progress file at `path`, or anything beside it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".progress.lock")):
            yield
    except OSError as error:
        hint = f"set {HOME_VARIABLE} to a folder that you can write to."
        raise LabError(f"progress cannot be saved in {path.parent}: {error.strerror}.", hint=hint) from None
