from itertools import pairwise

import pytest

from labutils import LabError
from labutils.course import answers, progress
from labutils.course.checker import Status
from labutils.course.exercises import all_exercises, exercise_named
from labutils.course.labs import lab_named
from labutils.course.workbook import cells_of

GRAIN = exercise_named("grain_of_deliveries")
MAGIC = f"%%think --exercise {GRAIN.name}\n"


def test_the_reasoning_is_revealed_only_by_the_best_choice(run, tmp_path):
    shown = run(f"{MAGIC}Choice: A\nBecause: it's simple").plain
    assert [wrong.feedback in shown for wrong in GRAIN.wrong_answers] == [True, False, False]
    assert "exactly one product" not in shown
    assert GRAIN.explanation not in shown
    assert progress.read() == {GRAIN.name: Status.NOT_YET}
    assert GRAIN.hints[0] in run("%hint").plain
    shown = run(cell := f"{MAGIC}choice: (b).\nbecause it's the finest,\nisn't it?\n").plain
    assert "exactly one product" in shown
    assert GRAIN.explanation in shown
    assert progress.read() == {GRAIN.name: Status.PASSED}
    assert answers.of_lab(lab_named(GRAIN.lab), tmp_path) == {GRAIN.name: cell}


@pytest.mark.parametrize("cell", [f"{MAGIC}Choice: B\nBecause: it is the finest", f"%solution {GRAIN.name}"])
def test_each_choice_is_explained_in_the_order_of_the_prompt(run, cell):
    a, b, c, d = run(cell).plain.splitlines()[1:5]
    assert b.startswith("B is the best choice. Only such a row")
    reasons = zip("ACD", GRAIN.wrong_answers, strict=True)
    assert [a, c, d] == [f"Why not {letter}? {wrong.feedback}" for letter, wrong in reasons]


@pytest.mark.parametrize(
    "answer",
    [
        "B",
        "Choice: B\nBecause:",
        "Choice: B\nBecause: ____",
        "Choice: E\nBecause: none fits",
        "Choice: B or C\nBecause: both fit",
        "Choice: (B) or (C)\nBecause: both fit",
        "Choice: a row for each parcel\nBecause: it is late",
    ],
)
def test_it_takes_one_of_the_letters_and_a_reason(run, answer):
    assert run(MAGIC + answer).plain.startswith("Not attempted.")
    assert progress.read() == {}


@pytest.mark.parametrize(
    ("cell", "hint"),
    [(f"%%tsql --exercise {GRAIN.name}\nSELECT 1", "%%think"), ("%%think --exercise load_june\nA", "%%tsql")],
)
def test_the_wrong_magic_is_told_the_right_one(run, cell, hint):
    with pytest.raises(LabError, match=hint):
        run(cell)


@pytest.mark.parametrize(
    "exercise", [e for e in all_exercises() if e.language == "think"], ids=lambda e: e.name
)
def test_the_prompt_marks_its_choices_so_that_the_proofs_can_count_them(exercise):
    cells = cells_of(lab_named(exercise.lab))
    [prompt] = [above.source for above, cell in pairwise(cells) if exercise.name in cell.source]
    assert "**A.**" in prompt
