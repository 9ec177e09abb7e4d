"""One parser for every runner whose report can be described by a list of patterns.

A runner that prints `ok adds`, `bad rounds` with indented details, and then `1 of 2 failed` is described so:

    RunnerLayout(
        (Kind.PASSED, r"ok .*"),
        (Kind.FAILURE, r"(?P<head>bad (?P<name>.+))" + until(r"[^ ]")),
        (Kind.SUMMARY, r"(?P<keep>[0-9]+ of [0-9]+ failed)"),
        cues=(" failed",), signature=r"[0-9]+ of [0-9]+ failed", failed=r"^[1-9]",
    )

The rules are tried at the start of each line, and each match is handed to a `ReportBuilder`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import assert_never

from msgspec.structs import replace

from eco.filters.testing.failure import failure_of
from eco.filters.testing.report import ReportBuilder, dedented, non_blank
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.test_report import FailedTest
from eco.text.pattern import Match, Pattern

_LONGEST_LINE = 100_000  # No rule is tried on a longer line, where it could time out. A judgement.


class Kind(Enum):
    """What the lines that a rule matches are, and which named groups its pattern has.

    A group's name may be used several times in a pattern. Its captures are then joined.
    """

    CEREMONY = auto()
    """Lines that nobody needs, such as a banner."""
    PASSED = auto()
    """The result of a test that passed. It may give the `function`, without parameters, and its `suite`."""
    SUITE = auto()
    """A title above some results, which gives their `suite`."""
    SKIPPED = auto()
    """The result of a test that did not run. If there are groups `keep`, only those are shown."""
    FALLBACK = auto()
    """Lines that are news only if no test passed or failed."""
    MENTION = auto()
    """Lines that only name failures, each in a group `name`."""
    FAILURE = auto()
    """The details of a failure: `head` is shown above `body`.

    A mention of it gives the last words of `name`, or gives `alias`. Each `twin`, on a line of its own below
    the first, names another test that failed with the same body.
    """
    FILE = auto()
    """Gives the `name` of the file that the next failures are in. Its `head` is put before theirs."""
    TITLE = auto()
    """Like FILE, but it is dropped even if no failure follows."""
    RECAP = auto()
    """Says that earlier failures are about to be repeated."""
    NOTE = auto()
    """Something of lesser interest, such as a test's log, in the groups `keep`."""
    SHORTEN = auto()
    """Lines that are shown as their groups `keep`."""
    SUMMARY = auto()
    """The totals, in the groups `keep`. They end a run."""
    LEAVE = auto()
    """Lines that stay as they are, out of the later rules' reach."""


def until(end: str) -> str:
    """Return a pattern for a failure's `body`: the next lines, up to one that starts with `end`."""
    return rf"(?P<body>(?:\n++(?!{end}).*+)*+)"


class RunnerLayout:
    def __init__(
        self,
        *rules: tuple[Kind, *tuple[str, ...]],
        cues: tuple[str, ...],
        signature: str,
        failed: str,
        noise: tuple[str, ...] = (),
    ) -> None:
        """Describe one runner's report.

        rules       each a kind and its patterns. They match whole lines, and the first to match takes them.
        cues        strings, of which the output must hold one for any pattern to be tried
        signature   a pattern that starts some line in every report of this runner, and in no other's
        failed      a pattern that is found in the summary of a run that failed
        noise       patterns for text to remove from the bodies of failures and from notes
        """
        self.cues = cues
        self.signature = Pattern(f"(?m)^(?:{signature})")
        self.failed = Pattern(failed)
        self._noise = Pattern("(?m)" + "|".join(noise)) if noise else None

        # The rules become one pattern, in which the group that matched tells which rule it was.
        self.kinds: dict[str, Kind] = {}
        choices = []
        for number, (kind, *patterns) in enumerate(rules):
            self.kinds[f"rule{number}"] = kind
            choices.append(f"(?P<rule{number}>{'|'.join(patterns)})")
        self.rules = Pattern(f"(?m)(?:{'|'.join(choices)})$")

    def recognise(self, output: Output) -> list[Claim]:
        text = "\n".join(output.lines)
        if not self.signature.search(text):
            return []
        reader = _Reader(self, ReportBuilder(output))
        for indices, match in self._find_matches(output.lines, text):
            kind = next(kind for group, kind in self.kinds.items() if match.start(group) >= 0)
            reader.read(kind, indices, match)
            if reader.report.is_full:
                break
        return reader.claims()

    def remove_noise(self, text: str) -> str:
        return self._noise.sub("", text) if self._noise else text

    def _find_matches(self, lines: Sequence[str], text: str) -> Iterator[tuple[range, Match]]:
        """Yield each match of the rules in `text`, which is `lines` joined, with the lines that it covers."""
        offset = 0
        first_free_line = 0
        for index, line in enumerate(lines):
            is_worth_trying = index >= first_free_line and 0 < len(line) < _LONGEST_LINE
            if is_worth_trying and (match := self.rules.match(text, offset)):
                first_free_line = index + 1 + text.count("\n", offset, match.end())
                yield range(index, first_free_line), match
            offset += len(line) + 1


class _Reader:
    """Hands each match of a layout to the report, with what earlier matches said about it."""

    def __init__(self, layout: RunnerLayout, report: ReportBuilder) -> None:
        self.report = report
        self._layout = layout
        self._any_passed = False
        self._fallback: list[int] = []
        self._file: tuple[range, Match] | None = None
        """The last FILE or TITLE of the current run."""
        self._is_in_recap = False
        self._not_yet_repeated: Counter[tuple[str, tuple[str, ...]]] = Counter()
        """The name and message of the failures that a recap may still repeat."""

    def read(self, kind: Kind, indices: range, match: Match) -> None:
        match kind:
            case Kind.CEREMONY:
                self.report.drop(indices)
            case Kind.PASSED:
                self.report.passed(indices, _join_captures(match, "function"), _join_captures(match, "suite"))
                self._any_passed = True
            case Kind.SUITE:
                self.report.passed(indices, suite=_join_captures(match, "suite"))
            case Kind.SKIPPED:
                self.report.skipped(indices, _captures(match, "keep") or match[0].split("\n"))
            case Kind.FALLBACK:
                self._fallback += indices
            case Kind.MENTION:
                self.report.mention(indices, *match.captures("name"))
            case Kind.FAILURE:
                self._read_failure(indices, match)
            case Kind.FILE:
                self._file = indices, match
            case Kind.TITLE:
                self._file = indices, match
                self.report.drop(indices, "titles")
            case Kind.RECAP:
                self.report.drop(indices)
                self._is_in_recap = True
            case Kind.NOTE:
                note = self._layout.remove_noise("\n".join(match.captures("keep")) + "\n")
                self.report.note(indices, non_blank(note.split("\n")))
            case Kind.SHORTEN:
                self.report.show(indices, Rendering([_join_captures(match, "keep")]))
            case Kind.SUMMARY:
                self._read_summary(indices, match)
            case Kind.LEAVE:
                pass
            case _:
                assert_never(kind)

    def claims(self) -> list[Claim]:
        if self._any_passed or self.report.saw_failure:
            self.report.drop(self._fallback, "empty results")
        return self.report.claims()

    def _read_summary(self, indices: range, match: Match) -> None:
        text = _join_captures(match, "keep", "\n")
        self.report.summary(indices, text, failed=bool(self._layout.failed.search(text)))
        self.report.end_run()
        self._file = None
        self._is_in_recap = False

    def _read_failure(self, indices: range, match: Match) -> None:
        failure = self._parse_failure(match)
        key = _join_captures(match, "name"), failure.message
        if not self._is_in_recap:
            self._not_yet_repeated[key] += 1
        elif self._not_yet_repeated[key]:
            self._not_yet_repeated[key] -= 1
            self.report.drop(indices)
            return

        twins = _captures(match, "twin")
        twin_lines, body_lines = indices[1 : 1 + len(twins)], indices[1 + len(twins) :]
        self.report.fail([indices[0], *body_lines], failure, *_captures(match, "alias"))
        for index, twin in zip(twin_lines, twins, strict=True):
            self.report.fail([index], replace(failure, name=twin, heading=twin))

    def _parse_failure(self, match: Match) -> FailedTest:
        name, heading = _join_captures(match, "name"), _join_captures(match, "head")
        # The patterns of noise expect a line end on both sides of every line.
        body = "\n" + "".join(f"{line}\n" for line in non_blank((match["body"] or "").split("\n")))
        if self._file:
            file_lines, file = self._file
            # The first failure of a file always says which it is. A later one does if its body does not.
            if not self.report.taken[file_lines.start] or file["name"] not in body:
                heading = f"{_join_captures(file, 'head')} {heading}"
                name = f"{file['name']} {name}"
            self.report.drop(file_lines)

        without_noise = self._layout.remove_noise(body)
        lines = dedented(without_noise.split("\n"))
        failure = failure_of(name, heading, lines, self.report.fold(lines))
        if without_noise == body:
            return failure
        return replace(failure, omitted=[*failure.omitted, "context of failures"])


def _captures(match: Match, group: str) -> list[str]:
    """Return all that a group captured, or nothing if the layout has no group of that name."""
    return match.captures(group) if group in match.re.groupindex else []


def _join_captures(match: Match, group: str, separator: str = " ") -> str:
    pieces = [piece.strip() for piece in _captures(match, group)]
    return separator.join(piece for piece in pieces if piece)
