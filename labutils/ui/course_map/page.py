"""The map as a page. The extension labutils-map styles it, and acts on `data-lab` and `data-track`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from itertools import pairwise

from labutils.course import syllabus, tracks
from labutils.course.checker import Status
from labutils.course.labs import Lab
from labutils.course.syllabus import Coverage, Entry
from labutils.ui.course_map.contents import Map, coverage_summary, optional_numbers
from labutils.ui.markup import paragraph

_MARKS = {Status.PASSED: "✓", Status.ANSWERED: "●", Status.NOT_YET: "✗", Status.NOT_ATTEMPTED: "○"}


def as_html(statuses: Mapping[str, Status], notices: Sequence[str], track: str | None = None) -> str:
    shown = Map(statuses, track)
    return "".join(
        [
            f"<h1>Course map <small>{escape(shown.manifest.title)}</small></h1>",
            _track_buttons(shown),
            f'<p class="onward">{_onward(shown)}</p>',
            f'<p><progress value="{shown.passed}" max="{shown.total}"></progress> ',
            f"{escape(shown.summary())}</p>",
            *(f'<div class="notice">{paragraph(text, "Note.").html}</div>' for text in notices),
            _labs(shown),
            _key(shown),
            *(paragraph(text, lead).html for lead, text in shown.footnotes()),
            _exam(shown),
        ]
    )


def in_notebooks(statuses: Mapping[str, Status], track: str | None) -> dict[str, dict[str, object]]:
    """What the extension draws in each notebook for a learner on a track, by the notebook's name."""
    shown = Map(statuses, track)
    if not shown.track or not shown.entries:
        return {}
    name = f"your track, {escape(shown.track.title)}"
    ends = {
        entry.lab: f"Next in {name}: {_link(after.lab, after.title)}"
        for entry, after in pairwise(shown.entries)
    }
    ends[shown.entries[-1].lab] = f"This is the last lab of {name}."
    elsewhere = f"This lab is not in {name}. {_onward(shown)}"
    return {
        entry.lab.notebook.name: {"end": ends.get(entry.lab, elsewhere), "optional": optional_numbers(entry)}
        for entry in shown.entries + shown.others
    }


def _onward(shown: Map) -> str:
    link = f" {_link(shown.following.lab, shown.following.title)}" if shown.following else ""
    return f"{shown.lead()}{link}"


def _track_buttons(shown: Map) -> str:
    titles = {name: track.title for name, track in tracks.all_tracks().items()}
    if not titles:
        return ""
    chosen = shown.track.name if shown.track else tracks.WHOLE_COURSE
    buttons = "".join(
        f'<button data-track="{escape(name)}" aria-pressed="{str(name == chosen).lower()}">'
        f"{escape(title)}</button>"
        for name, title in {tracks.WHOLE_COURSE: "Whole course", **titles}.items()
    )
    hours, minutes = divmod(sum(entry.minutes for entry in shown.entries), 60)
    length = f"About {hours} h {minutes} min." if all(entry.minutes for entry in shown.entries) else ""
    about = shown.track.about if shown.track else "Every lab, by topic. The other tracks are shorter."
    return (
        f'<div class="tracks" role="group" aria-label="Track"><b>Track</b>{buttons}</div>'
        f'<div class="faint">{paragraph(f"{length} {about}".strip()).html}</div>'
    )


def _labs(shown: Map) -> str:
    """A column that is empty for every lab is left out."""
    cells: dict[tuple[str, str], Callable[[Entry], str]] = {
        ("minutes", "Minutes"): lambda entry: str(entry.minutes or ""),
        ("marks", "Exercises"): lambda entry: _exercises(shown, entry),
        ("covers", "Course chapters"): lambda entry: "<br>".join(map(escape, entry.chapters)),
        ("covers", f"{shown.manifest.exam.name} skills"): lambda entry: escape("; ".join(entry.skills)),
    }
    columns = {key: cell for key, cell in cells.items() if any(map(cell, shown.entries + shown.others))}

    def row(entry: Entry) -> str:
        note = f'<div class="faint">{escape(entry.lab.settings.note)}</div>'
        rest = "".join(f'<td class="{style}">{cell(entry)}</td>' for (style, _), cell in columns.items())
        style = "next" if entry == shown.following else ""
        return f'<tr class="{style}"><th scope="row">{_link(entry.lab, entry.title)}{note}</th>{rest}</tr>'

    groups = [(topic, map(row, entries)) for topic, entries in shown.groups()]
    return _table([("", "Lab"), *columns], groups)


def _exercises(shown: Map, entry: Entry) -> str:
    def mark(name: str, status: Status) -> str:
        label = f"{escape(name)}: {status}{' (optional)' if name in entry.optional else ''}"
        style = f"{status.name}{' optional' if name in entry.optional else ''}"
        return f'<span class="{style}" role="img" title="{label}">{_MARKS[status]}</span>'

    marks = "".join(mark(name, status) for name, status in entry.exercises.items())
    tag = "<b>Done</b>" if entry.done else "<b>Next</b>" if entry == shown.following else ""
    numbers = ", ".join(optional_numbers(entry))
    optional = f'<div class="faint">Optional: {numbers}</div>' if numbers else ""
    return f"<div>{marks} {tag}</div>{shown.score(entry)}{optional}"


def _key(shown: Map) -> str:
    used = {status for entry in shown.entries + shown.others for status in entry.exercises.values()}
    used |= {shown.goal, Status.NOT_ATTEMPTED}
    key = " &emsp; ".join(f"{mark} {status}" for status, mark in _MARKS.items() if status in used)
    return f'<p class="faint">{key}</p>'


def _exam(shown: Map) -> str:
    exam = shown.manifest.exam
    if not exam.all_skills:
        return ""
    groups = [(area, map(_skill, skills)) for area, skills in syllabus.coverage().items()]
    return (
        f"<h2>{escape(exam.name)} skills</h2>{paragraph(exam.about).html}<p>{coverage_summary()}</p>"
        + _table([("", "Skill"), ("", "Covered"), ("", "Labs"), ("", "Left out")], groups)
    )


def _skill(coverage: Coverage) -> str:
    skill, labs, gap = coverage
    how = "<b>No</b>" if not labs else "In part" if gap else "Yes"
    cells = (how, ", ".join(_link(lab, lab.short) for lab in labs), escape(gap))
    rest = "".join(f"<td>{cell}</td>" for cell in cells)
    return f'<tr class="skill"><th scope="row">{escape(skill)}</th>{rest}</tr>'


def _table(columns: list[tuple[str, str]], groups: Iterable[tuple[str, Iterable[str]]]) -> str:
    """A column is a class and a heading. A group is a heading, which may be empty, and its rows."""

    def body(heading: str, rows: Iterable[str]) -> str:
        first = f'<tr><th scope="rowgroup" colspan="{len(columns)}">{escape(heading)}</th></tr>'
        return f"<tbody>{first if heading else ''}{''.join(rows)}</tbody>"

    headings = "".join(f'<th scope="col" class="{style}">{escape(text)}</th>' for style, text in columns)
    return f"<table><thead><tr>{headings}</tr></thead>{''.join(body(*group) for group in groups)}</table>"


def _link(lab: Lab, text: str) -> str:
    return f'<a href="#" data-lab="{escape(lab.notebook.name)}">{escape(text)}</a>'
