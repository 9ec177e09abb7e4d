"""Logs go to stderr, since stdout is the wire."""

import os
import select
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any


def write_stderr(text: str) -> None:
    """Write what stderr has room for and drop the rest, so that an unread pipe cannot stall the server."""
    data = text.encode(errors="replace")
    with suppress(OSError):
        while data and select.select([], [2], [], 0)[1]:
            data = data[os.write(2, data[: select.PIPE_BUF]) :]


@cache
def _logger() -> Any:
    import structlog  # Slow to import, and most runs log nothing.

    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
        lambda logger, level, line: f"{line}\n",
    ]
    return structlog.wrap_logger(SimpleNamespace(warning=write_stderr, error=write_stderr), processors)


def log_warning(event: str) -> None:
    with suppress(OSError):
        _logger().warning(event)


def log_fault(event: str, error: Exception) -> None:
    with suppress(OSError):
        _logger().error(event, exc_info=error)
