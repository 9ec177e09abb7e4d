"""Replays stored transcripts through eco, and adds up what it would have saved. Nothing is written."""

import heapq
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.base import Compacted, Host, ShellResult
from agent_server.hosts.compression import compress_result
from agent_server.hosts.transcripts import TranscriptReader
from agent_server.paths import opaque_name
from agent_server.storage.folders import SessionFolder
from eco.command.parse import parse_command
from eco.context.memory import RECENT_CALLS, Memory
from eco.engine import Engine
from eco.guard import estimate_tokens
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore, Slot

_LARGEST = 10
_COMMAND_CHARACTERS = 200


class Totals(Struct):
    commands: int = 0
    baseline_tokens: int = 0
    eco_tokens: int = 0
    hook_tokens: int = 0
    """With eco on only those results that the host's hook can replace."""


class Unshortened(Struct, frozen=True, order=True, omit_defaults=True):
    tokens: int
    program: str
    host: str
    command: str = ""
    transcript: str = ""


class Estimate(Totals):
    sessions: int = 0
    skipped_records: int = 0
    by_host: dict[str, Totals] = {}
    by_program: dict[str, Totals] = {}
    largest_unshortened: list[Unshortened] = []
    tokens_are_estimates: bool = True


class Replay:
    def __init__(self, settings: EcoSettings, *, with_commands: bool) -> None:
        self.estimate = Estimate()
        self._settings = settings
        self._with_commands = with_commands
        self._hosts = [host_named(name) for name in HOST_NAMES]

    def add_transcript(self, path: Path, on_progress: Callable[[int], object]) -> None:
        reader = TranscriptReader(path, self._hosts, on_progress)
        engine = Engine(_UnrecordedState(self._settings), _UnsavedOutputs(), lambda error: None)
        memory = Memory(owned=False)
        for entry in reader:
            if isinstance(entry, Compacted):
                memory.clear()
            elif reader.host:
                self._count(
                    reader.host, entry, compress_result(reader.host, entry, engine, memory, Path("/")), path
                )
        self.estimate.skipped_records += reader.skipped_records
        if reader.host:
            self.estimate.sessions += 1

    def _count(self, host: Host, result: ShellResult, content: str | None, path: Path) -> None:
        estimate, program = self.estimate, parse_command(result.command).main_program or "(unknown)"
        before = estimate_tokens(result.shown)
        after = estimate_tokens(content) if content else before
        by_host = estimate.by_host.setdefault(host.name, Totals())
        for totals in (estimate, by_host, estimate.by_program.setdefault(program, Totals())):
            totals.commands += 1
            totals.baseline_tokens += before
            totals.eco_tokens += after
            totals.hook_tokens += after if result.replaceable else before
        if before and not content:
            source = (result.command[:_COMMAND_CHARACTERS], str(path)) if self._with_commands else ()
            entries = [*estimate.largest_unshortened, Unshortened(before, program, host.name, *source)]
            estimate.largest_unshortened = heapq.nlargest(_LARGEST, entries)


class _UnrecordedState(EcoState):
    def record(self, entry: object) -> None:
        """Keeps nothing, so memory does not grow with the transcript."""


class _UnsavedOutputs(OutputStore):
    """Cites paths as long as the hook's. It holds only the outputs that a repeat could point at."""

    def __init__(self) -> None:
        super().__init__(SessionFolder(opaque_name("estimate")).outputs, short_paths=False)
        self.recent: dict[int, Sequence[bytes]] = {}

    def reserve(self, chunks: Sequence[bytes]) -> Slot:
        number = super().reserve(chunks).number
        self.recent.pop(number - RECENT_CALLS - 1, None)
        self.recent[number] = chunks
        return _UnsavedSlot(self, number, chunks)

    def write(self, number: int, chunks: Sequence[bytes]) -> None:
        pass

    def delete(self, number: int, size: int) -> None:
        pass


class _UnsavedSlot(Slot):
    _store: _UnsavedOutputs

    def matches_saved(self, number: int) -> bool:
        return self._store.recent.get(number) == self._chunks
