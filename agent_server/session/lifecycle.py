"""Builds a session from its options, new or resumed, and takes it down again."""

import os
import shutil
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from agent_server.agent import notes
from agent_server.agent.frontend import Frontend
from agent_server.agent.hooks import Hooks
from agent_server.agent.loop import Agent
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.agent.services import SessionServices
from agent_server.errors import UsageError
from agent_server.history.conversation import Conversation
from agent_server.instructions.loaded import load_instructions
from agent_server.logs import log_fault
from agent_server.mcp_client.servers import McpServers
from agent_server.permissions.confinement import resumed_permissions, sandbox_for
from agent_server.permissions.policy import Policy
from agent_server.session.session import Session
from agent_server.storage.context_file import VERSION, StoredContext, load_context, save_context
from agent_server.storage.folders import SessionFolder, expire_sessions
from agent_server.storage.listing import project_of
from agent_server.storage.transcript import Record, Replaced, Retracted, Said, Transcript
from agent_server.storage.waiting import WaitingPrompts
from eco import FOLDER_VARIABLE, Engine, OutputStore
from protocol.events import McpQuestion
from tools.bash.job_record import take_lost_jobs_note
from tools.bash.shell import Shell
from tools.builtin import builtin_tools
from tools.user_files.checkpoints import Checkpoints
from tools.user_files.store import Editor, UserFiles


@asynccontextmanager
async def open_session(
    runtime: Runtime, options: SessionOptions, frontend: Frontend, editor: Editor | None = None
) -> AsyncIterator[Session]:
    """Raises UsageError before anything starts. On leaving, every process that it started is ended."""
    runtime.require_price(options.model, options.max_budget_usd)
    resumed = SessionFolder(options.resume) if options.resume else None
    folder = (
        resumed if resumed and not options.fork else SessionFolder(options.session_id or str(uuid.uuid4()))
    )
    permissions = options.permissions
    if resumed and not options.mode_is_given:
        permissions = resumed_permissions(permissions, resumed.path)
    policy = Policy(options.cwd, folder.outputs, runtime.settings_file, permissions)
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
        records = _Replay(transcript.read() if resumed else ())
        conversation.replay(records, stored.facts if stored else None)
        earlier_project = project_of(folder) if resumed else None
        if options.store_at_once and not resumed:
            transcript.flush()
        held.callback(transcript.catch_up)
        held.callback(store_context)
        async with anyio.create_task_group() as tasks:
            services = _services_for(runtime, options, frontend, folder, policy, UserFiles(editor), tasks)
            tasks.start_soon(
                partial(anyio.to_thread.run_sync, expire_sessions, runtime.settings.sessions.keep_days)
            )
            agent = Agent(services, conversation)
            if records.ends_mid_turn:
                agent.tell(notes.WITHDRAWN)
            if lost_jobs := take_lost_jobs_note(folder.path):
                agent.tell(lost_jobs)
            if earlier_project and earlier_project != options.cwd:
                agent.move_to(options.cwd)
                agent.tell(notes.moved(earlier_project, options.cwd))
            folder.write_about(runtime.settings_file, runtime.settings.sessions.keep_days, options.cwd)
            yield Session(services, agent, WaitingPrompts(folder.path, transcript.flush))
            tasks.cancel_scope.cancel()


class _Replay:
    """Passes stored records on, and notes whether they stop before the last prompt was answered."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.ends_mid_turn = False
        self._records = records

    def __iter__(self) -> Iterator[Record]:
        for record in self._records:
            match record:
                case Said(message, is_note=False):
                    self.ends_mid_turn = message.role == "user" or bool(message.tool_uses)
                case Said(message):
                    self.ends_mid_turn &= message.text != notes.WITHDRAWN
                case Retracted() | Replaced(messages=()):
                    self.ends_mid_turn = False
            yield record


def _claim(folder: SessionFolder, resumed: SessionFolder | None, held: ExitStack) -> None:
    if resumed and not os.path.exists(resumed.transcript):
        raise UsageError(f"there is no session {resumed.id} in {resumed.path.parent}")
    if folder is not resumed and os.path.exists(folder.transcript):
        raise UsageError(f"session {folder.id} exists already; use --resume to go on with it")
    held.enter_context(folder.in_use())
    if resumed and folder is not resumed:
        try:
            # Following a link in the sandbox's /tmp would copy in what the sandbox hides.
            shutil.copytree(resumed.path, folder.path, symlinks=True, ignore=_not_forked, dirs_exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot copy session {resumed.id}: {error}") from None


def _not_forked(folder: str, names: list[str]) -> list[str]:
    """Waiting prompts are done once, in the original. Sockets and pipes cannot be copied."""
    paths = [Path(folder, name) for name in names]
    return [
        path.name
        for path in paths
        if path.name.startswith("waiting-") or not (path.is_symlink() or path.is_file() or path.is_dir())
    ]


def _services_for(
    runtime: Runtime,
    options: SessionOptions,
    frontend: Frontend,
    folder: SessionFolder,
    policy: Policy,
    files: UserFiles,
    tasks: TaskGroup,
) -> SessionServices:
    def hook_input() -> dict[str, Any]:
        place = {"transcript_path": str(folder.transcript), "cwd": str(options.cwd)}
        return {"session_id": folder.id, "permission_mode": policy.mode} | place

    async def ask_frontend(server: str, message: dict[str, Any]) -> dict[str, Any]:
        answer = await frontend.ask(McpQuestion(server, message))
        return answer if isinstance(answer, dict) else {}

    def may_write(path: Path) -> bool:
        return not policy.files.denial(path, writing=True)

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
    sandbox = sandbox_for(tasks, policy, runtime.settings.sandbox, frontend, can_ask=options.can_ask)
    shell = Shell(tasks, reaper, environment | {FOLDER_VARIABLE: str(store.folder)}, runtime.limits, sandbox)
    tools = builtin_tools(shell, tasks, folder.path)
    instructions = load_instructions(
        options.cwd,
        runtime.settings_file.parent,
        options.instruction_authors,
        policy.may_include,
        frontend.notice,
    )
    for skill in instructions.skills.values():
        if skill.has_folder:
            policy.let_read(skill.path.parent)
    checkpoints = Checkpoints(folder.checkpoints, options.cwd, files, may_write)
    hooks = Hooks(frontend, hook_input)
    return SessionServices(
        runtime,
        options,
        frontend,
        policy,
        hooks,
        engine,
        mcp,
        tools,
        instructions,
        options.model,
        files,
        checkpoints,
        sandbox,
        folder.id,
    )
