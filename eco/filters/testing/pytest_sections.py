"""What becomes of each section of pytest's report."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from eco.filters.testing.failure import LIBRARY
from eco.filters.testing.pytest_failure import pytest_failure
from eco.filters.testing.scan import Scan, filled
from eco.filters.traces import fold_traces
from eco.recogniser import Rendering
from eco.shapes.test_report import Failure, Notes
from eco.text import counted
from eco.text.pattern import Pattern

WARNINGS_END = "-- Docs: "

_WARNING_PLACES = 3
_INTERNAL = "INTERNALERROR> "
_PERCENT = r"\[ *+\d++(?:%|/\d++)\]"
_TEST_ID = r"[^\s\[]++(?:\[.*?\])?"
_PROGRESS = Pattern(
    rf"(?P<dots>(?:\S+\.\w++ )?[.FEsxXRu,]*+ *+{_PERCENT}|(?:\S+\.py )?[.FEsxX]++ *+)"
    r"|(?P<header>platform \w+ -- Python .*|(?:cachedir|rootdir|configfile|testpaths|plugins|asyncio|django"
    r"|benchmark|metadata|timeout (?:method|func_only)|base tempdir|libraries): .*"
    r"|hypothesis profile .*|timeout: [\d.]+s"
    r"|(?:collecting \.\.\. ?)?(?:collected \d+ items?(?: / \d+ \w+)*)?|created: \d+/\d+ workers?"
    r"|\d+ workers? \[\d+ items?\]|scheduling tests via \w+|bringing up nodes\.\.\.|gw\d+ [I\[].*"
    rf"|\[gw\d+\] .*Python \d.*|PASSED *+(?:{_PERCENT})?)"
    rf"|(?P<id>{_TEST_ID})(?<=\.\w+::.*)(?: <- \S+)?"
    rf"(?: (?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL)(?: \(.*\))?)? *+(?:{_PERCENT})?"
    rf"|\[gw\d+\] (?:{_PERCENT} )?(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL) (?P<id>.*\S) *"
)
_PHASE = Pattern(r"(ERROR (?:at \w+ of|collecting) |\[doctest\] )?(.*)")
_VERDICT = Pattern(rf"(FAILED|ERROR) ({_TEST_ID})(?: - (.*))?")
_ONE_LINER = Pattern(r"(?:<[^>]++>|[^\s:]++):\d++: (.*)")
_WARNING = Pattern(r"  (\S.*?:\d+): (\w+: .*)")


def take_plugin_headers(scan: Scan, span: range) -> None:
    """Plugins describe the environment just above `rootdir`. A seed is needed to repeat the run."""
    end = next((at for at in span[:100] if scan.lines[at].startswith("rootdir: ")), span.start)
    unknown = [at for at in range(span.start, end) if not _PROGRESS.fullmatch(scan.lines[at])]
    scan.drop((at for at in unknown if "seed" not in scan.lines[at]), "plugins' headers")


def take_progress(scan: Scan, span: range, *, finished: bool) -> None:
    found = [(at, match) for at in span if scan.lines[at] and (match := _PROGRESS.fullmatch(scan.lines[at]))]
    # xdist announces each test. Otherwise a bare id is a listing, or says whose output follows.
    announced = any(match[0].startswith("[gw") for _, match in found)
    only_skips = {match["outcome"] for _, match in found} <= {None, "SKIPPED"}
    if skips := [at for at, match in found if match["outcome"] and only_skips]:
        # Why nothing ran is the news.
        scan.show(skips, Notes([scan.lines[at] for at in skips]))
    for index, match in found:
        if match["outcome"] in ("FAILED", "ERROR"):
            scan.mention([index], match["id"])
        elif match["outcome"] or (match["id"] and announced):
            scan.passed([index])
        elif match["header"] is not None or (match["dots"] and finished):
            scan.drop([index])


def take_internal_error(scan: Scan, span: range) -> None:
    if indices := [at for at in span if scan.lines[at].startswith(_INTERNAL)]:
        folded = fold_traces([scan.lines[at].removeprefix(_INTERNAL) for at in indices], scan.output.budget)
        scan.show(indices, Rendering([_INTERNAL.strip(), *folded.lines], folded.omitted))
        scan.red = True


def take_short_summary(scan: Scan, span: range) -> list[int]:
    """Returns the lines that name a failure."""
    scan.drop((at for at in span if scan.lines[at].startswith("PASSED ")), "names of passing tests")
    if skips := [at for at in span if scan.lines[at].startswith(("SKIPPED [", "XFAIL ", "XPASS "))]:
        scan.show(skips, Notes([scan.lines[at] for at in skips]))
    named = (at for at in span if scan.lines[at].startswith(("FAILED ", "ERROR ")))
    return [at for at in named if (match := _VERDICT.fullmatch(scan.lines[at])) and "." in match[2]]


def take_one_liners(scan: Scan, span: range) -> None:
    """--tb=line has no blocks. Each failure ends in its place, which repeats the message's first line."""
    entries: list[tuple[str, ...]] = []
    entry: list[str] = []
    for line in filled(scan.lines[span.start : span.stop]):
        if match := _ONE_LINER.match(line):
            entries.append((line, *(each for each in entry if each != f"E   {match[1]}")))
            entry = []
        else:
            entry.append(line)
    counts = Counter(entries)
    lines = [
        line
        for (first, *rest), n in counts.items()
        for line in (f"{first} [×{n}]" if n > 1 else first, *rest)
    ]
    scan.show(
        span, Rendering([*lines, *entry], ["the order of repeats"] if len(entries) > len(counts) else ())
    )


def take_passes(scan: Scan, span: range) -> None:
    if any("Captured" in scan.lines[at] for at in span):
        lines = filled([scan.lines[at] for at in span])
        short = [f"{line.strip('_- ')}:" if line.startswith(("___", "---")) else line for line in lines]
        scan.show(span, Notes(["PASSES", *short]))
    else:
        scan.drop(span, "reports of tests that did not fail")


def take_warnings(scan: Scan, span: range, *, failing: bool) -> None:
    """One line for each warning, the project's own first. Beside failures, libraries' are only counted."""
    found = {at: match for at in span if (match := _WARNING.fullmatch(scan.lines[at]))}
    if not found:
        return
    last = next((at for at in span if scan.lines[at].startswith(WARNINGS_END)), max(found))
    asked = any(word.startswith("-W") for part in scan.output.command.parts for word in part.argv)
    places: defaultdict[str, list[str]] = defaultdict(list)
    for match in found.values():
        if asked or not (failing and LIBRARY.search(match[1])):
            places[match[2]].append(match[1])
    lines = [f"{' '.join(where[:_WARNING_PLACES])}: {message}" for message, where in places.items()]
    lines.sort(key=lambda line: (bool(LIBRARY.search(line)), "Deprecat" in line))
    limit = scan.output.budget.limit(30 if asked else 6, floor=1)
    if len(lines) > limit:
        lines[limit:] = [f"[+{counted(len(lines) - limit, 'more warning')}]"]
    scan.show(range(span.start, last + 1), Rendering(lines, ["details of warnings"]))


def take_failures(scan: Scan, blocks: list[range], verdicts: list[int]) -> None:
    """A block is titled `Class.test`; the short summary has the id that can be run again."""
    unpaired: defaultdict[tuple[str, str], deque[tuple[int, str]]] = defaultdict(deque)
    matches = [(at, match) for at in verdicts if (match := _VERDICT.fullmatch(scan.lines[at]))]
    for index, match in matches:
        path, bracket, parameters = match[2].partition("[")
        title = path.split("::", 1)[-1].replace("::", ".") + bracket + parameters
        unpaired[match[1], title].append((index, match[2]))
    for block in blocks:
        title = scan.lines[block.start].strip("_")[1:-1]
        phase, name = _PHASE.findall(title)[0]
        is_error = phase.startswith("ERROR")
        heading = title if is_error else f"___ {title} ___"
        lines = scan.lines[block.start + 1 : block.stop]
        if waiting := unpaired["ERROR" if is_error else "FAILED", name]:
            index, name = waiting.popleft()
            heading = f"{phase if is_error else 'FAILED '}{name}"
            scan.drop(_verdict_lines(scan, index, lines))
        scan.fail(block, pytest_failure(name, heading, lines, scan.output.budget))
    for index, match in matches:
        if not scan.taken[index]:
            whole = match[3] and not match[3].endswith("...")
            scan.fail([index], Failure(match[2], match[0], message=(match[3],) if whole else ()))


def _verdict_lines(scan: Scan, index: int, block: Sequence[str]) -> range:
    """In CI and with -vv, the short summary repeats every line of the message."""
    message = {line[1:].strip() for line in block if line.startswith("E")}
    end = index + 1
    while end < len(scan.lines) and scan.lines[end].strip() in message:
        end += 1
    return range(index, end)
