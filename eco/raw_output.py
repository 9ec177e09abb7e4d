"""What eco is given."""

from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from eco.context.receipt import Receipt
from eco.tee import Slot


class Extent(Enum):
    """How much of a command's output eco is given."""

    WHOLE = auto()
    PIECE = auto()
    """What a background command printed since it was last asked."""
    CUT_OFF = auto()
    """The command timed out or was interrupted. It stays as it is, unless it is too long to show."""


class RawOutput(Struct, frozen=True):
    """A command's output, or another tool's exact text."""

    receipt: Receipt
    cwd: Path
    text: str
    """What `slot` would save, as text. Past MAX_FILTERED_BYTES, its two ends are enough."""
    baseline: str
    """What is sent if eco declines."""
    slot: Slot
    size: int = 0
    dropped: int = 0
    stderr_at: int | None = None
    """Where in `text` stderr starts."""
    extent: Extent = Extent.WHOLE
    room: int | None = None
    """The most bytes that the reader takes whole in place of the baseline."""
