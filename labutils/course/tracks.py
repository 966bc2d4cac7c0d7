"""A track is a way through a course: some of its labs, each with core and optional exercises."""

from functools import lru_cache

from pydantic import BaseModel, ConfigDict, Field

from labutils.course import courses, parts
from labutils.course.course_folder import Course
from labutils.course.exercises import Exercise, read_exercises
from labutils.errors import LabError, did_you_mean, listed

WHOLE_COURSE = "all"
"""The name by which a learner chooses no track."""


class TrackLab(BaseModel):
    model_config = ConfigDict(extra="forbid")

    optional: tuple[str, ...] = ()
    """The lab's other exercises are its core."""
    minutes: int | None = Field(default=None, gt=0)
    """For the lab with only its core exercises."""


class Track(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    title: str
    about: str = ""
    labs: dict[str, TrackLab] = Field(min_length=1)
    """In the order in which they are taken."""


def all_tracks() -> dict[str, Track]:
    """Without those that are faulty."""
    return parts.without_faults(read_tracks(courses.current()))


def track_named(name: str) -> Track | None:
    """None for the whole course."""
    if name == WHOLE_COURSE:
        return None
    found = read_tracks(courses.current()).get(name)
    if found is None:
        choices = listed([*all_tracks(), WHOLE_COURSE], "or")
        raise LabError(f"there is no track called {name}.", hint=f"choose {choices}.")
    return parts.required(found)


@lru_cache(maxsize=8)
def read_tracks(course: Course) -> dict[str, Track | LabError]:
    return parts.read_each(course.manifest.tracks, lambda name: _track(course, name))


def _track(course: Course, name: str) -> Track:
    file, exercises = course.file, read_exercises(course)
    track = file.validated(Track, "tracks", name, name=name)
    if name == WHOLE_COURSE:
        raise file.fault(("tracks", name), f"{name} stands for the whole course.", "rename the track.")
    for lab, settings in track.labs.items():
        keys = ("tracks", name, "labs", lab)
        if lab not in course.manifest.labs:
            raise file.fault(keys, f"there is no lab called {lab}.", did_you_mean(lab, course.manifest.labs))
        # An exercise whose file is faulty may be this lab's, and is reported by itself.
        own = [key for key, each in exercises.items() if not isinstance(each, Exercise) or each.lab == lab]
        if unknown := next((each for each in settings.optional if each not in own), None):
            message = f"{lab} has no exercise called {unknown}."
            raise file.fault((*keys, "optional"), message, did_you_mean(unknown, own))
    return track
