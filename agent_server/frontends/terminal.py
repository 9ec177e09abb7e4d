"""`agent-server -p`: one prompt, with progress on stderr and the answer on stdout."""

import os
import signal
import sys
import termios
from contextlib import suppress
from pathlib import Path

import anyio
import anyio.lowlevel
import msgspec
from msgspec.structs import replace

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.session.lifecycle import open_session
from agent_server.session.session import Session
from eco.text import counted
from protocol import events
from protocol.commands import Allow, Answer, Deny, Interrupt, Prompt
from protocol.describe import one_line, printable, saving_of
from protocol.events import Event, Outcome, PermissionQuestion, TurnEnded
from protocol.framing import encode_json
from protocol.messages import Message, Text, Thinking, ToolUse
from protocol.native.dialect import result_frame
from protocol.stream import BlockDelta, Retrying, TextDelta
from tools.builtin import subject_of
from tools.files.preview import proposed_diff

_DIM, _BOLD, _RED, _GREEN = "2", "1", "31", "32"
_NO = ("", "n", "no")


def answer(runtime: Runtime, options: SessionOptions, prompt: str, *, as_json: bool) -> int:
    """Gives the exit code, which is 0 only for a whole answer from an agent that was able to work."""
    options = replace(options, can_ask=sys.stdin.isatty() and sys.stderr.isatty())
    ended = anyio.run(_run, runtime, options, prompt, as_json)
    if ended.outcome is Outcome.COMPLETED and ended.allowed_nothing:
        return 1
    return {Outcome.COMPLETED: 0, Outcome.INTERRUPTED: 130}.get(ended.outcome, 1)


async def _run(runtime: Runtime, options: SessionOptions, prompt: str, as_json: bool) -> TurnEnded:
    emit, received = anyio.create_memory_object_stream[Event](float("inf"))
    view = _View(as_json)

    async def interrupt_on_signal() -> None:
        async for _ in signals:
            view.stop_asking()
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
                await view.show(event, session)
            tasks.cancel_scope.cancel()
    view.finish(ended, session.id, runtime.eco.savings.total.saved_tokens)
    return ended


class _View:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._asking = anyio.CancelScope()
        self._interrupted = False
        self._always: set[str] = set()
        # When both go to the terminal, the streamed text is the answer.
        self._live = sys.stdout.isatty() and sys.stderr.isatty() and not as_json
        self._colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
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
            print(file=sys.stderr, flush=True)
            self._mid_line = False

    async def show(self, event: Event, session: Session) -> None:
        match event:
            case events.Streamed(BlockDelta(delta=TextDelta(text)), None) if self._live:
                print(printable(text), end="", flush=True)
                self._mid_line = not text.endswith("\n")
            case events.Streamed(Retrying() as retry):
                self._line(f"{retry.reason}; trying again in {retry.delay_seconds:.1f} s", _DIM)
            case events.Replied(reply, parent):
                self._calls |= {call.id: call for call in reply.message.tool_uses}
                self._last_reply = self._last_reply if parent else reply.message.text
                if reply.message.tool_uses and not parent:
                    self._show_remark(reply.message)
            case events.ToolRunning(call_id, "", parent):
                self._announce(call_id, parent)
            case events.ToolFinished():
                self._show_result(event)
            case events.Compacted():
                self._line("Compacted the conversation.", _DIM)
            case events.Notice(text):
                self._line(f"warning: {text}", _RED)
            case events.Asked(question_id, PermissionQuestion() as question):
                if not self._interrupted:
                    await session.submit(Answer(question_id, await self._ask(question, session.cwd)))
            case events.Asked(question_id):
                await session.submit(Answer(question_id, error="it needs an SDK frontend"))

    def finish(self, turn: TurnEnded, session_id: str, saved_tokens: int) -> None:
        if self._as_json:
            print(encode_json(result_frame(turn, session_id)).decode(), flush=True)
        if turn.outcome is not Outcome.COMPLETED:
            self._line(turn.text, _RED)
        elif not (self._as_json or (self._live and turn.text.endswith(self._last_reply) and not turn.local)):
            print(printable(turn.text) if sys.stdout.isatty() else turn.text, flush=True)
        if turn.allowed_nothing:
            denied = counted(len(turn.denials), "call")
            self._line(
                f"Denied {denied}, and nothing was changed. See --allowedTools and --permission-mode.", _RED
            )
        if turn.requests:
            read = turn.usage.context_tokens - turn.usage.output_tokens
            figures = (
                f"{counted(turn.requests, 'request')}, {read:,} tokens in, {turn.usage.output_tokens:,} out"
            )
            if turn.total_cost_usd is not None:
                figures += f", about ${turn.total_cost_usd:.4f}"
            self._line(f"{figures}; eco saved about {saved_tokens:,}\nGo on with --resume {session_id}", _DIM)

    def _show_remark(self, message: Message) -> None:
        """What the model said before its calls. Some models give that as thinking."""
        if message.text and not self._live:
            self._line(message.text)
        elif not message.text:
            for block in message.content:
                if isinstance(block, Thinking) and block.thinking.strip():
                    self._line(one_line(block.thinking), _DIM)

    def _title(self, call_id: str) -> str:
        call = self._calls[call_id]
        return one_line(f"{call.name} {subject_of(call.name, call.input)}")

    def _announce(self, call_id: str, parent: str | None) -> None:
        self._line(f"{'  ' * bool(parent)}> {self._title(call_id)}", _BOLD)
        self._running.add(call_id)
        self._last_announced = call_id

    def _show_result(self, event: events.ToolFinished) -> None:
        result, lead = event.result, "  " * (1 + bool(event.parent))
        if result.tool_use_id not in self._running:
            self._announce(result.tool_use_id, event.parent)
        if result.tool_use_id != self._last_announced:  # Other calls have come between.
            lead += f"{self._title(result.tool_use_id)}: "
        self._running.remove(result.tool_use_id)
        self._last_announced = ""
        lines = result.text.splitlines()
        gist = one_line(lines[-1]) if result.is_error and lines else counted(len(lines), "line")
        saving = saving_of(event.output)
        self._line(
            f"{lead}{gist}{', ' * bool(saving)}{saving}",
            _RED if result.is_error else _GREEN if saving else _DIM,
        )
        del self._calls[result.tool_use_id]

    async def _ask(self, question: PermissionQuestion, cwd: Path) -> Allow | Deny:
        call, rules = question.call, question.suggested_rules
        if rules and self._always.issuperset(rules):  # It was queued behind that answer.
            return Allow()
        self._line(f"{call.name} needs permission: {one_line(question.reason)}", _BOLD)
        self._show_call(call, cwd)
        always = f", [a]lways {one_line(', '.join(rules))}" if rules else ""
        while (typed := await self._read_line(f"Allow? [y]es, [n]o{always}: ")) not in _NO:
            if typed in ("y", "yes"):
                return Allow()
            if rules and typed in ("a", "always"):
                self._always.update(rules)
                return Allow(allow_rules=rules, lasting=True)
        return Deny()

    def _show_call(self, call: ToolUse, cwd: Path) -> None:
        """A change to a file as a diff, and any other call as its arguments."""
        name = subject_of(call.name, call.input)
        if diff := proposed_diff(call.name, call.input, os.path.join(cwd, os.path.expanduser(name))):
            self._line(one_line(f"  {name}"))
            for line in diff:
                self._line(f"  {line}", {"+": _GREEN, "-": _RED, "@": _DIM}.get(line[0], ""))
            return
        for name, value in call.input.items():
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            self._line(f"  {name}:" + (f"\n{text}".replace("\n", "\n    ") if "\n" in text else f" {text}"))

    async def _read_line(self, prompt: str) -> str:
        with suppress(termios.error):  # Keys typed earlier were not meant for this question.
            termios.tcflush(0, termios.TCIFLUSH)
        print(printable(prompt), end="", file=sys.stderr, flush=True)
        with anyio.CancelScope() as self._asking:
            await anyio.wait_readable(0)
            if not (typed := os.read(0, 1024)).endswith(b"\n"):  # Ctrl-D
                print(file=sys.stderr, flush=True)
            return typed.decode(errors="replace").strip().lower()
        return ""

    def _line(self, text: str, style: str = "") -> None:
        if self._mid_line:
            print(flush=True)
            self._mid_line = False
        text = printable(text)
        print(f"\x1b[{style}m{text}\x1b[0m" if self._colour and style else text, file=sys.stderr, flush=True)
