"""What the map says, in whichever form it is shown."""

from collections.abc import Mapping

from labutils.course import courses, syllabus, tracks
from labutils.course.checker import Status
from labutils.course.syllabus import Entry
from labutils.errors import counted

OTHER_LABS = "Not in this track"


class Map:
    def __init__(self, statuses: Mapping[str, Status], track: str | None) -> None:
        """A track that the course no longer has counts as none."""
        self.manifest = courses.current().manifest
        self.track = tracks.all_tracks().get(track or "")
        self.goal = syllabus.goal()
        self.entries = syllabus.entries(statuses, self.track)
        self.following = syllabus.next_entry(statuses, self.track)
        taken = {entry.lab for entry in self.entries}
        self.others = [entry for entry in syllabus.entries(statuses) if entry.lab not in taken]
        self.passed = sum(entry.passed for entry in self.entries)
        self.total = sum(len(entry.core) for entry in self.entries)

    def groups(self) -> list[tuple[str, list[Entry]]]:
        groups = syllabus.by_topic(self.entries, keep_order=bool(self.track))
        return [*groups, (OTHER_LABS, self.others)] if self.others else groups

    def summary(self) -> str:
        done, labs = sum(each.done for each in self.entries), sum(bool(each.core) for each in self.entries)
        exercises = counted(self.total, "core exercise" if self.track else "exercise")
        figures = f"{self.passed} of {exercises} {self.goal}, and {done} of {counted(labs, 'lab')} done."
        return f"{self.track.title}: {figures}" if self.track else figures

    def lead(self) -> str:
        """What comes before the title of the following lab, or is said in its place."""
        if not self.following:
            return f"You have finished every lab{' of this track' if self.track else ''}."
        return "Go on with" if any(entry.begun for entry in self.entries) else "Begin with"

    def onward(self) -> str:
        return f"{self.lead()} {self.following.title}." if self.following else self.lead()

    def score(self, entry: Entry) -> str:
        if not entry.core:
            return "No core exercises" if entry.exercises else "No exercises"
        return f"{entry.passed} of {len(entry.core)} {self.goal}"

    def footnotes(self) -> list[tuple[str, str]]:
        about = " ".join(f"{name}: {about}." for name, about in self.manifest.courses.items())
        text = f"are the lessons that a lab goes with, if you follow such a course. {about}"
        return [("Course chapters", text)] if about else []


def optional_numbers(entry: Entry) -> list[str]:
    """As the notebook numbers its exercises."""
    return [str(at) for at, name in enumerate(entry.exercises, 1) if name in entry.optional]


def coverage_summary() -> str:
    skills = [skill for area in syllabus.coverage().values() for skill in area]
    covered = [skill for skill in skills if skill.labs]
    partly = sum(bool(skill.gap) for skill in covered)
    return (
        f"Of {counted(len(skills), 'skill')}, the whole course practises {len(covered) - partly}, "
        f"practises {partly} in part, and does not cover {len(skills) - len(covered)}."
    )
