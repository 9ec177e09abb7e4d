"""Serves one session in the native dialect."""

import anyio

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.errors import UsageError
from agent_server.frontends.wire import Wire
from agent_server.logs import log_warning, write_stderr
from agent_server.session.lifecycle import open_session
from protocol.commands import Interrupt
from protocol.events import Event, Failed, Notice
from protocol.native.dialect import NativeDialect, failed_start


async def serve(runtime: Runtime, options: SessionOptions, dialect: NativeDialect, wire: Wire) -> int:
    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            log_warning(event.text)
        if frame := dialect.frame_for(event):
            wire.send(frame)

    try:
        async with (
            runtime.running(),
            open_session(runtime, options, Frontend(emit, wire.drain)) as session,
            anyio.create_task_group() as tasks,
        ):
            await tasks.start(session.run)
            async for line in wire.lines():
                command = dialect.read(line)
                if isinstance(command, Failed):
                    emit(command)
                elif command:
                    await session.submit(command)
                # These are answered at once, so a frontend that reads nothing could fill the buffer.
                if isinstance(command, Failed | Interrupt) or session.backpressure.full:
                    await wire.drain()
            session.end_input()
    except UsageError as error:
        write_stderr(f"agent-server: {error}\n")
        wire.send(failed_start(str(error)))
        return 2
    return 0
