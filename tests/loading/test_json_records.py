import json

from hypothesis import given
from hypothesis import strategies as st

from labutils.loading.formats.json_records import CUT_SHORT, json_records, one_on_each_line

VALUES = st.recursive(st.none() | st.integers() | st.text('a"\\\n]😀'), st.lists, max_leaves=4)
OBJECTS = st.lists(st.dictionaries(st.text("ab}"), VALUES, max_size=3), max_size=5)
LAYOUTS = [json.dumps, lambda rows: json.dumps(rows, indent=1), lambda rows: "\n".join(map(json.dumps, rows))]


@given(OBJECTS, st.sampled_from(LAYOUTS), st.integers(1, 30))
def test_any_layout_gives_its_objects_wherever_the_chunks_end(objects, layout, size):
    text = layout(objects)
    found = list(json_records(text[at : at + size] for at in range(0, len(text), size)))
    assert [(record.members, record.fault) for record in found] == [(each, None) for each in objects]
    assert all(record.text.partition("\n")[0] in text.split("\n")[record.line - 1] for record in found)


def test_a_bad_object_costs_no_other_line_and_both_modes_agree():
    for bad in ('{"a": 2', "7", '{"a": 1, "a": 2}', '{"a": "\\ud800"}', '{"a": 1e99999999999999999999}'):
        lines = ['{"a": 1}', bad, '{"a": 3}']
        for found in (json_records(["\n".join(lines)]), one_on_each_line(enumerate(lines, 1))):
            assert [(r.line, bool(r.fault)) for r in found] == [(1, False), (2, True), (3, False)]


def test_an_array_that_is_never_closed_says_so():
    assert [record.fault for record in json_records(['[{"a": [1]},'])] == [None, CUT_SHORT]
