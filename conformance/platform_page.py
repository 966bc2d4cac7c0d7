"""Writes docs/platforms.md from the platforms' rules."""

from pathlib import Path
from urllib.parse import urljoin

from labutils.factory.rules import Need
from labutils.storage.platforms import PLATFORMS, Feature
from labutils.storage.platforms.rules import Page

PAGE = Path(__file__).parents[1] / "docs" / "platforms.md"
_LEARN = "https://learn.microsoft.com/"
_OPENING = """\
# What each platform refuses

Each database has a platform, which is the service that it behaves as.

| Platform | Behaves as |
|---|---|
| `synapse` | A Synapse dedicated SQL pool |
| `serverless` | A Synapse serverless SQL pool, which has no tables of its own |
| `fabric` | A Fabric warehouse |
| `lakehouse` | A Fabric lakehouse, whose [Delta tables](lakehouse.md) T-SQL can only read |
| `sqlserver` | SQL Server, the source system, which enforces keys |

A platform refuses a form only where a page of Microsoft's says that it lacks it. Each link below gives
the date of the copy that was read. The error says what to write instead, and
[`labutils sql --check`](commands.md#checking-a-script) finds all such forms in a script.

## T-SQL

Fabric's tables lack TINYINT, MONEY, DATETIME, DATETIMEOFFSET, NVARCHAR and similar types.
Only SQL Server's have TEXT, NTEXT, IMAGE or XML.

| Form | Refused on |
|---|---|
"""
_FACTORY = """
## Data Factory

[Its own page](data-factory.md#limits) has the limits on size.

| It needs | Page |
|---|---|
"""
_DIRECT = """
Without staging, the COPY command fails, and PolyBase gives way to bulk insert, unless it has these.

| It needs | For | Page |
|---|---|---|
"""


def text() -> str:
    general = (_line(_plain(need.what), _link(need.page)) for need in Need if not need.is_for_direct_loads)
    direct = (
        _line(_plain(need.what), _method(need), _link(need.page)) for need in Need if need.is_for_direct_loads
    )
    return "".join([_OPENING, *map(_row, Feature), _FACTORY, *general, _DIRECT, *direct])


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def _method(need: Need) -> str:
    return {"COPY": "COPY", "POLYBASE": "PolyBase"}.get(need.name.split("_")[1], "both")


def _link(page: Page) -> str:
    return f"[{page.date}]({urljoin(_LEARN, page.path)})"


def _row(feature: Feature) -> str:
    by_page: dict[Page, list[str]] = {}
    for platform in PLATFORMS.values():
        if rule := platform.rules.get(feature):
            by_page.setdefault(rule.page, []).append(platform.name)
    places = (f"{', '.join(names)} ({_link(page)})" for page, names in by_page.items())
    return _line(_plain(feature.label), "; ".join(places))


def _plain(words: str) -> str:
    return words.translate({ord(mark): f"\\{mark}" for mark in "\\|*[<"})


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8", newline="\n")
