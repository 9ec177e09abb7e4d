import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.hosts.json_text import with_item, without, without_comments

TEXTS = st.text('ab"\\/*{}[],: \né', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
PLACE = ("hooks", "After")


@given(
    st.dictionaries(TEXTS, VALUES, max_size=3),
    st.lists(VALUES, max_size=2),
    st.sampled_from([None, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n", ' // a "note", }\n', " /* ] */\n"]),
)
def test_adding_then_removing_gives_the_same_text(settings, items, indent, line_end):
    settings = ({"hooks": {"After": items}} if items else {}) | settings
    text = json.dumps(settings, indent=indent).replace("\n", line_end) + "\n"
    added = with_item(text, PLACE, {"a": [1]})
    assert json.loads(without_comments(added)) == settings | {"hooks": {"After": [*items, {"a": [1]}]}}
    assert without(added, (*PLACE, len(items))) == text


@given(st.lists(VALUES, min_size=2, max_size=4), st.sampled_from([None, 2]), st.data())
def test_any_item_can_be_removed_and_comments_stay(items, indent, data):
    text = json.dumps({"list": items}, indent=indent).replace("\n", " // note\n")
    index = data.draw(st.integers(0, len(items) - 1))
    assert json.loads(without_comments(without(text, ("list", index)))) == {
        "list": items[:index] + items[index + 1 :]
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\r\n\t"a": 1 // one\r\n}', '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ("{ // none\n}", '{ // none\n  "b": [\n    2\n  ]\n}'),
    ],
)
def test_an_addition_follows_the_layout_around_it(text, expected):
    assert with_item(text, ("b",), 2) == expected
