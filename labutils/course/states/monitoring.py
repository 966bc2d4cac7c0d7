"""The starting state of the lab on monitoring: a night's work in the history, open sessions, and a pool."""

import time
from contextlib import suppress
from threading import Thread

from labutils.course.states import sales
from labutils.errors import LabError
from labutils.storage import clocks
from labutils.tsql.client import ClientSession
from labutils.workspace import Workspace

_TABLES = """
CREATE TABLE dbo.SalesByYear (SalesYear INT, Amount DECIMAL(14, 2));
CREATE TABLE dbo.Notes (Note VARCHAR(40));
"""
_SUMMARY = """INSERT dbo.SalesByYear SELECT YEAR(OrderDate), SUM(Quantity * UnitPrice) FROM dbo.Lines
GROUP BY YEAR(OrderDate) OPTION (LABEL = 'Night: summary')"""
_NIGHT = (
    "UPDATE dbo.Lines SET Email = LOWER(Email) WHERE Quantity > 1 OPTION (LABEL = 'Night: emails')",
    "UPDATE dbo.Lines SET LineNumber = OrderNumber OPTION (LABEL = 'Night: numbers')",
    "UPDATE dbo.Lines SET LineNumber = OrderNumber OPTION (LABEL = 'Night: numbers')",
    "INSERT dbo.SalesByYear SELECT 0, 1 / (COUNT(*) * 0) FROM dbo.Lines OPTION (LABEL = 'Night: summary')",
    _SUMMARY,
)
_BY_ITEM = "SELECT SUM(Quantity) FROM dbo.Lines WHERE ItemName = '{}'"
_BY_YEAR = "SELECT Amount FROM dbo.SalesByYear WHERE SalesYear = {}"
_TOP_ITEMS = "SELECT TOP 6 ItemName FROM dbo.Lines GROUP BY ItemName ORDER BY COUNT(*) DESC, ItemName"

_POOL = """
CREATE TABLE dbo.DimItem WITH (DISTRIBUTION = ROUND_ROBIN) AS
SELECT CAST(ROW_NUMBER() OVER (ORDER BY ItemName) AS INT) AS ItemKey, ItemName, Category FROM #Products;

CREATE TABLE dbo.FactSale WITH (DISTRIBUTION = HASH(OrderKey)) AS
SELECT CAST(DENSE_RANK() OVER (ORDER BY l.OrderNumber) AS INT) AS OrderKey, l.OrderDate, i.ItemKey,
       CAST(l.Quantity * l.UnitPrice AS DECIMAL(9, 2)) AS Amount
FROM #Lines AS l JOIN dbo.DimItem AS i ON i.ItemName = l.ItemName;

CREATE TABLE dbo.Shipment WITH (DISTRIBUTION = ROUND_ROBIN) AS
SELECT CAST(OrderKey AS BIGINT) AS OrderKey, DATEADD(DAY, 1 + OrderKey % 4, MAX(OrderDate)) AS ShippedOn
FROM dbo.FactSale GROUP BY OrderKey;
"""
_STUCK = "Price load"


def morning_after(ws: Workspace) -> None:
    sales.copy_files(ws)
    ws.sql(_TABLES)
    with ws.session.another(program="Night load") as night:
        for statement in _NIGHT:
            with suppress(LabError):  # some are meant to fail
                night.sql(statement)
    items = [name.replace("'", "''") for (name,) in ws.sql(_TOP_ITEMS).rows]
    with ws.session.another(program="Dashboard") as dashboard:
        for query in (*map(_BY_ITEM.format, items), *map(_BY_YEAR.format, (2023, 2024, 2024))):
            dashboard.sql(query)
    ws.create_database("pool", "synapse")
    with ws.session.another("pool") as pool:
        pool.sql(sales.FILES.format("#") + _POOL)


class _Cancel(KeyboardInterrupt):
    """What a Cancel button does."""


def cancel_a_step(ws: Workspace) -> None:
    def cancel(_output: object) -> None:
        raise _Cancel

    with ws.session.another("warehouse", program="Night load") as night, suppress(_Cancel):
        night.sql("SELECT COUNT(*) FROM sys.tables OPTION (LABEL = 'Night: check')", on_output=cancel)


def start_stuck_load(ws: Workspace) -> None:
    """Another program changes every price, and then waits for an hour with its transaction open."""
    if _is_waiting(ws):
        return
    # A lab's own clock stands still, and so would end the wait at once.
    session = ws.session.another("warehouse", clock=clocks.utc_now, watched=False, program=_STUCK)
    session.sql("BEGIN TRANSACTION; UPDATE dbo.Products SET ListPrice = 0")
    thread = Thread(target=_wait, args=[session], daemon=True)
    thread.start()
    while thread.is_alive() and not _is_waiting(ws):
        time.sleep(0.01)


def leave_sessions_open(ws: Workspace) -> None:
    """Two that have forgotten to commit, one that is only idle, and one that is at work."""
    for program, script in {
        "Editor 1": "BEGIN TRANSACTION; INSERT dbo.Notes VALUES ('at lunch')",
        "Report": "SELECT COUNT(*) FROM dbo.Lines",
        "Editor 2": "BEGIN TRANSACTION; INSERT dbo.Notes VALUES ('gone home')",
    }.items():
        ws.session.another("warehouse", watched=False, program=program).sql(script)
    start_stuck_load(ws)


def _wait(session: ClientSession) -> None:
    with suppress(LabError):  # KILL ends it, and so does the end of the workspace
        session.sql("WAITFOR DELAY '01:00:00'; ROLLBACK")


def _is_waiting(ws: Workspace) -> bool:
    """It asks no view, since that would add to the history that the learner is reading."""
    everyone = list(ws.session.activity.monitor.sessions.values())
    return any(each.client.program == _STUCK and each.requests for each in everyone)
