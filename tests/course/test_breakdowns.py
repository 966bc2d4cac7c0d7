"""The explorer's queries, against the same sums done in plain Python on the files."""

import csv
from collections import defaultdict
from decimal import Decimal
from itertools import product

import pytest

from labutils.course import shipped
from labutils.course.breakdowns import GROUPINGS, MEASURES, Breakdown
from labutils.course.labs import lab_named

TOTALS = {
    "Revenue": lambda lines: sum(Decimal(line["UnitPrice"]) * int(line["Quantity"]) for line in lines),
    "Units": lambda lines: sum(int(line["Quantity"]) for line in lines),
    "Orders": lambda lines: len({line["SalesOrderNumber"] for line in lines}),
    "Customers": lambda lines: len({line["EmailAddress"] for line in lines}),
}
KEYS = {
    "Category": ["Category"],
    "Year": ["Year"],
    "Month": ["Year", "Month"],
    "Top items": ["Item"],
    "Top customers": ["EmailAddress"],
}


def read(name):
    text = (shipped.folder("data") / "sales" / "files" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(scope="module")
def lines():
    categories = {product["Item"]: product["Category"] for product in read("products.csv")}
    lines = read("sales.csv")
    for line in lines:
        year, month, _ = map(int, line["OrderDate"].split("-"))
        line.update(Year=year, Month=month, Category=categories[line["Item"]])
    return lines


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    with lab_named("12_analytics").start(tmp_path_factory.mktemp("star")) as ws:
        yield ws


@pytest.mark.parametrize(("year", "category"), [(None, None), (2023, None), (None, "Skis"), (2024, "Kayaks")])
@pytest.mark.parametrize("by", GROUPINGS)
@pytest.mark.parametrize("measure", MEASURES)
def test_a_breakdown_agrees_with_the_files(star, lines, measure, by, year, category):
    groups = defaultdict(list)
    for line in lines:
        if year in (None, line["Year"]) and category in (None, line["Category"]):
            groups[tuple(line[column] for column in KEYS[by])].append(line)
    expected = sorted((*key, TOTALS[measure](group)) for key, group in groups.items())
    if by in ("Year", "Month"):
        years = [year] if year else [2022, 2023, 2024]
        periods = product(years, range(1, 13)) if by == "Month" else product(years)
        expected = [(*period, TOTALS[measure](groups[period])) for period in periods]
    if by.startswith("Top"):
        expected = sorted(expected, key=lambda row: -row[-1])[:10]

    assert star.sql(Breakdown(measure, by, year, category).sql).rows == expected


def test_only_the_dimensions_that_are_needed_are_joined():
    assert Breakdown("Units", "Category", year=2023).sql.splitlines() == [
        "SELECT i.Category, SUM(f.Quantity) AS Units",
        "FROM shop.FactSales AS f",
        "JOIN shop.DimDate AS d ON d.DateKey = f.DateKey",
        "JOIN shop.DimItem AS i ON i.ItemKey = f.ItemKey",
        "WHERE d.CalendarYear = 2023",
        "GROUP BY i.Category",
        "ORDER BY i.Category;",
    ]


def test_a_quote_in_a_category_stays_text(star):
    breakdown = Breakdown("Units", "Year", 2023, "x' OR 'a' = 'a")
    assert star.sql(breakdown.sql).rows == [(2023, 0)]
