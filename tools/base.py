"""What every tool is made of: its declaration, the access that a call needs, and the code that runs it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from enum import Enum, auto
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


class ToolKind(Enum):
    """What a tool does. Permission rules and frontends go by this, and not by lists of names."""

    READ = auto()
    SEARCH = auto()
    EDIT = auto()
    COMMAND = auto()
    JOB_CONTROL = auto()
    SUBAGENT = auto()
    OTHER = auto()


class ReadsPath(Struct, frozen=True):
    path: Path
    """Absolute, with its symlinks left as the call gave them."""


class WritesPath(Struct, frozen=True):
    path: Path
    """Absolute, with its symlinks left as the call gave them."""


class RunsCommand(Struct, frozen=True):
    command: str
    outside_sandbox: bool = False
    is_input: bool = False
    """Whether `command` is text for the stdin of a job that is running."""
    network: bool = False
    """Whether it would have the host's network in the sandbox."""


class Harmless(Struct, frozen=True):
    """Touches only what the session already owns."""


class Unknown(Struct, frozen=True):
    """May do anything."""


Access = ReadsPath | WritesPath | RunsCommand | Harmless | Unknown


@dataclass(frozen=True)
class ToolDeclaration(Generic[InputT]):
    """All that is known of a tool before a session exists."""

    name: str
    description: str
    input_type: type[InputT]
    _: KW_ONLY
    kind: ToolKind = ToolKind.OTHER
    aliases: tuple[str, ...] = ()
    """Other names that rules, hooks and options may use for it."""
    parallel: bool = False
    """Whether calls may run beside other such calls of the same turn."""
    unlisted: tuple[str, ...] = ()
    """Arguments that are accepted, but left out of the schema to save tokens."""
    given_schema: dict[str, Any] | None = None

    def implemented(
        self,
        run: Callable[[InputT, ToolContext], Awaitable[ToolResult]],
        access: Callable[[InputT, ToolContext], Access],
    ) -> "Tool[InputT]":
        declared = {field.name: getattr(self, field.name) for field in fields(ToolDeclaration)}
        return Tool(**declared, run=run, access=access)

    def parse(self, arguments: object) -> InputT:
        try:
            return msgspec.convert(arguments, self.input_type, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(f"Invalid input for {self.name}: {error}") from error

    @cached_property
    def schema(self) -> dict[str, Any]:
        if self.given_schema is not None:
            return self.given_schema
        whole = msgspec.json.schema(self.input_type)
        schema = _lean(whole, whole["$defs"])
        for name in self.unlisted:
            del schema["properties"][name]
        return schema


@dataclass(frozen=True)
class Tool(ToolDeclaration[InputT]):
    run: Callable[[InputT, ToolContext], Awaitable[ToolResult]]
    access: Callable[[InputT, ToolContext], Access]
    """What a call would touch, for the permission check."""


def _lean(schema: dict[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    """Writes references out. Every request pays for a schema, so titles, defaults, bounds and nulls go."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    merged = schema | (choices[0] if choices else {})
    if "$ref" in merged:
        definition = definitions[merged["$ref"].rpartition("/")[2]]
        # A definition's description is its class's docstring, which is not written for a model.
        merged |= {key: value for key, value in definition.items() if key != "description"}
    lean: dict[str, Any] = {"type": "string"}
    lean |= {key: merged[key] for key in ("type", "enum", "description") if key in merged}
    if "items" in merged:
        lean["items"] = _lean(merged["items"], definitions)
    if "properties" in merged:
        lean["properties"] = {name: _lean(field, definitions) for name, field in merged["properties"].items()}
        lean["required"] = merged["required"]
    return lean
