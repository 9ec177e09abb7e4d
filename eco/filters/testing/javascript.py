"""Jest, Vitest, Mocha, `node --test` and TAP."""

from eco.filters.testing.layout import Kind, Layout, until

# Of a code frame, only the line above the caret stays.
_SOURCE_CONTEXT = r"^ *+\d++ ?\|.*+\n(?! *+\| *+\^)|^ *+\| *+\^++\n"
_NODE_RUNNER = (
    r"^ ++(?:\S++ ){0,4}\(?node:(?:internal/(?:test_runner|timers|process)|async_hooks)[\w/:]*+\)?\n"
    r"|^ ++(?:at )?async Promise\.all .*\n"
)
_SPY_CALLS = r"\n\nReceived: (?:\n(?:[-+ ].*+)?$)*+\nNumber of calls: \d+"
_MILLISECONDS = r"(?: \(?[\d.]+ ?m?s\)?)?"


def _suite_above(result: str) -> str:
    """A `describe` title: an indented line with a result nested under it."""
    return rf"(?P<pad>  ++)\S.*+(?=\n(?P=pad)  (?:\S.*+\n(?P=pad)   ++){{0,6}}?(?:{result}))"


JEST = Layout(
    (Kind.CEREMONY, r"  ● Console| › \d+ snapshots? failed\.|Snapshot Summary"),
    (
        Kind.NOTE,
        r" ++(?P<keep>console\.\w+)(?P<keep>(?:\n(?: {4}(?! *+at ).*+)?(?=\n)(?!\n  ●))*+)"
        r"(?P<keep>\n ++at .*+)?(?:\n ++at .*+)*+",
    ),
    (Kind.FAILURE, r"  (?P<head>● (?P<name>.++))" + until(r" {0,3}\S")),
    (Kind.FILE, r" ?(?P<head>FAIL ++(?P<name>[^(\n]*[^(\s]))(?: \(.*\))?"),
    (Kind.PASSED, r" ?PASS ++\S.*| ++[✓√] .*"),
    (Kind.SKIPPED, r" ++(?:○|✎ todo) .*"),
    (Kind.MENTION, rf" ++[✕×] (?P<name>.+?){_MILLISECONDS}"),
    (Kind.RECAP, r"Summary of all failing tests"),
    (
        Kind.SUMMARY,
        r"(?:Test Suites: \d+ passed, \d+ total|(?P<keep>Test Suites: .*))\n(?P<keep>Tests: .*)"
        r"(?:\nSnapshots: +0 total|\n(?P<keep>Snapshots: .*))?(?:\nTime: .*)?(?:\nRan all test suites.*)?",
    ),
    (Kind.PASSED, _suite_above("[✓√✕×○✎] ")),
    cues=("Test Suites: ", "  ● ", "PASS "),
    signature=r"Test Suites: .*total\nTests: | ?(?:PASS|FAIL) +\S+\.[cm]?[jt]sx?\b",
    failed="failed",
    noise=rf"{_SOURCE_CONTEXT}|^ ++Jest failed to parse a file\.(?:.*+\n){{1,24}}? ++Details:\n",
)

VITEST = Layout(
    (
        Kind.FAILURE,
        r"(?P<head> FAIL  (?P<name>.+?))(?: \[ \S+ \])?(?:\n FAIL  (?P<twin>.+?)(?: \[ \S+ \])?$)*+"
        + until(r"⎯| FAIL  | Test Files "),
    ),
    (
        Kind.FAILURE,
        r"⎯++ (?P<head>(?P<name>(?:Unhandled|Uncaught) \w++)) ⎯++(?!\n\nVitest caught)"
        + until(r"⎯| Test Files "),
    ),
    (Kind.NOTE, r"(?P<keep>std(?:out|err) \| .++(?:\n.++)*+)"),
    (Kind.PASSED, r" ++✓ .*| ++❯ \S.* \(\d+(?: tests?(?: \| \d+ \w+)*+)?\).*"),
    (Kind.SKIPPED, r" ++[↓□] .*"),
    (Kind.MENTION, rf" ++× (?P<name>.+?){_MILLISECONDS}(?:\n ++→ .*(?:{_SPY_CALLS})?)*+"),
    (
        Kind.SUMMARY,
        r"(?: Test Files  \d+ passed \(\d+\)|(?P<keep> Test Files .*))\n(?P<keep> +Tests .*)"
        r"(?:\n ++(?:Start at|Duration) .*|\n(?P<keep> +(?:Type )?Errors .*))*+",
    ),
    (Kind.SHORTEN, r"⎯++ Unhandled Errors ⎯++\n\n(?P<keep>Vitest caught .*)(?:\nThis might cause .*)?"),
    (Kind.CEREMONY, r" RUN  v\d.*|⎯++(?: Failed \w+ \d+ |\[\d+/\d+\])?⎯*+|[·x*-]++(?=\n\n Test Files)"),
    cues=(" Test Files  ", " RUN  v", "⎯ Failed "),
    signature=r" Test Files  | RUN  v\d|⎯+ Failed ",
    failed="failed|error",
    noise=rf"{_SOURCE_CONTEXT}| It doesn't mean the error was .*| It might mean one of .*(?:\n- .*)*+",
)

MOCHA = Layout(
    (
        Kind.SUMMARY,
        r"  (?P<keep>\d+ passing \(\w+\))(?:\n  (?P<keep>\d+ (?:pending|failing)))*+",
    ),
    (
        Kind.FAILURE,
        r"  (?P<head>\d+\)) (?:(?P<head>(?P<name>.++))\n {7,}+(?![✔✓-] |\d+\) )){0,8}?(?P<head>(?P<name>.+):)"
        + until(r"  \d+\) |(?<=\n\n\n)|-{9,}\|"),
    ),
    (Kind.PASSED, r"  ++[✔✓√] .*"),
    (Kind.MENTION, r"  ++\d+\) (?P<name>.++)"),
    (Kind.SKIPPED, r"(?<= (?:[✔✓√-]|\d\)) .*\n)    ++- .*"),
    (Kind.CEREMONY, r"  [.․!,]++"),
    (Kind.PASSED, _suite_above(r"[✔✓√] |\d+\) ")),
    cues=(" passing (",),
    signature=r"  \d+ passing \(\w+\)$",
    failed="failing",
    noise=_NODE_RUNNER,
)

_NODE_COUNTS = (
    r"[ℹ#] (?P<keep>tests \d+)(?:\n[ℹ#] (?:(?:suites|duration_ms) .*|(?:cancelled|skipped|todo) 0"
    r"|(?P<keep>(?:pass|fail|cancelled|skip|skipped|todo) +\d+)))++"
)
_NODE_FAILED = r"(?:fail|cancelled) +[1-9]"

NODE = Layout(
    (Kind.SUMMARY, _NODE_COUNTS),
    (Kind.RECAP, r"✖ failing tests:"),
    (
        Kind.FAILURE,
        rf"(?:(?P<head>test at \S+)\n)?(?P<pad> *+)(?P<head>✖ (?P<name>.+?)){_MILLISECONDS}"
        r"(?=\n(?P=pad)  [^✔✖▶﹣\s])" + until(r"(?!(?P=pad)  |$)"),
    ),
    (Kind.PASSED, r" *+[✔▶] .*"),
    (Kind.SKIPPED, r" *+﹣ .*"),
    (Kind.MENTION, rf" *+✖ (?P<name>.+?){_MILLISECONDS}"),
    cues=("ℹ tests ", "✖ failing tests:"),
    signature=r"ℹ tests \d|✖ failing tests:",
    failed=_NODE_FAILED,
    # A generated message already has the values.
    noise=rf"{_NODE_RUNNER}| \{{\n( ++)generatedMessage: true,\n(?:\1.*+\n){{1,50}}+ *\}}$",
)

_YAML = r"\n(?P=pad)  ---(?P<body>(?:\n(?!(?P=pad)  \.\.\.$)(?:(?P=pad)  .*+)?$)*+)(?:\n(?P=pad)  \.\.\.)?"

TAP = Layout(
    (Kind.SUMMARY, _NODE_COUNTS),
    (Kind.SKIPPED, rf"(?P<pad> *+)(?:not )?ok \d+ .*# (?i:skip|todo).*(?:{_YAML})?"),
    (Kind.PASSED, rf"(?P<pad> *+)ok \d+(?: .*)?(?:{_YAML})?"),
    (Kind.SKIPPED, rf"(?P<pad> *+)not ok .*(?=(?:\n.*){{1,5}} failureType: 'subtestsFailed'){_YAML}"),
    (
        Kind.FAILURE,
        rf"(?P<pad> *+)(?P<head>not ok \d+(?: -)?(?P<name>.*+))"
        rf"(?:{_YAML}|(?P<body>\n(?P=pad)  \S.*+(?:\n(?P=pad)  .*+)*+"
        r"|(?:\n *+#(?! Subtest| tests \d)(?: .*+)?$)*+))",
    ),
    (Kind.CEREMONY, r"TAP version \d+| *+# Subtest: .*| ++1\.\.\d+|1\.\.\d+(?=\n# tests)|# ok"),
    (
        Kind.TITLE,
        r"(?<=\ATAP version 13\n|\nok \d+ [^-].*\n|\n  \.\.\.\n)(?P<head># (?P<name>.++))(?=\n(?:not )?ok )",
    ),
    cues=("TAP version 1", "\nok 1", "not ok ", "\n# tests "),
    signature=r"TAP version 1\d$|1\.\.\d+$",
    failed=_NODE_FAILED,
    noise=rf"{_NODE_RUNNER}|^ *+(?:duration_ms: .*|type: 'test'|failureType: 'testCodeFailure'"
    r"|code: 'ERR_(?:ASSERTION|TEST_FAILURE)'|stack: \|-)\n",
)
