"""Offers an output to each filter in turn, and puts their renderings among the lines that nobody claimed."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from math import isinf

from msgspec import Struct
from msgspec.structs import replace

from eco.audit import Audit, Untrue, check_counts, lost_errors
from eco.claims.provenance import Offered, trace, trace_by_origins, trace_in_step
from eco.command.intent import Intent
from eco.lines import KeptLines, Line, Sources, sources_of, texts_of
from eco.marks import split_at_line_ends
from eco.recogniser import MAX_PARSED_CHARACTERS, MAX_PARSED_LINES, Claim, Output, Recogniser
from eco.text.severity import Severity, severities_of

# Both were fitted to failed CI commands.
_MUCH_UNCLAIMED_CHARACTERS = 1500
_SPARE_CHARACTERS = 6500


class Step(Struct, frozen=True):
    """A record of what one filter or stage did to some lines."""

    filter: str
    claimed_lines: int
    shown_lines: int
    saved_characters: int
    omitted: Sequence[str] = ()
    """What it left out beyond ceremony. Any entry makes eco save and cite the full output."""
    dropped: Sources = Sources()
    """The lines that it took and that no line now stands for: ceremony, or what is said elsewhere."""


class Filtered(Struct, frozen=True):
    lines: Sequence[Line]
    steps: list[Step]
    refused: Sequence[str] = ()
    """Why the audit turned down each filter that it did."""


class _Replacement(Struct, frozen=True):
    """One claim, and the lines that are to take its place."""

    filter: str
    position: int
    """Where its first line stands among all the lines."""
    claimed: Offered
    lines: list[Line]
    omitted: Sequence[str]
    is_verbatim: bool = False
    """Each of its lines is known to be a stretch of its source."""

    @property
    def saved_characters(self) -> int:
        return sum(map(len, self.claimed.texts)) - sum(map(len, texts_of(self.lines)))

    def with_lines_as_printed(self, positions: Iterable[int], after: Sequence[Line] = ()) -> "_Replacement":
        as_printed = [replace(self.claimed.lines[at], by=self.filter) for at in positions]
        return replace(self, lines=[*after, *as_printed], omitted=())

    def step(self) -> Step:
        dropped = sources_of(self.claimed.lines) - sources_of(self.lines)
        claimed_lines = len(self.claimed.lines)
        return Step(self.filter, claimed_lines, len(self.lines), self.saved_characters, self.omitted, dropped)


class _Unclaimed(Offered):
    """The lines that no filter has taken so far."""

    def __init__(self, lines: Sequence[Line], texts: Sequence[str], positions: Sequence[int]) -> None:
        super().__init__(lines, texts)
        self.positions = positions

    @cached_property
    def characters(self) -> int:
        return sum(map(len, self.texts))

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self.texts)

    def suits(self, recogniser: Recogniser) -> bool:
        """Tell whether the lines are few enough for the filter, and hold one of its cues."""
        if not isinf(recogniser.most_lines):
            most_characters = recogniser.most_lines * MAX_PARSED_CHARACTERS / MAX_PARSED_LINES
            if len(self.texts) > recogniser.most_lines or self.characters > most_characters:
                return False
        return not recogniser.cues or any(map(self._joined.__contains__, recogniser.cues))

    def without(self, claims: Sequence[Claim]) -> "_Unclaimed":
        is_free = bytearray(b"\1") * len(self.texts)
        for claim in claims:
            if isinstance(span := claim.indices, range):
                is_free[span.start : span.stop : span.step] = bytes(len(span))
            else:
                for index in span:
                    is_free[index] = False
        if is_free.count(False) != sum(len(claim.indices) for claim in claims):
            raise ValueError("a filter claimed a line twice")
        free = list(compress(range(len(is_free)), is_free))
        rest = self.only(free)
        return _Unclaimed(rest.lines, rest.texts, [self.positions[at] for at in free])


def apply_filters(output: Output, recognisers: Iterable[Recogniser]) -> Filtered:
    """Filter an output that stands alone, such as the text inside `go test -json`."""
    printed = KeptLines(output.lines)
    return filter_lines(printed, output, recognisers, Audit(printed))


def filter_lines(
    lines: Sequence[Line], output: Output, recognisers: Iterable[Recogniser], audit: Audit
) -> Filtered:
    """Filter those of the lines that no filter has decided on yet. `output` says what printed them."""
    unclaimed = _undecided(lines)
    replacements: list[_Replacement] = []
    refused = []
    output = replace(output, lines=unclaimed.texts)
    for recogniser in recognisers:
        if not output.lines or output.intent not in recogniser.intents or not unclaimed.suits(recogniser):
            continue
        claims = [claim for claim in recogniser.recognise(output) if claim.indices]
        if not claims:
            continue
        rest = unclaimed.without(claims)
        rendered = [_render(claim, recogniser.name, output, unclaimed) for claim in claims]
        try:
            _check(rendered, audit, unclaimed)
        except Untrue as reason:
            refused.append(f"{recogniser.name} {reason}")
            continue
        # Among search hits, a line with an error word is no more than any other.
        replacements += (
            rendered if output.intent is Intent.SEARCH else _with_errors_kept(rendered, recogniser)
        )
        unclaimed = rest
        output = replace(output, lines=rest.texts, claimed_by=(*output.claimed_by, recogniser.name))
    if not replacements:
        return Filtered(lines, [], refused)
    if output.exit_code and unclaimed.characters > _MUCH_UNCLAIMED_CHARACTERS:
        replacements = _with_failures_whole(replacements, output.budget.limit(_SPARE_CHARACTERS, floor=0))
    replacements.sort(key=lambda replacement: replacement.position)
    steps = [replacement.step() for replacement in replacements]
    return Filtered(_in_order(lines, unclaimed.positions, replacements), steps, refused)


def _undecided(lines: Sequence[Line]) -> _Unclaimed:
    if isinstance(lines, KeptLines):
        return _Unclaimed(lines, lines.texts, range(len(lines)))
    positions = [at for at, line in enumerate(lines) if not line.by]
    undecided = [lines[at] for at in positions]
    return _Unclaimed(undecided, texts_of(undecided), positions)


def _render(claim: Claim, name: str, output: Output, offered: _Unclaimed) -> _Replacement:
    rendering = claim.shape.render(output.budget)
    claimed = offered.only(claim.indices)
    position = offered.positions[claim.indices[0]]
    if rendering.origins:
        lines = trace_by_origins(rendering.lines, rendering.origins, offered, name)
    elif in_step := trace_in_step(rendering.lines, claimed, name):
        return _Replacement(name, position, claimed, in_step, rendering.omitted, is_verbatim=True)
    else:
        rows = [row for text in rendering.lines for row in split_at_line_ends(text)]
        lines = trace(rows, claimed, offered, name)
    return _Replacement(name, position, claimed, lines, rendering.omitted)


def _check(replacements: list[_Replacement], audit: Audit, offered: Offered) -> None:
    """Raise Untrue if one filter's work says what the output does not."""
    reworded = [line for each in replacements if not each.is_verbatim for line in each.lines]
    if reworded:
        audit.check_wording(reworded, among=offered.texts)
        claimed_lines = sum(len(sources_of(replacement.claimed.lines)) for replacement in replacements)
        check_counts([line.text for line in reworded], claimed_lines)


def _with_errors_kept(replacements: list[_Replacement], recogniser: Recogniser) -> list[_Replacement]:
    """Return one filter's work, with the errors put back that it dropped without a mark."""
    if any(replacement.omitted for replacement in replacements):
        return replacements
    claimed = [text for replacement in replacements for text in replacement.claimed.texts]
    lost = lost_errors(
        claimed, [text for replacement in replacements for text in texts_of(replacement.lines)]
    )
    if not lost:
        return replacements
    if recogniser.names_its_lines:  # It is stock advice, so citing the saved output is enough.
        return [replace(replacements[0], omitted=["a line that reports an error"]), *replacements[1:]]
    mended = []
    for replacement in replacements:
        errors = [at for at, text in enumerate(replacement.claimed.texts) if text in lost]
        mended.append(replacement.with_lines_as_printed(errors, after=replacement.lines))
    return mended


def _with_failures_whole(replacements: list[_Replacement], spare_characters: int) -> list[_Replacement]:
    """Undo the filtering of those failures that are cheapest to show as printed.

    Where much of an output is unknown to the filters, a failure's own lines are worth more than the unknown
    ones. A failure that mostly repeats itself stays filtered.
    """
    result = []
    for replacement in sorted(replacements, key=lambda replacement: replacement.saved_characters):
        texts, cost = replacement.claimed.texts, replacement.saved_characters
        is_affordable = bool(replacement.lines) and 0 < cost <= spare_characters
        if is_affordable and len(set(texts)) * 2 > len(texts) and Severity.ERROR in severities_of(texts):
            spare_characters -= cost
            replacement = replacement.with_lines_as_printed(range(len(texts)))
        result.append(replacement)
    return result


def _in_order(
    lines: Sequence[Line], unclaimed: Sequence[int], replacements: list[_Replacement]
) -> list[Line]:
    """Put each replacement where the first line of its claim stood."""
    untouched = unclaimed
    if not isinstance(lines, KeptLines):
        untouched = sorted({*unclaimed, *(at for at, line in enumerate(lines) if line.by)})
    result: list[Line] = []
    done = 0
    for replacement in replacements:
        reached = bisect_left(untouched, replacement.position)
        result += [lines[at] for at in untouched[done:reached]]
        result += replacement.lines
        done = reached
    return result + [lines[at] for at in untouched[done:]]
