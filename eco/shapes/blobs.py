"""Lines too long to read, such as minified code and base64."""

from collections.abc import Sequence

from eco.marks import Gap, Text, concatenated

LONG_LINE = 1000

# In characters. All are judgements: enough to tell what a line is, and no more.
_START = 160
_END = 60
_AROUND = 120
_WORTH_A_MARK = 50
_MOST_PLACES = 4


def fold_line(line: str, words: Sequence[str] = ()) -> Text:
    """Return a long line's two ends, and the text around the first places where it holds one of `words`."""
    if len(line) <= LONG_LINE:
        return line
    spans = [(max(at - _AROUND, 0), at + _AROUND) for at in _places(line.lower(), words)]
    pieces: list[Text] = [line[:_START]]
    done = _START
    for start, end in [*spans, (len(line) - _END, len(line))]:
        if start - done > _END:
            pieces.append(Gap(start - done, "character"))
            done = start
        pieces.append(line[done:end])
        done = max(done, end)
    return concatenated(pieces)


def clipped(text: Text, limit: int) -> Text:
    """Return a long line's two ends, in about `limit` characters. A line with a mark in it stays whole."""
    if not isinstance(text, str) or len(text) <= limit + _WORTH_A_MARK:
        return text
    head = limit * 2 // 3
    return text[:head], Gap(len(text) - limit, "character"), text[head - limit :]


def _places(text: str, words: Sequence[str]) -> list[int]:
    """Return where the words stand, those of the longest first: they are least likely there by chance."""
    places: list[int] = []
    for word in sorted(words, key=len, reverse=True):
        at = text.find(word)
        while at >= 0 and len(places) < _MOST_PLACES:
            places.append(at)
            at = text.find(word, at + _AROUND)
    return sorted(places)
