"""Forms that loading courses use beside their loads."""

import pytest

from labutils import Unsupported
from labutils.storage.platforms import NotOnPlatformError


def test_a_new_collation_leaves_existing_columns_alone(sqlserver):
    script = """CREATE TABLE old (s VARCHAR(5)); INSERT old VALUES ('a');
        ALTER DATABASE CURRENT COLLATE Latin1_General_100_BIN2_UTF8;
        CREATE TABLE new (s VARCHAR(5)); INSERT new VALUES ('a');
        SELECT (SELECT COUNT(*) FROM old WHERE s = 'A'), (SELECT COUNT(*) FROM new WHERE s = 'A'),
            IIF('a' = 'A', 1, 0)"""
    assert sqlserver.sql(script).rows == [(1, 0, 0)]


@pytest.mark.parametrize(
    ("platform", "script"),
    [
        ("synapse", "ALTER DATABASE warehouse COLLATE Latin1_General_100_BIN2_UTF8"),
        ("fabric", "ALTER DATABASE warehouse COLLATE Latin1_General_100_CI_AS"),
        ("synapse", "CREATE TABLE b AS CLONE OF a"),
    ],
)
def test_what_a_platform_lacks(open_workspace, error_of, platform, script):
    assert isinstance(error_of(open_workspace(platform), script), NotOnPlatformError)


def test_database_options_with_no_meaning_say_so(sqlserver, error_of):
    result = sqlserver.sql(
        "ALTER DATABASE warehouse SET RECOVERY SIMPLE, SINGLE_USER WITH ROLLBACK IMMEDIATE SELECT 1"
    )
    assert result.rows == [(1,)]
    assert sum("has no effect here" in message for message in result.messages) == 2
    assert sqlserver.sql("ALTER DATABASE CURRENT SET QUERY_STORE (OPERATION_MODE = READ_WRITE)").messages
    assert error_of(sqlserver, "ALTER DATABASE missing SET RECOVERY SIMPLE").number == 5011
    assert error_of(sqlserver, "BEGIN TRAN ALTER DATABASE CURRENT SET RECOVERY FULL").number == 226


def test_a_clone_has_the_rows_keys_and_grants_and_then_goes_its_own_way(fabric):
    fabric.sql("""CREATE TABLE a (k BIGINT IDENTITY, s VARCHAR(5) NOT NULL); INSERT a (s) VALUES ('x'), ('y');
        ALTER TABLE a ADD CONSTRAINT pk PRIMARY KEY NONCLUSTERED (k) NOT ENFORCED;
        CREATE ROLE readers; GRANT SELECT ON a TO readers;
        CREATE TABLE b AS CLONE OF dbo.a; DROP TABLE a; INSERT b (s) VALUES ('z')""")
    assert fabric.sql("SELECT * FROM b ORDER BY k").rows == [(1, "x"), (2, "y"), (3, "z")]
    keys = "SELECT TABLE_NAME, CONSTRAINT_TYPE FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS"
    assert fabric.sql(keys).rows == [("b", "PRIMARY KEY")]
    grants = "SELECT permission_name FROM sys.database_permissions WHERE major_id = OBJECT_ID('b')"
    assert fabric.sql(grants).rows == [("SELECT",)]


def test_a_clone_stays_in_its_warehouse(fabric, error_of):
    fabric.sql("CREATE TABLE a (k INT); CREATE DATABASE other")
    assert "same warehouse" in str(error_of(fabric, "CREATE TABLE other.dbo.b AS CLONE OF a"))


def test_a_bare_null_in_a_view_is_an_int(synapse, error_of):
    synapse.sql("CREATE VIEW v AS SELECT NULL AS x")
    assert synapse.sql("SELECT SUM(x), MAX(ISNULL(x, 1.5)) FROM v").rows == [(None, 1)]
    assert error_of(synapse, "SELECT ISNULL(x, 'none') FROM v").number == 245


def test_format_in_british_english(synapse):
    script = """DECLARE @d DATE = '2024-03-05';
        SELECT FORMAT(@d, 'd', 'en-GB'), FORMAT(@d, 'd MMMM yyyy', 'en-gb'), FORMAT(1234.5, 'N2', 'en-GB')"""
    assert synapse.sql(script).rows == [("05/03/2024", "5 March 2024", "1,234.50")]


def test_a_database_option_that_would_change_a_result_is_refused_by_name(sqlserver, error_of):
    for option in (
        *("NUMERIC_ROUNDABORT ON", "CURSOR_DEFAULT LOCAL", "CURSOR_CLOSE_ON_COMMIT ON", "TRUSTWORTHY ON"),
        *("DB_CHAINING ON", "COMPATIBILITY_LEVEL = 120", "READ_ONLY", "OFFLINE"),
    ):
        error = error_of(sqlserver, f"ALTER DATABASE CURRENT SET {option}")
        assert isinstance(error, Unsupported)
        assert f"SET {option}" in str(error)


def test_what_is_not_built_is_refused_by_name(fabric, error_of):
    fabric.sql("CREATE TABLE t (s VARCHAR(9))")
    for script, name in {
        "SELECT * FROM queryinsights.sql_pool_insights": "queryinsights",
        "ALTER DATABASE CURRENT SET TIMESTAMP = CURRENT_TIMESTAMP": "TIMESTAMP",
        "ALTER DATABASE warehouse MODIFY NAME = other": "MODIFY NAME",
        "ALTER DATABASE SCOPED CONFIGURATION SET MAXDOP = 1": "SCOPED CONFIGURATION",
        "CREATE CERTIFICATE c WITH SUBJECT = 'c'": "CERTIFICATE",
        "ADD SENSITIVITY CLASSIFICATION TO t.s WITH (LABEL = 'x')": "SENSITIVITY",
        "SELECT s FROM t QUALIFY ROW_NUMBER() OVER (ORDER BY s) = 1": "QUALIFY",
    }.items():
        error = error_of(fabric, script)
        assert isinstance(error, Unsupported), script
        assert name in str(error)


def test_a_variable_with_no_type_is_told_to_have_one(synapse, error_of):
    assert "a type" in error_of(synapse, "DECLARE @n = 1").hint
