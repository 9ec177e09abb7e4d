"""Turns hosts' transcripts into scripts: the same steps, with each call made to one of our own tools."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from agent_server.hosts.base import Compacted, text_in
from agent_server.hosts.estimate.bill import tokenizer_ratio
from agent_server.hosts.transcripts.files import TranscriptFile, find_transcripts
from agent_server.hosts.transcripts.steps import CallKind
from bench.cases import tokens

OTHER_TOOL = "Other"
"""Stands in for every tool that we have no counterpart of."""

_PATH_KEYS = ("file_path", "path", "absolute_path")
# A line of Claude Code's Read: "    12→text" or "12<tab>text"
_NUMBERED_LINE = re.compile(r"(?m)^ *(\d{1,6})[→\t](.*)$")
# The start of one file in Codex's apply_patch: "*** Update File: src/a.py"
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?")


@dataclass
class Call:
    tool: str
    arguments: dict
    output: str = ""
    exit_code: int = 0
    """For tools other than Bash, 1 is an error."""
    lines: dict[int, str] = field(default_factory=dict)
    """For Read, what the file holds, by line number."""


@dataclass
class Step:
    time: float
    prompt: str
    """Empty if the step goes on from the results of the one before."""
    thought: str
    said: str
    calls: list[Call]


def find_scripts(place: Path, least_steps: int, most: int | None) -> dict[str, list[Step]]:
    """A fixed sample by name. Each stretch between two compactions is one, and its longest copy counts."""
    longest = {}
    for path in find_transcripts([place]):
        for steps in _stretches(path):
            name = hashlib.sha256(f"{steps[0].id} {steps[0].usage.input}".encode()).hexdigest()[:8]
            if len(steps) >= max(least_steps, len(longest.get(name, ())) + 1):
                longest[name] = steps
    return {name: _as_script(longest[name]) for name in sorted(longest)[:most]}


def _stretches(path):
    steps = []
    for entry in TranscriptFile(path):
        if not isinstance(entry, Compacted):
            steps.append(entry)
        elif steps:
            yield steps
            steps = []
    if steps:
        yield steps


def _as_script(recorded_steps):
    script, time = [], 0.0
    for number, recorded in enumerate(recorded_steps):
        time = recorded.time or time
        calls = [call for result in recorded.results for call in _our_calls(result)]
        step = Step(time, recorded.prompt, _reasoning(recorded, number), recorded.said, calls)
        if script and script[-1].calls:
            # Text that joined a running turn is never masked. Nor is the model's own, so it stands there.
            step.said = f"{step.prompt}\n{step.said}".strip()
            step.prompt = ""
        elif not step.prompt:
            step.prompt = "Go on."
        script.append(step)
    return script


def _reasoning(recorded, number):
    """Reasoning that was stored without its text is filled out to the size that the usage gives."""
    arguments = json.dumps([call.arguments for call in recorded.calls], ensure_ascii=False)
    stored = tokens(recorded.thought + recorded.said + arguments)
    hidden = round(recorded.usage.output / tokenizer_ratio(recorded.model)) - stored
    thought = recorded.thought + " so" * hidden
    return f"Step {number}. {thought}" if thought else ""


def _our_calls(result):
    call = result.call
    if result.shell:
        shell = result.shell
        return [Call("Bash", {"command": shell.command or "wait"}, shell.shown, shell.exit_code)]
    path = _inside_project(next(filter(None, (text_in(call.arguments, key) for key in _PATH_KEYS)), ""))
    calls = []
    if not result.is_error:
        if call.kind is CallKind.READ and path:
            calls = _reads(path, result.text)
        elif call.kind is CallKind.EDIT:
            calls = _edits(path, call.arguments) if path else _patches(text_in(call.arguments, "input"))
        elif call.kind is CallKind.SEARCH:
            pattern = text_in(call.arguments, "pattern") or "."
            calls = [Call("Grep", {"pattern": pattern, "path": path or "."}, result.text)]
    return calls or [Call(OTHER_TOOL, {"input": call.argument_text}, result.text, int(result.is_error))]


def _inside_project(path):
    """A relative path of about the same length, which cannot lead out of the scratch project."""
    names = (re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:200] for name in re.split(r"[/\\]", path))
    return "/".join(name for name in names if name.strip("."))


def _reads(path, text):
    lines = {int(number): line for number, line in _NUMBERED_LINE.findall(text) if int(number)}
    if not _NUMBERED_LINE.match(text):  # The other hosts do not number lines.
        lines = dict(enumerate(text.splitlines(), 1))
    if not lines:
        return []
    arguments = {"file_path": path, "offset": min(lines), "limit": max(lines) - min(lines) + 1}
    return [Call("Read", arguments, "\n".join(lines.values()), lines=lines)]


def _edits(path, arguments):
    if "content" in arguments:
        return [Call("Write", {"file_path": path, "content": text_in(arguments, "content")})]
    edits = arguments.get("edits")
    calls = []
    for edit in edits if isinstance(edits, list) else [arguments]:
        old = text_in(edit, "old_string") or text_in(edit, "oldText")
        new = text_in(edit, "new_string") or text_in(edit, "newText")
        calls.append(Call("Edit", {"file_path": path, "old_string": old, "new_string": new}))
    return calls


def _patches(patch):
    """One call for each file of a patch, whose lines start with "-", "+" or a space."""
    pieces = _PATCHED_FILE.split(patch)[1:]
    calls = []
    for action, name, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        lines = body.splitlines()
        old = "\n".join(line[1:] for line in lines if line.startswith((" ", "-")))
        new = "\n".join(line[1:] for line in lines if line.startswith((" ", "+")))
        change = {"content": new} if action == "Add" else {"old_string": old, "new_string": new}
        calls += _edits(_inside_project(name), change)
    return calls
