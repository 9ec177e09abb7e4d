"""Builds a session from its options, new or resumed, and takes it down again."""

import os
import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from agent_server.agent.conversation import Conversation
from agent_server.agent.frontend import Frontend
from agent_server.agent.hooks import Hooks
from agent_server.agent.loop import Agent
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.agent.services import SessionServices
from agent_server.agent.system_prompt import instruction_files
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.mcp_client.servers import McpServers
from agent_server.permissions.policy import Policy
from agent_server.session.session import Session
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder, expire_sessions
from agent_server.storage.transcript import Record, Replaced, Said, Transcript
from agent_server.storage.waiting import WaitingPrompts
from eco.engine import Engine
from eco.tee import VARIABLE, OutputStore
from protocol.events import McpQuestion
from tools.bash.shell import Shell
from tools.builtin import builtin_tools


@asynccontextmanager
async def open_session(
    runtime: Runtime, options: SessionOptions, frontend: Frontend
) -> AsyncIterator[Session]:
    """Raises UsageError before anything starts. On leaving, every process that it started is ended."""
    resumed = SessionFolder(options.resume) if options.resume else None
    folder = (
        resumed if resumed and not options.fork else SessionFolder(options.session_id or str(uuid.uuid4()))
    )
    policy = Policy(options.cwd, folder.outputs, runtime.settings_file, options.permissions)
    with ExitStack() as held:
        _claim(folder, resumed, held)
        transcript = Transcript(
            folder.transcript, options.cwd, frontend.notice, lambda: conversation.snapshot()
        )

        def store_context() -> None:
            if conversation.facts.calls or os.path.exists(folder.context):
                save_context(folder.context, StoredContext(VERSION, conversation.facts))

        def on_record(record: Record) -> None:
            transcript.append(record)
            if isinstance(record, Replaced) or (
                isinstance(record, Said) and record.message.role == "assistant"
            ):
                store_context()

        conversation = Conversation(options.cwd, on_record)
        stored = load_context(folder.context)
        conversation.replay(transcript.read() if resumed else (), stored.facts if stored else None)
        if options.store_at_once and not resumed:
            transcript.flush()
        held.callback(transcript.catch_up)
        held.callback(store_context)
        async with anyio.create_task_group() as tasks:
            services = _services_for(runtime, options, frontend, folder, policy, tasks)
            tasks.start_soon(
                partial(anyio.to_thread.run_sync, expire_sessions, runtime.settings.sessions.keep_days)
            )
            waiting = WaitingPrompts(folder.path, transcript.flush)
            yield Session(folder.id, services, Agent(services, conversation), waiting)
            tasks.cancel_scope.cancel()


def _claim(folder: SessionFolder, resumed: SessionFolder | None, held: ExitStack) -> None:
    if resumed and not os.path.exists(resumed.transcript):
        raise UsageError(f"there is no session {resumed.id} in {resumed.path.parent}")
    if folder is not resumed and os.path.exists(folder.transcript):
        raise UsageError(f"session {folder.id} exists already; use --resume to go on with it")
    held.enter_context(folder.in_use())
    if resumed and folder is not resumed:
        try:
            shutil.copytree(resumed.path, folder.path, dirs_exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot copy session {resumed.id}: {error}") from None


def _services_for(
    runtime: Runtime,
    options: SessionOptions,
    frontend: Frontend,
    folder: SessionFolder,
    policy: Policy,
    tasks: TaskGroup,
) -> SessionServices:
    def hook_input() -> dict[str, Any]:
        place = {"transcript_path": str(folder.transcript), "cwd": str(options.cwd)}
        return {"session_id": folder.id, "permission_mode": policy.mode} | place

    async def ask_frontend(server: str, message: dict[str, Any]) -> dict[str, Any]:
        answer = await frontend.ask(McpQuestion(server, message))
        return answer if isinstance(answer, dict) else {}

    async def notify(text: str) -> None:
        frontend.notice(text)

    environment, reaper = runtime.child_environment, runtime.reaper
    mcp = McpServers(
        options.mcp_servers,
        cwd=options.cwd,
        environment=environment,
        reaper=reaper,
        ask_frontend=ask_frontend,
        notify=notify,
    )
    mcp.start(tasks)
    store = OutputStore(folder.outputs, short_paths=True)
    engine = Engine(runtime.eco, store, partial(log_fault, "eco passed the output through"))
    shell = Shell(tasks, reaper, environment | {VARIABLE: str(store.folder)}, runtime.limits)
    tools = builtin_tools(shell, tasks)
    instructions = instruction_files(options.cwd) if options.load_instructions else {}
    hooks = Hooks(frontend, hook_input)
    return SessionServices(
        runtime, options, frontend, policy, hooks, engine, mcp, tools, instructions, options.model
    )
