"""What the stages work on, and what they make of it."""

from collections.abc import Sequence
from functools import cached_property
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from eco.audit import Audit
from eco.claims.apply import Step
from eco.command.intent import Intent
from eco.lines import KeptLines, Line, texts_of, write
from eco.recogniser import MAX_PARSED_CHARACTERS, MAX_PARSED_LINES, Output, Recogniser
from eco.text.long_text import LongText


class Draft(Struct, frozen=True):
    """The output of one part of a command, on its way through the stages."""

    printed: KeptLines
    lines: Sequence[Line]
    """What would be shown if no further stage ran."""
    output: Output
    """The command, its exit code and the budget, as a filter is told them."""
    recognisers: Sequence[Recogniser]
    saved_line_numbers: Sequence[int]
    """For each printed line, its number in this part of the saved output, from 1."""
    first_stderr_source: int | None = None
    name: str = ""
    """What the result is called if no step changes it. Empty if it is exactly what was printed."""
    steps: Sequence[Step] = ()
    most_tokens: float = inf
    """If set, the selector cuts the lines to this, even those that a filter wrote."""

    @property
    def audit(self) -> Audit:
        return Audit(self.printed)

    @property
    def may_be_tightened(self) -> bool:
        """A read or a diff is exact. A diff gives way only to another tool's failure that would not fit."""
        if self.output.intent is Intent.DIFF:
            return bool(self.output.exit_code) and any(line.by != "diff" for line in self.lines)
        return self.output.intent is not Intent.READ

    @property
    def is_too_long_to_parse(self) -> bool:
        if len(self.lines) > MAX_PARSED_LINES:
            return True
        texts = texts_of(self.lines)
        return isinstance(texts, LongText) or sum(map(len, texts)) > MAX_PARSED_CHARACTERS

    def after(self, steps: Sequence[Step], lines: Sequence[Line]) -> "Draft":
        """Return the draft as these steps leave it."""
        return replace(self, lines=lines, steps=[*self.steps, *steps])


class Candidate(Struct, frozen=True, dict=True):
    """A whole result that might be sent, still without its hint."""

    lines: Sequence[Line]
    filter: str
    """Empty if the lines are exactly what was printed."""
    lossy: bool
    resume_at: int | None = None
    """The line of the saved output from which the reader can go on, if all that is missing lies after it."""
    steps: Sequence[Step] = ()
    refers_to: tuple[str, ...] = ()
    is_cut_blindly: bool = False
    """It was too long to show, and lost its middle whatever that held."""

    @cached_property
    def text(self) -> str:
        return write(self.lines)
