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
from protocol.events import Done, Event, Failed, Outcome, Replied, TurnEnded
from protocol.jsonrpc import Id, Json, Response
from protocol.messages import Message, ToolUse
from tools.files.preview import proposed_change


@dataclass(eq=False)
class _Pending:
    """A request that awaits its reply. It travels through the session as the command's id."""

    id: Id
    wants_options: bool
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
        pending = _Pending(request_id, isinstance(params, requests.SetOption))
        command: commands.Command
        if isinstance(params, requests.Prompt):
            command = self._prompt(commands.Prompt(params.content, pending))
        elif isinstance(params, requests.SetMode):
            command = commands.SetMode(params.mode_id, id=pending)
        else:
            command = config.command_for(params, pending)
        self._pending.append(pending)
        await self._session.submit(command)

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
            self._wire.send(self._reply(event.id, event))
            self._pending.remove(event.id)
        return None

    def _prompt(self, prompt: commands.Prompt) -> commands.Prompt:
        # An editor may attach the open file to whatever is typed.
        if slash_command(bare := replace(prompt, content=prompt.content[:1])):
            return bare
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
        return jsonrpc.result(pending.id, self._options() if pending.wants_options else {})

    def _preview(self, use: ToolUse, path: str) -> tuple[str | None, str] | None:
        return proposed_change(use.name, use.input, path, self._buffers.last_read(path))

    def _options(self) -> Json:
        return {"configOptions": config.config_options(self._told, self._models)}

    def _send_usage(self) -> None:
        usage = self._session.context_usage()
        spent = usage.total_cost_usd
        cost = {} if spent is None else {"cost": {"amount": spent, "currency": "USD"}}
        self._wire.send(self._updates.update("usage_update", used=usage.tokens, size=usage.window, **cost))
