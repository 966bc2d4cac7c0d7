"""The proofs of `labutils course check`, for the workbook. It must not even need advice."""

import pytest

from labutils.course import courses, layout_proofs, progress, proofs, rehearsal
from labutils.course.checker import Status, check
from labutils.course.exercises import all_exercises, exercises_of
from labutils.course.labs import all_labs

every_exercise = pytest.mark.parametrize("exercise", all_exercises(), ids=lambda exercise: exercise.name)


def told(faults):
    return "\n".join(map(str, faults))


def test_every_file_can_be_read():
    assert not told(layout_proofs.of_files(courses.of_workbook()))


@pytest.mark.parametrize("lab", all_labs(), ids=lambda lab: lab.name)
def test_a_lab_shows_each_of_its_exercises_once_and_in_order(lab):
    assert not told(layout_proofs.of_notebook(lab))
    usual = {"00_start_here": range(2, 7), "17_scale_out": range(2, 4)}.get(lab.name, range(4, 8))
    assert len(exercises_of(lab.name)) in usual


@every_exercise
def test_the_solution_passes_and_the_starter_does_not(exercise):
    assert exercise.explanation
    assert exercise.hints
    assert len(exercise.wrong_answers) >= 2
    assert not told([*proofs.of_solution(exercise), *proofs.of_starter(exercise)])


@pytest.mark.thorough
@every_exercise
def test_an_exercise_can_be_trusted(exercise):
    assert not told(proofs.of_exercise(exercise))


@pytest.mark.parametrize(
    ("name", "right", "wrong", "number"),
    [
        ("repeated_codes", "shop.DimCustomer", "shop.dimcustomer", 208),
        ("repeated_codes", "CustomerCode", "customercode", 207),
        ("category_sales", "CalendarYear", "calendaryear", 207),
        ("category_sales", "f.Amount", "F.Amount", 4104),
        ("buyers_table", "Landing.dbo.sales", "Landing.dbo.Sales", 208),
        ("buyers_table", "EmailAddress", "emailaddress", 207),
    ],
)
def test_a_name_in_the_wrong_case_fails_on_fabric(name, right, wrong, number):
    [exercise] = [exercise for exercise in all_exercises() if exercise.name == name]
    verdict = check(exercise, exercise.solution.replace(right, wrong))
    assert (verdict.status, verdict.error.number) == (Status.NOT_YET, number)
    assert verdict.error.hint.startswith("letter case counts")
    assert f"write {right.removesuffix('.Amount')}." in verdict.error.hint


@pytest.mark.thorough
@pytest.mark.parametrize(
    "lab",
    [pytest.param(lab, marks=pytest.mark.spark if lab.name == "17_scale_out" else ()) for lab in all_labs()],
    ids=lambda lab: lab.name,
)
def test_a_solved_lab_passes_and_each_demonstration_can_run_twice(lab, run_cell):
    assert not told(rehearsal.faults(lab, run_cell))
    assert progress.read() == {exercise.name: Status.PASSED for exercise in exercises_of(lab.name)}
