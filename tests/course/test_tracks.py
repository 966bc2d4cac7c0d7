import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

from labutils.cli import main
from labutils.course import courses, notices, progress, syllabus, tracks, workbook
from labutils.course.checker import Status
from labutils.course.labs import all_labs
from labutils.ui import course_map

ROOT = Path(__file__).parents[2]
LABS = {"intro": (), "loading": ("load", "reload"), "reports": ("total",), "more_loading": ("merge",)}
MANIFEST = """name = "shop"
title = "Shop <1>"

[tracks.short]
title = "Short & sweet"
labs.reports = {}
labs.loading = { minutes = 15, optional = ["reload"] }

[exam]
name = "Unit 4"
skills.Work = { files = "loading files", sums = "adding up", streams = "loading streams" }
gaps.files = "Parquet"

[labs]
intro = { platform = "fabric", topic = "Start" }
loading = { platform = "fabric", topic = "Load", skills = ["files"] }
reports = { platform = "fabric", topic = "Report", skills = ["sums"] }
more_loading = { platform = "fabric", topic = "Load" }
"""

every_track = pytest.mark.parametrize("name", ["one-day", "two-days", "synapse", "fabric"])


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LABUTILS_HOME", str(tmp_path / "home"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Gives a function that writes course.toml again."""
    (folder := tmp_path / "shop").joinpath("exercises").mkdir(parents=True)
    for lab, names in LABS.items():
        opening = nbformat.v4.new_markdown_cell(f"# {lab.title()}\n\n**About 30 minutes.**")
        nbformat.write(nbformat.v4.new_notebook(cells=[opening]), folder / f"{lab}.ipynb")
        for number, name in enumerate(names, 1):
            text = f'lab = "{lab}"\nnumber = {number}\nsolution = "SELECT 1"'
            (folder / f"exercises/{name}.toml").write_text(text, encoding="utf-8")
    monkeypatch.setenv(courses.VARIABLE, str(folder))

    def write(text):
        (folder / "course.toml").write_text(text, encoding="utf-8")

    write(MANIFEST)
    return write


def closing():
    return course_map.brief().plain.splitlines()[-1]


def page():
    return course_map.as_html(progress.read(), [], progress.track())


def test_the_totals_and_the_next_lab_follow_the_track(shop):
    assert closing() == "0 of 4 exercises passed, and 0 of 3 labs done. Begin with Intro."
    progress.choose_track("short")
    progress.record("merge", Status.PASSED)
    assert (
        closing() == "Short & sweet: 0 of 2 core exercises passed, and 0 of 2 labs done. Begin with Reports."
    )
    progress.record("total", Status.PASSED)
    progress.record("reload", Status.PASSED)
    assert closing().endswith("1 of 2 core exercises passed, and 1 of 2 labs done. Go on with Loading.")
    progress.forget(["reload"])
    progress.record("load", Status.PASSED)
    assert closing().endswith("and 2 of 2 labs done. You have finished every lab of this track.")
    progress.choose_track("all")
    assert closing() == "3 of 4 exercises passed, and 2 of 3 labs done. Go on with Loading."


def test_labs_stand_under_their_topics_and_a_track_keeps_its_order(shop):
    def outline():
        return re.findall(r'(?:colspan="\d"|\.ipynb")>([^<]+)', page().split("<table>")[1])

    assert outline() == ["Start", "Intro", "Load", "Loading", "More_Loading", "Report", "Reports"]
    progress.choose_track("short")
    assert outline() == ["Report", "Reports", "Load", "Loading", "Not in this track", "Intro", "More_Loading"]
    for text in ("About 0 h 45 min.", "Optional: 2", 'true">Short &amp; sweet', "Shop &lt;1&gt;"):
        assert text in page()


def test_a_notebook_ends_with_the_next_lab_of_the_track(shop):
    assert course_map.in_notebooks({}, None) == {}
    plans = course_map.in_notebooks({}, "short")
    ends = {name: re.sub("<.*?>", "", plan["end"]) for name, plan in plans.items()}
    assert ends["reports.ipynb"] == "Next in your track, Short &amp; sweet: Loading"
    assert ends["loading.ipynb"] == "This is the last lab of your track, Short &amp; sweet."
    assert ends["intro.ipynb"] == "This lab is not in your track, Short &amp; sweet. Begin with Reports"
    assert plans["loading.ipynb"]["optional"] == ["2"]


def test_every_skill_is_shown_as_covered_in_part_or_not(shop):
    rows = re.findall(r'<tr class="skill">(.*?)</tr>', page())
    assert [re.findall(r">([^<]+)<", row) for row in rows] == [
        ["loading files", "In part", "loading", "Parquet"],
        ["adding up", "Yes", "reports"],
        ["loading streams", "No"],
    ]
    assert "No lab covers loading streams." in course_map.as_text({})


def test_a_plain_course_shows_no_tracks_and_no_exam(shop):
    progress.choose_track("short")
    shop('name = "shop"\ntitle = "Shop"\n' + "".join(f'labs.{lab}.platform = "fabric"\n' for lab in LABS))
    assert not re.search("track|skill|chapter|DP-700", page() + course_map.as_text({}), re.IGNORECASE)
    assert closing().startswith("0 of 4 exercises")


def test_a_course_without_answers_counts_what_is_answered(shop):
    progress.record("total", Status.ANSWERED)
    assert closing().startswith("0 of 4 exercises passed")
    shop(f"answers = false\n{MANIFEST}")
    assert closing() == "1 of 4 exercises answered, and 1 of 3 labs done. Go on with More_Loading."
    assert "passed" not in page()


@pytest.mark.parametrize(
    ("right", "slip", "told"),
    [
        ("labs.reports =", "labs.report =", "line 6: there is no lab called report"),
        ('["reload"]', '["total"]', "line 7: loading has no exercise called total"),
        ("minutes = 15", "minutes = 0", "line 7: tracks.short.labs.loading.minutes is wrong"),
        ("tracks.short", "tracks.all", "line 4: all stands for the whole course"),
    ],
)
def test_a_faulty_track_is_named_and_breaks_nothing_else(shop, right, slip, told):
    progress.choose_track("short")
    shop(MANIFEST.replace(right, slip))
    [notice] = notices.faulty_files()
    assert told in notice
    assert closing().startswith("0 of 4 exercises")


def test_released_progress_takes_a_track_and_keeps_its_passes(capsys):
    progress.home().mkdir()
    shutil.copyfile(ROOT / "tests/stored/progress-format-1.json", progress.file())
    before = json.loads(progress.file().read_bytes())
    assert main(["progress", "--track", "one-day"]) == 0
    assert re.search(r"One day: \d+ of \d+ core exercises", capsys.readouterr().out)
    assert main(["progress", "--track", "oneday"]) == 1
    assert "one-day, two-days, synapse, fabric or all" in capsys.readouterr().err
    assert json.loads(progress.file().read_bytes()) == {**before, "track": "one-day"}


def test_each_lab_has_a_topic_and_each_gap_a_lab():
    assert all(lab.settings.topic for lab in all_labs())
    assert [
        each for area in syllabus.coverage().values() for each in area if each.gap and not each.labs
    ] == []


@every_track
def test_each_optional_exercise_takes_five_minutes_off(name):
    whole = {entry.lab: entry.minutes for entry in syllabus.entries({})}
    for entry in syllabus.entries({}, tracks.track_named(name)):
        assert entry.core
        assert entry.minutes == whole[entry.lab] - 5 * len(entry.optional), entry.lab.name


@every_track
def test_a_track_has_the_labs_that_each_of_its_labs_builds_on(name):
    taken, needs = [], set()
    for entry in syllabus.entries({}, tracks.track_named(name)):
        sentences = re.findall(r"(?:builds on|Do) lab[^.:]*", workbook.cells_of(entry.lab)[0].source)
        needs |= (needed := set(re.findall(r"\d\d", " ".join(sentences))))
        assert needed <= {*taken}, entry.lab.name
        taken.append(entry.lab.short)
    assert needs or name == "one-day"


@every_track
def test_a_timetable_is_its_track_and_its_minutes_add_up(name):
    def minute(time):
        return int(time[:2]) * 60 + int(time[3:])

    track, guide = tracks.track_named(name), (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    total, table = re.search(
        rf"\*\*{track.title}\*\* has (\d+) minutes of labs.\n\n((?:\|.*\n)+)", guide
    ).groups()
    blocks = [
        (
            int(day),
            minute(start),
            minute(end),
            [(lab, int(n)) for lab, n in re.findall(r"(\d+) \((\d+)\)", labs)],
        )
        for day, start, end, labs in re.findall(r"\| (\d) \| (\S+) to (\S+) \| (.*) \|", table)
    ]
    wanted = [(entry.lab.short, entry.minutes) for entry in syllabus.entries({}, track)]
    assert [lab for *_, labs in blocks for lab in labs] == wanted
    assert int(total) == sum(minutes for _, minutes in wanted)
    for _, start, end, labs in blocks:
        assert end - start == sum(minutes for _, minutes in labs)
        assert minute("09:00") <= start < end <= minute("17:30")
    for (day, _, end, _), (next_day, start, _, _) in pairwise(blocks):
        assert (next_day, start) >= (day, end + 15)
    assert blocks[-1][0] == {"one-day": 1, "two-days": 2, "synapse": 3, "fabric": 4}[name]
