"""The `[eco]` table of the settings file."""

from typing import Annotated

from msgspec import Meta, Struct

from eco.filters.rules.rule import LineRule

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
