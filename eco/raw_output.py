"""What eco is given."""

from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from eco.context.receipt import Receipt
from eco.tee import Slot, full_output_hint
from eco.text import readable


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
    streams: tuple[bytes, bytes]
    """stdout and stderr, as `slot` would save them."""
    baseline: str
    """What is sent if eco declines."""
    slot: Slot
    size: int = 0
    """The bytes that were printed."""
    dropped: int = 0
    """How many of them are missing from the middle of `streams`."""
    extent: Extent = Extent.WHOLE
    room: int | None = None
    """The most bytes that the reader takes whole in place of the baseline."""

    @property
    def has_both_streams(self) -> bool:
        return all(stream and not stream.isspace() for stream in self.streams)

    @property
    def text(self) -> str:
        return readable(b"".join(self.streams))

    @property
    def baseline_without_hint(self) -> str:
        return self.baseline.removesuffix(f"\n{full_output_hint(self.slot.path)}")

    def fits(self, characters: int) -> bool:
        most_bytes = 4 * characters  # Past this it cannot fit, and need not be decoded.
        return sum(map(len, self.streams)) <= most_bytes and len(self.text) <= characters
