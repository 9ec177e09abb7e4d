"""Decides whether a result may point at earlier ones."""

from collections.abc import Callable
from posixpath import basename

from eco.context.facts import files_shown
from eco.context.memory import Memory
from eco.context.receipt import Receipt, Shown
from eco.context.references import Reference, refer_to_repeat


def asks_again(receipt: Receipt, memory: Memory) -> bool:
    """Straight after a reference, the same request means that the reference was not enough."""
    if not memory.owned:
        return bool(memory.recent and memory.recent[-1].receipt.refers_to)
    return any(last.refers_to and _asks_the_same(last, receipt) for last in memory.just_seen)


def _asks_the_same(last: Receipt, receipt: Receipt) -> bool:
    """To get a file's lines a model may try another tool or, if it was shown none, another command."""
    if last.subject == receipt.subject or last.digest == receipt.digest:
        return True
    is_another_way = last.tool != receipt.tool or last.is_repeat
    names = set(map(basename, files_shown(last)))
    return is_another_way and not names.isdisjoint(map(basename, files_shown(receipt)))


def changes_only_exit_code(receipt: Receipt, memory: Memory) -> bool:
    earlier = [shown.receipt for shown in memory.recent if shown.receipt.digest == receipt.digest]
    return bool(earlier) and earlier[-1].exit_code != receipt.exit_code


def as_repeat(
    receipt: Receipt, text: str, memory: Memory, same_as_saved: Callable[[int], bool]
) -> Reference | None:
    """`text` is what would be shown, less any hint."""

    def is_original(shown: Shown) -> bool:
        earlier = shown.receipt
        same_call = (earlier.tool, earlier.subject) == (receipt.tool, receipt.subject)
        if earlier.is_repeat or (earlier.digest, earlier.exit_code) != (receipt.digest, receipt.exit_code):
            return False
        # Another command may ask for the exact text of what was shown in part.
        shown_alike = shown.text.startswith(text)
        if not (same_call or (shown_alike and memory.owned)):
            return False
        return shown_alike if earlier.saved is None else same_as_saved(earlier.saved)

    original = next(filter(is_original, reversed(memory.recent)), None)
    return refer_to_repeat(original, memory.results()) if original else None
