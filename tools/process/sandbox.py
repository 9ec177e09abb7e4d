"""One session's bubblewrap sandbox.

A holder process keeps a network and a process namespace for the session, so that its commands can reach and
signal one another, and nothing else. Each command joins those with nsenter, and then gets mounts of its own
from bubblewrap, because what is writable or hidden changes as the session goes on.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import anyio
import anyio.to_thread
import msgspec
from anyio.abc import TaskGroup
from msgspec import Struct

from eco.text import readable
from tools.process.blocked import undo_changes
from tools.process.mounts import TMP, VAR_TMP, SandboxPlan, is_shared, mount_options
from tools.process.spawn import find_program, running
from tools.process.terminate import GRACE_SECONDS

# Caches that their programs cannot work without writing.
_CACHES = {"GOCACHE": "go", "UV_CACHE_DIR": "uv", "CCACHE_DIR": "ccache", "npm_config_cache": "npm"}
_VARIABLES = {name: f"{TMP}/.cache/{folder}" for name, folder in _CACHES.items()}
_VARIABLES["npm_config_update_notifier"] = "false"  # Or each run would be told that it was blocked.
PROGRAMS = {"bwrap": "bubblewrap", "nsenter": "util-linux", "bash": "bash"}
"""What the sandbox is made of, each with the package that holds it."""
RULES = (
    "[Commands run in a sandbox: only the project and /tmp are writable, most other folders are hidden, "
    "and there is no network. Set `network` for installs, servers that the user opens and local databases.]"
)


class Enclosure(Struct, frozen=True):
    """How to start a program in the sandbox. A shell that was started in an equal one is as good as new."""

    holder: int
    plan: SandboxPlan
    mounts: Sequence[str]
    versions: Sequence[tuple[int, int]] = ()
    """Of the files that are mounted over. One that is replaced from outside loses its mount."""

    def arguments(self, options_file: int, argv: Sequence[str]) -> list[str]:
        """To be started with no environment, since LD_LIBRARY_PATH and the like would act unconfined."""
        namespaces = ["--user", "--mount", "--pid", "--ipc", *([] if self.plan.network else ["--net"])]
        join = [_program("nsenter"), "--target", str(self.holder), "--preserve-credentials", *namespaces]
        return [*join, _program("bwrap"), "--args", str(options_file), *argv]

    def options_file(self, environment: Mapping[str, str]) -> IO[bytes]:
        """A file with no name, so that `ps` does not show the environment."""
        options = ["--unshare-user", "--cap-drop", "ALL", *self.mounts]
        # Under its own name, the session's folder has no read-only parent of a working folder in it.
        for name, value in {**environment, **_VARIABLES, "TMPDIR": str(self.plan.tmp)}.items():
            if name not in self.plan.withheld:
                options += ["--setenv", name, value]
        file = tempfile.TemporaryFile()  # noqa: SIM115  Some builds of Python have no `os.memfd_create`.
        file.write(os.fsencode("\0".join(options) + "\0"))
        file.seek(0)
        return file


class Sandbox:
    """Starts at its first use. Cancelling `tasks` ends it, with every process in it."""

    def __init__(
        self,
        tasks: TaskGroup,
        is_on: Callable[[], bool],
        plan: Callable[[], SandboxPlan],
        review: Callable[[SandboxPlan], list[str]],
    ) -> None:
        self.is_on = is_on
        self.review = review
        """To be called when a command ends. Its notes are for the model."""
        self._plan = plan
        self._held = ExitStack()
        self._holder: subprocess.Popen[bytes] | None = None
        self._latest: Enclosure | None = None
        self._tmp: Path | None = None
        self._lock = anyio.Lock(fast_acquire=True)
        tasks.start_soon(self._close_when_cancelled)

    async def enclosure(self) -> Enclosure:
        """For a command that starts now. Raises OSError if there can be none."""
        async with self._lock:
            self._latest = await anyio.to_thread.run_sync(self._enclosure)
            return self._latest

    async def briefing(self) -> str:
        """What a model should know before its first command. It is empty while the sandbox is off."""
        return RULES if self.is_on() else ""

    def host_path(self, path: Path) -> Path:
        """What a path in the sandbox is called outside. That name works inside too."""
        named = Path(os.path.normpath(path))
        tmp = VAR_TMP if named.is_relative_to(VAR_TMP) else TMP
        if not named.is_relative_to(tmp) or (self._latest and is_shared(self._latest.plan, named)):
            return path
        plan = self._plan()  # A working folder may have been added.
        return path if is_shared(plan, named) else self._made(plan.tmp) / named.relative_to(tmp)

    def path_for_tools(self, path: Path) -> Path:
        """File tools share the commands' /tmp, but still find a name that only the host's /tmp has."""
        own = self.host_path(path) if self.is_on() else path
        entry = Path(*own.parts[:4])  # /tmp/sandbox-1f/NAME
        on_host = (VAR_TMP if path.is_relative_to(VAR_TMP) else TMP) / entry.name
        return path if os.path.lexists(on_host) and not os.path.lexists(entry) else own

    def _made(self, tmp: Path) -> Path:
        tmp.mkdir(0o700, exist_ok=True)
        if not self._tmp:
            self._tmp = tmp
            self._held.callback(shutil.rmtree, tmp, ignore_errors=True)
        return tmp

    def _enclosure(self) -> Enclosure:
        self._undo_redirections()
        plan, latest = self._plan(), self._latest
        self._made(plan.tmp)
        if not self._holder or self._holder.poll() is not None:
            self._holder, self._holder_pid = self._held.enter_context(_holding(plan.network))
        mounts = latest.mounts if latest and latest.plan == plan else mount_options(plan)
        versions = [(s.st_ino, s.st_ctime_ns) for s in map(os.stat, (*plan.read_only, *plan.hidden))]
        versions += [(s.st_ino, 0) for s in map(os.stat, (*plan.writable, *plan.exposed))]
        return Enclosure(self._holder_pid, plan, mounts, versions)

    def _undo_redirections(self) -> None:
        """A `commondir` file sends git to other settings and hooks. Only a background command can have made
        one between two commands, whereas any other guarded file may be the user's."""
        if latest := self._latest:
            undo_changes({path: was for path, was in latest.plan.guarded.items() if path.name == "commondir"})

    async def _close_when_cancelled(self) -> None:
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                async with self._lock:
                    if self._tmp:
                        await anyio.to_thread.run_sync(self._close)

    def _close(self) -> None:
        self._held.close()
        self._undo_redirections()


@contextmanager
def _holding(network: bool) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The holder, and the id of its child, which is process 1 in the sandbox.

    That lives until its stdin ends, as it does if we are killed, and takes all the others with it.
    """
    namespaces = ["--unshare-user", "--unshare-pid", "--unshare-ipc", *([] if network else ["--unshare-net"])]
    options = [*namespaces, "--as-pid-1", "--dev-bind", "/", "/", "--proc", "/proc", "--info-fd", "3"]
    bash = _program("bash")
    argv = [bash, "-c", 'exec "$@" 3>&1', bash, _program("bwrap"), *options, bash, "-c", "echo ready; read"]
    with running(argv, cwd="/", env={}, stdin=subprocess.PIPE) as holder:
        assert holder.stdout
        info = b""
        while (line := holder.stdout.readline()) != b"ready\n":
            if not line:
                complaint = readable(holder.communicate()[1]).strip()
                raise OSError(f"bubblewrap cannot start; user namespaces may be turned off ({complaint})")
            info += line
        pid = msgspec.json.decode(info)["child-pid"]
        try:
            yield holder, pid
        finally:
            _await_others(pid)
            with suppress(subprocess.TimeoutExpired):  # It waits for zombies that nobody outside reaps.
                holder.communicate(timeout=GRACE_SECONDS)


def _await_others(holder: int) -> None:
    """Gives the sandbox's commands their time between TERM and KILL."""
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):  # One has just ended.
            arguments = Path(f"/proc/{holder}/root/proc").glob("[0-9]*/cmdline")
            if len([file for file in arguments if file.read_bytes()]) <= 1:  # A zombie has none.
                return
        time.sleep(0.01)


def _program(name: str) -> str:
    if not (path := find_program(name)):
        raise OSError(f"{name} is not installed; it is in the package {PROGRAMS[name]}")
    return path


@cache
def sandbox_problem() -> str | None:
    """Why this machine can have no sandbox, or None if a command really ran in one."""
    if sys.platform != "linux":
        return "it needs bubblewrap, which runs only on Linux"
    try:
        with _holding(network=False) as (_, holder):
            enclosure = Enclosure(holder, SandboxPlan(), mount_options(SandboxPlan()))
            with enclosure.options_file({}) as options:
                argv = enclosure.arguments(options.fileno(), [_program("bash"), "-c", ""])
                with running(argv, cwd="/", env={}, pass_fds=[options.fileno()]) as command:
                    complaint = readable(command.communicate()[1]).strip()
    except OSError as error:
        return str(error)
    return f"a trial command failed: {complaint}" if command.returncode else None
