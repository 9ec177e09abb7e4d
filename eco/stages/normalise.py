"""Turns bytes into lines: without colour, overwritten progress frames or CRLF, unless they are a file's."""

from bisect import bisect_right
from collections.abc import Sequence

from eco.budget import Budget
from eco.command.intent import Intent, quotes_escapes
from eco.command.known_output import numbers_lines
from eco.command.reads import files_read
from eco.filters.logs.openings import is_mostly_records
from eco.lines import KeptLines
from eco.recogniser import MAX_PARSED_CHARACTERS, Output, Recogniser
from eco.similarity.alike import patterns_of
from eco.stages.draft import Draft
from eco.stages.split import Share
from eco.text import readable
from eco.text.long_text import LongText
from eco.text.normalise import normalise as without_terminal_codes
from eco.text.pattern import Pattern

# Judgements: enough to tell a log from anything else.
_SAMPLED_LINES = 60
_SAMPLED_BYTES = 8000
_MOST_DISTINCT_SHARE = 0.95
_NUMBER_PADDING = Pattern(r"(?m)^ {1,5}(?=\d+\t)")  # The spaces in "    12\tcode"


def normalise(share: Share, first_source: int, budget: Budget, recognisers: Sequence[Recogniser]) -> Draft:
    """Return the first draft of a share, with its lines numbered from `first_source`."""
    data = share.stdout + share.stderr
    texts: Sequence[str]
    if share.intent is Intent.READ:
        texts, name = _lines_of_read(data, share)
        numbers: Sequence[int] = range(1, len(texts) + 1)
    else:
        texts, numbers = _lines_of_tool(data, share)
        name = "noise-strip"
    first_stderr_source = None
    if share.stderr:
        first_stderr_source = first_source + bisect_right(numbers, share.stdout.count(b"\n"))
    printed = KeptLines(texts, first_source)
    output = Output(texts, share.command, share.exit_code, share.intent, budget)
    return Draft(printed, printed, output, recognisers, numbers, first_stderr_source, name)


def _lines_of_read(data: bytes, share: Share) -> tuple[list[str], str]:
    """Return the exact lines, less the padding of line numbers, and a name if they had any."""
    exact = readable(data).removesuffix("\n")
    # Numbers in a plain read of a file are the file's own text.
    is_numbered = any(map(numbers_lines, share.command.parts)) or not any(files_read(share.command))
    text = _NUMBER_PADDING.sub("", exact) if is_numbered else exact
    return text.split("\n"), "" if text == exact else "line-numbers"


def _lines_of_tool(data: bytes, share: Share) -> tuple[Sequence[str], Sequence[int]]:
    """Return the lines, and for each its number in `data`. Of megabytes, few will ever be decoded."""
    is_very_long = share.intent is Intent.OTHER and len(data) > MAX_PARSED_CHARACTERS
    # The log filter counts every record, so it needs them all.
    if is_very_long and (share.exit_code or not _may_fold_as_log(data)):
        long_text = LongText(data)
        return long_text, range(1, len(long_text) + 1)
    is_diff = share.intent is Intent.DIFF
    return without_terminal_codes(readable(data), is_diff=is_diff, keep_escapes=quotes_escapes(share.command))


def _may_fold_as_log(data: bytes) -> bool:
    """Tell, by lines from all over it, whether the data is a log in which some records say the same."""
    sample = []
    for start in range(0, len(data), len(data) // _SAMPLED_LINES):
        whole_lines = data[start : start + _SAMPLED_BYTES].split(b"\n")[1:]
        sample += without_terminal_codes(readable(whole_lines[0]))[0] if whole_lines else []
    return is_mostly_records(sample) and len(set(patterns_of(sample))) <= _MOST_DISTINCT_SHARE * len(sample)
