"""Read: one page of a text file or a notebook, or an image."""

import hashlib
import io
import math
from itertools import accumulate
from pathlib import Path
from typing import Annotated, BinaryIO

from anyio.from_thread import check_cancelled
from msgspec import Meta, Struct
from msgspec.structs import replace

from eco.text import MAX_SHOWN_CHARACTERS, counted, readable
from tools.base import ReadsPath, Tool, ToolError, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files import notebook
from tools.files.calls import Argument, files_of, in_thread, missing, shown
from tools.files.spelling import name_meant, path_meant
from tools.images import MAX_SOURCE_BYTES, ImageRefused, load_image, media_type_of
from tools.user_files.disk import MAX_EDITED_BYTES
from tools.user_files.encoding import (
    SNIFFED_BYTES,
    bom_of,
    character_start,
    is_binary,
    is_utf8,
    is_wide,
    text_of,
)
from tools.user_files.line_ends import LF, line_count, lines_of
from tools.user_files.versions import DIGEST, WHOLE, FileVersion, note_read

# Leaves room for the header.
PAGE_BYTES = MAX_SHOWN_CHARACTERS - 250
CHUNK_BYTES = 1 << 18
# The most that a line number and its tab take.
GUTTER_BYTES = 12


class ReadInput(Struct, frozen=True, forbid_unknown_fields=True):
    file_path: Argument
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] | None = None
    limit: Annotated[int, Meta(ge=1, description="Lines")] | None = None
    column: Annotated[int, Meta(ge=0, description="To go on in a cut line")] | None = None
    line_numbers: bool | None = None


def _read(arguments: ReadInput, context: ToolContext) -> ToolResult:
    path = path_meant(arguments.file_path, context)
    try:
        file = files_of(context).open(path)
    except FileNotFoundError:
        raise missing(path, context) from None
    with file:
        # Taken first: should the file change meanwhile, a later edit is refused.
        digest, total = _survey(file)
        version = FileVersion(digest)
        file.seek(0)
        head = file.read(SNIFFED_BYTES)
        file.seek(0)
        if b"\0" in head and media_type_of(head):
            result = _image(file, path, context)
            version.pages.add(WHOLE)
        elif is_binary(head) or (is_wide(head) and total is None):
            raise ToolError(f"{shown(path, context)} is binary. Use file, xxd or iconv in Bash.")
        elif total is not None and (bom_of(head) or path.suffix.lower() == notebook.SUFFIX):
            text = notebook.rendered(path, text_of(file.read()))
            result = ToolResult(_page(io.BytesIO(text), arguments, line_count(text), version))
        else:
            result = ToolResult(_page(file, arguments, total, version))
    is_partial = WHOLE not in version.pages
    note_read(context.file_versions, path, version)
    return replace(result, is_partial=is_partial)


def _survey(file: BinaryIO) -> tuple[str, int | None]:
    """The digest and the number of lines. A file too large to edit gets neither, and so pages quickly."""
    file.seek(MAX_EDITED_BYTES)
    if file.read(1):
        return "", None
    file.seek(0)
    digest, lines, last_byte = hashlib.new(DIGEST), 0, LF
    while chunk := file.read(CHUNK_BYTES):
        check_cancelled()
        digest.update(chunk)
        lines, last_byte = lines + chunk.count(LF), chunk[-1:]
    return digest.hexdigest(), lines if last_byte == LF else lines + 1


def _image(file: BinaryIO, path: Path, context: ToolContext) -> ToolResult:
    try:
        image, about = load_image(file.read(MAX_SOURCE_BYTES + 1))
    except ImageRefused as reason:
        raise ToolError(f"The image {shown(path, context)} cannot be shown: {reason}.") from reason
    return ToolResult(f"[image, {about}]", images=(image,))


def _page(file: BinaryIO, arguments: ReadInput, total: int | None, version: FileVersion) -> str:
    """Returns the header and the text of the page that was asked for, and notes it in `version`."""
    first, column = arguments.offset or 1, arguments.column or 1
    if not file.read(1):
        return "[empty file]"
    file.seek(-1, io.SEEK_CUR)
    _skip_lines(file, first - 1)
    _skip_columns(file, column - 1)
    start = file.tell()
    ahead = file.read(PAGE_BYTES + 1)
    if not ahead:
        size = "" if total is None else f", which has {counted(total, 'line')}"
        raise ToolError(f"Offset {first} is past the end of the file{size}.")
    page = _fitting(ahead, arguments.limit)
    if arguments.line_numbers:
        page = _fitting(page, _lines_that_fit_with_numbers(page))
    has_more = len(page) < len(ahead)
    version.pages.add((start, start + len(page) if has_more else math.inf))
    header = _header(page, first, column, total, has_more=has_more)
    if arguments.line_numbers:
        page = b"".join(b"%6d\t%s" % numbered for numbered in enumerate(lines_of(page), first))
    return f"{header}\n{readable(page)}"


def _lines_that_fit_with_numbers(page: bytes) -> int:
    sizes = accumulate(len(line) + GUTTER_BYTES for line in lines_of(page))
    return max(sum(size <= PAGE_BYTES for size in sizes), 1)


def _header(page: bytes, first: int, column: int, total: int | None, *, has_more: bool) -> str:
    """Returns a line such as `[lines 1-812 of 2400; go on with offset=813]`."""
    last = first + page.count(b"\n", 0, -1)
    notes = [f"lines {first}-{last}" + ("" if total is None else f" of {total}")]
    if column > 1:
        notes.append(f"from column {column}")
    if not is_utf8(page) or b"\0" in page:
        notes.append("\ufffd stands for bytes that are not UTF-8 text")
    if has_more and page.endswith(b"\n"):
        notes.append(f"go on with offset={last + 1}")
    elif has_more:
        notes.append(f"line cut, go on with offset={last} column={column + len(page)}")
    return f"[{'; '.join(notes)}]"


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
    """Returns the whole lines that fit a page and the limit, or part of a line that is longer than a page."""
    if limit and ahead.count(b"\n") >= limit:
        ahead = b"\n".join(ahead.split(b"\n")[:limit]) + b"\n"
    if len(ahead) <= PAGE_BYTES:
        return ahead
    if end := ahead.rfind(b"\n", 0, PAGE_BYTES) + 1:
        return ahead[:end]
    return ahead[: character_start(ahead, PAGE_BYTES)]


READ = Tool(
    "Read",
    "Read a text file, notebook or image. Gives a [lines] header, then the exact text, in pages.",
    ReadInput,
    in_thread(_read),
    lambda arguments, context: ReadsPath(name_meant(arguments.file_path, context)),
    kind=ToolKind.READ,
    parallel=True,
)
