"""`agent-server` on a terminal: opens a session, and joins it to the keyboard and the screen."""

import io
import math
import signal
import sys
from collections.abc import AsyncIterator

import anyio
import anyio.lowlevel

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.frontends.terminal.chat import Chat
from agent_server.frontends.terminal.editor import LineEditor
from agent_server.frontends.terminal.output import write
from agent_server.frontends.terminal.plain import PlainPrompt
from agent_server.frontends.terminal.style import Ink, is_dumb_terminal, wants_colour
from agent_server.frontends.terminal.view import ChatView
from agent_server.session.lifecycle import open_session
from protocol.events import Event


async def converse(runtime: Runtime, options: SessionOptions) -> int:
    """Hold the conversation until the user leaves, and return the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The locale may lack a character.
    view = ChatView(options.cwd, colour=wants_colour(sys.stdout))
    emit, received = anyio.create_memory_object_stream[Event](math.inf)
    frontend = Frontend(emit.send_nowait, anyio.lowlevel.checkpoint)
    exit_code = 0

    async def show_events() -> None:
        async for event in received:
            chat.show(event)

    async def obey(signals: AsyncIterator[signal.Signals]) -> None:
        nonlocal exit_code
        async for number in signals:
            if number == signal.SIGINT:
                chat.interrupt()
            else:
                exit_code = 128 + number
                chat.leave()

    with emit, received, anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with (
            runtime.running(),
            open_session(runtime, options, frontend) as session,
            anyio.create_task_group() as tasks,
        ):
            chat = Chat(runtime, session, view, tasks)
            chat.greet(is_resumed=bool(options.resume))
            await tasks.start(session.run)
            tasks.start_soon(show_events)
            tasks.start_soon(obey, signals)
            prompt = PlainPrompt(chat) if is_dumb_terminal() else LineEditor(chat)
            await prompt.run()
            tasks.cancel_scope.cancel()

    if chat.folder.transcript.exists():
        view.add_gap()
        view.add_text(f"Go on with agent-server -c, or --resume {session.id}", Ink.DIM)
    write(sys.stdout, view.take_unprinted())
    write(sys.stderr, "")  # prompt_toolkit may have left a report there that it could not draw.
    return exit_code
