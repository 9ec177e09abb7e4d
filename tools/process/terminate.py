"""Ends a program and all that it started. Also runs as a script, so it imports only the standard library.

A family of processes is known by a number: that of its Unix session, or a mark. A session, and not just a
process group, because `timeout` and job control move children to new groups. A mark, because a daemon starts
a session of its own.
"""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

GRACE_SECONDS = 1.0  # Between TERM and KILL. A judgement: time to tidy up, and little to wait for.
_POLL_SECONDS = 0.01
_RLIMIT_LOCKS = 10
_LEAST_MARK = 1 << 60  # Above any session's number.


def mark(pid: int) -> int:
    """Gives the process a number that its descendants inherit, whatever they do to their environment.

    It is kept as the limit on file locks, which Linux does not enforce. Other systems have no such place.
    """
    number = _LEAST_MARK + int.from_bytes(os.urandom(7))
    if sys.platform == "linux":
        with suppress(OSError, ValueError):  # It has ended already, or its limits cannot be changed.
            resource.prlimit(pid, _RLIMIT_LOCKS, (number, resource.RLIM_INFINITY))
    return number


def members(families: Collection[int]) -> dict[int, int]:
    """The living processes of these families, each with its family: the session, if that is one of them."""
    try:
        if sys.platform == "linux":
            names = os.listdir("/proc")
        else:
            names = subprocess.check_output(["/bin/ps", "-A", "-o", "pid="], text=True).split()
    except (OSError, subprocess.CalledProcessError):  # Out of descriptors or processes, for now.
        return {leader: leader for leader in families if leader < _LEAST_MARK}
    pids = map(int, filter(str.isdigit, names))
    return {pid: family for pid in pids if (family := _living_family(pid, families))}


def _living_family(pid: int, families: Collection[int]) -> int | None:
    try:
        family = os.getsid(pid)
        if sys.platform == "linux":
            if family not in families:
                family, _ = resource.prlimit(pid, _RLIMIT_LOCKS)
            if family in families and is_zombie(pid):  # Only on Linux does a zombie keep its session.
                return None
    except OSError:
        return None
    return family if family in families else None


def is_zombie(pid: int) -> bool:
    with open(f"/proc/{pid}/stat", "rb") as stat:
        return stat.read().rpartition(b") ")[2].startswith(b"Z")


def terminate(families: Collection[int]) -> None:
    """TERM, then KILL for what is left after the grace period."""
    if not _signal(families, signal.SIGTERM):
        return
    started = time.monotonic()
    while (waited := time.monotonic() - started) < 2 * GRACE_SECONDS:
        if not _signal(families, signal.SIGKILL if waited > GRACE_SECONDS else 0):
            return
        time.sleep(_POLL_SECONDS)


def _signal(families: Collection[int], number: int) -> bool:
    found = members(families)
    for pid in found:
        with suppress(OSError):
            os.kill(pid, number)
    return bool(found)


if __name__ == "__main__":
    terminate({int(argument) for argument in sys.argv[1:]})
