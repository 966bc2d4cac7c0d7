"""What must hold for every script: semicolons change nothing, and bad text raises only LabError.

FUZZ_COUNT sets how many changed scripts each platform is given, and FUZZ_SEED chooses others.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.case_files import FOLDER, read_cases
from labutils import LabError, Workspace
from labutils.errors import ErrorKind
from labutils.storage.platforms import PLATFORMS, Feature
from labutils.tsql.syntax.lexer import tokenize
from labutils.tsql.syntax.parser import parse

SET_UP = """
CREATE TABLE t (id BIGINT IDENTITY NOT NULL, name VARCHAR(9), amount DECIMAL(9, 2), day DATE)
CREATE TABLE u (k INT NOT NULL, name VARCHAR(9))
INSERT t VALUES ('a', 1.5, '2024-01-31') INSERT t VALUES ('b', NULL, NULL)
INSERT u VALUES (1, 'a') INSERT u VALUES (3, 'c')
GO
CREATE VIEW v AS SELECT id, name FROM t
GO
CREATE PROC p @a INT, @b INT OUTPUT AS SELECT @a AS a SET @b = @a
"""
DECLARATION = "DECLARE @i INT = 1, @s NVARCHAR(50) = N'SELECT 1'"

# Each loop has two ways out that are far apart, so no small change makes it endless.
STATEMENTS = [
    "SELECT TOP (2) id, name AS [n], total = amount * 2 FROM dbo.t WITH (NOLOCK) ORDER BY id DESC",
    "SELECT name, SUM(amount), COUNT(*) FROM t WHERE day >= '2024-01-01' GROUP BY name HAVING COUNT(*) > 0",
    "SELECT t.id, u.k FROM t LEFT JOIN u ON u.k = t.id AND u.name LIKE 'a%' WHERE u.k IS NULL",
    "SELECT k FROM u UNION ALL SELECT id FROM v EXCEPT SELECT 3",
    "SELECT CASE WHEN k IN (1, 2) THEN 'x' ELSE CAST(k AS VARCHAR(5)) END FROM u",
    "SELECT SUM(k) OVER (PARTITION BY name ORDER BY k ROWS UNBOUNDED PRECEDING) FROM u",
    "SELECT x.n FROM u CROSS APPLY (SELECT MAX(id) AS n FROM t WHERE id < k) AS x OPTION (LABEL = 'x')",
    "SELECT DATEADD(day, 1, day), CONVERT(VARCHAR(10), day, 23), ISNULL(amount, 0) FROM t",
    "WITH c (n) AS (SELECT k FROM u) SELECT n FROM c WHERE EXISTS (SELECT * FROM t WHERE id = n)",
    "SELECT name, k INTO #copy FROM u",
    "SELECT @i = MAX(k), @s = MIN(name) FROM u",
    "SELECT @s += name, @i = @i + k FROM u ORDER BY k",
    "SELECT o.name FROM sys.objects AS o WHERE o.object_id = OBJECT_ID('dbo.t', 'U')",
    "INSERT INTO u (k, name) VALUES (5, DEFAULT), (@i, 'e')",
    "INSERT u SELECT id, name FROM t",
    "INSERT t DEFAULT VALUES",
    "INSERT u (k) EXEC p 4",
    "UPDATE t SET amount += 1, name = DEFAULT WHERE id BETWEEN 1 AND 2",
    "UPDATE x SET x.name = u.name FROM t AS x JOIN u ON u.k = x.id",
    "UPDATE TOP (1) v SET name = (SELECT MIN(name) FROM u)",
    "WITH d AS (SELECT ROW_NUMBER() OVER (ORDER BY k) AS n FROM u) DELETE FROM d WHERE n > 1",
    "DELETE u FROM u JOIN t ON t.id = u.k",
    """MERGE u AS a USING (SELECT id, name FROM t) AS b ON a.k = b.id
    WHEN MATCHED AND a.name <> b.name THEN UPDATE SET name = b.name
    WHEN NOT MATCHED THEN INSERT (k, name) VALUES (b.id, b.name) WHEN NOT MATCHED BY SOURCE THEN DELETE;""",
    "TRUNCATE TABLE u",
    "COPY INTO u FROM 'https://lake.blob.core.windows.net/files/u.csv' WITH (FIRSTROW = 2)",
    "CREATE TABLE w (a [int] PRIMARY KEY, b CHAR(2) NULL CHECK (b <> 'x'), c INT REFERENCES w (a))",
    "CREATE TABLE h (a BIGINT NOT NULL, b BIT DEFAULT 0) WITH (DISTRIBUTION = HASH(a), HEAP)",
    "CREATE TABLE c WITH (DISTRIBUTION = REPLICATE) AS SELECT * FROM u",
    "ALTER TABLE u ADD extra INT NOT NULL CONSTRAINT df DEFAULT 0",
    "ALTER TABLE u ADD CONSTRAINT pk PRIMARY KEY NONCLUSTERED (k) NOT ENFORCED",
    "ALTER TABLE t ALTER COLUMN name VARCHAR(20) NOT NULL",
    "ALTER TABLE t DROP COLUMN IF EXISTS amount, day",
    "DROP TABLE IF EXISTS u, #copy",
    "DROP VIEW v",
    "RENAME OBJECT dbo.u TO renamed",
    "EXEC sp_rename 'dbo.u.name', 'title', 'COLUMN'",
    "EXEC ('CREATE SCHEMA stage')",
    "ALTER SCHEMA dbo TRANSFER OBJECT::dbo.u",
    "CREATE INDEX ix ON u (k DESC) INCLUDE (name)",
    "UPDATE STATISTICS u WITH FULLSCAN",
    "DBCC CHECKIDENT ('t', RESEED, 10) WITH NO_INFOMSGS",
    "SET IDENTITY_INSERT t OFF",
    "SET NOCOUNT, XACT_ABORT ON",
    "SET DATEFIRST 1",
    "SET @i *= (SELECT COUNT(*) FROM u)",
    "PRINT CONCAT('rows: ', @@ROWCOUNT)",
    "IF @i = 1 PRINT 'one' ELSE BEGIN PRINT 'other' RETURN END",
    "WHILE @i < 3 BEGIN SET @i += 1 BREAK PRINT 'never' PRINT 'reached' RETURN END",
    "BEGIN TRY SELECT 1 / 0 END TRY BEGIN CATCH PRINT ERROR_MESSAGE() THROW END CATCH",
    "THROW 50001, 'stop', 1",
    "RAISERROR ('%s is %d', 10, 1, 'it', @i) WITH NOWAIT",
    "EXEC @i = dbo.p @a = 2, @b = @i OUTPUT",
    "EXEC sp_executesql N'SELECT @x', N'@x INT', @i",
    "BEGIN TRAN DELETE u COMMIT",
    "UPDATE t SET @i = amount = amount + 1 OUTPUT deleted.id, inserted.name INTO u OUTPUT inserted.*",
    "INSERT u SELECT id, name FROM (DELETE TOP (1) t OUTPUT deleted.id, deleted.name) AS d WHERE id > 0",
    "CREATE SEQUENCE q AS INT START WITH 1 MAXVALUE 9 CYCLE UPDATE u SET k = NEXT VALUE FOR q",
    "DECLARE c CURSOR LOCAL SCROLL FOR SELECT k FROM u OPEN c FETCH ABSOLUTE 2 FROM c INTO @i CLOSE c",
    "GRANT SELECT, INSERT ON SCHEMA::dbo TO reader",
    "DENY DELETE ON dbo.u TO public",
    "ALTER ROLE db_datareader ADD MEMBER reader",
    "EXECUTE AS USER = 'reader' SELECT * FROM v REVERT",
]
LAST_IN_BATCH = [
    "CREATE OR ALTER VIEW v (a, b) AS SELECT k, name FROM u",
    "ALTER PROCEDURE p (@a VARCHAR(5) = 'x') AS BEGIN PRINT @a END",
]


def statements_of(script):
    [(batch, _)] = parse(script)
    return batch.statements


@given(st.lists(st.sampled_from(STATEMENTS), min_size=2, max_size=6), st.sampled_from([" ", "\n"]))
def test_semicolons_make_no_difference(statements, gap):
    statements = [DECLARATION, *statements]
    assert statements_of(gap.join(statements)) == statements_of(";\n".join(statements))


COUNT = int(os.environ.get("FUZZ_COUNT", "400"))
SEED = os.environ.get("FUZZ_SEED", "0")
SCRIPTS_IN_A_WORKSPACE = 500  # some of them commit, and so wear its tables away
TABLES = (FOLDER / "tables.sql").read_text("utf-8")
# A small change could make such a case run for ever.
UNBOUNDED = re.compile(r"\b(WHILE|GOTO|WAITFOR|MAXRECURSION|CROSS JOIN|all_\w+|spt_values)\b", re.IGNORECASE)
HUGE = re.compile(r"(GENERATE_SERIES|REPLICATE|SPACE) \(.*(\d{6}|\de\d|POWER)", re.IGNORECASE | re.DOTALL)


def words_of(script):
    with suppress(LabError):  # some cases are about bad tokens
        return [script[token.start : token.end] for token in tokenize(script) if token.end > token.start]
    return script.split()


def role_of(words, at):
    """Words with one role can often stand for each other, which takes a script past the parser."""
    word = words[at]
    if re.match(r"N?'|[$\d]|NULL$|(id|v|s|amount)$", word):
        return "value"
    if word[0].isalpha():
        return "call" if words[at + 1 : at + 2] == ["("] else "keyword" if word.isupper() else "name"
    return "operator" if word[0] in "+-*/%&|^<>=!" else "mark"


def spans_of(words):
    """Where each pair of parentheses is, with the function's name if there is one."""
    opened, spans = [], []
    for at, word in enumerate(words):
        if word == "(":
            opened.append(at - 1 if at and role_of(words, at - 1) == "call" else at)
        elif word == ")" and opened:
            spans.append(slice(opened.pop(), at + 1))
    return spans


class Mangler:
    def __init__(self, seed):
        self.random = Random(seed)
        cases = (case for case in read_cases() if case.setup in ("", TABLES))
        scripts = dict.fromkeys(case.script for case in cases if not UNBOUNDED.search(case.script))
        self.queries = list(map(words_of, scripts))
        self.statements = list(map(words_of, STATEMENTS + LAST_IN_BATCH))
        self.by_role, self.groups = defaultdict(list), []
        for words in self.queries + self.statements:
            self.groups += [words[span] for span in spans_of(words)]
            for at, word in enumerate(words):
                if word != "WHILE":
                    self.by_role[role_of(words, at)].append(word)

    def script(self):
        is_query = self.random.random() < 0.7
        words = list(self.random.choice(self.queries if is_query else self.statements))
        for _ in range(self.random.choice([1, 1, 2]) if is_query else 1):
            words = self.changed(words) or words
        script = " ".join(words) if is_query else f"{DECLARATION};\n{' '.join(words)}"
        return self.script() if HUGE.search(script) else script

    def changed(self, words):
        choice = self.random.choice
        at, other = choice(range(len(words))), choice(range(len(words)))
        before, after = words[:at], words[at + 1 :]
        values = [slice(n, n + 1) for n in range(len(words)) if role_of(words, n) == "value"]
        span = choice(values + spans_of(words) or [slice(at, at + 1)])
        match choice(
            ["drop", "swap", "repeat", "cut", "any word", "join", *["like word", "value", "group"] * 3]
        ):
            case "drop":
                return before + after[choice([0, 1, 2]) :]
            case "swap":
                return [words[{at: other, other: at}.get(n, n)] for n in range(len(words))]
            case "repeat":
                return [*before, words[other], *words[at:]]
            case "cut":
                return before
            case "any word":
                return [*before, choice(choice(list(self.by_role.values()))), *after]
            case "join":
                second = choice(self.queries)
                return before + second[choice(range(len(second))) :]
            case "like word":
                return [*before, choice(self.by_role[role_of(words, at)]), *after]
            case "value":
                return [*words[: span.start], choice(self.by_role["value"]), *words[span.stop :]]
        return words[: span.start] + choice(self.groups) + words[span.stop :]


def fault_in(ws, script):
    try:
        ws.sql("BEGIN TRAN")
        for result in ws.sql(script).sets:
            result.head(5)
    except LabError as error:
        return error.cause if error.kind is ErrorKind.ENGINE else None
    except Exception as error:
        return repr(error)
    finally:
        for undo in ("REVERT", "IF @@TRANCOUNT > 0 ROLLBACK"):
            with suppress(LabError):
                ws.sql(undo)
    return None


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.thorough
def test_a_mangled_script_runs_or_raises_an_error_of_our_own(tmp_path, now, platform):
    mangler, faults = Mangler(f"{platform} {SEED}"), {}
    for done in range(0, COUNT, SCRIPTS_IN_A_WORKSPACE):
        with Workspace(tmp_path / str(done), platform, clock=lambda: now, memory_limit="1GB") as ws:
            if PLATFORMS[platform].has(Feature.TABLES):
                ws.sql(f"{SET_UP}GO\n{TABLES}")
            if platform in ("synapse", "sqlserver"):
                ws.sql("ALTER TABLE u ADD DEFAULT 'x' FOR name; CREATE USER reader WITHOUT LOGIN")
            for _ in range(min(SCRIPTS_IN_A_WORKSPACE, COUNT - done)):
                if fault := fault_in(ws, script := mangler.script()):
                    faults[script] = fault
    assert not faults, "".join(f"\n\n{script}\n    {fault}" for script, fault in faults.items())
