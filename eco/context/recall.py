"""Decides whether a result may point at earlier ones at all, and whether it repeats one whole."""

from collections.abc import Callable

from eco.context.kinship import origin_of, share_a_file
from eco.context.memory import Memory
from eco.context.receipt import Receipt, Shown


def asks_again(receipt: Receipt, memory: Memory) -> bool:
    """Tell whether the call asks for what the model has just been given as a reference.

    That means the reference was not enough, whether it repeats the call or reads the file in another way.
    """
    if not memory.owned:  # Another program's turns are unknown, so any call after a reference may be one.
        return bool(memory.recent and memory.recent[-1].receipt.refers_to)
    for last in memory.just_seen:
        if not last.refers_to:
            continue
        if last.subject == receipt.subject or last.digest == receipt.digest:
            return True
        if share_a_file(origin_of(last), origin_of(receipt)):
            return True
    return False


def changes_only_exit_code(receipt: Receipt, memory: Memory) -> bool:
    """Tell whether the same output last came with another exit code, which a reference would play down."""
    for shown in reversed(memory.recent):
        if shown.receipt.digest == receipt.digest:
            return shown.receipt.exit_code != receipt.exit_code
    return False


def repeated_result(
    receipt: Receipt, text: str, memory: Memory, same_as_saved: Callable[[int], bool]
) -> Shown | None:
    """Return the last result of the same call, if the new one is identical to it.

    `text` is what would be shown, less any hint. `same_as_saved` compares the raw output with a saved one.
    An older result would not do, since a model takes the quoted call to mean its latest run.
    """
    original = _last_result_of(receipt, memory)
    if not original:
        return None
    earlier = original.receipt
    if earlier.subject != receipt.subject or earlier.exit_code != receipt.exit_code:
        return None
    if earlier.digest != receipt.digest:
        return None
    # Equal digests prove nothing. What was not saved was shown whole, so its text can be compared.
    is_identical = original.text.startswith(text) if earlier.saved is None else same_as_saved(earlier.saved)
    return original if is_identical else None


def _last_result_of(receipt: Receipt, memory: Memory) -> Shown | None:
    for shown in reversed(memory.recent):
        earlier = shown.receipt
        if (earlier.tool, earlier.quote) == (receipt.tool, receipt.quote) and not earlier.is_repeat:
            return shown
    return None
