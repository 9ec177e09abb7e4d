"""Chooses old results to replace with stubs. Each batch breaks the prompt cache, so it has to pay."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from posixpath import basename

from msgspec import Struct

from eco.context.receipt import Shown
from eco.tee import full_output_hint

# The results of the latest turns stay, unless they are superseded.
_KEPT_TURNS = 6
# A file is in use if a call has named it within this many turns, which is no fewer.
_FILE_IN_USE_TURNS = 10
# A view of such a file stays until the later ones come to this much, so a few glances do not displace it.
_TOKENS_PER_FILE = 20_000
STUB_TOKENS = 24
_LEAST_RESULT_TOKENS = 80
_LEAST_FREED_TOKENS = 4_000
_MOST_NAMED_FILES = 3
# A run is expected to go on for this share of the turns that it has had so far.
_EXPECTED_RUN = 0.4
# A batch must pay within this share, in case it ends sooner. A large one may draw on earlier savings.
_SURE_RUN = 0.12
_LARGE_BATCH_TOKENS = 9_000
# A review passes over the whole history, so reviews are one turn further apart for each so many turns.
_TURNS_PER_SKIP = 25


class CachePrices(Struct, frozen=True):
    """Relative to the price of an input token."""

    write: float = 1.25
    read: float = 0.1


class WholeResult(Struct, frozen=True):
    """A tool result that has not been masked."""

    shown: Shown
    tokens: int
    files: tuple[str, ...] = ()
    """The full paths of the files whose text it holds."""
    request: Hashable = None
    """What was asked, if asking it again makes this answer obsolete."""
    failed: bool = False
    is_text: bool = True

    @property
    def maskable(self) -> bool:
        """A reference is masked however short it is, or its target would have to stay for good."""
        return self.is_text and (self.tokens >= _LEAST_RESULT_TOKENS or bool(self.shown.receipt.refers_to))


class Masker:
    """Follows one history, in which a position is the index of a message."""

    def __init__(self) -> None:
        self.turns = 0
        self.settled = 0
        """The position after the last stub. The provider's cache keeps what comes before it."""
        self.results: dict[int, WholeResult] = {}
        self._sizes: list[int] = []
        self._replies: deque[tuple[int, str]] = deque(maxlen=_FILE_IN_USE_TURNS)
        """The position of each recent reply, and the inputs of its calls."""
        self._latest: dict[Hashable, int] = {}
        self._next_review = self._last_batch = 0
        # In tokens: what eco keeps out of the history, and what that has meant for the cache so far.
        self._absent = self._writes_spared = self._reads_spared = self._rewritten = 0

    def add_message(self, tokens: int) -> None:
        self._sizes.append(tokens)

    def add_reply(self, tokens: int, inputs: str) -> None:
        self._replies.append((len(self._sizes), inputs))
        self.turns += 1
        self._reads_spared += self._absent
        self.add_message(tokens)

    def add_result(self, result: WholeResult) -> None:
        self.results[len(self._sizes)] = result
        self._latest[result.request] = len(self._sizes)
        self._absent += result.shown.receipt.saved_tokens
        self._writes_spared += result.shown.receipt.saved_tokens
        self.add_message(result.tokens)

    def retract(self, keep: int) -> int:
        """Forgets the messages from position `keep` on, and gives their size."""
        tokens = sum(self._sizes[keep:])
        del self._sizes[keep:]
        self.results = {at: result for at, result in self.results.items() if at < keep}
        self._latest = {request: at for request, at in self._latest.items() if at < keep}
        self._replies = deque((reply for reply in self._replies if reply[0] < keep), _FILE_IN_USE_TURNS)
        self.settled = min(self.settled, keep)
        return tokens

    def mask(self, batch: list[int]) -> int:
        """Takes note of a batch, and gives the tokens that it frees."""
        freed = self._freed_by(batch)
        self._rewritten += self._rewritten_by(batch)
        self._absent += freed
        self._last_batch = self.turns
        for at in batch:
            del self.results[at]
            self._sizes[at] = STUB_TOKENS
        self.settled = max(self.settled, batch[-1] + 1)
        return freed

    def choose(self, prices: Callable[[], CachePrices], *, is_crowded: bool = False) -> list[int]:
        """The positions to mask before the next request: a whole batch, or more often none.

        When the window is crowded any batch is worth it, since it puts off a compaction.
        """
        if not self._replies or (self.turns < self._next_review and not is_crowded):
            return []
        self._next_review = self.turns + 1 + self.turns // _TURNS_PER_SKIP
        spent = sorted(self._spent_results())
        batches = [spent, [at for at in spent if at >= self.settled]]
        if not (batches := [batch for batch in batches if self._freed_by(batch) >= _LEAST_FREED_TOKENS]):
            return []
        if is_crowded:
            return spent
        price = prices()
        # Each batch has a fixed cost, so it waits until keeping its results has cost as much. On average
        # they have been kept for half the time since the last one.
        horizon = min(self.turns * _EXPECTED_RUN, (self.turns - self._last_batch) / 2)
        best = max(batches, key=lambda batch: self._profit(batch, price, self.turns * _EXPECTED_RUN))
        stake = max(self._earned(price), 0) if self._freed_by(best) >= _LARGE_BATCH_TOKENS else 0
        is_safe = self._profit(best, price, self.turns * _SURE_RUN) + stake >= 0
        return best if is_safe and self._profit(best, price, horizon) >= 0 else []

    def _spent_results(self) -> Iterator[int]:
        """Those that the model has seen and is done with, newest first."""
        recent_from, unseen_from = list(self._replies)[-_KEPT_TURNS:][0][0], self._replies[-1][0]
        recent_inputs = "\n".join(inputs for _, inputs in self._replies)
        referred: set[str] = set()
        later_tokens: Counter[str] = Counter()
        has_failure = False
        for at, result in reversed(self.results.items()):
            is_wanted = not result.maskable or at > unseen_from
            is_superseded = result.request is not None and self._latest.get(result.request, at) > at
            if result.maskable and not is_superseded:
                is_latest_failure = result.failed and not has_failure
                has_failure |= result.failed
                is_in_use = any(
                    later_tokens[file] < _TOKENS_PER_FILE and _names(recent_inputs, file)
                    for file in result.files
                )
                later_tokens.update(dict.fromkeys(result.files, result.tokens))
                is_wanted = at > recent_from or is_latest_failure or is_in_use
            if is_wanted or result.shown.label in referred:
                referred.update(result.shown.receipt.refers_to)
            else:
                yield at

    def _profit(self, batch: list[int], prices: CachePrices, turns: float) -> float:
        """In input tokens, if the run goes on for this many more turns."""
        gain = self._freed_by(batch) * prices.read * (1 + turns)
        return gain - self._rewritten_by(batch) * (prices.write - prices.read)

    def _earned(self, prices: CachePrices) -> float:
        """What eco has taken off the bill so far, in input tokens."""
        writes = self._writes_spared - self._rewritten
        return writes * (prices.write - prices.read) + self._reads_spared * prices.read

    def _freed_by(self, batch: list[int]) -> int:
        return sum(self._sizes[at] - STUB_TOKENS for at in batch)

    def _rewritten_by(self, batch: list[int]) -> int:
        """The cached tokens that the provider must store again. The newest reply is not cached yet."""
        first = self.settled if batch[0] >= self.settled else 0
        cached_to = self._replies[-1][0] if self._replies else len(self._sizes)
        return sum(self._sizes[first:cached_to]) - self._freed_by(batch)


def _names(inputs: str, file: str) -> bool:
    """By any path. `test_a.py` does not name `a.py`."""
    name = basename(file)
    return name in inputs and any(before + name in f" {inputs}" for before in "/ \t\n\"'=<>:,(")


def stub(result: WholeResult, path: str) -> str:
    """A file may have changed since it was shown, so its saved text is no way to see it now."""
    exit_code = result.shown.receipt.exit_code
    notes = f", exit code {exit_code}" if exit_code else ""
    if result.files:
        names = ", ".join(dict.fromkeys(map(basename, result.files[:_MOST_NAMED_FILES])))
        notes += f"; read {names} again for the current text"
    return f"[eco: old result masked{notes}] {full_output_hint(path)}"
