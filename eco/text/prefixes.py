"""The prefix that a task runner or a CI service puts before each line of the programs that it runs.

api-1  | listening             [lines from api-1]
db-1   | ready           ->    listening
api-1  | GET /cart             GET /cart
                               [lines from db-1]
                               ready
"""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from eco.marks import Note
from eco.similarity.alike import sampled
from eco.text.pattern import Match, Pattern

# Judgements: with fewer lines, or more names, what looks like a prefix is as likely to be a table's column.
_LEAST_LINES = 20
_LEAST_LINES_EACH = 4
_MOST_SOURCES = 100
_STAMP = r"\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z"
# In brackets these are a line's level or result, which must stay on it, and not the name of a program.
_LEVEL = "info|warn|warning|error|debug|trace|notice|success|fatal|critical"
_RESULT = "ok|done|pass|passed|fail|failed|skip|skipped"
_PREFIX = Pattern(
    rf"""(?x)
    (?: (?<name> [^\t]++\t[^\t]++ ) \t (?<time>{_STAMP})           # gh run: job, step and time
      | (?<name>) (?<time>{_STAMP})                                # the same log, downloaded
      | (?<name> [@\w][\w./@-]*+ (?: :[A-Za-z][\w-]*+ )++ : )      # turbo: @shop/ui:test:
      | (?<name> [\w.@-]*+[/.][\w./@-]*+ \ [a-z][\w-]*+(?::[\w-]++)*+ : )  # pnpm -r: packages/api test:
      | (?<name> @[\w.-]++/[\w.-]++ : )                            # lerna: @shop/ui:
      | (?<name> [A-Za-z][\w.-]*[-_]\d++ ) \ ++\|                  # Compose: api-1  |
      | (?<time> \d\d:\d\d:\d\d ) \ (?<name> [\w-]++\.\d++ ) \ ++\|   # foreman, honcho: 10:00:00 web.1 |
      | (?<name> [A-Za-z][\w.-]*+ ) \ ++\| (?=$|\ (?!.*\|))        # a named container, but no row of a table
      | (?<name> \#\d++ ) (?: \ (?<time> \d++\.\d++ ) )?             # BuildKit: #5 0.412
      | (?! \[(?i:{_LEVEL}|{_RESULT})\] ) (?<name> \[ [\w@/.:-]++ \] )   # concurrently: [api]
    ) (?:\ |$)
    """
)


class LinesOfSource(Struct):
    """The lines of one source, without their prefix."""

    name: str | None
    """None for lines that had no prefix."""
    positions: list[int]
    lines: list[str]
    lost_times: bool = False

    @property
    def heading(self) -> Note | None:
        if self.name is None:
            return Note("lines with no prefix")
        return Note(f"lines from {self.name.removesuffix(':').strip('[]')}") if self.name else None


def sections_of(lines: Sequence[str]) -> list[LinesOfSource]:
    """Return the lines of each source, or nothing unless most lines have a prefix.

    Lines with no prefix make a section of their own, before or after the others.
    """
    sample = sampled(lines)[::4]
    if len(lines) < _LEAST_LINES or sum(bool(_PREFIX.match(line)) for line in sample) * 2 < len(sample):
        return []
    matches = [_PREFIX.match(line) for line in lines]
    names = _names_of_sources(matches)
    if not names:
        return []
    before, after = LinesOfSource(None, [], []), LinesOfSource(None, [], [])
    sections: dict[str, LinesOfSource] = {}
    for at, (line, found) in enumerate(zip(lines, matches, strict=True)):
        section = after if sections else before
        start = 0
        if found and (name := found["name"]) in names:
            section, start = sections.setdefault(name, LinesOfSource(name, [], [])), found.end()
            section.lost_times |= bool(found["time"])
        section.positions.append(at)
        section.lines.append(line[start:])
    return [section for section in (before, *sections.values(), after) if any(section.lines)]


def _names_of_sources(matches: Sequence["Match | None"]) -> set[str]:
    """Return the names that come often enough to be sources, if those cover most of the lines."""
    uses = Counter(found["name"] for found in matches if found)
    has_times = any(found and found["time"] for found in matches)  # A build's short steps are steps too.
    names = {name for name, count in uses.items() if has_times or count >= _LEAST_LINES_EACH}
    if len(names) > _MOST_SOURCES or sum(uses[name] for name in names) * 2 < len(matches):
        return set()
    return names
