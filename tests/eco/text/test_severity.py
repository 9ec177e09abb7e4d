import pytest

from eco.text.severity import Severity, is_verdict, severity_of, suspects

LINES = {
    Severity.ERROR: [
        "a.c:3: error: expected ';'",
        "java.io.IOException: closed",
        "shutil.Error: same file",
        "npm ERR! code E404",
        "bash: foo: command not found",
        "Segmentation fault (core dumped)",
        "0 errors, 2 failed",
        "passed: 0 failed: 3",
        "step 9 loss=nan",
        "worker exited with code 137",
        "2026/01/02 [emerg] bind()",
        "check yaml...............Failed",
        "lint: failed",
        "AssertionError: expected FAILED, got PASSED",
        "3 failed, 2 passed in 0.3s",
    ],
    Severity.WARNING: [
        "a.c:3:5: warning: this cannot fail",
        "WARN low disk",
        "x.py:1: UserWarning: slow",
        "0 errors, 1 warning",
    ],
    Severity.ROUTINE: [
        "src/errors.py",
        "gcc -Werror -c error_log.c",
        "10 passed, 0 failed",
        "ok=3 failed=0 skipped=1",
        '{"error":null}',
        "exited with code 0",
        "Validating error handling: Passed",
        "Create cart fails without a token          | PASS |",
        "  Then the request is denied ... passed in 0.000s",
        "tests/test_a.py::test_it[error] PASSED      [ 12%]",
        "[       OK ] Parser.ThrowsOnBadInput: error (0 ms)",
    ],
}


@pytest.mark.parametrize(("line", "severity"), [(line, s) for s, lines in LINES.items() for line in lines])
def test_severity(line, severity):
    assert severity_of(line) is severity


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[error] /src/Cart.scala:9:5: not found: value total", True),
        ("a.ts(3,5): error TS2304: Cannot find name 'it'.", True),
        ("[warn]     .match(RuntimeException.class, handler)", False),
        ("2026-03-01 10:00:00,120 WARNING retrying after TimeoutError: no reply", False),
        ("[INFO] BUILD FAILURE", True),
        ("Validating the schema: Failed", True),
        ("check yaml...............Failed", True),
        ("  Then it is denied ... failed in 0.027s", True),
        ("see the error log for details", False),
    ],
)
def test_a_verdict_flags_a_failure_and_does_not_just_mention_one(line, expected):
    assert is_verdict(line) is expected


def test_every_severe_line_is_a_suspect():
    severe = LINES[Severity.ERROR] + LINES[Severity.WARNING]
    assert suspects([line for one in severe for line in ("İ calm", one)]) == list(
        range(1, 2 * len(severe), 2)
    )
