"""Shows the failures of a test run, with each cause once.

Failures are first grouped by cause. The groups are then ranked by novelty, so that an error of a new kind
comes before a second of any kind, and are given less room the lower they rank:

    FAILED a.py::test_total                                       in detail: all that was printed about it
    >       assert total == 20
    E       assert 90 == 20
    a.py:9: AssertionError
    [+2 more failures with the same error: a.py::test_tax, ::test_fee]
    FAILED b.py::test_name b.py:4                                 in brief: its place and message
    E       KeyError: 'name'
    [+12 more failures: c.py::test_one, ...]                      by name only
"""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated, written
from eco.recogniser import Rendering
from eco.selection.excerpt import selected
from eco.shapes.blobs import clipped
from eco.shapes.fitting import REPORT_CHARACTERS, fit
from eco.shapes.repeats import fold_repeats
from eco.similarity.alike import Ignore, occurrences, pattern_of
from eco.text.pattern import Pattern

LONG_MESSAGE_CHARACTERS = 100
"""A message of this length is not said twice. A shorter one costs little more than its mark. A judgement."""

# All of these are judgements, checked against the recorded runs.
_CAUSES_IN_DETAIL = 10
_CAUSES_IN_DETAIL_IF_SHORT_OF_ROOM = 2
_ALIKE_CAUSES_IN_DETAIL = 3  # Of causes that differ only in their values, such as `assert 3 == 4`.
_CAUSES_SHOWN = 40  # In detail or in brief. It is raised until each kind of error has one,
_MOST_SHOWN = 150  # but no further than this.
_VARIANTS_OF_A_CAUSE = 20
_FEWEST_VARIANTS_OF_A_CAUSE = 4
_FEW_COPIES = 5  # Fewer copies of a failure are told apart by their numbers and their logs too.

_FAILURE_TOKENS = 800
_CAPTURED_TOKENS = 400
_NOTES_TOKENS = 300
_LINE_CHARACTERS = 600
_BRIEF_LINES = 6
_BRIEF_LINE_CHARACTERS = 200
_NAMES_CHARACTERS = 600
_NAMED_PARAMETERS = 8

_ADDRESS_OR_POSITION = Pattern(r"0x[0-9a-f]{6,}|(?<=\w\.[a-z]{1,4}):\d++(?::\d++)?")  # The `:3:5` of a.js:3:5
_EXCEPTION = Pattern(r"\b[A-Z]\w{0,60}(?:Error|Exception)\b")
# A diff's `- old` or `+ new`, but not the key above it, such as `- Expected`
_CHANGED_LINE = Pattern(r"E? *+[-+] (?!(?:Expected|Received|Snapshot)(?:  |$)|expected - )")


class FailedTest(Struct, frozen=True, dict=True):
    name: str
    heading: str
    """The line that opens the failure, which has the name in it."""
    lines: Sequence[Text] = ()
    """What is shown below the heading, if it is shown in detail."""
    message: tuple[str, ...] = ()
    """Those of `lines` that say what went wrong, rather than where."""
    statement: str = ""
    """The line of source that failed, if the runner quotes it."""
    places: tuple[str, ...] = ()
    """Each `file:line` of the project's own, innermost first."""
    captured: Sequence[Text] = ()
    """What the test printed or logged."""
    omitted: Sequence[str] = ()
    """What the parser has already left out."""

    @property
    def raised_at(self) -> str:
        return self.places[0] if self.places else ""

    @cached_property
    def error(self) -> str:
        """What went wrong, in words that are the same wherever it happened."""
        return _ADDRESS_OR_POSITION.sub("", "\n".join(self.message)) or self.heading


class Failures(Struct, frozen=True):
    """The failures of one run, in the order in which they were printed."""

    failures: Sequence[FailedTest]
    only_in_brief: frozenset[str] = frozenset()
    """Errors that need no detail, such as those that an earlier run in the same output had too."""
    most_characters: int = REPORT_CHARACTERS

    def render(self, budget: Budget) -> Rendering:
        most_shown = min(len(self.failures), _MOST_SHOWN)
        return fit(partial(self._render, budget), most_shown, self.most_characters)

    def _render(self, budget: Budget, most_shown: int) -> Rendering:
        """Show at most so many causes, and so many variants of any one. The others are named."""
        causes = _group_by_cause(self.failures)
        examples = [cause[0] for cause in causes]
        ranked = _rank_by_novelty(examples)
        most_causes = budget.limit(_CAUSES_SHOWN, floor=20)
        shown_count = min(max(most_causes, _count_kinds(examples)), most_shown)

        most_in_detail = budget.limit(_CAUSES_IN_DETAIL, floor=5)
        if most_shown < min(len(self.failures), _MOST_SHOWN):  # Room is short, and detail takes the most.
            most_in_detail = _CAUSES_IN_DETAIL_IF_SHORT_OF_ROOM
        detailed = {at for at in ranked[:most_in_detail] if examples[at].error not in self.only_in_brief}
        is_small_run = len(self.failures) <= most_in_detail
        if not is_small_run:
            detailed &= _first_few_of_each_kind(examples)

        # The fewer causes there are, the more variants each may show.
        most_variants = min(budget.limit(_VARIANTS_OF_A_CAUSE, floor=0), most_causes // len(causes))
        most_variants = max(most_variants, _FEWEST_VARIANTS_OF_A_CAUSE)

        parts: list[Rendering] = []
        above: set[Text] = set()
        for at in sorted(ranked[:shown_count]):
            first, *copies = causes[at]
            if at in detailed:
                parts.append(_in_detail(_without_long_repeats(first, above), budget))
                above.update(parts[-1].lines)
            else:
                parts.append(_in_brief(first, budget))
            if at in detailed and is_small_run:
                parts += _copies_in_detail(first, copies, budget)
            else:
                parts += _copies_in_brief(first, copies, most_variants, most_shown, budget)
        parts.append(_by_name([failure for at in sorted(ranked[shown_count:]) for failure in causes[at]]))
        return _join(parts)


class Notes(Struct, frozen=True):
    """Lines of lesser interest, such as what passing tests logged."""

    lines: Sequence[Text]

    def render(self, budget: Budget) -> Rendering:
        return _excerpt(self.lines, budget.limit(_NOTES_TOKENS, floor=80), budget)


def _group_by_cause(failures: Sequence[FailedTest]) -> list[list[FailedTest]]:
    """Put failures in one group if they have any key in common."""
    groups: list[list[FailedTest]] = []
    group_with_key: dict[Hashable, list[FailedTest]] = {}
    for failure in failures:
        keys = _keys_of_cause(failure)
        group = next((group_with_key[key] for key in keys if key in group_with_key), None)
        if group is None:
            group = []
            groups.append(group)
        group.append(failure)
        for key in keys:
            group_with_key.setdefault(key, group)
    return groups


def _keys_of_cause(failure: FailedTest) -> list[Hashable]:
    """Failures share a cause if they raise one type of exception at one place, or say the same anywhere."""
    said = ("said", failure.error, failure.statement.lstrip("> "))
    if not failure.raised_at:
        return [said]
    exception = _EXCEPTION.search(failure.error[:200].partition("\n")[0])
    return [("raised", failure.raised_at, exception[0] if exception else ""), said]


def _rank_by_novelty(failures: Sequence[FailedTest]) -> list[int]:
    """Return the failures' positions, first those whose error has been seen least often above them.

    Errors that differ only in numbers count as seen. A tie goes by those that differ only in any values.
    """
    same_words = occurrences(pattern_of(failure.error, Ignore.NUMBERS) for failure in failures)
    same_kind = occurrences(pattern_of(failure.error, Ignore.QUOTES) for failure in failures)
    return sorted(range(len(failures)), key=lambda at: (same_words[at], same_kind[at]))


def _count_kinds(failures: Sequence[FailedTest]) -> int:
    """Return how many errors differ in more than their values."""
    return len({pattern_of(failure.error, Ignore.QUOTES) for failure in failures})


def _first_few_of_each_kind(failures: Sequence[FailedTest]) -> set[int]:
    """Of failures whose statement and error differ only in values, return the positions of the first few."""
    earlier = occurrences(pattern_of(each.statement + each.error, Ignore.QUOTES) for each in failures)
    return {at for at, count in enumerate(earlier) if count < _ALIKE_CAUSES_IN_DETAIL}


def _copies_in_detail(first: FailedTest, copies: list[FailedTest], budget: Budget) -> list[Rendering]:
    """Show the other failures of a cause where they differ from its first, and name the exact copies."""
    variants = _find_variants(first, copies, compare_closely=True)
    above = frozenset([*first.lines, *first.captured])
    parts = [_in_detail(copies[at], budget, above) for at in variants]
    return [*parts, _name_other_copies(first, copies, variants)]


def _copies_in_brief(
    first: FailedTest, copies: list[FailedTest], usual_count: int, most: int, budget: Budget
) -> list[Rendering]:
    """Give the message of those other failures of a cause that say the most that is new. Name the rest.

    The `usual_count` is raised until each kind of error has one, but not beyond `most`.
    """
    variants = _find_variants(first, copies, compare_closely=len(copies) < _FEW_COPIES)
    candidates = [first, *(copies[at] for at in variants)]
    count = min(max(usual_count, _count_kinds(candidates)), most)
    ranked = _rank_by_novelty(candidates)[:count]
    chosen = sorted(variants[at - 1] for at in ranked if at > 0)  # Candidate 0 is shown already.
    parts = [_in_brief(copies[at], budget, places_above=first.places) for at in chosen]
    return [*parts, _name_other_copies(first, copies, chosen)]


def _find_variants(first: FailedTest, copies: list[FailedTest], *, compare_closely: bool) -> list[int]:
    """Return the positions of the copies that differ from every failure before them."""

    def key(failure: FailedTest) -> Hashable:
        if not compare_closely:
            return pattern_of(failure.error, Ignore.NUMBERS)
        log = "\n".join(map(written, failure.captured))
        return failure.message, failure.places, pattern_of(log, Ignore.NUMBERS)

    earlier = occurrences(map(key, [first, *copies]))[1:]
    return [at for at, count in enumerate(earlier) if count == 0]


def _name_other_copies(first: FailedTest, copies: list[FailedTest], shown: list[int]) -> Rendering:
    """Name the copies that are not at the `shown` positions, and say what they share with the first."""
    rest = [copies[at] for at in sorted(set(range(len(copies))).difference(shown))]
    if all(copy.error == first.error for copy in copies):
        return _by_name(rest, " with the same error")
    if all(copy.raised_at == first.raised_at for copy in rest):
        return _by_name(rest, f" at {first.raised_at}")
    return _by_name(rest, " like these")


def _in_detail(
    failure: FailedTest, budget: Budget, already_shown: frozenset[Text] = frozenset()
) -> Rendering:
    """Show a failure's heading, its lines and what the test logged, each cut to a limit of its own.

    Lines `already_shown` for another failure become "[+2 lines as above]", unless they are the message.
    """
    lines = _mark_as_above(failure.lines, already_shown.difference(failure.message))
    captured = failure.captured
    if already_shown.issuperset(captured):  # A log with anything new in it is easier to read whole.
        captured = _mark_as_above(captured, already_shown)
    omitted = list(failure.omitted)
    if already_shown:
        omitted.append("lines shared with an earlier failure")
    return _join(
        [
            Rendering([clipped(failure.heading, _LINE_CHARACTERS)], omitted),
            _excerpt(lines, budget.limit(_FAILURE_TOKENS, floor=300), budget),
            _excerpt(captured, budget.limit(_CAPTURED_TOKENS, floor=120), budget),
        ]
    )


def _mark_as_above(lines: Sequence[Text], above: frozenset[Text]) -> list[Text]:
    """Replace each run of several lines that are among `above` by a mark."""
    result: list[Text] = []
    for is_above, group in groupby(lines, lambda line: line in above):
        run = list(group)
        if is_above and len(run) > 1:
            result.append(Gap(len(run), "line", " as above"))
        else:
            result += run
    return result


def _without_long_repeats(failure: FailedTest, above: set[Text]) -> FailedTest:
    """Replace what the test logged by a mark, where that is long and stands above: a warning, most often."""
    captured: list[Text] = []
    for is_above, group in groupby(failure.captured[1:], lambda line: line in above):
        run = list(group)
        if is_above and sum(len(written(line)) for line in run) >= LONG_MESSAGE_CHARACTERS:
            run = [Gap(len(run), "line", " as above")]
        captured += run
    captured[:0] = failure.captured[:1]  # Its title
    if captured == list(failure.captured):
        return failure
    return replace(
        failure, captured=captured, omitted=[*failure.omitted, "lines shared with an earlier failure"]
    )


def _in_brief(failure: FailedTest, budget: Budget, places_above: Sequence[str] = ()) -> Rendering:
    """Show the heading with the innermost and outermost place, and the start of the message."""
    if not failure.lines:
        return Rendering([failure.heading])
    message = _shorten_message(failure, budget)
    text = written(concatenated(message, "\n"))
    ends = dict.fromkeys([*failure.places[:1], *failure.places[-1:]])
    new_places = [place for place in ends if place not in places_above and place not in text]
    heading = concatenated([clipped(failure.heading, _LINE_CHARACTERS), *new_places], " ")
    return Rendering([heading, *message], ["details of failures"])


def _shorten_message(failure: FailedTest, budget: Budget) -> list[Text]:
    """Return the first few lines of the message. Of a diff, only the changed lines count."""
    opening, rest = failure.message[:1], failure.message[1:]
    changes = [line for line in rest if _CHANGED_LINE.match(line)]
    lines: list[Text] = [*opening, *(changes or rest)]
    limit = budget.limit(_BRIEF_LINES, floor=2)
    if len(lines) > limit + 1:
        lines[limit:] = [Gap(len(lines) - limit, "line")]
    # A message with no values, such as `assert False`, says little without its statement.
    has_values = pattern_of(failure.error, Ignore.QUOTES) != " ".join(failure.error.split())
    if failure.statement and not has_values:
        lines.insert(0, failure.statement)
    return [clipped(line, _BRIEF_LINE_CHARACTERS) for line in lines]


def _by_name(failures: list[FailedTest], in_common: str = "") -> Rendering:
    """Return one mark that counts the failures and names the first of them."""
    if not failures:
        return Rendering()
    names = _abbreviate([failure.name for failure in failures])
    return Rendering.of_gap(Gap(len(failures), "more failure", in_common, naming=", ".join(names)))


def _abbreviate(names: list[str]) -> list[str]:
    """Leave out what a name shares with the one before it, and end with "..." if there are too many.

    `a.py::x[1]`, `a.py::x[2]` and `a.py::y` become `a.py::x[1]`, `[2]` and `::y`.
    """
    result: list[str] = []
    previous_scope = ""
    for function, cases in groupby(names, lambda name: name.partition("[")[0]):
        if sum(map(len, result)) > _NAMES_CHARACTERS:
            return [*result, "..."]
        first, *others = cases
        scope = function.rpartition("::")[0]
        if scope == previous_scope:
            first = first.removeprefix(scope)
        previous_scope = scope
        parameters = [name.removeprefix(function) or name for name in others]
        if len(parameters) > _NAMED_PARAMETERS:
            parameters[_NAMED_PARAMETERS - 1 :] = ["..."]
        result += [written(clipped(name, _LINE_CHARACTERS)) for name in (first, *parameters)]
    return result


def _excerpt(lines: Sequence[Text], tokens: int, budget: Budget) -> Rendering:
    """Fit the lines in about so many tokens: fold repeats, clip long lines, then let the selector choose."""
    folded = list(fold_repeats(lines, budget).lines)
    short = [clipped(line, _LINE_CHARACTERS) for line in folded]
    chosen = selected(short, tokens)
    if short == folded:
        return chosen
    return Rendering(chosen.lines, ["the middle of long lines", *chosen.omitted])


def _join(parts: Sequence[Rendering]) -> Rendering:
    lines = [line for part in parts for line in part.lines]
    omitted = dict.fromkeys(note for part in parts for note in part.omitted)
    return Rendering(lines, list(omitted))
