"""Edit: replace exact text. It works on bytes, so whatever is outside the match stays as it was."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

import regex
from anyio.from_thread import check_cancelled
from msgspec import Struct

from eco.text import counted
from tools.base import Tool, ToolError, ToolKind, ToolResult, WritesPath
from tools.context import ToolContext
from tools.files.change import change_file, check_size
from tools.files.disk import Argument, in_thread, is_utf8, missing
from tools.files.line_ends import CRLF, LF, end_of, with_ends_of, with_lf
from tools.files.mismatch import explain_missing

LISTED_MATCHES = 10


class EditInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    old_string: str
    new_string: str
    replace_all: bool | None = None


def _edit(arguments: EditInput, context: ToolContext) -> ToolResult:
    path = context.path_of(arguments.file_path)
    if not arguments.old_string:
        raise ToolError("old_string is empty. Give the text to replace, or use Write for a whole file.")
    if not os.path.lexists(path):
        raise missing(path, context)
    return change_file(path, context, lambda content: _revised(content, arguments))


def _revised(content: bytes, arguments: EditInput) -> tuple[bytes, str]:
    old, new = with_lf(arguments.old_string.encode()), arguments.new_string.encode()
    text = with_lf(content)
    first = text.find(old)
    if first < 0:
        raise ToolError(explain_missing(text, old))
    if not arguments.replace_all and text.find(old, first + 1) >= 0:
        raise ToolError(_explain_ambiguous(text, old))
    count = text.count(old)
    check_size(len(content) + count * (len(new) - len(old)))
    revised = _replace_among_crlf(content, text, old, new) if CRLF in content else content.replace(old, new)
    if revised == content:
        raise ToolError("Nothing would change: new_string is the same as old_string, line ends aside.")
    note = f"line {_line_at(text, first)}" if count == 1 else counted(count, "replacement")
    if not new.isascii() and not is_utf8(content):
        note += "; new_string was written as UTF-8, which the rest of the file is not"
    return revised, note


def _replace_among_crlf(content: bytes, text: bytes, old: bytes, new: bytes) -> bytes:
    """Matches in `text`, which is `content` with LF alone, and replaces in `content`."""
    if content.count(CRLF) == content.count(LF):
        return text.replace(old, with_lf(new)).replace(LF, CRLF)
    dropped = [match.start() - count for count, match in enumerate(regex.finditer(CRLF, content))]
    last_end = content.rfind(LF)
    result, done, line_end = bytearray(), 0, -1
    for at in _places(text, old, step=len(old)):
        check_cancelled()
        start, end = (place + bisect_left(dropped, place) for place in (at, at + len(old)))
        if line_end < start:
            line_end = content.find(LF, min(start, last_end))
        result += content[done:start]
        result += with_ends_of(content[start:end], new, end_of(content[line_end - 1 : line_end + 1]))
        done = end
    return bytes(result) + content[done:]


def _places(text: bytes, old: bytes, step: int) -> Iterator[int]:
    at = text.find(old)
    while at >= 0:
        yield at
        at = text.find(old, at + step)


def _line_at(text: bytes, place: int) -> int:
    return text.count(LF, 0, place) + 1


def _explain_ambiguous(text: bytes, old: bytes) -> str:
    lines = [str(_line_at(text, at)) for at in islice(_places(text, old, step=1), LISTED_MATCHES)]
    count = max(text.count(old), len(lines))
    return (
        f"old_string occurs {count} times, at lines {', '.join(lines)}{', ...' * (count > len(lines))}. "
        "Add surrounding text to single one out, or set replace_all."
    )


EDIT = Tool(
    "Edit",
    "Replace text in a file that you have Read. old_string must match exactly, whitespace included, "
    "and only once unless replace_all.",
    EditInput,
    in_thread(_edit),
    lambda arguments, context: WritesPath(context.name_of(arguments.file_path)),
    kind=ToolKind.EDIT,
)
