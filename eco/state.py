"""The eco switch and the savings. One per process, shared by every session and subagent."""

import threading

from msgspec import Struct, field

from eco.settings import EcoSettings


class Tally(Struct):
    """Token figures are estimates."""

    commands: int = 0
    baseline_tokens: int = 0
    eco_tokens: int = 0
    recovered_tokens: int = 0
    read_backs: int = 0

    @property
    def saved_tokens(self) -> int:
        return self.baseline_tokens - self.eco_tokens - self.recovered_tokens

    def add(self, other: "Tally") -> None:
        for name in Tally.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Savings(Tally):
    """The totals over the commands that eco compressed."""

    by_filter: dict[str, Tally] = field(default_factory=dict)


class EcoState:
    def __init__(self, settings: EcoSettings) -> None:
        self.settings = settings
        self.enabled = settings.enabled
        self.savings = Savings()
        self._lock = threading.Lock()

    def record(self, filter_name: str, tally: Tally) -> None:
        with self._lock:
            self.savings.add(tally)
            self.savings.by_filter.setdefault(filter_name, Tally()).add(tally)
