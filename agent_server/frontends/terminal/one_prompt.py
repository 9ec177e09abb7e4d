"""`agent-server -p`: one prompt, with progress on stderr and the answer on stdout."""

import json
import os
import signal
import sys
from pathlib import Path

import anyio
import anyio.lowlevel
from msgspec.structs import replace

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.frontends.terminal import calls, questions
from agent_server.frontends.terminal.output import write
from agent_server.frontends.terminal.style import Ink, paint, wants_colour, without_colour
from agent_server.session.lifecycle import open_session
from agent_server.session.session import Session
from eco.text import counted
from protocol import events
from protocol.commands import Allow, Answer, Deny, Interrupt, Prompt
from protocol.describe import printable, saving_of
from protocol.events import Event, Outcome, PermissionQuestion, TurnEnded
from protocol.framing import encode_json
from protocol.messages import Message, Text, ToolUse
from protocol.native.dialect import result_frame
from protocol.stream import BlockDelta, TextDelta


def answer(runtime: Runtime, options: SessionOptions, prompt: str, *, as_json: bool) -> int:
    """Gives the exit code, which is 0 only for a whole answer from an agent that was able to work."""
    options = replace(options, can_ask=sys.stdin.isatty() and sys.stderr.isatty())
    ended = anyio.run(_run, runtime, options, prompt, as_json)
    if ended.outcome is Outcome.COMPLETED and ended.allowed_nothing:
        return 1
    return {Outcome.COMPLETED: 0, Outcome.INTERRUPTED: 130}.get(ended.outcome, 1)


async def _run(runtime: Runtime, options: SessionOptions, prompt: str, as_json: bool) -> TurnEnded:
    emit, received = anyio.create_memory_object_stream[Event](float("inf"))
    progress = _Progress(options.cwd, as_json)

    async def interrupt_on_signal() -> None:
        async for _ in signals:
            progress.stop_asking()
            await session.submit(Interrupt())

    frontend = Frontend(emit.send_nowait, anyio.lowlevel.checkpoint)
    with emit, received, anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with (
            runtime.running(),
            open_session(runtime, options, frontend) as session,
            anyio.create_task_group() as tasks,
        ):
            await tasks.start(session.run)
            tasks.start_soon(interrupt_on_signal)
            await session.submit(Prompt((Text(prompt),)))
            async for event in received:
                if isinstance(event, TurnEnded):
                    ended = event
                    break
                await progress.show(event, session)
            tasks.cancel_scope.cancel()
    progress.finish(ended, session.id, runtime.eco.savings.total.saved_tokens)
    return ended


class _Progress:
    """Prints what the agent does, line by line, and asks its questions."""

    def __init__(self, project: Path, as_json: bool) -> None:
        self._project = project
        self._as_json = as_json
        self._asking = anyio.CancelScope()
        self._interrupted = False
        self._always: set[str] = set()
        # When both go to the terminal, the streamed text is the answer.
        self._live = sys.stdout.isatty() and sys.stderr.isatty() and not as_json
        self._colour = wants_colour(sys.stderr)
        self._mid_line = False
        self._last_reply = ""
        self._calls: dict[str, ToolUse] = {}
        self._running: set[str] = set()
        self._last_announced = ""

    def stop_asking(self) -> None:
        """The open question, and those queued behind it, go unanswered."""
        self._interrupted = True
        self._asking.cancel()
        if sys.stderr.isatty():  # The terminal has echoed ^C.
            write(sys.stderr, "\n")
            self._mid_line = False

    async def show(self, event: Event, session: Session) -> None:
        if news := calls.paint_news(event):
            self._print(news)
        match event:
            case events.Streamed(BlockDelta(delta=TextDelta(text)), None) if self._live:
                write(sys.stdout, printable(text))
                self._mid_line = not text.endswith("\n")
            case events.Replied(reply, parent):
                self._calls |= {call.id: call for call in reply.message.tool_uses}
                if not parent:
                    self._last_reply = reply.message.text
                    self._show_remark(reply.message)
            case events.ToolRunning(call_id, "", parent):
                self._announce(call_id, parent)
            case events.ToolFinished():
                self._show_result(event)
            case events.Asked(question_id, PermissionQuestion() as question):
                if not self._interrupted:
                    await session.submit(Answer(question_id, await self._ask(question, session.cwd)))
            case events.Asked(question_id):
                await session.submit(Answer(question_id, error=questions.NEEDS_SDK))

    def finish(self, turn: TurnEnded, session_id: str, saved_tokens: int) -> None:
        if self._as_json:
            frame = encode_json(result_frame(turn, session_id)).decode()
            if sys.stdout.isatty():  # JSON leaves some control characters as they are, unless it is ASCII.
                frame = json.dumps(json.loads(frame))
            write(sys.stdout, f"{frame}\n")
        was_streamed = self._live and not turn.local and turn.text.endswith(self._last_reply)
        if turn.outcome is not Outcome.COMPLETED:
            self._print(paint(turn.text, Ink.RED))
        elif not (self._as_json or was_streamed):
            text = printable(turn.text) if sys.stdout.isatty() else turn.text
            write(sys.stdout, f"{text}\n")
        if turn.allowed_nothing:
            denied = counted(len(turn.denials), "call")
            advice = "See --allowedTools and --permission-mode."
            self._print(paint(f"Denied {denied}, and nothing was changed. {advice}", Ink.RED))
        if turn.requests:
            self._print(paint(f"{_figures_of(turn)}; eco saved about {saved_tokens:,}", Ink.DIM))
            self._print(paint(f"Go on with --resume {session_id}", Ink.DIM))

    def _show_remark(self, message: Message) -> None:
        """Print what the model said before its calls, unless that was streamed."""
        if not message.tool_uses:
            return
        if not message.text:
            self._print(*calls.paint_thinking(message))
        elif not self._live:
            self._print(paint(message.text))

    def _announce(self, call_id: str, parent: str | None) -> None:
        indent = "  " if parent else ""
        self._print(paint(f"{indent}> {calls.title_of(self._calls[call_id], self._project)}", Ink.BOLD))
        self._running.add(call_id)
        self._last_announced = call_id

    def _show_result(self, event: events.ToolFinished) -> None:
        call_id = event.result.tool_use_id
        if call_id not in self._running:
            self._announce(call_id, event.parent)
        self._running.remove(call_id)
        call = self._calls.pop(call_id)

        line = "    " if event.parent else "  "
        if call_id != self._last_announced:  # Other calls have come between.
            line += f"{calls.title_of(call, self._project)}: "
        self._last_announced = ""
        line += calls.gist_of(event)
        ink = Ink.DIM
        if saving := saving_of(event.output):
            line += f", {saving}"
            ink = Ink.GREEN
        self._print(paint(line, Ink.RED if event.result.is_error else ink))

    async def _ask(self, question: PermissionQuestion, cwd: Path) -> Allow | Deny:
        if questions.is_covered(question, self._always):
            return Allow()
        self._print(*questions.paint_question(question, cwd))
        while typed := await self._read_line(f"{questions.choices_for(question)}: "):
            decision = questions.decision_for(typed, question)
            if isinstance(decision, Allow):
                self._always.update(decision.allow_rules)
            if decision is not None:
                return decision
        return Deny()

    async def _read_line(self, prompt: str) -> str:
        questions.discard_typeahead()
        write(sys.stderr, printable(prompt))
        with anyio.CancelScope() as self._asking:
            await anyio.wait_readable(0)
            typed = os.read(0, 1024)
            if not typed.endswith(b"\n"):  # Ctrl-D
                write(sys.stderr, "\n")
            return typed.decode(errors="replace").strip()
        return ""

    def _print(self, *painted: str) -> None:
        for line in painted:
            if self._mid_line:
                write(sys.stdout, "\n")
                self._mid_line = False
            text = line if self._colour else without_colour(line)
            write(sys.stderr, f"{text}\n")


def _figures_of(turn: TurnEnded) -> str:
    read = turn.usage.context_tokens - turn.usage.output_tokens
    figures = f"{counted(turn.requests, 'request')}, {read:,} tokens in, {turn.usage.output_tokens:,} out"
    if turn.total_cost_usd is not None:
        figures += f", about ${turn.total_cost_usd:.4f}"
    return figures
