"""Naming and opening files, off the event loop and with errors that a model can act on."""

import os
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, BinaryIO

from anyio import to_thread
from msgspec import Meta

from eco.text import readable
from tools.base import InputT, ToolError, ToolResult
from tools.context import ToolContext

MAX_EDITED_BYTES = 32 << 20
DIGEST = "sha256"

Argument = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
"""Text that the operating system can take as a path or as a program's argument."""


def in_thread(
    work: Callable[[InputT, ToolContext], ToolResult],
) -> Callable[[InputT, ToolContext], Awaitable[ToolResult]]:
    """A cancelled call waits for `work`, which calls `check_cancelled` wherever it is safe to stop."""

    async def run(arguments: InputT, context: ToolContext) -> ToolResult:
        try:
            return await to_thread.run_sync(work, arguments, context)
        except OSError as error:
            name = error.filename2 or error.filename
            raise ToolError(f"{error.strerror}: {shown(name, context)}" if name else str(error)) from error
        except UnicodeEncodeError as error:
            raise ToolError("The input holds a lone surrogate, which is not valid Unicode.") from error

    return run


def shown(path: Path | str, context: ToolContext) -> str:
    """Relative to the working directory if it is inside it."""
    prefix = os.path.join(context.cwd.resolve(), "")
    return readable(os.fsencode(str(path).removeprefix(prefix)))


def missing(path: Path, context: ToolContext) -> ToolError:
    return ToolError(f"{shown(path, context)} does not exist. The working directory is {context.cwd}.")


def open_regular(path: Path, context: ToolContext) -> BinaryIO:
    """Looks before it opens, because opening a FIFO or a device can block or have effects."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise missing(path, context) from None
    if stat.S_ISDIR(mode):
        raise ToolError(f"{shown(path, context)} is a folder. Glob lists its files.")
    if not stat.S_ISREG(mode):
        kind = "FIFO" if stat.S_ISFIFO(mode) else "socket" if stat.S_ISSOCK(mode) else "device"
        raise ToolError(f"{shown(path, context)} is a {kind}, not a regular file.")
    return path.open("rb")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
