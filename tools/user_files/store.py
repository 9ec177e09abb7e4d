"""A user's files: those on disk, or an editor's buffers where it offers them. Runs in a worker thread."""

import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from anyio import from_thread

from tools.user_files import disk
from tools.user_files.buffer_lag import BufferLag, Lag
from tools.user_files.encoding import is_binary, is_utf8, stored_like, text_of
from tools.user_files.line_ends import CR, CRLF, LF, is_cr_only, with_file_ends, with_lf

# A buffer travels whole in one frame, and clients refuse frames over 10 MiB.
MAX_BUFFER_BYTES = 4 << 20


class Editor(Protocol):
    def shares(self, path: Path) -> bool:
        """Whether to go through the editor for this file."""

    async def read(self, path: Path) -> str | None:
        """The text with its unsaved changes, or None if the editor cannot give it."""

    async def write(self, path: Path, text: str) -> bool:
        """False if the editor does not write files. Raises FileRefused if it fails to."""

    def disregard(self, path: Path) -> None:
        """Notes that the text which it last gave for this file is out of date."""


class UserFiles:
    """Paths are absolute, with symlinks resolved."""

    def __init__(self, editor: Editor | None = None) -> None:
        self.lag = BufferLag()
        self._editor = editor

    def open(self, path: Path) -> BinaryIO:
        if editor := self._editor_for(path):
            stored = _small_content(path)
            if (buffer := _buffer(editor, path, stored)) is not None:
                content = _as_stored(buffer, stored)
                if self.lag.judge(path, content, stored) is Lag.NONE:
                    return io.BytesIO(content)
                editor.disregard(path)
        return disk.open_regular(path)

    @contextmanager
    def hold(self, path: Path) -> Iterator["HeldFile"]:
        """Keeps other agents from changing the file meanwhile."""
        with disk.locked(path):
            yield HeldFile(path, self._editor_for(path), self.lag)

    def _editor_for(self, path: Path) -> Editor | None:
        return self._editor if self._editor and self._editor.shares(path) else None


class HeldFile:
    """A file that is about to be changed, or made."""

    def __init__(self, path: Path, editor: Editor | None, lag: BufferLag) -> None:
        self.path = path
        self._lag = lag
        self._stamp, stored = disk.stamp_of(path), disk.content_to_change(path)
        self._buffer = _buffer(editor, path, stored) if editor else None
        # Writing through an editor that did not show its buffer could overwrite unsaved text.
        self.editor = editor if self._buffer is not None or stored is None else None
        self.content = self._latest_content(stored)
        """As a disk would hold it, or None if there is no file."""
        self.is_from_disk = self.content == stored

    @property
    def saved_at_ns(self) -> int:
        """When the file had last been written, as it was found on the disk. 0 if it was not there."""
        return self._stamp[-1] if self._stamp else 0

    @property
    def mode(self) -> int | None:
        """The file's `st_mode` as it is now, or None if it is not on the disk."""
        with suppress(OSError):
            return self.path.stat().st_mode
        return None

    def write(self, content: bytes) -> bytes:
        """Gives what the file holds afterwards, which differs if an editor formats what it saves."""
        disk.check_size(self.path, len(content))
        editor = self.editor if _suits_editor(content) else None
        text = self._in_editors_form(content)
        if not (editor and from_thread.run(editor.write, self.path, text.decode())):
            disk.store(self.path, content, self._stamp)
            if self._buffer is not None:  # Its unsaved text is on the disk now.
                self._lag.note_base(self.path, _as_stored(self._buffer, content))
            return content
        stored = _small_content(self.path)
        self._lag.note_base(self.path, stored or b"")
        # Some editors save exactly what they are sent, and so drop the file's BOM and line ends.
        if stored == text != content:
            disk.overwrite(self.path, content)
            self._lag.note_base(self.path, content)
            return content
        buffer = _buffer(editor, self.path, stored)
        return content if buffer is None else _as_stored(buffer, stored)

    def _latest_content(self, stored: bytes | None) -> bytes | None:
        if self._buffer is None:
            return stored
        content = _as_stored(self._buffer, stored)
        lag = self._lag.judge(self.path, content, stored)
        if lag is Lag.DIVERGED:
            raise disk.FileRefused(
                self.path,
                "has changed on disk, and has unsaved text in the editor that lacks the change. "
                "The user has to save or reload it there first.",
            )
        return stored if lag is Lag.BEHIND else content

    def _in_editors_form(self, content: bytes) -> bytes:
        """Returns the content with a BOM and CRLF only if the editor's buffer has them."""
        if self._buffer is None:
            return content
        text = text_of(content)
        if "\n" in self._buffer and "\r\n" not in self._buffer:
            text = text.replace(CR, LF) if is_cr_only(text) else with_lf(text)
        return BOM_UTF8 + text if self._buffer.startswith("\ufeff") else text


def _buffer(editor: Editor, path: Path, stored: bytes | None) -> str | None:
    buffer = from_thread.run(editor.read, path) if _suits_editor(stored or b"") else None
    # Some editors give an empty text for a file that does not exist.
    return buffer if buffer or stored is not None else None


def _small_content(path: Path) -> bytes | None:
    """Returns enough of a file to tell whether it suits an editor, or None if there is none."""
    if not os.path.lexists(path):
        return None
    with disk.open_regular(path) as file:
        return file.read(MAX_BUFFER_BYTES + 1)


def _suits_editor(content: bytes) -> bool:
    """Buffers are Unicode text. An editor might decode anything else with a loss, and save the loss."""
    with suppress(UnicodeDecodeError):
        return len(content) <= MAX_BUFFER_BYTES and not is_binary(content) and is_utf8(text_of(content))
    return False


def _as_stored(buffer: str, stored: bytes | None) -> bytes:
    """A buffer with the BOM and the line ends of its file, which most editors keep to themselves."""
    text, saved = buffer.encode(), text_of(stored or b"")
    return stored_like(stored or b"", text if CRLF in text else with_file_ends(saved, text))
