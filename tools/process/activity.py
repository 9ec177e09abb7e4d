"""Tells whether any process in a sandbox has run between two moments.

The kernel does not say who wrote a file, but it counts each thread's turns on a processor. If every thread is
asleep at both moments and has had no turn between them, the sandbox did nothing: it wrote, moved and started
nothing. Counting its writes would not show that, as a rename or a mapped file is no write.
"""

import os
from collections.abc import Iterable

Activity = dict[str, bytes]
"""Each thread's folder in /proc, with its counters. Two equal ones mean that nothing ran between them."""

_AT_REST = (b"S", b"T", b"Z")  # Sleeping, stopped or ended.


def read_activity(holder: int, launchers: Iterable[int]) -> Activity | None:
    """Returns None if a thread is running just now, or if the kernel does not tell.

    `launchers` are the processes outside that wait for each command. They show one that came and went.
    """
    activity = {}
    inside = f"/proc/{holder}/root/proc"
    try:
        processes = [f"{inside}/{name}" for name in os.listdir(inside) if name.isdigit()]
        for launcher in launchers:
            if os.path.exists(process := f"/proc/{launcher}"):
                processes.append(process)
            else:
                activity[process] = b"gone"
        for process in processes:
            for thread in os.listdir(f"{process}/task"):
                folder = f"{process}/task/{thread}"
                counters = _read(f"{folder}/schedstat")  # Time run, time waited, turns.
                state = _read(f"{folder}/stat").rpartition(b") ")[2][:1]
                if state not in _AT_REST or counters.endswith(b" 0\n"):
                    return None
                activity[folder] = counters
    except OSError:  # A thread has just ended, so it has just run.
        return None
    return activity


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
