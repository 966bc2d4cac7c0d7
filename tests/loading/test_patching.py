"""However a file gets to DuckDB, its rows, faults, notes and places are those of the exact reader."""

from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labutils import LabError
from labutils.loading.formats import lines, patching, plain
from labutils.loading.formats.delimited import DelimitedSource
from labutils.loading.formats.dialect import Dialect, Widths
from labutils.loading.source import ColumnMapping
from labutils.storage.entries import Column
from labutils.storage.types import varchar

MAPPINGS = [ColumnMapping(Column(name, varchar()), n) for n, name in enumerate("ab", 1)]
LINES = st.sampled_from(["a,b", '"a,""b",', ",", '"",é', "\ufeffa,b"]) | st.sampled_from(
    ["", " ", "a", "a,b,c", ",,", ",,c", '5" disk,b', '"a"b,c', 'a,"b', '"a\nb",c', "a\r,b", "a,\0", "a,b\n"]
)
DIALECTS = st.builds(
    Dialect,
    terminator=st.sampled_from([None, "\r\n", "\n"]),
    first_row=st.sampled_from([1, 2]),
    widths=st.sampled_from(Widths),
    null_rows=st.booleans(),
    literal=st.booleans(),
)


def opened(ws, dialect, by_field_number):
    file, session = ws.lake.file("data/f.csv"), ws.session
    return DelimitedSource(file, dialect, MAPPINGS, by_field_number, session.new_draft(), session.progress)


def reading(ws, dialect, by_field_number):
    try:
        source = opened(ws, dialect, by_field_number)
    except LabError as error:
        return str(error)
    rows = ws.store.connection.rows(f"SELECT f1, f2, {source.fault} FROM {source.relation}")
    return rows, source.notes, source.locate(range(1, len(rows) + 1)) if rows else {}


@settings(max_examples=200)
@given(st.lists(LINES, max_size=6), st.booleans(), DIALECTS, st.booleans(), st.integers(1, 40))
@example(["", "", "a,b", ",,c", "", "a"], False, Dialect(first_row=2, widths=Widths.FORGIVE), False, 9)
def test_every_way_in_agrees(synapse, texts, is_ended, dialect, by_field_number, chunk):
    end = dialect.terminator or "\r\n"
    synapse.lake.write("data/f.csv", end.join(["a,b", *texts]) + end * is_ended)
    with patch.object(lines, "_CHUNK", chunk), patch.object(patching, "_LINES_FOR_EACH_ODD_ONE", 1):
        quick = reading(synapse, dialect, by_field_number)
    with patch.object(plain, "has_plain_form", return_value=False):
        assert quick == reading(synapse, dialect, by_field_number)


@pytest.mark.parametrize(
    ("odd", "reader"), [("a,b,c", "read_csv"), ("", "read_csv"), ('a,"b', "read_parquet")]
)
def test_only_a_line_that_may_run_on_sends_the_whole_file_through_python(synapse, odd, reader):
    synapse.lake.write("data/f.csv", "a,b\n" * 50 + f"{odd}\n" + "a,b\n" * 50)
    assert opened(synapse, Dialect(), False).relation.startswith(reader)
