"""Finds hosts' stored transcripts, and reads the shell results in them a record at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from agent_server.hosts.base import Compacted, Host, ShellResult
from protocol.framing import MAX_LINE_BYTES, FrameError, LineSplitter, Oversized, decode_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PATTERNS = ("*.jsonl", "*.jsonl.zst", "session-*.json")
_CHUNK_BYTES = 1 << 20
_REMEMBERED_CALLS = 1_000
# What a record of an unforeseen shape makes an adapter raise.
_DAMAGE = (FrameError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)


def find_transcripts(places: Iterable[Path]) -> list[Path]:
    """A file that is named stands for itself, whatever it is called. None is listed twice."""
    found = []
    for place in places:
        if place.is_dir():
            found += sorted(path for pattern in _PATTERNS for path in place.rglob(pattern) if path.is_file())
        elif place.exists():
            found.append(place)
    return list({os.path.realpath(path): path for path in found}.values())


class TranscriptReader:
    """Reads one file. The host is the first that knows one of its records."""

    def __init__(self, path: Path, hosts: list[Host], on_progress: Callable[[int], object]) -> None:
        self.host: Host | None = None
        self.skipped_records = 0
        self._path = path
        self._hosts = hosts
        self._on_progress = on_progress
        self._calls: dict[str, str] = {}

    def __iter__(self) -> Iterator[ShellResult | Compacted]:
        try:
            with self._path.open("rb") as file:
                for line in self._lines(file):
                    try:
                        yield from self._read(line)
                    except _DAMAGE:
                        self.skipped_records += 1
        except (OSError, EOFError, zstd.ZstdError):
            self.skipped_records += 1

    def _lines(self, file: BinaryIO) -> Iterator[bytes | Oversized]:
        if self._path.suffix == ".json":  # One document, on many lines.
            self._on_progress(len(document := file.read(MAX_LINE_BYTES)))
            yield document.removeprefix("\ufeff".encode())
            return
        splitter, reported = LineSplitter(), 0
        source = zstd.ZstdFile(file) if self._path.suffix == ".zst" else file
        while chunk := source.read(_CHUNK_BYTES):
            yield from splitter.feed(chunk)
            if file.seekable():
                self._on_progress(file.tell() - reported)
                reported = file.tell()
        yield from splitter.feed(b"")

    def _read(self, line: bytes | Oversized) -> Iterator[ShellResult | Compacted]:
        if isinstance(line, Oversized):
            raise FrameError("the record is too long")
        record = decode_json(line)
        self.host = self.host or next((host for host in self._hosts if host.wrote(record)), None)
        if not self.host or not self.host.wrote(record):
            raise FrameError("the record is of an unknown kind")
        if not self.host.is_inherited(record, self._calls):
            yield from self.host.read_record(record, self._calls)
        for oldest in list(islice(self._calls, max(len(self._calls) - _REMEMBERED_CALLS, 0))):
            del self._calls[oldest]
