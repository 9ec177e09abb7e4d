"""Printing for the commands whose output is their product."""

from collections.abc import Sequence

from agent_server.errors import UsageError


def print_out(text: str) -> None:
    """Print a line as UTF-8, whatever the locale.

    It bypasses sys.stdout, where a failed write would fail again as Python exits.
    """
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(f"{text}\n".encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write to stdout: {error.strerror}") from None


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Lay out a table with its first column aligned left and the others right. No rows give ""."""
    if not rows:
        return ""
    name_width, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    lines = []
    for name, *figures in (header, *rows):
        cells = [figure.rjust(width) for figure, width in zip(figures, widths, strict=True)]
        lines.append("  ".join([name.ljust(name_width), *cells]))
    return "\n".join(lines)
