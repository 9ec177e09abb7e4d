"""Saves a batch's texts before their stubs cite them."""

from agent_server.history.pieces import Piece
from eco import Engine, LedgerEntry, Slot


def save_batch(batch: list[Piece], engine: Engine) -> dict[Piece, str]:
    """Return the path of each piece's saved text. If one cannot be saved, return none."""
    store = engine.store
    slots: dict[Piece, Slot] = {}
    for piece in batch:
        is_saved = piece.argument is None and store.has(piece.receipt.saved)
        if not is_saved:
            slots[piece] = store.reserve([piece.text.encode()])
    try:
        for slot in slots.values():
            slot.save()
    except OSError:
        for slot in slots.values():
            slot.discard()
        return {}

    paths = {}
    for piece in batch:
        if piece in slots:
            paths[piece], saved_as = slots[piece].path, store.name_of(slots[piece].number)
        else:
            paths[piece], saved_as = f"{store.prefix}/{piece.receipt.saved}", ""
        freed = max(piece.freed_tokens, 1)  # The statistics know masking by this figure.
        engine.state.record(LedgerEntry("masking", masked_tokens=freed, saved_as=saved_as))
    return paths
