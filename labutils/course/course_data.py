"""The files that a lab starts with: a course's own, or one of the workbook's datasets."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from labutils.course import course_files, datasets
from labutils.course.course_folder import Course
from labutils.course.datasets import SHOWN_SEED
from labutils.course.datasets.files import Files
from labutils.course.toml_files import located
from labutils.errors import LabError
from labutils.storage.disk_names import meant

FOLDER_NAME = "data"
SECOND_SUFFIX = ".second"


class Sources(NamedTuple):
    """Where a course may have data of its own."""

    shown: Path
    generator: Path
    second: Path

    @property
    def exist(self) -> bool:
        return self.shown.is_dir() or self.generator.is_file()


def sources(course: Course, name: str) -> Sources:
    folder = course.folder / FOLDER_NAME
    return Sources(folder / name, folder / f"{name}.py", folder / f"{name}{SECOND_SUFFIX}")


def exists(course: Course, name: str) -> bool:
    is_plain = not course_files.is_stray(name) and bool(re.fullmatch(r"[^/\\]+", name))
    return name in datasets.DATASETS or (is_plain and sources(course, name).exist)


@lru_cache(maxsize=64)
def files(course: Course, name: str, seed: int) -> Files:
    """A generator serves any seed. Plain files have a second set for all seeds but the shown one, or none."""
    shown, generator, second = sources(course, name)
    if generator.is_file():
        return _generated(course, generator, seed)
    if shown.is_dir():
        root = second if seed != SHOWN_SEED and second.is_dir() else shown
        paths = course_files.below(root)
        if loose := [path for path in paths if "/" not in path]:
            hint = f"move it to a folder such as {root.name}/files/. The lake then has files/{loose[0]}."
            raise located(LabError("it is in no container.", hint=hint), root / loose[0])
        return {meant(path): (root / path).read_bytes() for path in paths}
    return datasets.files(name, seed)


def _generated(course: Course, generator: Path, seed: int) -> Files:
    made = course.call(f"{FOLDER_NAME}/{generator.name}:generate", Random(seed))
    if not isinstance(made, Mapping) or not all(
        isinstance(path, str) and isinstance(content, str | bytes) for path, content in made.items()
    ):
        raise located(
            LabError("generate must return a dict of lake paths, each with text or bytes."), generator
        )
    return {path: text.encode() if isinstance(text, str) else text for path, text in made.items()}
