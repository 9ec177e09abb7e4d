"""What a conversation looks like: the session's events as lines that scroll, and a few that change.

Finished things are printed once and belong to the terminal's scrollback. The live lines, above the prompt,
show what is not finished: the reply's last line, the running calls, and the time that has passed.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import wcwidth

from agent_server.frontends.terminal import calls
from agent_server.frontends.terminal.markdown import MarkdownStream, wrap
from agent_server.frontends.terminal.style import Ink, paint, without_colour
from eco.text import counted
from eco.text.normalise import normalise
from protocol import events
from protocol.describe import one_line, saving_of
from protocol.events import Event, Outcome, ToolFinished, TurnEnded
from protocol.messages import Message, ToolResult, ToolUse
from protocol.stream import BlockDelta, BlockStart, BlockStop, Retrying, TextDelta, ThinkingDelta

# Judgements of how much can be taken in at a glance. Ctrl-O shows a result whole.
_MESSAGE_LINES = 12
_DIFF_LINES = 40
_ROWS_OF_A_DIFF_LINE = 4
_FAILURE_LINES = 4
_RUNNING_CALLS = 4
_SHORTEST_TITLE = 30

_SPINNER = "◐◓◑◒"
_SPINS_A_SECOND = 4
_USUAL_SIZE = os.terminal_size((80, 24))


@dataclass
class _Call:
    use: ToolUse
    parent: str | None
    is_running: bool = False
    latest_output: str = ""
    was_previewed: bool = False
    """A question has shown its diff already."""


class ChatView:
    def __init__(self, project: Path, *, colour: bool) -> None:
        self._project = project
        self._colour = colour
        self._unprinted: list[str] = []
        self._ends_in_gap = True
        self._asked_about = ""
        self._is_question_in_sight = False
        self._reply = MarkdownStream(colour=colour)
        self._is_mid_reply = False
        self._calls: dict[str, _Call] = {}
        self._last_finished: tuple[ToolUse, ToolFinished] | None = None
        self._turn_started: float | None = None
        self._activity = ""

    @property
    def size(self) -> os.terminal_size:
        """The terminal's size now. A serial line reports none."""
        with suppress(OSError):
            if all(size := os.get_terminal_size(1)):
                return size
        return _USUAL_SIZE

    def take_unprinted(self) -> str:
        """Return the text that has been finished since the last call."""
        text = "".join(f"{line}\n" for line in self._unprinted)
        self._unprinted.clear()
        return self.coloured(text)

    def coloured(self, painted: str) -> str:
        return painted if self._colour else without_colour(painted)

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._unprinted.append(line)
            self._ends_in_gap = not line
            self._is_question_in_sight = False

    def add_gap(self) -> None:
        if not self._ends_in_gap:
            self.add([""])

    def add_text(self, text: str, *inks: Ink) -> None:
        """Add words of the server's own, wrapped to the terminal."""
        for line in text.split("\n"):
            words = line.lstrip(" ")
            self.add(wrap(paint(words, *inks), self.size.columns, lead=line.removesuffix(words)))

    def add_message(self, text: str) -> None:
        """Add what the user said."""
        self.add_gap()
        width = self.size.columns
        lines = text.strip("\n").split("\n")
        rows: list[str] = []
        for line in lines[: _MESSAGE_LINES + 1]:
            words = line.lstrip(" ")
            lead = ("  " if rows else paint("> ", Ink.CYAN, Ink.BOLD)) + line.removesuffix(words)
            rows += wrap(paint(words[: width * _MESSAGE_LINES], Ink.BOLD), width, lead=lead)
        self.add(rows[:_MESSAGE_LINES])
        if len(rows) > _MESSAGE_LINES:
            self.add([paint(f"  … {len(text):,} characters in all", Ink.DIM)])
        self.add_gap()

    def add_markdown(self, text: str) -> None:
        stream, width = MarkdownStream(colour=self._colour), self.size.columns
        self.add(stream.feed(text, width) + stream.close(width))

    def add_question(self, call: ToolUse, lines: list[str]) -> None:
        if known := self._calls.get(call.id):
            known.was_previewed = True
        heading, *details = lines
        self.add_gap()
        self.add([*wrap(heading, self.size.columns), *details])
        self.add_gap()
        self._asked_about = calls.title_of(call, self._project)
        self._is_question_in_sight = len(lines) < self.size.lines // 2

    def add_last_result(self) -> None:
        """Add the last call's result as the model was given it, or its whole diff."""
        self.add_gap()
        if not self._last_finished:
            self.add_text("No call has finished yet.", Ink.DIM)
        else:
            call, finished = self._last_finished
            self.add([paint(f"{call.name} {calls.short_subject(call, self._project)}", Ink.BOLD)])
            diff = calls.paint_diff(calls.patch_of(finished))
            self.add(diff or map(paint, finished.result.text.split("\n")))
        self.add_gap()

    def add_stored(self, message: Message) -> None:
        """Add a message of a resumed session. A transcript keeps neither diffs nor savings."""
        if message.role == "assistant":
            self._calls |= {use.id: _Call(use, None) for use in message.tool_uses}
            if message.text.strip():
                self.add_gap()
                self.add_markdown(message.text)
                self.add_gap()
            return
        for block in message.content:
            if isinstance(block, ToolResult):
                self._finish_call(ToolFinished(block, None, None))
        if message.text:
            self.add_message(message.text)

    def show(self, event: Event) -> None:
        match event:
            case events.TurnStarted():
                self._turn_started = time.monotonic()
                self._activity = "Working"
            case events.Streamed(BlockDelta(delta=TextDelta(text)), None):
                self._add_to_reply(text)
            case events.Streamed(BlockDelta(delta=ThinkingDelta()), None):
                self._activity = "Thinking"
            case events.Streamed(BlockStart(content_block=ToolUse(name=name)), None):
                self._activity = f"Preparing {one_line(name)}"
            case events.Streamed(BlockStop() | Retrying(), None):
                self._close_reply()
            case events.Replied(reply, parent):
                self._note_reply(reply.message, parent)
            case events.ToolRunning(call_id, latest_output) if call := self._calls.get(call_id):
                call.is_running = True
                call.latest_output = latest_output
            case ToolFinished():
                self._finish_call(event)
            case TurnEnded():
                self._end_turn(event)
            case events.Compacted(trigger="manual"):
                return  # The command's own answer says so.
            case events.Failed(error=error):
                self.add_text(error, Ink.RED)
        if news := calls.paint_news(event):
            self.add(wrap(news, self.size.columns))

    def live_lines(self, *, is_asking: bool) -> list[str]:
        """Return what is under way. While a question is open, that is all that the user should look at."""
        if is_asking and not self._is_question_in_sight:
            return [self.fit(paint(f"? {self._asked_about}", Ink.BOLD))]
        if is_asking or self._turn_started is None:
            return []
        width, height = self.size
        lines = self._reply.preview(width, max(height // 3, 1))
        running = [call for call in self._calls.values() if call.is_running]
        for call in running[-_RUNNING_CALLS:]:
            lines.append(self.fit(f"{paint('○', Ink.DIM)} {self._paint_title(call)}"))
            for line in _last_lines(call.latest_output, 1):
                lines.append(self.fit(paint(f"  {line}", Ink.DIM)))
        if lines or not self._ends_in_gap:
            lines.append("")
        seconds = time.monotonic() - self._turn_started
        spinner = _SPINNER[int(seconds * _SPINS_A_SECOND) % len(_SPINNER)]
        progress = f" {self._activity} for {seconds:.0f} s · type to steer, Ctrl-C to interrupt"
        return [*lines, self.fit(paint(spinner, Ink.CYAN) + paint(progress, Ink.DIM))]

    def fit(self, painted: str, width: int | None = None) -> str:
        """Cut a line so that it takes one row of the terminal, or `width` columns."""
        width = width or self.size.columns - 1
        painted = painted.replace("\t", "    ")
        if wcwidth.width(painted) <= width:
            return painted
        return wcwidth.clip(painted, 0, max(width - 1, 0)) + "…"

    def _add_to_reply(self, text: str) -> None:
        if not self._is_mid_reply:
            text = text.lstrip("\n")
            if not text:
                return
            self._is_mid_reply = True
            self._activity = "Writing"
            self.add_gap()
        self.add(self._reply.feed(text, self.size.columns))

    def _close_reply(self) -> None:
        self._activity = "Working"
        if self._is_mid_reply:
            self._is_mid_reply = False
            self.add(self._reply.close(self.size.columns))
            self.add_gap()

    def _note_reply(self, message: Message, parent: str | None) -> None:
        self._calls |= {use.id: _Call(use, parent) for use in message.tool_uses}
        if parent:
            return
        self._close_reply()
        if message.tool_uses and not message.text:
            self.add(map(self.fit, calls.paint_thinking(message)))

    def _paint_title(self, call: _Call) -> str:
        """A subagent's call is indented and named after its task, since several may be at work."""
        subject = one_line(calls.short_subject(call.use, self._project), self.size.columns)
        title = f"{paint(one_line(call.use.name), Ink.BOLD)} {paint(subject)}"
        if task := self._calls.get(call.parent or ""):
            name = one_line(calls.short_subject(task.use, self._project), _SHORTEST_TITLE)
            return paint(f"{name} › ", Ink.DIM) + title
        return title

    def _finish_call(self, finished: ToolFinished) -> None:
        call = self._calls.pop(finished.result.tool_use_id, None)
        if not call:  # A resumed session is shown from somewhere after the call was made.
            return
        self._last_finished = call.use, finished
        self._add_call_line(call, finished)
        if finished.result.is_error:
            self.add(self.fit(paint(f"  {line}", Ink.DIM)) for line in _end_of_output(finished))
        elif not call.was_previewed:
            patch = calls.patch_of(finished)
            longest = self.size.columns * _ROWS_OF_A_DIFF_LINE
            self.add(self.fit(line, longest) for line in calls.paint_diff(patch[:_DIFF_LINES]))
            if len(patch) > _DIFF_LINES:
                rest = counted(len(patch) - _DIFF_LINES, "more line")
                self.add([paint(f"  … {rest}; Ctrl-O shows them", Ink.DIM)])

    def _add_call_line(self, call: _Call, finished: ToolFinished) -> None:
        """Add the call and how it went, on one line unless that leaves too little of the call."""
        failed, width = finished.result.is_error, self.size.columns
        mark = paint("✗", Ink.RED) if failed else paint("●", Ink.GREEN)
        title = f"{mark} {self._paint_title(call)}"
        outcome = paint(calls.gist_of(finished), Ink.RED if failed else Ink.DIM)
        if saving := saving_of(finished.output):
            outcome += paint(" · ", Ink.DIM) + paint(saving, Ink.GREEN)
        tail = paint(" · ", Ink.DIM) + outcome
        room = width - 1 - wcwidth.width(tail)
        if room >= min(wcwidth.width(title), max(_SHORTEST_TITLE, width // 2)):
            self.add([self.fit(title, room) + tail])
        else:
            self.add([self.fit(title), *wrap(outcome, width, lead="  ")])

    def _end_turn(self, turn: TurnEnded) -> None:
        self._close_reply()
        self._turn_started = None
        self._calls.clear()
        if turn.outcome is not Outcome.COMPLETED:
            self.add_gap()
            reason = turn.text
            if turn.outcome is Outcome.CUT_SHORT:  # The reason follows the reply, which has been shown.
                reason = reason.rpartition("\n")[2]
            self.add_text(reason, Ink.YELLOW if turn.outcome is Outcome.INTERRUPTED else Ink.RED)
        elif turn.local:
            self.add_markdown(turn.text)
        self.add_gap()


def _end_of_output(finished: ToolFinished) -> list[str]:
    """Return the last lines that a failed command printed, which mostly say why."""
    match finished.output:
        case {"stdout": str(stdout), "stderr": str(stderr)}:
            return _last_lines(f"{stdout}\n{stderr}", _FAILURE_LINES)
    return []


def _last_lines(output: str, count: int) -> list[str]:
    """Return a command's last lines that are not blank, without its colours and overwritten progress."""
    lines, _ = normalise(output)
    return [line for line in lines if line.strip()][-count:]
