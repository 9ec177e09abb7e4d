"""Never worse in tokens: a cheap estimate, and a margin for its error.

The estimate is a linear model. Each byte is mapped to its class, and each class and each change from one
class to another has a weight:

    "Ran 12 tests\\n"  ->  "Aaa 00 aaaaa\\n"  ->  7 of "a", 2 of "0", one " 0", ...  ->  6 tokens
"""

import string
from collections import Counter
from functools import lru_cache

# Judgements, which the tests check against o200k_base on every recorded output.
_MARGIN = 0.1  # The share by which an estimate may be wrong.
_LEAST_SAVING = 8
_SURE_SAVING = 200
_PRINTABLE = bytes(range(32, 127))

_CLASSES = {
    "a": string.ascii_lowercase.encode(),
    "A": string.ascii_uppercase.encode(),
    "0": string.digits.encode(),
    " ": b" \t",
    "\n": b"\n",
    "-": b"-=_*#.",  # Rulers of these merge into few tokens.
    "c": bytes(range(0x80, 0xC0)),  # UTF-8 continuation bytes.
    "u": bytes(range(0xC0, 0x100)),
}
_CLASS_OF_BYTE = bytes(
    ord(next((name for name, members in _CLASSES.items() if byte in members), "!")) for byte in range(256)
)
# Tokens per character class and per change of class: a least-squares fit to o200k_base on command output.
# `python -m bench.fit_estimate` refits them.
_WEIGHTS = {
    b"a": 0.1, b"A": 0.36, b"0": 0.63, b" ": 0.05, b"!": 0.27, b"u": 0.31,
    b"a ": 0.55, b"a\n": 1.81, b"a-": 0.81, b"a!": 1.04, b"A0": 4.0, b"0a": 0.98,
    b" -": 1.29, b" 0": 1.56, b" !": 1.09, b"-0": 1.17, b"\n-": 2.0, b"\nu": 2.73,
}  # fmt: skip


@lru_cache(maxsize=8)  # One call measures the same few texts several times.
def estimate_tokens(text: str) -> int:
    classes = text.encode().translate(_CLASS_OF_BYTE)
    counts = (weight * classes.count(feature) for feature, weight in _WEIGHTS.items())
    return round(float(sum(counts)))


def is_cheaper(candidate: str, baseline: str) -> bool:
    """Tell whether `candidate` wins even if the estimate errs against it."""
    saving = estimate_tokens(baseline) - estimate_tokens(candidate)
    if saving >= max(_SURE_SAVING, 2 * _MARGIN * estimate_tokens(baseline)):
        return True
    return saving >= _doubt(candidate, baseline) + _LEAST_SAVING


def _doubt(candidate: str, baseline: str) -> float:
    """Return by how many tokens the estimated saving may be too high. Words in both texts add no error."""
    new, old = Counter(candidate.split()), Counter(baseline.split())
    added, removed = " ".join((new - old).elements()), list((old - new).elements())
    # Rulers and padding take far fewer tokens than their length suggests, and rare characters more.
    rulers = list(filter(_is_ruler, removed))
    padding = max(baseline.count(" " * 8) - candidate.count(" " * 8), 0)
    rare_bytes = len(added.encode().translate(None, _PRINTABLE))
    changed = estimate_tokens(" ".join([added, *removed]))
    return _MARGIN * changed + 0.8 * estimate_tokens(" ".join(rulers)) + 0.3 * padding + rare_bytes


def _is_ruler(word: str) -> bool:
    """Tell whether a word is a long run of a few characters, such as `=======` or `+--+---+`."""
    return len(word) > 8 and len(set(word)) <= 3 + len(word) // 16 and not word.isdigit()
