"""Read: one page of a text file, or an image."""

import hashlib
import io
import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated, BinaryIO

from anyio.from_thread import check_cancelled
from msgspec import Meta, Struct

from eco.text import MAX_SHOWN_CHARACTERS, counted, readable
from tools.base import ReadsPath, Tool, ToolError, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.disk import DIGEST, MAX_EDITED_BYTES, Argument, in_thread, is_utf8, open_regular, shown
from tools.images import MAX_SOURCE_BYTES, ImageRefused, load_image, media_type_of

# Leaves room for the header.
PAGE_BYTES = MAX_SHOWN_CHARACTERS - 250
CHUNK_BYTES = 1 << 18
SNIFFED_BYTES = 8000


class ReadInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] | None = None
    limit: Annotated[int, Meta(ge=1, description="Lines")] | None = None
    column: Annotated[int, Meta(ge=0, description="To go on in a cut line")] | None = None


def _read(arguments: ReadInput, context: ToolContext) -> ToolResult:
    path = context.path_of(arguments.file_path)
    with open_regular(path, context) as file:
        # Taken first: should the file change meanwhile, a later edit is refused.
        version, total = _survey(file)
        file.seek(0)
        head = file.read(SNIFFED_BYTES)
        file.seek(0)
        if b"\0" not in head:
            file.seek(len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0)
            result = ToolResult(_page(file, arguments, total))
        elif media_type_of(head):
            result = _image(file, path, context)
        else:
            raise ToolError(f"{shown(path, context)} is binary or UTF-16. Use file, xxd or iconv in Bash.")
    context.file_versions[path] = version
    return result


def _survey(file: BinaryIO) -> tuple[str, int | None]:
    """The digest and the number of lines. A file too large to edit gets neither, and so pages quickly."""
    if os.fstat(file.fileno()).st_size > MAX_EDITED_BYTES:
        return "", None
    digest, lines, unended = hashlib.new(DIGEST), 0, False
    while chunk := file.read(CHUNK_BYTES):
        check_cancelled()
        digest.update(chunk)
        lines += chunk.count(b"\n")
        unended = not chunk.endswith(b"\n")
    return digest.hexdigest(), lines + unended


def _image(file: BinaryIO, path: Path, context: ToolContext) -> ToolResult:
    try:
        image, about = load_image(file.read(MAX_SOURCE_BYTES + 1))
    except ImageRefused as reason:
        raise ToolError(f"The image {shown(path, context)} cannot be shown: {reason}.") from reason
    return ToolResult(f"[image, {about}]", images=(image,))


def _page(file: BinaryIO, arguments: ReadInput, total: int | None) -> str:
    first, column = arguments.offset or 1, arguments.column or 1
    if not file.read(1):
        return "[empty file]"
    file.seek(-1, io.SEEK_CUR)
    _skip_lines(file, first - 1)
    _skip_columns(file, column - 1)
    ahead = file.read(PAGE_BYTES + 1)
    if not ahead:
        size = "" if total is None else f", which has {counted(total, 'line')}"
        raise ToolError(f"Offset {first} is past the end of the file{size}.")
    page = _fitting(ahead, arguments.limit)
    last = first + page.count(b"\n", 0, -1)
    notes = [f"lines {first}-{last}" + ("" if total is None else f" of {total}")]
    if column > 1:
        notes.append(f"from column {column}")
    if not is_utf8(page) or b"\0" in page:
        notes.append("\ufffd stands for bytes that are not UTF-8 text")
    if len(page) < len(ahead):
        within_line = f"line cut, go on with offset={last} column={column + len(page)}"
        notes.append(f"go on with offset={last + 1}" if page.endswith(b"\n") else within_line)
    return f"[{'; '.join(notes)}]\n{readable(page)}"


def _skip_lines(file: BinaryIO, count: int) -> None:
    while count and (chunk := file.read(CHUNK_BYTES)):
        check_cancelled()
        if (ends := chunk.count(b"\n")) >= count:
            file.seek(-len(chunk.split(b"\n", count)[-1]), io.SEEK_CUR)
            return
        count -= ends


def _skip_columns(file: BinaryIO, count: int) -> None:
    while count:
        check_cancelled()
        chunk = file.readline(min(count, CHUNK_BYTES))
        if not chunk or chunk.endswith(b"\n"):
            raise ToolError("That column is past the end of the line.")
        count -= len(chunk)


def _fitting(ahead: bytes, limit: int | None) -> bytes:
    """Whole lines, unless the first alone is more than a page."""
    if limit and ahead.count(b"\n") >= limit:
        ahead = b"\n".join(ahead.split(b"\n")[:limit]) + b"\n"
    if len(ahead) <= PAGE_BYTES:
        return ahead
    if end := ahead.rfind(b"\n", 0, PAGE_BYTES) + 1:
        return ahead[:end]
    character_starts = (at for at in range(PAGE_BYTES, PAGE_BYTES - 4, -1) if ahead[at] & 0xC0 != 0x80)
    return ahead[: next(character_starts, PAGE_BYTES)]


READ = Tool(
    "Read",
    "Read a text file or an image. Gives a [lines] header, then the exact text. Large files come in pages.",
    ReadInput,
    in_thread(_read),
    lambda arguments, context: ReadsPath(context.name_of(arguments.file_path)),
    kind=ToolKind.READ,
    parallel=True,
)
