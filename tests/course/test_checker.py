from contextlib import suppress

import pytest

from labutils import LabError
from labutils.course import trials
from labutils.course.checker import Status, check
from labutils.course.exercises import exercise_named
from labutils.course.labs import lab_named
from labutils.ui.tables import spell

LATEST = exercise_named("latest_failures")
JUNE = exercise_named("load_june")


@pytest.fixture
def lab(tmp_path):
    with lab_named("02").start(tmp_path) as ws:
        yield ws


@pytest.mark.parametrize("answer", ["", "-- later\n", "SELECT ____", "COPY INTO t FROM '____'"])
def test_an_empty_or_unfinished_answer_is_not_attempted(answer):
    assert check(LATEST, answer).status is Status.NOT_ATTEMPTED


def test_any_sql_with_the_right_outcome_passes():
    answer = """-- a blank in a comment is no blank: ____
        WITH r AS (SELECT *, RANK() OVER (ORDER BY Time DESC) AS n FROM logdata WHERE Level = 'error')
        SELECT Id AS a, Time AS b, Operationname AS c FROM r WHERE n < 4 ORDER BY n"""
    verdict = check(LATEST, answer)
    assert verdict.status is Status.PASSED
    assert verdict.attempt.outputs[-1].columns == ["a", "b", "c"], "the learner sees their own result"


def test_copying_the_visible_answer_fails_on_the_second_set(lab):
    rows = lab.sql(LATEST.solution).rows
    values = ", ".join(f"({id_}, CAST('{spell(time)}' AS DATETIME2), '{name}')" for id_, time, name in rows)
    verdict = check(LATEST, f"SELECT * FROM (VALUES {values}) AS v(a, b, c) ORDER BY b DESC")
    assert verdict.status is Status.NOT_YET
    assert "second set" in verdict.summary


def test_order_counts_only_where_the_prompt_asks_for_one():
    backwards = f"SELECT * FROM ({LATEST.solution.rstrip(';')}) AS latest ORDER BY Time"
    assert "wrong order" in check(LATEST, backwards).summary
    april = exercise_named("april_failures")
    assert check(april, f"{april.solution.rstrip(';')} ORDER BY 1 DESC").status is Status.PASSED


def test_a_verdict_shows_the_rows_that_differ():
    verdict = check(JUNE, f"{JUNE.solution} INSERT logdata (Id) VALUES (-1), (-2), (-1)")
    assert verdict.summary == "dbo.logdata has 3 rows too many."
    assert [row[0] for row in verdict.tables[0].rows] == [-2, -1, -1]


def test_a_single_value_is_compared_in_words():
    count = LATEST.model_copy(update={"solution": "SELECT 3"})
    assert check(count, "SELECT NULL").summary == "Your result is NULL, and should be 3."
    assert "is VARCHAR(1) where INT was expected" in check(count, "SELECT '3'").summary


def test_a_typical_mistake_is_known_by_its_outcome_not_its_text():
    answer = f"{JUNE.solution} DELETE logdata WHERE Id = (SELECT MIN(Id) FROM logdata)"
    assert "first event was skipped" in check(JUNE, answer).feedback


def test_the_wrong_columns_are_named():
    swapped = LATEST.solution.replace("Id, Time,", "Time, Id,")
    assert "right columns in the wrong order" in check(LATEST, swapped).summary
    assert "It should have 3: Id, Time and Operationname" in check(LATEST, "SELECT 1").summary


@pytest.mark.parametrize(
    ("answer", "message"),
    [("SELECT 'unclosed", "never closed"), (f"BEGIN TRAN {JUNE.solution}", "left a transaction open")],
)
def test_an_error_is_a_verdict_and_not_an_exception(answer, message):
    verdict = check(JUNE, answer)
    assert verdict.status is Status.NOT_YET
    assert message in verdict.error.message


def test_a_mistake_in_python_is_a_verdict_too():
    verdict = check(exercise_named("nightly_job"), lambda ws: ws.resum())
    assert "AttributeError" in verdict.error.message


def test_an_answer_that_never_ends_is_stopped(monkeypatch):
    assert check(JUNE, JUNE.solution).status is Status.PASSED  # so the solution's outcome is cached
    monkeypatch.setattr(trials, "LONGEST_SECONDS", 0.3)
    assert "was stopped" in check(JUNE, "WHILE 1 = 1 SET NOCOUNT ON").error.message


def test_a_python_answer_that_never_ends_is_stopped(monkeypatch):
    def stubborn(ws):
        while True:
            with suppress(Exception):
                sum(range(10))

    exercise = exercise_named("nightly_job")
    assert check(exercise, trials.as_answer(exercise, exercise.solution)).status is Status.PASSED
    monkeypatch.setattr(trials, "LONGEST_SECONDS", 0.3)
    assert "was stopped" in check(exercise, stubborn).error.message


def test_an_answer_cannot_change_the_labs_workspace(lab):
    before = lab.sql("SELECT COUNT(*) FROM logdata").rows
    assert check(exercise_named("add_june_parquet"), "DROP TABLE logdata", lab).status is Status.NOT_YET
    assert lab.sql("SELECT COUNT(*) FROM logdata").rows == before


def test_a_key_that_the_lab_issued_holds_in_the_checker(lab):
    exercise = exercise_named("private_container")
    answer = f"""COPY INTO logdata FROM 'https://a.blob.core.windows.net/secure/access'
        WITH (FILE_TYPE = 'PARQUET',
        CREDENTIAL = (IDENTITY = 'Storage Account Key', SECRET = '{lab.lake.issue_key()}'))"""
    assert check(exercise, answer, lab).status is Status.PASSED
    assert check(exercise, answer).status is Status.NOT_YET


def test_an_exercise_whose_solution_fails_passes_nobody():
    broken = LATEST.model_copy(update={"solution": "SELECT * FROM missing"})
    with pytest.raises(LabError, match="is broken"):
        check(broken, "SELECT 1")


def test_a_temp_table_does_not_outlast_its_night():
    nightly = exercise_named("keep_versions")
    assert nightly.reruns
    assert check(nightly, f"SELECT 1 AS n INTO #left_behind; {nightly.solution}").status is Status.PASSED


def test_a_verdict_speaks_of_one_run_only():
    verdict = check(
        exercise_named("keep_versions"), "CREATE TABLE dbo.Once (n INT); DROP TABLE dbo.DimCustomer"
    )
    assert (verdict.status, verdict.error) == (Status.NOT_YET, None)
    assert "DimCustomer" in verdict.summary
