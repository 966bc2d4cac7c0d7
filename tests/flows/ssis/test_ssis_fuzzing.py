"""Whatever a package holds, only a LabError comes out. FUZZ_COUNT and FUZZ_SEED go further."""

import os
from contextlib import suppress
from random import Random
from xml.etree import ElementTree

import pytest

from labutils import LabError, Package
from labutils.course.datasets import dtsx_files as x
from labutils.course.labs import lab_named
from labutils.errors import ErrorKind
from labutils.flows.ssis import elements
from labutils.flows.ssis.expressions.functions import FUNCTIONS

COUNT, SEED = int(os.environ.get("FUZZ_COUNT", "12")), int(os.environ.get("FUZZ_SEED", "1"))
ATOMS = [
    *(
        "0",
        "1",
        "-7",
        "2147483647",
        "9L",
        "3U",
        "2.50",
        "1e308",
        "1.5F",
        "TRUE",
        "GETDATE()",
        "@N",
        "Nothing",
    ),
    *(
        '""',
        '"a b"',
        '"dd"',
        '"12"',
        '"2025-03-04"',
        '"é\\0"',
        "NULL(DT_I4)",
        "NULL(DT_WSTR,2)",
        "NULL(DT_GUID)",
    ),
]
TYPES = [
    *(
        "I1",
        "UI1",
        "I4",
        "UI8",
        "R4",
        "R8",
        "CY",
        "BOOL",
        "NUMERIC,38,30",
        "DECIMAL,2",
        "WSTR,5",
        "STR,9,1252",
    ),
    *("DATE", "DBDATE", "DBTIME", "DBTIMESTAMP2,7", "DBTIMESTAMPOFFSET,9", "GUID", "BYTES,2", "NTEXT"),
]
OPERATORS = ["+", "-", "*", "/", "%", "==", "!=", "<", ">=", "&&", "||", "&", "|", "^", "? 1 :", ",", "("]
ODD = [
    "",
    "0",
    "1",
    "2",
    "3",
    "4",
    "-1",
    "99999999999",
    "True",
    "x",
    "[",
    "#{",
    "a.b.c.d",
    "../x",
    "é ",
    "RedirectRow",
]


def expression(random, depth):
    kind = random.randrange(5) if depth else 0
    if kind == 0:
        return random.choice(ATOMS)
    if kind == 1:
        return f"({expression(random, depth - 1)} {random.choice(OPERATORS)} {expression(random, depth - 1)})"
    if kind == 2:
        sign = random.choice(["", "", "-", "!", "~"])
        return f"(DT_{random.choice(TYPES)}){sign}{expression(random, depth - 1)}"
    name = random.choice(list(FUNCTIONS))
    return f"{name}({', '.join(expression(random, depth - 1) for _ in FUNCTIONS[name][0])})"


@pytest.mark.thorough
def test_any_expression(package, shared):
    random, made = Random(SEED), package(x.variable("N", "i4", 5))
    for _ in range(COUNT * 10):
        text = expression(random, random.randint(1, 3))
        try:
            made.evaluate(shared, text)
        except LabError as error:
            fault = error
        else:
            continue
        assert fault.kind is not ErrorKind.ENGINE, text


def damage(random, root):
    parents = {child: parent for parent in root.iter() for child in parent}
    element, other = random.sample(list(parents), 2)
    value = random.choice([*ODD, *other.attrib.values(), other.text or ""])
    match random.randrange(5):
        case 0:
            parents[element].remove(element)
        case 1:
            parents[element].append(
                ElementTree.fromstring(ElementTree.tostring(random.choice([element, other])))
            )
        case 2 if element.attrib:
            del element.attrib[random.choice(list(element.attrib))]
        case 3 if element.attrib:
            element.set(random.choice(list(element.attrib)), value)
        case _:
            element.text = value


@pytest.mark.thorough
def test_any_damage_to_a_package(tmp_path):
    random = Random(SEED)
    with lab_named("26_ssis").start(tmp_path / "ws") as ws:
        originals = sorted((ws.folder / "ssis").glob("*.dtsx"))
        for _ in range(COUNT):
            original = random.choice(originals)
            root = ElementTree.fromstring(original.read_bytes())
            for _ in range(random.randint(1, 4)):
                damage(random, root)
            (damaged := original.with_suffix(".damaged")).write_bytes(ElementTree.tostring(root))
            with suppress(LabError):
                made = Package(damaged)
                repr(made)
                run = made.run(ws, {r"C:\Finance": "files/finance"})
                assert all(error.kind is not ErrorKind.ENGINE for error in run.errors)


def nested(depth):
    return x.executable("Box", "STOCK:SEQUENCE", *([nested(depth - 1)] if depth else []))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not XML"),
        (b"<a/>", "not an SSIS package"),
        (b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "DOCTYPE"),
        (b"<a>" * 300, "more than 200 levels"),
        (b" " * 200_001, "larger than 200,000 bytes"),
        (x.package("P", nested(21)), "at most 20 deep"),
        (x.package("P", nested(0), x.constraint("Box", "Box")), "wait for each other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(elements, "LARGEST_FILE", 200_000)
    (tmp_path / "P.dtsx").write_bytes(content)
    with pytest.raises(LabError, match=message):
        Package(tmp_path / "P.dtsx")
