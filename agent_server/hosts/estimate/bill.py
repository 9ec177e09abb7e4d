"""Shares out a session's recorded input bill among the things that its history held.

Every request pays for the whole history, so a result costs its size times the requests that follow it.
A transcript gives each request's tokens exactly, but not what they were, so this keeps a running account:

1. The first request, less the user's prompt, is the host's fixed prompt.
2. What the next request has grown by is shared among the texts added in between, by their estimated sizes.
3. A request reads its first tokens from the cache, and pays the full price for the rest. The fixed prompt
   comes first, the older history next, and the new texts last.

With a price of 1.25 to write and 0.1 to read:

    request 1   30,000 written                fixed prompt 37,500
    request 2   30,000 read, 4,000 written    fixed prompt  3,000, a test run's output 5,000

The output is 11% of that bill. If the hook would have removed nine tenths of it, that is a share of 10%.
"""

import re
from collections import defaultdict
from enum import Enum

from agent_server.hosts.transcripts.steps import RecordedStep, RecordedUsage
from agent_server.providers.catalogue import Price

_HOUR_WRITE_PRICE = 2  # Times the price of input, in Anthropic's price list.
_SHORTEST_CACHE_SECONDS = 300
# A model's own count of a text, over eco's estimate; the first match counts, and others are taken as 1.
# These are medians over large results in the public sessions that docs/benchmarks.md names.
_TOKENIZER_RATIOS = (
    (r"claude-([a-z]+-)?(3|4(?![-.][7-9]))", 1.25),  # Up to claude-opus-4-6.
    (r"claude", 1.6),
)
# How far the estimates may be stretched to fit a request's growth: a judgement. Growth outside this range is
# something that the transcript does not show, such as an image, a reminder, or reasoning that was dropped.
_LEAST_SCALE = 0.85
_MOST_SCALE = 1.2


class Spent(Enum):
    """What a token of the history is."""

    FIXED_PROMPT = "fixed_prompt"
    READS = "reads"
    SHELL_OUTPUT = "shell_output"
    """Less the part that the hook would have removed."""
    REMOVED_BY_HOOK = "removed_by_hook"
    ARGUMENTS = "arguments"
    OTHER_RESULTS = "other_results"
    TEXT = "text"
    """Prompts, replies, reasoning, and whatever else the transcript does not show."""


Amounts = defaultdict[Spent, float]


class Bill:
    """Input costs, in millionths of a dollar."""

    def __init__(self) -> None:
        self.requests = 0
        self.costs: Amounts = defaultdict(float)
        self.cache_expiry = 0.0
        """What writing the history again after a pause cost, over reading it. It is part of `costs`."""

    def add(self, other: "Bill") -> None:
        self.requests += other.requests
        self.cache_expiry += other.cache_expiry
        for what, cost in other.costs.items():
            self.costs[what] += cost

    def share_of(self, cost: float) -> float | None:
        """None if nothing was billed."""
        total = sum(self.costs.values())
        return round(cost / total, 5) if total else None


class HistoryAccount:
    """What one conversation holds, in the model's own tokens."""

    def __init__(self) -> None:
        self._fixed: float | None = None
        self._older: Amounts = defaultdict(float)
        self._added: Amounts = defaultdict(float)
        self._last_time: float | None = None
        self._tokenizer_ratio = 1.0

    def use_tokenizer_of(self, model: str) -> None:
        self._tokenizer_ratio = tokenizer_ratio(model)

    def add(self, what: Spent, estimated_tokens: float) -> None:
        self._added[what] += estimated_tokens * self._tokenizer_ratio

    def add_reply(self, text: float, arguments: float, recorded_tokens: int) -> None:
        """Takes estimates of its two parts. The recorded count also has reasoning that was not stored."""
        self.add(Spent.ARGUMENTS, arguments)
        self.add(Spent.TEXT, max(text, recorded_tokens / self._tokenizer_ratio - arguments))

    def forget(self) -> None:
        """A compaction leaves only the fixed prompt."""
        self._older.clear()
        self._added.clear()

    def charge(self, step: RecordedStep, price: Price) -> Bill:
        """The bill of this step's request, after which the texts added count as older history."""
        usage = step.usage
        fixed, new = self._reconcile(usage.input)
        older_end = fixed + sum(self._older.values())
        full_price = _full_price(usage, price)

        def cost_of(start: float, end: float) -> float:
            cached = max(min(end, usage.cache_read) - start, 0)
            return cached * price.cache_read + (end - start - cached) * full_price

        bill = Bill()
        bill.requests = 1
        bill.costs[Spent.FIXED_PROMPT] = cost_of(0, fixed)
        _share_out(cost_of(fixed, older_end), self._older, bill.costs)
        _share_out(cost_of(older_end, usage.input), new, bill.costs)
        if step.time and self._last_time and step.time - self._last_time > _SHORTEST_CACHE_SECONDS:
            bill.cache_expiry = cost_of(0, older_end) - older_end * price.cache_read

        self._last_time = step.time
        for what, tokens in new.items():
            self._older[what] += tokens
        return bill

    def _reconcile(self, total: int) -> tuple[float, Amounts]:
        """Makes the account add up to a request's recorded size. Returns the fixed and the new tokens."""
        new, self._added = self._added, defaultdict(float)
        estimated = sum(new.values())
        if self._fixed is None:
            self._fixed = max(total - estimated, 0)
        fixed = min(self._fixed, total)
        growth = total - fixed - sum(self._older.values())
        new_tokens = min(max(growth, _LEAST_SCALE * estimated), _MOST_SCALE * estimated, total - fixed)
        _resize(new, new_tokens)
        if growth > new_tokens:
            new[Spent.TEXT] += growth - new_tokens
        else:
            # Hosts drop old reasoning first. Past that, nothing tells what went.
            self._older[Spent.TEXT] = max(self._older[Spent.TEXT] - (new_tokens - growth), 0)
            _resize(self._older, total - fixed - new_tokens)
        return fixed, new


def tokenizer_ratio(model: str) -> float:
    """How many tokens the model counts for each one that eco estimates."""
    return next((ratio for family, ratio in _TOKENIZER_RATIOS if re.search(family, model)), 1.0)


def _full_price(usage: RecordedUsage, price: Price) -> float:
    """The mean price of the tokens that were not read from the cache."""
    cost = usage.uncached * price.input
    cost += usage.cache_write * price.cache_write
    cost += usage.hour_cache_write * price.input * _HOUR_WRITE_PRICE
    return cost / max(usage.input - usage.cache_read, 1)


def _resize(amounts: Amounts, total: float) -> None:
    """Scales the amounts, so that they add up to `total`."""
    if before := sum(amounts.values()):
        for what in amounts:
            amounts[what] *= max(total, 0) / before


def _share_out(cost: float, tokens: Amounts, costs: Amounts) -> None:
    if total := sum(tokens.values()):
        for what, count in tokens.items():
            costs[what] += cost * count / total
