"""Ends every process of a Unix session. Also runs as a script, so it imports only the standard library.

A session, not just a process group, because `timeout` and job control move children to new groups.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.01


def members(sessions: Collection[int]) -> list[int]:
    try:
        if sys.platform == "linux":
            names = os.listdir("/proc")
        else:
            names = subprocess.check_output(["/bin/ps", "-A", "-o", "pid="], text=True).split()
    except (OSError, subprocess.CalledProcessError):  # Out of descriptors or processes, for now.
        return list(sessions)
    return [pid for pid in map(int, filter(str.isdigit, names)) if _is_live_member(pid, sessions)]


def _is_live_member(pid: int, sessions: Collection[int]) -> bool:
    try:
        member = os.getsid(pid) in sessions
        if member and sys.platform == "linux":  # Only there does a zombie keep its session.
            with open(f"/proc/{pid}/stat", "rb") as stat:
                member = not stat.read().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return False
    return member


def terminate(sessions: Collection[int]) -> None:
    """TERM, then KILL for what is left after the grace period."""
    if not _signal(sessions, signal.SIGTERM):
        return
    started = time.monotonic()
    while (waited := time.monotonic() - started) < 2 * GRACE_SECONDS:
        if not _signal(sessions, signal.SIGKILL if waited > GRACE_SECONDS else 0):
            return
        time.sleep(_POLL_SECONDS)


def _signal(sessions: Collection[int], number: int) -> bool:
    found = members(sessions)
    for pid in found:
        with suppress(OSError):
            os.kill(pid, number)
    return bool(found)


if __name__ == "__main__":
    terminate({int(argument) for argument in sys.argv[1:]})
