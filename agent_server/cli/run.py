"""`agent-server run`."""

import argparse
import shlex
import signal
from contextlib import suppress

import anyio
from msgspec.structs import replace

from agent_server.cli.common.parser import Parser, settings_from, valid_text
from agent_server.cli.common.results import add_result_options, show, show_compressed
from agent_server.errors import UsageError
from agent_server.providers.credentials import child_environment
from agent_server.savings.external import FinishedCommand, anonymous_folder, external_context, working_folder
from agent_server.storage.backlog import Backlog
from eco.state import EcoState
from tools.base import ToolError
from tools.bash.job import Job
from tools.bash.result import unfinished
from tools.bash.shell import Shell
from tools.context import ToolContext
from tools.process.reaper import Reaper

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_USAGE = "agent-server run [OPTIONS] -- PROGRAM ARG...\n       agent-server run [OPTIONS] -c 'SHELL TEXT'"


def main(words: list[str]) -> int:
    parser = Parser(
        "run",
        "Run a command with no stdin, print what a model would be shown, and exit with its code.",
        _USAGE,
    )
    parser.add_argument("-c", dest="text", metavar="TEXT", help="shell text for bash")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add_result_options(parser)
    arguments = parser.parse_args(words)
    program = arguments.program[arguments.program[:1] == ["--"] :]
    if bool(program) == (arguments.text is not None):
        parser.error("give either -- PROGRAM ARG... or -c TEXT")
    command = _as_shell_text(program) if program else arguments.text
    settings, cwd = settings_from(arguments), working_folder()
    context = external_context(EcoState(settings.eco), anonymous_folder(), cwd)
    job, stopped_by = anyio.run(_execute, command, context)
    if stopped_by or job.exit_code is None:
        result = unfinished(job.take_output(), job.exit_code, context.engine)
        if arguments.session:
            with suppress(OSError):
                Backlog(arguments.session).add(valid_text(command), result.body)
        show(replace(result, interrupted=True, note="Interrupted"))
        return 128 + stopped_by
    show_compressed(
        arguments, settings, FinishedCommand(valid_text(command), job.exit_code, job.take_output(), cwd)
    )
    return job.exit_code


def _as_shell_text(program: list[str]) -> str:
    """The first word is always quoted, so that `A=1` or `if` is a program's name like any other."""
    first = shlex.quote(program[0])
    return " ".join([first if first.startswith("'") else f"'{first}'", *map(shlex.quote, program[1:])])


async def _execute(command: str, context: ToolContext) -> tuple[Job, int]:
    """The finished job, and the signal that stopped it or 0."""
    stopped_by, reaper = 0, Reaper()
    # One that is ignored, as under nohup, stays so.
    heeded = [number for number in _STOPPING if signal.getsignal(number) is not signal.SIG_IGN]

    async def stop_on_signal() -> None:
        nonlocal stopped_by
        stopped_by = await anext(signals)
        await job.stop()

    try:
        with anyio.open_signal_receiver(*heeded) as signals:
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
