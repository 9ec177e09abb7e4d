"""Runs one command for `agent-server run`, without an event loop, which is slow to load."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from io import FileIO
from pathlib import Path

from tools.bash import script
from tools.bash.result import Printed
from tools.process.capture import DRAIN_SECONDS, READ_BYTES, Capture
from tools.process.spawn import running
from tools.process.terminate import terminate
from tools.process.watchdog import Watchdog

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL_SECONDS = 0.05


def run_blocking(command: str, cwd: Path, environment: Mapping[str, str]) -> tuple[int, Printed, int]:
    """The exit code, the output, and the signal that stopped the command or 0.

    The command reads this process's stdin, unless that is a terminal, where its prompts would not be seen.
    """
    signals: list[int] = []
    for number in _STOPPING:
        if signal.getsignal(number) is not signal.SIG_IGN:  # One that is ignored, as under nohup, stays so.
            signal.signal(number, lambda number, _: signals.append(number))
    with ExitStack() as held:
        stdin = None
        with suppress(OSError):  # It is closed.
            stdin = None if os.isatty(0) else os.dup(0)
        reading, writing = os.pipe()
        reports = held.enter_context(FileIO(reading))
        inherited = [writing] if stdin is None else [writing, stdin]
        process = held.enter_context(
            running(
                script.bash_arguments(writing, stdin),
                held.enter_context(closing(Watchdog())),
                stdin=subprocess.PIPE,
                pass_fds=inherited,
                env=script.bash_environment(environment),
            )
        )
        for descriptor in inherited:
            os.close(descriptor)
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(script.request(command, cwd))
        captures = _read_until_exit(process, reports, signals)
    stdout, dropped = captures[0].take()
    stderr, also_dropped = captures[1].take()
    report, _ = captures[2].take()
    printed = Printed(stdout, stderr, dropped + also_dropped, script.read_report(report).pipelines)
    return script.exit_code(process.returncode), printed, signals[0] if signals else 0


def _read_until_exit(process: subprocess.Popen[bytes], reports: FileIO, signals: list[int]) -> list[Capture]:
    """Returns stdout, stderr and the reports. The command is ended as soon as `signals` has an entry."""
    captures = [Capture(), Capture(), Capture(script.MAX_REPORT_BYTES)]
    deadline = None
    with selectors.DefaultSelector() as selector:
        for pipe, capture in zip((process.stdout, process.stderr, reports), captures, strict=True):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, capture)
        while deadline is None or (selector.get_map() and time.monotonic() < deadline):
            for key, _ in selector.select(_POLL_SECONDS if selector.get_map() else 0.001):
                if data := os.read(key.fd, READ_BYTES):
                    key.data.add(data)
                else:
                    selector.unregister(key.fileobj)
            if signals and deadline is None:
                terminate({process.pid})
            if deadline is None and process.poll() is not None:
                deadline = time.monotonic() + DRAIN_SECONDS
    return captures
