import ast
import re
from pathlib import Path

from labutils.completion.vocabulary import WORDS

ROOT = Path(__file__).parents[2]
TSQL = ROOT / "labutils/tsql"
# The parser, and the modules that give a meaning to the options and permissions that it reads.
READERS = [
    *(file for file in (TSQL / "syntax").rglob("*.py") if file.name != "quoting.py"),  # that one writes
    *(file for file in TSQL.rglob("*.py") if "check_names(" in file.read_text("utf-8")),
    TSQL / "permissions.py",
    TSQL / "running/security.py",
]
OTHER_DIALECTS = """DELIM DELIMITER DESCRIBE EXCLUDE EXTRACT FILTER HEADER ILIKE INTERVAL LATERAL LIMIT
    NATURAL QUALIFY RECURSIVE RETURNING SEP SHOW SKIP TEMP TEMPORARY VACUUM"""
TYPES_NOT_BUILT = "SQL_VARIANT VECTOR"
IN_QUOTES = "ACP CSV GZIP JSONL SNAPPY UTF16 UTF8"
NOT_WORDS = """SYS NEWSEQUENTIALID COMMENT DBO FN GUID NODE QID SINGLE SP_ SP_SEQUENCE_GET_RANGE SYMBOL TS
    UNSUPPORTED WORD"""


def capitals_in(file):
    """The words of each string that is all in capitals."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Constant) and re.fullmatch(r"[A-Z0-9_\s=,;()<>!]+", str(node.value)):
            yield from re.findall(r"\b[A-Z]\w+", str(node.value))


def test_every_keyword_of_the_parser_is_in_the_vocabulary():
    read = {word for file in READERS for word in capitals_in(file)}
    assert {"COPY", "TRY", "FIRSTROW", "REJECT_VALUE", "ROUND_ROBIN"} < read
    missing = read - {*WORDS, *f"{OTHER_DIALECTS} {TYPES_NOT_BUILT} {IN_QUOTES} {NOT_WORDS}".split()}
    assert sorted(missing) == [], "add these to labutils/completion/vocabulary.py"


def test_the_editor_colours_the_whole_vocabulary():
    coloured = (ROOT / "jupyter/labutils-tsql/static/words.txt").read_text("utf-8").split()
    assert coloured == WORDS, "write the file again, as labutils/completion/vocabulary.py says"
