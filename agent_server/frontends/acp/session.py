"""One of an editor's open sessions: requests go in as commands, and its events come out as frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import anyio
from anyio.abc import TaskStatus
from msgspec.structs import replace

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.errors import UsageError
from agent_server.frontends.acp import choices, history
from agent_server.frontends.acp.buffers import EditorBuffers
from agent_server.frontends.acp.calls import describe
from agent_server.frontends.acp.login import require_credentials
from agent_server.frontends.wire import Wire
from agent_server.logs import log_fault
from agent_server.session.backpressure import TOO_MUCH
from agent_server.session.lifecycle import open_session
from agent_server.session.slash import slash_command
from protocol import commands, jsonrpc
from protocol.acp import config, requests
from protocol.acp.updates import Updates, failure, prompt_reply
from protocol.commands import Priority
from protocol.events import Done, Event, Failed, Outcome, Replied, TurnEnded
from protocol.jsonrpc import Id, Json, Response
from protocol.messages import Message, ToolUse
from tools.files.preview import proposed_change


@dataclass(eq=False)
class _Pending:
    """A request that awaits its reply. It travels through the session as the command's id."""

    id: Id
    params: requests.Prompt | requests.SetMode | requests.SetOption
    cancelled: bool = False


class EditorSession:
    def __init__(
        self,
        session_id: str,
        wire: Wire,
        buffers: EditorBuffers,
        models: Sequence[str],
        on_change: Callable[[], None],
    ) -> None:
        self.id = session_id
        self.closing = False
        self.closed = anyio.Event()
        self._wire = wire
        self._buffers = buffers
        self._models = models
        self._on_change = on_change
        self._updates = Updates(session_id, describe, self._preview)
        self._pending: list[_Pending] = []
        self._held_replies: list[Json] = []
        """If steering comes too late to join a turn, that prompt stays open until it has been answered."""
        self._early: list[Event] | None = []
        """Events wait here until the editor has been told that the session exists."""

    async def run(self, runtime: Runtime, options: SessionOptions, *, task_status: TaskStatus[None]) -> None:
        """Raises only if it cannot open. A later fault ends this session and no other."""
        opened = False
        try:
            self._runtime, frontend = runtime, Frontend(self.emit, self._wire.drain)
            async with open_session(runtime, options, frontend, self._buffers) as self._session:
                opened, self._titled, self._told = True, bool(options.resume), self._session.info
                await self._session.run(task_status=task_status)
        except Exception as error:
            if not opened:
                raise
            log_fault("session failed", error)
        finally:
            self.closing = True
            self.closed.set()

    async def greet(self, request_id: Id, params: requests.New) -> None:
        if isinstance(params, requests.Load):
            for frame in history.replay(self.id, self._told.cwd, self._updates):
                self._wire.send(frame)
                await self._wire.drain()
        self._told = self._session.info
        named = {} if isinstance(params, requests.Resume) else {"sessionId": self.id}
        self._wire.send(
            jsonrpc.result(request_id, named | {"modes": config.modes(self._told.mode)} | self._options())
        )
        early, self._early = self._early or [], None
        for event in early:
            self.emit(event)
        self._send_usage()

    async def submit(
        self, request_id: Id, params: requests.Prompt | requests.SetMode | requests.SetOption
    ) -> None:
        if self._session.backpressure.full:  # The reader must never wait on one session.
            raise UsageError(f"in session {self.id}, {TOO_MUCH}")
        pending = _Pending(request_id, params)
        command: commands.Command
        if isinstance(params, requests.Prompt):
            command = self._prompt(params, pending)
        elif isinstance(params, requests.SetMode):
            command = commands.SetMode(params.mode_id, id=pending)
        else:
            command = config.command_for(params, pending)
        self._pending.append(pending)
        await self._session.submit(command)

    async def steer(self, request_id: Id, params: requests.Steer) -> None:
        """Replies at once, since the message has no turn of its own to wait for."""
        is_busy = any(isinstance(pending.params, requests.Prompt) for pending in self._pending)
        if is_busy or params.may_start_turn:
            await self.submit(request_id, params)
            result = {"outcome": "injected" if is_busy else "startedNewTurn"}
        else:
            result = {"outcome": "promptRequired", "reason": "noRunningTurn"}
        self._wire.send(jsonrpc.result(request_id, result))

    async def offer(self, response: Response) -> None:
        self._buffers.offer(response)
        if answer := self._updates.answer_from(response):
            await self._session.submit(answer)

    def cancel(self) -> None:
        for pending in self._pending:
            pending.cancelled = True
        self._session.interrupt_all()

    def end_input(self) -> None:
        self.closing = True
        self._buffers.close()
        self._session.end_input()

    def announce_changes(self) -> None:
        if self._early is None:
            before, self._told = self._told, self._session.info
            choices.remember(before, self._told)
            for frame in self._updates.changes(before, self._told, self._models):
                self._wire.send(frame)

    def emit(self, event: Event) -> None:
        if self._early is not None:
            return self._early.append(event)
        for frame in self._updates.frames_for(event, str(self._session.cwd)):
            self._wire.send(frame)
        if isinstance(event, TurnEnded) or (isinstance(event, Replied) and not event.parent):
            self._send_usage()
        if isinstance(event, TurnEnded | Done | Failed):
            self._on_change()
            self._finish(event.id, event)
        return None

    def _finish(self, pending: _Pending, event: TurnEnded | Done | Failed) -> None:
        self._pending.remove(pending)
        if not isinstance(event, TurnEnded):
            return self._wire.send(self._reply(pending, event))
        for joined in event.joined_ids:
            self._pending.remove(joined)
        if not isinstance(pending.params, requests.Steer):
            self._held_replies.append(self._reply(pending, event))
        elif event.outcome not in (Outcome.COMPLETED, Outcome.INTERRUPTED):
            self._wire.send(self._updates.note(event.text))
        if not any(isinstance(other.params, requests.Steer) for other in self._pending):
            for reply in self._held_replies:
                self._wire.send(reply)
            self._held_replies.clear()
        return None

    def _prompt(self, params: requests.Prompt, pending: _Pending) -> commands.Prompt:
        # An editor may attach the open file to whatever is typed.
        bare = commands.Prompt(params.typed, pending)
        if params.content[:1] == params.typed and slash_command(bare):
            return bare
        priority = Priority.NEXT if isinstance(params, requests.Steer) else Priority.LATER
        prompt = commands.Prompt(params.content, pending, priority=priority)
        require_credentials(self._runtime)
        if not self._titled and (title := requests.title_from(Message("user", prompt.content).text)):
            self._titled = True
            self._wire.send(self._updates.update("session_info_update", title=title))
        return prompt

    def _reply(self, pending: _Pending, event: TurnEnded | Done | Failed) -> Json:
        if isinstance(event, TurnEnded):
            # A slash command that took effect must not be reported as cancelled.
            cancelled = pending.cancelled and not (event.local and event.outcome is Outcome.COMPLETED)
            return prompt_reply(
                pending.id, replace(event, outcome=Outcome.INTERRUPTED) if cancelled else event
            )
        if isinstance(event, Failed):
            return failure(pending.id, event.error)
        wants_options = isinstance(pending.params, requests.SetOption)
        return jsonrpc.result(pending.id, self._options() if wants_options else {})

    def _preview(self, use: ToolUse, path: str) -> tuple[str | None, str] | None:
        return proposed_change(use.name, use.input, path, self._buffers.last_read(path))

    def _options(self) -> Json:
        return {"configOptions": config.config_options(self._told, self._models)}

    def _send_usage(self) -> None:
        usage = self._session.context_usage()
        spent = usage.total_cost_usd
        cost = {} if spent is None else {"cost": {"amount": spent, "currency": "USD"}}
        self._wire.send(self._updates.update("usage_update", used=usage.tokens, size=usage.window, **cost))
