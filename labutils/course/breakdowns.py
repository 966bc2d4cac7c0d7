"""The questions that the sales explorer can ask of the shop's star, and the T-SQL for each."""

from dataclasses import dataclass
from typing import NamedTuple

from labutils.modelling.tsql_text import literal

_JOINS = {
    "d": "JOIN shop.DimDate AS d ON d.DateKey = f.DateKey",
    "i": "JOIN shop.DimItem AS i ON i.ItemKey = f.ItemKey",
    "c": "JOIN shop.DimCustomer AS c ON c.CustomerKey = f.CustomerKey",
}
_LEADERS = 10


class Grouping(NamedTuple):
    alias: str
    columns: tuple[str, ...]
    ranked: bool = False
    """Whether only the largest groups are wanted, largest first. Time keeps its own order."""


MEASURES = {
    "Revenue": "SUM(f.Amount)",
    "Units": "SUM(f.Quantity)",
    "Orders": "COUNT(DISTINCT f.OrderNumber)",
    "Customers": "COUNT(DISTINCT f.CustomerKey)",
}
GROUPINGS = {
    "Category": Grouping("i", ("Category",)),
    "Year": Grouping("d", ("CalendarYear",)),
    "Month": Grouping("d", ("CalendarYear", "MonthNumber")),
    "Top items": Grouping("i", ("ItemName",), ranked=True),
    # Not by name, which two customers can share.
    "Top customers": Grouping("c", ("Email",), ranked=True),
}
YEARS_SQL = "SELECT DISTINCT CalendarYear FROM shop.DimDate ORDER BY CalendarYear"
CATEGORIES_SQL = "SELECT DISTINCT Category FROM shop.DimItem WHERE Category IS NOT NULL ORDER BY Category"


@dataclass(frozen=True)
class Breakdown:
    """One measure by one grouping. A year or category of None means all of them."""

    measure: str
    by: str
    year: int | None = None
    category: str | None = None

    @property
    def sql(self) -> str:
        """Written as a person would write it, with only the joins that it needs. The measure comes last."""
        grouping, filters = GROUPINGS[self.by], self._filters()
        columns = ", ".join(f"{grouping.alias}.{column}" for column in grouping.columns)
        if grouping.alias == "d":
            return self._over_time(columns, filters)
        top = f"TOP ({_LEADERS}) " if grouping.ranked else ""
        largest_first = f"{self.measure} DESC, " if grouping.ranked else ""
        lines = [
            f"SELECT {top}{columns}, {MEASURES[self.measure]} AS {self.measure}",
            "FROM shop.FactSales AS f",
            *(join for alias, join in _JOINS.items() if alias in {grouping.alias, *filters}),
            *([f"WHERE {' AND '.join(filters.values())}"] if filters else []),
            f"GROUP BY {columns}",
            f"ORDER BY {largest_first}{columns};",
        ]
        return "\n".join(lines)

    def _over_time(self, columns: str, filters: dict[str, str]) -> str:
        """It starts from the calendar, so that a period with no sales is a zero and not a missing row."""
        total = MEASURES[self.measure]
        total = total if total.startswith("COUNT") else f"COALESCE({total}, 0)"
        lines = [
            f"SELECT {columns}, {total} AS {self.measure}",
            "FROM shop.DimDate AS d",
            "LEFT JOIN shop.FactSales AS f ON f.DateKey = d.DateKey",
        ]
        if "i" in filters:
            items = f"SELECT i.ItemKey FROM shop.DimItem AS i WHERE {filters['i']}"
            lines.append(f"    AND f.ItemKey IN ({items})")
        if "d" in filters:
            lines.append(f"WHERE {filters['d']}")
        return "\n".join([*lines, f"GROUP BY {columns}", f"ORDER BY {columns};"])

    def _filters(self) -> dict[str, str]:
        """Conditions, by the alias of the dimension that each one needs."""
        filters = {}
        if self.year is not None:
            filters["d"] = f"d.CalendarYear = {self.year:d}"
        if self.category is not None:
            filters["i"] = f"i.Category = {literal(self.category)}"
        return filters
