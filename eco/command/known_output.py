"""What a pipeline must have printed, where that follows from its words and the files that it reads.

`echo done` prints "done", and `head -3 a.py` prints what the file starts with. Finding that text in the
output of a compound command shows where the other parts' output begins and ends.
"""

import glob
import io
import os
from collections.abc import Sequence
from pathlib import Path

from eco.command.arguments import arguments_of
from eco.command.parse import Part
from eco.command.searches import by_xargs
from eco.text.pattern import Pattern

# Both bound the time spent on reading files again. They are judgements.
_MOST_FILES = 20
_MOST_FILE_BYTES = 1 << 20

_COUNT = Pattern(r"(?:-n ?|--lines[= ]|-(?=\d))(?P<count>\+?\d+)")  # head -n 20, head -20, tail -n +20
_RANGE = Pattern(r"(?P<first>\d+)(?:,(?P<last>\d+))?p")  # sed -n 10,20p
_DEFAULT_COUNT = "10"


def known_output(pipeline: Sequence[Part], cwd: Path) -> bytes:
    """Return what the pipeline prints, or nothing if that cannot be told.

    The files may have changed since it ran, so this is only a text to look for.
    """
    first = pipeline[0]
    if first.runs("echo") and len(pipeline) == 1:
        return " ".join(first.argv[1:]).encode() + b"\n"
    lines = []
    for path in _input_files(first, cwd):
        lines += _lines_of(path)
    for part in pipeline:
        lines = _passed_on(part, lines)
    return b"".join(lines)


def most_lines(pipeline: Sequence[Part]) -> int | None:
    """Return how many lines the pipeline prints at most, if its last stage sets a limit."""
    last = pipeline[-1]
    if last.looped:
        return None
    if last.runs("echo") or last.runs("printf"):
        text = " ".join(last.argv)
        return 1 + text.count("\n") + text.count("\\n")
    slices = _slices(last)
    if not slices or _may_read_several_files(last):  # The limit would hold for each of them.
        return None
    if slices[0].start < 0:  # tail -n 20
        return int(-slices[0].start)
    if slices[0].stop is None:  # tail -n +20
        return None
    return sum(int(lines.stop - lines.start) for lines in slices)


def numbers_lines(part: Part) -> bool:
    """Tell whether the program puts a number in front of each line."""
    if part.runs("cat"):
        return arguments_of(part).has("-n", "-b", "--number")
    return part.runs("nl")


def _file_operands(part: Part) -> list[str]:
    arguments = arguments_of(part)
    if arguments.tool == "sed":
        return arguments.operands[1:]  # The first is its script.
    return arguments.operands


def _may_read_several_files(part: Part) -> bool:
    if part.substituted or by_xargs(part):
        return True
    has_pattern_or_variable = not all(word.literal for word in part.words)
    return has_pattern_or_variable or len(_file_operands(part)) > 1


def _input_files(part: Part, cwd: Path) -> list[Path]:
    redirected = [redirect.target.text for redirect in part.redirects if not redirect.writes]
    paths = []
    for word in _file_operands(part) + redirected:
        paths += _expand(word, cwd)
    return paths


def _passed_on(part: Part, lines: list[bytes]) -> list[bytes]:
    """Return what one stage of a pipeline makes of its input, or nothing if that cannot be told."""
    if numbers_lines(part):
        return [b"%6d\t%s" % (number, line) for number, line in enumerate(lines, 1)]
    if part.runs("cat"):
        return lines
    picked = []
    for wanted in _slices(part):
        picked += lines[wanted]
    return picked


def _slices(part: Part) -> list[slice]:
    """Return the lines that `head`, `tail` or `sed -n` passes on. Empty if that cannot be told."""
    arguments = arguments_of(part)
    if arguments.tool == "sed" and arguments.has("-n") and arguments.operands:
        return _slices_of_sed(arguments.operands[0])
    if arguments.tool not in ("head", "tail"):
        return []
    found = _COUNT.match(" ".join(part.argv[1:]))
    if arguments.options and not found:  # Such as `head -c 100`.
        return []
    count = found["count"] if found else _DEFAULT_COUNT
    if arguments.tool == "head":
        return [slice(0, int(count))]
    if count.startswith("+"):
        return [slice(int(count) - 1, None)]
    return [slice(-int(count), None)]


def _slices_of_sed(script: str) -> list[slice]:
    slices = []
    for command in script.split(";"):
        found = _RANGE.fullmatch(command.strip())
        if not found:
            return []
        first, last = found["first"], found["last"] or found["first"]
        slices.append(slice(int(first) - 1, int(last)))
    return slices


def _expand(word: str, cwd: Path) -> list[Path]:
    """Return the files that a word names. A pattern that would take long to expand or read gives none."""
    if "*" not in word or "*" in os.path.dirname(word):
        return [cwd / word]
    names = sorted(glob.glob(word, root_dir=cwd))
    if len(names) > _MOST_FILES:
        return []
    return [cwd / name for name in names]


def _lines_of(path: Path) -> list[bytes]:
    try:
        if os.path.isfile(path) and path.stat().st_size <= _MOST_FILE_BYTES:
            return io.BytesIO(path.read_bytes()).readlines()
    except OSError:
        pass
    return []
