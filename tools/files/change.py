"""What Write and Edit share: the change itself, its checkpoint, and the result."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eco import Action, Receipt
from eco.text import counted
from tools.base import ToolError, ToolResult
from tools.context import ToolContext
from tools.files import notebook
from tools.files.calls import files_of, shown
from tools.files.patch import patch_fields
from tools.user_files.disk import FileRefused
from tools.user_files.encoding import stored_like, text_of
from tools.user_files.store import HeldFile
from tools.user_files.undo.states import NEW_FILE_MODE, FileState, PathChange
from tools.user_files.versions import WHOLE, FileVersion, content_digest

NOT_UTF8 = "The file is not UTF-8 and its encoding is unknown, so"


class FileChange:
    """One change to one file, from what it holds to the tool's result."""

    def __init__(self, file: HeldFile, context: ToolContext) -> None:
        self._file = file
        self._context = context
        self._digest = None if file.content is None else content_digest(file.content)
        self._last_seen = context.file_versions.get(file.path)
        self.name = shown(file.path, context)
        self.exists = file.content is not None
        self.text = text_of(file.content or b"")
        self.seen = self._last_seen if self._last_seen and self._last_seen.digest == self._digest else None
        """What the agent has read of the file as it is now."""

    def unread(self) -> ToolError:
        if self._last_seen:
            return ToolError(f"{self.name} has changed since you read it. Read it again.")
        return ToolError(f"Read {self.name} before changing it.")

    def commit(
        self, tool: str, text: bytes, note: str, *, is_seen_whole: bool, new_folders: int = 0
    ) -> ToolResult:
        file, context = self._file, self._context
        if notebook.is_notebook(file.path, self.text) and not notebook.is_notebook(file.path, text):
            raise ToolError(f"{self.name} would no longer be a notebook's JSON. Edit the text of its cells.")
        written = stored_like(file.content or b"", text)
        digest = content_digest(written)
        if written != file.content:
            self._write(written, new_folders)
        context.file_versions[file.path] = FileVersion(digest, {WHOLE} if is_seen_whole else set())
        with suppress(OSError):
            if others := file.path.stat().st_nlink - 1:
                note += f"; also its {counted(others, 'other hard link')}"
        output = {"type": "update" if self.exists else "create", "filePath": str(file.path)}
        return ToolResult(
            f"{'Updated' if self.exists else 'Created'} {self.name} ({note})",
            output=output | patch_fields(self.text, text),
            receipt=Receipt(tool, str(file.path), action=Action.WRITE),
        )

    def _write(self, content: bytes, new_folders: int) -> None:
        try:
            saved = self._file.write(content)
        except BaseException as error:
            # An editor that was cut short may still make the change.
            if self._file.editor and not isinstance(error, FileRefused):
                self._record(content, new_folders)
            raise
        self._record(saved, new_folders)

    def _record(self, saved: bytes, new_folders: int) -> None:
        file = self._file
        if checkpoints := self._context.checkpoints:
            mode = file.mode or NEW_FILE_MODE
            before = FileState(mode, self._digest) if self._digest else None
            edit = PathChange(bytes(file.path), before, FileState(mode, content_digest(saved)), by_tool=True)
            checkpoints.record(edit, file, new_folders)


@contextmanager
def changing(path: Path, context: ToolContext) -> Iterator[FileChange]:
    with files_of(context).hold(path) as file:
        yield FileChange(file, context)
