"""An eco engine that writes nothing to disk, and whose memory does not grow with the session."""

from collections.abc import Sequence

from agent_server.paths import opaque_name
from agent_server.storage.folders import SessionFolder
from eco import RECENT_CALLS, EcoSettings, EcoState, Engine, OutputStore, Slot


def unsaved_engine(settings: EcoSettings) -> Engine:
    return Engine(_UnrecordedState(settings), _UnsavedOutputs(), lambda error: None)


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
