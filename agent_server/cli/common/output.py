"""Printing for the commands whose output is their product."""

from collections.abc import Sequence

from agent_server.errors import UsageError


def print_out(text: str) -> None:
    """UTF-8 in any locale. It bypasses sys.stdout, where a failed write fails again as Python exits."""
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(f"{text}\n".encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write to stdout: {error.strerror}") from None


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Names to the left and figures to the right. Empty if there are no rows."""
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in (header, *rows)
    )
    return "\n".join(lines) if rows else ""
