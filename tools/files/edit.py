"""Edit: replace exact text. It works on bytes, so whatever is outside the match stays as it was."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from anyio.from_thread import check_cancelled
from msgspec import Struct

from eco import Action
from eco.text import counted, readable
from tools.base import Tool, ToolError, ToolKind, ToolResult, WritesPath
from tools.context import ToolContext
from tools.files import notebook
from tools.files.calls import Argument, in_thread, missing
from tools.files.change import NOT_UTF8, changing
from tools.files.mismatch import explain_missing
from tools.files.spelling import name_meant, path_meant
from tools.user_files.disk import check_size
from tools.user_files.encoding import is_utf8
from tools.user_files.line_ends import CR, CRLF, LF, end_of, is_cr_only, with_ends_of, with_lf

LISTED_MATCHES = 10
_SINGLE_ONE_OUT = "Add surrounding text to single one out, or set replace_all."
# Searches cut longer lines, so of those only the text to be replaced must have been shown.
SHOWN_LINE_BYTES = 400
# The first byte that can continue a character in Shift-JIS, Big5 or GB18030.
_FIRST_TRAIL_BYTE = 0x30
# ISO-2022 spells East Asian characters in ASCII bytes, after this.
_ISO_2022_SHIFT = b"\x1b$"


class EditInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    old_string: str
    new_string: str
    replace_all: bool | None = None


def _edit(arguments: EditInput, context: ToolContext) -> ToolResult:
    path = path_meant(arguments.file_path, context)
    if not arguments.old_string:
        raise ToolError("old_string is empty. Give the text to replace, or use Write for a whole file.")
    if not path.parent.exists():
        raise missing(path, context)
    with changing(path, context) as change:
        if not change.exists:
            raise missing(path, context)
        if not (change.seen or _was_shown(change.text, arguments, context)):
            raise change.unread()
        text, note = edited(path, change.text, arguments)
        return change.commit(
            EDIT.name, text, note, is_seen_whole=bool(change.seen and change.seen.is_seen_whole)
        )


def _was_shown(content: bytes, arguments: EditInput, context: ToolContext) -> bool:
    """Whether old_string occurs once, in lines that a search or a command showed as this file's."""
    text, old = with_lf(content), with_lf(arguments.old_string.encode())
    start = text.find(old)
    is_unique = start >= 0 and text.find(old, start + 1) < 0
    if not context.memory or not is_unique:
        return False
    lines = _whole_lines(text, start, start + len(old))
    if max(map(len, lines)) > SHOWN_LINE_BYTES:
        lines = old.split(LF)
    name = Path(arguments.file_path).name
    shown = "\n".join(
        result.text
        for result in context.memory.results()
        if result.receipt.action not in (Action.READ, Action.WRITE)
        and (name in result.receipt.subject or name in result.text)
    )
    return bool(shown) and all(readable(line.strip()) in shown for line in lines)


def _whole_lines(text: bytes, start: int, end: int) -> list[bytes]:
    """Returns the lines that a stretch of the text touches."""
    first = text.rfind(LF, 0, start) + 1
    last = text.find(LF, end - 1)
    return text[first : last if last >= 0 else len(text)].split(LF)


def edited(path: Path, content: bytes, arguments: EditInput) -> tuple[bytes, str]:
    """The file's text after the edit, and a note on where it changed."""
    old, new = with_lf(arguments.old_string.encode()), arguments.new_string.encode()
    if is_cr_only(content):
        content, old, new = content.replace(CR, LF), old.replace(CR, LF), with_lf(new).replace(CR, LF)
        text, note = _replaced(path, content, old, new, arguments.replace_all)
        return text.replace(LF, CR), note
    sources = notebook.sources(path, content)
    if cells := [number for number, source in enumerate(sources, 1) if old in with_lf(source)]:
        where = f"cell {', '.join(map(str, cells))}"
        if len(cells) > 1 and not arguments.replace_all:
            raise ToolError(f"old_string occurs in more than one cell ({where}). {_SINGLE_ONE_OUT}")
        revised = {at: _replaced(path, sources[at - 1], old, new, arguments.replace_all)[0] for at in cells}
        return notebook.with_sources(path, content, revised), where
    if sources and old not in with_lf(content):
        raise ToolError(explain_missing(notebook.rendered(path, content), old))
    return _replaced(path, content, old, new, arguments.replace_all)


def _replaced(
    path: Path, content: bytes, old: bytes, new: bytes, everywhere: bool | None
) -> tuple[bytes, str]:
    text = with_lf(content)
    first = text.find(old)
    if first < 0:
        raise ToolError(explain_missing(text, old))
    if not everywhere and text.find(old, first + 1) >= 0:
        raise ToolError(_explain_ambiguous(text, old))
    _check_encoding(text, old, new)
    count = text.count(old) if everywhere else 1
    check_size(path, len(content) + count * (len(new) - len(old)))
    has_crlf = len(text) < len(content)
    revised = _replace_among_crlf(content, text, old, new) if has_crlf else content.replace(old, new, count)
    if revised == content:
        raise ToolError("Nothing would change: new_string is the same as old_string, line ends aside.")
    return revised, f"line {_line_at(text, first)}" if count == 1 else counted(count, "replacement")


def _check_encoding(text: bytes, old: bytes, new: bytes) -> None:
    """Allows what is right in whichever encoding the file has: ASCII for ASCII, between characters."""
    if b"\x1b" in text and _ISO_2022_SHIFT in text:
        raise ToolError(f"{NOT_UTF8} it cannot be edited safely. Convert it with iconv first.")
    is_ascii = old.isascii() and new.isascii()
    if is_ascii and not _may_split_character(text, old):
        return
    if is_utf8(text):
        return
    if not is_ascii:
        raise ToolError(f"{NOT_UTF8} only ASCII can be edited in it. Convert it with iconv first.")
    raise ToolError(
        f"{NOT_UTF8} a match just after a \ufffd may be the second half of a character. "
        "Start old_string elsewhere, or convert the file with iconv first."
    )


def _may_split_character(text: bytes, old: bytes) -> bool:
    """Returns whether a match could start at the second byte of a character, in an East Asian encoding."""
    if old[0] < _FIRST_TRAIL_BYTE or text.isascii():
        return False
    return any(not text[at - 1 : at].isascii() for at in _places(text, old, step=len(old)))


def _replace_among_crlf(content: bytes, text: bytes, old: bytes, new: bytes) -> bytes:
    """Matches in `text`, which is `content` with LF alone, and replaces in `content`."""
    if len(content) - len(text) == content.count(LF):  # Every line ends in CRLF.
        return content.replace(old.replace(LF, CRLF), with_lf(new).replace(LF, CRLF))
    # Where in `text` each CR is missing. A place in `text` lies one byte later for each of those before it.
    dropped = [match.start() - count for count, match in enumerate(re.finditer(CRLF, content))]
    last_end = content.rfind(LF)
    result, done, line_end = bytearray(), 0, -1
    for at in _places(text, old, step=len(old)):
        check_cancelled()
        start = at + bisect_left(dropped, at)
        end = at + len(old) + bisect_left(dropped, at + len(old))
        if line_end < start:
            line_end = content.find(LF, min(start, last_end))
        own_ending = end_of(content[line_end - 1 : line_end + 1])
        result += content[done:start]
        result += with_ends_of(content[start:end], new, own_ending)
        done = end
    return bytes(result) + content[done:]


def _places(text: bytes, old: bytes, step: int) -> Iterator[int]:
    """Yields where `old` occurs. After each, the search goes on `step` bytes later."""
    at = text.find(old)
    while at >= 0:
        yield at
        at = text.find(old, at + step)


def _line_at(text: bytes, place: int) -> int:
    return text.count(LF, 0, place) + 1


def _explain_ambiguous(text: bytes, old: bytes) -> str:
    lines = [str(_line_at(text, at)) for at in islice(_places(text, old, step=1), LISTED_MATCHES)]
    count = max(text.count(old), len(lines))
    more = ", ..." if count > len(lines) else ""
    return f"old_string occurs {count} times, at lines {', '.join(lines)}{more}. {_SINGLE_ONE_OUT}"


EDIT = Tool(
    "Edit",
    "Replace text that you have seen in a file. old_string must match exactly, whitespace included, "
    "and only once unless replace_all.",
    EditInput,
    in_thread(_edit),
    lambda arguments, context: WritesPath(name_meant(arguments.file_path, context)),
    kind=ToolKind.EDIT,
)
