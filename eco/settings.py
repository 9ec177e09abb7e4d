"""The `[eco]` table of the settings file."""

from typing import Annotated

from msgspec import Meta, Struct

from eco.command.parse import Command
from eco.command.wrappers import unwrap
from eco.line_rule import LineRule

Positive = Annotated[int, Meta(gt=0)]


class EcoSettings(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    adaptive_intensity: bool = True
    context_cache_enabled: bool = True
    redundancy_cache_enabled: bool = True
    mask_old_output: bool = True
    summarize_threshold_lines: Positive = 500
    compact_threshold_tokens: Positive = 160_000
    never_compress: tuple[str, ...] = ()
    rules: tuple[LineRule, ...] = ()

    def __post_init__(self) -> None:
        if not all(entry.split() for entry in self.never_compress):
            raise ValueError("never_compress has an empty entry")

    def exempts(self, command: Command) -> bool:
        """Whether some part of the command starts with an entry of `never_compress`, wrappers aside."""
        prefixes = [unwrap(entry.split()) for entry in self.never_compress]
        written = [tuple(entry.split()) for entry in self.never_compress]
        return any(
            part.argv[: len(prefix)] == prefix
            or (len(prefix) == 2 and part.runs(*prefix))
            or tuple(word.text for word in part.words[: len(words)]) == words
            for part in command.parts
            for prefix, words in zip(prefixes, written, strict=True)
        )
