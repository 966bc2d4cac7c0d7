import csv
from collections import Counter
from datetime import date

import pytest

from labutils.course import datasets
from labutils.course.nights import play
from labutils.modelling.history import History, Version
from labutils.ui import connect
from labutils.ui.nights import NightStepper
from labutils.ui.timeline import spans, timeline


def read(path):
    return list(csv.DictReader(datasets.files("customers", datasets.SHOWN_SEED)[path].decode().splitlines()))


@pytest.mark.parametrize(
    ("types", "attribute", "readings"),
    [
        ((0, 1, 2, 3), "City", ["first", "now", "then", "now", "previous"]),
        ((4, 5, 6, 7), "Tier", ["then", "then", "now", "then", "now", "then", "now"]),
    ],
)
def test_each_report_agrees_with_the_files(types, attribute, readings):
    seen = {}
    for night in play(types, attribute):
        for row in read(f"files/crm/customers_{night.day}.csv"):
            seen.setdefault(row["CustomerID"], {})[row["ExtractDate"]] = row[attribute] or None
        for place, reading in enumerate(readings, 1):
            totals = Counter()
            for order in (o for o in read("files/orders.csv") if o["OrderDate"] <= str(night.day)):
                by_day = seen[order["CustomerID"]]
                values = list(by_day.values())
                previous = next((value for value in values[::-1] if value != values[-1]), None)
                meant = {
                    "first": values[0],
                    "now": values[-1],
                    "then": by_day[order["OrderDate"]],
                    "previous": previous,
                }
                totals[meant[reading]] += int(order["Amount"])
            assert {row[0]: row[place] for row in night.report.rows if row[place]} == totals


def test_choosing_a_night_shows_its_changes():
    stepper = NightStepper([0, 1, 2, 3], "City")
    assert "The first load" in stepper.page.value
    stepper.night.value = 1
    assert "C-104 NULL to" in stepper.page.value
    assert "C-107 is new" in stepper.page.value
    assert "PreviousCity" not in stepper.page.value
    stepper.type.index = 3
    assert "PreviousCity" in stepper.page.value


def test_a_timeline_is_to_scale_and_keeps_values_as_text():
    periods = [(date(2025, 1, 1), date(2025, 1, 3)), (date(2025, 1, 5), None)]
    history = History("<i>", tuple(Version(*period, {"City": "<i>"}) for period in periods), ("City",))
    assert spans(history) == [(0, 0.4), (0.8, 1)]
    assert "<i>" not in timeline(history).html


def test_a_notebook_draws_a_history_by_itself(fabric, plain_shell):
    connect(fabric)
    history = History("C-1", (Version(date(2025, 1, 1), None, {"City": "Oslo"}),), ("City",))
    assert timeline(history).html in plain_shell.display_formatter.formatters["text/html"].lookup(history)(
        history
    )
