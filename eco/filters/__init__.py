"""Every filter, in the order in which they are offered an output."""

from collections.abc import Sequence

from eco.filters import (
    builds,
    data,
    diagnostics,
    git,
    listings,
    logs,
    repeats,
    retries,
    rules,
    testing,
    traces,
)
from eco.line_rule import LineRule
from eco.recogniser import Recogniser

LOSSLESS = (data.DOCUMENTS, repeats.RECOGNISER)


def recognisers(user_rules: Sequence[LineRule] = ()) -> tuple[Recogniser, ...]:
    return (
        # What was asked for goes first, so that nothing takes quoted source for a tool's output.
        *git.ASKED_DIFFS,
        data.BLAME,
        *rules.user_recognisers(user_rules),
        # A huge log is taken before every other filter has scanned it for cues.
        *logs.BULK,
        *listings.RECOGNISERS,
        # Test reports and logs hold traces and diagnostics, so they go before those.
        *testing.RECOGNISERS,
        *git.RECOGNISERS,
        *logs.RECOGNISERS,
        *traces.RECOGNISERS,
        *diagnostics.RECOGNISERS,
        *builds.RECOGNISERS,
        *rules.RECOGNISERS,
        *data.RECOGNISERS,
        retries.RECOGNISER,
        repeats.RECOGNISER,
        logs.UNTIMED,
    )
