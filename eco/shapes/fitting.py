"""Makes a report fit in the output by showing fewer of its items, each of them whole.

A report that was too long to send would be cut by the general selector, which knows nothing of its items.
"""

from collections.abc import Callable

from eco.marks import written
from eco.recogniser import Rendering
from eco.text import MAX_SHOWN_CHARACTERS

REPORT_CHARACTERS = MAX_SHOWN_CHARACTERS * 45 // 100
"""The room for all the reports of one kind in an output. Two kinds fit: failed tests and diagnostics."""

_FEWEST_ITEMS = 3
_MOST_KEPT_SHARE = 0.8  # Each try shows at most this share of the items of the last, so there are few tries.


def fit(render: Callable[[int], Rendering], most_items: int, characters: int) -> Rendering:
    """Return `render(most_items)`, or `render` of a lower number if that takes too many characters."""
    while True:
        rendering = render(most_items)
        size = sum(len(written(line)) + 1 for line in rendering.lines)
        if size <= characters or most_items <= _FEWEST_ITEMS:
            return rendering
        most_items = max(int(most_items * min(characters / size, _MOST_KEPT_SHARE)), _FEWEST_ITEMS)
