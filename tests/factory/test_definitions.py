import json
import re

import pytest

from labutils import Factory, LabError


@pytest.fixture
def exported(tmp_path, b):
    """A folder as Data Factory's Git integration leaves it."""
    vault = {"type": "AzureKeyVaultSecret", "store": b.ref("Vault", "LinkedService"), "secretName": "pool"}
    pool = b.service(
        "Pool",
        "AzureSqlDW",
        connectionString="server=x;initial catalog=@{linkedService().db}",
        password=vault,
    )
    pool["properties"] |= {
        "parameters": {"db": {"type": "string"}},
        "connectVia": b.ref("IR", "IntegrationRuntime"),
    }
    table = b.table("Target", "dbo.@{dataset().name}")
    table["properties"] |= {
        "parameters": {"name": {"type": "string"}},
        "linkedServiceName": b.ref("Pool", "LinkedService", db="prodpool"),
        "schema": [{"name": "Stale", "type": "int"}],
        "folder": {"name": "Tables"},
    }
    name = {"value": "@pipeline().globalParameters.table", "type": "Expression"}
    extra = {
        "inputs": [b.ref("Log")],
        "outputs": [b.ref("Target", name=name)],
        "userProperties": [{"name": "Source", "value": "data//log.csv"}],
        "policy": {"timeout": "7.00:00:00", "retry": 0, "retryIntervalInSeconds": 30, "secureOutput": False},
    }
    reading = {"type": "AzureBlobFSReadSettings", "recursive": "false", "enablePartitionDiscovery": False}
    copy = b.activity(
        "Copy", "Copy log", None, extra,
        source={"type": "DelimitedTextSource", "storeSettings": reading},
        sink={"type": "SqlDWSink", "writeBehavior": "Insert", "tableOption": "autoCreate"},
        translator={"mappings": [{"source": {"ordinal": "1", "type": "Int32"}, "sink": {"name": "Id"}}]},
        parallelCopies=4,
    )  # fmt: skip
    files = {
        "linkedService/Lake": b.service("Lake", "AzureBlobFS", encryptedCredential="abc"),
        "linkedService/Pool": pool,
        "linkedService/Mongo": b.service("Mongo", "MongoDbV2"),
        "dataset/Log": b.files("Log", "data/log.csv", firstRowAsHeader="true"),
        "dataset/Target": table,
        "pipeline/CopyLog": b.pipeline(
            copy, name="CopyLog", lastPublishTime="2022-01-01T00:00:00Z", annotations=["a"]
        ),
        "pipeline/Flow": b.pipeline(
            b.activity("ExecuteDataFlow", "F", dataflow={"referenceName": "Star"}), name="Flow"
        ),
        "dataflow/Star": {"name": "Star", "properties": {"type": "MappingDataFlow"}},
        "factory/adf": {"name": "adf", "properties": {"globalParameters": {"table": {"value": "logs"}}}},
    }
    for path, body in files.items():
        (file := tmp_path / "adf" / f"{path}.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            json.dumps({**body, "type": "Microsoft.DataFactory/factories/x"}), encoding="utf-8-sig"
        )
    (tmp_path / "adf/pipeline/Broken.json").write_text('{\n"name": }')
    return tmp_path / "adf"


def test_an_exported_factory_runs(ws, exported):
    ws.lake.write("data/log.csv", "Id,Level\r\n7,Error\r\n")
    run = Factory(ws, exported).run("CopyLog", parameters={})
    assert run.status == "Succeeded"
    assert ws.sql("SELECT * FROM dbo.logs").rows == [(7,)]
    assert run.notes == ['Pool names the database "prodpool", which is not here, so it uses warehouse.']


def test_a_broken_file_fails_only_the_run_that_uses_it(ws, exported):
    with pytest.raises(LabError, match=r"pipeline/Broken.json, line 2, column 7"):
        Factory(ws, exported).run("Broken")


def test_a_data_flow_with_no_script_is_refused_with_its_place(ws, exported):
    with pytest.raises(LabError, match=r"dataflow/Star.json, at \$.properties.typeProperties"):
        Factory(ws, exported).run("Flow")


def test_a_sql_database_must_exist_or_be_mapped(ws, b, factory, run):
    factory.define(b.service("Pool", "AzureSqlDatabase", server="x", database="adventure"))
    with pytest.raises(LabError, match=r"linkedService/Pool.json.*adventure"):
        run(b.lookup("L", "SELECT DB_NAME() AS db"))
    ws.create_database("shop", "sqlserver")
    factory.databases["adventure"] = "shop"
    assert factory.run("P").activity("L").output == {"firstRow": {"db": "shop"}}


def test_a_mapped_name_that_the_factory_lacks_is_refused_before_the_run(b, factory, run):
    factory.define(b.service("Pool", "AzureSqlDW", connectionString="Server=x;Database=adventure"))
    run(b.lookup("L", "SELECT 1 AS n"))
    for databases, items, words in (
        ({"Adventur": "warehouse"}, {}, r"called Adventur[^$]*adventure"),
        ({"L": "warehouse"}, {}, "called L"),
        ({}, {"6cff634b": "Clean"}, "id 6cff634b"),
    ):
        factory.databases, factory.items = databases, items
        for start in (lambda: factory.run("P"), factory.advance):
            with pytest.raises(LabError, match=words):
                start()
    factory.databases, factory.items = {"POOL": "warehouse", "Adventure": "warehouse"}, {}
    assert (factory.run("P").notes, len(factory.runs())) == ([], 2)


def test_a_mapped_name_that_an_expression_could_give_gets_a_note(b, factory, run):
    factory.define(b.service("Pool", "AzureSqlDW", database="@concat('adven', 'ture')"))
    factory.databases = {"adventure": "master"}
    done = run(b.lookup("L", "SELECT DB_NAME() AS db"))
    assert done.activity("L").output == {"firstRow": {"db": "master"}}
    assert "called adventure, so its mapping counts only if" in done.notes[0]


def invalid(b):
    wait = "$.properties.activities[1].typeProperties.waitTimeInSeconds"
    yield (
        b.activity("WebActivity", "X"),
        "activities[1].type: this workbook does not support the type WebActivity",
    )
    yield b.activity("Wait", "X"), f"pipeline/P.json, at {wait}: this property is needed"
    yield b.ok("X", seconds="soon"), f"{wait}: this must be a valid integer"
    yield b.activity("Wait", "X", waitTimeInSeconds=1, jitter=True), "does not support the property jitter"
    yield b.ok("X", seconds="@add(1"), f"{wait}: the expression ends too soon"
    yield b.ok("X", seconds="@pipeline().parameters.n"), "no parameter called n"
    yield b.ok("X", seconds="@activity('First').output.n"), "First does not come before X"
    yield b.ok("X", seconds="@item()"), "only inside a ForEach"
    yield b.ok("X", {"Frist": "Succeeded"}), "did you mean First"
    yield b.ok("X", {"X": "Succeeded"}), "form a cycle"
    yield b.ok("X", {"First": "Done"}), "dependencyConditions[0]"
    yield b.ok("first"), "two activities are called"
    yield b.ok("X" * 56), "at most 55"
    yield (
        b.activity("SetVariable", "X", variableName="v", value="@variables('v')"),
        "cannot be set from itself",
    )
    yield b.activity("AppendVariable", "X", variableName="v", value=1), "needs an Array"
    inner = b.activity("ForEach", "Y", items=[])
    yield b.activity("ForEach", "X", items=[], activities=[inner]), "ForEach cannot be inside ForEach"
    yield b.activity("ForEach", "X", items=[], batchCount=51), "batchCount"
    yield b.script("X", "SELECT 1", policy={"retryIntervalInSeconds": 1}), "policy.retryIntervalInSeconds"
    yield b.activity("Delete", "X", dataset=b.ref("Nowhere")), "no dataset called Nowhere"
    yield (
        b.activity("Lookup", "X", dataset=b.ref("AnyTable"), source={"type": "ParquetSource"}),
        "does not go with",
    )
    yield b.activity("Lookup", "X", dataset=b.ref("AnyTable"), source={"type": "XmlSource"}), "source.type"


def test_an_invalid_pipeline_does_not_start(run, b, factory, ws):
    for activity, said in invalid(b):
        with pytest.raises(LabError, match=re.escape(said)):
            run(b.script("First", "CREATE TABLE ran (n INT)"), activity, variables={"v": {"type": "String"}})
    assert (factory.runs(), ws.sql("SELECT OBJECT_ID('ran')").rows) == ([], [(None,)])


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("file", ["pipeline/CopyLog", "dataset/Log", "dataset/Target", "linkedService/Pool"])
def test_a_wrong_value_anywhere_is_a_lab_error_or_accepted(ws, exported, file):
    body = json.loads((exported / f"{file}.json").read_bytes())
    factory, refused = Factory(ws, exported), 0
    for holder, key in places(body["properties"]):
        kept = holder[key]
        for holder[key] in (None, -1, "x", "@null", [1], {"a": 1}):
            (exported / f"{file}.json").write_text(json.dumps(body))
            try:
                factory.validate("CopyLog")
            except LabError:
                refused += 1
        holder[key] = kept
    assert refused


def test_an_unknown_kind_of_resource_is_refused(factory):
    with pytest.raises(LabError, match="kind of resource"):
        factory.resources("pipelines")
