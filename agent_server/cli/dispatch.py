"""Picks the module for a command line. Each has `main(arguments) -> exit code`."""

import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

from agent_server.errors import UsageError

_SUBCOMMANDS = ("acp", "mcp", "run", "compress", "hook", "init", "estimate", "stats", "sessions")
# These start for each of an agent's shell commands, so they skip garbage collection and Python's shutdown.
# They must therefore close their own files, and leave no threads or `atexit` handlers.
_ONE_SHOT = ("run", "compress", "hook")


def dispatch(arguments: list[str]) -> int:
    name, rest = "server", arguments
    if arguments and arguments[0] in _SUBCOMMANDS:
        name, *rest = arguments
    # Collecting garbage while importing, and again on exit, would be a quarter of a short run.
    gc.disable()
    command = import_module(f"agent_server.cli.{name}")
    gc.freeze()
    if name not in _ONE_SHOT:
        gc.enable()
    try:
        code: int = command.main(rest)
    except UsageError as error:
        print(f"agent-server: {error}", file=sys.stderr)
        return 2
    finally:
        gc.freeze()
    if name in _ONE_SHOT:
        _exit_at_once(code)
    return code


def _exit_at_once(code: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if stream:  # None if the process was started with it closed.
            stream.flush()
    os._exit(code)
