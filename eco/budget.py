"""How much a rendering may show."""

from enum import StrEnum

from msgspec import Struct


class Level(StrEnum):
    LITE = "Lite"
    FULL = "Full"
    ULTRA = "Ultra"


_SCALE = {Level.LITE: 1.0, Level.FULL: 0.6, Level.ULTRA: 0.3}


class Budget(Struct, frozen=True):
    level: Level = Level.LITE
    summarize_threshold_lines: int = 500

    @property
    def most_lines(self) -> int:
        """Output that succeeded is shown whole up to this many lines."""
        return self.limit(400, floor=120)

    def limit(self, at_lite: int, *, floor: int) -> int:
        """A shape's own limit, scaled to the level."""
        return max(round(at_lite * _SCALE[self.level]), min(floor, at_lite))
