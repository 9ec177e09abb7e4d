"""Names that git prints one to a line, each after the same words."""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.recogniser import Rendering


class Names(Struct, frozen=True):
    groups: dict[str, list[str]]
    """The names under the words that they share."""
    most: int | None
    """How many of a group to show."""
    heading: Sequence[str] = ()

    def render(self, budget: Budget) -> Rendering:
        lines, omitted = list(self.heading), []
        for words, names in self.groups.items():
            shown = names[: self.most and budget.limit(self.most, floor=10)]
            if more := len(names) - len(shown):
                omitted.append(f"{more} more names after {words.strip() or 'the heading'}")
                shown.append(f"[+{more} more]")
            lines.append(" ".join([words, *shown]))
        return Rendering(lines, omitted)


def quoted(path: str) -> str:
    """git quotes unusual characters itself, but not spaces."""
    return f'"{path}"' if " " in path and not path.startswith('"') else path
