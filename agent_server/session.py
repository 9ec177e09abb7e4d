"""One session: takes typed commands in order and emits typed events. It knows no dialect.

Requests run one after another, and so do prompts, but a request does not wait for a model's turn.
Answers and interrupts act at once, so the reader never waits on a turn.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import assert_never

import anyio
import msgspec
from anyio.abc import TaskStatus

from agent_server.agent import Agent
from agent_server.direct import Direct
from agent_server.eco_control import control_eco
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.prompts import SLASH_COMMANDS, Prompts, slash_command
from agent_server.turn import Turn
from agent_server.workbench import Workbench
from eco.guard import estimate_tokens
from protocol import commands
from protocol.commands import Answer, Command, Interrupt, Prompt, Request
from protocol.events import ContextReport, Done, Event, Failed, Report, SessionInfo, Started, TurnStarted

MAX_QUEUED = 1_000


@dataclass(eq=False)
class _Work:
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    started: bool = False
    done: anyio.Event = field(default_factory=anyio.Event)


class Session:
    def __init__(self, session_id: str, bench: Workbench, agent: Agent) -> None:
        self.id = session_id
        self._bench = bench
        self._emit = bench.frontend.emit
        self._agent = agent
        self._direct = Direct(bench)
        self._prompts = Prompts(bench, agent, self._direct.forget)
        self._submit, self._inbox = anyio.create_memory_object_stream[tuple[Prompt | Request, _Work]](
            MAX_QUEUED
        )
        self._interruptible: list[_Work] = []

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
        """Waits only if MAX_QUEUED commands are ahead."""
        if isinstance(command, Answer):
            self._bench.frontend.answer(command)
        elif isinstance(command, Interrupt):
            for work in [work for work in self._interruptible if work.started] or self._interruptible[:1]:
                work.scope.cancel()
            self._emit(Done(id=command.id))
        else:
            work = _Work()
            if isinstance(command, commands.CallTool) or (
                isinstance(command, Prompt) and not _is_instant(command)
            ):
                self._interruptible.append(work)
            await self._submit.send((command, work))

    def interrupt_all(self) -> None:
        """Unlike Interrupt, this also ends the work that has not started."""
        for work in self._interruptible:
            work.scope.cancel()

    def end_input(self) -> None:
        """Work already submitted is finished, and then `run` returns."""
        self._submit.close()
        self._bench.frontend.stop_listening()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        self._emit(Started(self.info))
        task_status.started()
        queue, turns = anyio.create_memory_object_stream[tuple[Prompt, _Work]](MAX_QUEUED)

        async def run_turns() -> None:
            with turns:
                async for prompt, work in turns:
                    work.started = True
                    self._emit(TurnStarted(self.info))
                    self._finish(work, await self._prompts.run(prompt, work.scope))

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run_turns)
            with queue, self._inbox, self._submit:
                async for command, work in self._inbox:
                    await self._bench.frontend.drain()
                    if not isinstance(command, Prompt):
                        work.started = True
                        self._finish(work, await self._reply(command, work.scope))
                        continue
                    await queue.send((command, work))
                    if _is_instant(command):  # What was sent after `/eco off` must find eco off.
                        await work.done.wait()

    def _finish(self, work: _Work, event: Event) -> None:
        if work in self._interruptible:
            self._interruptible.remove(work)
        work.done.set()
        self._emit(event)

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


def _is_instant(prompt: Prompt) -> bool:
    return (slash_command(prompt) or ("",))[0] in ("eco", "clear")
