"""One run of bash, from its start until its last descendant is gone."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

import anyio
from anyio.abc import Process, TaskGroup, TaskStatus

from tools.bash.capture import Capture
from tools.bash.result import Printed
from tools.reaper import Reaper

DRAIN_SECONDS = 0.2
_READ_BYTES = 1 << 16

# The directory and the text come on stdin: arguments have a size limit, and this way the shell can start
# before they are known. The closing mark keeps the text's last newlines and proves that all of it came.
# On exit the directory goes to descriptor 253, out of the way of scripts.
# It is one line, so that line numbers in errors are the command's own.
_WRAPPER = (
    "exec 253>&{fd} {fd}>&-; IFS= read -rd '' __text && builtin cd -- \"$__text\" || exit 126; "
    "__text=$(</dev/stdin); exec </dev/null; [[ $__text == *$'\\1.' ]] || exit 126; unset OLDPWD; SECONDS=0; "
    "trap '{{ builtin pwd >&253; }} 2>/dev/null' EXIT; "
    'eval "unset __text; ${{__text:0:${{#__text}}-2}}"; '
    '{{ __code=$?; set +exv; builtin pwd >&253; }} 2>/dev/null; exit "$__code"'
)


class Job:
    """`run` starts the shell, which then waits for `begin`."""

    def __init__(self, reaper: Reaper) -> None:
        self.cwd = Path("/")
        """Once finished, where the shell ended up."""
        self.exit_code: int | None = None
        self.stopped = False
        self.finished = anyio.Event()
        self._reaper = reaper
        self._streams = (Capture(), Capture())
        self._capturing = True

    async def run(self, environment: Mapping[str, str], *, task_status: TaskStatus[None]) -> None:
        with ExitStack() as pipes:
            script_in, self._script = _pipe(pipes)
            (stdout, stdout_out), (stderr, stderr_out), (where, where_out) = (_pipe(pipes) for _ in range(3))
            with script_in, stdout_out, stderr_out, where_out:
                process = await anyio.open_process(
                    ["bash", "-c", _WRAPPER.format(fd=where_out.fileno())],
                    stdin=script_in,
                    stdout=stdout_out,
                    stderr=stderr_out,
                    pass_fds=[where_out.fileno()],
                    cwd=self.cwd,
                    env=environment,
                    start_new_session=True,
                )
            for pipe in (self._script, stdout, stderr, where):
                os.set_blocking(pipe.fileno(), False)
            self._pid = process.pid
            async with process:
                with self._script:  # Until it is closed, the shell waits.
                    async with self._reaper.owning(self._pid), anyio.create_task_group() as self._tasks:
                        task_status.started()
                        await self._watch(process, (stdout, stderr), where, self._tasks)
                        await anyio.sleep(0.02)  # The result goes out first.
                        await self._reaper.outlast(self._pid)
                        self._tasks.cancel_scope.cancel()

    def begin(self, command: str, cwd: Path) -> None:
        self.cwd = cwd
        if rest := self._send(memoryview(os.fsencode(f"{cwd}\0{command}\1."))):
            self._tasks.start_soon(self._send_rest, rest)

    def take_output(self, *, last: bool = False) -> Printed:
        """What was printed since the last call. After the `last`, stragglers' output is thrown away."""
        self._capturing = not last
        (stdout, dropped), (stderr, also_dropped) = (stream.take() for stream in self._streams)
        return Printed(stdout, stderr, dropped + also_dropped)

    def latest_output(self, size: int) -> bytes:
        return b"".join(stream.peek(size) for stream in self._streams)

    async def stop(self) -> None:
        """Also ends what a finished shell left running. It cannot be cancelled."""
        self.stopped |= self.exit_code is None
        await self._reaper.end(self._pid)
        with anyio.move_on_after(2 * DRAIN_SECONDS + 1, shield=True):
            await self.finished.wait()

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

    async def _watch(
        self, process: Process, pipes: Iterable[FileIO], where: FileIO, tasks: TaskGroup
    ) -> None:
        outputs = [(pipe, capture, anyio.Event()) for pipe, capture in zip(pipes, self._streams, strict=True)]
        for output in outputs:
            tasks.start_soon(self._pump, *output)
        try:
            code = await process.wait()
            self.exit_code = code if code >= 0 else 128 - code
            if unended := [ended for *_, ended in outputs if not ended.is_set()]:
                with anyio.move_on_after(DRAIN_SECONDS):  # A background child may hold the pipes.
                    for ended in unended:
                        await ended.wait()
                for pipe, capture, _ in outputs:
                    capture.add(pipe.read(_READ_BYTES) or b"")
            self._note_directory(where.read(_READ_BYTES) or b"")
        finally:
            self.finished.set()

    async def _pump(self, pipe: FileIO, capture: Capture, ended: anyio.Event) -> None:
        while True:
            await anyio.wait_readable(pipe)
            data = pipe.read(_READ_BYTES)
            if data == b"":
                return ended.set()
            if data and self._capturing:
                capture.add(data)

    def _note_directory(self, printed: bytes) -> None:
        if printed.startswith(b"/"):
            half = printed[: len(printed) // 2]  # It comes twice, unless the command exits or sets a trap.
            self.cwd = Path(os.fsdecode((half if half * 2 == printed else printed).removesuffix(b"\n")))


def _pipe(owner: ExitStack) -> tuple[FileIO, FileIO]:
    reading, writing = os.pipe()
    return owner.enter_context(FileIO(reading, "r")), owner.enter_context(FileIO(writing, "w"))
