"""What pytest prints while it runs: a header, and then dots or a line for each test."""

from eco.filters.testing.report import ReportBuilder
from eco.text.pattern import Pattern

TEST_ID = r"[^\s\[]++(?:\[.*?\])?"
"""`tests/a.py::test_add[two words]`: only the parameters may hold spaces."""

_MOST_HEADER_LINES = 100  # A judgement.

_PERCENT = r"\[ *+\d++(?:%|/\d++)\]"
_OUTCOME = r"(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL)"
_CEREMONY = (
    r"platform \w+ -- Python .*|hypothesis profile .*|timeout: [\d.]+s",
    r"(?:cachedir|rootdir|configfile|testpaths|plugins|asyncio|django|benchmark|metadata|libraries): .*",
    r"(?:timeout method|timeout func_only|base tempdir): .*",
    r"(?:collecting \.\.\. ?)?(?:collected \d+ items?(?: / \d+ \w+)*)?",
    # xdist
    r"created: \d+/\d+ workers?|\d+ workers? \[\d+ items?\]|scheduling tests via \w+",
    r"bringing up nodes\.\.\.|gw\d+ [I\[].*|\[gw\d+\] .*Python \d.*",
    # With -s, a result that its test's output has pushed to a line of its own
    rf"PASSED *+(?:{_PERCENT})?",
)
_LINE = Pattern(
    # tests/a.py ..F.s   [ 40%]
    rf"(?P<dots>(?:\S+\.\w++ )?[.FEsxXRu,]*+ *+{_PERCENT}|(?:\S+\.py )?[.FEsxX]++ *+)"
    rf"|(?P<ceremony>{'|'.join(_CEREMONY)})"
    # tests/a.py::test_add SKIPPED (no database)   [ 40%]
    rf"|(?P<id>{TEST_ID})(?<=\.\w+::.*)(?: <- \S+)?(?: {_OUTCOME}(?: \(.*\))?)? *+(?:{_PERCENT})?"
    # [gw1] [ 40%] PASSED tests/a.py::test_add
    rf"|\[gw\d+\] (?:{_PERCENT} )?{_OUTCOME} (?P<id>.*\S) *"
)


def take_plugin_headers(report: ReportBuilder, span: range) -> None:
    """Drop what plugins say of the environment, just above `rootdir`. A seed stays: it repeats the run."""
    lines = report.lines
    rootdir = next((at for at in span[:_MOST_HEADER_LINES] if lines[at].startswith("rootdir: ")), span.start)
    unknown = [at for at in range(span.start, rootdir) if not _LINE.fullmatch(lines[at])]
    report.drop([at for at in unknown if "seed" not in lines[at]], "plugins' headers")


def take_results(report: ReportBuilder, span: range) -> None:
    """Hand over the header and the results. What tests printed between them stays."""
    lines = report.lines
    matches = {at: match for at in span if lines[at] and (match := _LINE.fullmatch(lines[at]))}
    # xdist announces each test by its bare id. Otherwise that is a listing, or says whose output follows.
    has_workers = any(lines[at].startswith("[gw") for at in matches)
    # If nothing follows the dots, they show how far the run got.
    is_finished = span.stop < len(lines)
    for index, match in matches.items():
        if match["outcome"] in ("FAILED", "ERROR"):
            report.mention([index], match["id"])
        elif match["outcome"] == "SKIPPED":
            function, _ = _function_and_suite(match["id"])
            report.skipped([index], [match[0].rstrip()], function)
        elif match["outcome"]:
            report.passed([index], *_function_and_suite(match["id"]))
        elif match["id"] and has_workers:
            report.passed([index])
        elif match["ceremony"] is not None or (match["dots"] and is_finished):
            report.drop([index])


def _function_and_suite(test_id: str) -> tuple[str, str]:
    """Return `test_add` and `TestCart` for `a.py::TestCart::test_add[1]`. A file stands in for a class."""
    scope, _, function = test_id.partition("[")[0].rpartition("::")
    return function, scope.rpartition("::")[2].rpartition("/")[2]
