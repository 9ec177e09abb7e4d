"""What a pipeline must have printed, where that follows from its words and the files that it reads."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from eco.command.arguments import Arguments, arguments_of
from eco.command.parse import Part
from eco.command.searches import by_xargs
from eco.text import readable
from eco.text.pattern import Pattern

_MOST_FILE_BYTES = 1 << 20
_COUNT = Pattern(r"-n ?(\+?\d+)|-(\d+)|--lines[= ](\+?\d+)")  # head -n 20, head -20, tail -n +20
_RANGE = Pattern(r"(\d+)(?:,(\d+))?p")  # sed -n 10,20p
_DEFAULT_COUNT = "10"


def known_output(pipeline: Sequence[Part], cwd: Path) -> str:
    """Empty if it cannot be told. The files may have changed since, so this is only text to look for."""
    first = pipeline[0]
    if first.runs("echo") and len(pipeline) == 1:
        return " ".join(first.argv[1:]) + "\n"
    arguments = arguments_of(first)
    files = arguments.operands[1:] if arguments.tool == "sed" else arguments.operands
    lines = [line for file in files for line in _lines_of(cwd / file)]
    for part in pipeline:
        if numbers_lines(part):
            lines = [f"{number:6}\t{line}" for number, line in enumerate(lines, 1)]
        elif part.program != "cat":
            lines = lines[_window(part) or slice(0)]
    return "".join(lines)


def most_lines(pipeline: Sequence[Part]) -> int | None:
    """How many lines it prints at most, if its last stage says."""
    last = pipeline[-1]
    if last.runs("echo") or last.runs("printf"):
        text = " ".join(last.argv)
        return 1 + text.count("\n") + text.count("\\n")
    # It would print so many for each of several files.
    if last.substituted or by_xargs(last) or not all(word.literal for word in last.words):
        return None
    arguments, window = arguments_of(last), _window(last)
    if not window or len(arguments.operands) > (2 if arguments.tool == "sed" else 1):
        return None
    start, stop = int(window.start), window.stop
    return -start if start < 0 else None if stop is None else int(stop) - start


def numbers_lines(part: Part) -> bool:
    return part.runs("nl") or (part.runs("cat") and arguments_of(part).has("-n", "-b", "--number"))


def _window(part: Part) -> "slice[int, int | None, None] | None":
    """The lines that `head`, `tail` or `sed -n` passes on."""
    arguments = arguments_of(part)
    if arguments.tool == "sed":
        return _range_of(arguments)
    if arguments.tool not in ("head", "tail"):
        return None
    found = _COUNT.match(" ".join(part.argv[1:]))
    if arguments.options and not found:
        return None
    count = next(filter(None, found.groups())) if found else _DEFAULT_COUNT
    if arguments.tool == "head":
        return slice(0, int(count))
    return slice(int(count) - 1 if count.startswith("+") else -int(count), None)


def _range_of(sed: Arguments) -> "slice[int, int | None, None] | None":
    found = _RANGE.fullmatch(sed.operands[0]) if sed.has("-n") and sed.operands else None
    return slice(int(found[1]) - 1, int(found[2] or found[1])) if found else None


def _lines_of(path: Path) -> list[str]:
    try:
        if os.path.isfile(path) and path.stat().st_size <= _MOST_FILE_BYTES:
            return io.StringIO(readable(path.read_bytes()), newline="\n").readlines()
    except OSError:
        pass
    return []
