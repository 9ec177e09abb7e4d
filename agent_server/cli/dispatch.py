"""Picks the module for a command line. Each has `main(arguments) -> exit code`."""

import gc
import sys
from importlib import import_module

from agent_server.errors import UsageError

_SUBCOMMANDS = ("acp", "mcp", "run", "compress", "hook", "init", "estimate", "stats", "sessions")
_SHORT_LIVED = ("compress", "hook")


def dispatch(arguments: list[str]) -> int:
    name, rest = "server", arguments
    if arguments and arguments[0] in _SUBCOMMANDS:
        name, *rest = arguments
    # Collecting garbage while importing, and again on exit, would be a quarter of a short run.
    gc.disable()
    command = import_module(f"agent_server.cli.{name}")
    gc.freeze()
    if name not in _SHORT_LIVED:
        gc.enable()
    try:
        code: int = command.main(rest)
    except UsageError as error:
        print(f"agent-server: {error}", file=sys.stderr)
        return 2
    finally:
        gc.freeze()
    return code
