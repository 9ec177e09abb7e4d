"""The eco switch and the savings. One per process, shared by every session and subagent."""

import threading
from collections import Counter
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Level
from eco.settings import EcoSettings


class LedgerEntry(Struct, frozen=True, omit_defaults=True):
    """One thing that eco did, or declined to do. Token figures are estimates. It never holds arguments."""

    filter: str = ""
    program: str = ""
    baseline_tokens: int = 0
    eco_tokens: int = 0
    masked_tokens: int = 0
    saved_as: str = ""
    read_back: str = ""
    """The `saved_as` of the entry whose output was read, at a cost of `baseline_tokens`."""
    model: str = ""
    """The model whose prices apply, if that is known."""


class Tally(Struct):
    commands: int = 0
    baseline_tokens: int = 0
    eco_tokens: int = 0
    recovered_tokens: int = 0
    read_backs: int = 0
    masked_tokens: int = 0

    @property
    def saved_tokens(self) -> int:
        return self.baseline_tokens - self.eco_tokens - self.recovered_tokens


class Savings:
    def __init__(self, filter_of_saved: dict[str, str] | None = None) -> None:
        self.total = Tally()
        """Over the results that eco changed."""
        self.passed = Tally()
        self.by_filter: dict[str, Tally] = {}
        self.saved_by_model: Counter[str] = Counter()
        self._filter_of_saved = {} if filter_of_saved is None else filter_of_saved

    def add(self, entry: LedgerEntry) -> None:
        if entry.saved_as:
            self._filter_of_saved[entry.saved_as] = entry.filter
        # Reading what the plain cap cut is no cost of eco's, so it counts as any other command.
        name = entry.filter or self._filter_of_saved.get(entry.read_back)
        saved_before = self.total.saved_tokens
        for tally in (self.total, self.by_filter.setdefault(name, Tally())) if name else (self.passed,):
            if name and entry.read_back:
                tally.read_backs += 1
                tally.recovered_tokens += entry.baseline_tokens
            else:
                tally.commands += 0 if entry.masked_tokens else 1
                tally.baseline_tokens += entry.baseline_tokens
                tally.eco_tokens += entry.eco_tokens
                tally.masked_tokens += entry.masked_tokens
        self.saved_by_model[entry.model] += self.total.saved_tokens - saved_before


class EcoState:
    def __init__(
        self, settings: EcoSettings, on_entry: Callable[[LedgerEntry], None] = lambda entry: None
    ) -> None:
        self.settings = settings
        self.enabled = settings.enabled
        self.savings = Savings()
        self.level = Level.LITE
        """Of the conversation that last received a tool result."""
        self.model = ""
        """The model that was last asked, for pricing the savings."""
        self.lock = threading.Lock()
        self._on_entry = on_entry

    def record(self, entry: LedgerEntry) -> None:
        entry = replace(entry, model=self.model)
        with self.lock:
            self.savings.add(entry)
            self._on_entry(entry)
