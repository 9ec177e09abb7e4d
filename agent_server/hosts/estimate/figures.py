"""The figures of `agent-server estimate --json`."""

from msgspec import Struct


class Totals(Struct):
    """Shell results and their tokens, each counted once."""

    commands: int = 0
    baseline_tokens: int = 0
    eco_tokens: int = 0
    hook_tokens: int = 0
    """With eco on only those results that the host's hook can replace."""


class BilledTotals(Totals):
    """The shares are fractions of the recorded input bill, or None if the transcripts hold no usage."""

    requests: int = 0
    bill_share: float | None = None
    """What the hook would have saved."""
    bill: dict[str, float] = {}
    """Where the bill went. These add up to 1."""
    cache_expiry_share: float | None = None
    """What writing the history to the cache again after a pause added. It overlaps those of `bill`."""


class Unshortened(Struct, frozen=True, order=True, omit_defaults=True):
    tokens: int
    program: str
    host: str
    command: str = ""
    transcript: str = ""


class Estimate(BilledTotals):
    sessions: int = 0
    copies: int = 0
    """Files with nothing that another did not hold."""
    by_host: dict[str, BilledTotals] = {}
    by_program: dict[str, Totals] = {}
    largest_unshortened: list[Unshortened] = []
    unread_tools: dict[str, int] = {}
    """Results by tool, for the tools that are not the host's shell or its file tools."""
    unread_formats: dict[str, int] = {}
    """Files by the agent that wrote them."""
    unread_records: dict[str, int] = {}
    """Records of kinds that are not known, by their type."""
    skipped_records: int = 0
    """Damaged ones."""
    tokens_are_estimates: bool = True
