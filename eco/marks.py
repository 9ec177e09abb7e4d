"""What a model is told about eco's marks and stubs, once, in the Bash tool's description."""

MARKS_EXPLAINED = """Output is compressed, so skip `| tail` and quiet flags. Marks: `[×N]` repeats; `*`, \
`{a|b}`, `{1..9}` vary in a log line; `[+N ...]` left out; `under DIR` prefixes the indented paths; a bare \
file name is the path given earlier; `[eco: N lines as in X]` goes on as X did after the line above it, and \
asking again gives the text; `[eco: ... masked]` replaces an old result that you saw; `[adaptive: ...]` cut \
harder as context fills. Need more? Do not rerun: grep or read the raw text at `[full output: PATH]`, or run \
`[see remaining: ...]`."""
