"""RSpec and Minitest, Rails' reporter included."""

from eco.filters.testing.layout import Kind, RunnerLayout, until

# In the documentation format a passing example is bare text, known only by what follows the tree.
_TREE = r"(?<=\A|\A\n|\n\n)\S.*+(?:\n(?:  )++\S.*+|\n\n\S.*+(?=\n  \S))++"

# `Pending: (...)`, and below it `  1) Cart adds a line` with the reason and the place
_PENDING = r"(?P<keep>Pending:) \(Failures listed here.*(?:\n++(?:(?P<keep>  \d+\) .*+)| .*+))*+"

# Failures:
#   1) Cart rounds the tax
#      Failure/Error: expect(total).to eq(20)
# 2 examples, 1 failure
# rspec ./spec/cart_spec.rb:9 # Cart rounds the tax
RSPEC = RunnerLayout(
    (Kind.SKIPPED, _PENDING),
    (Kind.FAILURE, r"  (?P<head>\d+\) (?P<name>.++))" + until(r"  \d+\) |Finished in |Failures:$")),
    (Kind.SUMMARY, r"(?:Finished in .*\n)?(?P<keep>\d+ examples?, \d+ failures?.*)"),
    (Kind.MENTION, r"rspec \S+ # (?P<name>.++)"),
    (Kind.CEREMONY, r"[.F*]++(?=\n\n)", "Failures:", "Failed examples:"),
    (Kind.PASSED, rf"{_TREE}(?=\n\n(?:Pending: |Failures:|Finished in ))"),
    (Kind.LEAVE, _TREE),
    cues=(" examples, ", " example, ", "Failure/Error:"),
    signature=r"\d+ examples?, \d+ failures?|Failures:\n\n  1\) ",
    failed=r"[1-9]\d* (?:failure|error)",
    noise=(r"^ *+\(compared using ==\)\n", r":in [`']block (?:\(\d+ levels\) )?in <top \(required\)>'"),
)

# `  1) Failure:`, then `CartTest#test_adds [test/cart_test.rb:9]:`
_FAILURE = r" *+(?:\d+\) )?(?P<head>(?:Failure|Error):)\n(?P<head>(?P<name>[^#\n]++#.+?)(?: \[.*\])?:)"
_NEXT = (
    r" *+(?:\d+\) )?(?:Failure|Error|Skipped):$"
    r"|\d+ (?:runs|tests), |Finished in |(?:bin/)?rails test \S+:\d"
)

# CartTest#test_adds = 0.00 s = .
#   1) Failure:
# CartTest#test_rounds [test/cart_test.rb:9]:
# Expected: 20
# 2 runs, 2 assertions, 1 failures, 0 errors, 0 skips
MINITEST = RunnerLayout(
    (Kind.FAILURE, _FAILURE + until(_NEXT)),
    (Kind.SKIPPED, r" *+\d+\) (?P<keep>Skipped:\n.++)" + until(_NEXT)),
    (Kind.PASSED, r"(?P<suite>\S+)#(?P<function>.+) = [\d.]+ s = \.", r"\S+#.+ = [\d.]+ s = S"),
    (Kind.MENTION, r"(?P<name>\S+#.+) = [\d.]+ s = [EF]"),
    (Kind.SUMMARY, r"(?P<keep>\d+ (?:runs|tests), \d+ assertions, .*)"),
    (Kind.CEREMONY, "# Running:", r"[.EFS]++(?=\n\n)", r"Finished in [\d.]+s, .*", "You have skipped .*"),
    cues=(" assertions, ",),
    signature=r"\d+ (?:runs|tests), \d+ assertions, ",
    failed=r"[1-9]\d* (?:failures|errors)",
)
