"""eco's marks and stubs, as the Bash tool's description explains them to a model."""

MIDDLE_OMITTED = "[... middle omitted ...]"
STDERR_LABEL = "[stderr]"

MARKS_EXPLAINED = (
    "Output is compressed, so skip `| tail` and quiet flags. Marks: `[×N]` repeats; `[+N ...]` left out; "
    "`under DIR` prefixes the indented paths; a bare file name is the path given earlier; "
    "`[eco: N lines as in X]`: the N lines that follow the line above in X; ask again at once to get them. "
    "`[eco: old result masked]`: you saw it, then it was dropped; `[adaptive: ...]` cut harder as context "
    "fills. Need more? Do not rerun: grep or read the raw text at `[full output: PATH]`, or run "
    "`[see remaining: ...]`."
)
