"""Terminal output as plain lines: no escape sequences, overwritten progress frames or CRLF."""

from collections.abc import Sequence

from eco.pattern import Pattern

_ESCAPE = Pattern(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78MD])")
_PROGRESS = Pattern(r"\d ?%|\d/ ?\d|[\d ][kMG]?i?B/s|it/s|s/it|[⠀-⣿]|^\s*[-\\|/]?\s*$")
_TROUBLE = Pattern(r"(?i)\b(?:error|fail|fatal|warn|exception|nan\b)")


def normalise(text: str) -> tuple[list[str], Sequence[int]]:
    """The lines, and for each its line number in `text`."""
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    # In a diff, a carriage return may be the very change.
    has_frames = "\r" in text and "\n@@ -" not in text
    lines = (text.replace("\r\n", "\n") if has_frames else text).removesuffix("\n").split("\n")
    if not has_frames:
        return lines, range(1, len(lines) + 1)
    numbered = [(frame, number) for number, line in enumerate(lines, 1) for frame in _lasting_frames(line)]
    return [frame for frame, _ in numbered], [number for _, number in numbered]


def _lasting_frames(line: str) -> list[str]:
    """The last frame, and any earlier one that was more than progress."""
    if "\r" not in line:
        return [line]
    *earlier, last = line.rstrip("\r ").split("\r")
    kept = [frame for frame in earlier if not _PROGRESS.search(frame)]
    if _TROUBLE.search(line):
        troubled = next((frame for frame in earlier if _TROUBLE.search(frame)), None)
        kept = [frame for frame in earlier if frame is troubled or not _PROGRESS.search(frame)]
    return [*kept, last]
