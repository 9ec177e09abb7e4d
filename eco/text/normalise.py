"""Terminal output as plain lines: no escape sequences, overwritten progress frames or CRLF."""

from collections.abc import Sequence

from eco.text.pattern import Pattern

_ESCAPE = Pattern(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78MD])")
_PROGRESS = Pattern(
    r"\d ?%|(?<![\d/])\d++/ ?\d++(?!/)|[\d ][kMG]?i?B/s|it/s|s/it|[⠀-⣿]|^\s*+[-\\|/]?\s*+$"
    r"|--:--:--|:\d\d:\d\d +\d+:\d\d:"
)
_TROUBLE = Pattern(r"(?i)\b(?:error|fail|fatal|warn|exception|nan\b)")
_FIGURES = Pattern(r"[^A-Za-z]+")
_DIFF_SIGNS = ("@@ -", "\n---\n> ")
_DIFF_MARKS = (" ", "+", "-", "<", ">")


def normalise(text: str, *, is_diff: bool = False) -> tuple[list[str], Sequence[int]]:
    """The lines, and for each its line number in `text`."""
    # A coloured diff has escapes at the start of its lines. Otherwise they are the files' own text.
    if "\x1b" in text and (not is_diff or "\n\x1b" in text):
        text = _ESCAPE.sub("", text)
    # In a diff, a carriage return may be the very change.
    exact = _DIFF_MARKS if "\r" in text and (is_diff or any(sign in text for sign in _DIFF_SIGNS)) else ()
    if "\r" in text and not exact:
        text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    if text.endswith("\n"):
        lines.pop()
    if "\r" not in text:
        return lines, range(1, len(lines) + 1)
    numbered = [
        (frame, number)
        for number, line in enumerate(lines, 1)
        for frame in ([line] if line.startswith(exact) else _lasting_frames(line.removesuffix("\r")))
    ]
    return [frame for frame, _ in numbered], [number for _, number in numbered]


def _lasting_frames(line: str) -> list[str]:
    """The last frame, any earlier one that was more than progress, and the first to tell of each trouble."""
    if "\r" not in line:
        return [line]
    *earlier, last = (frame.rstrip("\b") for frame in line.rstrip("\r ").split("\r"))
    troubled = bool(_TROUBLE.search(line))
    kept, told = [], set()
    for frame in earlier:
        if last.startswith(frame):
            continue
        if not _PROGRESS.search(frame):
            kept.append(frame)
        elif troubled and _TROUBLE.search(frame) and (words := _FIGURES.sub("", frame)) not in told:
            told.add(words)
            kept.append(frame)
    return [*kept, last]
