"""Random histories through every type, against a model that shares no code with the load.

The model does not apply changes. It keeps every extract, or every dated row, and reads the right table off
them.
"""

from datetime import date, timedelta
from itertools import groupby
from random import Random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from labutils import LabError, load_dimension

COLUMNS = ("Zero", "One", "Two", "Three", "Five", "Six")
TYPES = {"type0": "Zero", "type1": "One", "type2": "Two", "type3": "Three", "type6": "Six"}
FIRST_DAY, ONE_DAY = date(2025, 1, 1), timedelta(days=1)

value = st.sampled_from([None, "a", "A", "b"])
member = st.sampled_from([1, 2])
change = st.tuples(member, st.sampled_from([*COLUMNS, "gone", "gone"]), value)
nights = st.lists(st.tuples(st.sampled_from([0, 1, 2]), st.lists(change, max_size=4)), min_size=3, max_size=7)


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture],
    )


def stage(ws, rows):
    inserts = " ".join(f"INSERT INTO Stage VALUES {row!r}" for row in rows)
    ws.sql(f"TRUNCATE TABLE Stage; {inserts}".replace("None", "NULL"))


def extracts_of(history):
    """Each night lets some days pass and makes some changes. Member 3 stays, so no extract is empty."""
    day, rows, gone = FIRST_DAY, {key: dict.fromkeys(COLUMNS, "a") for key in (1, 2, 3)}, {2}
    for days, changes in history:
        day += days * ONE_DAY
        for key, column, new in changes:
            if column == "gone":
                gone ^= {key}
            else:
                rows[key] = rows[key] | {column: new}
        yield day, {key: row for key, row in rows.items() if key not in gone}


def expected(extracts, key, closes):
    """The member's tracked values on each day, and the values that all its versions share."""
    seen = [rows[key] for _, rows in extracts if key in rows]
    by_day, state, day = {}, None, FIRST_DAY
    while day <= extracts[-1][0] + ONE_DAY:
        yesterday, started = state, None
        for rows in (rows for when, rows in extracts if when == day):
            state = (rows[key]["Two"], rows[key]["Six"]) if key in rows else None if closes else state
            if state and (started or state != yesterday):
                started = state
        by_day[day] = state or started  # a version that began and went on one day lasts for that day
        day += ONE_DAY
    threes = [None, *(three for three, _ in groupby(row["Three"] for row in seen))]
    shared = seen and (seen[0]["Zero"], seen[-1]["One"], *threes[-2:], seen[-1]["Five"], seen[-1]["Six"])
    return by_day, shared, state


def check(ws, extracts, closes, mini):
    pointer = "p.CustomerProfileKey = d.CurrentCustomerProfileKey" if mini == "type5" else "1 = 0"
    rows = ws.sql(f"""
        SELECT ID, ValidFrom, ValidTo, IsCurrent, Durable, Two, Six, Zero, One, PreviousThree, Three, Five,
               CurrentSix
        FROM DimCustomer AS d LEFT JOIN DimCustomerProfile AS p ON {pointer} ORDER BY ID, ValidFrom
    """).rows
    for key in (1, 2, 3):
        by_day, shared, now = expected(extracts, key, closes)
        if shared and mini == "type4":
            shared = (*shared[:4], None, shared[5])
        own = [row for row in rows if row[0] == key]
        for day, values in by_day.items():
            valid = [row[5:7] for row in own if row[1] <= day < (row[2] or date.max)]
            assert valid == ([values] if values else [])
        assert all(row[1] < (row[2] or date.max) and row[3] == (row[2] is None) for row in own)
        assert [row[5:7] for row in own if row[3]] == ([now] if now else [])
        assert {row[7:] for row in own} == ({shared} if shared else set())
        changed_on = {
            day
            for (_, before), (day, after) in zip([(None, {}), *extracts], extracts, strict=False)
            if key in after
            and (key not in before or any(before[key][c] != after[key][c] for c in ("Two", "Six")))
        }
        assert {row[1] for row in own} <= changed_on
    assert len({(row[0], row[4]) for row in rows}) == len({r[0] for r in rows}) == len({r[4] for r in rows})
    profiles = [five for (five,) in ws.sql("SELECT Five FROM DimCustomerProfile").rows]
    met = {row["Five"] for _, rows in extracts for row in rows.values()}
    assert sorted(profiles, key=repr) == sorted(met, key=repr)


@pytest.mark.parametrize(
    ("platform", "closes", "mini"),
    [("synapse", True, "type5"), thorough("fabric", True, "type4"), thorough("sqlserver", False, "type5")],
)
@seeded(8)
@given(history=nights)
@example(
    history=[
        (0, []),
        (1, [(1, "Two", None)]),
        (0, [(1, "Two", "a")]),
        (0, [(1, "gone", None)]),
        (1, [(1, "gone", None)]),
    ]
)
@example(
    history=[
        (0, []),
        (1, [(1, "gone", None)]),
        (0, [(1, "gone", None)]),
        (1, [(1, "gone", None), (1, "Three", "A")]),
        (2, [(1, "gone", None)]),
    ]
)
def test_any_history_gives_the_table_that_its_extracts_imply(open_workspace, platform, closes, mini, history):
    with open_workspace(platform) as ws:
        ws.sql(f"CREATE TABLE Stage (ID INT, {', '.join(f'{column} VARCHAR(5)' for column in COLUMNS)})")
        types = TYPES | {mini: "Five"}
        extracts = list(extracts_of(history))
        for count, (day, rows) in enumerate(extracts, 1):
            stage(ws, [(key, *row.values()) for key, row in rows.items()])
            load = load_dimension(
                ws,
                "DimCustomer",
                "Stage",
                "ID",
                durable_key="Durable",
                close_missing=closes,
                as_of=day,
                **types,
            )
            check(ws, extracts[:count], closes, mini)
            if count > 1 and extracts[count - 2][1] == rows:
                assert (load.unchanged, load.closed) == (len(rows), 0)


# With changed_on. A sheet gains rows of any date, and has cells corrected. Each night all of it is loaded,
# or only what is new. Its rows are numbered, which puts those of one day in order.

word = st.sampled_from(["a", "A", "b"])
DAYS = range(8)


def evenings(cell):
    row = st.tuples(member, st.sampled_from(DAYS), st.tuples(*[cell] * len(COLUMNS)))
    correction = st.tuples(st.integers(0, 30), st.sampled_from(COLUMNS), word)
    evening = st.tuples(
        st.lists(row, min_size=1, max_size=5), st.lists(correction, max_size=2), st.booleans()
    )
    return st.lists(evening, min_size=2, max_size=4)


def rows_of(sheet, key):
    return sorted((row for row in sheet if row["ID"] == key), key=lambda row: (row["Day"], row["Number"]))


def on_day(rows, column, day=date.max):
    """The last value that was given by then."""
    return [None, *(row[column] for row in rows if row["Day"] <= day and row[column] is not None)][-1]


def load_rows(ws, rows, shuffler):
    rows = [(row["ID"], str(row["Day"]), row["Number"], *(row[c] for c in COLUMNS)) for row in rows]
    stage(ws, shuffler.sample(rows, len(rows)))
    options = {"changed_on": ["Day", "Number"], "facts": {"Fact": "Day"}, "durable_key": "Durable"}
    return load_dimension(ws, "DimCustomer", "Stage", "ID", type5="Five", **TYPES, **options)


def stored(ws):
    return ws.sql("SELECT * FROM DimCustomer ORDER BY CustomerKey").rows


def open_with_facts(open_workspace, platform):
    ws = open_workspace(platform)
    ws.sql(f"""
        CREATE TABLE Stage (ID INT, Day DATE, Number INT, {", ".join(f"{c} VARCHAR(5)" for c in COLUMNS)});
        CREATE TABLE Fact (Number INT, Day DATE, CustomerKey BIGINT)
    """)
    return ws


def add_facts(ws):
    ws.sql("""
        INSERT INTO Fact
        SELECT s.Number, s.Day, d.CustomerKey FROM Stage AS s
        JOIN DimCustomer AS d
          ON d.ID = s.ID AND s.Day >= d.ValidFrom AND s.Day < ISNULL(d.ValidTo, '99991231')
        WHERE s.Number NOT IN (SELECT Number FROM Fact)
    """)


def check_sheet(ws, sheet, zeros):
    versions = ws.sql("""
        SELECT ID, ValidFrom, ValidTo, IsCurrent, Two, Six, Zero, One, Three, CurrentSix, Five, Durable
        FROM DimCustomer JOIN DimCustomerProfile ON CustomerProfileKey = CurrentCustomerProfileKey
    """).rows
    for key in {row["ID"] for row in sheet}:
        rows, own = rows_of(sheet, key), [version for version in versions if version[0] == key]
        for day in (FIRST_DAY + n * ONE_DAY for n in range(-1, len(DAYS) + 1)):
            valid = [version[4:6] for version in own if version[1] <= day < (version[2] or date.max)]
            values = (on_day(rows, "Two", day), on_day(rows, "Six", day))
            assert valid == ([values] if day >= rows[0]["Day"] else [])
        assert all(v[1] < (v[2] or date.max) and v[3] == (v[2] is None) for v in own)
        latest = [on_day(rows, column) for column in ("One", "Three", "Six")]
        assert {version[6:11] for version in own} == {(zeros[key], *latest, rows[-1]["Five"])}
    assert len({(v[0], v[11]) for v in versions}) == len({v[0] for v in versions})
    assert len({v[11] for v in versions}) == len({v[0] for v in versions})
    facts = ws.sql("""
        SELECT f.Number, d.ID FROM Fact AS f JOIN DimCustomer AS d ON d.CustomerKey = f.CustomerKey
        WHERE f.Day >= d.ValidFrom AND f.Day < ISNULL(d.ValidTo, '99991231') ORDER BY f.Number
    """).rows
    assert facts == [(row["Number"], row["ID"]) for row in sheet]


def numbered(rows, first):
    return [
        {"ID": key, "Day": FIRST_DAY + day * ONE_DAY, "Number": n, **dict(zip(COLUMNS, cells, strict=True))}
        for n, (key, day, cells) in enumerate(rows, first)
    ]


def note_zeros(zeros, rows):
    for key in {row["ID"] for row in rows}:
        zeros.setdefault(key, on_day(rows_of(rows, key)[::-1], "Zero"))


@pytest.mark.parametrize("platform", [thorough("synapse"), "fabric", thorough("sqlserver")])
@seeded(4)
@given(history=evenings(value), shuffler=st.randoms(use_true_random=True))
def test_dated_rows_give_the_table_that_the_whole_sheet_implies(open_workspace, platform, history, shuffler):
    sheet, zeros = [], {}
    with open_with_facts(open_workspace, platform) as ws:
        for rows, corrections, wants_all in history:
            new = numbered(rows, len(sheet))
            is_late = any(row["Day"] < old["Day"] for row in new for old in rows_of(sheet, row["ID"]))
            sheet += new
            source = sheet if wants_all or is_late else new
            for number, column, cell in corrections:
                source[number % len(source)][column] = cell
            note_zeros(zeros, source)
            load_rows(ws, source, shuffler)
            add_facts(ws)
            check_sheet(ws, sheet, zeros)
        before = stored(ws)
        assert load_rows(ws, source, shuffler).unchanged == len({row["ID"] for row in source})
        assert stored(ws) == before


@seeded(3)
@given(
    rows=st.lists(
        st.tuples(member, st.sampled_from(DAYS), st.tuples(*[value] * len(COLUMNS))), min_size=8, max_size=16
    ),
    cut=st.sampled_from(DAYS),
    shuffler=st.randoms(use_true_random=True),
)
def test_rows_in_order_of_date_give_one_version_for_each_change(open_workspace, rows, cut, shuffler):
    sheet = numbered(rows, 0)
    with open_with_facts(open_workspace, "fabric") as ws:
        for is_later in (False, True):
            if part := [row for row in sheet if (row["Day"] >= FIRST_DAY + cut * ONE_DAY) == is_later]:
                load_rows(ws, part, shuffler)
        for key in {row["ID"] for row in sheet}:
            own = rows_of(sheet, key)
            days = sorted({row["Day"] for row in own})
            runs = groupby(days, lambda day, own=own: (on_day(own, "Two", day), on_day(own, "Six", day)))
            previous = [None, None, *(three for three, _ in groupby(on_day(own, "Three", d) for d in days))][
                -2
            ]
            query = (
                f"SELECT ValidFrom, LastSeenOn, PreviousThree FROM DimCustomer WHERE ID = {key} ORDER BY 1"
            )
            assert ws.sql(query).rows == [(min(run := list(each)), max(run), previous) for _, each in runs]


@seeded(3)
@given(
    rows=st.lists(
        st.tuples(st.just(1), st.sampled_from(DAYS), st.sampled_from("aab").map(lambda cell: [cell] * 6)),
        min_size=6,
        max_size=8,
    ),
    shuffler=st.randoms(use_true_random=True),
)
@example(
    rows=[(1, day, [cell] * 6) for day, cell in zip((0, 4, 6, 6, 2), "aaabb", strict=True)],
    shuffler=Random(0),
)
def test_a_lone_row_of_any_date_is_taken_rightly_or_refused(open_workspace, rows, shuffler):
    sheet, zeros = [], {}
    with open_with_facts(open_workspace, "sqlserver") as ws:
        for row in numbered(rows, 0):
            note_zeros(zeros, [row])
            try:
                load_rows(ws, [row], shuffler)
            except LabError as error:
                if "contradicts later rows" not in error.message:
                    raise
                check_sheet(ws, sheet, zeros)
                load_rows(ws, [*sheet, row], shuffler)
            sheet.append(row)
            add_facts(ws)
            check_sheet(ws, sheet, zeros)
