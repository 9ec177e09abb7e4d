"""Picks the module for a command line. Each has `main(arguments) -> exit code`."""

import sys
from importlib import import_module

from agent_server.errors import UsageError

_SUBCOMMANDS = ("acp", "mcp", "run", "compress", "hook", "stats")


def dispatch(arguments: list[str]) -> int:
    name, rest = (
        (arguments[0], arguments[1:]) if arguments and arguments[0] in _SUBCOMMANDS else ("server", arguments)
    )
    try:
        code: int = import_module(f"agent_server.cli.{name}").main(rest)
    except UsageError as error:
        print(f"agent-server: {error}", file=sys.stderr)
        return 2
    return code
