"""A small process that ends our children if we are killed, even with SIGKILL."""

import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from tools.process import terminate

# Keeps the latest list of families. Its input ends when the server does, however that comes about.
_SCRIPT = 'while read -r line; do left=$line; done; [ -z "$left" ] || exec "$@" $left'


class Watchdog:
    def __init__(self, argv: Sequence[str] = (), environment: Mapping[str, str] | None = None) -> None:
        """`argv` is a program to run in place of the one that ends the families. It gets their numbers."""
        self._argv = argv or [sys.executable, "-I", terminate.__file__]
        self._environment = environment or {}
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, families: Collection[int]) -> None:
        """Replaces the list of what it is to end."""
        self._process = self._process or subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "sh", *self._argv],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env=self._environment,
            start_new_session=True,
        )
        assert self._process.stdin
        try:
            self._process.stdin.write(f"{' '.join(map(str, families))}\n".encode())
        except BrokenPipeError:  # A command killed it; the next change starts another.
            self.close()

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError):
                process.communicate()
