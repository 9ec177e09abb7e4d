"""One session: takes typed commands in order and emits typed events. It knows no dialect.

Requests run one after another, and so do prompts, but a request does not wait for a model's turn.
Answers and interrupts act at once, so the reader never waits on a turn.
"""

import math
from pathlib import Path
from typing import assert_never

import anyio
import msgspec
from anyio.abc import TaskStatus
from anyio.streams.memory import MemoryObjectReceiveStream

from agent_server.agent.loop import Agent
from agent_server.agent.services import Workbench
from agent_server.agent.turn import Turn
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.savings.control import control_eco
from agent_server.session.backpressure import TOO_MUCH, Load
from agent_server.session.frontend_conversation import Direct
from agent_server.session.pending import Work, unserved
from agent_server.session.prompts import SLASH_COMMANDS, Prompts
from agent_server.storage.waiting import WaitingPrompts
from eco.guard import estimate_tokens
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
    def __init__(self, session_id: str, bench: Workbench, agent: Agent, waiting: WaitingPrompts) -> None:
        self.id = session_id
        self.load = Load()
        self._bench = bench
        self._emit = bench.frontend.emit
        self._agent = agent
        self._direct = Direct(bench)
        self._prompts = Prompts(bench, agent, waiting, self._direct.forget)
        self._submit, self._inbox = anyio.create_memory_object_stream[Work](math.inf)
        self._unfinished: list[Work] = []

    @property
    def info(self) -> SessionInfo:
        bench = self._bench
        tools = tuple(self._agent.tools(Turn(anyio.CancelScope())))
        return SessionInfo(
            self.id, str(bench.options.cwd), bench.model, bench.policy.mode, bench.engine.state.enabled,
            tools, SLASH_COMMANDS, tuple(bench.mcp.status),
        )  # fmt: skip

    @property
    def cwd(self) -> Path:
        """Where the agent stands now, after any `cd`."""
        return self._agent.context.cwd

    async def submit(self, command: Command) -> None:
        """Waits while the load is full, unless the session needs an answer that may be next in line."""
        frontend = self._bench.frontend
        if isinstance(command, Answer):
            frontend.answer(command)
        elif isinstance(command, Interrupt):
            candidates = self._interruptible()
            for work in [work for work in candidates if work.started] or candidates[:1]:
                work.scope.cancel()
            self._emit(Done(id=command.id))
        else:
            await self.load.wait_for_room(give_up=lambda: frontend.is_asking)
            if self.load.full:
                self._emit(unserved(command, Outcome.FAILED, f"Refused: {TOO_MUCH}."))
            else:
                self._accept(command)

    def interrupt_all(self) -> None:
        """Unlike Interrupt, this also ends the work that has not started."""
        for work in self._interruptible():
            work.scope.cancel()

    def end_input(self) -> None:
        """Work already submitted is finished, and then `run` returns."""
        self._submit.close()
        self._bench.frontend.stop_listening()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        """Even if it is cancelled, all that was submitted gets its reply."""
        self._bench.frontend.start(self.info)
        task_status.started()
        queue, turns = anyio.create_memory_object_stream[tuple[Prompt, Work]](math.inf)
        slash: Work | None = None
        ending = Outcome.INTERRUPTED, "The server was stopped."
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._run_turns, turns)
                with queue, self._inbox, self._submit:
                    async for work in self._inbox:
                        await self._bench.frontend.drain()
                        if isinstance(work.command, Prompt):
                            queue.send_nowait((work.command, work))
                            slash = work if work.is_instant_prompt else slash
                            continue
                        if slash and work.follows_instant_prompts:
                            await slash.done.wait()
                        work.started = True
                        self._finish(work, await self._reply(work.command, work.scope))
        except Exception as error:
            ending = Outcome.FAILED, f"The session failed and was closed: {error!r}"
            raise
        finally:
            for work in list(self._unfinished):
                self._finish(work, unserved(work.command, *ending))

    async def _run_turns(self, turns: MemoryObjectReceiveStream[tuple[Prompt, Work]]) -> None:
        with turns:
            async for prompt, work in turns:
                work.started = True
                self._emit(TurnStarted(self.info))
                self._finish(work, await self._prompts.run(prompt, work.kept, work.scope))

    def _accept(self, command: Prompt | Request) -> None:
        kept = self._prompts.keep(command) if isinstance(command, Prompt) else []
        work = Work(command, len(msgspec.json.encode(command)), kept)
        self._submit.send_nowait(work)
        self._unfinished.append(work)
        self.load.add(work.size)

    def _finish(self, work: Work, event: Event) -> None:
        self._unfinished.remove(work)
        self.load.remove(work.size)
        work.done.set()
        self._emit(event)

    def _interruptible(self) -> list[Work]:
        return [work for work in self._unfinished if work.is_interruptible]

    async def _reply(self, request: Request, scope: anyio.CancelScope) -> Done | Failed:
        try:
            return Done(request.id, await self._report(request, scope))
        except UsageError as error:
            return Failed(request.id, str(error))
        except Exception as error:
            log_fault("request failed", error)
            return Failed(request.id, f"Internal error: {error!r}")

    async def _report(self, request: Request, scope: anyio.CancelScope) -> Report:
        bench = self._bench
        match request:
            case commands.Initialize():
                bench.hooks.register(request.hooks)
                return self.info
            case commands.Eco():
                return control_eco(bench.engine.state, request.arg)
            case commands.CallTool():
                return await self._direct.call_tool(request, scope)
            case commands.Compress():
                return await self._direct.compress(request)
            case commands.SetMode():
                bench.policy.mode = request.mode
                return {"mode": request.mode}
            case commands.SetModel():
                bench.model = request.model or bench.options.model
                return {}
            case commands.GetContextUsage():
                return self.context_usage()
            case commands.GetMcpStatus():
                await bench.mcp.ready()
                return {"mcpServers": bench.mcp.status}
            case _:
                assert_never(request)

    def context_usage(self) -> ContextReport:
        bench, request = self._bench, self._agent.request(Turn(anyio.CancelScope()))
        sizes = {
            "System prompt": estimate_tokens(request.system),
            "Tools": estimate_tokens(msgspec.json.encode(request.tools).decode()),
        }
        total = max(self._agent.conversation.memory.used_tokens, sum(sizes.values()))
        files = {str(path): estimate_tokens(text) for path, text in bench.instructions.items()}
        return ContextReport(
            bench.model, total, bench.window, sizes | {"Messages": total - sum(sizes.values())}, files
        )
