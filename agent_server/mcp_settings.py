"""Which MCP servers to use, from `--mcp-config` or the settings."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct


class McpServerConfig(Struct, frozen=True, forbid_unknown_fields=True):
    type: str = "stdio"
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0)] = 600
    """Seconds that one tool call may take."""
    name: str = ""
    """The SDK sends an in-process server's own name. The server goes by its key all the same."""
    # Known only so that a remote server is refused for being remote, not for these keys.
    url: str = ""
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.type not in ("stdio", "sdk"):
            raise ValueError(f'type "{self.type}" is not supported, only "stdio" and "sdk"')
        if self.url or self.headers:
            raise ValueError('`url` and `headers` are not supported, only "stdio" and "sdk" servers')
        if self.type == "stdio" and not self.command:
            raise ValueError("a stdio server needs a `command`")


class _File(Struct, rename="camel"):
    mcp_servers: dict[str, Any]


def load_mcp_config(json_or_path: str) -> dict[str, McpServerConfig]:
    """Takes `{"mcpServers": {NAME: {...}}}`, or the path of a file that holds it."""
    inline = json_or_path.lstrip().startswith(("{", "["))
    source = "MCP config" if inline else f"MCP config {json_or_path}"
    try:
        text = json_or_path if inline else Path(os.path.expanduser(json_or_path)).read_text("utf-8-sig")
        entries = msgspec.json.decode(text, type=_File).mcp_servers
    except OSError as error:
        raise ValueError(f"{source}: {error.strerror}") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from error
    return {name: _server(name, entry) for name, entry in entries.items()}


def _server(name: str, entry: object) -> McpServerConfig:
    try:
        return msgspec.convert(entry, McpServerConfig)
    except msgspec.ValidationError as error:
        raise ValueError(f'MCP server "{name}": {error}') from error
