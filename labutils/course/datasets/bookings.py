"""A village hall's bookings, as a spreadsheet exports them. It stands in for a learner's own file."""

from datetime import date, timedelta
from random import Random

from labutils.course.datasets.files import Files, delimited

_HIRERS = (
    ("Allotment Society", "Club", "9.50"),
    ("Brass Band", "Club", "9.50"),
    ("Chess Circle", "Club", "9.50"),
    ("Dance with Dee", "Business", "16.00"),
    ("Early Birds Playgroup", "Charity", "6.25"),
    ("Food Bank", "Charity", "6.25"),
    ("Gentle Yoga", "Business", "16.00"),
    ("History Talks", None, "12.00"),
)
_CHANGES = {
    "Dance with Dee": (date(2025, 9, 1), "Club"),
    "Gentle Yoga": (date(2025, 4, 1), "Charity"),
}
"""From a date on, these hirers are of another kind."""
_BUSY = (9, 10, 11, 8, 7, 5, 3, 2, 9, 11, 13, 14)
"""By month: the hall is quiet in summer."""


def generate(random: Random, scale: int) -> Files:
    count = 400 * scale
    return {
        "samples/hall_bookings.csv": delimited(_year(random, 2024, range(1001, 1001 + count))),
        "samples/hall_bookings_2025.csv": delimited(
            _year(random, 2025, range(1001 + count, 1001 + 2 * count))
        ),
    }


def _year(random: Random, year: int, numbers: range) -> list[tuple[object, ...]]:
    first = date(year, 1, 1)
    calendar = [first + timedelta(n) for n in range((date(year + 1, 1, 1) - first).days)]
    days = sorted(random.choices(calendar, [_BUSY[day.month - 1] for day in calendar], k=len(numbers)))
    rows: list[tuple[object, ...]] = [("Booking no", "Date", "Account", "Hirer", "Kind", "Hours", "Rate")]
    for number, day in zip(numbers, days, strict=True):
        account, (hirer, kind, rate) = random.choice(list(enumerate(_HIRERS, 1)))
        since, new_kind = _CHANGES.get(hirer, (date.max, None))
        kind = new_kind if day >= since else kind
        rows.append((number, f"{day:%d/%m/%Y}", f"H{account:02}", hirer, kind, random.randint(1, 4), rate))
    return rows
