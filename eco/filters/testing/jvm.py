"""The test sections of Maven (Surefire, Failsafe) and Gradle."""

from eco.filters.testing.layout import Kind, RunnerLayout, until

_LOGGED = r"\[(?:INFO|WARNING|ERROR)\]"
_LEVEL = rf"(?:{_LOGGED} )?"
_COUNTS = r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?"
_RUNNING = r"Running [\w$]++\.[\w.$]++"
# shop.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!
_FAILURE = (
    r"(?=(?:[\w$]++\.)*+(?P<alias>[\w$]++))(?P<head>(?P<name>\S.*?))"
    r"(?: --| ) Time elapsed: [^<\n]++(?P<head><<< (?:FAILURE|ERROR)!)"
)
# A blank line below a frame, where a failure ends and a test's own output may begin
_AFTER_STACK = r"(?<=\n\t.*\n\n)"
# [ERROR]   CartTest.adds:18->check:40 expected: <3> but was: <4>
_MENTION = r"\[ERROR\]   (?:[\w$]++(?::\d+)?(?:\.|->|>))++(?<=\.)(?P<name>[\w$]++)[:( ].*"

# [INFO] Running shop.CartTest
# [ERROR] shop.CartTest.rounds -- Time elapsed: 0.01 s <<< FAILURE!
# org.opentest4j.AssertionFailedError: expected: <20> but was: <19>
# [INFO] Results:
# [ERROR]   CartTest.rounds:9 expected: <20> but was: <19>
# [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0
MAVEN = RunnerLayout(
    (Kind.PASSED, rf"{_LEVEL}(?:{_RUNNING}\n{_LEVEL})?{_COUNTS}, Time elapsed.*", rf"\[INFO\] {_RUNNING}"),
    (
        Kind.FAILURE,
        _LEVEL + _FAILURE + until(rf"{_LOGGED}|.*Time elapsed: |{_RUNNING}|Results ?:|{_AFTER_STACK}"),
    ),
    (Kind.MENTION, rf"{_MENTION}(?:{until(_LOGGED)}(?=\n++{_LOGGED}))?"),
    (Kind.SUMMARY, rf"{_LEVEL}(?P<keep>{_COUNTS})"),
    (Kind.CEREMONY, rf"{_LEVEL}-{{55}}\n{_LEVEL} T E S T S\n{_LEVEL}-{{55}}"),
    (Kind.CEREMONY, rf"{_LEVEL}Results ?:", r"\[ERROR\] (?:Failures|Errors): ?"),
    cues=("Tests run: ",),
    signature=_LEVEL + _COUNTS,
    failed=r"(?:Failures|Errors): [1-9]",
)

_GRADLE_TEST = r"(?P<name>(?=[^\s>].* > ).+)"  # CartTest > adds()

# CartTest > rounds() FAILED
#     org.opentest4j.AssertionFailedError at CartTest.java:9
# 2 tests completed, 1 failed
GRADLE = RunnerLayout(
    (Kind.PASSED, rf"{_GRADLE_TEST} PASSED"),
    (Kind.SKIPPED, rf"{_GRADLE_TEST} SKIPPED"),
    (Kind.FAILURE, rf"(?P<head>{_GRADLE_TEST} FAILED)" + until(r"\S")),
    (Kind.SUMMARY, r"(?P<keep>\d+ tests? completed, .*)"),
    cues=("> Task :", " completed, "),
    signature=r"[^\s>](?=.*+(?<= PASSED| FAILED)).* > ",
    failed="failed",
)
