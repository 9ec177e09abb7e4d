"""Which MCP servers to use, from `--mcp-config` or the settings."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

_HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamablehttp")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")  # ${TOKEN}, ${HOST:-localhost}
# Every tool is always loaded, no call moves to the background, and nothing in this file grants a permission.
_FIELDS_WITHOUT_EFFECT = {
    "alwaysAllow",
    "alwaysLoad",
    "autoApprove",
    "description",
    "disableAutoBackground",
    "disabled",
    "enabled",
    "tools",
}
# Claude's `timeout` is in milliseconds, and it ignores less than this. Such a number can only mean seconds.
_LEAST_MILLISECONDS = 1000


class McpServerConfig(Struct, frozen=True, forbid_unknown_fields=True):
    type: str = ""
    """If it is empty, a server with a `url` is "http" and any other is "stdio"."""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0)] = 600
    """Seconds that one tool call may take."""
    name: str = ""
    """The SDK sends an in-process server's own name. The server goes by its key all the same."""
    url: str = ""
    headers: dict[str, str] = {}
    expand_variables: bool = True

    def __post_init__(self) -> None:
        kind = self.type.lower() or ("http" if self.url else "stdio")
        if kind == "stdio" and (not self.command or self.url or self.headers):
            raise ValueError("a stdio server needs a `command`, and has no `url` or `headers`")
        if kind in _HTTP_TYPES and (not self.url or self.command or self.args or self.env):
            raise ValueError("an http server needs a `url`, and has no `command`, `args` or `env`")
        if kind not in ("stdio", *_HTTP_TYPES) and self.type != "sdk":
            raise ValueError(f'type "{self.type}" is not supported, only "stdio", "http" and "sdk"')

    def expanded(self, environment: Mapping[str, str]) -> "McpServerConfig":
        """Return a copy with `${NAME}` and `${NAME:-default}` filled in. Raises ValueError if unset."""

        def value_of(variable: re.Match[str]) -> str:
            name, default = variable.groups()
            if default is None and name not in environment:
                raise ValueError(f"needs the variable {name}, which is not set or is a model credential")
            return environment.get(name) or default or ""

        if not self.expand_variables:
            return self
        fill = partial(_VARIABLE.sub, value_of)
        return replace(
            self,
            command=fill(self.command),
            args=tuple(map(fill, self.args)),
            env={name: fill(value) for name, value in self.env.items()},
            url=fill(self.url),
            headers={name: fill(value) for name, value in self.headers.items()},
        )


class _ToolPolicy(Struct):
    name: str
    permission_policy: str = "always_allow"
    org_max_permission: str = "allow"


class _File(Struct, rename="camel"):
    mcp_servers: dict[str, Any]


def load_mcp_config(json_or_path: str) -> dict[str, McpServerConfig]:
    """Return the servers of `{"mcpServers": {NAME: {...}}}`, given as JSON or as a file's path."""
    inline = json_or_path.lstrip().startswith(("{", "["))
    source = "MCP config" if inline else f"MCP config {json_or_path}"
    try:
        text = json_or_path if inline else Path(os.path.expanduser(json_or_path)).read_text("utf-8-sig")
        entries = msgspec.json.decode(text, type=_File).mcp_servers
    except OSError as error:
        raise ValueError(f"{source}: {error.strerror}") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from error
    return servers_from(entries)


def servers_from(entries: Mapping[str, Any]) -> dict[str, McpServerConfig]:
    """Return the servers of an `mcpServers` table in Claude's format. Raises ValueError for a bad one."""
    servers = {}
    for name, entry in entries.items():
        try:
            fields = msgspec.convert(entry, dict[str, Any])
            if fields.get("enabled", True) and not fields.get("disabled"):
                servers[name] = _parse_server(fields)
        except (ValueError, msgspec.ValidationError) as error:
            raise ValueError(f'MCP server "{name}": {error}') from error
    return servers


def _parse_server(fields: dict[str, Any]) -> McpServerConfig:
    for policy in msgspec.convert(fields.get("tools") or [], list[_ToolPolicy]):
        if policy.permission_policy != "always_allow" or policy.org_max_permission != "allow":
            raise ValueError(f"the policy for {policy.name!r} in `tools` is not supported; use a deny rule")
    own_fields = {}
    for name, value in fields.items():
        if value is not None and name not in _FIELDS_WITHOUT_EFFECT:
            own_fields[name] = _with_items_as_text(value)
    config = msgspec.convert(own_fields, McpServerConfig)
    if config.timeout >= _LEAST_MILLISECONDS:
        return replace(config, timeout=config.timeout / 1000)
    return config


def _with_items_as_text(value: object) -> object:
    """Return a list or table with its numbers and switches as text: people write `"PORT": 3000`."""

    def as_text(item: object) -> object:
        return msgspec.json.encode(item).decode() if isinstance(item, int | float) else item

    if isinstance(value, list):
        return [as_text(item) for item in value]
    if isinstance(value, dict):
        return {name: as_text(item) for name, item in value.items()}
    return value
