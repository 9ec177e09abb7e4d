"""Tool calls and the session's other doings, in words for the terminal."""

from collections.abc import Iterable
from pathlib import Path

from agent_server.frontends.terminal.style import Ink, paint
from eco.text import counted
from protocol import events
from protocol.describe import one_line
from protocol.messages import Message, Thinking, ToolUse
from protocol.stream import Retrying
from tools.builtin import subject_of

_DIFF_INKS = {"+": Ink.GREEN, "-": Ink.RED, "@": Ink.DIM}


def short_subject(call: ToolUse, project: Path) -> str:
    """Return a call's main argument. A path inside the project loses the project's part."""
    subject = subject_of(call.name, call.input)
    if subject == call.input.get("file_path"):
        return subject.removeprefix(f"{project}/")
    return subject


def title_of(call: ToolUse, project: Path) -> str:
    """Return a call in a few words, such as `Read src/app.py`."""
    return one_line(f"{call.name} {short_subject(call, project)}")


def patch_of(finished: events.ToolFinished) -> list[str]:
    """Return the lines of the unified diff that a Write or an Edit made. Other calls have none."""
    lines: list[str] = []
    match finished.output:
        case {"structuredPatch": list(hunks), "filePath": str()}:
            for hunk in hunks:
                lines.append("@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format_map(hunk))
                lines += (line.removesuffix("\r") for line in hunk["lines"])
    return lines


def gist_of(finished: events.ToolFinished) -> str:
    """Return how a call went: an error's last line, the size of a change, or the length of the result."""
    lines = finished.result.text.splitlines()
    if finished.result.is_error and lines:
        return one_line(lines[-1])
    if patch := patch_of(finished):
        if finished.output.get("patchTruncated"):
            return "too large a change to show whole"
        marks = [line[0] for line in patch]
        return f"+{marks.count('+')} -{marks.count('-')}"
    return counted(len(lines), "line")


def paint_diff(lines: Iterable[str]) -> list[str]:
    return [paint(f"  {line}", _DIFF_INKS.get(line[:1], Ink.PLAIN)) for line in lines]


def paint_thinking(message: Message) -> list[str]:
    """Return a line for each thought. Some models say there, and not in text, why they make a call."""
    thoughts = (block.thinking for block in message.content if isinstance(block, Thinking))
    return [paint(one_line(thought), Ink.DIM) for thought in thoughts if thought.strip()]


def paint_news(event: events.Event) -> str | None:
    """Return the line for a retry, a compaction or a notice, and None for any other event."""
    match event:
        case events.Streamed(Retrying() as retry):
            return paint(f"{retry.reason}; trying again in {retry.delay_seconds:.1f} s", Ink.YELLOW)
        case events.Compacted():
            return paint("Compacted the conversation.", Ink.DIM)
        case events.Notice(text):
            return paint(f"warning: {text}", Ink.RED)
    return None
