"""Why an Edit found nothing: the nearest text, so that the next try needs no further Read.

Three searches are tried in turn: the same text but for whitespace, the place that most of its lines vote
for, and the line most like its longest. For `retrun x` in a file with `return x`, the answer is:

    old_string was not found. The nearest text is line 7:
    return x
"""

import re
from bisect import bisect_right
from collections import Counter
from difflib import get_close_matches
from heapq import nlargest
from itertools import accumulate, islice

from eco.text import both_ends, readable
from tools.user_files.line_ends import LF

WHITESPACE = b" \t\r\n\f\v"
# These are judgements that keep a failed Edit short and quick.
QUOTED_CHARACTERS = 1500
COMPARED_BYTES = 200
SEARCHED_LINES = 100_000
COMPARED_WORDS = 10
COMPARED_LINES = 20


def explain_missing(text: bytes, old: bytes) -> str:
    """Returns the error for an `old` that is not in `text`. Both have LF line ends."""
    lines = text.split(LF)
    if span := _same_but_for_whitespace(text, old):
        lead = "old_string was not found. It differs only in whitespace from"
    elif span := _most_alike(lines, old.strip(LF).split(LF)):
        lead = "old_string was not found. The nearest text is"
    else:
        return "old_string was not found, nor anything like it. Read the file again."
    quote = both_ends(readable(LF.join(lines[span.start : span.stop])), "[...]", QUOTED_CHARACTERS)
    if "\ufffd" in quote:
        lead = f"\ufffd stands for bytes that are not UTF-8 and matches nothing: edit around it. {lead}"
    where = f"line {span.stop}" if len(span) == 1 else f"lines {span.start + 1}-{span.stop}"
    return f"{lead} {where}:\n{quote}"


def _same_but_for_whitespace(text: bytes, old: bytes) -> range | None:
    """Returns the lines where the two match once all whitespace is taken out."""
    wanted = old.translate(None, WHITESPACE)
    start = text.translate(None, WHITESPACE).find(wanted)
    if start < 0 or not wanted:
        return None
    bare_lines = text.translate(None, WHITESPACE.replace(LF, b"")).split(LF)
    line_ends = list(accumulate(map(len, bare_lines)))
    first = bisect_right(line_ends, start)
    last = bisect_right(line_ends, start + len(wanted) - 1)
    return range(first, last + 1)


def _most_alike(lines: list[bytes], wanted: list[bytes]) -> range | None:
    """Each line that the two share votes for where `wanted` would start."""
    places = {line.strip(): at for at, line in enumerate(wanted) if re.search(rb"\w", line)}
    votes = Counter(at - places[line] for at, line in enumerate(map(bytes.strip, lines)) if line in places)
    if votes:
        start = votes.most_common(1)[0][0]
    else:
        longest = max(wanted, key=len)
        if (similar := _similar_line(lines, longest)) is None:
            return None
        start = similar - wanted.index(longest)
    return range(max(start, 0), min(start + len(wanted), len(lines)))


def _similar_line(lines: list[bytes], wanted: bytes) -> int | None:
    """difflib is slow, so it only sees the lines that share the most words."""
    wanted = wanted.strip()[:COMPARED_BYTES]
    words = re.findall(rb"\w+", wanted)[:COMPARED_WORDS]

    def count_shared_words(line: bytes) -> int:
        return sum(word in line for word in words)

    likely = nlargest(COMPARED_LINES, islice(lines, SEARCHED_LINES), key=count_shared_words)
    by_start = {line.strip()[:COMPARED_BYTES]: line for line in likely}
    close = get_close_matches(wanted, by_start, n=1)
    return lines.index(by_start[close[0]]) if close and wanted else None
