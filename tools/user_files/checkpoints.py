"""One session's undo and redo.

Each prompt has a checkpoint: the list of its changes, each from one state of a path to another. Write and
Edit record theirs, wherever the file is, and a watch finds those of commands. An undo takes a checkpoint's
changes back. Its own steps are changes too, so a redo is the same thing done to them.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from eco.private_files import write_private
from tools.user_files.store import HeldFile, UserFiles
from tools.user_files.undo.index import (
    VERSION,
    Checkpoint,
    Index,
    NewerIndex,
    OpenWatch,
    Undone,
    load_index,
    new_parents,
    save_index,
)
from tools.user_files.undo.plan import Plan
from tools.user_files.undo.report import UndoReport, advice_after_undo, listed, with_reasons
from tools.user_files.undo.restore import StepFailed, carry_out, guarded, roll_back, roll_back_unfinished
from tools.user_files.undo.states import Copies, PathChange, is_folder

if TYPE_CHECKING:
    from tools.user_files.undo.watch import Findings, Watch

MAX_PROMPTS = 1000
# A judgement of how many commands an editor can be behind.
_EARLIER_CONTENTS = 8
# A judgement. A save in a pause goes unseen if the next command rewrites that file. After a wait this long,
# the user may well have saved something, and another snapshot adds little to it.
LONGEST_PAUSE_SECONDS = 5
HEARTBEAT_SECONDS = 1
# After a kill, a command may have gone on for one heartbeat and then for the second that it gets to stop.
_AFTER_LAST_HEARTBEAT_NS = 2_500_000_000
_PAST_TENSE = {"undo": "Undid", "redo": "Redid"}


class CannotUndo(Exception):
    """Nothing has been changed. The message is for the user."""


class Checkpoints:
    """A session that goes on in another project never touches the files of the first.

    The methods block, so they run in a worker thread. Those that record never fail: undo reports a lost copy.
    """

    def __init__(
        self, folder: Path, project: Path, files: UserFiles, may_write: Callable[[Path], bool]
    ) -> None:
        self._folder = folder
        self._project = bytes(project)
        self._files = files
        self._may_write = may_write
        self._copies = Copies(folder)
        self._watch_file = folder / "watching.json"
        self._watch: Watch | None = None
        self._lock = threading.Lock()
        self._problem = ""
        self._load()
        files.lag.replaced_by_commands = self._replaced_by_commands

    @property
    def watched_files(self) -> int:
        return self._watch.file_count if self._watch else 0

    def changed_files(self) -> set[Path]:
        """Returns the files that this session's prompts have changed, made or deleted, and not undone."""
        with self._lock:
            changes = [change for checkpoint in self._index.checkpoints for change in checkpoint.changes]
        paths = {change.path for change in changes if not is_folder(change.after or change.before)}
        return {Path(os.fsdecode(path)) for path in paths}

    # Recording

    def begin(self, prompt_id: str, title: str = "", *, joined: bool = False) -> None:
        """Changes from now on belong to this prompt."""
        with self._lock:
            self._index.checkpoints.append(Checkpoint(prompt_id, self._project, title, joined))
            del self._index.checkpoints[:-MAX_PROMPTS]
            self._save()

    def record(self, edit: PathChange, file: HeldFile, new_folders: int) -> None:
        """Notes the change that Write or Edit has made to a file, for which it made that many folders."""
        with self._lock:
            if not self._index.checkpoints or self._problem:
                return
            changes = self._index.checkpoints[-1].changes
            edits = [*new_parents(edit.path, new_folders), edit]
            if self._watch and self._watch.started:
                for each in edits:
                    self._add(self._watch.note_edit(each, file))
            latest = next((change for change in reversed(changes) if change.path == edit.path), None)
            if not latest or latest.after != edit.before:  # Otherwise an undo goes on past this state.
                with suppress(OSError):
                    self._copies.keep(edit.before, file.content or b"")
            changes += edits
            self._save()

    def start_watch(self, folders: Iterable[Path], state_folder: Path) -> list[str]:
        """Takes a snapshot, unless the watch is on already. Returns the folders that it does not cover."""
        if self._watch and self._watch.paused_seconds > LONGEST_PAUSE_SECONDS:
            self.finish_watch()
        with self._lock:
            watch = self._watch_for(state_folder)
            if watch.started or self._problem:
                watch.unpause()
                return []
            checkpoint = self._index.checkpoints[-1]
            checkpoint.ran_commands = True
            findings = watch.start(folders, {change.path for change in checkpoint.changes if change.by_tool})
            self._add(findings)
            if watch.started:
                with suppress(OSError):
                    still_open = OpenWatch(watch.started, len(checkpoint.changes))
                    write_private(self._watch_file, msgspec.json.encode(still_open))
            return with_reasons(findings.uncovered, self._project)

    def pause_watch(self) -> None:
        """Notes that no command runs until `start_watch` is called again."""
        if self._watch and self._watch.started:
            self._watch.pause(time.time_ns())

    def finish_watch(self) -> None:
        with self._lock:
            if self._watch and self._watch.started:
                self._add(self._watch.finish())
                with suppress(OSError):
                    self._watch_file.unlink()

    def note_heartbeat(self) -> None:
        """Marks that the process is alive, so that after a kill the user's later work can be told apart."""
        with suppress(OSError):
            os.utime(self._watch_file)

    def end_prompt(self) -> None:
        self.finish_watch()
        with self._lock:
            if self._watch:
                self._watch.close()
            if not self._problem:
                self._copies.prune(self._index.needed_copies())

    def recover(self, state_folder: Path) -> None:
        """Finishes what a killed process left: rolls back half an undo, and records its last commands."""
        with suppress(OSError, NewerIndex):
            if self._index.applying:
                roll_back_unfinished(self._folder)
                self._load()
        with suppress(OSError, msgspec.DecodeError):
            last_alive = self._watch_file.stat().st_mtime_ns
            was_open = msgspec.json.decode(self._watch_file.read_bytes(), type=OpenWatch)
            if self._index.checkpoints:
                checkpoint = self._index.checkpoints[-1]
                checkpoint.ran_commands = True
                since = checkpoint.changes[was_open.changes_before :]
                watch = self._watch_for(state_folder)
                self._add(watch.recover(was_open.started, since))
                watch.pause(last_alive + _AFTER_LAST_HEARTBEAT_NS)
                self.end_prompt()

    def _replaced_by_commands(self, path: Path) -> list[bytes]:
        """Returns what a file held before the latest commands, or undos, that changed it."""
        name, contents = bytes(path), []
        with self._lock:
            lists = [undone.steps for undone in self._index.undone]
            lists += [checkpoint.changes for checkpoint in self._index.checkpoints]
            states = [c.before for changes in lists for c in changes if c.path == name and not c.by_tool]
            if self._watch and self._watch.started:
                states.append(self._watch.last_known_state(name))
        for state in reversed(states[-_EARLIER_CONTENTS:]):
            if state and state.digest:
                with suppress(OSError):
                    contents.append(self._copies.read(state.digest))
        return contents

    # Taking back

    def undo(self, back_to: str | None = None, *, in_part: bool = False) -> UndoReport:
        """Takes back the latest prompt that changed files, or else the prompt named and all later ones.

        If a file has changed since, this raises CannotUndo, or with `in_part` leaves that file alone.
        """
        chosen = self._latest_turn() if back_to is None else self._from_prompt(back_to)
        if not any(checkpoint.changes or checkpoint.uncovered for checkpoint in chosen):
            return UndoReport("There is nothing to undo.")
        changes = [change for checkpoint in chosen for change in checkpoint.changes]
        originals = [replace(checkpoint) for checkpoint in chosen]

        def commit(steps: list[PathChange]) -> None:
            for checkpoint in chosen:
                checkpoint.changes, checkpoint.uncovered = [], []
            if steps:
                self._index.undone.append(Undone(originals, steps))
                del self._index.undone[:-MAX_PROMPTS]

        report = self._take_back("undo", _subject_of(chosen), changes, commit, in_part=in_part)
        report.uncovered = list(dict.fromkeys(name for each in originals for name in each.uncovered))
        report.advice = advice_after_undo(
            has_steps=bool(report.restored or report.removed),
            ran_commands=any(checkpoint.ran_commands for checkpoint in chosen),
        )
        return report

    def redo(self, *, in_part: bool = False) -> UndoReport:
        """Takes back the latest undo. Later prompts do not end that: it may hold a file's only copy."""
        self._require_readable()
        ours = [undone for undone in self._index.undone if undone.checkpoints[0].project == self._project]
        if not ours:
            return UndoReport("There is nothing to redo.")
        undone = ours[-1]

        def commit(steps: list[PathChange]) -> None:
            self._index.undone = [other for other in self._index.undone if other is not undone]
            self._index.checkpoints += undone.checkpoints

        return self._take_back("redo", _subject_of(undone.checkpoints), undone.steps, commit, in_part=in_part)

    def _take_back(
        self,
        verb: str,
        subject: str,
        changes: list[PathChange],
        commit: Callable[[list[PathChange]], None],
        *,
        in_part: bool,
    ) -> UndoReport:
        """`commit` notes the steps in the index, once they have all been taken."""
        refusal = f"Cannot {verb} {subject} whole, so nothing was changed"
        plan = Plan(self._copies, self._files, self._may_write)
        try:
            plan.take_back(changes)
            left = with_reasons(plan.obstacles, self._project)
            if left and not in_part:
                advice = f'"/{verb} rest" leaves those alone and does the rest.'
                raise CannotUndo(f"{refusal}: {listed(left)}.\n{advice}")
            self._carry_out(plan.steps, commit)
        except StepFailed as failure:
            [reason] = with_reasons({failure.path: str(failure)}, self._project)
            raise CannotUndo(f"{refusal}: {reason}.") from None
        except OSError as error:
            raise CannotUndo(f"{refusal}: {self._folder} cannot be written ({error.strerror}).") from None
        heading = f"{_PAST_TENSE[verb]} {subject}." if plan.steps else f"No file to {verb} for {subject}."
        report = UndoReport(heading, left=left + with_reasons(plan.kept_folders, self._project))
        report.add_steps(plan.steps, self._project)
        return report

    def _carry_out(self, steps: list[PathChange], commit: Callable[[list[PathChange]], None]) -> None:
        """Saving the index is the one moment at which it has all happened."""
        if not steps:
            commit(steps)
            self._save()
            return
        save_index(self._folder, replace(self._index, applying=steps))
        with guarded(self._folder):
            try:
                commit(carry_out(steps, self._copies, self._files))
                save_index(self._folder, self._index)
            except BaseException as error:
                # A cancelled thread can no longer reach the editor.
                roll_back(steps, self._copies, self._files if isinstance(error, Exception) else None)
                self._load()
                self._index.applying = []
                self._save()
                raise
        self._copies.prune(self._index.needed_copies())

    def _ours(self) -> list[Checkpoint]:
        self._require_readable()
        return [checkpoint for checkpoint in self._index.checkpoints if checkpoint.project == self._project]

    def _latest_turn(self) -> list[Checkpoint]:
        """Returns the last prompt that changed files, with those that shared its turn."""
        ours = self._ours()
        while ours and not (ours[-1].changes or ours[-1].uncovered):
            ours.pop()
        first = len(ours) - 1
        while first > 0 and ours[first].joined:
            first -= 1
        return ours[first:]

    def _from_prompt(self, prompt_id: str) -> list[Checkpoint]:
        ours = self._ours()
        ids = [checkpoint.prompt_id for checkpoint in ours]
        if prompt_id not in ids:
            raise CannotUndo(f"No prompt in {os.fsdecode(self._project)} has the id {prompt_id[:100]!r}.")
        return ours[ids.index(prompt_id) :]

    def _require_readable(self) -> None:
        if self._problem:
            raise CannotUndo(self._problem)

    # Storage

    def _watch_for(self, state_folder: Path) -> "Watch":
        from tools.user_files.undo.watch import Watch  # SQLite and ctypes load with the first command.

        self._watch = self._watch or Watch(state_folder, self._copies, self._may_write)
        return self._watch

    def _add(self, findings: "Findings") -> None:
        checkpoint = self._index.checkpoints[-1]
        uncovered = with_reasons(findings.uncovered, checkpoint.project)
        merged = list(dict.fromkeys(checkpoint.uncovered + uncovered))
        if findings.changes or merged != checkpoint.uncovered:
            checkpoint.changes += findings.changes
            checkpoint.uncovered = merged
            self._save()

    def _load(self) -> None:
        try:
            self._index = load_index(self._folder)
        except NewerIndex as error:
            self._index, self._problem = Index(VERSION), str(error)

    def _save(self) -> None:
        if not self._problem:
            with suppress(OSError):
                save_index(self._folder, self._index)


def _subject_of(checkpoints: list[Checkpoint]) -> str:
    first, *later = checkpoints
    subject = f'"{first.title}"' if first.title else "a prompt from an earlier release"
    return f"{subject} and what followed" if any(not other.joined for other in later) else subject
