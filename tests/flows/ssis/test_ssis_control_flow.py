import pytest

from labutils import LabError, Package, Unsupported
from labutils.course.datasets import dtsx_files as x
from labutils.course.datasets.dtsx_flows import DataFlow, port


@pytest.fixture
def log(ws):
    ws.sql("CREATE TABLE Log (Seq INT IDENTITY, Said NVARCHAR(50))")
    return lambda: [said for (said,) in ws.sql("SELECT Said FROM Log ORDER BY Seq").rows]


def say(name, **settings):
    return x.sql_task(name, "DW", "INSERT Log VALUES (?)", "System::TaskName", **settings)


def fail(name, **settings):
    return x.sql_task(name, "DW", "SELECT 1 / 0", **settings)


def assign(name, text):
    data = x.node("DTS:ObjectData", x.node("ExpressionTask", Expression=text))
    return x.executable(name, "Microsoft.ExpressionTask", data)


@pytest.mark.parametrize(
    ("settings", "after_success", "after_failure"),
    [
        ({}, True, False),
        ({"Value": 1}, False, True),
        ({"Value": 2}, True, True),
        ({"EvalOp": 1, "Expression": "1 == 1"}, True, True),
        ({"EvalOp": 3, "Expression": "1 == 1"}, True, False),
        ({"EvalOp": 3, "Expression": "1 == 2"}, False, False),
        ({"EvalOp": 4, "Expression": "1 == 1"}, True, True),
        ({"EvalOp": 4, "Expression": "1 == 2"}, True, False),
    ],
)
def test_a_precedence_constraint(ws, package, log, settings, after_success, after_failure):
    links = [x.constraint("Good", "A", **settings), x.constraint("Bad", "B", **settings)]
    run = package(say("A"), say("B"), say("Good"), fail("Bad"), *links).run(ws)
    assert log() == ["Good", *["A"] * after_success, *["B"] * after_failure]
    assert (run.status, [error.number for error in run.errors]) == ("Failed", [8134])


@pytest.mark.parametrize("needs_all", [True, False])
def test_a_task_waits_for_all_or_for_any(ws, package, log, needs_all):
    links = [x.constraint(start, "End", LogicalAnd=needs_all) for start in ("Off", "Bad")]
    run = package(say("Off", Disabled=True), fail("Bad"), say("End"), *links, MaxErrorCount=2).run(ws)
    assert (run.status, log()) == ("Succeeded", [] if needs_all else ["End"])


def test_a_failure_fails_its_container(ws, package, log):
    inner = x.executable("Inner", "STOCK:SEQUENCE", fail("Bad"), say("Beside"))
    run = package(
        inner,
        say("After"),
        say("Alert"),
        x.constraint("Inner", "After"),
        x.constraint("Inner", "Alert", Value=1),
    ).run(ws)
    assert log() == ["Beside", "Alert"]
    results = {box.name: box.lines[-1] for box in run.graph.boxes}
    assert results == {
        "Inner": "Failed",
        "Bad": "Failed",
        "Beside": "Succeeded",
        "After": "Did not run",
        "Alert": "Succeeded",
    }


def test_variables_pass_between_tasks_and_stay_text(ws, package, log):
    text = "it's\\\n'); DROP TABLE Log --"
    ask = x.sql_task("Ask", "DW", "SELECT 20, ? + '!'", "User::Text", into=["User::N", "User::Text"])
    tasks = [
        ask,
        assign("Add", "@N = @N + 1"),
        x.sql_task("Tell", "DW", "INSERT Log VALUES (?)", "User::Text"),
    ]
    links = [x.constraint("Ask", "Add"), x.constraint("Add", "Tell")]
    run = package(*tasks, *links, x.variable("N", "i4", 0), x.variable("Text", "wstr", "")).run(
        ws, parameters={"Text": text}
    )
    assert run.variables == {"User::N": 21, "User::Text": f"{text}!"}
    ws.sql(run.sql)
    assert log() == [f"{text}!"] * 2


def test_an_output_parameter(ws, package):
    ws.sql("CREATE OR ALTER PROCEDURE Twice @n INT OUTPUT AS SET @n *= 2")
    task = x.sql_task("Call", "DW", "EXEC Twice ? OUTPUT", "User::N")
    next(task.iter("SQLTask:ParameterBinding")).set("SQLTask:ParameterDirection", "Output")
    assert package(task, x.variable("N", "i4", 4)).run(ws).require_success().variables == {"User::N": 8}


def test_a_for_loop(ws, package, log):
    tell = x.sql_task("Tell", "DW", "INSERT Log VALUES (?)", "User::N")
    loop = x.executable(
        "Loop",
        "STOCK:FORLOOP",
        tell,
        InitExpression="@N = 1",
        EvalExpression="@N < 9",
        AssignExpression="@N = @N * 3",
    )
    package(loop, x.variable("N", "i4", 0)).run(ws).require_success()
    assert log() == ["1", "3"]


def test_a_file_loop_stops_at_a_bad_file_and_keeps_the_earlier_ones(ws, package, log):
    for name, said in {
        "a.TXT": "one",
        "b.txt": "two\nfar too long",
        "c.txt": "six",
        "a.csv": "no",
        "old/a.txt": "no",
    }.items():
        ws.lake.write(f"files/drop/{name}", f"Said\n{said}\n".encode())
    flow, columns = DataFlow("Load"), {"Said": "wstr,9"}
    rows = flow.derive("Name", flow.file_source("Read", "In", columns), Said=r'TOKEN(@File, "\\", 3) + Said')
    flow.destination("Write", rows, "DW", "Log", columns)
    manager = x.flat_file("In", "", columns, x.property_expression("ConnectionString", "@File"))
    made = package(
        x.file_loop("Each", r"C:\Drop", "*.txt", "User::File", flow.task()),
        manager,
        x.variable("File", "wstr", ""),
    )
    assert "outside the workspace" in str(made.run(ws).errors[0])
    assert "map the folder" in str(
        made.run(ws, {"C:/drop": "files/drop", "In": "files/drop/c.txt"}).errors[0]
    )
    assert (made.run(ws, {r"c:\drop": "files/drop"}).status, log()) == ("Failed", ["a.TXTone"])


def test_a_mapped_folder_that_no_path_is_in_gets_a_note(ws, package):
    ws.lake.write("files/drop/a.csv", "one")
    made = package(x.file_loop("Each", r"C:\Drop\Old", "*.txt", "User::File"), x.variable("File", "wstr", ""))
    run = made.run(ws, {r"C:\Drop": "files/drop", r"C:\Drop\Odl": "files/old"})
    assert run.notes == (r"connections= maps C:\Drop\Odl, but this run used no path in it.",)
    assert run.notes[0] in repr(run)


@pytest.mark.parametrize("is_delayed", [True, False])
def test_a_flow_is_validated_before_any_task_runs(ws, package, log, is_delayed):
    flow = DataFlow("Load")
    flow.destination("Write", flow.source("Read", "DW", "Later", {"Said": "wstr,9"}), "DW", "Log", ["Said"])
    make = x.sql_task("Make", "DW", "SELECT N'made' AS Said INTO Later")
    run = package(make, flow.task(DelayValidation=is_delayed), x.constraint("Make", "Load")).run(ws)
    assert (run.status, log()) == (("Succeeded", ["made"]) if is_delayed else ("Failed", []))
    assert is_delayed or "set DelayValidation" in str(run)


@pytest.mark.parametrize("is_retained", [True, False])
def test_only_a_retained_connection_shares_temp_tables(ws, package, log, is_retained):
    make, use = (
        x.sql_task("Make", "Own", "SELECT 'kept' AS a INTO #t"),
        x.sql_task("Use", "Own", "INSERT Log SELECT a FROM #t"),
    )
    package(make, use, x.constraint("Make", "Use"), x.database("Own", "warehouse", Retain=is_retained)).run(
        ws
    )
    assert log() == ["kept"] * is_retained


def test_a_project_gives_connections_and_parameters(ws, tmp_path, log):
    (tmp_path / "DW.conmgr").write_bytes(x.document(x.database("DW", "warehouse")))
    parameter = '<S:Parameter S:Name="{}"><S:Properties>{}</S:Properties></S:Parameter>'
    settings = '<S:Property S:Name="Value">{}</S:Property><S:Property S:Name="DataType">18</S:Property>'
    settings += '<S:Property S:Name="Sensitive">{}</S:Property>'
    both = parameter.format("Word", settings.format("hello", 0)) + parameter.format(
        "Secret", settings.format("AQAA", 1)
    )
    (tmp_path / "Project.params").write_text(
        f'<S:Parameters xmlns:S="s">{both}</S:Parameters>', encoding="utf-16"
    )
    task = x.sql_task("Tell", "DW", "")
    task.append(
        x.property_expression("SqlStatementSource", '''"INSERT Log VALUES ('" + @[$Project::Word] + "')"''')
    )
    (tmp_path / "P.dtsx").write_bytes(x.package("P", task))
    made = Package(tmp_path / "P.dtsx")
    made.run(ws)
    made.run(ws, parameters={"$Project::Word": "again"})
    assert log() == ["hello", "again"]
    with pytest.raises(LabError, match="required or sensitive"):
        made.evaluate(ws, "@[$Project::Secret]")


def test_a_password_is_never_shown(ws, package):
    made = package(x.sql_task("Ask", "Far", "SELECT 1"), x.database("Far", "Nowhere;Password=hunter2"))
    shown = f"{made.run(ws)} {made} {made.properties('Far')}"
    assert "hunter2" not in shown
    assert 'connections={"Far": "warehouse"}' in shown


def test_properties_are_set_on_a_copy(ws, package, log):
    made = package(say("A"))
    made.with_properties("A", Disabled=True).run(ws)
    made.with_properties("A", SqlStatementSource="INSERT Log VALUES (? + '!')").run(ws)
    made.run(ws)
    assert log() == ["A!", "A"]
    with pytest.raises(LabError, match="did you mean Disabled"):
        made.with_properties("A", Disable=True)


def flow_of(kind, **settings):
    flow = DataFlow("Load")
    flow.add("Odd", kind, [], [port("output", "Out")], settings)
    return flow.task()


@pytest.mark.parametrize(
    ("part", "refusal"),
    [
        (x.executable("Mail", "Microsoft.ScriptTask"), "Mail: .* the Script Task"),
        (x.executable("Move", "Microsoft.FileSystemTask"), "Move: .* the FileSystemTask"),
        (say("A", TransactionOption=2), "A: .* TransactionOption=Required"),
        (flow_of("MergeJoin"), "Load: Odd: .* Microsoft.MergeJoin"),
        (
            flow_of("ManagedComponentHost", UserComponentTypeName="Microsoft.ScriptComponentHost"),
            "Script Component",
        ),
        (
            x.node("DTS:EventHandler", x.node("DTS:Executables", say("A")), EventName="OnError"),
            "handler OnError",
        ),
    ],
)
def test_what_is_not_built_is_refused_as_it_is_read(package, part, refusal):
    with pytest.raises(Unsupported, match=refusal):
        package(part)


def test_a_script_task_that_is_disabled_is_passed_over(ws, package):
    assert package(x.executable("Mail", "Microsoft.ScriptTask", Disabled=True)).run(ws).status == "Succeeded"


def test_a_failure_constraint_does_not_hide_what_is_not_built(ws, package, log):
    tasks = [say("A"), assign("Stamp", "@Text = (DT_WSTR, 30)@[System::StartTime]"), say("B")]
    links = [x.constraint("A", "Stamp"), x.constraint("Stamp", "B", Value=1)]
    with pytest.raises(Unsupported, match=r"(?s)Stamp: .*was not undone: A\."):
        package(*tasks, *links, x.variable("Text", "wstr", "")).run(ws)
    assert log() == ["A"]
