"""The commands and steps that make, ninja and Gradle echo."""

from collections.abc import Iterator
from itertools import pairwise

from eco.command.programs import usual_name
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

CUES = (" -c ", ".o ", ": Entering directory ")

_LONGEST_COMMAND = 200_000
_TOOL = Pattern(
    r" *+(?:\[\d+/\d+\] )?"  # ninja's count
    r"(?:cd \S++ && |: && |libtool: \w+: ++|\S*ccache |/bin/\w+ \S*libtool (?:--\S++ ++)*+)?"  # A wrapper
    r"(?:\S{0,200}[/-])?"  # /usr/bin/ or arm-none-eabi-
    r"(?:cc|gcc|[cg]\+\+|clang(?:\+\+)?|gfortran|nvcc|ar)(?:-[\d.]++)? "
)
# `make: *** [Makefile:4: a.o] Error 1`, or ninja's `FAILED: a.o`
_FAILED_TARGET = Pattern(r"(?:\S+: \*\*\* \[(?:\S+: )?|FAILED: (?:\[code=\d+\] )?)([^\s\]]++)")
_OBJECTS = Pattern(r"(?<!-o)(?: ++[^\s-]\S*+(?<=\.o|\.lo)){6,}+")  # Six or more in a row
# Any task but a test's, since whether the tests ran is worth knowing
_QUIET_TASK = Pattern(r"> Task :\S++(?<![tT]est)(?: NO-SOURCE| UP-TO-DATE| FROM-CACHE)?$")
_DIRECTORY = Pattern(r"g?make(?:\[\d+\])?: (Entering|Leaving) directory (.*)")
_DRY_RUN = {"-n", "--dry-run", "--just-print", "-nB", "-Bn", "commands"}
_VERBOSE = ("VERBOSE=1", "V=1", "--verbose", " -v")


def recognise_make(output: Output) -> Iterator[Claim]:
    builders = (part for part in output.command.parts if usual_name(part.program) in ("make", "ninja"))
    if not any(_DRY_RUN.intersection(part.argv) for part in builders):
        yield from _commands(output)
        yield _directories(output)


def recognise_gradle_tasks(output: Output) -> Iterator[Claim]:
    """A task's line stays if it heads that task's output, or is the last thing printed."""
    for at, (line, following) in enumerate(pairwise(output.lines)):
        if (not following or following.startswith("> Task :")) and _QUIET_TASK.match(line):
            yield Claim([at] if following else [at, at + 1], Rendering())


def _commands(output: Output) -> Iterator[Claim]:
    """The command that failed stays, and so does the first if commands were asked for."""
    lines = output.lines
    failures = (line for line in lines if "*** [" in line or line.startswith("FAILED: "))
    failed = {found[1] for line in failures if (found := _FAILED_TARGET.match(line))}
    compiles = []
    for index, line in enumerate(lines):
        likely = (" -c " in line or ".o " in line) and len(line) < _LONGEST_COMMAND
        if likely and _TOOL.match(line) and failed.isdisjoint(line.split()):
            if " -c " in line:
                compiles.append(index)
            elif objects := _OBJECTS.search(line):
                gap = Gap(len(objects[0].split()), "object file")
                folded = (line[: objects.start()], " ", gap, line[objects.end() :])
                yield Claim([index], Rendering([folded], [gap.summary]))
    if any(option in output.command.text for option in _VERBOSE):
        del compiles[:1]
    if len(compiles) > 1:
        yield Claim(compiles, Rendering.of_gap(Gap(len(compiles), "compile command")))


def _directories(output: Output) -> Claim:
    """Each folder is named once, since messages give paths relative to it."""
    seen, repeats = set(), []
    for index, line in enumerate(output.lines):
        if "ing directory " in line and (found := _DIRECTORY.match(line)):
            if found[2] in seen:
                repeats.append(index)
            seen.add(found[2])
    return Claim(repeats, Rendering(omitted=["changes of directory"] if len(seen) > 1 else []))
