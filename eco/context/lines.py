"""A text's lines, each split into what a tool put in front of it and the text itself."""

from typing import NamedTuple

from eco.text.pattern import Pattern

_GUTTERED = Pattern(
    r"""(?mx)
    ^ (?: ( [ ]*+ | [\w./@+-]{1,200}? \.\w+ [:-] )    # padding, or a search's path
          ( [0-9]{1,7} )
          ( [\t:-] )                                  # "    12\tcode", "12:code", "src/a.py-12-code"
      )?
    (.*)
    """
)
_MARK = Pattern(
    r"""(?x)
    \[ (?: \+ \d | \.\.\. | [^\]]{0,30} [ ] alike \]            # [+12 lines], [... middle omitted ...]
         | eco:[ ] | full\ output:[ ] | see\ remaining:[ ] | stderr \]
         | [^\]]{0,120} go\ on\ with\ offset=                   # a page of Read or Grep
         | (?: from | cut\ at | the\ match\ is\ at ) \ column\ \d  # a long line in Grep
         | context\ cut:
       )
    """
)
_HUNK_STARTS = ("@@", "*** Add File: ")
_TELLING_CHARACTERS = 8


class SplitLine(NamedTuple):
    text: str
    body: str
    """The text less a gutter or a diff's sign."""
    prefix: str = ""
    """The sign, or the gutter less its number and padding."""
    number: int | None = None
    is_implied: bool = False
    """A reference stands for it."""

    @property
    def is_change(self) -> bool:
        return self.number is None and self.prefix in ("+", "-")

    @property
    def is_telling(self) -> bool:
        """Whether a reader could find a place by it."""
        return len(self.body.strip()) >= _TELLING_CHARACTERS and any(map(str.isalnum, self.body))


def has_mark(text: str) -> bool:
    """Whether eco or a tool says in it that something is not shown."""
    return "[" in text and bool(_MARK.search(text))


def split_lines(text: str) -> list[SplitLine | None]:
    """One entry for each line. A line with one of our marks is None: it equals nothing, not even itself."""
    lines: list[SplitLine | None] = []
    in_hunk = False
    for line, (path, number, separator, body) in zip(text.split("\n"), _GUTTERED.findall(text), strict=True):
        in_hunk = line.startswith(_HUNK_STARTS) or (in_hunk and line[:1] in " +-\\[")
        if has_mark(line):
            lines.append(None)
        elif in_hunk and line.startswith((" ", "+", "-")):
            lines.append(SplitLine(line, line[1:], line[0]))
        elif number:
            lines.append(SplitLine(line, body, path.lstrip() + separator, int(number)))
        else:
            lines.append(SplitLine(line, line, " " if in_hunk and not line else ""))
    return lines
