"""Until its last importers have moved."""

from eco.line_rule import LineRule

__all__ = ["LineRule"]
