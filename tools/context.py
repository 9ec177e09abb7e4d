"""The state that one agent's tool calls share."""

import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from eco import FOLDER_VARIABLE, Engine, Memory
from tools.result import ToolResult

if TYPE_CHECKING:  # They load anyio, which `run`, `compress` and the hook start without.
    from tools.user_files.checkpoints import Checkpoints
    from tools.user_files.store import UserFiles
    from tools.user_files.versions import FileVersion


@dataclass
class ToolContext:
    cwd: Path
    """Follows the agent's `cd`."""
    engine: Engine
    memory: Memory | None = None
    """What this agent's model still has, if that is known."""
    may_read: Callable[[Path], bool] = lambda path: True
    """False for a file that a deny rule hides, which a search must then leave out."""
    secrets_among: Callable[[Iterable[Path]], set[Path]] = lambda paths: set()
    """Those files that may hold secrets, whose content a search must leave out."""
    has_secret_name: Callable[[str], bool] = lambda name: True
    """A quick test of a file's own name, which spares `secrets_among` most files."""
    reads_unasked: Callable[[Path], bool] = lambda path: False
    """Whether Read would open it without asking. A search follows a link out of its folder only then."""
    files: "UserFiles | None" = None
    """None stands for the disk alone."""
    checkpoints: "Checkpoints | None" = None
    """Records changes for /undo."""
    file_versions: "dict[Path, FileVersion]" = field(default_factory=dict)
    """What this agent has seen of each file that it has read or written."""

    # Each call gets a copy of its agent's context, with these for itself.
    call_id: str = ""
    host_path: Callable[[Path], Path] = lambda path: path
    """Where a path that the model gives really is: the sandbox has a /tmp of its own."""
    opened: tuple[Path, ...] = ()
    """Hidden or protected files that the user has let this call have in the sandbox."""
    may_ask: bool = True
    """False for a call of the frontend's own, which no question may follow."""
    on_output: Callable[[str], Awaitable[None]] | None = None
    """Takes the latest output of a call that is still running."""
    partial_result: ToolResult | None = None
    """Left by a cancelled call: what it had so far."""

    def path_of(self, text: str) -> Path:
        """The absolute path that a tool's argument names, with symlinks resolved."""
        return Path(os.path.realpath(self.name_of(text)))

    def name_of(self, text: str) -> Path:
        """The same path with its symlinks left as they are."""
        for prefix in (f"${FOLDER_VARIABLE}/", f'"${FOLDER_VARIABLE}"/'):
            if text.startswith(prefix):
                text = f"{self.engine.store.folder}/{text.removeprefix(prefix)}"
        return self.host_path(self.cwd / os.path.expanduser(text))
