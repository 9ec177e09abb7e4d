"""The steps with which GitHub Actions sets up a job and cleans up after it, which are alike in every log.

    ##[group]Run actions/setup-python@v5            ##[group]Run actions/setup-python@v5
    with:                                           [+8 set-up lines]
      python-version: 3.12                          Successfully set up CPython (3.12.4)
      ...
    Successfully set up CPython (3.12.4)
    ##[endgroup]

Such a step keeps its first line, its warnings and its last word. One that failed stays whole. The steps that
run the project's own commands are left to the other filters. The time and the step's name before each line
are gone by now (eco.text.prefixes).
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from eco.filters.listings.search import is_searched
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

_STEP_STARTS = ("Current runner version: ", "##[group]Run ", "Post job cleanup.")
CUES = _STEP_STARTS

_FEWEST_FOLDED_LINES = 4  # A judgement.
_END_OF_GROUP = "##[endgroup]"

_ROUTINE_STEP = Pattern(
    r"Current runner version: |Post job cleanup\.$"
    # An action that fetches the code, a cache or a toolchain: actions/checkout@v4, pnpm/action-setup@v4
    r"|##\[group\]Run [\w./-]*(?:checkout|cache|setup|toolchain)[\w./-]*@\S+$"
)
# The runner's own preamble has a known end. Whatever follows it, such as pulling containers, is no routine.
_END_OF_PREAMBLE = "Complete job name: "


def recognise_job_setup(output: Output) -> Iterator[Claim]:
    if is_searched(output):
        return
    lines = output.lines
    starts = [at for at, line in enumerate(lines) if line.startswith(_STEP_STARTS)]
    environments: set[tuple[str, ...]] = set()
    for start, end in pairwise([*starts, len(lines)]):
        step = range(start, end)
        if _ROUTINE_STEP.match(lines[start]):
            yield from _fold_step(lines, step)
        else:
            yield from _fold_environment(lines, step, environments)


def _fold_step(lines: Sequence[str], step: range) -> Iterator[Claim]:
    end = next((at + 1 for at in step if lines[at].startswith(_END_OF_PREAMBLE)), step.stop)
    title, *body = lines[step.start : end]
    if any(line.startswith("##[error]") for line in body):
        return
    warnings = [line for line in body if line.startswith("##[warning]")]
    last_word = [line for line in body if line.strip() and not line.startswith(("##[", "[command]"))][-1:]
    gap = Gap(len(body) - len(warnings) - len(last_word), "set-up line")
    if gap.count >= _FEWEST_FOLDED_LINES:
        shown: list[Text] = [title, gap, *warnings, *last_word]
        yield Claim(range(step.start, end), Rendering(shown, [gap.summary]))


def _fold_environment(lines: Sequence[str], step: range, seen: set[tuple[str, ...]]) -> Iterator[Claim]:
    """Each step's header lists the job's variables. Replace a list that has been `seen` by a mark."""
    header = list(takewhile(lambda at: lines[at] != _END_OF_GROUP, step))
    title = next((at for at in header if lines[at] == "env:"), None)
    if title is None:
        return
    indices = list(takewhile(lambda at: lines[at].startswith("  "), range(title + 1, step.stop)))
    variables = tuple(lines[at] for at in indices)
    if variables in seen and len(variables) >= _FEWEST_FOLDED_LINES:
        yield Claim(indices, Rendering.of_gap(Gap(len(indices), "line", " as above")))
    seen.add(variables)
