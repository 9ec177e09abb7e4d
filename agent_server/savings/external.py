"""eco for a command that another program ran or asked for, where saved output is cited by its real path."""

import os
from pathlib import Path

from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.savings.host_session import HostSession, external_engine
from agent_server.storage.folders import SessionFolder
from eco import EcoState
from tools.bash.result import BashResult, Printed, _bash_map_result_to_api, finished
from tools.context import ToolContext


class FinishedCommand(Struct, frozen=True):
    """A command that ran to its end."""

    command: str
    exit_code: int
    printed: Printed
    cwd: Path


def working_folder(given: str = ".") -> Path:
    try:
        folder = Path(os.path.expanduser(given)).resolve(strict=True)
        if folder.is_dir():
            return folder
    except OSError as error:
        raise UsageError(f"cannot work in {given!r}: {error.strerror}") from None
    raise UsageError(f"cannot work in {given!r}: it is not a folder")


def external_context(state: EcoState, folder: SessionFolder, cwd: Path) -> ToolContext:
    return ToolContext(cwd, external_engine(state, folder))


def compress_in(session: HostSession, ran: FinishedCommand) -> BashResult:
    """Puts a command's output through eco, as the next result of that session's conversation."""
    with session.conversation(ran.cwd) as (engine, memory):
        result = finished(ran.command, ran.exit_code, ran.printed, ToolContext(ran.cwd, engine, memory))
        if memory and result.receipt:
            memory.remember(result.receipt, _bash_map_result_to_api(result).text)
    return result
