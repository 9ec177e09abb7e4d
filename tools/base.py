"""What every tool is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from tools.context import ToolContext
from tools.result import ToolResult as ToolResult

InputT = TypeVar("InputT")


class ToolError(Exception):
    """The call failed. The message is for the model: it names the cause and, if there is one, the way out."""


class ReadsPath(Struct, frozen=True):
    path: Path


class WritesPath(Struct, frozen=True):
    path: Path


class RunsCommand(Struct, frozen=True):
    command: str


class Harmless(Struct, frozen=True):
    """Touches only what the session already owns."""


class Unknown(Struct, frozen=True):
    """May do anything."""


Access = ReadsPath | WritesPath | RunsCommand | Harmless | Unknown


@dataclass(frozen=True)
class Tool(Generic[InputT]):
    name: str
    description: str
    input_type: type[InputT]
    run: Callable[[InputT, ToolContext], Awaitable[ToolResult]]
    access: Callable[[InputT, ToolContext], Access]
    """What a call would touch, for the permission check."""
    parallel: bool = False
    """Whether calls may run beside other such calls of the same turn."""
    given_schema: dict[str, Any] | None = None

    def parse(self, arguments: object) -> InputT:
        try:
            return msgspec.convert(arguments, self.input_type, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(f"Invalid input for {self.name}: {error}") from error

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Every request pays for the schema, so it leaves out titles, defaults, bounds and nulls."""
        if self.given_schema is not None:
            return self.given_schema
        (whole,) = msgspec.json.schema(self.input_type)["$defs"].values()
        properties = {name: _lean(field) for name, field in whole["properties"].items()}
        return {"type": "object", "properties": properties, "required": whole["required"]}


def _lean(field: dict[str, Any]) -> dict[str, Any]:
    merged = field | field.get("anyOf", [{}])[0]
    lean = {key: merged[key] for key in ("type", "enum", "items", "description") if key in merged}
    return {"type": "string"} | lean
