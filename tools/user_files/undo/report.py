"""What /undo and /redo say."""

import os
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from eco.text import readable
from tools.user_files.undo.states import PathChange, is_folder

_LISTED_NAMES = 20
_SCOPE = "What commands did to ignored files, to git's commits and branches, or elsewhere stays."


class UndoReport(Struct):
    heading: str
    restored: list[str] = []
    removed: list[str] = []
    left: list[str] = []
    """Each name is followed by the reason, here and in `uncovered`."""
    uncovered: list[str] = []
    advice: str = ""

    @property
    def summary(self) -> str:
        """All but the advice, which is for the user alone."""
        lists = {
            "Restored": self.restored,
            "Removed": self.removed,
            "Left alone": self.left,
            "Not covered": self.uncovered,
        }
        lines = [f"{title}: {listed(names)}." for title, names in lists.items() if names]
        return "\n".join([self.heading, *lines])

    @property
    def text(self) -> str:
        return f"{self.summary}\n{self.advice}".strip()

    def add_steps(self, steps: Iterable[PathChange], project: bytes) -> None:
        """A folder is named only if nothing in it is."""
        steps = sorted(steps, key=lambda step: step.path)
        parents = {os.path.dirname(step.path) for step in steps}
        for step in steps:
            is_a_folder = is_folder(step.after or step.before)
            if not (is_a_folder and step.path in parents):
                names = self.restored if step.after else self.removed
                names.append(name_of(step.path, project) + ("/" if is_a_folder else ""))


def name_of(path: bytes, project: bytes) -> str:
    return readable(path.removeprefix(project + b"/"))


def with_reasons(reasons: Mapping[bytes, str], project: bytes) -> list[str]:
    return [f"{name_of(path, project)} ({reason})" for path, reason in reasons.items()]


def listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def advice_after_undo(*, has_steps: bool, ran_commands: bool) -> str:
    sentences = ["/redo returns it."] if has_steps else []
    if ran_commands:
        sentences.append(_SCOPE)
    return " ".join(sentences)
