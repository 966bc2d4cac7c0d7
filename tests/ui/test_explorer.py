import pytest

from labutils.ui.explorer import SalesExplorer

AWKWARD = r"<b>Kids' $\oops$"


@pytest.fixture
def explorer(fabric):
    fabric.sql(r"""
        CREATE SCHEMA shop;
        GO
        CREATE TABLE shop.DimDate (DateKey INT, CalendarYear INT, MonthNumber INT);
        CREATE TABLE shop.DimItem (ItemKey INT, ItemName VARCHAR(20), Category VARCHAR(20));
        CREATE TABLE shop.FactSales (DateKey INT, ItemKey INT, Quantity INT, Amount DECIMAL(9, 2));
        INSERT INTO shop.DimDate VALUES (1, 2023, 5), (2, 2024, 6);
        INSERT INTO shop.DimItem VALUES (1, 'Dome', 'Tents'), (2, 'Kite', '<b>Kids'' $\oops$');
        INSERT INTO shop.FactSales VALUES (1, 1, 30, 100.25), (2, 1, 47, 200.50), (2, 2, 5, 7.10);
    """)
    return SalesExplorer(fabric)


def test_it_opens_on_revenue_by_category(explorer):
    assert (explorer.year.label, explorer.category.label) == ("All", "All")
    assert "GROUP BY i.Category" in explorer.sql.value
    assert ">300.75<" in explorer.rows.value
    assert bytes(explorer.chart.value).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("menu", "choice", "in_sql", "figure"),
    [
        ("measure", "Units", "SUM(f.Quantity)", "77"),
        ("by", "Month", "d.MonthNumber", "207.60"),
        ("year", 2024, "d.CalendarYear = 2024", "200.50"),
        ("category", AWKWARD, "WHERE i.Category", "7.10"),
    ],
)
def test_a_menu_changes_the_sql_the_rows_and_the_chart(explorer, capsys, menu, choice, in_sql, figure):
    chart = bytes(explorer.chart.value)
    getattr(explorer, menu).value = choice
    assert in_sql in explorer.sql.value
    assert f">{figure}<" in explorer.rows.value
    assert bytes(explorer.chart.value) != chart
    assert capsys.readouterr() == ("", "")


def test_every_month_is_shown_whether_or_not_it_has_sales(explorer, fabric):
    days = ", ".join(f"({100 + month}, 2025, {month})" for month in range(1, 13))
    fabric.sql(f"INSERT INTO shop.DimDate VALUES {days}")
    explorer.by.value = "Month"
    assert explorer.rows.value.count(">0.00<") == 12
    assert ">14 rows<" in explorer.rows.value


def test_text_from_the_tables_stays_text(explorer):
    explorer.category.value = AWKWARD
    for panel in (explorer.sql, explorer.rows):
        assert "&lt;b&gt;Kids" in panel.value
        assert "<b>" not in panel.value


def test_the_chart_is_hidden_while_there_are_no_rows(explorer):
    explorer.category.value, explorer.year.value = AWKWARD, 2023
    assert "0 rows" in explorer.rows.value
    assert explorer.chart.layout.display == "none"
    explorer.year.label = "All"
    assert explorer.chart.layout.display is None


def test_an_error_replaces_the_last_answer(explorer, fabric):
    fabric.sql("DROP TABLE shop.FactSales")
    explorer.measure.value = "Units"
    assert "Msg 208" in explorer.rows.value
    assert explorer.chart.layout.display == "none"


def test_it_shows_as_a_widget_with_text_that_never_changes(explorer):
    shown = explorer._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in shown
    assert shown["text/plain"] == "<Sales explorer: run this cell to use it>"
