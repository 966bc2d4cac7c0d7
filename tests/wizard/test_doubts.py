"""The wizards doubt what load_file doubts, and name their own controls."""

from dataclasses import replace

import pytest

from labutils import LabError
from labutils.wizard.file_format import detect
from labutils.wizard.profiling import profile_file


@pytest.fixture
def profiled(synapse):
    def profiled(content, **settings):
        synapse.lake.write("files/a.csv", content)
        file = synapse.lake.file("files/a.csv")
        return profile_file(synapse, file, replace(detect(file), **settings))

    return profiled


def test_totals_are_loaded_only_if_asked(profiled):
    for last in ("Total;9;37,5", ";;37,5"):
        content = f"Item;Qty;Amount\nPen;2;10\nInk;3;20\nPad;4;7,5\n{last}\n"
        with pytest.raises(LabError, match=r"(?s)line 5.*totals.*Load totals"):
            profiled(content)
        assert profiled(content, keeps_totals=True).rows == 4
    assert profiled("Item,Qty\nPen,2\nTotal Care,5\n").rows == 2


def test_units_a_repeated_header_and_the_total_of_a_long_file_are_not_data(profiled):
    long = "".join(f"x,{n % 7},1\n" for n in range(3000))
    for rows, cause in [
        (",kg,EUR\nPen,2,10\n", "line 2.*units"),
        (f"{long}Item,Qty,Amount\n{long}", "line 3002.*the header again"),
        (f"{long},,3000\n", "line 3002.*totals"),
    ]:
        with pytest.raises(LabError, match=cause):
            profiled(f"Item,Qty,Amount\n{rows}")


def test_a_header_in_doubt_is_asked_about(profiled):
    content = "Ann,Leeds\nBob,York\n"
    with pytest.raises(LabError, match="set Header to Yes if it has the names, or First row to 1"):
        profiled(content)
    assert (profiled(content, first_row=1).rows, profiled(content, has_header=True).rows) == (2, 1)
    assert [field.label for field in profiled("Store,1,2,3\nA,100,200,300\n").fields] == [
        "Store",
        "1",
        "2",
        "3",
    ]


def test_what_copy_would_change_stays_text(profiled):
    found = profiled("Born;Ip;Price\n25/03/45;192.168.100.101;24,50 €\n")
    assert all(field.column.type.is_text for field in found.fields)
    assert any('"25/03/45" on line 2 gives no century' in note for note in found.notes)


def test_other_kinds_of_file_are_named(profiled, xlsx):
    for content, cause in [
        ('{"data": [{"a": 1}]}', "is JSON"),
        ("<table><tr><td>1</td></tr></table>", "is HTML"),
        (xlsx(S=[["a"], [1]]), "is Excel"),
        ("Id;City\n1;Москва\n".encode("cp1251"), "probably Windows-1251"),
    ]:
        with pytest.raises(LabError, match=cause):
            profiled(content)
