"""What an adapter says about its host.

A process starts for every hook event, so adapters keep to the standard library: msgspec is slow to import.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

MCP_SERVER = "eco-hook"
MCP_TOOL = "hook"
SCRIPT_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")


class ShellResult(NamedTuple):
    command: str
    shown: str
    """The output as the host shows it to its model, less the host's own lines around it."""
    exit_code: int = 0
    replaceable: bool = True
    whole: str = ""
    """All of the output, if the host shows only a part."""
    stderr_at: int | None = None
    """Where stderr starts, if the host keeps the streams apart."""


class Compacted:
    """The host has replaced its history, so the model no longer has what it was shown."""


class Host(ABC):
    name: str
    title: str
    reach: str
    """The results that its hook can replace, as a noun phrase."""
    next_steps: str
    """What is left for the user to do after `init`, as a list."""

    events: tuple[tuple[str, str], ...] = ()
    """The events to hook in its JSON settings, each with a matcher or an empty string."""
    allows_comments = False
    project_variable = ""
    """The environment variable in which it gives hooks the project's folder."""
    extension = ""
    """For a host that loads code in place of settings: the file here that calls `mcp --hook`."""
    mcp_fields: tuple[str, ...] = ()
    """For a host whose hooks can call an MCP tool: its own fields of an event to pass."""
    adds_mcp_server = ""
    """The host's command that registers an MCP server."""

    room: int | None = None
    """The most bytes of a replacement that it passes on whole."""
    agent_field = "agent_id"
    """The field of an event that tells a session's agents apart."""
    reports_compaction = True

    @property
    @abstractmethod
    def hook_file(self) -> Path: ...

    @property
    @abstractmethod
    def transcript_folders(self) -> list[Path]: ...

    @abstractmethod
    def hook_sources(self, projects: list[Path]) -> Iterator[Path]:
        """Every file from which it may load a hook while it works in one of these folders."""

    @abstractmethod
    def read_event(self, event: Json) -> ShellResult | Compacted | None:
        """Says what a hook event reports. None if it is neither a shell result nor a compaction."""

    def event_from_mcp(self, arguments: Json) -> Json:
        """The event that the arguments of a call to `mcp --hook` stand for."""
        return arguments

    @abstractmethod
    def replacement(self, event: Json, content: str) -> Json:
        """The answer that shows `content` in place of the event's output."""

    @abstractmethod
    def sample_event(self, command: str, output: str) -> Json:
        """An event whose output can be replaced, to check the hook with."""


def folder_from(variable: str, default: str) -> Path:
    """The folder that an environment variable names, or else `default` in the home folder."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / default)).absolute()


def json_in(path: Path) -> Json:
    """The object in a host's file, or an empty one if there is none to be read."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def text_in(fields: Json, key: str) -> str:
    """A string, or the text of a list of content blocks. Half of a surrogate pair becomes `?`."""
    match fields.get(key):
        case str(text):
            return text.encode(errors="replace").decode()
        case list(blocks):
            return "\n".join(text_in(block, "text") for block in blocks if isinstance(block, dict))
    return ""
