"""Checks a part's finished lines, the selector's cuts included, against what the part printed."""

from eco.lines import Sources
from eco.stages.draft import Draft


def audit(draft: Draft) -> Draft:
    """Return the draft unchanged. Raises Untrue."""
    if draft.lines is draft.printed:
        return draft
    dropped = Sources.of(span for step in draft.steps for span in step.dropped.spans)
    draft.audit.check_accounts(draft.lines, dropped)
    # What the filters wrote was checked as they wrote it, so that only the guilty one is skipped.
    draft.audit.check_wording([line for line in draft.lines if not line.by])
    return draft
