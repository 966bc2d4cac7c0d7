"""Any script runs or raises a LabError of our own. FUZZ_COUNT and FUZZ_SEED make a longer run."""

import os
import re
from random import Random

import pytest

from labutils import LabError
from labutils.errors import ErrorKind
from labutils.flows.mapping.functions.registry import FUNCTIONS

COUNT, SEED = int(os.environ.get("FUZZ_COUNT", "120")), int(os.environ.get("FUZZ_SEED", "1"))
SCRIPTS = [
    "Sales derive(a = iif(Qty > 1, Shop + 'x', \"{Id}\"), each(match(type == 'string'), $$ = trim($$))) ~> X",
    "Sales, Shops lookup(Sales@Shop == Shops@Shop, multiple: false, pickup: 'first', asc(Since, true)) ~> X",
    "Sales, Shops join(Sales@Id < Since, joinType: 'left') ~> J J select(mapColumn(Item, "
    "s = Shops@Shop)) ~> X",
    "Sales aggregate(groupBy(Item), n = countIf(Qty > 1), p = first(Price)) ~> A A, "
    "Shops union(byName: true) ~> X",
    "Sales window(over(Item), desc(Id, false), startRowOffset: -1L, r = lag(Qty, 1), s = avg(Price)) ~> X",
    "Sales pivot(groupBy(Shop), pivotBy(Item, ['tea']), n = sum(Qty), columnNaming: '$N$V') ~> X",
    "Shops unpivot(output(k as string, v as decimal(9,2)), ungroupBy(Shop)) ~> U U rank(asc(v), "
    "output(r as long)) ~> X",
    "Sales split(Qty > 1, disjoint: true) ~> S@(A, B) S@A alterRow(upsertIf(true())) ~> X",
    "Shops sink(store: 'cache', keys: ['Shop']) ~> C Sales derive(a = C#lookup(Shop).Id, "
    "b = [@(c = Id)]) ~> X",
    "Sales derive(p = split(Shop, 'e')) ~> D D foldDown(unroll(p), mapColumn(Id, p)) ~> X",
    "Sales sink(store: 'sqlserver', tableName: 'T', truncate: true, input(Id as integer), "
    "preSQLs: ['a']) ~> X",
    "source(output(n as date 'yyyy'), format: 'delimited', fileSystem: 'files', wildcardPaths: ['*']) ~> X",
]
OPERANDS = {
    "string": ["Shop", "''", "'é%\\\\'", "'yyyy'", "'#.0'", "'-1e400'"],
    "integral": ["Qty", "0", "-1", "2147483647", "9223372036854775807L"],
    "number": ["Price", "1e308", "-0.5f", "toDecimal(Id, 38, 38)", "toShort(Id)"],
    "datetime": ["toDate('9999-12-31')", "currentUTC()"],
    "boolean": ["true()", "Qty > 1"],
    "array": ["[]", "[1.5, Id]", "split(Shop, '')", "[@(a = Id)]"],
}
DOUBLING = ", ".join(f"a{n + 1} := :a{n} + :a{n}" for n in range(18))


def survives(preview, script):
    try:
        preview(script)
    except LabError as error:
        if error.kind is ErrorKind.ENGINE:
            pytest.fail(f"{script}\n{error}")
        return False
    except Exception as error:
        error.add_note(script)
        raise
    return True


@pytest.mark.thorough
def test_changed_scripts(preview):
    random, scripts = Random(SEED), [re.findall(r"'[^']*'|\w+|~>|==|\S", script) for script in SCRIPTS]
    words, ran = [token for tokens in scripts for token in tokens], 0
    for _ in range(COUNT):
        tokens = list(random.choice(scripts))
        at = random.randrange(len(tokens))
        alike = [word for word in words if word[0].isalnum() == tokens[at][0].isalnum()]
        tokens[at : at + random.choice([0, 1, 1, 1, 2])] = random.choices(
            alike, k=random.choice([0, 1, 1, 1])
        )
        ran += survives(preview, " ".join(tokens))
    assert ran


@pytest.mark.thorough
def test_any_arguments(preview):
    random, anything, ran = Random(SEED), ["null()", *(x for group in OPERANDS.values() for x in group)], 0
    for function in random.choices([f for f in FUNCTIONS.values() if f.name.isalnum()], k=COUNT // 2):
        groups = [
            group.rstrip("?*") for group in function.takes if group[-1].isalpha() or random.random() < 0.5
        ]
        operands = (
            random.choice(OPERANDS.get(g, anything) if random.random() < 0.9 else anything) for g in groups
        )
        step = random.choice(["aggregate(", "window(asc(Id),"]) if function.reads_rows else "derive("
        ran += survives(preview, f"Sales {step} x = {function.name}({', '.join(operands)})) ~> X")
    assert ran > COUNT // 8


def chain(count):
    return "".join(f"{f'S{at - 1}' if at else 'Sales'} derive(Id = Id + 1) ~> S{at}\n" for at in range(count))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("/*" + " " * 1_000_000 + "*/", "at most 1,000,000 characters"),
        (f"Sales derive(x = {'abs(' * 500}1{')' * 500}) ~> X", "more than 100 levels"),
        (f"Sales derive(x = {'abs(' * 45}1{')' * 45}) ~> X", "at most 40 deep"),
        ("Sales derive(x = :a, a := :a + 1) ~> X", "at most 40 deep"),
        (
            f"Sales derive(x = :a18, a0 := 1, {DOUBLING}) ~> X",
            "too large",
        ),
        (chain(200), "at most 200 transformations"),
    ],
    ids=["length", "nesting", "depth", "circle", "doubling", "steps"],
)
def test_limits(preview, script, words):
    with pytest.raises(LabError, match=words):
        preview(script)


def test_what_is_inside_the_limits_runs(preview):
    deep, long = f"{'toString(toInteger(' * 19}Id{'))' * 19}", " + ".join(["Id"] * 90)
    assert preview(f"Sales derive(x = {deep}, y = {long}) ~> X").rows[0][-2:] == ("1", 90)
