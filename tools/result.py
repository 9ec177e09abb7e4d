"""What a tool call gives back."""

from typing import Any

from msgspec import Struct

from eco import Compressed, Receipt
from tools.images import Image


class ToolResult(Struct, frozen=True):
    text: str
    """Exactly what the model is given."""
    is_error: bool = False
    output: Any = None
    """The raw result, for the frontend."""
    images: tuple[Image, ...] = ()
    receipt: Receipt | None = None
    """What eco is to remember of the call."""
    is_partial: bool = False
    """Whether the text is one page of a longer file or list."""


def eco_fields(eco: Compressed | None) -> dict[str, Any]:
    """Return the fields that tell a frontend how eco compressed a result, to add to the raw result."""
    if not eco:
        return {}
    return {
        "ecoContent": eco.content,
        "ecoFilter": eco.filter,
        "ecoSavedTokens": eco.saved_tokens,
        "ecoLevel": eco.level,
    }
