"""A failure that is too long to show is cut by what its lines say, never blindly in the middle."""

import pytest

from bench.cases import show

WORDS = ["cart", "order", "invoice", "refund", "coupon", "ledger", "parcel", "tariff", "wallet", "review"]


def name(number):
    return "_".join(WORDS[int(digit)] for digit in f"{number:03}")


def two_type_checkers(count):
    detail = "has a type that is not the one which the overload of this function declares for it"
    mypy = [f"src/{name(n)}.py:{n}: error: Argument {name(n * 7)} {detail}  [arg-type]" for n in range(count)]
    tsc = [f"ui/{name(n)}.ts({n},3): error TS2345: Property {name(n * 3)} {detail}." for n in range(count)]
    totals = [f"Found {count} errors in {count} files (checked 900 source files)", f"Found {count} errors."]
    return "\n".join([*mypy, totals[0], *tsc, totals[1], ""]), totals


@pytest.mark.parametrize("count", [90, 110, 130, 150, 400])
def test_two_tools_each_keep_their_total_and_some_errors(count):
    output, totals = two_type_checkers(count)
    content = show("make check", output, exit_code=2).content
    assert "middle omitted" not in content
    assert all(total in content for total in totals)
    assert "[arg-type]" in content
    assert "TS2345" in content


@pytest.mark.parametrize("failures", [60, 100, 140])
def test_failures_after_a_very_long_line_of_progress(failures):
    blocks = [
        f"___ test_{name(n)} ___\n>       assert {name(n)}(rows)\n"
        f"E       {name(n).title()}Error: {' '.join(name(n * k) for k in range(2, 12))}\n"
        f"tests/test_{name(n)}.py:{n}: {name(n).title()}Error"
        for n in range(failures)
    ]
    total = f"{failures} failed, 40000 passed in 61.37s"
    output = "\n".join(["." * 40_000, "=== FAILURES ===", *blocks, f"=== {total} ===", ""])
    content = show("pytest -q", output, exit_code=1).content
    assert "middle omitted" not in content
    assert total in content
    assert "Error: " in content


def diff_of(files):
    changes = [f"{sign}total = {name(k)}(rows, {sign}{k})" for k in range(20) for sign in "-+"]
    return [
        line
        for n in files
        for line in (f"--- a/{name(n)}", f"+++ b/{name(n)}", "@@ -1,20 +1,20 @@", *changes)
    ]


def test_a_failure_between_two_long_diffs_is_shown():
    lines = [*diff_of(range(20)), "error: the schema is out of date", *diff_of(range(20, 40)), ""]
    content = show("git diff; ./migrate; git diff", "\n".join(lines), exit_code=1).content
    assert "error: the schema is out of date" in content


def test_a_long_diff_alone_keeps_both_its_ends_exact():
    diff = "\n".join([*diff_of(range(40)), ""])
    assert show("diff -ru a b", diff, exit_code=1).content.startswith(diff[:14_000])
