"""Starting states of the labs on slowly changing dimensions, and the nights that follow."""

from typing import Any

from labutils.course.datasets.customers import DATES
from labutils.modelling.dimension.loader import load_dimension
from labutils.workspace import Workspace

NIGHTS = range(1, len(DATES) + 1)

_EXTRACTS = """
CREATE TABLE dbo.Extracts (
    CustomerID VARCHAR(10), Name VARCHAR(40), Channel VARCHAR(10), Email VARCHAR(40), City VARCHAR(20),
    Rep VARCHAR(20), Tier VARCHAR(10), Basket VARCHAR(10), ExtractDate DATE
);
CREATE TABLE dbo.Orders (OrderID INT, OrderDate DATE, CustomerID VARCHAR(10), Amount INT);
COPY INTO dbo.Extracts FROM 'https://lab.blob.core.windows.net/files/crm/' WITH (FIRSTROW = 2);
COPY INTO dbo.Orders FROM 'https://lab.blob.core.windows.net/files/orders.csv' WITH (FIRSTROW = 2);
SELECT TOP (0) CustomerID, {columns}, ExtractDate INTO dbo.StageCustomer FROM dbo.Extracts;
GO
CREATE PROCEDURE dbo.StageNight @night INT AS
SET NOCOUNT ON;
TRUNCATE TABLE dbo.StageCustomer;
INSERT INTO dbo.StageCustomer
SELECT CustomerID, {columns}, ExtractDate FROM dbo.Extracts WHERE DAY(ExtractDate) = @night;
GO
EXEC dbo.StageNight 1;
"""

_PLAIN = """
CREATE SCHEMA type2;
GO
CREATE TABLE dbo.DimCustomer (
    CustomerKey INT IDENTITY(1, 1) NOT NULL, CustomerID VARCHAR(10) NOT NULL, Name VARCHAR(40),
    Channel VARCHAR(10), Email VARCHAR(40), Rep VARCHAR(20), PreviousRep VARCHAR(20)
) WITH (DISTRIBUTION = REPLICATE);
INSERT INTO dbo.DimCustomer (CustomerID, Name, Channel, Email, Rep)
SELECT CustomerID, Name, Channel, Email, Rep FROM dbo.StageCustomer;
"""

_HYBRIDS = """
CREATE SCHEMA type4;
GO
CREATE SCHEMA type6;
GO
CREATE SCHEMA type7;
GO
CREATE TABLE type4.DimProfile (ProfileKey BIGINT IDENTITY, Tier VARCHAR(10), Basket VARCHAR(10));
CREATE TABLE type4.DimCustomer (
    CustomerKey BIGINT IDENTITY, CustomerID VARCHAR(10), Name VARCHAR(40), CurrentProfileKey BIGINT
);
CREATE TABLE type4.FactOrder (OrderID INT, OrderDate DATE, CustomerKey BIGINT, ProfileKey BIGINT, Amount INT);
CREATE TABLE type7.FactOrder (
    OrderID INT, OrderDate DATE, CustomerKey BIGINT, CustomerDurableKey BIGINT, Amount INT
);
INSERT INTO type4.DimCustomer (CustomerID, Name) SELECT CustomerID, Name FROM dbo.StageCustomer;
GO
CREATE VIEW dbo.StageCity AS SELECT CustomerID, City FROM dbo.StageCustomer;
"""


def extracts(ws: Workspace, columns: str) -> None:
    """Every night's extract, the orders, and a staging table of these columns that holds the first night."""
    ws.sql(_EXTRACTS.format(columns=columns))


def first_night(ws: Workspace) -> None:
    extracts(ws, "Name, Channel, Email, City, Rep")
    ws.sql(_PLAIN)


def hybrids(ws: Workspace) -> None:
    hybrid_tables(ws)
    type_seven(ws)
    type_six(ws)


def hybrid_tables(ws: Workspace) -> None:
    extracts(ws, "Name, City, Tier, Basket")
    ws.sql(_HYBRIDS)


def type_seven(ws: Workspace) -> None:
    for night in NIGHTS:
        load_night(
            ws, night, "type7.DimCustomer", "dbo.StageCity", type2="City", durable_key="CustomerDurableKey"
        )


def type_six(ws: Workspace) -> None:
    load_night(ws, 1, "type6.DimCustomer", "dbo.StageCity", type6="City")


def load_night(ws: Workspace, night: int, table: str, source: str, **types: Any) -> None:
    ws.sql(f"EXEC dbo.StageNight {night}")
    load_dimension(ws, table, source, "CustomerID", as_of=DATES[night - 1], **types)


def city_history(ws: Workspace, last_night: int) -> None:
    """type2.DimCustomer, as the first lab builds it by hand."""
    others = ["Name", "Channel", "Email", "Rep", "ExtractDate"]
    for night in NIGHTS[:last_night]:
        load_night(ws, night, "type2.DimCustomer", "dbo.StageCustomer", type2="City", ignore=others)


def profiles(ws: Workspace, night: int) -> None:
    """Stage a night, and bring the customers and the mini-dimension up to date with it."""
    types = {"type1": "Name", "type4": ["Tier", "Basket"], "mini_dimension": "type4.DimProfile"}
    load_night(ws, night, "type4.DimCustomer", "dbo.StageCustomer", **types)
