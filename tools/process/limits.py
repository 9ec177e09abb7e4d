"""The descriptors and memory that all the commands of a process share."""

import os

import anyio

from tools.process.capture import Pool

_DESCRIPTORS_PER_SHELL = 5  # Its script, input, two outputs and reports.
_RESERVED_DESCRIPTORS = 32  # A judgement: for the transcript, the file tools and the like.
_FLOODS_AT_ONCE = 2  # A judgement.


class ProcessLimits:
    def __init__(self) -> None:
        # A quarter is for connections to the model. macOS gives a process only 256, which is 32 shells.
        descriptors = os.sysconf("SC_OPEN_MAX") * 3 // 4 - _RESERVED_DESCRIPTORS
        self._size = max(descriptors // _DESCRIPTORS_PER_SHELL, 4)
        self.shells = anyio.Semaphore(self._size, fast_acquire=True)
        """A shell has a place for as long as its pipes are open."""
        self.starting = anyio.Lock(fast_acquire=True)
        """While it starts, a shell needs twice the descriptors."""
        self.floods = anyio.Semaphore(_FLOODS_AT_ONCE)
        """Making a result takes several times the memory of the output."""
        self.captures = Pool()

    @property
    def free_share(self) -> float:
        return self.shells.value / self._size
