"""Write: a file's whole content."""

from msgspec import Struct

from eco.text import counted
from tools.base import Tool, ToolError, ToolKind, ToolResult, WritesPath
from tools.context import ToolContext
from tools.files.change import change_file, check_size
from tools.files.disk import Argument, in_thread, is_utf8, shown
from tools.files.line_ends import CRLF, lines_of, with_ends_of


class WriteInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    content: str


def _write(arguments: WriteInput, context: ToolContext) -> ToolResult:
    if arguments.file_path.endswith("/"):
        raise ToolError("file_path ends in a slash, so it names a folder.")
    path, content = context.path_of(arguments.file_path), arguments.content.encode()
    check_size(len(content))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise ToolError(f"{shown(path.parent, context)} is not a folder.") from None
    return change_file(path, context, lambda old: _revised(old, content))


def _revised(old: bytes, content: bytes) -> tuple[bytes, str]:
    if "\ufffd".encode() in content and not is_utf8(old):
        raise ToolError(
            "The file has bytes that are not UTF-8, and writing \ufffd would destroy them. Edit keeps them."
        )
    new = with_ends_of(old, content) if CRLF in old else content
    return new, counted(len(lines_of(new)), "line") + ("" if new == content else ", its CRLF line ends kept")


WRITE = Tool(
    "Write",
    "Create a file and its folders, or overwrite one that you have Read. For part of a file, use Edit.",
    WriteInput,
    in_thread(_write),
    lambda arguments, context: WritesPath(context.name_of(arguments.file_path)),
    kind=ToolKind.EDIT,
)
