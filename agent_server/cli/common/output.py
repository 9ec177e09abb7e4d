"""Printing for the commands whose output is their product."""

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
