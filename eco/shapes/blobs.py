"""Lines too long to read, such as minified code and base64."""

from collections.abc import Sequence

LONG_LINE = 1000

_START, _END, _AROUND = 160, 60, 120
_MOST_PLACES = 4


def fold_line(line: str, words: Sequence[str] = ()) -> str:
    """A long line's two ends, and the text around the first places where it holds one of `words`."""
    if len(line) <= LONG_LINE:
        return line
    spans = [(max(at - _AROUND, 0), at + _AROUND) for at in _places(line.lower(), words)]
    pieces, done = [line[:_START]], _START
    for start, end in [*spans, (len(line) - _END, len(line))]:
        if start - done > _END:
            pieces.append(f"[+{start - done} characters]")
            done = start
        pieces.append(line[done:end])
        done = max(done, end)
    return "".join(pieces)


def _places(text: str, words: Sequence[str]) -> list[int]:
    """The longest words first, as they are the least likely to be there by chance."""
    places: list[int] = []
    for word in sorted(words, key=len, reverse=True):
        at = text.find(word)
        while at >= 0 and len(places) < _MOST_PLACES:
            places.append(at)
            at = text.find(word, at + _AROUND)
    return sorted(places)
