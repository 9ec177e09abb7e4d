"""Admits each sandboxed command, and settles with the user what it has changed."""

import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from agent_server.logs import log_fault
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.sandbox.git import use as git_use
from agent_server.permissions.sandbox.git.aids import fixed_file_in_the_way, skipped_by_git
from agent_server.permissions.sandbox.git.leftovers import HeadMoves
from agent_server.permissions.sandbox.inspector import Inspector, Writer
from agent_server.permissions.sandbox.journal import JournalKeeper
from agent_server.permissions.sandbox.planner import Planner
from agent_server.permissions.sandbox.refusal import ReviewReport, list_names, refuse
from agent_server.permissions.sandbox.versions import describe_difference
from agent_server.permissions.sandbox.watch import Doubt
from agent_server.settings import SandboxSettings
from eco.command.parse import parse_command
from protocol.framing import encodable
from tools.base import ToolError
from tools.paths import is_within
from tools.process.holder import Holder
from tools.process.mounts import SandboxPlan
from tools.process.sandbox import SandboxedCommand

_MOST_DIFF_CHARACTERS = 20_000
# While a command runs, the disk is looked at this often, but for no more than a twentieth of the time.
_POLL_SECONDS = 0.25
_REST_FACTOR = 20

_Result = TypeVar("_Result")


class SessionSupervisor:
    """The `Supervisor` of one session's sandbox."""

    def __init__(
        self,
        tasks: TaskGroup,
        files: FilePolicy,
        settings: SandboxSettings,
        notify: Callable[[str], None],
        ask_to_keep: Callable[[str, dict[str, str]], Awaitable[bool]],
    ) -> None:
        """`ask_to_keep` takes the reason for a question, and the details to show with it."""
        folder = files.saved_outputs.parent / "sandbox"
        self._tasks = tasks
        self._files = files
        self._notify = notify
        self._ask_to_keep = ask_to_keep
        self._inspector = Inspector(files, settings, folder)
        self._planner = Planner(files, settings, self._inspector, folder)
        self._journal = JournalKeeper(files.folders[0])
        self._holder: Holder | None = None
        self._disk = anyio.CapacityLimiter(1)  # The inspector and the planner work in one thread at a time.
        self._asking = anyio.Lock(fast_acquire=True)
        self._doubts: dict[Path, Doubt] = {}
        """Each stays here until its answer has been carried out."""
        self._may_ask = False
        self._notes: list[str] = []
        self._told_hidden: set[Path] = set()
        self._is_polling = False

    def shown_paths(self) -> Iterable[Path]:
        return self._inspector.shown_paths()

    async def briefing(self) -> str:
        await self._inspect(only_urgent=True)
        hidden = self._inspector.hidden_in_project()
        return self._hidden_note(hidden) if hidden else ""

    async def admit(self, command: SandboxedCommand, holder: Holder) -> SandboxPlan:
        self._holder = holder
        await self._settle()
        plan = await self._on_disk(partial(self._admit, command))
        self._tell_of_hidden_files()
        if not self._is_polling:
            self._is_polling = True
            self._tasks.start_soon(self._poll)
        return plan

    async def settle(self) -> None:
        if self._inspector.writers or self._doubts or self._asking.locked():
            await self._settle_safely()
            self._tell_of_hidden_files()

    async def review(self) -> list[str]:
        await self.settle()
        notes, self._notes = self._notes, []
        return notes

    async def accept(self, path: Path) -> None:
        if self._inspector.writers and self._files.protection(path):
            await self._on_disk(partial(self._inspector.watch.accept, [path]))

    async def close(self) -> None:
        if self._inspector.writers or self._doubts:
            for writer in self._inspector.writers:
                writer.command.is_over = True
            await self._resolve(await self._find_doubts(), keep=False)
        self._journal.close()
        self._planner.close()

    async def _on_disk(self, work: Callable[[], _Result]) -> _Result:
        """Runs work of the inspector or the planner in a thread, and then brings the journal up to date."""

        def run() -> _Result:
            result = work()
            try:
                if self._holder and (self._inspector.writers or self._doubts):
                    self._journal.write(self._inspector.journal(self._doubts.values()), self._holder.pid)
                else:
                    self._journal.clear()
            except OSError as error:  # A full disk must not stop the command that would free it.
                log_fault("the sandbox's journal could not be written", error)
            return result

        return await anyio.to_thread.run_sync(run, limiter=self._disk)

    def _admit(self, command: SandboxedCommand) -> SandboxPlan:
        inspector = self._inspector
        plan = self._planner.plan(command)
        writer = Writer.starting(command, plan)
        if paths := inspector.secrets.removed_by(command):
            raise ToolError(
                f"The command was not run: `rm` would stop half way at {self._names(paths)}, which the "
                "sandbox hides. Name each such file in the command too, which asks the user."
            )
        parsed = parse_command(command.text)
        checkout = inspector.checkouts.holding(command.cwd)
        if checkout in inspector.checkouts.users and git_use.runs_git(parsed):
            if path := fixed_file_in_the_way(parsed, command.cwd, inspector.checkouts, plan):
                raise ToolError(
                    f"The command was not run: git would have to replace {path}, which the sandbox keeps "
                    "from changing, and would stop half way. It needs `outside_sandbox`."
                )
            if denied := [path for path in inspector.denied if is_within(path, [checkout.work_tree])]:
                writer.cleanup.enter_context(skipped_by_git(checkout, denied))
        writer.head_moves = list(map(HeadMoves, inspector.checkouts.users))
        inspector.secrets.settle()
        inspector.writers.append(writer)
        return plan

    async def _poll(self) -> None:
        """Looks on while any process is alive, since a server may run for hours between two results."""
        rest = _POLL_SECONDS
        while self._inspector.writers:
            await anyio.sleep(rest)
            started = time.monotonic()
            try:
                if await self._has_doubts_now():
                    self._tasks.start_soon(self._settle_safely)
            except Exception as error:  # The next command meets it too, and reports it.
                log_fault("the sandbox's inspection failed", error)
            rest = max(_POLL_SECONDS, (time.monotonic() - started) * _REST_FACTOR)
        self._is_polling = False

    async def _has_doubts_now(self) -> bool:
        """A command in the foreground may be half way through a rebase, and its own review will come."""
        commands = (writer.command for writer in self._inspector.writers)
        must_wait = self._asking.locked() or any(
            not (each.in_background or each.is_over) for each in commands
        )
        await self._inspect(only_urgent=must_wait)
        return bool(self._doubts) and not must_wait

    async def _inspect(self, *, only_urgent: bool) -> None:
        def inspect() -> list[str]:
            ended = [each for each in self._inspector.writers if each.command.is_over]
            if self._inspector.writers:  # A doubt outlives the command that caused it.
                self._may_ask = any(writer.command.may_ask for writer in self._inspector.writers)
            for doubt in self._inspector.inspect(self._holder, only_urgent=only_urgent):
                self._doubts[doubt.path] = doubt
            return [text for writer in ended for text in self._half_made_switches(writer)]

        for text in await self._on_disk(inspect):
            self._notify(text)
            self._notes.append(text)

    def _half_made_switches(self, writer: Writer) -> Iterator[str]:
        head_moves, writer.head_moves = writer.head_moves, []
        for moves in head_moves:
            paths, cure = moves.left_behind({*writer.plan.hidden, *writer.plan.read_only})
            if paths:
                yield (
                    "The work tree is half switched: git moved to another commit, but the sandbox kept it "
                    f"from changing {self._names(paths)}. Do not commit it as it is. To finish the "
                    f"switch, run this outside the sandbox: {encodable(cure)}"
                )

    async def _find_doubts(self) -> list[Doubt]:
        await self._inspect(only_urgent=False)
        return list(self._doubts.values())

    async def _settle_safely(self) -> None:
        """A failure here must not cost a result or end the session. The next command fails on it instead."""
        try:
            await self._settle()
        except Exception as error:
            log_fault("the sandbox's review failed", error)
            self._notify(f"The sandbox could not check what its commands have changed: {error}")

    async def _settle(self) -> None:
        """Asks about what is in doubt. Without a yes it is taken back, also on an interrupt."""
        async with self._asking:
            doubts = await self._find_doubts()
            if not doubts:
                return
            names = self._names(doubt.path for doubt in doubts)
            reason = (
                f"{names} changed while a sandboxed command ran, and can start programs outside the sandbox. "
                "Allow keeps the change, as you should if you made it, and deny takes it back"
            )
            diffs = (describe_difference(self._name(each.path), each.before, each.after) for each in doubts)
            diff = "\n".join(diffs)
            if len(diff) > _MOST_DIFF_CHARACTERS:
                diff = f"{diff[:_MOST_DIFF_CHARACTERS]}\n(cut short: read the files themselves)"
            keep = False
            try:
                if self._may_ask:
                    keep = await self._ask_to_keep(
                        encodable(reason), {"files": names, "diff": encodable(diff)}
                    )
            finally:
                with anyio.CancelScope(shield=True):
                    await self._resolve(doubts, keep=keep)

    async def _resolve(self, doubts: Sequence[Doubt], *, keep: bool) -> None:
        for report in await self._on_disk(partial(self._apply_answer, doubts, keep)):
            self._notify(report.for_user)
            self._notes.append(report.text)

    def _apply_answer(self, doubts: Sequence[Doubt], keep: bool) -> list[ReviewReport]:
        watch = self._inspector.watch
        self._doubts = {path: doubt for path, doubt in self._doubts.items() if doubt not in doubts}
        if not keep:
            return refuse(doubts, watch, self._files.folders[0])
        reports = []
        for doubt in doubts:
            try:
                watch.keep(doubt)
            except OSError as error:
                reports.append(
                    ReviewReport(f"The change to {self._name(doubt.path)} could not be kept: {error}.")
                )
                watch.accept([doubt.path])  # Or it would be asked about for ever.
        return reports

    def _tell_of_hidden_files(self) -> None:
        hidden = self._inspector.hidden_in_project()
        if new := [path for path in hidden if path not in self._told_hidden]:
            self._notes.append(self._hidden_note(new))
            secrets = [path for path in new if path not in self._inspector.denied]
            if secrets:
                name = self._name(secrets[0])
                rule = f"Read(/{name})" if name.startswith("/") else f"Read({name})"  # One / is the project.
                self._notify(
                    f"The sandbox hides {self._names(secrets)} from commands. "
                    f"To open such a file, allow a rule like {rule}, or approve a command that names it."
                )
        self._told_hidden = set(hidden)

    def _hidden_note(self, paths: Sequence[Path]) -> str:
        note = f"The sandbox hides these, so a program may silently run without them: {self._names(paths)}."
        if set(paths) <= set(self._inspector.denied):
            return f"[{note} A deny rule covers them.]"
        return f"[{note} If one is needed, name it in the command, which asks the user.]"

    def _names(self, paths: Iterable[Path]) -> str:
        return list_names(paths, self._files.folders[0])

    def _name(self, path: Path) -> str:
        return self._names([path])
