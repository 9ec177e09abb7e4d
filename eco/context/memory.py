"""The texts that one conversation still has, and how full it is."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence

from eco.budget import Level
from eco.context.receipt import Action, Receipt, Shown
from eco.guard import estimate_tokens
from eco.settings import EcoSettings

RECENT_CALLS = 8
"""A result can be called identical to one of so many before it. A hook stores this many between calls."""

_REFERABLE_TEXTS = 100  # A judgement: a passage from further back is better shown again than looked for.
_MOST_KEPT_CHARACTERS = 2_000_000  # More than the largest window holds of tool results.

# docs/eco.md, "Intensity", gives these to users.
_BUDGET_PER_THRESHOLD = 1.25
_FULL_FROM_SHARE = 0.5
_ULTRA_FROM_SHARE = 0.8


class Memory:
    """Follows a conversation: `begin_turn` for each reply, then `remember` for each of its results."""

    def __init__(self, window: int | None = None, *, owned: bool = True) -> None:
        self.window = window
        self.owned = owned
        """False if another program holds the conversation, and may drop parts of it unseen."""
        self.clear()

    def clear(self) -> None:
        self.used_tokens = 0
        self.counts: Counter[str] = Counter()
        """How many results each tool has given."""
        self.recent: deque[Shown] = deque(maxlen=RECENT_CALLS)
        """The latest results, oldest first."""
        self.referable: deque[Shown] = deque(maxlen=_REFERABLE_TEXTS)
        """The texts whose passages a new result may point at, oldest first."""
        self.just_seen: list[Receipt] = []
        """The results of the latest reply whose calls have all been answered."""
        self._results: dict[str, Shown] = {}
        self._characters = 0
        self._arrived: list[Receipt] = []
        self._awaited = 0
        self._inputs = 0

    def begin_turn(self, calls: Sequence[tuple[str, Mapping[str, object]]]) -> list[str]:
        """Take the calls of one reply, each as its tool and input.

        Return a label for each whole file that they write, since a later read may point at its text.
        """
        self._arrived = []
        self._awaited = len(calls)
        labels = []
        for tool, arguments in calls:
            path, content = arguments.get("file_path"), arguments.get("content")
            if self.owned and isinstance(path, str) and isinstance(content, str):
                self._inputs += 1
                label = f"input#{self._inputs}"
                receipt = Receipt(tool, path, action=Action.WRITE)
                self.referable.append(Shown(label, receipt, content, is_input=True))
                labels.append(label)
        return labels

    def remember(self, receipt: Receipt, text: str) -> Shown:
        """Take a result. Call this with the very text that the model gets, once that is certain."""
        self.counts[receipt.tool] += 1
        shown = Shown(f"{receipt.tool.lower()}#{self.counts[receipt.tool]}", receipt, text)
        self.used_tokens += estimate_tokens(text)
        if receipt.failed:
            self._stop_referring_back()
        self.recent.append(shown)
        if self.owned and (receipt.digest or receipt.subject):
            self.referable.append(shown)
            self._keep(shown)
        self._arrived.append(receipt)
        if len(self._arrived) >= self._awaited:
            self.just_seen = self._arrived
            self._arrived = []
            self._awaited = 0
        return shown

    def forget(self, label: str) -> None:
        """Note that the model no longer has this text, as when it was masked."""
        self._drop(label)
        self._stop_referring_back()

    def results(self) -> Iterator[Shown]:
        """Yield the results that the model is known to have, newest first."""
        return reversed(self._results.values() if self.owned else self.recent)

    def level(self, settings: EcoSettings) -> Level:
        """Return how hard to compress, which follows from how full the conversation is."""
        if not settings.adaptive_intensity:
            return Level.LITE
        budget = settings.compact_threshold_tokens * _BUDGET_PER_THRESHOLD
        if self.window:
            budget = min(budget, self.window)
        share = self.used_tokens / budget
        if share >= _ULTRA_FROM_SHARE:
            return Level.ULTRA
        if share >= _FULL_FROM_SHARE:
            return Level.FULL
        return Level.LITE

    def _stop_referring_back(self) -> None:
        """Make what comes next be shown in full. A masked result or refused call may say "read it again"."""
        self.recent.clear()
        self.referable.clear()

    def _keep(self, shown: Shown) -> None:
        self._results[shown.label] = shown
        self._characters += len(shown.text)
        while self._characters > _MOST_KEPT_CHARACTERS:
            oldest = next(iter(self._results))
            self._drop(oldest)

    def _drop(self, label: str) -> None:
        if shown := self._results.pop(label, None):
            self._characters -= len(shown.text)
