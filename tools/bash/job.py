"""One run of bash, from its start until its last descendant is gone.

    run()            starts a shell, which waits, so it can be made ready before its command is known
    begin()          sends it the command
    finished         is set once the shell has exited and its output has been read
    take_output()    gives what has been printed so far

`run` returns only when all that the command left running has ended too.
"""

import fcntl
import os
import select
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio.abc import TaskStatus

from tools.bash import script
from tools.bash.result import Printed
from tools.process.capture import DRAIN_SECONDS, READ_BYTES, Capture
from tools.process.hints import Lookout
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper
from tools.process.sandbox import Enclosure, SandboxedCommand

_FLOOD_PIPE_BYTES = 1 << 20  # The largest pipe that Linux gives an ordinary user by default.
_RESULT_HEAD_START_SECONDS = 0.02  # A judgement: time to send the result before looking for stragglers.


class _Output(NamedTuple):
    """One of the shell's pipes, and where its bytes go."""

    pipe: FileIO
    capture: Capture
    ended: anyio.Event


class Job:
    """`run` starts the shell, which then waits for `begin`."""

    def __init__(self, reaper: Reaper, limits: ProcessLimits, enclosure: Enclosure | None) -> None:
        self.enclosure = enclosure
        """The sandbox that it runs in, if any."""
        self.sandboxed: SandboxedCommand | None = None
        self.lookout: Lookout | None = None
        self.notes: list[str] = []
        """From the server, for the next result."""
        self.command = ""
        self.sent_input = ""
        self.started_in = Path("/")
        self.cwd = Path("/")
        """Once the job has finished, this is where the shell ended up."""
        self.exit_code: int | None = None
        self.stopped = False
        self.finished = anyio.Event()
        self.streams = (Capture(pool=limits.captures), Capture(pool=limits.captures))
        self._reaper = reaper
        self._limits = limits
        self._reports = Capture(script.MAX_REPORT_BYTES)
        self._pipelines = ""
        self._stdin: FileIO | None = None
        self._capturing = True

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def output_size(self) -> int:
        return sum(stream.size for stream in self.streams)

    async def run(
        self, environment: Mapping[str, str], takes_input: bool, *, task_status: TaskStatus[None]
    ) -> None:
        """The caller has taken one of `limits.shells`, which is given back as the pipes are closed."""
        with ExitStack() as pipes:
            pipes.callback(self._limits.shells.release)
            async with AsyncExitStack() as process:
                async with self._limits.starting:
                    outputs = await self._spawn(environment, takes_input, process, pipes)
                async with anyio.create_task_group() as self._tasks:
                    task_status.started()
                    self._tasks.start_soon(self._watch, outputs, pipes)
                    await self.finished.wait()
                    await anyio.sleep(_RESULT_HEAD_START_SECONDS)
                    await self._reaper.outlast(self._process)
                    self._tasks.cancel_scope.cancel()

    def is_waiting(self) -> bool:
        """Whether a shell that has not begun is still there. Its pipe tells before its exit code does."""
        if self.exit_code is not None:
            return False
        pipe = select.poll()
        pipe.register(self._script, select.POLLERR)
        return not pipe.poll(0)

    def begin(self, command: str, cwd: Path) -> None:
        self.command, self.started_in, self.cwd = command, cwd, cwd
        if rest := self._send(memoryview(script.request(command, cwd))):
            self._tasks.start_soon(self._send_rest, rest)

    def send_input(self, text: str) -> None:
        """Raises BrokenPipeError if nothing can read it, and BlockingIOError if the pipe is full."""
        if not self._stdin or self._stdin.closed:
            raise BrokenPipeError
        data = text.encode()
        sent = self._stdin.write(data) or 0
        self.sent_input += data[:sent].decode(errors="replace")
        if sent < len(data):
            raise BlockingIOError(f"it took only the first {sent} of {len(data)} bytes")

    def end_input(self) -> None:
        if self._stdin:
            self._stdin.close()

    def take_output(self, *, last: bool = False) -> Printed:
        """What was printed since the last call. After the `last`, stragglers' output is thrown away."""
        self._capturing = not last
        (stdout, dropped), (stderr, also_dropped) = (stream.take() for stream in self.streams)
        pipelines, self._pipelines = self._pipelines, ""
        notes, self.notes = [pipelines, *self.notes], []
        if self.sandboxed:
            stdout, stderr = self.sandboxed.redact(stdout), self.sandboxed.redact(stderr)
        if self.lookout:
            notes += self.lookout.hints(stdout, stderr, failed=bool(self.exit_code or pipelines))
        return Printed(stdout, stderr, dropped + also_dropped, "\n".join(filter(None, notes)))

    async def stop(self) -> None:
        """Also ends what a finished shell left running. It cannot be cancelled."""
        self.stopped |= self.exit_code is None
        await self._reaper.end(self._process)
        with anyio.move_on_after(2 * DRAIN_SECONDS + 1, shield=True):
            await self.finished.wait()

    async def _spawn(
        self, environment: Mapping[str, str], takes_input: bool, process: AsyncExitStack, pipes: ExitStack
    ) -> Sequence[FileIO]:
        """Returns the pipes of stdout, stderr and the shell's reports."""
        with ExitStack() as given:  # The shell's ends of the pipes.
            script_in, self._script = _pipe(given, pipes)
            from_stdout, stdout = _pipe(pipes, given)
            from_stderr, stderr = _pipe(pipes, given)
            from_reports, reports = _pipe(pipes, given)
            outputs = (from_stdout, from_stderr, from_reports)
            stdin, self._stdin = _pipe(given, pipes) if takes_input else (None, None)
            for pipe in filter(None, (self._script, self._stdin, *outputs)):
                os.set_blocking(pipe.fileno(), False)
            argv = script.bash_arguments(reports.fileno(), stdin.fileno() if stdin else None)
            inherited = [pipe.fileno() for pipe in (reports, stdin) if pipe]
            if self.enclosure:
                launch = self.enclosure.launch(argv, environment, given)
                argv, environment = launch.argv, {}
                inherited += launch.descriptors
            streams = {"stdin": script_in, "stdout": stdout, "stderr": stderr}
            running = self._reaper.running(argv, cwd="/", env=environment, pass_fds=inherited, **streams)
            self._process = await process.enter_async_context(running)
        return outputs

    def _send(self, data: memoryview) -> memoryview:
        """Writes to the shell's script, and returns what had no room. The last write closes the pipe."""
        with suppress(BrokenPipeError):
            written = self._script.write(data) or 0
            if written < len(data):
                return data[written:]
        self._script.close()
        return data[:0]

    async def _send_rest(self, rest: memoryview) -> None:
        while rest:
            await anyio.wait_writable(self._script)
            rest = self._send(rest)

    async def _watch(self, pipes: Sequence[FileIO], owner: ExitStack) -> None:
        """Reads the shell's output until it has exited, and then for as long as its stragglers print."""
        stdout, stderr, reports = pipes
        outputs = [
            _Output(stdout, self.streams[0], anyio.Event()),
            _Output(stderr, self.streams[1], anyio.Event()),
        ]
        for output in outputs:
            self._tasks.start_soon(self._pump, output)
        try:
            async with anyio.create_task_group() as reporting:  # Every child holds this pipe open.
                reporting.start_soon(self._pump, _Output(reports, self._reports, anyio.Event()))
                self.exit_code = script.exit_code(await self._process.wait())
                reporting.cancel_scope.cancel()
            self.end_input()
            await _drain(outputs)
            self._reports.add(reports.read(READ_BYTES) or b"")
            report = script.read_report(self._reports.take()[0])
            self.cwd = report.cwd or self.cwd
            self._pipelines = report.pipelines
        finally:
            if self.sandboxed:
                self.sandboxed.is_over = True
            self.finished.set()
        for output in outputs:
            await output.ended.wait()
        if self._script.closed:  # What the shell left running may go on for days, and needs no pipes.
            owner.close()

    async def _pump(self, output: _Output) -> None:
        """Moves bytes from a pipe to its capture until the pipe ends."""
        while True:
            await anyio.wait_readable(output.pipe)
            data = output.pipe.read(_FLOOD_PIPE_BYTES)
            if data is None:
                continue
            if not data:
                output.ended.set()
                return
            if sys.platform == "linux" and len(data) == READ_BYTES:
                with suppress(OSError):  # The pipe was full, and a larger one needs fewer turns of the loop.
                    fcntl.fcntl(output.pipe, fcntl.F_SETPIPE_SZ, _FLOOD_PIPE_BYTES)
            if self._capturing:
                output.capture.add(data)


async def _drain(outputs: Sequence[_Output]) -> None:
    """Waits for the pipes to end, but only briefly, since a background child may hold them open."""
    if all(output.ended.is_set() for output in outputs):
        return
    with anyio.move_on_after(DRAIN_SECONDS):
        for output in outputs:
            if not output.ended.is_set():
                await output.ended.wait()
    for output in outputs:
        output.capture.add(output.pipe.read(_FLOOD_PIPE_BYTES) or b"")


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[FileIO, FileIO]:
    """Returns a new pipe's reading and writing end. Each is closed with the stack given for it."""
    reading, writing = os.pipe()
    return reader.enter_context(FileIO(reading, "r")), writer.enter_context(FileIO(writing, "w"))
