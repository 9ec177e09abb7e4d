"""BuildKit's plain progress, regrouped by step. A step's own output goes through the other filters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eco.pipeline import condense
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.text import counted
from eco.text.pattern import Pattern
from eco.text.severity import Severity, severity_of

CUES = (" DONE ", " CACHED\n", "failed to solve")
LAST_LINES_OF_A_STEP = 4

_NUMBERED = Pattern(r"#(\d++) (.*)")
_STATE = Pattern(r"#\d++ (?:DONE [\d.]+s$|CACHED$|ERROR: )")
_PRINTED = Pattern(r"\d++\.\d++(?: |$)(.*)")
_CHATTER = Pattern(
    r"DONE [\d.]+s$|\.\.\.$|building with |transferring \w+: |resolve |(?:extracting )?sha256:\w"
    r"|exporting (?:layers|config|manifest|attestation)|unpacking to |preparing layers|pushing layers"
)
_HOUSEKEEPING = Pattern(r"\[(?:\S+ )?(?:internal|auth)\] |resolve image config|docker-image:|resolving prov")
_DIGEST = Pattern(r"@sha256:[0-9a-f]{64}")
_INSTALLED = ("Successfully installed ", "Setting up ", "added ", " + ", "+ ")


def recognise_buildkit(inner: Sequence[Recogniser], output: Output) -> Iterator[Claim]:
    lines = output.lines
    numbered = {
        at: found for at, line in enumerate(lines) if line[:1] == "#" and (found := _NUMBERED.match(line))
    }
    if not any(_STATE.match(lines[at]) for at in numbered):
        return
    steps = defaultdict(list)
    for at, found in numbered.items():
        steps[found[1]].append(at)
    for indices in steps.values():
        texts = [numbered[at][2] for at in indices]
        blanks = [at + 1 for at in indices if at + 1 < len(lines) and not lines[at + 1]]
        yield Claim(sorted(indices + blanks), _step(texts, inner, output))
    yield Claim(_repeated_tail(lines, {found[2] for found in numbered.values()}), Rendering())


def _step(texts: list[str], inner: Sequence[Recogniser], output: Output) -> Rendering:
    printed = [found[1] for text in texts if (found := _PRINTED.match(text))]
    own = [text for text in texts if not _PRINTED.match(text) and not _CHATTER.match(text)]
    own = [_DIGEST.sub("", text) for text in dict.fromkeys(own)]
    omitted = ["build timings and digests"]
    if not printed and all(text == "CACHED" or _HOUSEKEEPING.match(text) for text in own):
        return Rendering([], omitted)
    draft = condense(replace(output, lines=printed), inner)
    body = list(filter(None, draft.lines))
    if texts[-1].startswith("DONE "):
        body = _notable(body)
    if own[1:] == ["CACHED"]:
        own = [" ".join(own)]
    titled = 0 if _PRINTED.match(texts[0]) else 1
    return Rendering(
        [*own[:titled], *(f" {line}" for line in [*body, *own[titled:]])], omitted + draft.omitted
    )


def _notable(lines: list[str]) -> list[str]:
    """Of a step that succeeded: trouble, what was installed, and the end."""
    head, tail = lines[:-LAST_LINES_OF_A_STEP], lines[-LAST_LINES_OF_A_STEP:]
    kept = [line for line in head if line.startswith(_INSTALLED) or severity_of(line) > Severity.ROUTINE]
    hidden = len(head) - len(kept)
    return [*kept, f"[+{counted(hidden, 'line')}]", *tail] if hidden > 1 else lines


def _repeated_tail(lines: Sequence[str], shown: set[str]) -> list[int]:
    """After a failure, the step's last lines are printed again between rulers."""
    repeats, inside = [], False
    for index, line in enumerate(lines):
        if line == "------":
            inside = not inside
        if line in ("------", "-" * 20) or (inside and line in shown):
            repeats.append(index)
    return repeats
