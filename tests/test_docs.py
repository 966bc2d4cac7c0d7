import re
from pathlib import Path

import pytest

import labutils.ui
from conformance import platform_page
from labutils.course import syllabus
from labutils.course.labs import all_labs
from labutils.storage.types import TYPE_NAMES
from labutils.tsql import unsupported_functions
from labutils.tsql.binding.functions import FUNCTIONS
from labutils.tsql.binding.literals import SYSTEM_VARIABLES
from labutils.tsql.metadata import VIEWS
from labutils.tsql.running.system_procedures import SYSTEM_PROCEDURES
from labutils.tsql.syntax import phrases

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_a_section_find_it(page):
    links = re.findall(r"\]\(([^)#:]*)#([^)]*)\)", text_of(page))
    assert [
        link for link in links if link[1] not in anchors(page.parent / link[0] if link[0] else page)
    ] == []


def test_the_readme_lists_every_lab_and_page():
    wanted = [*(lab.notebook for lab in all_labs()), *PAGES[2:]]
    assert [path for path in wanted if f"({path.parent.name}/{path.name})" not in text_of("README.md")] == []


def test_the_teaching_guide_has_each_labs_minutes():
    found = re.findall(r"^\| (\d\d) [^|]+\| (\d+) \|", text_of("docs/teaching.md"), re.MULTILINE)
    assert found == [(entry.lab.short, str(entry.minutes)) for entry in syllabus.entries({})]


def test_the_python_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", text_of("docs/python.md"), re.DOTALL)[1]
    exec(example, {})
    assert capsys.readouterr().out.strip() == example.rpartition("# ")[2].strip()


@pytest.mark.parametrize("package", [labutils, labutils.ui])
def test_the_python_page_lists_every_public_name(package):
    table = text_of("docs/python.md").partition(f"| From `{package.__name__}`")[2].partition("\n\n")[0]
    first_column = " ".join(row.split("|")[1] for row in table.splitlines()[2:])
    assert sorted(re.findall(r"`(\w+)", first_column)) == sorted(package.__all__)


def supported(heading):
    return text_of("docs/supported.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Other statements", [*phrases.STATEMENTS, *phrases.MODULES]),
        ("Types", [name.upper() for name in TYPE_NAMES]),
        ("Functions", FUNCTIONS),
        ("System objects", [*VIEWS, *SYSTEM_PROCEDURES, *SYSTEM_VARIABLES]),
        ("Refused by name", ["Unsupported", *unsupported_functions.NOT_BUILT]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_supported_page_lists_what_the_code_has(heading, names):
    assert sorted(re.findall(r"`([^`]+)`", supported(heading))) == sorted(names)


def test_the_platforms_page_has_the_rules():
    written = (ROOT / "docs/platforms.md").read_text("utf-8")
    assert written == platform_page.text(), "run python -m conformance.platform_page"
