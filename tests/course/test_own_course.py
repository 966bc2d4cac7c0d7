"""An instructor's own course: written, checked, packed and started."""

import csv
import json
import os
import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from labutils import LabError
from labutils.cli import main
from labutils.course import (
    answers,
    courses,
    layout_proofs,
    packs,
    progress,
    proofs,
    rehearsal,
    secrecy,
    workbook,
)
from labutils.course.checker import Status, check
from labutils.course.exercises import all_exercises, exercise_named
from labutils.course.findings import Advice
from labutils.course.labs import lab_named

APRIL, EVENTS, GRAIN = (f"exercises/{n}.toml" for n in ("load_april", "events_by_status", "grain_of_sales"))
GENERATOR = """def generate(random):
    rows = f"heading\\n2025-03-01,Bun,{random.randint(1, 999)},1.5\\n"
    return {"files/march.csv": rows, "files/april.csv": rows}
"""


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LABUTILS_HOME")
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    assert main(["course", "new", "Shöp 1"]) == 0
    return tmp_path / "Shöp 1"


@pytest.fixture
def start(monkeypatch):
    """Gives the folder that `start` would serve."""
    served = []
    monkeypatch.setattr("labutils.ui.server.serve", lambda folder, *_: served.append(folder.resolve()))

    def start(*arguments):
        assert main(["start", *map(str, arguments)]) == 0
        return served.pop()

    return start


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")


def pack(shop, *options):
    assert main(["course", "pack", str(shop), "-o", "pack.zip", *options]) == 0
    with ZipFile("pack.zip") as archive:
        return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def test_a_new_course_passes_its_check_which_stores_the_outputs(shop, capsys):
    notebook = shop / "01_sales.ipynb"
    edit(notebook, "SELECT *", "SELECT 6 * 7 AS Computed, *")
    edit(notebook, '"slide_type": "slide"', '"slide_type": ""')
    assert main(["course", "check", str(shop), "1"]) == 0
    assert "Advice" not in capsys.readouterr().out
    cells = json.loads(notebook.read_bytes())["cells"]
    assert re.search(r"42 +2025-03-03", "".join(cells[3]["outputs"][0]["data"]["text/plain"]))
    assert cells[0]["metadata"] == {"slideshow": {"slide_type": "slide"}}
    assert not list(shop.parent.rglob("progress.json"))


def test_a_new_course_overwrites_nothing(shop):
    edit(shop / "tables.sql", "Sale", "Mine")
    assert main(["course", "new", str(shop)]) == 1
    assert "Mine" in (shop / "tables.sql").read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (APRIL, "april.csv", "may.csv", r"load_april.toml, line 5: .*the solution fails"),
        (APRIL, "* FROM dbo.Sale", "* FROM dbo.Sales", r"load_april.toml, line 15: .*this probe fails"),
        (APRIL, "FIRSTROW = 3", "FIRSTROW = 2", "load_april.toml, line 27: this wrong answer passes"),
        (APRIL, "* FROM dbo.Sale", "1", "load_april.toml, line 13: an answer that does nothing passes"),
        (APRIL, "number = 1", 'number = 1\nmay_clear = ["dbo.Sales"]', "line 4: there is no table or lake"),
        (APRIL, "number = 1", 'number = 1\nsetup = """\nPRINT 1\nSELECT 1 / 0"""', "line 6: Msg 8134"),
        (APRIL, "number = 1", 'number = 1\nbefore = """\nx = 1\nws.sq1"""', "line 6: AttributeError"),
        (APRIL, 'about = "dbo.Sale"', 'about = "it"\nbefore = "def"', "line 15: SyntaxError"),
        (APRIL, "number = 1", "number = 3", "line 3: it is exercise 1 in 01_sales.ipynb"),
        (GRAIN, "Choice: C", "Choice: D", "grain_of_sales.toml, line 12: the prompt offers A, B and C"),
        ("tables.sql", "INT NOT", "INT NOT NOT", "tables.sql, line 4: "),
        ("data/bakery.second/files/march.csv", "14", "many", r"(?s)tables.sql, line 8: .*the second set"),
        ("01_sales.ipynb", "exercise load_april", "exercise load_apirl", "cell 8: there is no exercises/"),
        ("01_sales.ipynb", "%%think", "%%tsql", "cell 11: the cell is not in the language"),
        ("01_sales.ipynb", r"lab(\"01_sales", r"lab(\"02", "cell 2: the first code cell must call"),
    ],
)
def test_a_fault_is_named_with_its_place(shop, file, old, new, said):
    edit(shop / file, old, new)
    with courses.using(shop):
        lab = lab_named("1")
        steps = layout_proofs.of_notebook(lab), proofs.of_state(lab)
        steps += (proofs.of_exercise(exercise_named("load_april")),)
        assert re.search(said, str(next(fault for step in steps for fault in step)))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (GENERATOR.replace("randint", "randit"), "bakery.py, line 2: AttributeError"),
        (GENERATOR.replace("return", "retrun"), "bakery.py, line 3: SyntaxError"),
        (GENERATOR.replace("return", "_ ="), "bakery.py: generate must return"),
    ],
)
def test_a_fault_of_a_courses_python_is_named_with_its_line(shop, source, said):
    (shop / "data/bakery.py").write_text(source, "utf-8")
    with courses.using(shop):
        assert said in str(next(proofs.of_state(lab_named("1"))))


@pytest.mark.parametrize(
    ("cell", "kind", "said"),
    [
        ("INSERT dbo.Sale SELECT *", Advice, "cell 4: a second run changes dbo.Sale."),
        ("SELECT Missing", LabError, "cell 4, line 2: Msg 207"),
    ],
)
def test_a_demonstration_that_fails_or_cannot_run_twice_is_named(shop, run_cell, cell, kind, said):
    edit(shop / "01_sales.ipynb", "SELECT *", cell)
    with courses.using(shop):
        [fault] = rehearsal.faults(lab_named("1"), run_cell)
    assert type(fault) is kind
    assert said in str(fault)


def test_faulty_files_leave_the_rest_of_the_course_working(shop, start, capsys):
    edit(shop / "02_activity_log.ipynb", '"cells": [', '"cells": [,')
    edit(shop / GRAIN, "hints", "hint")
    labs = start("--course", shop)
    assert [path.name for path in labs.glob("*.ipynb")] == ["01_sales.ipynb"]
    assert (main(["progress"]), main(["solutions"]), main(["course", "pack", str(shop)])) == (0, 0, 1)
    shown = capsys.readouterr().out
    assert shown.count("02_activity_log.ipynb, line 2: it is not valid JSON") == 3
    assert shown.count("grain_of_sales.toml, line 9: hint is not a key") == 3


def test_a_course_need_not_follow_the_workbooks_style(shop, start, capsys):
    for file in ("course.toml", "02_activity_log.ipynb", EVENTS):
        text = (shop / file).read_text("utf-8").replace("02_activity_log", "first-day")
        (shop / file).write_text(re.sub(r"(?s)explanation =.*|02 · |About 5 minutes", "", text), "utf-16")
    (shop / "02_activity_log.ipynb").rename(shop / "first-day.ipynb")
    pack(shop)
    assert (start("--course", "pack.zip") / "first-day.ipynb").exists()
    assert (main(["reset", "first-day"]), main(["progress"])) == (0, 0)
    assert "fault" not in capsys.readouterr().out


def test_an_edit_is_seen_by_a_kernel_that_is_running(shop, start, monkeypatch):
    monkeypatch.chdir(start("--course", shop))
    answer = "INSERT dbo.Sale SELECT '2025-04-01', 'Bun', n, 1 FROM dbo.Extra"
    assert check(exercise_named("load_april"), answer).error.number == 208
    edit(shop / "tables.sql", "CREATE TABLE", "SELECT 1 AS n INTO dbo.Extra\nCREATE TABLE")
    edit(shop / APRIL, "FROM dbo.Sale", "FROM dbo.Extra")
    assert check(exercise_named("load_april"), answer).status is Status.PASSED


def test_a_pack_has_what_the_labs_use_and_nothing_else(shop, start, monkeypatch):
    written = {path.relative_to(shop).as_posix() for path in shop.rglob("*") if path.is_file()}
    for stray in ("marks.csv", "Untitled.ipynb", "data/bakery/.DS_Store", "data/bakery/files/~$march.xlsx"):
        (shop / stray).touch()
    monkeypatch.chdir(shop)
    assert start() == shop / "my-shop-1"
    assert set(pack(shop)) == written


def test_a_newer_pack_upgrades_untouched_copies_and_keeps_edited_ones(shop, start, tmp_path, monkeypatch):
    edit(shop / "course.toml", "title =", 'include = ["notes"]\ntitle =')
    (shop / "notes").mkdir()
    for name in "ab":
        (shop / "notes" / name).write_text("first", "utf-8")
    pack(shop)
    labs = start("--course", "pack.zip")
    edit(labs / "01_sales.ipynb", "The bakery's till", "My own words")
    edit(labs / "notes/a", "first", "mine")
    for name in ("01_sales.ipynb", "02_activity_log.ipynb"):
        edit(shop / name, "After this lab", "Second edition")
    for name in "ab":
        edit(shop / "notes" / name, "first", "second")
    (tmp_path / "Downloads").mkdir()
    monkeypatch.chdir("Downloads")
    pack(shop)
    assert start("--course", "pack.zip") == labs
    assert [b"Second edition" in path.read_bytes() for path in sorted(labs.glob("*.ipynb"))] == [False, True]
    assert [(labs / "notes" / name).read_text("utf-8") for name in "ab"] == ["mine", "second"]


@pytest.mark.parametrize("home", [None, "elsewhere"])
def test_labs_remember_their_course_and_keep_their_progress_apart(shop, start, tmp_path, monkeypatch, home):
    if home:
        monkeypatch.setenv("LABUTILS_HOME", str(tmp_path / home))
    (usual := tmp_path / "my-labs").mkdir()
    (usual / "01_copy_csv.ipynb").touch()
    labs = start("--course", shop)
    shutil.rmtree(shop)
    assert (labs.name, start(), main(["reset", "2"]), main(["solutions"])) == ("my-shop-1", labs, 0, 0)
    assert "COUNT(*)" in (tmp_path / "solutions/02_activity_log.ipynb").read_text("utf-8")
    assert main(["start", "--course", "example", "--folder", str(labs)]) == 1
    for folder, name in ((labs / "my-files", "load_april"), (usual, "load_june")):
        monkeypatch.chdir(folder)
        answers.record(exercise_named(name).name, Status.PASSED, "the cell")
    kept = [tmp_path / home / "courses/shop-1", tmp_path / home] if home else [labs, usual]
    assert [[*progress.read_file(each / "progress.json")] for each in kept] == [["load_april"], ["load_june"]]


def test_a_pack_without_answers_holds_none(shop):
    (shop / "data/bakery.py").write_text(GENERATOR, "utf-8")
    contents = pack(shop, "--no-answers")
    assert [name for name in contents if name.startswith("data/")] == [
        "data/bakery/files/april.csv",
        "data/bakery/files/march.csv",
    ]
    everything = "".join(contents.values())
    for each in all_exercises(courses.load(shop)):
        told = [each.solution, each.explanation, *each.hints, *(probe.sql for probe in each.probes)]
        told += (text for wrong in each.wrong_answers for text in (wrong.answer, wrong.feedback))
        assert [text for text in told if text and text in everything.replace("\\n", "\n")] == []
    assert "output_type" not in everything


def edit_notebook(file, change):
    change(notebook := json.loads(file.read_bytes()))
    file.write_text(json.dumps(notebook), "utf-8")


@pytest.mark.parametrize("flag", ["", "answers = false\n"])
def test_a_pack_without_answers_has_nothing_that_an_author_wrote_aside(shop, flag, tmp_path):
    def annotate(notebook):
        notebook["metadata"]["marking"] = "SECRET"
        title, set_up = notebook["cells"][:2]
        title.update(source="# Sales <!-- SECRET -->", attachments={"old.png": {"image/png": "SECRET"}})
        set_up.update(
            metadata={"key": "SECRET"},
            outputs=[{"output_type": "stream", "name": "stdout", "text": "SECRET"}],
        )
        notes = {"slideshow": {"slide_type": "notes"}}
        notebook["cells"].append({"cell_type": "markdown", "id": "n", "source": "SECRET", "metadata": notes})

    edit_notebook(shop / "01_sales.ipynb", annotate)
    edit(shop / "course.toml", "title =", f'{flag}include = ["more"] # SECRET\ntitle =')
    edit(shop / "course.toml", '"tables.sql"', '"tables.sql", "state.py:fill"')
    edit(shop / "tables.sql", "CREATE TABLE", "-- SECRET\nCREATE/* /* */ SECRET */TABLE")
    edit(shop / APRIL, "number = 1", "number = 1\nsetup = 'PRINT 1 -- SECRET'\nbefore = 'x = 1 # SECRET'")
    state = 'def fill(ws):\n    """é\n    SECRET"""; ws.sql("SELECT \'# --\' AS a INTO dbo.Kept")  # SECRET'
    (shop / "state.py").write_text(state, "utf-8")
    (shop / "more/.ipynb_checkpoints").mkdir(parents=True)
    for name in ("a.sql.bak", "a.py.orig", "#a.sql#", "a.sql~", ".ipynb_checkpoints/a.sql"):
        (shop / "more" / name).write_text("SECRET", "utf-8")
    shutil.copy(shop / "02_activity_log.ipynb", shop / "more/run.ipynb")
    contents = pack(shop, *([] if flag else ["--no-answers"]))
    told = re.compile("SECRET|output_type|solution =")
    assert [name for name, text in contents.items() if told.search(text)] == []
    with packs.opened("pack.zip") as course, lab_named("1", course).start(tmp_path / "ws") as ws:
        assert ws.sql("SELECT a, COUNT(*) FROM dbo.Kept, dbo.Sale GROUP BY a").rows == [("# --", 5)]


def test_a_solution_is_found_in_every_kind_of_file_that_is_handed_out(shop):
    edit(shop / "course.toml", "title =", 'include = ["more"]\ntitle =')
    edit(shop / EVENTS, "FROM dbo.logdata\n", "FROM dbo.logdata -- all of it\n")
    solution = "SELECT Status, COUNT(*) AS Events\nFROM dbo.logdata\nGROUP BY Status"
    (shop / "more").mkdir()
    (shop / "data/bakery/files/try.sql").write_text(solution, "utf-16")
    shutil.make_archive(str(shop / "more/last year"), "zip", shop, "course.toml")
    shutil.copy(shop / "02_activity_log.ipynb", shop / "more/solved.ipynb")
    edit_notebook(shop / "more/solved.ipynb", lambda notebook: notebook["cells"][1].update(source=solution))
    edit(shop / "01_sales.ipynb", "Choice: ____", "Choice: B")
    said = "\n".join(map(str, secrecy.faults(courses.load(shop))))
    assert re.findall(r"([\w ]+\.\w+)(?:: this holds| would give|, cell 11: the starter's choice)", said) == [
        "last year.zip",
        "01_sales.ipynb",
        "solved.ipynb",
        "try.sql",
    ]


@pytest.mark.parametrize("key", ["state", "exercise_state"])
def test_a_pack_that_lacks_a_file_which_its_python_reads_is_not_written(shop, capsys, key):
    edit(shop / "course.toml", 'state = ["tables.sql"]', f'{key} = ["state.py:fill"]')
    (shop / "state.py").write_text("def fill(ws):\n    open(__file__ + '.txt').close()", "utf-8")
    (shop / "state.py.txt").touch()
    assert main(["course", "pack", str(shop)]) == 1
    assert "01_sales cannot start from the pack: state.py, line 2" in capsys.readouterr().out


def test_a_forgotten_notebook_and_a_copied_second_set_get_advice(shop):
    shutil.copy(shop / "01_sales.ipynb", shop / "03_more.ipynb")
    shutil.copytree(shop / "data/bakery", shop / "data/bakery.second", dirs_exist_ok=True)
    with courses.using(shop) as course:
        notebook, data = *layout_proofs.of_files(course), *proofs.of_state(lab_named("1"))
    assert ("[labs.03_more]" in notebook.hint, "the same files in both sets" in data.message) == (True, True)


def test_learners_get_the_usual_kernel_and_not_the_authors_own(shop, start):
    edit(shop / "01_sales.ipynb", '"python3"', '"conda-env-mine"')
    copy = json.loads((start("--course", shop) / "01_sales.ipynb").read_bytes())
    assert copy["metadata"]["kernelspec"]["name"] == "python3"


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            EVENTS,
            "number = 1",
            "number = 1\nsetup = 'select status,count(*) as events from dbo.logdata group by status'",
            "line 4: this holds the solution",
        ),
        ("course.toml", "title =", 'include = ["exercises"]\ntitle =', "this holds the solution"),
        ("course.toml", "title =", 'include = ["data"]\ntitle =', "would give answers away"),
        (
            "01_sales.ipynb",
            'Choice: ____\\n",\n    "Because: ____',
            "Choice: b, because I wrote it",
            "already passes",
        ),
    ],
)
def test_a_pack_that_would_give_an_answer_away_is_not_written(shop, capsys, file, old, new, said):
    edit(shop / file, old, new)
    assert main(["course", "pack", str(shop), "--no-answers"]) == 1
    assert said in "".join(capsys.readouterr())
    assert not list(Path().glob("*.zip"))


def test_without_answers_a_learner_sees_their_own_result_and_it_is_kept(
    shop, start, run_cell, monkeypatch, capsys
):
    monkeypatch.delenv("LABUTILS_HOME")
    pack(shop, "--no-answers")
    monkeypatch.chdir(labs := start("--course", "pack.zip"))
    run_cell(next(filter(workbook.is_demonstration, workbook.cells_in(labs / "01_sales.ipynb"))).source)
    cell = "%%tsql --exercise load_april\nSELECT {} FROM dbo.Sale"
    assert "Msg 207" in run_cell(cell.format("Missing"))[-1]
    _, result, verdict = run_cell(cell.format("SUM(Quantity)"))
    assert str(12 + 20 + 9 + 4 + 16) in result
    assert verdict.startswith("Answered.")
    assert run_cell("%%think --exercise grain_of_sales\nChoice: A\nBecause: why not")[-1].startswith(
        "Answered."
    )
    assert all("no hints or solutions" in run_cell(magic)[-1] for magic in ("%hint", "%solution 1"))
    assert progress.read() == {"load_april": Status.ANSWERED, "grain_of_sales": Status.ANSWERED}
    assert (labs / "answers/load_april.txt").read_text("utf-8") == cell.format("SUM(Quantity)")
    assert main(["solutions"]) == 1
    assert main(["progress"]) == 0
    assert "2 of 3 exercises answered" in capsys.readouterr().out


def test_a_test_that_was_worked_without_answers_is_graded_with_them(shop, start, run_cell, monkeypatch):
    monkeypatch.delenv("LABUTILS_HOME")
    pack(shop, "--no-answers")
    monkeypatch.chdir(labs := start("--course", "pack.zip", "--folder", "class/Ada"))
    run_cell("from labutils.ui import start_lab\nws = start_lab('1')")
    run_cell("%%think --exercise grain_of_sales\nChoice: A\nBecause: it is small")
    url = "https://bakery.blob.core.windows.net/files/april.csv"
    run_cell(f"%%tsql --exercise load_april\nCOPY INTO Sale FROM '{url}' WITH (FIRSTROW = 2)")
    monkeypatch.chdir(shop.parent)
    assert main(["grade", str(labs), "--course", str(shop), "--jobs", "1"]) == 0
    [row] = csv.DictReader(Path("class.csv").read_text("utf-8-sig").splitlines())
    assert (row["Learner"], row["Passed (of 3)"]) == ("Ada", "1")


def test_a_folder_that_was_zipped_by_hand_starts(shop, start):
    shutil.make_archive("by hand", "zip", shop.parent, shop.name)
    assert len(list(start("--course", "by hand.zip").glob("*.ipynb"))) == 2


@pytest.mark.parametrize(
    ("name", "size", "said"),
    [
        ("../outside.txt", 1, "leads out of its folder"),
        ("data/NUL.csv", 1, "Windows cannot have"),
        ("TABLES.SQL", 1, "Windows cannot have"),
        ("data/large.csv", 10**6, "too large"),
        (None, 0, "is damaged"),
    ],
)
def test_a_zip_that_is_unfit_changes_nothing(shop, tmp_path, monkeypatch, capsys, name, size, said):
    pack(shop)
    monkeypatch.setattr(packs, "MOST_BYTES", 10**6)
    if name:
        with ZipFile("pack.zip", "a") as archive:
            archive.writestr(name, b"0" * size)
    else:
        os.truncate("pack.zip", 999)
    assert main(["start", "--course", "pack.zip"]) == 1
    assert said in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == [shop.name, "pack.zip"]
