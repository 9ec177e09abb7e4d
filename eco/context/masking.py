"""Chooses old results to replace with stubs. Each batch breaks the prompt cache, so it has to pay."""

from collections.abc import Sequence

from msgspec import Struct

from eco.context.receipt import Shown
from eco.tee import full_output_hint

KEEP_LATEST = 10
STUB_TOKENS = 20
_LEAST_RESULT_TOKENS = 60
_LEAST_FREED_TOKENS = 4_000
# Relative to the price of an input token.
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
# A run is expected to go on for this share of the requests that it has made so far.
_HORIZON = 0.5


class Item(Struct, frozen=True):
    """One message of the conversation."""

    tokens: int
    shown: Shown | None = None
    """Set for a tool result that is still whole."""
    maskable: bool = False


def choose(items: Sequence[Item], requests: int) -> list[int]:
    """The indices to mask now, mostly none. `items` ends with what was added since the last request."""
    protected: set[str] = set()
    chosen: list[int] = []
    results = freed = rewritten = best_count = 0
    best_gain = 0.0
    for at in reversed(range(len(items))):
        item = items[at]
        results += item.shown is not None
        old = item.maskable and results > KEEP_LATEST and item.tokens >= _LEAST_RESULT_TOKENS
        if not (old and item.shown and item.shown.label not in protected):
            protected.update(item.shown.receipt.refers_to if item.shown else ())
            rewritten += item.tokens
            continue
        chosen.append(at)
        freed += item.tokens - STUB_TOKENS
        rewritten += STUB_TOKENS
        gain = freed * _CACHE_READ * requests * _HORIZON - rewritten * (_CACHE_WRITE - _CACHE_READ)
        if freed >= _LEAST_FREED_TOKENS and gain > best_gain:
            best_gain, best_count = gain, len(chosen)
    return sorted(chosen[:best_count])


def stub(shown: Shown, path: str) -> str:
    outcome = f", exit code {shown.receipt.exit_code}" if shown.receipt.exit_code else ""
    return f"[eco: old result masked{outcome}] {full_output_hint(path)}"
