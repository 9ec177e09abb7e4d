"""Input schemas that both model APIs accept. One that they refuse would fail every request.

Repairs only loosen a schema. The server still checks the arguments.
"""

import re
from typing import Any

import msgspec

from protocol.jsonrpc import Json

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_COMBINERS = ("allOf", "anyOf", "oneOf")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_LISTS = (*_COMBINERS, "prefixItems")
_SUBSCHEMAS = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TEXTS = ("title", "description", "pattern", "format", "$ref")
# The Python types that each keyword's value may have. `$schema` has none, so it is always dropped.
_VALUE_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_SCHEMA_MAPS, (dict,)),
    **dict.fromkeys((*_SCHEMA_LISTS, "required", "enum", "examples"), (list,)),
    **dict.fromkeys(_SUBSCHEMAS, (dict, bool)),
    **dict.fromkeys(_NUMBERS, (int, float)),
    **dict.fromkeys(_TEXTS, (str,)),
    "$schema": (),
}
_REFUSED_AT_THE_TOP = (*_COMBINERS, "enum", "const", "not", "$ref")
_PROPERTY_NAME = r"[a-zA-Z0-9_.-]{1,64}"


def repaired(given: object) -> Json:
    """Return a tool's schema as one object with properties, the only form that the APIs take at the top.

    {"anyOf": [{"properties": {"id": {}}}, {"properties": {"name": {}}}]} becomes
    {"type": "object", "properties": {"id": {}, "name": {}}}.
    """
    root = _valid(given)
    schema = {key: value for key, value in root.items() if key not in _REFUSED_AT_THE_TOP}
    always = [_resolve_ref(part, root) for part in [root, *root.get("allOf", [])]]
    choices = [_resolve_ref(part, root) for part in root.get("anyOf", []) + root.get("oneOf", [])]
    properties = _merged_properties(always + choices)

    # The Messages API refuses other names, so those are described instead of declared.
    odd = {name: field for name, field in properties.items() if not re.fullmatch(_PROPERTY_NAME, name)}
    if odd:
        note = f"Also takes these properties: {msgspec.json.encode(odd).decode()}"
        schema["description"] = f"{schema.get('description', '')} {note}".lstrip()
        schema.pop("additionalProperties", None)

    schema["type"] = "object"
    schema["properties"] = {name: field for name, field in properties.items() if name not in odd}
    required = [name for part in always for name in part.get("required", [])]
    if required:
        schema["required"] = list(dict.fromkeys(required))
    return schema


def _resolve_ref(schema: Json, root: Json) -> Json:
    """Merge in the definition that a schema's `$ref` names, if it is one of the root's own."""
    match schema.get("$ref", "").split("/"):
        case ["#", "$defs" | "definitions" as place, name]:
            return {**root.get(place, {}).get(name, {}), **schema}
    return schema


def _merged_properties(parts: list[Json]) -> Json:
    """Return the properties of all the parts. One that they declare differently may take either form."""
    forms: dict[str, dict[bytes, Json]] = {}
    for part in parts:
        for name, field in part.get("properties", {}).items():
            forms.setdefault(name, {})[msgspec.json.encode(field)] = field
    merged = {}
    for name, distinct in forms.items():
        fields = list(distinct.values())
        merged[name] = fields[0] if len(fields) == 1 else {"anyOf": fields}
    return merged


def _valid(given: object) -> Json:
    """Return a schema without the keywords that JSON Schema 2020-12 refuses, such as older drafts' forms."""
    if not isinstance(given, dict):
        return {}
    schema = {key: _valid_value(key, value) for key, value in given.items() if _is_well_formed(key, value)}
    if "array" in _listed(schema.get("type")):
        schema.setdefault("items", {})  # Chat completions refuses an array without it.
    return schema


def _is_well_formed(key: str, value: Any) -> bool:
    if key == "type":
        return value != [] and all(name in _TYPES for name in _listed(value))
    if key in _COUNTS:
        return type(value) is int and value >= 0
    if key in _SCHEMA_LISTS and not value:
        return False
    return key not in _VALUE_TYPES or type(value) in _VALUE_TYPES[key]


def _valid_value(key: str, value: Any) -> Any:
    if key in _SCHEMA_MAPS:
        return {name: _valid(field) for name, field in value.items()}
    if key in _SCHEMA_LISTS:
        return [_valid(part) for part in value]
    if key == "required":
        return list(dict.fromkeys(name for name in value if isinstance(name, str)))
    if key in _SUBSCHEMAS and isinstance(value, dict):
        return _valid(value)
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
