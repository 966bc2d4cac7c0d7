from itertools import count

import pytest

from labutils.ui.browser import WorkspaceBrowser
from labutils.ui.following import following

AWKWARD = "<b id=x>a'\"]b"


def choose(browser, text):
    browser.lines.value = next(key for label, key in browser.lines.options if text in label)
    browser.keep_up()  # as the kernel does after a click
    return browser.page.value


def labels(browser):
    return [label.strip() for label, _ in browser.lines.options]


@pytest.fixture
def browser(run, shell, sqlserver):
    run("%browse")
    [browser] = following(shell).widgets_on(sqlserver)
    return browser


def test_it_keeps_up_with_later_cells(run, browser):
    run("%%tsql\nCREATE TABLE t (n INT)")
    assert "0 rows" in choose(browser, "t · ")
    run("%%tsql\nINSERT INTO t VALUES (4711)")
    assert "t · 1 row" in labels(browser)
    assert ">4711<" in browser.page.value
    run("%%tsql\nDROP TABLE t")
    assert browser.lines.label.strip() == "dbo"


def test_it_outlasts_its_workspace(run, browser, sqlserver):
    sqlserver.close()
    assert run("pass").stdout == ""
    assert (labels(browser), "this workspace is closed" in browser.page.value) == ([], True)


def test_find_says_when_nothing_matches(run, browser, tmp_path):
    run("%%tsql\nCREATE TABLE Sale (n INT)")
    browser.find.value = "sal"
    assert "No table, view or file" not in browser.page.value
    browser.find.value = "<b>"
    assert "No table, view or file has &quot;&lt;b&gt;&quot;" in browser.page.value
    (tmp_path / "own.csv").touch()
    browser.find.value = "own.csv"
    assert "beside the notebooks" in browser.page.value


def test_a_slow_page_is_not_read_after_each_cell_and_says_so(sqlserver):
    browser = WorkspaceBrowser(sqlserver, clock=count().__next__)
    sqlserver.sql("CREATE TABLE Later (n INT)")
    browser.keep_up()
    assert ("Later" in browser.page.value, "out of date" in browser.warning.value) == (False, True)
    browser.refresh.click()
    browser.keep_up()
    assert ("Later" in browser.page.value, browser.warning.value) == (True, "")


def test_names_and_values_stay_text_on_every_page(sqlserver):
    name = f"[{AWKWARD.replace(']', ']]')}]"
    sqlserver.create_database(AWKWARD)
    sqlserver.sql(f"USE {name}\nGO\nCREATE SCHEMA {name}\nGO\nSELECT '<b id=x>' AS {name} INTO {name}.{name}")
    sqlserver.lake.write("files/a'[b] &lt.csv", AWKWARD)
    browser = WorkspaceBrowser(sqlserver)
    pages = [choose(browser, text) for text in (" · 1 row", "files/", ".csv")]
    assert pages[0].count("&lt;b id=x&gt;") == 5  # the schema, the table, the column twice, and the value
    assert "&amp;lt.csv" in pages[1]
    assert "&lt;b id=x&gt;" in pages[2]
    assert "<b id" not in "".join(pages) + browser._repr_mimebundle_()["text/html"]


def test_no_page_shows_a_secret(synapse):
    synapse.lake.write("files/a.csv", "1\n")
    key = synapse.lake.issue_key()
    synapse.lake.make_private("files")
    synapse.sql(f"""
        CREATE MASTER KEY;
        CREATE DATABASE SCOPED CREDENTIAL c WITH IDENTITY = 'me', SECRET = '{key}';
        CREATE EXTERNAL DATA SOURCE s
            WITH (TYPE = HADOOP, LOCATION = 'abfss://files@a.dfs.core.windows.net', CREDENTIAL = c);
        CREATE EXTERNAL FILE FORMAT f WITH (FORMAT_TYPE = DELIMITEDTEXT);
        CREATE EXTERNAL TABLE e (n INT) WITH (LOCATION = 'a.csv', DATA_SOURCE = s, FILE_FORMAT = f);
    """)
    browser = WorkspaceBrowser(synapse)
    pages = "".join(choose(browser, label) for label in labels(browser))
    assert "over a.csv in the data source s" in pages
    assert key[:12] not in pages
