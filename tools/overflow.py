"""Text that is too long to give a model whole."""

from eco import OutputStore, Slot, full_output_hint
from eco.text import MAX_SHOWN_CHARACTERS, both_ends


def within_limit(text: str, store: OutputStore) -> str:
    """Return the text if it fits. Otherwise save it, and return both ends with the saved file's path."""
    return capped(text, store.reserve([text.encode()]))


def capped(text: str, slot: Slot) -> str:
    """Do as `within_limit` does, for a text that already has its place in the store."""
    if len(text) <= MAX_SHOWN_CHARACTERS:
        return text
    try:
        slot.save()
        hint = full_output_hint(slot.path)
    except OSError as error:
        hint = f"[the whole could not be saved: {error}]"
    mark = f"[... the middle of {len(text):,} characters is left out ...]"
    return f"{both_ends(text, mark, MAX_SHOWN_CHARACTERS - len(hint) - 1)}\n{hint}"
