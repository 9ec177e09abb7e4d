"""The commands and steps that make, ninja and Gradle echo."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.command.parse import Command
from eco.command.programs import usual_name
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

CUES = (" -c ", ".o ", ": Entering directory ")

_LONGEST_COMMAND = 200_000  # Characters. On a longer line a pattern could time out. A judgement.
_DRY_RUN_ARGUMENTS = {"-n", "--dry-run", "--just-print", "-nB", "-Bn", "commands"}
_VERBOSE_OPTIONS = ("VERBOSE=1", "V=1", "--verbose", " -v")

_BUILD_TOOL = Pattern(
    r" *+(?:\[\d+/\d+\] )?"  # ninja's count
    r"(?:cd \S++ && |: && |libtool: \w+: ++|\S*ccache |/bin/\w+ \S*libtool (?:--\S++ ++)*+)?"  # A wrapper
    r"(?:\S{0,200}[/-])?"  # /usr/bin/ or arm-none-eabi-
    r"(?:cc|gcc|[cg]\+\+|clang(?:\+\+)?|gfortran|nvcc|ar)(?:-[\d.]++)? "
)
_FAILED_TARGET = Pattern(
    r"\S+: \*\*\* \[(?:\S+: )?(?P<target>[^\s\]]++)"  # make: *** [Makefile:4: a.o] Error 1
    r"|FAILED: (?:\[code=\d+\] )?(?P<target>[^\s\]]++)"  # ninja's FAILED: a.o
)
_OBJECT_FILES = Pattern(r"(?<!-o)(?: ++[^\s-]\S*+(?<=\.o|\.lo)){6,}+")  # Six or more in a row
_CHANGE_OF_DIRECTORY = Pattern(r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory (?P<folder>.*)")
# Any task but a test's, since whether the tests ran is worth knowing
_ROUTINE_TASK = Pattern(r"> Task :\S++(?<![tT]est)(?: NO-SOURCE| UP-TO-DATE| FROM-CACHE)?$")


def recognise_make(output: Output) -> Iterator[Claim]:
    if not _is_dry_run(output.command):  # In a dry run, the commands are what was asked for.
        yield from _claim_commands(output)
        yield _claim_changes_of_directory(output.lines)


def recognise_gradle_tasks(output: Output) -> Iterator[Claim]:
    """Drop the line of each task that printed nothing. The last line stays: the build may be stuck there."""
    for at, (line, following) in enumerate(pairwise(output.lines)):
        if not following and _ROUTINE_TASK.match(line):
            yield Claim([at, at + 1], Rendering())
        elif following.startswith("> Task :") and _ROUTINE_TASK.match(line):
            yield Claim([at], Rendering())


def _is_dry_run(command: Command) -> bool:
    builders = [part for part in command.parts if usual_name(part.program) in ("make", "ninja")]
    return any(_DRY_RUN_ARGUMENTS.intersection(part.argv) for part in builders)


def _claim_commands(output: Output) -> Iterator[Claim]:
    """Count the compile commands, and the object files in each link command. One that failed stays whole."""
    failed_targets = _find_failed_targets(output.lines)
    compiles = []
    for index, line in enumerate(output.lines):
        if not _is_build_command(line) or failed_targets.intersection(line.split()):
            continue
        if " -c " in line:
            compiles.append(index)
        elif objects := _OBJECT_FILES.search(line):
            gap = Gap(len(objects[0].split()), "object file")
            shortened = (line[: objects.start()], " ", gap, line[objects.end() :])
            yield Claim([index], Rendering([shortened], [gap.summary]))
    if any(option in output.command.text for option in _VERBOSE_OPTIONS):
        compiles = compiles[1:]  # Commands were asked for, and one shows the flags.
    if len(compiles) > 1:
        yield Claim(compiles, Rendering.of_gap(Gap(len(compiles), "compile command")))


def _is_build_command(line: str) -> bool:
    might_be = (" -c " in line or ".o " in line) and len(line) < _LONGEST_COMMAND
    return might_be and bool(_BUILD_TOOL.match(line))


def _find_failed_targets(lines: Sequence[str]) -> set[str]:
    likely = [line for line in lines if "*** [" in line or line.startswith("FAILED: ")]
    return {match["target"] for line in likely if (match := _FAILED_TARGET.match(line))}


def _claim_changes_of_directory(lines: Sequence[str]) -> Claim:
    """Drop all but the first mention of each folder. That one stays, since messages give paths within it."""
    folders = set()
    repeats = []
    for index, line in enumerate(lines):
        if "ing directory " in line and (match := _CHANGE_OF_DIRECTORY.match(line)):
            if match["folder"] in folders:
                repeats.append(index)
            folders.add(match["folder"])
    return Claim(repeats, Rendering(omitted=["changes of directory"] if len(folders) > 1 else []))
