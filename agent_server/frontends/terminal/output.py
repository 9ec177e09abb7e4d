"""Writing to a terminal whose window may have been closed."""

import errno
import os
import stat
from typing import TextIO


def write(stream: TextIO, text: str) -> None:
    """Write and flush. Once a terminal has hung up, its output is discarded, so the program ends in order."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno != errno.EIO or not stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):
            raise
        # Python flushes what is left on exit, and would exit with 120 if that failed too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
