import json
from decimal import Decimal

import pytest

from labutils.loading.formats.json_text import json_field
from labutils.storage.sqltext import string


@pytest.mark.parametrize(
    "written",
    [
        "12345678901234567.89",
        "-0.10",
        "123456789012345678901234567890",
        "1.2345678901234567890123e5",
        "1e999",
        '[1.10,-2,0.10000000000000000001,"3.50","",true,null]',
        r'{"1.5":{"q\"1.50":2.50},"\\":[]}',
    ],
)
def test_a_value_keeps_its_text(synapse, written):
    document = string(f'{{"1.50": "a \\" 2.50", "a/b": [0.5, {written}]}}')
    assert synapse.store.connection.value(f"SELECT {json_field(document, ['a/b', '1']).sql}") == written


def test_other_values_keep_their_meaning(synapse):
    document = string(json.dumps({"text": '1.50 "x"', "null": None})[:-1] + ', "float": 1.5E7}')
    fields = (json_field(document, [key]).sql for key in ("text", "null", "absent", "float"))
    [(*others, number)] = synapse.store.connection.rows(f"SELECT {', '.join(fields)}")
    assert others == ['1.50 "x"', None, None]
    assert (Decimal(number), "e" in number.lower()) == (15_000_000, False)  # DECIMAL takes no exponent


def test_openrowset_reads_every_digit(fabric):
    fabric.lake.write("data/a.jsonl", '{"n": 12345678901234567.89}\n')
    query = "SELECT * FROM OPENROWSET(BULK 'https://any.dfs.core.windows.net/data/a.jsonl')"
    for columns in ("", " WITH (n DECIMAL(38,2))"):
        assert fabric.sql(query + columns).rows == [(Decimal("12345678901234567.89"),)]
