"""One parser for every runner whose report can be described by a list of patterns."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import assert_never

from msgspec.structs import replace

from eco.filters.testing.failure import failure_of
from eco.filters.testing.report import ReportBuilder, dedented, filled
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Match, Pattern

_LONGEST_LINE = 100_000


class Kind(Enum):
    """What the lines that a rule matches are. A named group may repeat; its captures are joined."""

    CEREMONY = auto()
    PASSED = auto()
    SKIPPED = auto()
    """Kept only if nothing else ran."""
    MENTION = auto()
    """Only names failures, each in a `name`."""
    FAILURE = auto()
    """`head` is shown above `body`. Mentions give the end of `name`, or `alias`.
    Each `twin`, one a line below the first, names another test with the same body."""
    FILE = auto()
    """Says in `name` where the failures that follow belong."""
    TITLE = auto()
    """The same, but it says nothing unless one follows."""
    RECAP = auto()
    """Earlier failures are about to be repeated."""
    NOTE = auto()
    """Its `keep` lines join the side notes."""
    SHORTEN = auto()
    """Becomes its `keep`."""
    SUMMARY = auto()
    """The same, and it ends a run."""
    LEAVE = auto()
    """Stays as it is, out of the later rules' reach."""


def until(end: str) -> str:
    """A pattern for a failure's body: the lines before one that starts with `end`."""
    return rf"(?P<body>(?:\n++(?!{end}).*+)*+)"


class RunnerLayout:
    """A rule is a kind and its patterns. Each matches whole lines, and the first to match takes them.

    Rules apply only if `signature` starts a line. A summary that holds `failed` is of a failed run.
    `noise` is removed from the bodies of failures and from notes.
    """

    def __init__(
        self,
        *rules: tuple[Kind, *tuple[str, ...]],
        cues: tuple[str, ...],
        signature: str,
        failed: str,
        noise: tuple[str, ...] = ("(?!)",),
    ) -> None:
        self.cues = cues
        self.kinds = {f"rule{number}": rule[0] for number, rule in enumerate(rules)}
        choices = (f"(?P<rule{number}>{'|'.join(rule[1:])})" for number, rule in enumerate(rules))
        self.rules = Pattern(f"(?m)(?:{'|'.join(choices)})$")
        self.signature = Pattern(f"(?m)^(?:{signature})")
        self.failed = Pattern(failed)
        self.noise = Pattern(f"(?m){'|'.join(noise)}")

    def recognise(self, output: Output) -> list[Claim]:
        text = "\n".join(output.lines)
        if not self.signature.search(text):
            return []
        reader = _Reader(self, ReportBuilder(output))
        for indices, match in self._matches(output, text):
            kind = next(kind for group, kind in self.kinds.items() if match.start(group) >= 0)
            reader.read(kind, indices, match)
            if reader.report.is_full:
                break
        return reader.claims()

    def _matches(self, output: Output, text: str) -> Iterator[tuple[range, Match]]:
        offset = end = 0
        for index, line in enumerate(output.lines):
            if index >= end and 0 < len(line) < _LONGEST_LINE and (match := self.rules.match(text, offset)):
                end = index + 1 + text.count("\n", offset, match.end())
                yield range(index, end), match
            offset += len(line) + 1


class _Reader:
    """Hands each match of a layout to the report, with what earlier matches said about it."""

    def __init__(self, layout: RunnerLayout, report: ReportBuilder) -> None:
        self.layout = layout
        self.report = report
        self.ran = False
        self.skipped: list[int] = []
        self.owner: tuple[range, Match] | None = None
        self.recapping = False
        self.unrepeated: Counter[tuple[str, tuple[str, ...]]] = Counter()

    def read(self, kind: Kind, indices: range, match: Match) -> None:
        match kind:
            case Kind.CEREMONY | Kind.RECAP:
                self.report.drop(indices)
                self.recapping |= kind is Kind.RECAP
            case Kind.PASSED:
                self.report.passed(indices)
                self.ran = True
            case Kind.SKIPPED:
                self.skipped += indices
            case Kind.MENTION:
                self.report.mention(indices, *match.captures("name"))
            case Kind.FAILURE:
                self._fail(indices, match)
            case Kind.FILE | Kind.TITLE:
                self.owner = indices, match
                self.report.drop(indices if kind is Kind.TITLE else (), "titles")
            case Kind.NOTE:
                note = self.layout.noise.sub("", "\n".join(match.captures("keep")) + "\n")
                self.report.note(indices, filled(note.split("\n")))
            case Kind.SHORTEN:
                self.report.show(indices, Rendering([_joined(match, "keep")]))
            case Kind.SUMMARY:
                text = _joined(match, "keep", "\n")
                self.report.summary(indices, text, failed=bool(self.layout.failed.search(text)))
                self.report.end_run()
                self.owner, self.recapping = None, False
            case Kind.LEAVE:
                pass
            case _:
                assert_never(kind)

    def claims(self) -> list[Claim]:
        if self.ran or self.report.red:
            self.report.drop(self.skipped, "skipped tests")
        return self.report.claims()

    def _fail(self, indices: range, match: Match) -> None:
        body = "\n".join(["", *filled(match["body"].split("\n"))]) if match["body"] else ""
        tidy = self.layout.noise.sub("", f"{body}\n") if body else "\n"
        lines = dedented(tidy.split("\n")) if body else []
        name, heading = _joined(match, "name"), _joined(match, "head")
        whole_name = name
        if self.owner:
            place, owner = self.owner
            if not self.report.taken[place.start] or owner["name"] not in body:
                heading = f"{_joined(owner, 'head')} {heading}"
                whole_name = f"{owner['name']} {name}"
            self.report.drop(place)
        failure = failure_of(whole_name, heading, lines, self.report.fold(lines))
        if len(tidy) <= len(body):
            failure = replace(failure, omitted=[*failure.omitted, "context of failures"])
        if self.recapping and self.unrepeated[name, failure.message]:
            self.unrepeated[name, failure.message] -= 1
            self.report.drop(indices)
        else:
            if not self.recapping:
                self.unrepeated[name, failure.message] += 1
            twins, aliases = _captures(match, "twin"), _captures(match, "alias")
            self.report.fail([indices[0], *indices[1 + len(twins) :]], failure, *aliases)
            for index, twin in zip(indices[1:], twins, strict=False):
                self.report.fail([index], replace(failure, name=twin, heading=twin))


def _captures(match: Match, group: str) -> list[str]:
    return match.captures(group) if group in match.re.groupindex else []


def _joined(match: Match, group: str, separator: str = " ") -> str:
    return separator.join(filter(None, map(str.strip, match.captures(group))))
