"""A course as one zip file, and the copy of it that a learner's folder keeps."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from labutils.course import course_files, courses, pack_contents, scratch
from labutils.course.course_files import KEPT_COURSE
from labutils.course.course_folder import Course
from labutils.course.findings import Faults
from labutils.course.keeping import replace_whole
from labutils.course.labs import all_labs
from labutils.course.pack_contents import Contents
from labutils.errors import LabError, quoted
from labutils.storage.disk_names import is_reserved_on_windows, stored

MOST_FILES = 10_000
MOST_BYTES = 500 * 10**6
"""After unpacking."""
_ZIP_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
_ENCRYPTED = 1
_UNPACKED = ".unpacked"


def faults(contents: Contents) -> Faults:
    """A course's Python may read a file that its author has, but the pack lacks."""
    if not any(name.endswith(".py") for name in contents):
        return
    with scratch.folder() as made:
        _put(contents, folder := made.resolve())
        for lab in all_labs(courses.load(folder)):
            try:
                for for_exercises in {False, lab.settings.exercise_state is not None}:
                    with scratch.folder() as workspace:
                        lab.start(workspace, for_exercises=for_exercises).close()
            except LabError as error:
                cause = error.message.replace(f"{folder}{os.sep}", "")
                hint = "add each file that the course's Python reads to `include`."
                yield LabError(f"{lab.name} cannot start from the pack: {cause}", hint=hint)


def write(contents: Contents, file: Path) -> None:
    """The same course always gives the same bytes."""
    _require_fit(file, {name: len(content) for name, content in contents.items()})
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, content in sorted(contents.items()):
            member = ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    replace_whole(file, packed.getvalue())


@contextmanager
def opened(text: str | Path) -> Iterator[Course]:
    """The course in a pack, which lasts for the block, or else the one that `courses.find` gives."""
    file = Path(text)
    if file.name == courses.FILE_NAME or not (file.is_file() or file.suffix.lower() == ".zip"):
        yield courses.find(text)
        return
    with scratch.folder() as made:
        _put(_read(file) | {_UNPACKED: b""}, folder := made.resolve())
        try:
            course = courses.load(folder)
        except LabError as error:
            raise LabError(error.message.replace(str(folder), str(file)), hint=error.hint) from None
        yield course


def keep(course: Course, labs: Path) -> None:
    """Have a folder of labs hold its course, in place of any earlier version."""
    kept, draft, old = (labs / f"{KEPT_COURSE}{ending}" for ending in ("", ".draft", ".old"))
    if course.folder == kept.resolve():
        return
    contents = _as_it_is(course) if (course.folder / _UNPACKED).exists() else _with_source(course)
    before: Contents = {}
    with suppress(LabError):
        before = pack_contents.included(courses.load(kept))
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    _put(contents, draft)
    if kept.exists():
        kept.rename(old)
    draft.rename(kept)
    shutil.rmtree(old, ignore_errors=True)
    put_included(course, labs, before)


def put_included(course: Course, labs: Path, before: Contents) -> None:
    """A file that is there is replaced only if it is still as an earlier version had it."""
    for name, content in pack_contents.included(course).items():
        path = labs / stored(name)
        if not path.exists() or (path.is_file() and path.read_bytes() == before.get(name) != content):
            replace_whole(path, content)


def _as_it_is(course: Course) -> Contents:
    return {name: (course.folder / name).read_bytes() for name in course_files.below(course.folder)}


def _with_source(course: Course) -> Contents:
    return pack_contents.with_answers(course) | {courses.SOURCE: os.fsencode(course.folder)}


def _put(contents: Contents, folder: Path) -> None:
    for name, content in contents.items():
        path = folder / stored(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _read(file: Path) -> Contents:
    try:
        with ZipFile(file) as archive:
            members = _members(file, archive)
            _require_fit(file, {name: member.file_size for name, member in members.items()})
            return {name: _content(file, archive, member) for name, member in members.items()}
    except OSError as error:
        raise LabError(f"{file} cannot be read: {error.strerror}.") from None
    except _ZIP_DAMAGE:
        raise LabError(f"{file} is not a zip file, or is damaged.", hint="download it again.") from None


def _members(file: Path, archive: ZipFile) -> dict[str, ZipInfo]:
    """By their paths in the course. A folder that was zipped by hand has one level more."""
    files = {member.filename: member for member in archive.infolist() if not member.is_dir()}
    if outside := [name for name in files if name.startswith("/") or ".." in name.split("/")]:
        raise LabError(f"{file} was not unpacked, since {quoted(outside[0])} leads out of its folder.")
    names = [name for name in files if not any(map(course_files.is_stray, name.split("/")))]
    manifests = [path for path in map(PurePosixPath, names) if path.name == courses.FILE_NAME]
    if not manifests:
        raise LabError(f"{file} is not a course, since it has no {courses.FILE_NAME}.")
    root = min(manifests, key=lambda path: len(path.parts)).parent
    inside = (name for name in names if PurePosixPath(name).is_relative_to(root))
    return {str(PurePosixPath(name).relative_to(root)): files[name] for name in inside}


def _content(file: Path, archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & _ENCRYPTED or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise LabError(f"{file} has a password, or is packed in an unusual way.", hint="unzip it yourself.")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # never more than it declares; the extra byte checks the CRC


def _require_fit(file: Path, sizes: dict[str, int]) -> None:
    """On every learner's computer, whatever its system."""
    if len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES:
        raise LabError(
            f"{file} is too large: a pack holds at most {MOST_FILES:,} files and {MOST_BYTES // 10**6} MB."
        )
    seen: set[str] = set()
    for name in sizes:
        if is_reserved_on_windows(name) or name.casefold() in seen:
            hint = "rename it. Two names must differ by more than letter case."
            raise LabError(f"{file}: Windows cannot have a file called {quoted(name)}.", hint=hint)
        seen.add(name.casefold())
