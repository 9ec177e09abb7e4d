"""The `[eco]` table of the settings file."""

from typing import Annotated

from msgspec import Meta, Struct

from eco.command.parse import Command, Part
from eco.command.wrappers import unwrap
from eco.line_rule import LineRule

_Positive = Annotated[int, Meta(gt=0)]


class EcoSettings(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    adaptive_intensity: bool = True
    context_cache_enabled: bool = True
    redundancy_cache_enabled: bool = True
    mask_old_output: bool = True
    summarize_threshold_lines: _Positive = 500
    compact_threshold_tokens: _Positive = 160_000
    never_compress: tuple[str, ...] = ()
    rules: tuple[LineRule, ...] = ()

    def __post_init__(self) -> None:
        if not all(entry.split() for entry in self.never_compress):
            raise ValueError("never_compress has an empty entry")

    def exempts(self, command: Command) -> bool:
        """Tell whether some part of the command starts with an entry of `never_compress`."""
        return any(
            _starts_with(part, entry.split()) for entry in self.never_compress for part in command.parts
        )


def _starts_with(part: Part, entry: list[str]) -> bool:
    """The entry `git diff` covers `sudo git diff -w` and `git -C src diff`."""
    if [word.text for word in part.words[: len(entry)]] == entry:
        return True
    unwrapped = unwrap(entry)
    if part.argv[: len(unwrapped)] == unwrapped:
        return True
    return len(unwrapped) == 2 and part.runs(*unwrapped)
