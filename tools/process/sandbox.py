"""One session's sandbox, as the tools see it. A `Supervisor` decides what each command may do in it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup
from msgspec import Struct

from tools.paths import is_within
from tools.process.holder import Holder, Launch, holding
from tools.process.mounts import TMP, VAR_TMP, SandboxPlan


@dataclass(eq=False)
class SandboxedCommand:
    text: str
    cwd: Path
    network: bool = False
    in_background: bool = False
    opened: tuple[Path, ...] = ()
    """Hidden or protected files that the user has let this one command have."""
    may_ask: bool = True
    """Whether the user can be asked about what it changes."""
    launcher: int | None = None
    """The process outside that waits for its shell, once there is one."""
    is_over: bool = False
    """Whether its shell has ended."""
    secrets: set[bytes] = field(default_factory=set)
    """Text from the secret files that appeared while it ran, which its output must not show."""

    def redact(self, output: bytes) -> bytes:
        for secret in sorted(self.secrets, key=len, reverse=True):
            output = output.replace(secret, b"[secret]")
        return output


class Supervisor(Protocol):
    def shown_paths(self) -> Iterable[Path]:
        """The host's files and folders that commands see. This must be quick."""

    async def briefing(self) -> str: ...

    async def admit(self, command: SandboxedCommand, holder: Holder) -> SandboxPlan:
        """Plans a command that is about to start. Raises ToolError if it could only be half done."""

    async def review(self) -> list[str]:
        """Settles what commands have changed, which may ask the user. Returns notes for the model."""

    async def settle(self) -> None:
        """As `review`, but the notes wait for the next one."""

    async def accept(self, path: Path) -> None:
        """Takes note that the file as it now is has the user's permission."""

    async def close(self) -> None:
        """Reviews for the last time, once no command is left."""


class Enclosure(Struct, frozen=True):
    """Where a shell is started. One that waits in an equal enclosure is as good as a new one."""

    holder: Holder
    plan: SandboxPlan
    versions: Sequence[tuple[int, int]]
    """Of the files that are mounted over. One that is replaced from outside loses its mount."""

    def launch(self, argv: Sequence[str], environment: Mapping[str, str], files: ExitStack) -> Launch:
        return self.holder.launch(self.plan, argv, environment, files)


class Sandbox:
    """Starts at its first use. Cancelling `tasks` ends it, with every process in it."""

    def __init__(
        self,
        tasks: TaskGroup,
        is_on: Callable[[], bool],
        tmp: Path,
        make_supervisor: Callable[[], Supervisor],
        *,
        rules: str,
        can_ask: bool,
    ) -> None:
        self.is_on = is_on
        self.tmp = tmp
        """The folder that commands see as /tmp."""
        self.can_ask = can_ask
        self._rules = rules
        self._make_supervisor = make_supervisor
        self._held = ExitStack()
        self._holder: Holder | None = None
        self._lacks_overlays = True
        self._has_told_of_tmp = False
        self._latest: SandboxPlan | None = None
        self._lock = anyio.Lock(fast_acquire=True)
        tasks.start_soon(self._close_when_cancelled)

    @cached_property
    def _supervisor(self) -> Supervisor:
        return self._make_supervisor()

    @property
    def rules(self) -> str:
        """For the system prompt. They never change in a session, but are empty while the sandbox is off."""
        return self._rules if self.is_on() else ""

    async def briefing(self) -> str:
        """Names the project's hidden files, if any, which a model should know before its first command."""
        return await self._supervisor.briefing() if self.is_on() else ""

    async def enclose(self, command: SandboxedCommand) -> Enclosure:
        """Raises OSError if there can be no sandbox. The caller sets `command.is_over`, whatever happens."""
        async with self._lock:
            if not self._holder or not self._holder.is_alive:
                self._holder = await anyio.to_thread.run_sync(self._start_holder)
            plan = await self._supervisor.admit(command, self._holder)
            if plan == self._latest:
                plan = self._latest  # Its layout has been worked out already.
            self._latest = plan
            if self._lacks_overlays and plan.overlays:
                await anyio.to_thread.run_sync(self._holder.mount_overlays, plan.overlays)
            self._lacks_overlays = False
            return Enclosure(self._holder, plan, _versions(plan))

    async def review(self) -> list[str]:
        """Settles what commands have changed, which may ask the user. Returns notes for the model."""
        return await self._supervisor.review() if self._holder else []

    async def settle(self) -> None:
        """As `review`, but the notes wait for the next one."""
        if self._holder:
            await self._supervisor.settle()

    async def accept(self, path: Path) -> None:
        """Takes note that a file tool has written this file with permission."""
        if self._holder:
            await self._supervisor.accept(path)

    def host_path(self, path: Path) -> Path:
        """What a path in the sandbox is called outside. That name works inside too."""
        named = Path(os.path.normpath(path))
        tmp = VAR_TMP if is_within(named, [VAR_TMP]) else TMP
        if not is_within(named, [tmp]):
            return path
        # A project in /tmp/work/shop keeps the host's /tmp/work.
        top = Path(*named.parts[: len(tmp.parts) + 1])
        for shown in (self.tmp, *self._supervisor.shown_paths()):
            if is_within(top, [shown]) or (top != tmp and is_within(shown, [top])):
                return path
        return self.tmp / named.relative_to(tmp)

    def path_for_tools(self, path: Path) -> Path:
        """File tools share the commands' /tmp, but still find a name that only the host's /tmp has."""
        own = self.host_path(path) if self.is_on() else path
        if own == path:
            return path
        with suppress(OSError):
            self.tmp.mkdir(0o700, exist_ok=True)
        if own == self.tmp:
            return own
        name = own.relative_to(self.tmp).parts[0]
        on_host = (VAR_TMP if is_within(path, [VAR_TMP]) else TMP) / name
        return path if os.path.lexists(on_host) and not os.path.lexists(self.tmp / name) else own

    def note_on_tmp(self, command: str) -> list[str]:
        """Says, once, where the files are that a command has put in /tmp by name."""
        if self._has_told_of_tmp or "/tmp" not in command:
            return []
        with suppress(OSError):
            for name in os.listdir(self.tmp):
                if f"/tmp/{name}" in command and self.host_path(TMP / name) != TMP / name:
                    self._has_told_of_tmp = True
                    return [self.where_tmp_is]
        return []

    @property
    def where_tmp_is(self) -> str:
        return f"[/tmp is this session's own, and is kept as long as it. For the user it is {self.tmp}]"

    def _start_holder(self) -> Holder:
        self._lacks_overlays = True
        return self._held.enter_context(holding())

    async def _close_when_cancelled(self) -> None:
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                async with self._lock:
                    if self._holder:
                        await anyio.to_thread.run_sync(self._held.close)
                        await self._supervisor.close()


def _versions(plan: SandboxPlan) -> list[tuple[int, int]]:
    versions = []
    for path in (*plan.read_only, *plan.hidden, *plan.links):
        with suppress(OSError):
            status = os.stat(path)
            versions.append((status.st_ino, status.st_ctime_ns))
    for path in (*plan.writable, *plan.readable, *plan.substitutes.values()):
        with suppress(OSError):
            versions.append((os.stat(path).st_ino, 0))
    return versions
