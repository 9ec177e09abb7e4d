"""Write: a file's whole content."""

from itertools import takewhile

from msgspec import Struct

from eco.text import counted
from tools.base import Tool, ToolError, ToolKind, ToolResult, WritesPath
from tools.context import ToolContext
from tools.files.calls import Argument, in_thread, shown
from tools.files.change import NOT_UTF8, FileChange, changing
from tools.files.spelling import name_meant, path_meant
from tools.user_files.disk import check_size
from tools.user_files.encoding import is_utf8
from tools.user_files.line_ends import LF, line_count, with_file_ends


class WriteInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    content: str


def _write(arguments: WriteInput, context: ToolContext) -> ToolResult:
    if arguments.file_path.endswith("/"):
        raise ToolError("file_path ends in a slash, so it names a folder.")
    path, content = path_meant(arguments.file_path, context), arguments.content.encode()
    check_size(path, len(content))
    new_folders = len(list(takewhile(lambda folder: not folder.exists(), path.parents)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise ToolError(f"{shown(path.parent, context)} is not a folder.") from None
    with changing(path, context) as change:
        if change.text:
            _check_nothing_is_lost(change, content)
        new = with_file_ends(change.text, content)
        kept = f", its {'CRLF' if LF in new else 'CR'} line ends kept"
        note = counted(line_count(content), "line") + ("" if new == content else kept)
        return change.commit(WRITE.name, new, note, is_seen_whole=True, new_folders=new_folders)


def _check_nothing_is_lost(change: FileChange, content: bytes) -> None:
    if not change.seen:
        raise change.unread()
    if not change.seen.is_seen_whole:
        raise ToolError(f"You have not seen all of {change.name} as it is now. Read all of it, or use Edit.")
    is_text = is_utf8(change.text)
    if "\ufffd".encode() in content and (not is_text or b"\0" in change.text):
        raise ToolError(
            "The file has bytes that are shown as \ufffd, and writing that would destroy them. Use Edit."
        )
    if not is_text and not content.isascii():
        raise ToolError(f"{NOT_UTF8} only ASCII can be written to it. Convert it with iconv first.")


WRITE = Tool(
    "Write",
    "Create a file and its folders, or overwrite one that you have Read. For part of a file, use Edit.",
    WriteInput,
    in_thread(_write),
    lambda arguments, context: WritesPath(name_meant(arguments.file_path, context)),
    kind=ToolKind.EDIT,
)
