"""How much a rendering may show."""

from enum import StrEnum

from msgspec import Struct


class Level(StrEnum):
    """How hard eco cuts. It rises as a conversation fills."""

    LITE = "Lite"
    FULL = "Full"
    ULTRA = "Ultra"


_SCALE = {Level.LITE: 1.0, Level.FULL: 0.6, Level.ULTRA: 0.3}  # Judgements.


class Budget(Struct, frozen=True):
    level: Level = Level.LITE
    summarize_threshold_lines: int = 500

    @property
    def most_lines(self) -> int:
        """Output that succeeded is shown whole up to this many lines."""
        return self.limit(400, floor=120)

    def limit(self, at_lite: int, *, floor: int) -> int:
        """Return a limit scaled to the level, but not below `floor`."""
        return max(round(at_lite * _SCALE[self.level]), min(floor, at_lite))
