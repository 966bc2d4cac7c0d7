"""The map for a terminal, and the brief form of it that %progress shows."""

import textwrap
from collections.abc import Mapping

from labutils.course import progress, syllabus, tracks
from labutils.course.checker import Status
from labutils.course.labs import lab_named
from labutils.course.syllabus import Entry
from labutils.errors import listed
from labutils.ui.course_map.contents import Map, coverage_summary, optional_numbers
from labutils.ui.markup import Markup, joined, paragraph
from labutils.ui.tables import table

_WIDTH = 100


def as_text(statuses: Mapping[str, Status], track: str | None = None) -> str:
    shown, parts = Map(statuses, track), list[str]()
    for topic, entries in shown.groups():
        parts += [f"{topic}\n{'-' * len(topic)}"] if topic else []
        parts += (_block(shown, entry) for entry in entries)
    notes = [*(f"{lead} {text}" for lead, text in shown.footnotes()), *_exam(shown)]
    if names := [*tracks.all_tracks()]:
        choices = listed([*names, tracks.WHOLE_COURSE], "or")
        notes.append(f"To choose a track, run `labutils progress --track NAME` with {choices}.")
    parts += (textwrap.fill(note, _WIDTH, break_on_hyphens=False) for note in notes)
    return "\n\n".join([*parts, f"{shown.summary()}\n{shown.onward()}"])


def brief(lab: str = "") -> Markup:
    """The labs that are under way, or each exercise of the one that is named."""
    shown = Map(progress.read(), progress.track())
    everything = shown.entries + shown.others
    if lab:
        [entry] = [entry for entry in everything if entry.lab.name == lab_named(lab).name]
        rows = [
            (number, name, f"{status}{' (optional)' if name in entry.optional else ''}")
            for number, (name, status) in enumerate(entry.exercises.items(), 1)
        ]
        return table(["No.", "Exercise", "Status"], rows)
    under_way = [
        (entry.title, shown.score(entry), ", ".join(entry.to_do))
        for entry in everything
        if entry.begun or entry == shown.following
    ]
    headings = ["Lab", "Progress", f"Still to {'pass' if shown.goal is Status.PASSED else 'answer'}"]
    return joined([table(headings, under_way), paragraph(f"{shown.summary()} {shown.onward()}")])


def _block(shown: Map, entry: Entry) -> str:
    details = [
        ("Not yet", ", ".join(entry.having(Status.NOT_YET))),
        ("Optional", ", ".join(optional_numbers(entry))),
        ("Note", entry.lab.settings.note),
        ("Chapters", ". ".join(entry.chapters)),
        (shown.manifest.exam.name, "; ".join(entry.skills)),
    ]
    lines = [
        textwrap.fill(text, _WIDTH, initial_indent=f"     {label:9} ", subsequent_indent=" " * 15)
        for label, text in details
        if text
    ]
    minutes = f"{entry.minutes} minutes" if entry.minutes else ""
    heading = f"{entry.title:56} {minutes:>11}   {shown.score(entry)}{', done' if entry.done else ''}"
    return "\n".join([heading, *lines])


def _exam(shown: Map) -> list[str]:
    skills = [skill for area in syllabus.coverage().values() for skill in area]
    lists = {
        "Covered in part:": [
            f"{each.skill} (left out: {each.gap})" for each in skills if each.labs and each.gap
        ],
        "No lab covers": [each.skill for each in skills if not each.labs],
    }
    told = [f"{lead} {'; '.join(items)}." for lead, items in lists.items() if items]
    return [f"{shown.manifest.exam.about} {coverage_summary()}".strip(), *told] if skills else []
