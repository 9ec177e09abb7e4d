"""One run of bash, from its start until its last descendant is gone."""

import fcntl
import os
import select
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from io import FileIO
from pathlib import Path

import anyio
from anyio.abc import TaskStatus

from tools.bash import script
from tools.bash.result import Printed
from tools.process.capture import DRAIN_SECONDS, READ_BYTES, Capture
from tools.process.hints import Lookout
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper
from tools.process.sandbox import Enclosure, SandboxedCommand

_FLOOD_PIPE_BYTES = 1 << 20


class Job:
    """`run` starts the shell, which then waits for `begin`."""

    def __init__(self, reaper: Reaper, limits: ProcessLimits, enclosure: Enclosure | None) -> None:
        self.enclosure = enclosure
        """The sandbox that it runs in, if any."""
        self.sandboxed: SandboxedCommand | None = None
        self.lookout: Lookout | None = None
        self.notes: list[str] = []
        """From the server, for the next result."""
        self.command = self.sent_input = ""
        self.started_in = self.cwd = Path("/")
        """Once finished, `cwd` is where the shell ended up."""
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
                    await anyio.sleep(0.02)  # The result goes out first.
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
            outputs, (stdout, stderr, reports) = zip(*(_pipe(pipes, given) for _ in range(3)), strict=True)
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
        """Gives back what the pipe had no room for."""
        with suppress(BrokenPipeError):
            if rest := data[self._script.write(data) or 0 :]:
                return rest
        self._script.close()
        return data[:0]

    async def _send_rest(self, rest: memoryview) -> None:
        while rest:
            await anyio.wait_writable(self._script)
            rest = self._send(rest)

    async def _watch(self, pipes: Sequence[FileIO], owner: ExitStack) -> None:
        *streams, reports = pipes
        outputs = [
            (pipe, capture, anyio.Event()) for pipe, capture in zip(streams, self.streams, strict=True)
        ]
        for output in outputs:
            self._tasks.start_soon(self._pump, *output)
        try:
            async with anyio.create_task_group() as reporting:  # Every child holds this pipe open.
                reporting.start_soon(self._pump, reports, self._reports, anyio.Event())
                self.exit_code = script.exit_code(await self._process.wait())
                reporting.cancel_scope.cancel()
            self.end_input()
            if unended := [ended for *_, ended in outputs if not ended.is_set()]:
                with anyio.move_on_after(DRAIN_SECONDS):
                    for ended in unended:
                        await ended.wait()
                for pipe, capture, _ in outputs:
                    capture.add(pipe.read(_FLOOD_PIPE_BYTES) or b"")
            self._reports.add(reports.read(READ_BYTES) or b"")
            report = script.read_report(self._reports.take()[0])
            self.cwd, self._pipelines = report.cwd or self.cwd, report.pipelines
        finally:
            if self.sandboxed:
                self.sandboxed.is_over = True
            self.finished.set()
        for *_, ended in outputs:
            await ended.wait()
        if self._script.closed:  # What the shell left running may go on for days, and needs no pipes.
            owner.close()

    async def _pump(self, pipe: FileIO, capture: Capture, ended: anyio.Event) -> None:
        while True:
            await anyio.wait_readable(pipe)
            data = pipe.read(_FLOOD_PIPE_BYTES)
            if data == b"":
                return ended.set()
            if sys.platform == "linux" and data and len(data) == READ_BYTES:
                with suppress(OSError):  # The pipe was full, and a larger one needs fewer turns of the loop.
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _FLOOD_PIPE_BYTES)
            if data and self._capturing:
                capture.add(data)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[FileIO, FileIO]:
    """Each end is closed with its own stack."""
    reading, writing = os.pipe()
    return reader.enter_context(FileIO(reading, "r")), writer.enter_context(FileIO(writing, "w"))
