"""What a pipeline must have printed, where that follows from its words and the files that it reads."""

import glob
import io
import os
from collections.abc import Sequence
from pathlib import Path

from eco.command.arguments import arguments_of
from eco.command.parse import Part
from eco.command.searches import by_xargs
from eco.text.pattern import Pattern

_MOST_FILES = 20
_MOST_FILE_BYTES = 1 << 20
_COUNT = Pattern(r"-n ?(\+?\d+)|-(\d+)|--lines[= ](\+?\d+)")  # head -n 20, head -20, tail -n +20
_RANGE = Pattern(r"(\d+)(?:,(\d+))?p")  # sed -n 10,20p
_DEFAULT_COUNT = "10"


def known_output(pipeline: Sequence[Part], cwd: Path) -> bytes:
    """Empty if it cannot be told. The files may have changed since, so this is only text to look for."""
    first = pipeline[0]
    if first.runs("echo") and len(pipeline) == 1:
        return " ".join(first.argv[1:]).encode() + b"\n"
    arguments = arguments_of(first)
    files = arguments.operands[1:] if arguments.tool == "sed" else arguments.operands
    files += (redirect.target.text for redirect in first.redirects if not redirect.writes)
    lines = [line for file in files for path in _matching(file, cwd) for line in _lines_of(path)]
    for part in pipeline:
        if numbers_lines(part):
            lines = [b"%6d\t%s" % (number, line) for number, line in enumerate(lines, 1)]
        elif part.program != "cat":
            lines = [line for window in _windows(part) for line in lines[window]]
    return b"".join(lines)


def most_lines(pipeline: Sequence[Part]) -> int | None:
    """How many lines it prints at most, if its last stage says."""
    last = pipeline[-1]
    if last.looped:
        return None
    if last.runs("echo") or last.runs("printf"):
        text = " ".join(last.argv)
        return 1 + text.count("\n") + text.count("\\n")
    # It would print so many for each of several files.
    if last.substituted or by_xargs(last) or not all(word.literal for word in last.words):
        return None
    arguments, windows = arguments_of(last), _windows(last)
    if not windows or len(arguments.operands) > (2 if arguments.tool == "sed" else 1):
        return None
    if (start := int(windows[0].start)) < 0:
        return -start
    return None if windows[0].stop is None else sum(int(one.stop - one.start) for one in windows)


def numbers_lines(part: Part) -> bool:
    return part.runs("nl") or (part.runs("cat") and arguments_of(part).has("-n", "-b", "--number"))


def _windows(part: Part) -> list[slice]:
    """The lines that `head`, `tail` or `sed -n` passes on. Empty if it cannot be told."""
    arguments = arguments_of(part)
    if arguments.tool == "sed" and arguments.has("-n") and arguments.operands:
        ranges = [_RANGE.fullmatch(piece.strip()) for piece in arguments.operands[0].split(";")]
        windows = [slice(int(found[1]) - 1, int(found[2] or found[1])) for found in ranges if found]
        return windows if all(ranges) else []
    found = _COUNT.match(" ".join(part.argv[1:]))
    if arguments.tool not in ("head", "tail") or (arguments.options and not found):
        return []
    count = next(filter(None, found.groups())) if found else _DEFAULT_COUNT
    if arguments.tool == "head":
        return [slice(0, int(count))]
    return [slice(int(count) - 1 if count.startswith("+") else -int(count), None)]


def _matching(word: str, cwd: Path) -> list[Path]:
    """Empty for a pattern that would take long to expand or read."""
    if "*" not in word or "*" in os.path.dirname(word):
        return [cwd / word]
    names = sorted(glob.glob(word, root_dir=cwd))
    return [cwd / name for name in names] if len(names) <= _MOST_FILES else []


def _lines_of(path: Path) -> list[bytes]:
    try:
        if os.path.isfile(path) and path.stat().st_size <= _MOST_FILE_BYTES:
            return io.BytesIO(path.read_bytes()).readlines()
    except OSError:
        pass
    return []
