"""One session: takes typed commands in order and emits typed events. It knows no dialect.

Requests run one after another, and so do prompts, but a request does not wait for a model's turn.
Answers and interrupts act at once, so the reader never waits on a turn.
"""

import math
from pathlib import Path
from typing import Any, assert_never

import anyio
import msgspec
from anyio.abc import TaskStatus
from msgspec.structs import replace

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.savings.control import control_eco
from agent_server.session.backpressure import TOO_MUCH, Backpressure
from agent_server.session.frontend_conversation import FrontendConversation
from agent_server.session.pending import PendingRequest, unserved
from agent_server.session.prompts import Prompts
from agent_server.session.queue import PromptQueue
from agent_server.session.slash import menu
from agent_server.session.undo import Undo
from agent_server.storage.waiting import WaitingPrompts
from eco import estimate_tokens
from protocol import commands
from protocol.commands import Answer, Command, Interrupt, Prompt, Request
from protocol.events import (
    ContextReport,
    Done,
    Event,
    Failed,
    Outcome,
    Report,
    SessionInfo,
    TurnStarted,
)


class Session:
    def __init__(self, services: SessionServices, agent: Agent, waiting: WaitingPrompts) -> None:
        self.id = services.session_id
        self.backpressure = Backpressure()
        self._services = services
        self._emit = services.frontend.emit
        self._agent = agent
        self._frontend_conversation = FrontendConversation(services)
        self._queue = PromptQueue()
        self._undo = Undo(services, agent)
        self._prompts = Prompts(
            services, agent, self._queue, waiting, self._undo, self._frontend_conversation.forget
        )
        self._submit, self._inbox = anyio.create_memory_object_stream[PendingRequest[Any]](math.inf)
        self._unfinished: list[PendingRequest[Any]] = []
        self._setup_problem = ""
        """Why `initialize` failed. The TypeScript SDK ignores that, and would go on without its hooks."""

    @property
    def info(self) -> SessionInfo:
        services = self._services
        tools = tuple(self._agent.tools(Turn(anyio.CancelScope())))
        return SessionInfo(
            self.id,
            str(services.options.cwd),
            services.model,
            services.policy.mode,
            services.engine.state.enabled,
            tools,
            menu(services),
            tuple(services.mcp.status),
        )

    @property
    def cwd(self) -> Path:
        """Where the agent stands now, after any `cd`."""
        return self._agent.context.cwd

    async def submit(self, command: Command) -> None:
        """Waits while the load is full, unless the session needs an answer that may be next in line."""
        frontend = self._services.frontend
        if isinstance(command, Answer):
            frontend.answer(command)
        elif isinstance(command, Interrupt):
            self._interrupt()
            self._emit(Done(id=command.id))
        else:
            await self.backpressure.wait_for_room(give_up=lambda: frontend.is_asking)
            if self.backpressure.full:
                self._emit(unserved(command, Outcome.FAILED, f"Refused: {TOO_MUCH}."))
            else:
                self._accept(command)

    def interrupt_all(self) -> None:
        """Unlike Interrupt, this also ends the work that has not started."""
        for pending in self._interruptible():
            pending.scope.cancel()

    def end_input(self) -> None:
        """Work already submitted is finished, and then `run` returns."""
        self._submit.close()
        self._services.frontend.stop_listening()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        """Even if it is cancelled, all that was submitted gets its reply."""
        await self._undo.recover()
        self._services.frontend.start(self.info)
        task_status.started()
        ending = Outcome.INTERRUPTED, "The server was stopped."
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._serve_inbox)
                tasks.start_soon(self._undo.beat)
                await self._run_turns()
                tasks.cancel_scope.cancel()
        except Exception as error:
            ending = Outcome.FAILED, f"The session failed and was closed: {error!r}"
            raise
        finally:
            for pending in list(self._unfinished):
                self._finish(pending, unserved(pending.command, *ending))

    async def _serve_inbox(self) -> None:
        """Answers the requests in order, and queues the prompts for their turns."""
        instant_prompt: PendingRequest[Prompt] | None = None
        with self._inbox, self._submit:
            async for pending in self._inbox:
                await self._services.frontend.drain()
                if isinstance(pending.command, Prompt):
                    if self._setup_problem and not pending.command.problem:
                        pending.command = replace(pending.command, problem=self._setup_problem)
                    self._queue.add(pending)
                    if pending.is_instant_prompt:
                        instant_prompt = pending
                    continue
                if instant_prompt and pending.follows_instant_prompts:
                    await instant_prompt.done.wait()
                if isinstance(pending.command, commands.RewindFiles):
                    await self._queue.wait_until_empty()
                pending.started = True
                self._finish(pending, await self._reply(pending.command, pending.scope))
        self._queue.close()

    async def _run_turns(self) -> None:
        while pending := await self._queue.start_turn():
            pending.started = True
            self._emit(TurnStarted(self.info))
            ended = await self._prompts.run(pending)
            self._queue.remove(pending)
            for joined in pending.joined:
                self._release(joined)
            self._finish(pending, ended)

    def _accept(self, command: Prompt | Request) -> None:
        kept = self._prompts.keep(command) if isinstance(command, Prompt) else []
        pending = PendingRequest(command, len(msgspec.json.encode(command)), kept)
        self._submit.send_nowait(pending)
        self._unfinished.append(pending)
        self.backpressure.add(pending.size)

    def _finish(self, pending: PendingRequest[Any], event: Event) -> None:
        self._release(pending)
        self._emit(event)

    def _release(self, pending: PendingRequest[Any]) -> None:
        self._unfinished.remove(pending)
        self.backpressure.remove(pending.size)
        pending.done.set()

    def _interrupt(self) -> None:
        """Ends the work that is running. If none has started yet, it ends the next."""
        candidates = self._interruptible()
        running = [pending for pending in candidates if pending.started]
        for pending in running or candidates[:1]:
            pending.scope.cancel()

    def _interruptible(self) -> list[PendingRequest[Any]]:
        return [pending for pending in self._unfinished if pending.is_interruptible]

    async def _reply(self, request: Request, scope: anyio.CancelScope) -> Done | Failed:
        try:
            return Done(request.id, await self._report(request, scope))
        except UsageError as error:
            if isinstance(request, commands.Initialize):
                self._setup_problem = f"The session could not be set up: {error}"
            return Failed(request.id, str(error))
        except Exception as error:
            log_fault("request failed", error)
            return Failed(request.id, f"Internal error: {error!r}")

    async def _report(self, request: Request, scope: anyio.CancelScope) -> Report:
        services = self._services
        match request:
            case commands.Initialize():
                self._initialize(request)
                return self.info
            case commands.Eco():
                return control_eco(services.engine.state, request.arg, services.bill)
            case commands.CallTool():
                return await self._frontend_conversation.call_tool(request, scope)
            case commands.Compress():
                return await self._frontend_conversation.compress(request)
            case commands.SetMode():
                services.policy.set_mode(request.mode)
                return {"mode": request.mode}
            case commands.SetModel():
                services.use_model(request.model or services.options.model)
                return {}
            case commands.GetContextUsage():
                return self.context_usage()
            case commands.RewindFiles():
                report = await self._undo.undo(request.user_message_id)
                return {"restored": report.restored, "removed": report.removed, "uncovered": report.uncovered}
            case commands.GetMcpStatus():
                await services.mcp.ready()
                return {"mcpServers": services.mcp.status}
            case _:
                assert_never(request)

    def _initialize(self, request: commands.Initialize) -> None:
        if request.problem:
            raise UsageError(request.problem)
        services = self._services
        services.hooks.register(request.hooks)
        if request.skills is not None:
            services.instructions.limit_skills(request.skills)
        services.options = replace(
            services.options,
            system_prompt=request.system_prompt or services.options.system_prompt,
            appended_prompt=request.appended_prompt or services.options.appended_prompt,
        )
        services.mcp.add(request.mcp_servers)
        self._setup_problem = ""

    def context_usage(self) -> ContextReport:
        services, request = self._services, self._agent.request(Turn(anyio.CancelScope()))
        sizes = {
            "System prompt": estimate_tokens(request.system),
            "Tools": estimate_tokens(msgspec.json.encode(request.tools).decode()),
        }
        total = max(self._agent.conversation.memory.used_tokens, sum(sizes.values()))
        files = {str(path): estimate_tokens(text) for path, text in services.instructions.files.items()}
        return ContextReport(
            services.model,
            total,
            services.window,
            sizes | {"Messages": total - sum(sizes.values())},
            files,
            services.spending.total_usd,
        )
