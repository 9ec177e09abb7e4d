"""The failures of a test run, grouped by cause, and the side notes around them."""

from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from eco.budget import Budget
from eco.pattern import Pattern
from eco.recogniser import Rendering
from eco.severity import is_error, is_warning
from eco.shapes.log import fold_repeats
from eco.text import counted

_LINE_CHARACTERS = 600
_NAMES_CHARACTERS = 800
_NAMED_PARAMETERS = 4
_NUMBER = Pattern(r"0x[0-9a-f]+|\d+")
_EXCEPTION = Pattern(r"\b[A-Z]\w{0,60}(?:Error|Exception)\b")
_TELLING = Pattern(r"(?:E|\s*\|)?\s*[-+?>]|.{0,200}?\.\w+(?::|\", line )\d")


class Failure(Struct, frozen=True):
    name: str
    heading: str
    lines: Sequence[str] = ()
    message: tuple[str, ...] = ()
    """Those of `lines` that say what went wrong, rather than where."""
    places: tuple[str, ...] = ()
    """Each `file:line` of the project's own, innermost first."""
    captured: Sequence[str] = ()
    omitted: Sequence[str] = ()

    @property
    def origin(self) -> str:
        return self.places[0] if self.places else ""

    @property
    def wording(self) -> str:
        return _NUMBER.sub("0", "\n".join(self.message)[:2000])

    @property
    def cause(self) -> tuple[str, str]:
        if not self.origin:
            return "", "\n".join(self.message) or self.heading
        exception = _EXCEPTION.search(self.message[0][:200]) if self.message else None
        return self.origin, exception[0] if exception else ""


class Failures(Struct, frozen=True):
    failures: Sequence[Failure]

    def render(self, budget: Budget) -> Rendering:
        by_cause: dict[tuple[str, str], list[Failure]] = {}
        for failure in self.failures:
            by_cause.setdefault(failure.cause, []).append(failure)
        groups = list(by_cause.values())
        detailed, listed = budget.limit(10, floor=5), budget.limit(40, floor=20)
        parts: list[Rendering] = []
        for first, *others in groups[:listed]:
            parts.append(_in_detail(first, budget) if len(parts) < 2 * detailed else _in_brief(first))
            parts.append(_alike(first, others, len(self.failures) <= detailed, budget))
        parts.append(_named([failure for group in groups[listed:] for failure in group]))
        return joined(parts)


class Notes(Struct, frozen=True):
    """Lines of lesser interest, such as what passing tests logged."""

    lines: Sequence[str]

    def render(self, budget: Budget) -> Rendering:
        return _excerpt(self.lines, budget.limit(30, floor=6), budget)


def joined(parts: Sequence[Rendering]) -> Rendering:
    notes = dict.fromkeys(note for part in parts for note in part.omitted)
    return Rendering([line for part in parts for line in part.lines], list(notes))


def _in_detail(failure: Failure, budget: Budget, shown: frozenset[str] = frozenset()) -> Rendering:
    repeated = shown.difference(failure.message)
    lines = [line for line in failure.lines if line not in repeated]
    captured = () if shown.issuperset(failure.captured) else failure.captured
    return joined(
        [
            Rendering([_clipped(failure.heading)], failure.omitted),
            Rendering((), ["lines shared with an earlier failure"] if shown else ()),
            _excerpt(lines, budget.limit(50, floor=16), budget),
            _excerpt(captured, budget.limit(40, floor=8), budget),
        ]
    )


def _in_brief(failure: Failure) -> Rendering:
    if not failure.lines:
        return Rendering([failure.heading])
    message = " ".join(" ".join(failure.message[:3]).removeprefix("E ").split())
    place = "" if failure.origin in message else f" {failure.origin}"
    return Rendering([f"{failure.heading}{place} {_clipped(message, 200)}"], ["details of failures"])


def _alike(first: Failure, others: list[Failure], few: bool, budget: Budget) -> Rendering:
    """Failures of the same kind at the same place. Those that say something new are shown, the rest named."""

    def variant(failure: Failure) -> object:
        return (failure.message, failure.places) if few else failure.wording

    shown = frozenset([*first.lines, *first.captured])
    seen, limit = {variant(first)}, budget.limit(10, floor=4)
    parts, rest = [], []
    for failure in others:
        if len(seen) < limit and variant(failure) not in seen:
            seen.add(variant(failure))
            parts.append(_in_detail(failure, budget, shown) if few else _in_brief(failure))
        else:
            rest.append(failure)
    same = all(failure.message == first.message for failure in others)
    return joined([*parts, _named(rest, " with the same error" if same else f" at {first.origin}")])


def _named(failures: list[Failure], sharing: str = "") -> Rendering:
    if not failures:
        return Rendering()
    names: list[str] = []
    for test, cases in groupby((failure.name for failure in failures), lambda name: name.partition("[")[0]):
        if sum(map(len, names)) > _NAMES_CHARACTERS:
            names.append("...")
            break
        first, *others = cases
        parameters = [name.removeprefix(test) or name for name in others]
        if len(parameters) > _NAMED_PARAMETERS:
            parameters[_NAMED_PARAMETERS - 1 :] = ["..."]
        names += map(_clipped, [first, *parameters])
    count = counted(len(failures), "more failure")
    return Rendering([f"[+{count}{sharing}: {', '.join(names)}]"], [count])


def _excerpt(lines: Sequence[str], limit: int, budget: Budget) -> Rendering:
    """About `limit` lines: both ends, then errors, changed lines and locations, then what comes first."""
    whole = fold_repeats(lines, budget).lines
    lines = [_clipped(line) for line in whole]
    omitted = ["the middle of long lines"] if lines != list(whole) else []
    limit = min(limit, max(limit * 100 * len(lines) // (sum(map(len, lines)) or 1), 6))
    if len(lines) <= limit + 2:
        return Rendering(lines, omitted)

    def rank(index: int) -> int:
        if min(index, len(lines) - 1 - index) < max(limit // 6, 2):
            return 0
        line = lines[index]
        return 1 if is_error(line) else 2 if _TELLING.match(line) or is_warning(line) else 3

    chosen = set(sorted(range(len(lines)), key=rank)[:limit])
    excerpt = []
    for is_chosen, indices in groupby(range(len(lines)), chosen.__contains__):
        run = [lines[index] for index in indices]
        excerpt += run if is_chosen or len(run) == 1 else [f"[+{len(run)} lines]"]
    return Rendering(excerpt, [*omitted, "lines of long test output"])


def _clipped(line: str, limit: int = _LINE_CHARACTERS) -> str:
    if len(line) <= limit + 50:
        return line
    return f"{line[: limit * 2 // 3]}[+{len(line) - limit} characters]{line[limit * 2 // 3 - limit :]}"
