"""eco for a conversation that another program holds, where saved output is cited by its real path."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from agent_server.logs import log_fault
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder
from eco.context.memory import Memory
from eco.engine import Engine
from eco.state import EcoState
from eco.tee import OutputStore
from tools.bash.result import BashResult, Printed, _bash_map_result_to_api, finished
from tools.context import ToolContext


def anonymous_folder() -> SessionFolder:
    """Its name is short, because every hint pays for it."""
    return SessionFolder(os.urandom(5).hex())


def detached_context(
    state: EcoState, folder: SessionFolder, cwd: Path, memory: Memory | None = None
) -> ToolContext:
    store = OutputStore(folder.outputs, short_paths=False)
    return ToolContext(cwd, Engine(state, store, partial(log_fault, "eco passed the output through")), memory)


def compress(
    state: EcoState, conversation: str | None, cwd: Path, command: str, exit_code: int, printed: Printed
) -> BashResult:
    """With no id for the conversation, it never refers back and stays at Lite."""
    folder = conversation_folder(conversation) if conversation else anonymous_folder()
    with _remembering(folder if conversation else None) as (memory, stored):
        result = finished(command, exit_code, printed, detached_context(state, folder, cwd, memory))
        if memory and result.receipt:
            text = _bash_map_result_to_api(result).text
            memory.remember(result.receipt, text)
            stored.facts.note(result.receipt, text)
    return result


def conversation_folder(conversation: str) -> SessionFolder:
    """Any text will do for an id, and none can reach a server session's folder."""
    return SessionFolder(hashlib.sha256(os.fsencode(conversation)).hexdigest()[:16])


@contextmanager
def _remembering(folder: SessionFolder | None) -> Iterator[tuple[Memory | None, StoredContext]]:
    """Parallel calls take turns. Where the state cannot be written, each call is on its own."""
    with ExitStack() as held:
        try:
            if folder:
                held.enter_context(folder.locked(wait=True))
        except OSError:
            folder = None
        if not folder:
            yield None, StoredContext(VERSION)
            return
        stored = load_context(folder.context) or StoredContext(VERSION)
        memory = Memory(owned=False)
        memory.used_tokens = stored.used_tokens
        memory.counts.update(stored.counts)
        memory.recent.extend(stored.recent)
        yield memory, stored
        stored.used_tokens, stored.counts, stored.recent = (
            memory.used_tokens,
            memory.counts,
            list(memory.recent),
        )
        save_context(folder.context, stored)
