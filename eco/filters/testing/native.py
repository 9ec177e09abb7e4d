"""cargo test, CTest and GoogleTest."""

from eco.filters.testing.layout import Kind, RunnerLayout, until
from eco.filters.testing.passing_lines import PASSING_LINE

_CARGO_FAILURE = r"(?<!^successes:\n\n)(?P<head>---- (?P<name>.+) stdout ----)"
_BACKTRACE_ADVICE = r"note: run with `RUST_BACKTRACE=1`.*"
# The test's name in `thread 'cart::adds' (71) panicked at`, which the heading already gives
_THREAD_NAME = r"(?<=^thread )'\w++::[\w:]++' (?:\(\d+\) )?(?=panicked at)"

# test cart::adds ... ok
# test cart::rounds ... FAILED
# ---- cart::rounds stdout ----
# thread 'cart::rounds' panicked at src/cart.rs:9:5:
# failures:
#     cart::rounds
# test result: FAILED. 1 passed; 1 failed; 0 ignored
CARGO = RunnerLayout(
    (Kind.PASSED, r"test (?:(?P<suite>\S+)::)?(?P<function>.+) \.\.\. ok"),
    (Kind.SKIPPED, r"test .+ \.\.\. ignored.*"),
    (Kind.FALLBACK, r"test result: ok\. 0 passed; 0 failed; 0 ignored; 0 measured; .*"),
    (Kind.MENTION, r"test (?P<name>.+?)(?: - should panic)? \.\.\. FAILED", r"(?P<name>\S+) --- FAILED"),
    (Kind.FAILURE, _CARGO_FAILURE + until(r"---- .+ stdout ----$|failures:$|test result: ")),
    (Kind.LEAVE, r"successes:" + until(r"failures:$|test result: ")),
    (Kind.CEREMONY, r"running \d+ tests?", r"failures:(?=\n\n)", _BACKTRACE_ADVICE),
    (Kind.CEREMONY, r"[.iF]++ \d+/\d+", r"[.iF]++(?=\n(?:test result|failures):)"),
    (Kind.MENTION, r"failures:(?:\n    (?P<name>.++))++"),
    (Kind.SUMMARY, r"(?P<keep>test result: .*)"),
    (Kind.CEREMONY, r" ++Running (?:unittests )?\S+ \(\S+\)", r" ++Doc-tests \S+"),
    (Kind.CEREMONY, r" ++Finished .*target\(s\) in .*", r"error: 1 target failed:\n.*"),
    cues=("test result: ", " ... ok"),
    signature=r"test result: (?:ok|FAILED)\. \d|running \d+ tests?$",
    failed="FAILED",
    noise=(rf"^{_BACKTRACE_ADVICE}\n", _THREAD_NAME),
)

_GTEST_PASSED = r"\[ RUN      \] \S+\n\[       OK \] .*"
_GTEST_CEREMONY = r"\[-{10}\].*|\[={10}\] Running .*|Running main\(\) from .*"
_GTEST_FAILURE = (
    r"\[ RUN      \] \S++"
    + until(r"\[ (?:RUN | FAILED|      OK| SKIPPED)")
    + r"\n++(?P<head>\[  FAILED  \] (?P<name>[^\s,]++).*?)(?: \(\d+ ms\))?"
)
_GTEST_SUMMARY = (
    r"\[={10}\] (?P<keep>.* ran)\..*"
    r"\n(?P<keep>\[  PASSED  \] \d+ tests?)\."
    r"(?:\n(?P<keep>\[  FAILED  \] \d+ tests?), listed below:)?"
)

# [ RUN      ] Cart.Rounds
# cart_test.cc:9: Failure
# [  FAILED  ] Cart.Rounds (0 ms)
# [==========] 2 tests from 1 test suite ran. (0 ms total)
# [  PASSED  ] 1 test.
# [  FAILED  ] 1 test, listed below:
GOOGLETEST = RunnerLayout(
    (Kind.PASSED, _GTEST_PASSED),
    (Kind.FAILURE, _GTEST_FAILURE),
    (Kind.SUMMARY, _GTEST_SUMMARY),
    (Kind.MENTION, r"\[  FAILED  \] (?P<name>[^\s,]++)(?:, where .*)?"),
    (Kind.CEREMONY, _GTEST_CEREMONY, r" ?\d+ FAILED TESTS?"),
    cues=("[ RUN      ]",),
    signature=r"\[ RUN      \] ",
    failed="FAILED",
)

_CTEST_RESULT = r" *+\d+/\d+ Test +#\d+: "
# 1/24 Test  #1: ringbuf ..........***Failed    0.00 sec
_CTEST_FAILURE = r" *+\d+/\d+ (?P<head>Test) +(?P<head>#\d+: (?P<name>.+?)) \.++(?P<head>.*?) +[\d.]+ sec"

#     Start 1: cart
# 1/2 Test #1: cart ..........***Failed    0.01 sec
# cart_test.c:9: expected 20
# 50% tests passed, 1 tests failed out of 2
# The following tests FAILED:
#       1 - cart (Failed)
CTEST = RunnerLayout(
    (Kind.PASSED, rf"{_CTEST_RESULT}(?P<function>\S*+).* Passed +[\d.]+ sec"),
    (Kind.SKIPPED, rf"{_CTEST_RESULT}.*\*(?:Skipped|Not Run \(Disabled\)) +[\d.]+ sec"),
    (Kind.FAILURE, _CTEST_FAILURE + until(rf" +Start +\d+: |{_CTEST_RESULT}|\d+% tests passed|test \d+$")),
    (Kind.SUMMARY, r"(?P<keep>\d+% tests passed.*)"),
    # After a crash the list stays, since it names the signal.
    (Kind.MENTION, r"The following tests FAILED:(?:\n\t *+\d+ - (?P<name>.+?) \(Failed\).*)++(?!\n\t)"),
    (Kind.CEREMONY, r"Test project \S+", r"Internal ctest changing into .*", r"Total Test time \(real\).*"),
    (Kind.CEREMONY, r" +Start +\d+: .*(?=\n.|\n\n\d)", "Errors while running CTest"),
    (Kind.CEREMONY, r"Looked in the following places:(?:\n\S++$)++", r'Use "--rerun-failed .*'),
    cues=("% tests passed", "Test project "),
    signature=_CTEST_RESULT,
    failed=r"[1-9]\d* tests failed",
    noise=(rf"^(?:{_GTEST_PASSED}|{_GTEST_CEREMONY}|{PASSING_LINE}|-{{9,}})\n",),
)
