"""Loading a course of an instructor's own."""

import time
from types import SimpleNamespace

import pytest

from labutils import LabError
from labutils.course import course_files, courses
from labutils.course.checker import Status, check
from labutils.course.exercises import all_exercises, exercise_named
from labutils.course.labs import all_labs, lab_named

EMPTY = '{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": []}'
FILES = {
    "course.toml": """name = "shop"
title = "Shop"

[labs.01_sales]
platform = "sqlserver"
data = ["sales"]
state = ["tables.sql", "more.py:add_one"]

[labs.02_logs]
starts_as = "00_start_here"
""",
    "01_sales.ipynb": EMPTY,
    "02_logs.ipynb": EMPTY,
    "data/sales/files/sales.csv": "1\r\n2\r\n",
    "data/sales.second/files/sales.csv": "10\r\n20\r\n",
    "tables.sql": "CREATE TABLE Sale (n INT)\n"
    "BULK INSERT Sale FROM 'https://a.blob.core.windows.net/files/sales.csv'",
    "more.py": "def add_one(ws):\n    ws.sql('INSERT Sale VALUES (100)')",
    "exercises/total.toml": '''lab = "01_sales"
number = 1
solution = """
SELECT SUM(n) FROM Sale
"""
explanation = "SUM adds."
hints = ["Which function adds?"]

[[wrong]]
answer = "SELECT COUNT(*) FROM Sale"
feedback = "That counts."

[[wrong]]
answer = "SELECT MAX(n) FROM Sale"
feedback = "That is one sale."
''',
}


@pytest.fixture
def course(tmp_path, monkeypatch):
    def write(**changes):
        for name, text in {**FILES, **changes}.items():
            (tmp_path / "course" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "course" / name).write_text(text, encoding="utf-8-sig" if "toml" in name else "utf-8")
        monkeypatch.setenv(courses.VARIABLE, str(tmp_path / "course"))

    return write


def test_an_answer_is_checked_on_both_sets_of_plain_files(course):
    course()
    total = exercise_named("total")
    assert check(total, "SELECT SUM(n) FROM Sale").status is Status.PASSED
    assert "second set" in check(total, "SELECT 103").summary


def test_a_generator_serves_any_seed(course, tmp_path):
    generator = "def generate(random):\n    return {'files/sales.csv': f'{random.getrandbits(20)}\\r\\n'}"
    course(**{"data/sales.py": generator})
    totals = []
    for number, seed in enumerate((7, 8, 7)):
        with lab_named("1").start(tmp_path / str(number), seed) as ws:
            totals += ws.sql("SELECT SUM(n) FROM Sale").rows
    assert totals[0] == totals[2] != totals[1]


def test_a_lab_can_start_as_one_of_the_workbooks(course, tmp_path):
    course()
    theirs, ours = lab_named("02"), lab_named("00", courses.of_workbook())
    with theirs.start(tmp_path / "a") as copy, ours.start(tmp_path / "b") as original:
        query = "SELECT COUNT(*) FROM dbo.logdata"
        assert copy.sql(query).rows == original.sql(query).rows != [(0,)]


@pytest.mark.parametrize(
    ("right", "slip", "said"),
    [
        ("hints =", "hint =", "line 7: hint is not a key"),
        ("number = 1", "number = 'one'", "line 2: number must be a whole number"),
        ('feedback = "That is one sale."', "", "line 13: wrong.feedback is missing"),
        ('"01_sales"', '"01_sale"', "line 1: course.toml has no lab called 01_sale"),
        ('"SUM adds."', "SUM adds.", r"line 6: it is not valid TOML.*\nHint: put text in quotes"),
        ('"SUM adds."', "\u201cSUM adds.\u201d", r"line 6: .*\nHint: put text in straight quotes"),
        ("SUM(n)", "'raw\\data'", r"line 4: .*\nHint: text with a backslash"),
        ("number = 1", "number =\u00a01", r"line 2: .*\nHint: the line has a non-breaking space"),
        ('["Which function adds?"]', '"Which?"', "line 7: hints must be a list"),
        ('one sale."', 'one sale."\nmay_clear = []', r"line 16: .*\nHint: move it above"),
        ("hints =", "[probe]\nabout =", r"line 7: probe needs two pairs of brackets"),
        ("hints =", "name = 'sum'\nhints =", "line 7: an exercise has the name of its file"),
    ],
)
def test_a_faulty_exercise_is_named_with_its_line_and_breaks_no_other(course, right, slip, said):
    course(**{"exercises/other.toml": FILES["exercises/total.toml"].replace(right, slip)})
    assert [exercise.name for exercise in all_exercises()] == ["total"]
    with pytest.raises(LabError, match=rf"other\.toml.*{said}"):
        exercise_named("other")


@pytest.mark.parametrize(
    ("right", "slip", "said"),
    [
        ('"sqlserver"', '"oracle"', "line 5: the platform must be"),
        ('["sales"]', '["sale"]', "line 6: there is no data called sale"),
        ("state =", "states =", "line 7: labs.01_sales.states is not a key"),
        ('["sales"]', '["sales/"]', "line 6: there is no data called sales/"),
        ('"tables.sql"', '"sql\\tables.sql"', "line 7: write a path with /"),
        ('"tables.sql"', '".sql/tables.sql"', "line 7: .sql/tables.sql has the name of a hidden file"),
    ],
)
def test_a_faulty_lab_is_named_with_its_line_and_breaks_no_other(course, right, slip, said):
    course(**{"course.toml": FILES["course.toml"].replace(right, slip)})
    assert [lab.name for lab in all_labs()] == ["02_logs"]
    with pytest.raises(LabError, match=rf"course\.toml, {said}"):
        lab_named("01")


def test_a_number_that_two_labs_have_stands_for_neither(course):
    course(**{"course.toml": FILES["course.toml"].replace("02_logs", "1_logs"), "1_logs.ipynb": EMPTY})
    assert [lab.short for lab in all_labs()] == ["01_sales", "1_logs"]
    with pytest.raises(LabError, match="more than one lab has the number 01"):
        lab_named("01")


def test_a_data_file_outside_a_container_is_named(course, tmp_path):
    course(**{"data/sales/loose.csv": "1"})
    with pytest.raises(LabError, match=r"loose\.csv: it is in no container"):
        lab_named("01").start(tmp_path / "ws")


def test_a_notebook_with_damaged_tags_is_named_with_its_cell(course):
    cell = '[{"cell_type": "markdown", "source": "", "metadata": {"tags": null}}]'
    course(**{"01_sales.ipynb": EMPTY.replace("[]", cell)})
    with pytest.raises(LabError, match="cell 1: its metadata"):
        lab_named("01")


def test_a_failing_state_names_its_file_and_line(course, tmp_path):
    course(**{"tables.sql": "CREATE TABLE Sale (n INT)\nSELECT 1 / 0"})
    with pytest.raises(LabError, match=r"tables\.sql, line 2: .*zero"):
        lab_named("01").start(tmp_path / "ws")


def test_a_course_at_rest_is_listed_once_in_a_moment_and_an_edit_is_still_seen(course, monkeypatch):
    course()
    now, listings, stamps = [time.time() + 3600], [], course_files.stamps
    monkeypatch.setattr(courses, "time", SimpleNamespace(time=lambda: now[0], monotonic=lambda: now[0]))
    monkeypatch.setattr(course_files, "stamps", lambda root: listings.append(root) or stamps(root))
    assert ({exercise_named("total").number for _ in range(50)}, len(listings)) == ({1}, 1)
    course(**{"exercises/total.toml": FILES["exercises/total.toml"].replace("number = 1", "number = 22")})
    now[0] += 0.2
    assert exercise_named("total").number == 22
