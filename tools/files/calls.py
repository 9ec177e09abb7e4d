"""What the file and search tools share: they run off the event loop, with errors that a model can act on."""

import json
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from msgspec import Meta

from eco.text import readable
from tools.base import InputT, ToolError, ToolResult
from tools.context import ToolContext
from tools.files.spelling import as_spelt_on_disk, lookalikes_of
from tools.user_files.disk import FileRefused
from tools.user_files.store import UserFiles

Argument = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
"""Text that the operating system can take as a path or as a program's argument."""


def in_thread(
    work: Callable[[InputT, ToolContext], ToolResult],
) -> Callable[[InputT, ToolContext], Awaitable[ToolResult]]:
    """A cancelled call waits for `work`, which calls `check_cancelled` wherever it is safe to stop."""

    async def run(arguments: InputT, context: ToolContext) -> ToolResult:
        try:
            return await to_thread.run_sync(work, arguments, context)
        except FileRefused as error:
            raise ToolError(f"{shown(error.filename, context)} {error.strerror}") from error
        except OSError as error:
            name = error.filename2 or error.filename
            raise ToolError(f"{error.strerror}: {shown(name, context)}" if name else str(error)) from error
        except UnicodeEncodeError as error:
            raise ToolError("The input holds a lone surrogate, which is not valid Unicode.") from error
        except UnicodeDecodeError as error:
            raise ToolError(
                f"The file's BOM says {error.encoding}, but it is not: {error.reason}."
            ) from error

    return run


def files_of(context: ToolContext) -> UserFiles:
    return context.files or UserFiles()


def shown(path: Path | str, context: ToolContext) -> str:
    """Relative to the working directory if it is inside it."""
    prefix = os.path.join(context.cwd.resolve(), "")
    return readable(os.fsencode(str(path).removeprefix(prefix)))


def missing(path: Path, context: ToolContext) -> ToolError:
    on_disk = as_spelt_on_disk(path)
    others = [on_disk] if on_disk != path and os.path.lexists(on_disk) else lookalikes_of(on_disk)
    if others:
        names = ", ".join(json.dumps(shown(other, context)) for other in others)
        return ToolError(f"{shown(path, context)} does not exist. Spelt with JSON escapes, these do: {names}")
    return ToolError(f"{shown(path, context)} does not exist. The working directory is {context.cwd}.")
