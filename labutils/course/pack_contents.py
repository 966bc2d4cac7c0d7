"""What goes into a course's pack: only what its labs use."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from labutils.course import course_data, course_files, courses, exercises, workbook
from labutils.course.course_folder import Course
from labutils.course.labs import Lab, all_labs, file_of_step
from labutils.storage.disk_names import meant

Contents = dict[str, bytes]
"""By each file's path in the course."""


def with_answers(course: Course) -> Contents:
    own = (course_data.sources(course, name) for name in own_datasets(course))
    paths = [course.file.path, *(path for sources in own for path in sources)]
    paths += (exercises.path_of(name, course) for name in exercises.read_exercises(course))
    return _read(course, paths) | states(course) | included(course) | _notebooks(course)


def included(course: Course) -> Contents:
    """The files that go beside the learner's notebooks."""
    named = {Path(name) for name in course.manifest.include}
    own = {courses.FILE_NAME, *(f"{name}.ipynb" for name in course.manifest.labs)}
    names = (name for name in course_files.below(course.folder) if name not in own)
    return _read(
        course, (course.folder / name for name in names if named & {Path(name), *Path(name).parents})
    )


def own_datasets(course: Course) -> list[str]:
    named = {name for lab in all_labs(course) for name in lab.settings.data}
    return sorted(name for name in named if course_data.sources(course, name).exist)


def states(course: Course) -> Contents:
    def steps(lab: Lab) -> Iterator[str]:
        return filter(None, map(file_of_step, (*lab.settings.state, *(lab.settings.exercise_state or ()))))

    return _read(course, (course.folder / file for lab in all_labs(course) for file in steps(lab)))


def _notebooks(course: Course) -> Contents:
    """Learners' copies have no outputs, so a pack needs none."""
    import nbformat

    return {
        lab.notebook.name: nbformat.writes(workbook.without_outputs(lab, solved=False)).encode()
        for lab in all_labs(course)
    }


def _read(course: Course, paths: Iterable[Path]) -> Contents:
    """A folder stands for all that is in it."""
    files = (each for path in paths for each in (path, *(path / name for name in course_files.below(path))))
    return {
        meant(file.relative_to(course.folder).as_posix()): file.read_bytes()
        for file in files
        if file.is_file()
    }
