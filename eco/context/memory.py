"""The texts that one conversation still has, and how full it is."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence

from eco.budget import Level
from eco.context.index import LEAST_RUN, LineIndex
from eco.context.receipt import Receipt, Shown
from eco.guard import estimate_tokens
from eco.settings import EcoSettings

RECENT_CALLS = 8
_BUDGET_PER_THRESHOLD = 1.25
_FULL_FROM, _ULTRA_FROM = 0.5, 0.8


class Memory:
    def __init__(self, window: int | None = None, *, owned: bool = True) -> None:
        self.window = window
        self.owned = owned
        """False if another program holds the conversation, and may drop parts of it unseen."""
        self.clear()

    def clear(self) -> None:
        self.used_tokens = 0
        self.counts: Counter[str] = Counter()
        self.recent: deque[Shown] = deque(maxlen=RECENT_CALLS)
        self.index = LineIndex()
        self.just_seen: list[Receipt] = []
        """The results of the latest reply whose calls have all been answered."""
        self._arrived: list[Receipt] = []
        self._awaited = 0
        self._inputs = 0

    def begin_turn(self, calls: Sequence[tuple[str, Mapping[str, object]]]) -> list[str]:
        """Takes each call of one reply, as its tool and input. Gives the labels of the texts in them."""
        self._arrived, self._awaited = [], len(calls)
        labels = []
        for tool, arguments in calls if self.owned else ():
            for text in arguments.values():
                if isinstance(text, str) and text.count("\n") + 1 >= LEAST_RUN:
                    self._inputs += 1
                    labels.append(f"input#{self._inputs}")
                    self.index.add(Shown(labels[-1], Receipt(tool), text, is_input=True))
        return labels

    def remember(self, receipt: Receipt, text: str) -> Shown:
        """Call it with the very text that the model gets, once that is certain."""
        self.counts[receipt.tool] += 1
        shown = Shown(f"{receipt.tool.lower()}#{self.counts[receipt.tool]}", receipt, text)
        self.recent.append(shown)
        self._arrived.append(receipt)
        if len(self._arrived) >= self._awaited:
            self.just_seen, self._arrived, self._awaited = self._arrived, [], 0
        self.used_tokens += estimate_tokens(text)
        if self.owned and (receipt.digest or receipt.subject):
            self.index.add(shown)
        return shown

    def results(self) -> Iterator[Shown]:
        """Those that may be referred to, newest first."""
        kept = self.index.sources.values() if self.owned else self.recent
        return (shown for shown in reversed(kept) if not shown.is_input)

    def forget(self, label: str) -> None:
        self.index.remove(label)
        kept = [shown for shown in self.recent if label not in (shown.label, *shown.receipt.refers_to)]
        self.recent = deque(kept, RECENT_CALLS)

    def level(self, settings: EcoSettings) -> Level:
        budget = settings.compact_threshold_tokens * _BUDGET_PER_THRESHOLD
        share = self.used_tokens / min(budget, self.window or budget)
        if not settings.adaptive_intensity or share < _FULL_FROM:
            return Level.LITE
        return Level.FULL if share < _ULTRA_FROM else Level.ULTRA
