"""Saved output: one private, numbered file for each result that left something out."""

import os
import shlex
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from eco.private_files import make_private_folder, open_private

SESSION_QUOTA_BYTES = 1 << 30
FOLDER_VARIABLE = "ECO"


def full_output_hint(path: str) -> str:
    return f"[full output: {path}]"


def remaining_hint(path: str, first_line: int) -> str:
    return f"[see remaining: tail -n +{first_line} {path}]"


class OutputStore:
    """One session's saved outputs. With `short_paths`, they are cited as `$ECO/7`."""

    def __init__(self, folder: Path, *, short_paths: bool, quota: int = SESSION_QUOTA_BYTES) -> None:
        self.folder = folder = Path(os.path.realpath(folder))
        self._short_paths = short_paths
        self._lock = threading.Lock()
        earlier = [file for file in folder.glob("*") if file.name.isdigit()] if os.path.isdir(folder) else []
        # This file's size is the highest number saved. It outlives the outputs, so that a hint that the
        # model still has never comes to name another's.
        self._counter = folder.with_name(f"{folder.name}.last")
        last_saved = os.path.getsize(self._counter) if os.path.exists(self._counter) else 0
        self._last_number = max([last_saved, *(int(file.name) for file in earlier)])
        self._room = quota - sum(file.stat().st_size for file in earlier)
        quoted = shlex.quote(str(folder))
        variable = f"${FOLDER_VARIABLE}" if quoted == str(folder) else f'"${FOLDER_VARIABLE}"'
        self.prefix = variable if short_paths else quoted

    def name_of(self, number: int) -> str:
        """An opaque name for one saved output, unique across sessions."""
        return f"{self.folder.parent.name}/{number}"

    def has(self, number: int | None) -> bool:
        return number is not None and os.path.exists(self.folder / str(number))

    def identify(self, path: Path) -> str | None:
        """The name of the saved output at `path`. Real paths get read in later runs, so those count too."""
        is_sibling = path.parent == self.folder.parent.parent / path.parent.parent.name / self.folder.name
        ours = path.parent == self.folder or (is_sibling and not self._short_paths)
        return f"{path.parent.parent.name}/{path.name}" if ours else None

    def reserve(self, chunks: Sequence[bytes]) -> "Slot":
        """A path for one call's output. Nothing is written yet."""
        with self._lock:
            self._last_number += 1
            return Slot(self, self._last_number, chunks)

    def write(self, number: int, chunks: Sequence[bytes]) -> None:
        size = sum(map(len, chunks))
        with self._lock:
            if size > self._room:
                raise OSError("this session's saved output is at its quota")
            self._room -= size
        path = self.folder / str(number)
        with ExitStack() as undo:
            undo.callback(self._give_back, size)
            make_private_folder(self.folder)
            with self._lock, open(self._counter, "ab", opener=open_private) as counter:
                counter.truncate(max(number, counter.tell()))
            # Exclusive: should another process share the folder, neither overwrites the other.
            with open(path, "xb", opener=open_private) as file:
                undo.callback(path.unlink, missing_ok=True)
                file.writelines(chunks)
            undo.pop_all()

    def delete(self, number: int, size: int) -> None:
        with suppress(OSError):
            (self.folder / str(number)).unlink()
        self._give_back(size)

    def _give_back(self, size: int) -> None:
        with self._lock:
            self._room += size


class Slot:
    """Where one call's output goes if the text sent cites it."""

    def __init__(self, store: OutputStore, number: int, chunks: Sequence[bytes]) -> None:
        self.number = number
        self.path = f"{store.prefix}/{number}"
        self._store = store
        self._chunks = chunks
        self._saved = False
        self._writer: threading.Thread | None = None

    @property
    def saved(self) -> bool:
        """Waits for what `start_saving` began."""
        if self._writer:
            self._writer.join()
        return self._saved

    def save(self) -> None:
        """Raises OSError, and leaves no file, if the whole cannot be written."""
        if not self.saved:
            self._write()

    def start_saving(self) -> None:
        """Save in a thread. Writing megabytes can take a third as long as compressing them."""

        def write_if_possible() -> None:
            with suppress(OSError):
                self._write()

        self._writer = threading.Thread(target=write_if_possible)
        self._writer.start()

    def _write(self) -> None:
        self._store.write(self.number, self._chunks)
        self._saved = True

    def matches_saved(self, number: int) -> bool:
        """Whether an earlier saved output has the very same bytes."""
        try:
            with (self._store.folder / str(number)).open("rb") as file:
                return all(file.read(len(chunk)) == chunk for chunk in self._chunks) and not file.read(1)
        except OSError:
            return False

    def discard(self) -> None:
        if self.saved:
            self._store.delete(self.number, sum(map(len, self._chunks)))
            self._saved = False
