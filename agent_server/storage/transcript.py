"""A session's history as append-only JSON Lines. docs/sessions.md describes the format."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.errors import UsageError
from eco import Receipt
from eco.private_files import make_private_folder
from protocol.framing import encode_json
from protocol.messages import Message, Usage

VERSION = 3
# A judgement of how much to hold in memory while the disk cannot be written.
_MAX_UNWRITTEN_BYTES = 16 << 20


class _Record(Struct, frozen=True, tag_field="type", omit_defaults=True):
    pass


class Header(_Record, frozen=True, tag="session"):
    version: int
    cwd: str = ""


class Said(_Record, frozen=True, tag="message"):
    message: Message
    usage: Usage | None = None
    receipt: Receipt | None = None
    is_note: bool = False
    """The server wrote it for the model, so it is not shown as something that the user said."""
    time: int = 0
    """When a prompt or a reply came, in seconds since 1970. Formats 1 and 2 do not have it."""


class Replaced(_Record, frozen=True, tag="replace"):
    """From here on the model has only these messages: after compaction, or none after /clear."""

    messages: tuple[Message, ...] = ()


class Masked(_Record, frozen=True, tag="mask"):
    """From here on the model has stubs in the messages at these indices.

    Claude's replies have no thinking from the first of those on.
    """

    stubs: dict[int, str]
    """For each result, its stub."""
    arguments: dict[int, dict[str, dict[str, str]]] = {}
    """For each reply, by the id of a call and the name of an argument, its stub."""
    notes: dict[int, str] = {}
    """For each reply, the text that takes the place of its thinking."""

    @property
    def positions(self) -> set[int]:
        """The indices of the messages that get a stub."""
        return self.stubs.keys() | self.arguments.keys()


class Retracted(_Record, frozen=True, tag="retract"):
    """From here on the model has only its first `keep` messages. It refused a request among the rest."""

    keep: int


class Moved(_Record, frozen=True, tag="cwd"):
    cwd: str


Record = Said | Replaced | Masked | Retracted | Moved
_DECODER = msgspec.json.Decoder(Header | Record)


class Transcript:
    """Reads and appends one session's records. The caller holds the session folder's lock."""

    def __init__(
        self, path: Path, cwd: Path, on_problem: Callable[[str], None], snapshot: Callable[[], list[Record]]
    ) -> None:
        self._path = path
        self._on_problem = on_problem
        self._snapshot = snapshot
        self._header = _line(Header(VERSION, str(cwd)))
        self._unwritten: bytearray | None = bytearray()
        """None once too much has piled up. A snapshot then stands in for it."""
        self._has_records = False
        self._failing = False
        self._is_older_format = False

    def read(self) -> Iterator[Record]:
        """Yields the stored records, and then reports the lines that it had to skip."""
        damaged = 0
        try:
            header = read_header(self._path)
            self._is_older_format = header is not None and header.version < VERSION
            for record in read_records(self._path):
                if record is None:
                    damaged += 1
                else:
                    self._has_records = True
                    yield record
        except OSError as error:
            raise UsageError(f"cannot read {self._path}: {error.strerror}") from None
        if damaged:
            self._on_problem(f"Skipped {damaged} torn or damaged line(s) in {self._path}.")

    def append(self, record: Record) -> None:
        if self._unwritten is None or len(self._unwritten) > _MAX_UNWRITTEN_BYTES:
            self._unwritten = None
        else:
            self._unwritten += _line(record)
        self.flush()

    def catch_up(self) -> None:
        """Tries once more to write what could not be written earlier."""
        if self._failing:
            self.flush()

    def flush(self) -> None:
        """What cannot be written now, as on a full disk, is tried again with the next record."""
        try:
            make_private_folder(self._path.parent)
            descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if self._is_older_format:
                    _relabel(self._path)
                    self._is_older_format = False
                self._write(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            if not self._failing:
                self._on_problem(
                    f"Cannot write {self._path}: {error.strerror}. Resuming will lack what follows."
                )
            self._failing = True
        else:
            self._has_records |= self._unwritten != bytearray()
            self._unwritten = bytearray()
            self._failing = False

    def _write(self, descriptor: int) -> None:
        size = os.fstat(descriptor).st_size
        was_deleted = self._has_records and not size
        if self._unwritten is None or was_deleted:
            data = b"".join(map(_line, self._snapshot()))
        else:
            data = bytes(self._unwritten)
        if not size:
            data = self._header + data
        elif os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + data  # A line that a crash tore is closed off, not overwritten.
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError:
            os.ftruncate(descriptor, size)
            raise


def _relabel(path: Path) -> None:
    """Each format only adds to the one before, so one byte migrates it. Older releases then refuse it."""
    with path.open("r+b") as file:
        header = file.readline()
        file.seek(0)
        file.write(re.sub(rb'"version":\d', b'"version":%d' % VERSION, header, count=1))


def _line(record: _Record) -> bytes:
    return encode_json(record) + b"\n"


def read_header(path: Path) -> Header | None:
    with path.open("rb") as file, suppress(msgspec.DecodeError, UnicodeDecodeError):
        header = msgspec.json.decode(file.readline(), type=Header)
        if header.version > VERSION:
            raise UsageError(f"{path} has format {header.version}; upgrade agent-server to open it")
        return header
    return None


def read_records(path: Path) -> Iterator[Record | None]:
    """Yields each record after the header, and None for a line that cannot be read."""
    with path.open("rb") as file:
        for line in file:
            try:
                record = _DECODER.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                record = None
            if not isinstance(record, Header):
                yield record
