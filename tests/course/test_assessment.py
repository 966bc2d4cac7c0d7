"""The final assessment gets the proofs of any lab. It gives no feedback, so its prompts must be enough."""

import re
from random import Random

import pytest
from IPython.utils.capture import capture_output

from labutils.cli import main
from labutils.course import courses, layout_proofs, progress, proofs, rehearsal, secrecy
from labutils.course.checker import Status, check
from labutils.course.datasets import SHOWN_SEED
from labutils.course.exercises import all_exercises, exercise_named
from labutils.course.labs import all_labs

COURSE = courses.find("assessment")
OTHER_SEED = 7
# Each follows its prompt by another method than the solution's.
OTHER_RIGHT_ANSWERS = {
    "clean_bookings": """
        SELECT DISTINCT BookingID, CONVERT(DECIMAL(9, 2), REPLACE(Amount, ',', '.')) FROM stage.Booking AS b
        WHERE SentAt = (SELECT MAX(SentAt) FROM stage.Booking
                        WHERE BookingID = b.BookingID AND Amount LIKE '[0-9]%')
    """,
    "replace_price_list": """
        SELECT Kind, CAST(Price AS DECIMAL(6, 2)) AS Price INTO #new FROM stage.PriceList;
        TRUNCATE TABLE dbo.PriceList;
        INSERT INTO dbo.PriceList SELECT Kind, Price FROM #new;
    """,
    "load_films": """
        MERGE dbo.DimFilm AS d
        USING (SELECT *, (SELECT MAX(FilmKey) FROM dbo.DimFilm)
                         + RANK() OVER (ORDER BY FilmCode DESC) AS NewKey
               FROM stage.Film) AS s ON s.FilmCode = d.FilmCode
        WHEN MATCHED THEN UPDATE SET Title = s.Title, Rating = s.Rating
        WHEN NOT MATCHED THEN INSERT VALUES (s.NewKey, s.FilmCode, s.Title, s.Rating);
    """,
    "version_members": """
        DECLARE @day DATE = (SELECT MAX(ExtractDate) FROM stage.Member);
        DECLARE @last INT = (SELECT MAX(MemberKey) FROM dbo.DimMember);
        INSERT INTO dbo.DimMember
        SELECT @last + ROW_NUMBER() OVER (ORDER BY MemberID DESC), MemberID, Tier, @day, NULL, 1
        FROM (SELECT MemberID, Tier FROM stage.Member
              EXCEPT SELECT MemberID, Tier FROM dbo.DimMember WHERE IsCurrent = 1) AS changed;
        UPDATE dbo.DimMember SET ValidTo = @day, IsCurrent = 0
        WHERE IsCurrent = 1 AND MemberKey <= @last
          AND MemberID IN (SELECT MemberID FROM dbo.DimMember WHERE MemberKey > @last);
    """,
    "load_tickets": """
        INSERT INTO dbo.FactTicket
        SELECT TicketID, SoldOn, ISNULL((SELECT FilmKey FROM dbo.DimFilm WHERE FilmCode = s.FilmCode), -1),
               ISNULL((SELECT TOP 1 MemberKey FROM dbo.DimMember
                       WHERE MemberID = s.MemberID AND ValidFrom <= s.SoldOn
                       ORDER BY ValidFrom DESC), -1), Cinema, Price
        FROM stage.Ticket AS s WHERE TicketID NOT IN (SELECT TicketID FROM dbo.FactTicket)
    """,
    "monthly_revenue": """
        SELECT m.Cinema, MONTH(m.Start), SUM(IIF(f.SoldOn >= m.Start, f.Price, 0)),
               SUM(IIF(YEAR(f.SoldOn) = 2025, f.Price, 0)),
               SUM(IIF(DATEDIFF(month, f.SoldOn, m.Start) = 1, f.Price, NULL))
        FROM (SELECT DISTINCT Cinema, DATEFROMPARTS(2025, MONTH(SoldOn), 1) AS Start
              FROM dbo.FactTicket WHERE YEAR(SoldOn) = 2025) AS m
        JOIN dbo.FactTicket AS f ON f.Cinema = m.Cinema AND f.SoldOn <= EOMONTH(m.Start)
        GROUP BY m.Cinema, m.Start
    """,
}

# Each is a change to the solution that is right for some data, but not for all that the prompt allows.
NEAR_MISSES = [
    ("load_screenings", "screenings_*", "screenings_2025-*"),
    ("load_films", "MAX(FilmKey)", "COUNT(*)"),
    ("load_films", "(SELECT MAX(FilmKey) FROM dbo.DimFilm)", "1000"),
    ("version_members", "MAX(MemberKey)", "COUNT(*)"),
    ("load_tickets", "t.TicketID = s.TicketID", "t.TicketID = s.TicketID AND t.Price = s.Price"),
    ("monthly_targets", "Text.Trim", "Text.TrimEnd"),
    ("monthly_revenue", "b.SaleYear * 12 + b.MonthNumber = m.SaleYear * 12 +", "b.MonthNumber % 12 ="),
]


@pytest.fixture(autouse=True)
def assessment():
    with courses.using(COURSE.folder):
        yield


def told(faults):
    return "\n".join(map(str, faults))


def test_it_can_be_packed_without_answers_and_graded_without_running_python():
    [lab] = all_labs()
    assert not told(layout_proofs.of_files(COURSE))
    assert not told(layout_proofs.of_notebook(lab))
    assert not told(secrecy.faults(COURSE))
    assert {exercise.language for exercise in all_exercises()} == {"tsql", "pipeline", "powerquery", "think"}


@pytest.mark.thorough
@pytest.mark.parametrize("exercise", all_exercises(COURSE), ids=lambda exercise: exercise.name)
def test_a_task_can_be_trusted(exercise):
    assert len(exercise.wrong_answers) >= 2
    assert not told(proofs.of_exercise(exercise))


@pytest.mark.parametrize("name", OTHER_RIGHT_ANSWERS)
@pytest.mark.thorough
def test_another_right_answer_passes_on_another_seed(name):
    verdict = check(exercise_named(name), OTHER_RIGHT_ANSWERS[name], seeds=(OTHER_SEED,))
    assert verdict.status is Status.PASSED, (verdict.summary, verdict.error)


@pytest.mark.parametrize(("name", "right", "slip"), NEAR_MISSES)
@pytest.mark.thorough
def test_a_near_miss_fails(name, right, slip):
    exercise = exercise_named(name)
    verdict = check(exercise, exercise.solution.replace(right, slip), seeds=(SHOWN_SEED,))
    assert (verdict.status, verdict.error) == (Status.NOT_YET, None)


def test_each_topic_of_the_labs_has_a_task():
    taught_in = " ".join(re.search(r"Labs? (.*) teach", each.explanation)[1] for each in all_exercises())
    _introduction, *labs = all_labs(courses.of_workbook())
    tested = {lab.settings.topic for lab in labs if lab.short in taught_in}
    assert tested == {lab.settings.topic for lab in labs}


def test_an_instructor_is_told_that_the_answers_are_public_and_gets_a_copy_to_change(tmp_path, capsys):
    assert main(["course", "pack", "assessment", "--no-answers", "-o", str(tmp_path / "exam.zip")]) == 0
    assert "course new DIR --from assessment" in capsys.readouterr().out
    assert main(["course", "new", str(tmp_path / "June exam"), "--from", "assessment"]) == 0
    copy = courses.find(tmp_path / "June exam")
    assert copy.manifest.name == "june-exam"
    assert all_exercises(copy) == all_exercises()


def test_the_solved_notebook_passes(new_shell):
    def run(cell):
        with capture_output() as shown:
            new_shell.run_cell(cell).raise_error()
        return [shown.stdout, *(output.data.get("text/plain", "") for output in shown.outputs)]

    assert not told(rehearsal.faults(all_labs()[0], run))
    assert progress.read() == {exercise.name: Status.PASSED for exercise in all_exercises()}


def test_the_data_repeats_for_one_seed_and_differs_for_another():
    first, again, other = (COURSE.call("data/cinemas.py:generate", Random(seed)) for seed in (1, 1, 7))
    assert first == again
    assert first.keys() == other.keys()
    assert [path for path in first if first[path] == other[path]] == []
