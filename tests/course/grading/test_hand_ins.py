"""Whose answers are found, in files as people and learning platforms make them."""

import os
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from labutils import LabError
from labutils.course.grading import hand_ins

pytestmark = pytest.mark.usefixtures("in_shop")


def zipped(files, compression=ZIP_DEFLATED):
    with ZipFile(content := BytesIO(), "w", compression) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def found(*paths):
    return {each.name: [answer.text for answer in each.answers] for each in hand_ins.read(paths)}


@pytest.fixture
def work(notebook):
    return lambda text, name="total": notebook(f"%%tsql --exercise {name}\n{text}")


@pytest.mark.parametrize("pack", ["folder", "zip"])
@pytest.mark.parametrize(
    ("ana", "ben"),
    [
        ("ana/my-labs/01_sales.ipynb", "ben/01_sales (1).ipynb"),
        ("week 3/ana/01_sales.ipynb", "week 3/ben/Desktop/labs/final.IPYNB"),
        ("ana.ipynb", "ben.ipynb"),
        ("ana.ipynb", "ben.ipynb.txt"),
        ("ana/01_sales.ipynb.txt", "ben.ipynb"),
        ("ana_101_assignsubmission_file_/01_sales.ipynb", "ben_102_assignsubmission_file_01_sales.ipynb"),
        ("ana_1001_50001_01_sales.ipynb", "ben_LATE_1002_50002_01_sales-1.ipynb"),
        ("Week_3_ana_attempt_2025-03-01-10-00-00_a.ipynb", "Week_3_ben_attempt_2025-03-01-11-00-00_a.ipynb"),
        ("11-7 - ana - Mar 1, 2025 1000 AM/a.ipynb", "12-7 - ben - Mar 1, 2025 1100 AM - a.ipynb"),
    ],
)
def test_a_class_is_split_into_its_learners(ana, ben, pack, work, write_files, tmp_path):
    files = {ana: work("A"), ben: work("B"), "index.html": "", f"__MACOSX/._{ana}": "x", ".DS_Store": "x"}
    write_files(tmp_path, {"all.zip": zipped(files)} if pack == "zip" else files)
    assert found(tmp_path / "all.zip" if pack == "zip" else tmp_path) == {"ana": ["A"], "ben": ["B"]}


@pytest.mark.parametrize(
    ("first", "second", "exercise"),
    [
        ("my-shop/01_sales.ipynb", "my-shop/01_sales-Copy1.ipynb", "total"),
        ("01_sales.ipynb", "01_sales.before-reset-1.ipynb", "total"),
        ("01_sales.ipynb", "01_sales (1).ipynb", "positives"),
    ],
)
def test_one_learner_is_not_taken_for_a_class(first, second, exercise, work, write_files, tmp_path):
    write_files(tmp_path / "ana", {first: work("A"), second: work("B", exercise)})
    assert found(tmp_path / "ana") == {"ana": ["A", "B"]}


@pytest.mark.parametrize(
    ("first", "second", "exercise"),
    [
        ("ana", "ben", "positives"),
        ("01_sales", "ben", "positives"),
        ("01_sales - Copy", "01_sales", "total"),
        ("01_sales-Copy1", "01_sales", "total"),
    ],
)
def test_loose_notebooks_are_one_learners_only_if_asked(first, second, exercise, work, write_files, tmp_path):
    folder = write_files(
        tmp_path / "in", {f"{first}.ipynb": work("A"), f"{second}.ipynb": work("B", exercise)}
    )
    assert found(folder) == {first: ["A"], second: ["B"]}
    [joined] = hand_ins.read([folder], as_one=True)
    assert (joined.name, sorted(each.text for each in joined.answers), joined.problems) == (
        "in",
        ["A", "B"],
        [],
    )


def test_notebooks_that_are_joined_by_their_names_are_marked(work, write_files, tmp_path):
    write_files(tmp_path, {"01_sales.ipynb": work("A"), "01_sales (1).ipynb": work("B", "positives")})
    assert [each.is_loose for each in hand_ins.read([tmp_path])] == [True]


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["monday/ana.ipynb", "monday/ben.ipynb", "friday/cy.ipynb"], "both answer total"),
        (["monday/ana/01_sales.ipynb", "monday/ben/01_sales.ipynb", "friday/cy.ipynb"], "both answer total"),
        (["01_sales.ipynb", "progress.json", "ben.ipynb"], "ben.ipynb is not one of its labs"),
        (["01_sales.ipynb", "progress.json", "ben/01_sales.ipynb"], "is not one of its labs"),
        (["ana/01_sales.ipynb", "ana/progress.json", "ana/old/try.ipynb", "ben.ipynb"], ""),
        (["ana/01_sales.ipynb", "ana/answers/total.txt", "ben.ipynb"], ""),
        (["ana_1001_50001_a.ipynb", "ana_1001_50002_b.ipynb"], ""),
    ],
)
def test_work_that_may_be_two_learners_is_not_joined_silently(names, said, work, write_files, tmp_path):
    write_files(tmp_path, {name: work(f"SELECT {number}") for number, name in enumerate(names)})
    problems = [problem for each in hand_ins.read([tmp_path]) for problem in each.problems]
    assert [said in problem for problem in problems] == ([True] if said else [])


@pytest.mark.parametrize(
    "form",
    [
        "01_sales ({}).ipynb",
        "CS_101_2025_{}.ipynb",
        "cs_101_20250301_{}.ipynb",
        "2025-03 - Week 3 - {}.ipynb",
        "lee.kim-{}.ipynb",
        "dw_101_50001_spring/{}/a.ipynb",
    ],
)
def test_names_that_differ_little_are_not_joined(form, work, write_files, tmp_path):
    write_files(tmp_path, {form.format(1): work("A"), form.format(2): work("B")})
    assert list(found(tmp_path).values()) == [["A"], ["B"]]


def test_a_learner_with_no_answer_still_has_a_row(work, write_files, tmp_path):
    write_files(tmp_path, {"ana.ipynb": work("A"), "ben.ipynb": work("SELECT ____"), "cy.pdf": ""})
    assert found(tmp_path) == {"ana": ["A"], "ben": [], "cy": []}


@pytest.mark.parametrize("stray", ["progress.json", "answers/total.txt"])
def test_a_stray_file_does_not_make_a_class_one_learner(stray, work, write_files, tmp_path):
    write_files(tmp_path, {"ana/a.ipynb": work("A"), "ben/a.ipynb": work("B"), stray: ""})
    assert [found(tmp_path)[name] for name in ("ana", "ben")] == [["A"], ["B"]]


def test_a_group_that_is_taken_for_a_learner_is_named(work, write_files, tmp_path):
    homes = ("monday/ana", "monday/ben", "friday/cy")
    write_files(
        tmp_path, {f"{home}/{name}": work("A") for home in homes for name in ("a.ipynb", "progress.json")}
    )
    friday, monday = hand_ins.read([tmp_path])
    assert (friday.problems, "2 folders of labs" in monday.problems[0]) == ([], True)


def test_each_of_several_paths_is_one_learner(work, write_files, tmp_path):
    files = {"ana/w1/a.ipynb": work("A"), "ana/w2/a.ipynb": work("B"), "ben/my-labs/a.ipynb": work("C")}
    write_files(tmp_path, {**files, "cy.zip": zipped({"x/y.zip": zipped({"z\\a.ipynb": work("D")})})})
    paths = [tmp_path / name for name in ("ana", "ben/my-labs", "cy.zip")]
    assert found(*paths) == {"ana": ["A", "B"], "ben": ["C"], "cy": ["D"]}


def test_namesakes_stay_apart_and_one_learners_files_together(work, write_files, tmp_path):
    names = {"lee_1001_50001_a.ipynb": "A", "lee_1001_50002_b.ipynb": "B", "lee_1002_50003_a.ipynb": "C"}
    write_files(tmp_path, {name: work(text) for name, text in names.items()})
    assert (
        found(tmp_path)
        == found(*sorted(tmp_path.iterdir()))
        == {"lee (1001)": ["A", "B"], "lee (1002)": ["C"]}
    )


def test_the_answer_that_passed_comes_first_and_a_starter_is_no_answer(work, write_files, tmp_path):
    files = {
        "a copy.ipynb": work("D"),
        "01_sales.ipynb": work("B"),
        "answers/total.txt": "%%tsql --exercise total\nC",
        "answers/total.passed.txt": "%%tsql --exercise total\nA",
        "answers/total.before-reset-1.txt": "E",
        "blank.ipynb": work("SELECT ____"),
        ".ipynb_checkpoints/01_sales-checkpoint.ipynb": work("F"),
        ".course/01_sales.ipynb": work("G"),
    }
    assert found(write_files(tmp_path / "ana", files)) == {"ana": ["A", "B", "C", "D"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_give_the_same_answer(encoding, work, write_files, tmp_path):
    text = "SELECT 'Café Zürich'\r\nFROM Sale"
    files = {"a.ipynb": work(text), "answers/total.txt": f"%%tsql --exercise total\r\n{text}\r\n"}
    write_files(tmp_path / "ana", {name: content.encode(encoding) for name, content in files.items()})
    assert found(tmp_path / "ana") == {"ana": ["SELECT 'Café Zürich'\nFROM Sale"] * 2}


def test_a_name_from_a_mac_keeps_its_accent(work, write_files, tmp_path):
    content = zipped({"ZoXXX/a.ipynb": work("A"), "ben/a.ipynb": work("B")})
    write_files(tmp_path, {"all.zip": content.replace(b"ZoXXX", "Zoe\u0308".encode())})
    assert found(tmp_path / "all.zip") == {"Zo\u00eb": ["A"], "ben": ["B"]}


def test_a_member_cannot_leave_its_hand_in(work, write_files, tmp_path):
    escaping = zipped({"../ana/a.ipynb": work("B"), "/ana/b.ipynb": work("C")})
    write_files(tmp_path, {"all/ana/a.ipynb": work("A"), "all/ben.zip": escaping})
    before = sorted(tmp_path.rglob("*"))
    assert found(tmp_path / "all") == {"ana": ["A"], "ben": ["B", "C"]}
    assert sorted(tmp_path.rglob("*")) == before


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth else {})


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.ipynb", lambda: '{"cells": [{"cell_type": "co', "damaged, or is not a notebook"),
        ("a.ipynb", lambda: '{"cells": [1]}', "damaged, or is not a notebook"),
        ("a.ipynb", lambda: "[" * 100_000, "damaged, or is not a notebook"),
        ("a.ipynb", lambda: bytes(range(256)), "damaged, or is not a notebook"),
        ("a.zip", lambda: zipped({"a.ipynb": "{}"})[:40], "the zip is damaged"),
        ("a.zip", lambda: zipped({"a.ipynb": " " * 51 * 2**20}), "larger than 50 MB"),
        ("a.zip", lambda: zipped({"a.ipynb": "{}"}, ZIP_BZIP2), "unusual kind of compression"),
        ("a.zip", lambda: nested(30), "inside more than 20"),
        ("a.zip", lambda: zipped({f"{n}.zip": nested(0) for n in range(101)}), "too many files"),
        ("a.rar", lambda: "Rar!", "only zips are opened"),
        ("answers/total.txt", lambda: "x" * 200_001, "more than 200,000 characters"),
    ],
)
def test_a_bad_file_is_named_and_costs_nothing_else(name, make, cause, work, write_files, tmp_path):
    write_files(tmp_path, {f"ana/{name}": make(), "ana/01_sales.ipynb": work("A"), "ben/a.ipynb": work("B")})
    ana, ben = hand_ins.read([tmp_path])
    assert ([a.text for a in ana.answers + ben.answers], ben.problems) == (["A", "B"], [])
    [problem] = ana.problems
    assert cause in problem


def test_a_link_to_another_learners_work_is_not_followed(work, write_files, link, tmp_path):
    write_files(tmp_path, {"ana/a.ipynb": work("A"), "ben/notes.txt": ""})
    link(tmp_path / "ben" / "labs", tmp_path / "ana")
    os.mkfifo(tmp_path / "ben" / "pipe.ipynb")
    _, ben = hand_ins.read([tmp_path])
    assert (ben.answers, ["it is a link" in problem for problem in ben.problems]) == ([], [True, True])


def test_a_path_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(LabError, match="there is no folder or file at"):
        hand_ins.read([tmp_path / "absent"])
