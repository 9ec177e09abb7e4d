"""Jest, Vitest, Mocha, Playwright and `node --test`."""

from eco.filters.testing.layout import Kind, RunnerLayout, until

# Of a code frame, only the line above the caret stays.
_SOURCE_CONTEXT = r"^ *+\d++ ?\|.*+\n(?! *+\| *+\^)|^ *+\| *+\^++\n"
_DURATION = r"(?: \(?[\d.]+ ?m?s\)?)?"
# `ℹ tests 9` and the counts below it, less those that say nothing
NODE_COUNTS = (
    r"[ℹ#] (?P<keep>tests \d+)(?:\n[ℹ#] (?:"
    r"(?:suites|duration_ms) .*|(?:cancelled|skipped|todo) 0"
    r"|(?P<keep>(?:pass|fail|cancelled|skip|skipped|todo) +\d+)"
    r"))++"
)
NODE_FAILED = r"(?:fail|cancelled) +[1-9]"


def _suite_above(result: str) -> str:
    """Return a pattern for a `describe` title: an indented line with a `result` nested under it.

    Up to six more titles may stand in between, each indented further.
    """
    return rf"(?P<pad>  ++)(?P<suite>\S.*+)(?=\n(?P=pad)  (?:\S.*+\n(?P=pad)   ++){{0,6}}?(?:{result}))"


# `console.log`, the indented text, and the first frame of the stack
_JEST_CONSOLE = (
    r" ++(?P<keep>console\.\w+)"
    r"(?P<keep>(?:\n(?: {4}(?! *+at ).*+)?(?=\n)(?!\n  ●))*+)"
    r"(?P<keep>\n ++at .*+)?(?:\n ++at .*+)*+"
)
_JEST_SUMMARY = (
    r"(?:Test Suites: \d+ passed, \d+ total|(?P<keep>Test Suites: .*))"
    r"\n(?P<keep>Tests: .*)"
    r"(?:\nSnapshots: +0 total|\n(?P<keep>Snapshots: .*))?"
    r"(?:\nTime: .*)?(?:\nRan all test suites.*)?"
)

# FAIL cart.test.js
#   cart
#     ✓ adds a line (3 ms)
#     ✕ rounds the tax
#   ● cart › rounds the tax
#     Expected: 20
# Test Suites: 1 failed, 1 total
# Tests:       1 failed, 1 passed, 2 total
JEST = RunnerLayout(
    (Kind.CEREMONY, r"  ● Console", r" › \d+ snapshots? failed\.", "Snapshot Summary"),
    (Kind.NOTE, _JEST_CONSOLE),
    (Kind.FAILURE, r"  (?P<head>● (?P<name>.++))" + until(r" {0,3}\S")),
    (Kind.FILE, r" ?(?P<head>FAIL ++(?P<name>[^(\n]*[^(\s]))(?: \(.*\))?"),  # FAIL a.test.js (5.1 s)
    (Kind.PASSED, r" ?PASS ++\S.*", r" ++[✓√] .*"),
    (Kind.SKIPPED, r" ++(?:○|✎ todo) .*"),
    (Kind.MENTION, rf" ++[✕×] (?P<name>.+?){_DURATION}"),
    (Kind.RECAP, "Summary of all failing tests"),
    (Kind.SUMMARY, _JEST_SUMMARY),
    (Kind.SUITE, _suite_above("[✓√✕×○✎] ")),
    cues=("Test Suites: ", "  ● ", "PASS "),
    signature=r"Test Suites: .*total\nTests: | ?(?:PASS|FAIL) +\S+\.[cm]?[jt]sx?\b",
    failed="failed",
    noise=(_SOURCE_CONTEXT, r"^ ++Jest failed to parse a file\.(?:.*+\n){1,24}? ++Details:\n"),
)

# ` FAIL  a.test.js > cart > adds`, once for each test with this error
_VITEST_FAILURE = r"(?P<head> FAIL  (?P<name>.+?))(?: \[ \S+ \])?(?:\n FAIL  (?P<twin>.+?)(?: \[ \S+ \])?$)*+"
_VITEST_UNHANDLED = r"⎯++ (?P<head>(?P<name>(?:Unhandled|Uncaught) \w++)) ⎯++(?!\n\nVitest caught)"
# `→ expected 15 to be 5`, and perhaps a spy's calls, or the diff that a colon announces
_VITEST_REASON = (
    r"\n ++→ .*(?:\n\nReceived: (?:\n(?:[-+ ].*+)?$)*+\nNumber of calls: \d+"
    r"|(?<=:)(?:\n\n?(?! ++[×✓❯↓→] )[-+ ] .*+)++)?"
)
_VITEST_SUMMARY = (
    r"(?: Test Files  \d+ passed \(\d+\)|(?P<keep> Test Files .*))"
    r"\n(?P<keep> +Tests .*)"
    r"(?:\n ++(?:Start at|Duration) .*|\n(?P<keep> +(?:Type )?Errors .*))*+"
)
# A line of a code frame that Vitest has cut short
_VITEST_CUT_SOURCE = r"^ *+\d++\|.*…\n"
# A diff of two values that the message above it already gives
_VITEST_SAME_VALUES = r"(?<=expected (\S+) to be (\S+) .*\n)- Expected\n\+ Received\n- \2\n\+ \1\n"
_VITEST_ADVICE = r" It doesn't mean the error was .*| It might mean one of .*(?:\n- .*)*+"

#  ❯ cart.test.js (2 tests | 1 failed) 5ms
#    × cart > rounds the tax 3ms
#      → expected 19 to be 20
# ⎯⎯⎯ Failed Tests 1 ⎯⎯⎯
#  FAIL  cart.test.js > cart > rounds the tax
# AssertionError: expected 19 to be 20
#  Test Files  1 failed (1)
#       Tests  1 failed | 1 passed (2)
VITEST = RunnerLayout(
    (Kind.FAILURE, _VITEST_FAILURE + until(r"⎯| FAIL  | Test Files ")),
    (Kind.FAILURE, _VITEST_UNHANDLED + until(r"⎯| Test Files ")),
    (Kind.NOTE, r"(?P<keep>std(?:out|err) \| .++(?:\n.++)*+)"),
    (Kind.MENTION, rf" ++× (?P<name>.+?){_DURATION}(?:{_VITEST_REASON})*+"),
    (Kind.MENTION, rf" ++❯ (?P<name>.+?){_DURATION}(?:{_VITEST_REASON})++"),  # Before version 2
    (Kind.PASSED, rf" ++✓ (?:.* > )?(?P<suite>.+) > (?P<function>.+?){_DURATION}", r" ++✓ .*"),
    (Kind.PASSED, r" ++❯ \S.* \(\d+(?: tests?.*?)?\).*"),  # ❯ a.test.js (7 tests | 4 failed)
    (Kind.SKIPPED, r" ++[↓□] .*"),
    (Kind.SUMMARY, _VITEST_SUMMARY),
    (Kind.SHORTEN, r"⎯++ Unhandled Errors ⎯++\n\n(?P<keep>Vitest caught .*)(?:\nThis might cause .*)?"),
    (
        Kind.CEREMONY,
        r" RUN  v\d.*",
        r"⎯++(?: Failed \w+ \d+ |\[\d+/\d+\])?⎯*+",
        r"[·x*-]++(?=\n\n Test Files)",
    ),
    cues=(" Test Files  ", " RUN  v", "⎯ Failed "),
    signature=r" Test Files  | RUN  v\d|⎯+ Failed ",
    failed="failed|error",
    noise=(_SOURCE_CONTEXT, _VITEST_CUT_SOURCE, _VITEST_SAME_VALUES, _VITEST_ADVICE),
)

# `  1) cart`, a line for each nested suite, then `adds a line:`
_MOCHA_FAILURE = (
    r"  (?P<head>\d+\)) "
    r"(?:(?P<head>(?P<name>.++))\n {7,}+(?![✔✓-] |\d+\) )){0,8}?"
    r"(?P<head>(?P<name>.+):)"
)

#   cart
#     ✔ adds a line
#     1) rounds the tax
#   1 passing (9ms)
#   1 failing
#   1) cart
#        rounds the tax:
#      AssertionError: 19 == 20
MOCHA = RunnerLayout(
    (Kind.SUMMARY, r"  (?P<keep>\d+ passing \(\w+\))(?:\n  (?P<keep>\d+ (?:pending|failing)))*+"),
    (Kind.FAILURE, _MOCHA_FAILURE + until(r"  \d+\) |(?<=\n\n\n)|-{9,}\|")),
    (Kind.PASSED, r"  ++[✔✓√] .*"),
    (Kind.MENTION, r"  ++\d+\) (?P<name>.++)"),
    (Kind.SKIPPED, r"(?<= (?:[✔✓√-]|\d\)) .*\n)    ++- .*"),  # `- adds a line`, below another result
    (Kind.CEREMONY, r"  [.․!,]++"),
    (Kind.SUITE, _suite_above(r"[✔✓√] |\d+\) ")),
    cues=(" passing (",),
    signature=r"  \d+ passing \(\w+\)$",
    failed="failing",
)

# [chromium] › e2e/cart.spec.js:15:1 › cart adds a line
_PLAYWRIGHT_TEST = r"(?P<name>(?:\[[^\]\n]++\] › )?\S+:\d+:\d+ › .+?)"

#   ✓  1 cart.spec.js:3:1 › adds a line (40ms)
#   ✘  2 cart.spec.js:9:1 › rounds the tax (52ms)
#   1) cart.spec.js:9:1 › rounds the tax ─────
#     Error: expect(received).toBe(expected)
#   1 failed
#     cart.spec.js:9:1 › rounds the tax ─────
#   1 passed (1.2s)
PLAYWRIGHT = RunnerLayout(
    (Kind.FAILURE, rf"  (?P<head>\d+\) {_PLAYWRIGHT_TEST})(?: ─++)? *+" + until(r" {0,3}\S")),
    (
        Kind.PASSED,
        rf"  (?:✓|ok) ++\d+ {_PLAYWRIGHT_TEST}",
        rf"\[\d+/\d+\] (?:\(retries\) )?{_PLAYWRIGHT_TEST}",
    ),
    (Kind.SKIPPED, rf"  - ++\d+ {_PLAYWRIGHT_TEST}"),
    (Kind.MENTION, rf"  [✘x] ++\d+ {_PLAYWRIGHT_TEST}(?: \(retry #\d+\))?{_DURATION}"),
    # The names below `2 failed` go, and those below `1 flaky` stay.
    (Kind.MENTION, rf"(?<=  \d+ failed\n(?:    .*\n){{0,200}})    {_PLAYWRIGHT_TEST}(?: ─++)? *+"),
    (Kind.SUMMARY, r"  (?P<keep>\d+ (?:passed|failed|skipped|did not run)(?: \(\S+\))?)"),
    (Kind.CEREMONY, r"Running \d+ tests? using \d+ workers?", r"[·F°×±T]++"),
    cues=(" worker", " › "),
    signature=r"Running \d+ tests? using \d+ worker|  \d+ passed \([\d.]+m?[sm]\)$",
    failed="failed",
    noise=(_SOURCE_CONTEXT, r" ─{3,}+$"),
)

# `✖ adds a line (1ms)` with an error indented below it, and perhaps `test at a.js:3:1` above
_NODE_FAILURE = (
    rf"(?:(?P<head>test at \S+)\n)?(?P<pad> *+)(?P<head>✖ (?P<name>.+?)){_DURATION}"
    r"(?=\n(?P=pad)  [^✔✖▶﹣\s])"
)
# The properties of an assertion error whose message already gives the values
_NODE_PROPERTIES = r" \{\n( ++)generatedMessage: true,\n(?:\1.*+\n){1,50}+ *\}$"

# ▶ cart
#   ✔ adds a line (1ms)
#   ✖ rounds the tax (2ms)
#     AssertionError: 19 == 20
# ℹ tests 2
# ℹ fail 1
# ✖ failing tests:
NODE = RunnerLayout(
    (Kind.SUMMARY, NODE_COUNTS),
    (Kind.RECAP, "✖ failing tests:"),
    (Kind.FAILURE, _NODE_FAILURE + until(r"(?!(?P=pad)  |$)")),
    (Kind.SUITE, r" *+▶ (?P<suite>.*?)" + _DURATION),
    (Kind.PASSED, r" *+✔ .*"),
    (Kind.SKIPPED, r" *+﹣ .*"),
    (Kind.MENTION, rf" *+✖ (?P<name>.+?){_DURATION}"),
    cues=("ℹ tests ", "✖ failing tests:"),
    signature=r"ℹ tests \d|✖ failing tests:",
    failed=NODE_FAILED,
    noise=(_NODE_PROPERTIES,),
)
