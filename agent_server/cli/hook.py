"""`agent-server hook`. It starts for every command, so a plain call does without argparse."""

import json
import os
import sys
from functools import partial
from typing import TYPE_CHECKING

from agent_server.cli.common.output import print_out
from agent_server.errors import UsageError
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.hook import answer_event, report_no_change

if TYPE_CHECKING:
    from argparse import Namespace

    from agent_server.savings.host_session import HostSession

_MAX_EVENT_BYTES = 32 << 20  # A judgement.
# The command lines that are read without argparse, and the host that each names.
_PLAIN_CALLS: dict[tuple[str, ...], str] = {("--host", name): name for name in HOST_NAMES}
_PLAIN_CALLS[()] = "claude"

_DESCRIPTION = """Another agent's after-tool hook: reads one event on stdin, and compresses a shell result.
On any problem it changes nothing and exits 0. `agent-server init` sets it up."""


def main(words: list[str]) -> int:
    try:
        if os.isatty(0) or "--print-settings" in words:
            _print_settings(_parse(words))
        else:
            _answer(words)
    except Exception as error:  # The host takes some exit codes for a verdict on the command.
        report_no_change(error)
    return 0


def _answer(words: list[str]) -> None:
    host = host_named(_PLAIN_CALLS.get(tuple(words)) or _parse(words).host)
    event = json.loads(sys.stdin.buffer.read(_MAX_EVENT_BYTES))
    if not isinstance(event, dict):
        raise UsageError("a hook event must be one JSON object")
    if answer := answer_event(host, event, partial(_open_session, words)):
        print_out(json.dumps(answer))


def _open_session(words: list[str], session: str) -> "HostSession":
    from agent_server.savings.host_session import HostSession
    from agent_server.settings import load_settings

    if tuple(words) in _PLAIN_CALLS:
        return HostSession(session, load_settings(None), None)
    from agent_server.cli.common.parser import settings_from

    arguments = _parse(words)
    return HostSession(session, settings_from(arguments), arguments.config)


def _parse(words: list[str]) -> "Namespace":
    from agent_server.cli.common.parser import Parser

    parser = Parser("hook", _DESCRIPTION)
    parser.add_argument("--host", type=str.lower, choices=HOST_NAMES, default="claude", help="default claude")
    parser.add_argument("--print-settings", action="store_true", help="print what `init` would add")
    return parser.parse_args(words)


def _print_settings(arguments: "Namespace") -> None:
    from agent_server.hosts.setup import HookSetup

    setup = HookSetup(host_named(arguments.host), arguments.config, arguments.eco)
    print_out(setup.added_to("").rstrip())
