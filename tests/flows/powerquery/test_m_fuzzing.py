"""Whatever the text, only a LabError comes out, and never one of the engine's own."""

import os
import re
from random import Random

import pytest

from labutils import LabError, run_power_query
from labutils.errors import ErrorKind
from labutils.flows.powerquery import library
from labutils.flows.powerquery.parser import parse

COUNT, SEED = int(os.environ.get("FUZZ_COUNT", "100")), int(os.environ.get("FUZZ_SEED", "0"))
SECTION = """[Staging = [Kind = "Fast"]] section S; shared P = 5 meta [IsParameterQuery = true];
shared F = (x as nullable number, optional y) as any => try x / (y ?? 2) catch (e) => e[Message]?;
shared #"Q 1" = let T = #table(type table [A b = text, N = Int64.Type], {{"x#(lf)", 0x1}, {null, -2.5e1}}),
    // a comment
    U = Table.AddColumn(T, "c",
        each if [N] >= P and not ([A b] is null) then F([N]) else {1..3}{0}) in U[[c]];"""
TOKENS = re.findall(r'"[^"]*"|[\w#.]+|\s+|.', SECTION)
STRAYS = ["\0", "\ufeff", '"', "#(", "/*", "@", "...", "1e999", "é", "\u201c", "'", "#shared", "!"]
TABLE = """#table({"t", "n", "d", "m"}, {{"a,b", 1, #date(2024, 2, 29), "x"}, {null, -2.5, null, 3}})"""
VALUES = [
    *("null", "0", "1", "2", "-1", "2.5", "1e300", "#nan", "#infinity", "9223372036854775807", "true"),
    *('""', '"t"', '"n"', '"m"', '","', '"en-GB"', '"1/2/2025"', '"#(0000)"', '"d"', '"yyyy"'),
    *("#date(1, 1, 1)", "#datetime(9999, 12, 31, 23, 59, 59)", "#time(1, 2, 3)", "#duration(1, 0, 0, 0)"),
    *(
        "{}",
        '{"t"}',
        '{"n", "m"}',
        "{1, null}",
        '{{"n", type text}}',
        '{{"m", each _}}',
        "{{1, 2}, {3}}",
        "[]",
        "[a = 1]",
    ),
    *("type date", "Int64.Type", "type table [a = text]", "each _", "each [n] > 0", "List.Sum", "Text.Upper"),
    *("T", "T", "T", "T[n]", "T[m]", "T[t]"),
    *('#table({"t", "n"}, {{T, [n = 1]}, {null, error "x"}})', '"1.02:03"'),
]
CELLS = ["[t]", "[n]", "[d]", "[m]", 'Text.Split([t], ",")', "{[n], [m]}"]


def survives(action, text):
    try:
        action(text)
    except LabError as error:
        if error.kind is ErrorKind.ENGINE or error.number:
            raise AssertionError(text) from error
    except Exception as error:
        raise AssertionError(text) from error


def mutated(random):
    tokens = TOKENS.copy()
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        tokens[at : at + random.randint(0, 2)] = random.choices(TOKENS + STRAYS, k=random.randint(0, 2))
    return "".join(tokens)


def called(random):
    name = random.choice([name for name, value in library.NAMES.items() if callable(value)])
    function, is_per_row = library.NAMES[name], random.random() < 0.4 and not name.startswith("Table")
    given = random.choices(VALUES + CELLS * 5 * is_per_row, k=random.randint(function.least, function.most))
    call = f"{name}({', '.join(['T', *given[1:]] if name.startswith('Table') else given)})"
    return f"let T = {TABLE} in " + (f'Table.AddColumn(T, "x", each {call})' if is_per_row else call)


@pytest.mark.thorough
def test_the_parser():
    random = Random(SEED)
    for _ in range(COUNT * 5):
        survives(parse, mutated(random))


@pytest.mark.parametrize("make", [mutated, called])
@pytest.mark.thorough
def test_what_runs(shared_ws, make):
    random = Random(SEED)
    for _ in range(COUNT):
        survives(lambda text: run_power_query(shared_ws, text), make(random))
