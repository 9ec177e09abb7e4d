"""Takes back the changes that got no yes. One may be the user's own, so none is ever thrown away."""

import os
import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_server.permissions.sandbox.stored import project_folder
from agent_server.permissions.sandbox.watch import Doubt, RunsLaterWatch
from protocol.framing import encodable
from tools.paths import is_within

_MOST_NAMES = 8  # In one note. More would cost tokens and tell little.


class ReviewReport(NamedTuple):
    text: str
    """For the user and the model."""
    advice: str = ""
    """For the user alone."""

    @property
    def for_user(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


def refuse(doubts: Sequence[Doubt], watch: RunsLaterWatch, project: Path) -> list[ReviewReport]:
    """Moves the new versions to a folder that outlasts the session, from which one `cp` returns them."""
    base = Path(os.path.commonpath([project, *(doubt.path for doubt in doubts)]))
    aside = project_folder(project) / "refused" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    reports, taken_back = [], []
    for doubt in doubts:
        try:
            watch.take_back(doubt, aside / doubt.path.relative_to(base))
            taken_back.append(doubt.path)
        except OSError as error:
            name = list_names([doubt.path], project)
            reports.append(ReviewReport(f"The change to {name} could not be taken back: {error}."))
            watch.accept([doubt.path])  # Or it would be asked about for ever.
    if taken_back:
        text = (
            f"The sandbox took back the change to {list_names(taken_back, project)}, which could start "
            "programs outside it and was not approved. If a commit holds that change, git now shows the "
            "file as changed, and committing it would revert that."
        )
        advice = (
            "The sandbox cannot tell who saved a file while a command was at work. If it was you, nothing "
            f"is lost, and this puts your version back: {shlex.join(['cp', '-RP', f'{aside}/.', str(base)])}"
        )
        reports.append(ReviewReport(text, encodable(advice)))
    return reports


def list_names(paths: Iterable[Path], project: Path) -> str:
    """Names the first few, from the project's folder where they lie in it."""
    names = [os.path.relpath(path, project) if is_within(path, [project]) else str(path) for path in paths]
    listed = encodable(", ".join(names[:_MOST_NAMES]))
    return f"{listed} and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else listed
