"""Progress bars that are drawn on a new line each time. eco.normalise handles those drawn in place."""

from collections.abc import Iterator
from itertools import groupby

from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern
from eco.text.severity import Severity, severity_of

CUES = ("%|", "=>", "==]", "##", "━━", "██", "K ....")
MOST_BARS = 100

_LONGEST_FRAME = 400
_LEAST_FRAMES = 4
_FRAME = Pattern(
    r"(?|(.*?) *\d+%\|[^|]*+\|(.*)"
    r"|() *+\d+K(?: [.,]{1,10}+)++ ++\d+%()"
    r"|(.*?)(?: *\d+(?:%|/\d+))? *(?:\[[=#>. -]{10,}+\]|[━╸╺█░]{10,}+)(.*))"
)
_DRAWING = Pattern(r"%\||K \.|\[[=#>. -]{10}|[━╸╺█░]{10}")
_AMOUNT = Pattern(r"(?<![\d.])(\d{1,12})(?:\.\d+)?(?:%|/\d)")
_FIGURES = Pattern(r"[\d.:? ]+[kKMG]?")
_BAR_AND_SPEED = Pattern(
    r" *\d+%\|[^|]*+\|(?= *\d)| \[[\d:]+<[^,\]]*+, [^,\]]*+\]|[\d:]+<[^,\]]*+, [^,\]]*+, "
)


def recognise_progress(output: Output) -> Iterator[Claim]:
    lines = output.lines
    filled = (index for index, line in enumerate(lines) if line)
    last_frames = []
    for bar, run in groupby(filled, lambda index: _bar(lines[index])):
        if bar is not None:
            *earlier, last = run
            if len(earlier) >= _LEAST_FRAMES and _advances([lines[index] for index in (*earlier, last)]):
                note = f"{len(earlier)} progress frames"
                yield Claim(range(earlier[0], last), Rendering([f"[+{note}]"], [note]))
                earlier = []
            last_frames += [*earlier, last]
    # Of a bar for each epoch or file, only the last keeps its drawing and speed.
    if _LEAST_FRAMES <= len(last_frames) <= MOST_BARS:
        for index in last_frames[:-1]:
            if (brief := _BAR_AND_SPEED.sub("", lines[index])) != lines[index]:
                yield Claim([index], Rendering([brief], ["the speed of earlier progress bars"]))


def _advances(frames: list[str]) -> bool:
    """The rows of a chart look like frames, but do not only go up."""
    amounts = [int(found[1]) for frame in frames if (found := _AMOUNT.search(frame))]
    return amounts == sorted(amounts)


def _bar(line: str) -> tuple[str, str] | None:
    """What the frames of one bar share: the label, and the words after it. Trouble shares nothing."""
    if len(line) > _LONGEST_FRAME or not _DRAWING.search(line) or not _AMOUNT.search(line):
        return None
    if not (frame := _FRAME.match(line)):
        return None
    return (frame[1], _FIGURES.sub("", frame[2])) if severity_of(line) is Severity.ROUTINE else (line, "")
