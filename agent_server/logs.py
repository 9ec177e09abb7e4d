"""Logs go to stderr, since stdout is the wire."""

import sys
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def _logger() -> Any:
    import structlog  # Slow to import, and most runs log nothing.

    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    return structlog.wrap_logger(structlog.WriteLogger(sys.stderr), processors)


def log_warning(event: str) -> None:
    with suppress(OSError):
        _logger().warning(event)


def log_fault(event: str, error: Exception) -> None:
    with suppress(OSError):
        _logger().error(event, exc_info=error)
