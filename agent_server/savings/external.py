"""eco for a conversation that another program holds, where saved output is cited by its real path."""

import os
from functools import partial
from pathlib import Path

from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.paths import opaque_name
from agent_server.storage.backlog import Backlog
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder
from eco.context.memory import Memory
from eco.context.receipt import Receipt
from eco.engine import Engine
from eco.state import EcoState
from eco.tee import OutputStore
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
        if (folder := Path(os.path.expanduser(given)).resolve(strict=True)).is_dir():
            return folder
    except OSError as error:
        raise UsageError(f"cannot work in {given!r}: {error.strerror}") from None
    raise UsageError(f"cannot work in {given!r}: it is not a folder")


def anonymous_folder() -> SessionFolder:
    """Its name is short, because every hint pays for it."""
    return SessionFolder(os.urandom(5).hex())


def external_context(
    state: EcoState, folder: SessionFolder, cwd: Path, memory: Memory | None = None
) -> ToolContext:
    store = OutputStore(folder.outputs, short_paths=False)
    return ToolContext(cwd, Engine(state, store, partial(log_fault, "eco passed the output through")), memory)


def compress_alone(state: EcoState, ran: FinishedCommand) -> BashResult:
    """With no id for the conversation, it never refers back and stays at Lite."""
    context = external_context(state, anonymous_folder(), ran.cwd)
    return finished(ran.command, ran.exit_code, ran.printed, context)


class HostSession:
    """A session's agents share its saved outputs, and each has a memory of its own.

    Parallel calls take turns. The methods raise OSError if the state cannot be written.
    """

    def __init__(self, session: str) -> None:
        self._id = session
        self._folder = SessionFolder(opaque_name(session))

    def compress(self, state: EcoState, ran: FinishedCommand, agent: str = "") -> BashResult:
        path = self._folder.context.with_stem(f"context-{opaque_name(agent)}" if agent else "context")
        with self._folder.locked(wait=True):
            stored = load_context(path) or StoredContext(VERSION)
            memory = _memory_from(stored)
            context = external_context(state, self._folder, ran.cwd, memory)
            for command, tokens in Backlog(self._id, agent).take():
                memory.remember(Receipt("Bash"), "")
                memory.used_tokens += tokens
                if state.enabled:
                    state.record(context.engine.entry_for(Receipt("Bash", command), ran.cwd, tokens))
            result = finished(ran.command, ran.exit_code, ran.printed, context)
            if result.receipt:
                text = _bash_map_result_to_api(result).text
                memory.remember(result.receipt, text)
                stored.facts.note(result.receipt, text)
            save_context(
                path,
                StoredContext(VERSION, stored.facts, memory.used_tokens, memory.counts, list(memory.recent)),
            )
        return result

    def forget(self) -> None:
        """What its agents were shown is gone. Saved output stays, as a summary may cite it."""
        with self._folder.locked(wait=True):
            for path in self._folder.path.glob("context*.json"):
                path.unlink()


def _memory_from(stored: StoredContext) -> Memory:
    memory = Memory(owned=False)
    memory.used_tokens = stored.used_tokens
    memory.counts.update(stored.counts)
    memory.recent.extend(stored.recent)
    return memory
