"""One run of bash, from its start until its last descendant is gone."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

import anyio
from anyio.abc import Process, TaskStatus

from tools.bash.result import Printed
from tools.process.capture import Capture
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper

DRAIN_SECONDS = 0.2
_READ_BYTES = 1 << 16
_WHERE = 253

# The directory and the text come on stdin: arguments have a size limit, and this way the shell can start
# before they are known. The closing mark keeps the text's last newlines and proves that all of it came.
# On exit the directory goes to a high descriptor, out of the way of scripts.
# It is fit for bash 3.2, which macOS has.
# It is one line, so that line numbers in errors are the command's own.
_WRAPPER = (
    "{move}IFS= read -rd '' __text && builtin cd -- \"$__text\" || exit 126; "
    "__text=$(</dev/stdin); exec </dev/null; [[ $__text == *@. ]] || exit 126; unset OLDPWD; SECONDS=0; "
    "trap '{{ builtin pwd >&{where}; }} 2>/dev/null' EXIT; "
    'eval "unset __text; ${{__text:0:${{#__text}}-2}}"; '
    '{{ __code=$?; set +exv; builtin pwd >&{where}; }} 2>/dev/null; exit "$__code"'
)


class Job:
    """`run` starts the shell, which then waits for `begin`."""

    def __init__(self, reaper: Reaper, limits: ProcessLimits) -> None:
        self.cwd = Path("/")
        """Once finished, where the shell ended up."""
        self.exit_code: int | None = None
        self.stopped = False
        self.finished = anyio.Event()
        self._reaper = reaper
        self._limits = limits
        self._streams = (Capture(pool=limits.captures), Capture(pool=limits.captures))
        self._capturing = True

    @property
    def output_size(self) -> int:
        return sum(stream.size for stream in self._streams)

    async def run(self, environment: Mapping[str, str], *, task_status: TaskStatus[None]) -> None:
        """The caller has taken a place in the room, which is given back as the pipes are closed."""
        with ExitStack() as pipes:
            pipes.callback(self._limits.shells.release)
            async with self._limits.starting:
                process, outputs, where = await self._spawn(environment, pipes)
            self._pid = process.pid
            async with process:
                with self._script:  # Until it is closed, the shell waits.
                    async with self._reaper.owning(process), anyio.create_task_group() as self._tasks:
                        task_status.started()
                        self._tasks.start_soon(self._watch, process, outputs, where, pipes)
                        await self.finished.wait()
                        await anyio.sleep(0.02)  # The result goes out first.
                        await self._reaper.outlast(self._pid)
                        self._tasks.cancel_scope.cancel()

    def begin(self, command: str, cwd: Path) -> None:
        self.cwd = cwd
        # Without the slash, bash would take the NUL for part of a last character that is not UTF-8.
        if rest := self._send(memoryview(os.fsencode(f"{os.path.join(cwd, '')}\0{command}@."))):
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

    async def _spawn(
        self, environment: Mapping[str, str], pipes: ExitStack
    ) -> tuple[Process, Sequence[FileIO], FileIO]:
        script_in, self._script = _pipe(pipes)
        (stdout, stdout_out), (stderr, stderr_out), (where, where_out) = (_pipe(pipes) for _ in range(3))
        with script_in, stdout_out, stderr_out, where_out:
            given = where_out.fileno()
            move = "" if given == _WHERE else f"exec {_WHERE}>&{given} {given}>&-; "
            process = await anyio.open_process(
                ["bash", "-c", _WRAPPER.format(move=move, where=_WHERE)],
                stdin=script_in,
                stdout=stdout_out,
                stderr=stderr_out,
                pass_fds=[given],
                cwd=self.cwd,
                env=environment,
                start_new_session=True,
            )
        for pipe in (self._script, stdout, stderr, where):
            os.set_blocking(pipe.fileno(), False)
        return process, (stdout, stderr), where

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
        self, process: Process, pipes: Sequence[FileIO], where: FileIO, owner: ExitStack
    ) -> None:
        outputs = [(pipe, capture, anyio.Event()) for pipe, capture in zip(pipes, self._streams, strict=True)]
        for output in outputs:
            self._tasks.start_soon(self._pump, *output)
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
        for *_, ended in outputs:
            await ended.wait()
        if self._script.closed:  # What the shell left running may go on for days, and needs no pipes.
            owner.close()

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
