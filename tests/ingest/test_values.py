"""A guessed type or encoding never changes a value."""

from datetime import date
from decimal import Decimal

import pytest


def column(*values):
    return "Id;Value\n" + "".join(f"{n};{value}\n" for n, value in enumerate(values, 1))


def values(loaded):
    return [value for _, value in loaded[1]]


def test_amounts_and_percentages_are_numbers(load):
    for written, expected in [
        (["24,50 €", "1.250,00\N{NO-BREAK SPACE}€"], ["24.5", "1250"]),
        (["$1,200.50", "-$5", "$-6", "($7.25)", "8"], ["1200.5", "-5", "-6", "-7.25", "8"]),
        (["CHF 1'200.50", "CHF 3"], ["1200.5", "3"]),
        (["R$ 0,75", "R$ 12"], ["0.75", "12"]),
        (["15%", "7.25 %", "-0.5%", "100%", "0"], ["0.15", "0.0725", "-0.005", "1", "0"]),
        (["12,5%", "1.250%"], ["0.125", "12.5"]),
    ]:
        assert values(load(column(*written))) == list(map(Decimal, expected)), written


def test_what_only_resembles_a_number_is_kept_as_it_is_written(load):
    for written in [
        ["$5", "€5"],
        ["5%", "7"],
        ["$5%", "5€50", "USD100"],
        ["192.168.100.101"],
        ["192.168.100.101", "10.0.0.1"],
        ["192.168.100.101", "192.168.100.102", "192.168.100"],
        ["1e-7", "12345678901234567890.12"],
    ]:
        assert values(load(column(*written))) == written
    assert values(load(column("192.168.100.101", "1.500.000.000"))) == [192_168_100_101, 1_500_000_000]


def test_an_amount_in_doubt_is_refused_like_any_number(refusal):
    assert "decimal=" in refusal(column("1.250 €"))


def test_the_century_is_asked_for_where_a_date_would_be_in_the_future(load, refusal):
    born = column("25/03/05", "25/03/45", "25/03/2045")
    assert 'the date "25/03/45" on line 3' in refusal(born)
    assert "year_cutoff=2025" in refusal(born)
    assert values(load(born, year_cutoff=2025)) == [date(year, 3, 25) for year in (2005, 1945, 2045)]
    assert values(load(column("25 Mar 60"), year_cutoff=2075)) == [date(2060, 3, 25)]
    assert values(load(column("25/03/99", "25/03/2045"))) == [date(1999, 3, 25), date(2045, 3, 25)]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Москва"]),
        ("cp1250", ["Łódź"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Přerov"]),
        ("cp1252", ["Besançon", "Hélène", "£5"]),
        ("cp1252", ["£0.50 a mile"]),
        ("cp1252", ["Café", "£5"]),
        ("cp1252", ["Zoë"]),
        ("cp1252", ["20 °C", "3 m³"]),
        ("cp1252", ["Kjær", "Videbæk"]),
        ("cp1250", ["Kodrič", "Šmid", "Primožič"]),
        ("cp1257", ["Šiauliai", "Panevėžys", "Klaipėda"]),
        ("cp1254", ["Eskişehir", "Muğla", "İzmir", "Şanlıurfa", "Diyarbakır"]),  # noqa: RUF001
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp932", ["東京", "大阪", "さっぽろ"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_code_page_is_found_however_far_down_its_letters_are(load, encoding, names):
    for above in (0, 20_000):
        assert values(load(column(*["Leeds"] * above, *names).encode(encoding)))[above:] == names


@pytest.mark.parametrize("name", ["Bøe", "Cauã"])
def test_an_encoding_in_doubt_is_refused_with_both_readings(load, refusal, name):
    content = f"Id;Name\r\n1;Ann\r\n2;{name}\r\n".encode("cp1252")
    assert all(part in refusal(content) for part in ("line 3", name, 'encoding="cp1252"'))
    assert load(content, encoding="cp1252")[1][1] == (2, name)


def test_a_file_of_two_encodings_is_refused_at_the_line(refusal):
    for rows in (1, 20_000):
        for first, second in (("cp1252", "utf-8"), ("utf-8", "cp1252")):
            content = column(*["Müller"] * rows).encode(first) + "Köln\r\n".encode(second)
            line = 2 if (first, rows) == ("utf-8", 1) else rows + 2
            assert f"line {line}: " in refusal(content)
            assert "encoding=" in refusal(content)
    for name in ("José", "Москва", "서울"):
        content = "City;Name\nKöln;Müller\nDüsseldorf;".encode("cp1252") + name.encode()
        assert f'line 3: "{name}" is UTF-8' in refusal(content)
