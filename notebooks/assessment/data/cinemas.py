"""A chain of cinemas. The values and sizes change with the seed, and every trap is planted in each set."""

import csv
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from io import StringIO
from random import Random

Row = Sequence[object]
Tables = dict[str, list[Row]]

CINEMAS = ("Derby", "Exeter", "Hull")
TIERS = ("Bronze", "Silver", "Gold")
RATINGS = ("U", "PG", "12A", "15", "18")
WORDS = (
    "n/a",
    "free",
    "void",
    "unknown",
    "pending",
    "refund",
    "ask",
    "none",
    "gift",
    "staff",
    "tbc",
    "error",
)
TONIGHT = date(2025, 6, 1)


def generate(random: Random) -> dict[str, str]:
    """The files under start/ fill the tables of the same names, and the history of requests."""
    tables = _films(random) | _members(random) | _bookings(random) | _prices(random) | _access(random)
    tables |= _tickets(random, tables["dbo.DimFilm"], tables["dbo.DimMember"])
    starting = {f"start/{name}.csv": _csv(rows) for name, rows in tables.items()}
    return starting | _night(random) | _screenings(random) | _snacks(random) | _targets(random)


def _csv(rows: Iterable[Row], delimiter: str = ",") -> str:
    text = StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def _money(random: Random) -> str:
    return f"{random.randint(5, 15)}.{random.randint(1, 99):02}"


def _title(random: Random) -> str:
    first, second = ("Silent", "Last", "Paper", "Winter", "Iron"), ("Harbour", "Orchard", "Signal", "Bridge")
    return f"The {random.choice(first)} {random.choice(second)}"


def _day(random: Random, year: int, month: int) -> date:
    return date(year, month, random.randint(1, 28))


def _screenings(random: Random) -> dict[str, str]:
    """Some titles hold the separator, and the folder has another kind of file too."""
    numbers = iter(random.sample(range(100, 1000), 40))

    def file(month: int) -> str:
        titles = [f"{_title(random)}; Part 2", *(_title(random) for _ in range(random.randint(4, 8)))]
        rows = [
            (next(numbers), _day(random, 2025, month), title, random.randint(40, 300)) for title in titles
        ]
        return _csv([("ScreeningID", "ShownOn", "Title", "Seats"), *rows], ";")

    names = {
        "screenings_2025-03": 3,
        "screenings_2025-04": 4,
        "screenings_2025-05": 5,
        "cancelled_2025-05": 5,
    }
    return {f"inbox/{name}.csv": file(month) for name, month in names.items()}


def _bookings(random: Random) -> Tables:
    comma, (word, other_word) = _money(random).replace(".", ","), random.sample(WORDS, 2)
    histories: list[list[str | None]] = [[_money(random)] for _ in range(random.randint(4, 8))]
    histories += [["19.50", _money(random)], ["1.25", comma], [_money(random), word], [_money(random), None]]
    histories += [[other_word]]
    rows: list[Row] = []
    for number, amounts in zip(random.sample(range(1000, 2000), len(histories)), histories, strict=True):
        first = datetime(2025, 5, random.randint(1, 28), random.randint(8, 18))
        rows += [(number, first + timedelta(hours=at), amount) for at, amount in enumerate(amounts)]
    rows.append(rows[0])  # a line that was sent twice
    random.shuffle(rows)
    return {"stage.Booking": rows}


def _films(random: Random) -> Tables:
    codes = [f"F{number}" for number in random.sample(range(100, 1000), random.randint(10, 13))]
    source: list[list[object]] = [[code, _title(random), random.choice(RATINGS)] for code in codes]
    known = [[key, *film] for key, film in enumerate(source[:-2], 1)]  # the last two are new
    known[-1][0] = len(known) + 2  # a gap, so that the count of the rows is no new key
    known[0][3], source[1][2] = None, None  # one gains a rating, and one loses it
    source[2][1] = f"{source[2][1]} Returns"
    del source[3]  # no longer shown
    return {"dbo.DimFilm": [(-1, "?", "Unknown", None), *known], "stage.Film": [*source]}


def _members(random: Random) -> Tables:
    a, b, c = random.sample(TIERS, 3)
    # A member's tiers so far, and tonight's.
    stories: list[tuple[tuple[str | None, ...], str | None]] = [((a, b), b), ((a, b), a), ((b, a), c)]
    stories += [((None,), a), ((b,), None), ((None,), None), ((), c), ((), None)]
    stories += [((random.choice(TIERS),), random.choice(TIERS)) for _ in range(random.randint(4, 7))]
    ids = [f"M{number}" for number in random.sample(range(100, 1000), len(stories))]
    versions: list[Row] = [(-1, "?", None, date(1900, 1, 1), None, 1)]
    for member, (tiers, _) in zip(ids, stories, strict=True):
        starts = [_day(random, 2024, 6), _day(random, 2025, 5)][: len(tiers)]
        for tier, start, end in zip(tiers, starts, [*starts[1:], None], strict=False):
            versions.append((len(versions), member, tier, start, end, int(end is None)))
    versions[-1] = (len(versions) + 1, *versions[-1][1:])  # a gap, as among the films
    staged: list[Row] = [(member, tier, TONIGHT) for member, (_, tier) in zip(ids, stories, strict=True)]
    return {"dbo.DimMember": versions, "stage.Member": staged[:-1]}  # the last has left the source


def _tickets(random: Random, films: list[Row], versions: list[Row]) -> Tables:
    """Loaded tickets have even numbers, so that a late one can have a lower number than they do."""
    months = [(2024, 3), (2024, 12), *((2025, month) for month in range(1, 6))]
    closed = (random.choice(CINEMAS), (2025, random.randint(2, 4)))
    sales = sorted(
        (_day(random, *month), cinema)
        for cinema in CINEMAS
        for month in months
        for _ in range(0 if (cinema, month) == closed else random.randint(2, 5))
    )
    facts: list[Row] = []
    for at, (day, cinema) in enumerate(sales):
        valid = [row[0] for row in versions if str(row[3]) <= str(day) < str(row[4] or date.max)]
        film = films[1 + at % (len(films) - 1)][0]
        facts.append((1000 + 2 * at, day, film, random.choice(valid), cinema, _money(random)))

    def ticket(number: int, day: object, member: object, film: object = None) -> Row:
        return (
            number,
            day,
            film or random.choice(films[1:])[1],
            member,
            random.choice(CINEMAS),
            _money(random),
        )

    _, mover, _, _, moved_on, _ = versions[1]
    number, sold_on, film_key, member_key, cinema, _ = facts[-1]
    codes, ids = ({row[0]: row[1] for row in dimension} for dimension in (films, versions))
    staged = [
        # Loaded before, at another price.
        (number, sold_on, codes[film_key], ids[member_key] if member_key != -1 else None, cinema, "4.00"),
        ticket(1021, _day(random, 2024, 4), mover),  # from before the first version
        ticket(1001 + 2 * random.randint(0, 9), _day(random, 2025, 1), mover),  # late, and of an old version
        ticket(2001, moved_on, mover),
        ticket(2002, TONIGHT, None),
        ticket(2003, TONIGHT, "M1"),
        ticket(2004, TONIGHT, mover, "F1"),
        *(ticket(2005 + at, TONIGHT, random.choice(versions[1:])[1]) for at in range(random.randint(3, 6))),
    ]
    return {"dbo.FactTicket": facts, "stage.Ticket": staged}


def _prices(random: Random) -> Tables:
    old, new = ("Adult", "Child", "Student"), ("Adult", "Child", "Senior")
    return {
        "dbo.PriceList": [(kind, _money(random)) for kind in old],
        "stage.PriceList": [(kind, _money(random)) for kind in new],
    }


def _access(random: Random) -> Tables:
    users = ("ana@contoso.com", "ana@contoso.com", "dev@contoso.com")
    return {"sec.CinemaAccess": list(zip(users, random.sample(CINEMAS, 3), strict=True))}


def _night(random: Random) -> dict[str, str]:
    """Each try at a step of last night's work, in order: the program, the label, and whether it worked."""
    steps = ("bookings", "films", "members", "prices", "screenings", "snacks", "targets", "tickets")
    good, retried, broken, stuck, other = (f"Load {step}" for step in random.sample(steps, 5))
    night = [(good, 1), (retried, 0), (retried, 1), (broken, 0), *[(stuck, 0)] * random.randint(2, 3)]
    rows = [*(("Night load", *each) for each in night), ("Editor", other, 0), ("Editor", broken, 1)]
    return {"start/requests.csv": _csv(rows)}


def _snacks(random: Random) -> dict[str, str]:
    items = ("Popcorn", "Nachos", "Cola", "Ice cream")
    rows = [(at, random.choice(items), random.randint(1, 6)) for at in range(1, random.randint(7, 14))]
    return {"Cinemas/Files/snacks.csv": _csv([("SaleID", "Item", "Quantity"), *rows])}


def _targets(random: Random) -> dict[str, str]:
    """A spreadsheet saved with German number formats, with a total, a gap and stray spaces."""

    def german(cents: int) -> str:
        return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,")) if cents else ""

    months = [f"2025-{month:02}" for month in range(1, random.randint(4, 7))]
    amounts = [[random.randint(100_000, 900_000) for _ in months] for _ in CINEMAS]
    random.choice(amounts)[random.randrange(len(months))] = 0
    names = [
        *(f" {name} " if at == 0 else name for at, name in enumerate(random.sample(CINEMAS, 3))),
        "Total",
    ]
    amounts.append([sum(column) for column in zip(*amounts, strict=True)])
    rows = [(name, *map(german, row)) for name, row in zip(names, amounts, strict=True)]
    return {"Cinemas/Files/targets.csv": _csv([("Cinema", *months), *rows], ";")}
