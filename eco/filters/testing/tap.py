"""The Test Anything Protocol, as `node --test`, tape and Mocha print it."""

from eco.filters.testing.javascript import NODE_COUNTS, NODE_FAILED
from eco.filters.testing.layout import Kind, RunnerLayout

# What may follow a result: YAML from `---` to `...`, indented text, or `#` comments
_YAML = r"\n(?P=pad)  ---(?P<body>(?:\n(?!(?P=pad)  \.\.\.$)(?:(?P=pad)  .*+)?$)*+)(?:\n(?P=pad)  \.\.\.)?"
_INDENTED = r"(?P<body>\n(?P=pad)  \S.*+(?:\n(?P=pad)  .*+)*+)"
_COMMENTS = r"(?P<body>(?:\n *+#(?! Subtest| tests \d)(?: .*+)?$)*+)"
_NOT_OK = r"(?P<pad> *+)(?P<head>not ok \d+(?: -)?(?P<name>.*+))"
# The start of the report, or the end of the result before
_AFTER_RESULT = r"(?<=\ATAP version 13\n|\nok \d+ [^-].*\n|\n  \.\.\.\n)"
_ROUTINE_FIELDS = (
    r"^ *+(?:duration_ms: .*|type: 'test'|failureType: 'testCodeFailure'"
    r"|code: 'ERR_(?:ASSERTION|TEST_FAILURE)'|stack: \|-)\n"
)

# ok 1 - adds a line
# not ok 2 - rounds the tax
#   ---
#   error: 19 !== 20
#   ...
# 1..2
# # tests 2
TAP = RunnerLayout(
    (Kind.SUMMARY, NODE_COUNTS),
    (Kind.SKIPPED, rf"(?P<pad> *+)(?P<keep>(?:not )?ok \d+ .*# (?i:skip|todo).*)(?:{_YAML})?"),
    (Kind.PASSED, rf"(?P<pad> *+)ok \d+(?: .*)?(?:{_YAML})?"),
    # A suite whose own tests have told of their failures
    (Kind.FALLBACK, rf"(?P<pad> *+)not ok .*+(?=(?:\n.*){{1,5}} failureType: 'subtestsFailed'){_YAML}"),
    (Kind.FAILURE, f"{_NOT_OK}(?:{_YAML}|{_INDENTED}|{_COMMENTS})"),
    (
        Kind.CEREMONY,
        r"TAP version \d+",
        r" *+# Subtest: .*",
        r" ++1\.\.\d+",
        r"1\.\.\d+(?=\n# tests)",
        "# ok",
    ),
    (Kind.TITLE, rf"{_AFTER_RESULT}(?P<head># (?P<name>.++))(?=\n(?:not )?ok )"),  # tape's `# adds a line`
    cues=("TAP version 1", "\nok 1", "not ok ", "\n# tests "),
    signature=r"TAP version 1\d$|1\.\.\d+$",
    failed=NODE_FAILED,
    noise=(_ROUTINE_FIELDS,),
)
