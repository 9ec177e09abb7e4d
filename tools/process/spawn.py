"""Finds and starts programs. Each gets a Unix session of its own, and ends with all that it started.

`Reaper.running` is the same for async code.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from tools.process import terminate
from tools.process.watchdog import Watchdog

_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/local/bin")


@cache
def find_program(name: str) -> str | None:
    """The real path of a program that the server itself relies on.

    PATH comes last, since it often holds folders of the project, to which commands can write.
    """
    on_path = filter(os.path.isabs, os.get_exec_path())
    folders = (*_SYSTEM_FOLDERS, os.path.dirname(sys.executable), *on_path)
    found = shutil.which(name, path=os.pathsep.join(folders))
    return found and os.path.realpath(found)


@contextmanager
def running(
    argv: Sequence[str], watchdog: Watchdog | None = None, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Takes the options of `Popen`, with no stdin by default and pipes for the output.

    A program that may run for long needs a watchdog, to end it if this process is killed.
    """
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(argv, start_new_session=True, **options) as process:
        try:
            if watchdog:
                watchdog.watch({process.pid})
            yield process
        finally:
            terminate.terminate({process.pid})
            if watchdog:
                watchdog.watch(())
