"""What eco keeps between processes about a conversation that another program holds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from agent_server.logs import log_fault
from agent_server.paths import opaque_name
from agent_server.settings import Settings
from agent_server.storage.backlog import Backlog
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder
from agent_server.storage.ledger import append_entry
from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from eco.engine import Engine
from eco.state import EcoState
from eco.tee import OutputStore


def recording_state(settings: Settings) -> EcoState:
    """One whose savings go to the statistics."""
    return EcoState(settings.eco, append_entry)


def anonymous_folder() -> SessionFolder:
    """Its name is short, because every hint pays for it."""
    return SessionFolder(os.urandom(5).hex())


def external_engine(state: EcoState, folder: SessionFolder) -> Engine:
    """One that cites saved output by its real path."""
    store = OutputStore(folder.outputs, short_paths=False)
    return Engine(state, store, partial(log_fault, "eco passed the output through"))


class HostSession:
    """A session's agents share its saved outputs, and each has a memory of its own.

    Parallel calls take turns. The methods raise OSError if the state cannot be written.
    """

    def __init__(self, session: str, state: EcoState) -> None:
        self._id = session
        self._state = state
        self._folder = SessionFolder(opaque_name(session))

    @contextmanager
    def conversation(self, cwd: Path, agent: str = "") -> Iterator[tuple[Engine, Memory]]:
        """What the caller adds to the memory is stored."""
        path = self._folder.context.with_stem(f"context-{opaque_name(agent)}" if agent else "context")
        with self._folder.locked(wait=True):
            engine, memory = external_engine(self._state, self._folder), _loaded_memory(path)
            for tokens in _settle(Backlog.of(self._id, agent), engine, cwd):
                memory.remember(Receipt("Bash"), "")
                memory.used_tokens += tokens
            yield engine, memory
            recent = list(memory.recent)
            save_context(
                path,
                StoredContext(VERSION, used_tokens=memory.used_tokens, counts=memory.counts, recent=recent),
            )

    def forget(self) -> None:
        """What its agents were shown is gone. Saved output stays, as a summary may cite it."""
        with self._folder.locked(wait=True):
            engine = external_engine(self._state, self._folder)
            for backlog in Backlog.all_in(self._folder.path):
                _settle(backlog, engine, self._folder.path)
            for path in self._folder.path.glob("context*.json"):
                path.unlink()


def _settle(backlog: Backlog, engine: Engine, cwd: Path) -> list[int]:
    """Moves the backlog's calls to the statistics, and gives the tokens of each."""
    calls = backlog.take()
    if engine.state.enabled:
        for command, tokens in calls:
            engine.state.record(engine.entry_for(Receipt("Bash", command, action=Action.RUN), cwd, tokens))
    return [tokens for _, tokens in calls]


def _loaded_memory(path: Path) -> Memory:
    memory = Memory(owned=False)
    if stored := load_context(path):
        memory.used_tokens = stored.used_tokens
        memory.counts.update(stored.counts)
        memory.recent.extend(stored.recent)
    return memory
