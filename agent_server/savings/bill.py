"""What a session has paid, beside what the same requests would have cost with eco off."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.savings.money import dollars
from eco.private_files import write_private
from protocol.messages import Usage

VERSION = 1


class Comparison:
    """Works out, for each request of one conversation, the usage that it would have had with eco off.

    That request would have been longer by the tokens that eco has kept out of the history. The cache would
    have held as large a share of it as it really did, except just after masking, which breaks the cache.
    """

    def __init__(self) -> None:
        self.spared_tokens = 0
        """What compression and masking keep out of the history now, less what was read back."""
        self.cache_was_broken = False
        """Masking has edited the history since the last request, while the cache was still warm."""
        self._last_sent = 0
        self._last_spared = 0
        self._cache_works = False

    def note_request(self, usage: Usage) -> None:
        self._last_sent = usage.context_tokens - usage.output_tokens
        self._last_spared = self.spared_tokens
        self._cache_works |= bool(usage.cache_read_input_tokens or usage.cache_creation_input_tokens)
        self.cache_was_broken = False

    def without_eco(self, usage: Usage, window: int) -> Usage:
        """Return the usage to compare with. Call it before `note_request` for the same request."""
        sent = usage.context_tokens - usage.output_tokens
        total = max(min(sent + self.spared_tokens, max(window, sent)), 0)
        if self.cache_was_broken and self._cache_works:
            read = self._last_sent + self._last_spared
        else:
            cached_share = min(usage.cache_read_input_tokens / max(self._last_sent, 1), 1)
            read = usage.cache_read_input_tokens + round(self._last_spared * cached_share)
        read = min(max(read, 0), total)

        if not usage.cache_creation_input_tokens:  # This provider charges nothing extra for caching.
            return Usage(total - read, usage.output_tokens, read)
        uncached = min(usage.input_tokens, total - read)
        return Usage(uncached, usage.output_tokens, read, total - read - uncached)


class _Totals(Struct):
    version: int
    paid_usd: float = 0
    without_eco_usd: float = 0
    unpriced_requests: int = 0


class SessionBill:
    """One session's totals, its subagents' included. They are kept in a file, so they survive a resume."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._totals = _Totals(VERSION)
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            self._totals = msgspec.json.decode(path.read_bytes(), type=_Totals)

    def add(self, paid_usd: float | None, without_eco_usd: float | None) -> None:
        """Count one request. None is a cost that is unknown."""
        if paid_usd is None or without_eco_usd is None:
            self._totals.unpriced_requests += 1
        else:
            self._totals.paid_usd += paid_usd
            self._totals.without_eco_usd += without_eco_usd
        with suppress(OSError):  # A figure is not worth failing a turn for.
            write_private(self._path, msgspec.json.encode(self._totals))

    def describe(self) -> str:
        """Return a sentence for `/eco status`, or nothing if no model has been asked yet."""
        totals = self._totals
        if not totals.without_eco_usd:
            return (
                "The saving in money is unknown, as the model's price is." if totals.unpriced_requests else ""
            )
        saved = totals.without_eco_usd - totals.paid_usd
        outcome = "saved" if saved >= 0 else "more"
        text = (
            f"This session has cost {dollars(totals.paid_usd)}, against an estimated "
            f"{dollars(totals.without_eco_usd)} with eco off: "
            f"{dollars(abs(saved))} ({abs(saved) / totals.without_eco_usd:.0%}) {outcome}."
        )
        if totals.unpriced_requests:
            text += f" Requests of unknown price are left out: {totals.unpriced_requests}."
        return text
