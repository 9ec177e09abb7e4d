"""The failures of a test run, grouped by cause, and the side notes around them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated, written
from eco.recogniser import Rendering
from eco.selection.excerpt import selected
from eco.shapes.blobs import clipped
from eco.shapes.log import fold_repeats
from eco.similarity.alike import Ignore, occurrences, pattern_of
from eco.text.pattern import Pattern

_LINE_CHARACTERS = 600
_BRIEF_CHARACTERS = 200
_NAMES_CHARACTERS = 600
_NAMED_PARAMETERS = 8
_FEW_ALIKE = 5
_DETAILED_ALIKE = 3
_MOST_KINDS = 150
_WHERE = Pattern(r"0x[0-9a-f]{6,}|(?<=\w\.[a-z]{1,4}):\d++(?::\d++)?")  # An address, or the `:3:5` of a place
_EXCEPTION = Pattern(r"\b[A-Z]\w{0,60}(?:Error|Exception)\b")
# A diff's `- old` or `+ new`, but not the key above it
_CHANGE = Pattern(r"E? *+[-+] (?!(?:Expected|Received|Snapshot)(?:  |$)|expected - )")


class FailedTest(Struct, frozen=True, dict=True):
    name: str
    heading: str
    lines: Sequence[Text] = ()
    message: tuple[str, ...] = ()
    """Those of `lines` that say what went wrong, rather than where."""
    statement: str = ""
    """The line of source that failed, if the runner quotes it."""
    places: tuple[str, ...] = ()
    """Each `file:line` of the project's own, innermost first."""
    captured: Sequence[Text] = ()
    omitted: Sequence[str] = ()

    @property
    def origin(self) -> str:
        return self.places[0] if self.places else ""

    @cached_property
    def error(self) -> str:
        """What went wrong, in words that are the same wherever it happened."""
        return _WHERE.sub("", "\n".join(self.message)) or self.heading


class Failures(Struct, frozen=True):
    """Each cause is shown once, and a cause of a new kind before a second of any."""

    failures: Sequence[FailedTest]
    repeated: frozenset[str] = frozenset()
    """Errors to show only in brief, such as those that an earlier run in the same output had too."""

    def render(self, budget: Budget) -> Rendering:
        groups = _by_cause(self.failures)
        detailed, listed = budget.limit(10, floor=5), budget.limit(40, floor=20)
        variants = max(min(budget.limit(20, floor=4), listed // len(groups)), 4)
        ranked, kinds = _by_novelty([group[0] for group in groups])
        listed = max(listed, kinds)
        in_detail = {at for at in ranked[:detailed] if groups[at][0].error not in self.repeated}
        is_few = len(self.failures) <= detailed
        if not is_few:
            alike = occurrences(
                pattern_of(group[0].statement + group[0].error, Ignore.QUOTES) for group in groups
            )
            in_detail = {at for at in in_detail if alike[at] < _DETAILED_ALIKE}
        parts: list[Rendering] = []
        for at in sorted(ranked[:listed]):
            first, *others = groups[at]
            parts.append(_in_detail(first, budget) if at in in_detail else _in_brief(first, budget))
            parts.append(_alike(first, others, is_few and at in in_detail, variants, budget))
        parts.append(_named([failure for at in sorted(ranked[listed:]) for failure in groups[at]]))
        return joined(parts)


def _by_novelty(failures: Sequence[FailedTest]) -> tuple[list[int], int]:
    """Their indices, those that say the most that is new first, and how many kinds of error they have."""
    by_words = occurrences(pattern_of(failure.error, Ignore.NUMBERS) for failure in failures)
    by_kind = occurrences(pattern_of(failure.error, Ignore.QUOTES) for failure in failures)
    ranked = sorted(range(len(failures)), key=lambda at: (by_words[at], by_kind[at]))
    return ranked, min(by_kind.count(0), _MOST_KINDS)


def _by_cause(failures: Sequence[FailedTest]) -> list[list[FailedTest]]:
    """Failures share a cause if they say the same anywhere, or raise the same exception at one place."""
    groups: list[list[FailedTest]] = []
    known: dict[tuple[str, ...], list[FailedTest]] = {}
    for failure in failures:
        error = failure.error
        exception = _EXCEPTION.search(error[:200].partition("\n")[0]) if failure.origin else None
        said = ("said", error, failure.statement.lstrip("> "))
        raised = ("raised", failure.origin, exception[0] if exception else "") if failure.origin else said
        if (group := known.get(raised) or known.get(said)) is None:
            groups.append(group := [])
        group.append(failure)
        known.setdefault(raised, group)
        known.setdefault(said, group)
    return groups


class Notes(Struct, frozen=True):
    """Lines of lesser interest, such as what passing tests logged."""

    lines: Sequence[Text]

    def render(self, budget: Budget) -> Rendering:
        return _excerpt(self.lines, budget.limit(300, floor=80), budget)


def joined(parts: Sequence[Rendering]) -> Rendering:
    notes = dict.fromkeys(note for part in parts for note in part.omitted)
    return Rendering([line for part in parts for line in part.lines], list(notes))


def _in_detail(failure: FailedTest, budget: Budget, shown: frozenset[Text] = frozenset()) -> Rendering:
    lines = _without(failure.lines, shown.difference(failure.message))
    captured = _without(failure.captured, shown) if shown.issuperset(failure.captured) else failure.captured
    return joined(
        [
            Rendering([clipped(failure.heading, _LINE_CHARACTERS)], failure.omitted),
            Rendering((), ["lines shared with an earlier failure"] if shown else ()),
            _excerpt(lines, budget.limit(800, floor=300), budget),
            _excerpt(captured, budget.limit(400, floor=120), budget),
        ]
    )


def _without(lines: Sequence[Text], shown: frozenset[Text]) -> list[Text]:
    result: list[Text] = []
    for is_shown, group in groupby(lines, shown.__contains__):
        run = list(group)
        mark = Gap(len(run), "line", " as above")
        result += [mark] if is_shown and len(run) > 1 else run
    return result


def _in_brief(failure: FailedTest, budget: Budget, said: Sequence[str] = ()) -> Rendering:
    """Where it failed, the line of the test, and the message. Of a diff, only what changed."""
    if not failure.lines:
        return Rendering([failure.heading])
    changes = [line for line in failure.message[1:] if _CHANGE.match(line)]
    message: list[Text] = [*failure.message[:1], *(changes or failure.message[1:])]
    limit = budget.limit(6, floor=2)
    if len(message) > limit + 1:
        message[limit:] = [Gap(len(message) - limit, "line")]
    # A message with no values, such as `assert False`, says little without its statement.
    if failure.statement and pattern_of(failure.error, Ignore.QUOTES) == " ".join(failure.error.split()):
        message.insert(0, failure.statement)
    message = [clipped(line, _BRIEF_CHARACTERS) for line in message]
    ends = dict.fromkeys([*failure.places[:1], *failure.places[-1:]])
    text = written(concatenated(message, "\n"))
    places = [place for place in ends if place not in said and place not in text]
    heading = concatenated([clipped(failure.heading, _LINE_CHARACTERS), *places], " ")
    return Rendering([heading, *message], ["details of failures"])


def _alike(
    first: FailedTest, others: list[FailedTest], in_detail: bool, limit: int, budget: Budget
) -> Rendering:
    """The other failures of one cause. Those that say something new are shown, and the rest named."""

    def variant(failure: FailedTest) -> object:
        if in_detail or len(others) < _FEW_ALIKE:
            return (
                failure.message,
                failure.places,
                pattern_of("\n".join(map(written, failure.captured)), Ignore.NUMBERS),
            )
        return pattern_of(failure.error, Ignore.NUMBERS)

    repeats = occurrences(map(variant, [first, *others]))[1:]
    new = [at for at, count in enumerate(repeats) if not count]
    if not in_detail:
        ranked, kinds = _by_novelty([first, *(others[at] for at in new)])
        new = sorted(new[at - 1] for at in ranked[1 : max(limit, kinds)])
    shown = frozenset([*first.lines, *first.captured])
    parts = [
        _in_detail(others[at], budget, shown) if in_detail else _in_brief(others[at], budget, first.places)
        for at in new
    ]
    rest = [others[at] for at in sorted(set(range(len(others))).difference(new))]
    if all(failure.error == first.error for failure in others):
        return joined([*parts, _named(rest, " with the same error")])
    at_one_place = all(failure.origin == first.origin for failure in rest)
    return joined([*parts, _named(rest, f" at {first.origin}" if at_one_place else " like these")])


def _named(failures: list[FailedTest], sharing: str = "") -> Rendering:
    if not failures:
        return Rendering()
    names: list[str] = []
    previous = ""
    for test, cases in groupby((failure.name for failure in failures), lambda name: name.partition("[")[0]):
        if sum(map(len, names)) > _NAMES_CHARACTERS:
            names.append("...")
            break
        first, *others = cases
        if (scope := test.rpartition("::")[0]) == previous:
            first = first.removeprefix(scope)
        previous = scope
        parameters = [name.removeprefix(test) or name for name in others]
        if len(parameters) > _NAMED_PARAMETERS:
            parameters[_NAMED_PARAMETERS - 1 :] = ["..."]
        names += [written(clipped(name, _LINE_CHARACTERS)) for name in (first, *parameters)]
    return Rendering.of_gap(Gap(len(failures), "more failure", sharing, naming=", ".join(names)))


def _excerpt(lines: Sequence[Text], tokens: int, budget: Budget) -> Rendering:
    whole = fold_repeats(lines, budget).lines
    lines = [clipped(line, _LINE_CHARACTERS) for line in whole]
    cut = Rendering((), ["the middle of long lines"] if lines != list(whole) else [])
    return joined([cut, selected(lines, tokens)])
