"""`agent-server run`."""

import argparse
import shlex
from contextlib import suppress

from agent_server.cli.common.parser import Parser, settings_from, valid_text
from agent_server.cli.common.results import add_result_options, show, show_compressed
from agent_server.errors import UsageError
from agent_server.providers.credentials import child_environment
from agent_server.savings.external import FinishedCommand, external_context, working_folder
from agent_server.savings.host_session import anonymous_folder
from agent_server.storage.backlog import Backlog
from eco import EcoState
from tools.bash.blocking import run_blocking
from tools.bash.result import finished, stopped

_USAGE = "agent-server run [OPTIONS] -- PROGRAM ARG...\n       agent-server run [OPTIONS] -c 'SHELL TEXT'"


def main(words: list[str]) -> int:
    parser = Parser(
        "run",
        "Run a command with no terminal, print what a model would be shown, and exit with its code.",
        _USAGE,
    )
    parser.add_argument("-c", dest="text", metavar="TEXT", help="shell text for bash")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add_result_options(parser)
    arguments = parser.parse_args(words)
    program = arguments.program
    if program[:1] == ["--"]:
        program = program[1:]
    has_text = arguments.text is not None
    if bool(program) == has_text:
        parser.error("give either -- PROGRAM ARG... or -c TEXT")
    command = _as_shell_text(program) if program else arguments.text
    settings, cwd = settings_from(arguments), working_folder()
    try:
        exit_code, printed, stopped_by = run_blocking(command, cwd, child_environment())
    except OSError as error:
        raise UsageError(f"Could not start bash: {error}") from None
    command = valid_text(command)
    if stopped_by:
        context = external_context(EcoState(settings.eco), anonymous_folder(), cwd)
        result = finished(command, exit_code, printed, context, stopped("Interrupted"))
        if arguments.session:
            with suppress(OSError):
                Backlog(arguments.session).add(command, result.body)
        show(result)
        return 128 + stopped_by
    show_compressed(arguments, settings, FinishedCommand(command, exit_code, printed, cwd))
    return exit_code


def _as_shell_text(program: list[str]) -> str:
    """Join a program and its arguments into shell text.

    The first word is always quoted, so that `A=1` or `if` is a program's name like any other.
    """
    name, *arguments = map(shlex.quote, program)
    if not name.startswith("'"):
        name = f"'{name}'"
    return " ".join([name, *arguments])
