"""Finds stored transcripts, tells which host wrote each, and reads it a record at a time."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from agent_server.hosts.base import Compacted, Host, Json, text_in
from agent_server.hosts.transcripts.claude import ClaudeReader
from agent_server.hosts.transcripts.codex import CodexReader
from agent_server.hosts.transcripts.gemini import GeminiReader
from agent_server.hosts.transcripts.pi import PiReader
from agent_server.hosts.transcripts.steps import RecordedStep, RecordReader
from protocol.framing import MAX_LINE_BYTES, FrameError, LineSplitter, Oversized, decode_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNKNOWN_FORMAT = "an unknown format"

_READERS: tuple[type[RecordReader], ...] = (ClaudeReader, CodexReader, GeminiReader, PiReader)
_PATTERNS = ("*.jsonl", "*.jsonl.zst", "session-*.json")
_CHUNK_BYTES = 1 << 20
_BOM = "\ufeff".encode()
_MOST_KINDS = 100
# What a record of an unforeseen shape makes a reader raise.
_DAMAGE = (FrameError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)


def find_transcripts(places: Iterable[Path]) -> list[Path]:
    """Largest first, so that a session comes before the earlier copies of it. None is listed twice.

    A file that is named stands for itself, whatever it is called.
    """
    found = []
    for place in places:
        if place.is_dir():
            for pattern in _PATTERNS:
                found += sorted(path for path in place.rglob(pattern) if path.is_file())
        elif place.exists():
            found.append(place)
    distinct = {os.path.realpath(path): path for path in found}
    return sorted(distinct.values(), key=os.path.getsize, reverse=True)


class TranscriptFile:
    """Iterating gives its steps and compactions. The attributes say what has been found so far."""

    def __init__(self, path: Path, on_progress: Callable[[int], object] = lambda size: None) -> None:
        self.unread_format = ""
        """What the file is, if it is none of the hosts' transcripts."""
        self.damaged_records = 0
        self.unread_records: Counter[str] = Counter()
        """Sound records of kinds that its host's reader does not know."""
        self._path = path
        self._on_progress = on_progress
        self._reader: RecordReader | None = None

    @property
    def host(self) -> Host:
        """Known by the time that the first step is given."""
        assert self._reader
        return self._reader.host

    def __iter__(self) -> Iterator[RecordedStep | Compacted]:
        is_readable = True
        try:
            with self._path.open("rb") as file:
                for data in self._records(file):
                    self._read(data)
                    if self.unread_format:
                        break
                    yield from self._take_finished()
        except (OSError, EOFError, zstd.ZstdError):
            is_readable = False
        if self._reader:
            self._reader.finish_step()
            yield from self._take_finished()
        elif self.unread_format or self.damaged_records or self.unread_records:
            self.unread_format = self.unread_format or UNKNOWN_FORMAT
            self.damaged_records = 0
            self.unread_records.clear()
        if not is_readable:
            self.damaged_records += 1

    def _take_finished(self) -> Iterator[RecordedStep | Compacted]:
        while self._reader and self._reader.finished:
            yield self._reader.finished.popleft()

    def _records(self, file: BinaryIO) -> Iterator[bytes | Oversized]:
        source = zstd.ZstdFile(file) if self._path.suffix == ".zst" else file
        chunk = source.read(_CHUNK_BYTES)
        first_line = chunk.removeprefix(_BOM).lstrip().partition(b"\n")[0]
        if first_line.strip() == b"{":  # One indented document, whatever the file is called.
            document = chunk + source.read(MAX_LINE_BYTES)
            self._on_progress(len(document))
            yield document.removeprefix(_BOM)
            return
        splitter, reported = LineSplitter(), 0
        while chunk:
            yield from splitter.feed(chunk)
            if file.seekable():
                self._on_progress(file.tell() - reported)
                reported = file.tell()
            chunk = source.read(_CHUNK_BYTES)
        yield from splitter.feed(b"")

    def _read(self, data: bytes | Oversized) -> None:
        try:
            if isinstance(data, Oversized):
                raise FrameError("the record is too long")
            record = decode_json(data)
            if not self._reader:
                self._choose_reader(record)
            if self._reader and self._reader.knows(record):
                self._reader.read(record)
            else:
                self._count_unread(text_in(record, "type") or "(no type)")
        except _DAMAGE:
            self.damaged_records += 1

    def _choose_reader(self, record: Json) -> None:
        self.unread_format = _other_format(record)
        if not self.unread_format:
            self._reader = next((reader() for reader in _READERS if reader.knows(record)), None)

    def _count_unread(self, kind: str) -> None:
        if kind in self.unread_records or len(self.unread_records) < _MOST_KINDS:
            self.unread_records[kind] += 1


def _other_format(record: Json) -> str:
    """Names the agent that writes such a record, if it is one whose transcripts are not read."""
    match record:
        case {"type": str(kind), "data": dict()} if kind.startswith(
            ("session.", "user.", "assistant.", "tool.")
        ):
            return "Copilot CLI"
        case {"info": dict(), "messages": list()}:
            return "opencode"
        case {"type": "session_start"}:
            return "Factory Droid"
        case {"role": "user" | "assistant", "message": dict()} if "type" not in record:
            return "Cursor"
    return ""
