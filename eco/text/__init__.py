"""Output bytes as text that is safe to show, and the limits on its size."""

MAX_SHOWN_CHARACTERS = 30_000
MAX_FILTERED_BYTES = 10 << 20
SMALL_CHARACTERS = 120
"""Shorter output is left alone."""
_END_BYTES = 128 << 10


def readable(data: bytes) -> str:
    """Return the bytes as text, with U+FFFD for NUL and for invalid UTF-8."""
    return data.decode(errors="replace").replace("\0", "\ufffd")


def readable_ends(data: bytes) -> str:
    """Do the same, but of long output decode only its ends, each longer than can be shown."""
    if len(data) <= 2 * _END_BYTES:
        return readable(data)
    return readable(data[:_END_BYTES] + b"\n[...]\n" + data[-_END_BYTES:])


def trimmed(text: str) -> str:
    """Return the text without leading blank lines or trailing space. Its first line keeps its indentation."""
    text = text.rstrip()
    first_word = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first_word) + 1 :]


def both_ends(text: str, mark: str, limit: int = MAX_SHOWN_CHARACTERS) -> str:
    """Return at most `limit` characters, with `mark` for the middle. It cuts at line ends that are near."""
    if len(text) <= limit:
        return text
    half = (limit - len(mark) - 2) // 2
    head, tail = text[:half], text[len(text) - half :]
    if (end := head.rfind("\n", half // 2)) >= 0:
        head = head[:end]
    if (start := tail.find("\n", 0, half // 2)) >= 0:
        tail = tail[start + 1 :]
    return f"{head}\n{mark}\n{tail}"


def counted(count: int, noun: str) -> str:
    """Return "1 entry" or "2 entries"."""
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{count} {noun[:-1]}ies"
    return f"{count} {noun}s"
