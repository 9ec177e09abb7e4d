"""Names and schemas as the model APIs need them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agent_server.mcp_client.names import ToolNames
from agent_server.mcp_client.schemas import repaired

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
names = st.text("a._é", max_size=3) | st.text("ab", min_size=55, max_size=70)
keywords = st.sampled_from(
    ["type", "properties", "items", "required", "anyOf", "allOf", "not", "$ref", "$defs", "maxItems", "a"]
)
schemas = st.recursive(
    st.sampled_from([None, True, 1, -1, 0.5, "array", "object", "any", "#/$defs/a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=4),
    max_leaves=6,
)


def object_of(**properties):
    return {"type": "object", "properties": properties}


@given(st.lists(st.tuples(names, names), unique=True))
def test_names_are_valid_unique_and_kept(pairs):
    table = ToolNames()
    found = [table.of(*pair) for pair in pairs]
    assert len(set(found)) == len(pairs)
    assert all(re.fullmatch(r"mcp__[a-zA-Z0-9_-]{1,59}", name) for name in found)
    assert [table.of(*pair) for pair in reversed(pairs)] == found[::-1]


def test_a_sound_schema_is_unchanged():
    fields = object_of(type=TEXT, items={"$ref": "#/$defs/n"}, mode={"enum": [1], "default": {"type": "x"}})
    schema = fields | {"required": ["type"], "additionalProperties": False, "$defs": {"n": NUMBER}}
    assert repaired(schema) == schema


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (None, object_of()),
        ({"properties": {"a": TEXT}, "required": None, "$schema": "draft-07"}, object_of(a=TEXT)),
        (object_of(a={"type": "array"}), object_of(a={"type": "array", "items": {}})),
        (object_of(a={"type": "array", "items": [TEXT]}), object_of(a={"type": "array", "items": {}})),
        (object_of(a=NUMBER | {"required": True, "exclusiveMinimum": True}), object_of(a=NUMBER)),
        (object_of(a={"type": "any"}), object_of(a={})),
        ({"allOf": [object_of(a=TEXT) | {"required": ["a"]}]}, object_of(a=TEXT) | {"required": ["a"]}),
        (
            {"oneOf": [object_of(a=TEXT, b=TEXT) | {"required": ["b"]}, object_of(a=NUMBER)]},
            object_of(a={"anyOf": [TEXT, NUMBER]}, b=TEXT),
        ),
        (
            {"$ref": "#/$defs/x", "$defs": {"x": object_of(a=TEXT)}},
            object_of(a=TEXT) | {"$defs": {"x": object_of(a=TEXT)}},
        ),
        (
            object_of(**{"$top": NUMBER}) | {"additionalProperties": False},
            object_of() | {"description": 'Also takes these properties: {"$top":{"type":"number"}}'},
        ),
    ],
)
def test_repairs(schema, expected):
    assert repaired(schema) == expected


@given(st.dictionaries(keywords, schemas, max_size=4))
def test_any_schema_becomes_a_valid_object_schema(schema):
    result = repaired(schema)
    Draft202012Validator.check_schema(result)
    assert result["type"] == "object"
    assert not result.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
