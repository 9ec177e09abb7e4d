"""When a file was made. Moving it does not change that, so it tells a new file from one moved in."""

import ctypes
import os
import struct
from functools import cache
from typing import Any

# From statx(2). Python has no call for it before 3.15.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # stx_mask, and the seconds and nanoseconds of stx_btime


def made_at(path: bytes, status: os.stat_result) -> int:
    """Returns nanoseconds since the epoch. Where they are not recorded, the last change stands in."""
    if seconds := getattr(status, "st_birthtime", 0):
        return int(seconds * 1e9)
    answer = ctypes.create_string_buffer(_STATX.size)
    statx = _find_statx()
    if statx and statx(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer) == 0:
        mask, seconds, nanoseconds = _STATX.unpack(answer.raw)
        if mask & _STATX_BTIME and seconds:
            return int(seconds * 10**9 + nanoseconds)
    return status.st_ctime_ns


@cache
def _find_statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)
