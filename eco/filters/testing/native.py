"""cargo test, CTest and GoogleTest."""

from eco.filters.testing.layout import Kind, Layout, until

CARGO = Layout(
    (Kind.PASSED, r"test .+ \.\.\. ok"),
    (
        Kind.SKIPPED,
        r"test .+ \.\.\. ignored.*|test result: ok\. 0 passed; 0 failed; 0 ignored; 0 measured; .*",
    ),
    (Kind.MENTION, r"test (?P<name>.+?)(?: - should panic)? \.\.\. FAILED|(?P<name>\S+) --- FAILED"),
    (
        Kind.FAILURE,
        r"(?<!^successes:\n\n)(?P<head>---- (?P<name>.+) stdout ----)"
        + until(r"---- .+ stdout ----$|failures:$|test result: "),
    ),
    (Kind.LEAVE, r"successes:" + until(r"failures:$|test result: ")),
    (
        Kind.CEREMONY,
        r"running \d+ tests?|failures:(?=\n\n)|[.iF]++ \d+/\d+|[.iF]++(?=\n(?:test result|failures):)",
    ),
    (Kind.CEREMONY, r"note: run with `RUST_BACKTRACE=1` .*"),
    (Kind.MENTION, r"failures:(?:\n    (?P<name>.++))++"),
    (Kind.SUMMARY, r"(?P<keep>test result: .*)"),
    (Kind.CEREMONY, r" ++Running (?:unittests )?\S+ \(\S+\)| ++Doc-tests \S+"),
    (Kind.CEREMONY, r" ++Finished .*target\(s\) in .*|error: 1 target failed:\n.*"),
    cues=("test result: ", " ... ok"),
    signature=r"test result: (?:ok|FAILED)\. \d|running \d+ tests?$",
    failed="FAILED",
    noise=r"^note: run with `RUST_BACKTRACE=1`.*\n|(?<=^thread )'\w++::[\w:]++' (?:\(\d+\) )?(?=panicked at)",
)

_GTEST_PASSED = r"\[ RUN      \] \S+\n\[       OK \] .*"
_GTEST_CEREMONY = r"\[-{10}\].*|\[={10}\] Running .*|Running main\(\) from .*"
_CTEST_RESULT = r" *+\d+/\d+ Test +#\d+: "

CTEST = Layout(
    (Kind.PASSED, rf"{_CTEST_RESULT}.* Passed +[\d.]+ sec"),
    (Kind.SKIPPED, rf"{_CTEST_RESULT}.*\*(?:Skipped|Not Run \(Disabled\)) +[\d.]+ sec"),
    (
        Kind.FAILURE,
        r" *+\d+/\d+ (?P<head>Test) +(?P<head>#\d+: (?P<name>.+?)) \.++(?P<head>.*?) +[\d.]+ sec"
        + until(rf" +Start +\d+: |{_CTEST_RESULT}|\d+% tests passed|test \d+$"),
    ),
    (Kind.SUMMARY, r"(?P<keep>\d+% tests passed.*)"),
    # After a crash the list stays, since it names the signal.
    (Kind.MENTION, r"The following tests FAILED:(?:\n\t *+\d+ - (?P<name>.+?) \(Failed\).*)++(?!\n\t)"),
    (
        Kind.CEREMONY,
        r"Test project \S+|Internal ctest changing into .*|Total Test time \(real\).*"
        r"| +Start +\d+: .*(?=\n.|\n\n\d)|test \d+(?=\n +Start)|Errors while running CTest"
        r"|\d+: (?:Working Directory:|Test timeout computed) .*|UpdateCTestConfiguration .*"
        r"|(?:Done c|C)onstructing a list of tests|Updating test list for fixtures"
        r"|Added 0 tests to meet .*|Checking test dependency graph.*"
        r'|Looked in the following places:(?:\n\S++$)++|Use "--rerun-failed --output-on-failure" .*',
    ),
    cues=("% tests passed", "Test project "),
    signature=_CTEST_RESULT,
    failed=r"[1-9]\d* tests failed",
    noise=rf"^(?:{_GTEST_PASSED}|{_GTEST_CEREMONY})\n",
)

GOOGLETEST = Layout(
    (Kind.PASSED, _GTEST_PASSED),
    (
        Kind.FAILURE,
        r"\[ RUN      \] \S++"
        + until(r"\[ (?:RUN | FAILED|      OK| SKIPPED)")
        + r"\n++(?P<head>\[  FAILED  \] (?P<name>[^\s,]++).*?)(?: \(\d+ ms\))?",
    ),
    (
        Kind.SUMMARY,
        r"\[={10}\] (?P<keep>.* ran)\..*\n(?P<keep>\[  PASSED  \] \d+ tests?)\."
        r"(?:\n(?P<keep>\[  FAILED  \] \d+ tests?), listed below:)?",
    ),
    (Kind.MENTION, r"\[  FAILED  \] (?P<name>[^\s,]++)(?:, where .*)?"),
    (Kind.CEREMONY, rf"{_GTEST_CEREMONY}| ?\d+ FAILED TESTS?"),
    cues=("[ RUN      ]",),
    signature=r"\[ RUN      \] ",
    failed="FAILED",
)
