"""Declarative line rules: the built-in ones for ceremony, and the user's own."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from eco.command.intent import Intent
from eco.filters.rules.apply import apply_built_in, apply_user_rule
from eco.line_rule import LineRule
from eco.recogniser import Recogniser

CEREMONY = Path(__file__).with_name("ceremony.toml")

RECOGNISERS = (
    Recogniser("noise-strip", partial(apply_built_in, CEREMONY, ceremony=True), names_its_lines=True),
)


def user_recognisers(rules: Sequence[LineRule]) -> tuple[Recogniser, ...]:
    """Return a filter for each rule in the user's settings, under the rule's own name."""
    return tuple(
        Recogniser(rule.name, partial(apply_user_rule, rule), rule.cues, _intents(rule)) for rule in rules
    )


def _intents(rule: LineRule) -> tuple[Intent, ...]:
    """A search hit may quote any cue, so only a rule that names the command touches it."""
    if rule.commands:
        return Intent.OTHER, Intent.DIFF, Intent.SEARCH
    return Intent.OTHER, Intent.DIFF
