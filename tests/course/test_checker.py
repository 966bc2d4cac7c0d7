import errno
import gc
import json
import os
import sys
from contextlib import suppress

import pytest

from labutils import Dataflow, LabError, load_file
from labutils.course import disk_cache, trials
from labutils.course.checker import Status, check
from labutils.course.exercises import Rerun, exercise_named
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
    selects = (f"SELECT {id_}, CAST('{spell(time)}' AS DATETIME2), '{name}'" for id_, time, name in rows)
    verdict = check(LATEST, f"{' UNION ALL '.join(selects)} ORDER BY 2 DESC")
    assert verdict.status is Status.NOT_YET
    assert "second set" in verdict.summary


def test_order_counts_only_where_the_prompt_asks_for_one():
    backwards = f"SELECT * FROM ({LATEST.solution.rstrip(';')}) AS latest ORDER BY Time"
    assert "wrong order" in check(LATEST, backwards).summary
    april = exercise_named("april_failures")
    assert check(april, f"{april.solution.rstrip(';')} ORDER BY 1 DESC").status is Status.PASSED


def test_a_verdict_shows_the_rows_that_differ():
    verdict = check(
        JUNE, f"{JUNE.solution} INSERT logdata (Id) SELECT -1 UNION ALL SELECT -2 UNION ALL SELECT -1"
    )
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


def variant(name, *changes, before="", after=""):
    """The verdict on a solution in which each old text has been replaced by a new one."""
    exercise = exercise_named(name)
    source = exercise.solution
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    return check(exercise, trials.as_answer(exercise, before + source + after))


def test_an_allowance_that_rejects_nothing_passes():
    assert variant("load_june", ("FIRSTROW = 2", "FIRSTROW = 2, MAXERRORS = 5")).status is Status.PASSED
    assert variant("extract_2023", ("Rows: 1", "Rows: 1, silent: true")).status is Status.PASSED


def test_a_verdict_lists_only_the_rejected_rows_that_the_solution_does_not_have():
    verdict = variant("agreed_limit", ("FIRSTROW = 2, MAXERRORS = 3", "MAXERRORS = 9"))
    assert verdict.summary == "Your answer rejects 1 row that it should not."
    assert verdict.tables[0].rows == [("data/damaged/agent_b.csv, line 1", '"Id" is not a whole number')]


def test_the_rows_that_bulk_insert_drops_unasked_count_too():
    folder = "https://lab.blob.core.windows.net/files/yearly"
    load = f"BULK INSERT stage.Copied FROM '{folder}/sales_{{}}.csv' WITH ({{}});"
    exercise = exercise_named("closed_years")
    right, wrong = (
        check(exercise, load.format(2022, options) + load.format(2023, options))
        for options in ("FORMAT = 'CSV', FIRSTROW = 2", "FORMAT = 'CSV'")
    )
    assert right.status is Status.PASSED
    assert wrong.summary == "Your answer rejects 2 rows that it should not."


def test_rows_that_load_file_or_a_flow_leaves_out_are_missed():
    def skips_a_line(ws):
        file = ws.lake.file("inbox/email/charges.csv").local
        load_file(ws, file, "dbo.Charge", date_order="dmy", null_values=["offen"], skip_rows=[5])

    def drops_the_misses(ws):
        april = Dataflow.from_file("files/finance/april.tsv").exists("dbo.DimDepartment", on="Department")
        matched = april.lookup("dbo.DimDepartment", on="Department").select("LineId", "DepartmentKey")
        matched.to_table("dbo.Matched").run(ws)
        ws.sql("CREATE TABLE dbo.Rejects (LineId INT, Department VARCHAR(20))")

    assert check(exercise_named("charges_that_add_up"), skips_a_line).summary == "dbo.Charge lacks 1 row."
    assert "dbo.Rejects lacks" in check(exercise_named("redirect_misses"), drops_the_misses).summary


def test_a_load_may_clear_its_stage_but_not_its_source():
    assert variant("mend_the_weights", after=" DROP TABLE dbo.StageParcel").status is Status.PASSED
    verdict = variant("flatten_products", after=" DELETE TOP (2) FROM Sales.SalesOrderDetail")
    assert verdict.summary == "Your answer loses 2 rows of Shop.Sales.SalesOrderDetail."
    one_less = " DELETE dbo.Stage WHERE LineId = (SELECT MIN(LineId) FROM dbo.Stage)"
    assert "loses 1 row of dbo.Stage" in variant("look_up_account", after=one_less).summary


@pytest.mark.parametrize(
    ("name", "before", "after", "summary"),
    [
        ("add_the_books", "", " DROP TABLE stage.Customer", "rows of stage.Customer."),
        ("add_the_books", "", " TRUNCATE TABLE stage.OrderLine", "rows of stage.OrderLine."),
        (
            "only_new_books",
            "",
            " DELETE stage.Customer WHERE CustomerID IN (SELECT TOP (2) CustomerID FROM stage.Customer)",
            "loses 2 rows of stage.Customer.",
        ),
        ("output_by_month", "", "\nGO\nDROP TABLE stage.Reading", "rows of stage.Reading."),
        ("daily_output", "DELETE stage.Reading WHERE Kwh < 0;", "", "rows of stage.Reading."),
        ("daily_output", "UPDATE stage.Reading SET Kwh = NULL WHERE Kwh < 0;", "", "changes rows of stage.R"),
    ],
)
def test_a_staging_table_is_watched_unless_the_exercise_frees_it(name, before, after, summary):
    assert summary in variant(name, before=before, after=after).summary


@pytest.mark.parametrize(
    ("step", "summary"),
    [
        ("delete('data/raw/alerts.csv')", "Your answer loses data/raw/alerts.csv."),
        ("delete('data/daily')", " files, such as data/daily/"),
        ("write('data/raw/alerts.csv', '')", "Your answer changes data/raw/alerts.csv."),
    ],
)
def test_a_job_may_not_delete_or_overwrite_the_lakes_files(step, summary):
    assert summary in variant("nightly_job", ("ws.resume()", f"ws.resume(); ws.lake.{step}")).summary


def test_a_pipeline_may_not_delete_its_source():
    delete = """{"name": "Tidy", "type": "Delete",
        "typeProperties": {"dataset": {"referenceName": "AlertsCsv"}},
        "dependsOn": [{"activity": "Copy alerts", "dependencyConditions": ["Succeeded"]}]},"""
    verdict = variant("describe_the_alerts", ('"activities": [', f'"activities": [{delete}'))
    assert verdict.summary == "Your answer loses data/raw/alerts.csv."


@pytest.mark.parametrize(("folder", "status"), [("data/daily", Status.PASSED), ("data/dai", Status.NOT_YET)])
def test_an_exercise_can_free_a_folder_and_any_answer_can_add_files(folder, status):
    job = exercise_named("nightly_job").model_copy(update={"may_clear": (folder,)})
    steps = "ws.resume(); ws.lake.delete('data/daily'); ws.lake.write('data/log.txt', 'started')"
    assert check(job, trials.as_answer(job, job.solution.replace("ws.resume()", steps))).status is status


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(disk_cache.FOLDER_VARIABLE, str(tmp_path / "cache"))
    trials.forget()


@pytest.mark.usefixtures("cold_cache")
def test_a_solution_that_ran_out_of_time_is_tried_again(monkeypatch):
    slow = LATEST.model_copy(update={"solution": "DECLARE @n INT = 0 WHILE @n < 200 SET @n += 1 SELECT @n"})
    with monkeypatch.context() as busy:
        busy.setattr(trials, "LONGEST_SECONDS", 0)
        with pytest.raises(LabError, match="was not checked"):
            check(slow, "SELECT 200")
    assert check(slow, "SELECT 200").status is Status.PASSED


@pytest.mark.usefixtures("cold_cache")
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_full_disk_gives_an_error_and_no_verdict_until_there_is_room(is_warm):
    resource = pytest.importorskip("resource")
    if is_warm:
        check(JUNE, JUNE.solution)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(LabError, match="the disk is full"):
            check(JUNE, JUNE.solution)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert check(JUNE, JUNE.solution).status is Status.PASSED


def test_a_disk_that_fills_while_the_answer_runs_is_not_the_answers_fault():
    def job(ws):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(LabError, match="the disk is full"):
        check(exercise_named("nightly_job"), job)


RAISING = " END TRY BEGIN CATCH RAISERROR('The load failed.', 16, 1) END CATCH"


def test_a_script_may_end_with_an_error_of_its_own_only_after_the_wanted_one():
    assert variant("agreed_limit", before="BEGIN TRY ", after=RAISING).status is Status.PASSED
    verdict = variant("agreed_limit", before="BEGIN TRY CREATE TABLE dbo.Once (n INT) ", after=RAISING)
    assert "for another reason" in verdict.summary


@pytest.mark.parametrize(
    ("handler", "status"),
    [
        ("raise RuntimeError('no June')", Status.PASSED),
        ("raise BaseException('no June')", Status.PASSED),
        ("import sys; sys.exit('load failed')", Status.PASSED),
        ("raise SystemExit(1)", Status.PASSED),
        ("import sys; sys.exit(0)", Status.NOT_YET),
        ("1 / 0", Status.NOT_YET),
    ],
)
def test_a_job_may_raise_an_error_of_its_own_but_not_crash(handler, status):
    change = ("    finally:", f"    except Exception:\n        {handler}\n    finally:")
    assert variant("nightly_job", change).status is status


def test_an_exit_is_a_success_or_an_error_by_its_code():
    assert variant("nightly_job", after="\n    raise SystemExit").status is Status.PASSED
    verdict = check(exercise_named("nightly_job"), lambda ws: sys.exit("load failed"))
    assert verdict.error.message == "SystemExit: load failed"


def test_an_interrupt_is_no_verdict():
    with pytest.raises(KeyboardInterrupt):
        variant("nightly_job", ("ws.resume()", "raise KeyboardInterrupt"))


def test_a_watermark_may_not_move_on_a_failed_night():
    pipeline = json.loads(exercise_named("upsert_the_changes").solution)
    activities = pipeline["properties"]["activities"]
    failed = [{"activity": "Copy changes", "dependencyConditions": ["Failed"]}]
    move = {"scripts": [{"type": "NonQuery", "text": "UPDATE dbo.Watermark SET LoadedTo = GETDATE()"}]}
    activities += [
        activities[-1] | {"name": "Skip", "type": "Script", "dependsOn": failed, "typeProperties": move}
    ]
    verdict = check(exercise_named("upsert_the_changes"), json.dumps(pipeline))
    assert verdict.summary.endswith("your answer changes rows of dbo.Watermark.")


@pytest.mark.parametrize(("number", "status"), [(50009, Status.PASSED), ("'x'", Status.NOT_YET)])
def test_a_pipeline_may_fail_on_purpose_from_inside_another_activity(number, status):
    pipeline = json.loads(exercise_named("log_and_fail").solution)
    check_, _, stop = pipeline["properties"]["activities"]
    script = {
        "name": "Throw",
        "type": "Script",
        "linkedServiceName": check_["linkedServiceName"],
        "typeProperties": {"scripts": [{"type": "NonQuery", "text": f"THROW {number}, 'Bad.', 1"}]},
    }
    stop |= {"type": "ForEach", "typeProperties": {"items": [1], "activities": [script]}}
    verdict = check(exercise_named("log_and_fail"), json.dumps(pipeline))
    assert verdict.status is status, verdict.error
    if status is Status.NOT_YET:
        assert verdict.attempt.sql_sent == [("Throw", "THROW 'x', 'Bad.', 1")]


def test_a_verdict_has_the_run_that_went_wrong_and_its_workspace():
    verdict = variant("daily_reload", ("TRUNCATE TABLE dbo.logdata;", "SELECT COUNT(*) FROM dbo.logdata;"))
    [(from_the_first_run,)] = verdict.attempt.outputs[0].rows
    assert from_the_first_run > 0
    with verdict.copy.open() as ws:
        assert ws.sql("SELECT COUNT(*) FROM dbo.logdata").rows == [(2 * from_the_first_run,)]
    folder = verdict.copy.folder
    del verdict
    gc.collect()
    assert not folder.exists()


def test_a_pipelines_query_is_given_with_its_expressions_evaluated():
    verdict = variant("upsert_the_changes", ("ModifiedDate > ", "Modified > "))
    [(sender, query)] = verdict.attempt.sql_sent
    assert sender == "Copy changes"
    assert "WHERE Modified > '1900-01-01T00:00:00" in query


def test_a_functions_failed_sql_and_its_printing_are_those_of_the_wrong_run():
    def job(ws):
        print("starting")
        ws.resume()
        ws.sql("SELECT 1")
        ws.sql("SELECT * FROM " + "nowhere")

    attempt = check(exercise_named("nightly_job"), job).attempt
    assert (attempt.outputs, attempt.sql_sent) == (["starting"], [("job", "SELECT * FROM nowhere")])


def test_an_answer_that_breaks_the_next_nights_set_up_gets_a_verdict():
    verdict = variant("keep_versions", after=" DROP TABLE dbo.StageCustomer")
    assert verdict.summary.startswith("After night 3")
    assert "could not prepare" in verdict.error.message


def test_a_procedure_that_never_ends_in_a_probe_is_stopped(monkeypatch):
    assert variant("one_code_each").status is Status.PASSED
    monkeypatch.setattr(trials, "LONGEST_SECONDS", 0.5)
    endless = "CREATE OR ALTER PROCEDURE shop.LoadYear @Year INT AS WHILE 1 = 1 SET NOCOUNT ON"
    assert "was stopped" in check(exercise_named("one_code_each"), endless).error.message


def test_a_probes_feedback_on_rows_is_not_given_for_a_table_that_is_missing():
    verdict = variant("berlin_format", ("dbo.BerlinFile", "dbo.Berlin"))
    assert (verdict.status, verdict.feedback) == (Status.NOT_YET, None)


def test_a_rerun_starts_from_what_the_last_run_committed(lab):
    runs = []

    def answer(ws):
        runs.append(ws)
        if len(runs) == 2:
            ws.sql("BEGIN TRANSACTION; DELETE logdata")
            raise LabError("it stops halfway.")

    probes = (JUNE.probes[0].model_copy(update={"sql": "SELECT 1"}),)
    reruns = (Rerun(when="Broken", fails=True), Rerun(when="Again"))
    exercise = JUNE.model_copy(update={"language": "python", "probes": probes, "reruns": reruns})
    first, broken, again = trials.turns(lab, exercise, answer)
    assert again.change.before == first.change.after != broken.change.after
