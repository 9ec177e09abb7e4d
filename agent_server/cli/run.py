"""`agent-server run`."""

import argparse
import shlex
import signal
from pathlib import Path

import anyio
from msgspec.structs import replace

from agent_server.cli.parser import Parser, settings_from, valid_text
from agent_server.cli.showing import add_showing_options, show, show_compressed
from agent_server.detached import anonymous_folder, detached_context
from agent_server.environment import child_environment
from agent_server.errors import UsageError
from eco.state import EcoState
from tools.base import ToolError
from tools.bash.job import Job
from tools.bash.result import unfinished
from tools.bash.shell import Shell
from tools.context import ToolContext
from tools.reaper import Reaper

_USAGE = "agent-server run [OPTIONS] -- PROGRAM ARG...\n       agent-server run [OPTIONS] -c 'SHELL TEXT'"


def main(words: list[str]) -> int:
    parser = Parser(
        "run",
        "Run a command with no stdin, print what a model would be shown, and exit with its code.",
        _USAGE,
    )
    parser.add_argument("-c", dest="text", metavar="TEXT", help="shell text for bash")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add_showing_options(parser)
    arguments = parser.parse_args(words)
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if bool(program) == (arguments.text is not None):
        parser.error("give either -- PROGRAM ARG... or -c TEXT")
    command = _as_shell_text(program) if program else arguments.text
    settings = settings_from(arguments)
    context = detached_context(EcoState(settings.eco), anonymous_folder(), Path.cwd())
    job, stopped_by = anyio.run(_execute, command, context)
    if stopped_by or job.exit_code is None:
        show(
            replace(
                unfinished(job.take_output(), job.exit_code, context.engine),
                interrupted=True,
                note="Interrupted",
            )
        )
        return 128 + stopped_by
    show_compressed(arguments, settings, valid_text(command), job.exit_code, job.take_output())
    return job.exit_code


def _as_shell_text(program: list[str]) -> str:
    """The first word is always quoted, so that `A=1` or `if` is a program's name like any other."""
    first = shlex.quote(program[0])
    return " ".join([first if first.startswith("'") else f"'{first}'", *map(shlex.quote, program[1:])])


async def _execute(command: str, context: ToolContext) -> tuple[Job, int]:
    """The finished job, and the signal that stopped it or 0."""
    stopped_by, reaper = 0, Reaper()

    async def stop_on_signal() -> None:
        nonlocal stopped_by
        stopped_by = await anext(signals)
        await job.stop()

    try:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:
                job = await Shell(tasks, reaper, child_environment()).start(command, context)
                tasks.start_soon(stop_on_signal)
                await job.finished.wait()
                tasks.cancel_scope.cancel()
    except* ToolError as errors:
        raise UsageError(str(errors.exceptions[0])) from None
    finally:
        reaper.close()
    return job, stopped_by
