"""What eco keeps between processes about a conversation that another program holds."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from agent_server.logs import log_fault
from agent_server.paths import opaque_name, sessions_folder
from agent_server.settings import Settings, settings_path
from agent_server.storage.backlog import Backlog, read_backlog, take_every_backlog
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder, expire_sessions
from agent_server.storage.ledger import append_entry
from eco import Action, EcoState, Engine, LedgerEntry, Memory, OutputStore, Receipt


def anonymous_folder() -> SessionFolder:
    """Name a folder for a conversation without an id. The name is short, because every hint holds it."""
    return SessionFolder(os.urandom(5).hex())


def external_engine(state: EcoState, folder: SessionFolder) -> Engine:
    """Make an engine that cites saved output by its real path, as another program's shell has no `$ECO`."""
    store = OutputStore(folder.outputs, short_paths=False)
    return Engine(state, store, partial(log_fault, "eco passed the output through"))


class HostSession:
    """One session of another agent. Its subagents share its saved outputs, and each has its own memory.

    With an empty id there is no memory, so eco never refers back and stays at Lite.
    Parallel calls take turns. The methods raise OSError if a memory cannot be stored.
    """

    def __init__(self, session: str, settings: Settings, config: str | None) -> None:
        self.state = EcoState(settings.eco, append_entry)
        self._id = session
        self._folder = SessionFolder(opaque_name(session)) if session else anonymous_folder()
        self._settings_file = settings_path(config)
        self._keep_days = settings.sessions.keep_days

    @contextmanager
    def conversation(self, cwd: Path, agent: str = "") -> Iterator[tuple[Engine, Memory | None]]:
        """Gives the engine and one agent's memory, which is stored again on leaving."""
        with self._folder.locked(wait=True) if self._id else nullcontext():
            engine = external_engine(self.state, self._folder)
            if self._id:
                with self._memory(engine, cwd, agent) as memory:
                    yield engine, memory
            else:
                yield engine, None
            self._folder.write_about(self._settings_file, self._keep_days)
        expire_sessions(self._keep_days)

    def forget(self) -> None:
        """Empties every agent's memory after a compaction. Saved output stays, as a summary may cite it."""
        with self._folder.locked(wait=True):
            calls = take_every_backlog(self._folder.path)
            _record(calls, external_engine(self.state, self._folder), self._folder.path)
            for path in self._folder.path.glob("context*.json"):
                path.unlink()

    @contextmanager
    def _memory(self, engine: Engine, cwd: Path, agent: str) -> Iterator[Memory]:
        path = self._folder.context.with_stem(f"context-{opaque_name(agent)}" if agent else "context")
        memory = _load_memory(path)
        # The hook's quick path only queues small results. They count towards the conversation's size here.
        calls = Backlog(self._id, agent).take()
        _record(calls, engine, cwd)
        for _, tokens in calls:
            memory.remember(Receipt("Bash"), "")
            memory.used_tokens += tokens
        yield memory
        stored = StoredContext(
            VERSION, used_tokens=memory.used_tokens, counts=memory.counts, recent=list(memory.recent)
        )
        save_context(path, stored)


def waiting_entries(settings: Settings) -> Iterator[tuple[str, LedgerEntry]]:
    """Yield the ledger entries that still wait in the hooks' backlogs, dated by each one's last change."""
    for path in sessions_folder().glob("*/backlog*.jsonl"):
        with suppress(FileNotFoundError):  # It has just been taken.
            date = time.strftime("%Y-%m-%d", time.localtime(path.stat().st_mtime))
            engine = external_engine(EcoState(settings.eco), SessionFolder(path.parent.name))
            for entry in _entries(read_backlog(path), engine, path.parent):
                yield date, entry


def _entries(calls: list[tuple[str, int]], engine: Engine, cwd: Path) -> Iterator[LedgerEntry]:
    if not engine.state.enabled:
        return
    for command, tokens in calls:
        yield engine.entry_for(Receipt("Bash", command, action=Action.RUN), cwd, tokens)


def _record(calls: list[tuple[str, int]], engine: Engine, cwd: Path) -> None:
    for entry in _entries(calls, engine, cwd):
        engine.state.record(entry)


def _load_memory(path: Path) -> Memory:
    memory = Memory(owned=False)
    if stored := load_context(path):
        memory.used_tokens = stored.used_tokens
        memory.counts.update(stored.counts)
        memory.recent.extend(stored.recent)
    return memory
