"""Carries a connection's messages to and from a child process."""

import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NoReturn

import anyio
import msgspec
from anyio.abc import ByteReceiveStream, ByteSendStream, Process

from agent_server.mcp_client.connection import Connection, ServerFault
from agent_server.mcp_settings import McpServerConfig
from eco.text import readable
from protocol import jsonrpc
from protocol.framing import MAX_LINE_BYTES, FrameError, LineSplitter, Oversized, decode_json
from tools.process.reaper import Reaper

_GRACE_SECONDS = 0.5  # A judgement.
_MESSAGE_START = re.compile(rb"(?:\[\s*)?\{")  # An object or a batch, but not `[INFO]`.


async def run_process(
    config: McpServerConfig, cwd: Path, environment: Mapping[str, str], reaper: Reaper, connection: Connection
) -> NoReturn:
    """Start a server and exchange messages with it until cancelled. Raises ServerFault once it is gone."""
    async with AsyncExitStack() as held:
        try:
            starting = reaper.running(
                [config.command, *config.args], cwd=cwd, env={**environment, **config.env}
            )
            process = await held.enter_async_context(starting)
        except (OSError, ValueError) as error:
            raise ServerFault(f"could not be started: {error}") from error
        assert process.stdin
        try:
            await _exchange(process, connection)
            code = process.returncode
        finally:
            # The end of its input is how MCP asks a server to leave. Signals come after.
            with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()
    if code is None:
        raise ServerFault("closed its input or output")
    raise ServerFault(f"was killed by signal {-code}" if code < 0 else f"exited with code {code}")


async def _exchange(process: Process, connection: Connection) -> None:
    assert process.stdin
    assert process.stdout
    assert process.stderr
    ending = anyio.Event()
    async with anyio.create_task_group() as writing:
        writing.start_soon(_write, process.stdin, connection, ending)
        async with anyio.create_task_group() as reading:
            reading.start_soon(_read_messages, process.stdout, connection, ending)
            reading.start_soon(_read_log, process.stderr, connection)
            reading.start_soon(_await_exit, process, ending)
            await ending.wait()
            # Its last words may still be in the pipes, which a descendant may hold open for ever.
            reading.cancel_scope.deadline = anyio.current_time() + _GRACE_SECONDS
        writing.cancel_scope.cancel()


async def _await_exit(process: Process, ending: anyio.Event) -> None:
    await process.wait()
    ending.set()


async def _write(stdin: ByteSendStream, connection: Connection, ending: anyio.Event) -> None:
    with suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
        async for message in connection.outbox:
            await stdin.send(msgspec.json.encode(message) + b"\n")
    ending.set()


async def _read_log(stderr: ByteReceiveStream, connection: Connection) -> None:
    async for data in stderr:
        connection.log(data)
        await anyio.lowlevel.checkpoint()


async def _read_messages(stdout: ByteReceiveStream, connection: Connection, ending: anyio.Event) -> None:
    splitter = LineSplitter()
    async for data in stdout:
        for line in splitter.feed(data):
            _take(line, connection)
            await anyio.lowlevel.checkpoint()  # A flood of short lines must not hold up the session.
    for line in splitter.feed(b""):
        _take(line, connection)
    ending.set()


def _take(line: bytes | Oversized, connection: Connection) -> None:
    """Pass on a line's messages. Many servers print banners and logs among them, which count as stderr."""
    if isinstance(line, Oversized):
        if _MESSAGE_START.match(line.opening):
            connection.fail_requests(f"sent a message of over {MAX_LINE_BYTES >> 20} MiB")
        return
    try:
        value = decode_json(readable(line).encode()) if _MESSAGE_START.match(line) else {}
    except FrameError as error:
        value = {}
        if b'"jsonrpc"' in line:  # There is no telling whose answer it was.
            connection.fail_requests(f"sent a message that cannot be read: {error}")
    first_message = value[0] if isinstance(value, list) else value
    if "jsonrpc" in first_message:
        for message in jsonrpc.from_batch(value):
            connection.receive(message)
    else:
        connection.log(line + b"\n")
