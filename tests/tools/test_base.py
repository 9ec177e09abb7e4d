from enum import StrEnum

import pytest
from msgspec import Struct

from tools.base import ToolDeclaration
from tools.builtin import declaration_of, subject_of


class State(StrEnum):
    OPEN = "open"


class Step(Struct):
    """Not for the model."""

    text: str
    state: State = State.OPEN


class Plan(Struct):
    steps: list[Step]
    first: Step | None = None
    hidden: int = 0


def test_a_schema_writes_nested_structs_out():
    properties = {"text": {"type": "string"}, "state": {"type": "string", "enum": ["open"]}}
    step = {"type": "object", "properties": properties, "required": ["text"]}
    assert ToolDeclaration("Plan", "", Plan, unlisted=("hidden",)).schema == {
        "type": "object",
        "properties": {
            "steps": {"type": "array", "items": step},
            "first": step,
        },
        "required": ["steps"],
    }


def test_a_tool_is_found_by_any_of_its_names():
    assert [declaration_of(name).name for name in ("Read", "bash", "AGENT")] == ["Read", "Bash", "Task"]
    assert declaration_of("Raed") is None


@pytest.mark.parametrize(
    ("name", "arguments", "subject"),
    [
        ("Edit", {"old_string": "a", "file_path": "f"}, "f"),
        ("Bash", {"description": "List", "command": "ls"}, "ls"),
        ("mcp__web__search", {"limit": 3, "query": "q"}, "q"),
        ("Read", {"file_path": 3}, ""),
    ],
)
def test_the_subject_of_a_call(name, arguments, subject):
    assert subject_of(name, arguments) == subject
