"""Text that is too long to give a model whole."""

from eco.tee import OutputStore, Slot, full_output_hint
from eco.text import MAX_SHOWN_CHARACTERS, both_ends


def within_limit(text: str, store: OutputStore) -> str:
    """Past the limit, both ends and where the whole is saved."""
    return capped(text, store.reserve([text.encode()]))


def capped(text: str, slot: Slot) -> str:
    """As `within_limit`, for a text whose slot is reserved already."""
    if len(text) <= MAX_SHOWN_CHARACTERS:
        return text
    try:
        slot.save()
        hint = full_output_hint(slot.path)
    except OSError as error:
        hint = f"[the whole could not be saved: {error}]"
    mark = f"[... the middle of {len(text):,} characters is left out ...]"
    return f"{both_ends(text, mark, MAX_SHOWN_CHARACTERS - len(hint) - 1)}\n{hint}"
