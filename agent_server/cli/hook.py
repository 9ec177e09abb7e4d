"""`agent-server hook`. Most results are small, so nothing slow is imported until one is not."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_server.cli.common.output import print_out
from agent_server.storage.backlog import Backlog
from eco.text import SMALL_CHARACTERS
from protocol import hook

if TYPE_CHECKING:
    from argparse import Namespace

    from agent_server.settings import Settings

MAX_EVENT_BYTES = 32 << 20

_DESCRIPTION = """A Claude Code hook: reads one event on stdin, and compresses a Bash result.
On any problem it changes nothing and exits 0."""


def main(words: list[str]) -> int:
    try:
        if os.isatty(0) or {"--print-settings", "--help", "-h"} & set(words):
            _print_settings(_parse(words))
        else:
            _handle(sys.stdin.buffer.read(MAX_EVENT_BYTES), words)
    except Exception as error:  # The host takes some exit codes for a verdict on the command.
        with suppress(OSError):
            os.write(2, f"agent-server hook changed nothing: {error}\n".encode(errors="replace"))
    return 0


def _handle(data: bytes, words: list[str]) -> None:
    match event := hook.read_event(data):
        case hook.Finished() if len(event.stdout) + len(event.stderr) >= SMALL_CHARACTERS:
            _compress(event, words)
        case hook.Finished() if event.speaker.session:
            Backlog(*event.speaker).add(event.command, event.stdout + event.stderr)
        case hook.Untouchable() if event.speaker.session:
            Backlog(*event.speaker).add(event.command, event.text)
        case hook.Compacting() if event.speaker.session:
            from agent_server.savings.external import HostSession

            HostSession(event.speaker.session).forget()


def _compress(event: hook.Finished, words: list[str]) -> None:
    from agent_server.savings.external import FinishedCommand, HostSession, compress_alone
    from agent_server.storage.folders import expire_sessions
    from agent_server.storage.ledger import append_entry
    from eco.state import EcoState
    from tools.bash.result import Printed

    settings, (session, agent) = _settings(words), event.speaker
    state = EcoState(settings.eco, append_entry)
    printed = Printed(event.stdout.encode(), event.stderr.encode())
    ran = FinishedCommand(event.command, event.exit_code, printed, Path(event.cwd))
    result = HostSession(session).compress(state, ran, agent) if session else compress_alone(state, ran)
    if result.eco:
        print_out(hook.replacement(event, result.eco.content))
    expire_sessions(settings.sessions.keep_days)


def _settings(words: list[str]) -> "Settings":
    if not words:
        from agent_server.settings import load_settings

        return load_settings(None)
    from agent_server.cli.common.parser import settings_from

    return settings_from(_parse(words))


def _parse(words: list[str]) -> "Namespace":
    from agent_server.cli.common.parser import Parser

    parser = Parser("hook", _DESCRIPTION)
    parser.add_argument(
        "--print-settings", action="store_true", help="print what to add to ~/.claude/settings.json"
    )
    return parser.parse_args(words)


def _print_settings(arguments: "Namespace") -> None:
    """With full paths, as the host's PATH and folder may differ from these."""
    from agent_server.settings import settings_path

    program = os.path.abspath(sys.argv[0])
    command = [sys.executable, "-P", "-m", "agent_server"] if program.endswith(".py") else [program]
    config = ["--config", str(settings_path(arguments.config))] if arguments.config else []
    eco = ["--eco", arguments.eco] if arguments.eco else []
    print_out(hook.settings_snippet(shlex.join([*command, "hook", *config, *eco])))
