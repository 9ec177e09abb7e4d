"""eco's marks: the words of its own that it puts, in square brackets, among an output's.

A mark stays an object until `written` makes text of it, so nothing has to recognise one by its looks,
and a line of output that happens to look like one is never taken for one.

    written(("retrying", " ", times(3)))        retrying [×3]
    written(Gap(12, "library frame"))           [+12 library frames]
    written(Gap(120, "line", errors=3))         [+120 lines, 3 with errors]
"""

from collections.abc import Iterable, Iterator
from typing import TypeAlias, assert_never, cast

from msgspec import Struct

from eco.text import counted

MARKS_EXPLAINED = (
    "Output is compressed, so skip `| tail` and quiet flags. Marks: `[×N]` repeats; `[+N ...]` left out; "
    "`under DIR` prefixes the indented paths; a bare file name is the path given earlier; "
    "`[eco: N lines as in X]`: the N lines that follow the line above in X's latest result; "
    "ask again at once to get them. "
    "`[eco: old ... masked]`: dropped from your history after you saw or wrote it; never copy a mark into "
    "a call; `[adaptive: ...]` cut harder as context "
    "fills. Need more? Do not rerun: grep or read the raw text at `[full output: PATH]`, or run "
    "`[see remaining: ...]`."
)


class Gap(Struct, frozen=True):
    """Says that `count` things were left out here."""

    count: int
    noun: str
    """In the singular, such as "library frame". Empty where the detail says it all: `[+3 more]`."""
    detail: str = ""
    """More of eco's words, which follow the noun: " with the same error"."""
    naming: "Text" = ""
    """What follows a colon, such as the names of the things left out."""
    errors: int = 0
    """How many of them report an error, so that the errors shown are not taken for all."""
    may_hold_more_errors: bool = False
    """Some of them were never read."""

    @property
    def summary(self) -> str:
        """What was left out, such as "12 library frames"."""
        if not self.noun:
            return f"{self.count} {self.detail}"
        return counted(self.count, self.noun) + self.detail


class Note(Struct, frozen=True):
    """Any other remark."""

    words: str
    quoted: str = ""
    """Values from the output that follow eco's words. The audit checks them against it."""
    count: int = 0
    """How many lines the remark says there were, if it gives a number."""


Text: TypeAlias = "str | Gap | Note | tuple[Text, ...]"
"""The output's own words, a mark, or several of these side by side."""

STDERR_LABEL = Note("stderr")


def times(count: int) -> Note:
    """Return the mark for a line that was printed `count` times."""
    return Note(f"×{count}", count=count)


def written(text: Text) -> str:
    """Return the text as a model is shown it."""
    if isinstance(text, str):
        return text
    match text:
        case tuple():
            return "".join(map(written, text))
        case Note():
            return f"[{text.words}{text.quoted}]"
        case Gap():
            return f"[+{text.summary}{_errors_in(text)}{_names_in(text)}]"
        case _:
            assert_never(text)


def _errors_in(gap: Gap) -> str:
    if not gap.errors:
        return ""
    if gap.may_hold_more_errors:
        return f", at least {gap.errors} with errors"
    return f", {gap.errors} with errors"


def _names_in(gap: Gap) -> str:
    return f": {written(gap.naming)}" if gap.naming else ""


def concatenated(texts: Iterable[Text], separator: str = "") -> Text:
    """Do what `separator.join` does, for texts that may hold marks. Without marks, the result is a string."""
    texts = list(texts)
    try:
        return separator.join(cast("list[str]", texts))
    except TypeError:  # One of them holds a mark.
        pieces: list[Text] = []
        for text in texts:
            pieces += (separator, text)
        return tuple(pieces[1:])


def pieces_of(text: Text) -> Iterator[str | Gap | Note]:
    """Yield the strings and marks of a text, from left to right."""
    if isinstance(text, tuple):
        for piece in text:
            yield from pieces_of(piece)
    else:
        yield text


def lone_gap(text: Text) -> Gap | None:
    """Return the gap that the text consists of, if it holds nothing else but spaces."""
    if isinstance(text, str):
        return None
    pieces = [piece for piece in pieces_of(text) if not isinstance(piece, str) or piece.strip()]
    if len(pieces) == 1 and isinstance(pieces[0], Gap):
        return pieces[0]
    return None


def split_at_line_ends(text: Text) -> list[Text]:
    """Do what `text.split("\\n")` does, for a text that may hold marks."""
    if isinstance(text, str):
        return list(text.split("\n"))
    lines: list[list[Text]] = [[]]
    for piece in pieces_of(text):
        if isinstance(piece, str):
            rest_of_line, *next_lines = piece.split("\n")
            lines[-1].append(rest_of_line)
            lines += [[line] for line in next_lines]
        else:
            lines[-1].append(piece)
    return [concatenated(line) for line in lines]
