"""The options that set up an agent, whichever frontend drives it."""

import argparse
import math
import os
from contextlib import suppress
from pathlib import Path

from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.cli.common.parser import Parser, add_rules, positive, settings_from, valid_text
from agent_server.errors import UsageError
from agent_server.mcp_settings import McpServerConfig, load_mcp_config
from agent_server.permissions.confinement import settle_killed_sessions
from agent_server.permissions.rules import split_rules
from agent_server.providers.endpoint import VENDORS, resolve_endpoint
from agent_server.settings import settings_path, spelled_as
from protocol.commands import Allow, Mode
from tools.builtin import DECLARATIONS, declaration_of


def add_agent_options(parser: Parser) -> None:
    model = parser.add_argument_group("model").add_argument
    model("--provider", type=str.lower, choices=list(VENDORS), help="default: the one whose API key is set")
    model("--model", metavar="NAME")
    model("--base-url", metavar="URL", help="for a proxy or a local model")
    model("--max-turns", type=positive, metavar="N", help="the most model requests for one prompt")
    model("--max-budget-usd", type=_dollars, metavar="USD", help="make no further request once this is spent")
    model("--thinking", choices=("adaptive", "disabled"))
    model("--max-thinking-tokens", type=int, metavar="N")
    model("--effort", metavar="LEVEL")
    model("--system-prompt", type=valid_text, default="", metavar="TEXT", help="in place of the built-in one")
    model("--system-prompt-file", type=Path, metavar="FILE")
    model("--append-system-prompt", type=valid_text, default="", metavar="TEXT")
    tools = parser.add_argument_group("tools").add_argument
    tools("--tools", metavar="NAMES", help="offer only these built-in tools")
    tools("--mcp-config", action="append", default=[], metavar="JSON|FILE", help="MCP servers to use")
    tools("--strict-mcp-config", action="store_true", help="leave out the MCP servers of the settings")
    add_permission_options(parser)


def add_permission_options(parser: Parser) -> None:
    add = parser.add_argument_group("permissions").add_argument
    add("--permission-mode", metavar="MODE", help=", ".join(Mode))
    add_rules(add, "allowed", "Edit,Bash(git log:*)")
    add_rules(add, "disallowed", "Read(.env)")
    add("--add-dir", action="append", default=[], metavar="DIR", help="a further working folder")


def runtime_from(arguments: argparse.Namespace) -> Runtime:
    settings = settings_from(arguments)
    endpoint = resolve_endpoint(
        arguments.provider, arguments.base_url, os.environ, settings.model, arguments.model
    )
    runtime = Runtime(settings, settings_path(arguments.config), endpoint)
    runtime.note_model(arguments.model or endpoint.default_model)
    return runtime


def options_from(arguments: argparse.Namespace, runtime: Runtime) -> SessionOptions:
    prompt_file = arguments.system_prompt_file
    model = arguments.model or runtime.endpoint.default_model
    runtime.require_price(model, arguments.max_budget_usd)
    try:
        return SessionOptions(
            cwd=Path.cwd(),
            model=model,
            permissions=permissions_from(arguments, runtime),
            mode_is_given=bool(arguments.permission_mode),
            tools=_tools(arguments.tools),
            mcp_servers=_mcp_servers(arguments, runtime),
            system_prompt=prompt_file.read_text("utf-8-sig") if prompt_file else arguments.system_prompt,
            appended_prompt=arguments.append_system_prompt,
            max_turns=arguments.max_turns,
            max_budget_usd=arguments.max_budget_usd,
            thinking=arguments.thinking or _thinking_budget(arguments.max_thinking_tokens, runtime),
            effort=arguments.effort,
        )
    except (OSError, ValueError) as error:
        raise UsageError(str(error)) from None


def permissions_from(arguments: argparse.Namespace, runtime: Runtime) -> Allow:
    stored = runtime.settings.permissions
    modes = [mode.value for mode in Mode]
    mode = spelled_as(arguments.permission_mode or stored.mode, modes, "--permission-mode cannot be")
    added_folders = [os.path.abspath(os.path.expanduser(folder)) for folder in arguments.add_dir]
    return Allow(
        allow_rules=(*stored.allow, *split_rules(",".join(arguments.allowed))),
        deny_rules=(*stored.deny, *split_rules(",".join(arguments.disallowed))),
        folders=(*stored.folders, *added_folders),
        mode=Mode(mode),
    )


def _dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of dollars, such as 2.50")


def _thinking_budget(tokens: int | None, runtime: Runtime) -> str | int | None:
    if tokens and runtime.endpoint.provider != "anthropic":
        raise UsageError("unsupported option on this provider: --max-thinking-tokens; use --effort")
    return "disabled" if tokens == 0 else tokens


def _tools(listed: str | None) -> tuple[str, ...] | None:
    """Return the built-in tools that --tools names, or None for all of them."""
    if listed is None or listed == "default":
        return None
    known = [tool.name for tool in DECLARATIONS]
    names = []
    for name in split_rules(listed):
        tool = declaration_of(name)
        names.append(tool.name if tool else spelled_as(name, known, "--tools: there is no tool"))
    return tuple(names)


def _mcp_servers(arguments: argparse.Namespace, runtime: Runtime) -> dict[str, McpServerConfig]:
    servers = {} if arguments.strict_mcp_config else dict(runtime.settings.mcp_servers)
    for source in arguments.mcp_config:
        settle_killed_sessions(Path.cwd())  # The file may hold a change that nobody has reviewed.
        servers |= load_mcp_config(source)
    return servers
