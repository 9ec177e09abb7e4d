"""Notices what the sandbox blocked, so that a result can say so. The kernel tells only the command itself."""

import errno
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tools.process.mounts import SandboxPlan

_SEARCHED_BYTES = 1 << 16  # At each end of a stream.
_WAY_OUT = "If the command needs that, ask to run it with outside_sandbox."
# What the sandbox does, and the errors that a program then gives, in lower case.
_SIGNS = {
    "only the working folders and /tmp are writable": ("read-only file system", "erofs"),
    "git's config and hooks and other files that run later are read-only": ("resource busy", "ebusy"),
    "credentials, denied files and the host's sockets are hidden": (
        "permission denied",
        "eacces",
        "can only add regular files",
        ".sock",
    ),
}
_NO_NETWORK = "there is no network, and localhost is the sandbox's own"
# ls: cannot open directory 'x': Permission denied
_ERROR_LINE = re.compile(
    r"(?m)(?:: |\] )(?:read-only file system|permission denied|device or resource busy)\b"
)


class Lookout:
    """Watches one command."""

    def __init__(self, command: str, plan: SandboxPlan, holder: int) -> None:
        self._command = command
        self._plan = plan
        self._holder = holder
        self._counted = self._counters()

    def notes(self, stdout: bytes, stderr: bytes, *, failed: bool) -> list[str]:
        """About the output since the last call. Where nothing failed, stdout may only be quoting an error."""
        out = _ends(stdout)
        text = _ends(stderr) + (out if failed else " ".join(_ERROR_LINE.findall(out)))
        causes = [cause for cause, signs in _SIGNS.items() if any(sign in text for sign in signs)]
        said = f"{self._command.lower()} {text}"
        if wanted := [name for name in self._plan.withheld if name.lower() in said]:
            causes.append(f"{', '.join(wanted)} is unset, like all variables that may hold credentials")
        before, self._counted = self._counted, self._counters()
        grown = self._counted - before
        refused = grown["Tcp:AttemptFails"] and (failed or "refused" in text + out)
        if refused or grown["Ip:OutNoRoutes"] or grown["Udp:NoPorts"]:
            causes.append(_NO_NETWORK)
        return [f"The sandbox may have blocked this: {'; '.join(causes)}. {_WAY_OUT}"] if causes else []

    def _counters(self) -> Counter[str]:
        """The kernel's network statistics, which show a failure even if the program keeps quiet about it."""
        counters: Counter[str] = Counter()
        if not self._plan.network:
            with suppress(OSError), open(f"/proc/{self._holder}/net/snmp") as table:
                for names, values in zip(table, table, strict=False):  # Lines come in pairs.
                    group, *fields = names.split()
                    counters.update(
                        {group + f: int(v) for f, v in zip(fields, values.split()[1:], strict=False)}
                    )
        return counters


def guarded_state(paths: Iterable[Path]) -> dict[Path, str | None]:
    """The symlinks among them, each with its target, and the missing ones, with None."""
    state: dict[Path, str | None] = {}
    for path in paths:
        try:
            state[path] = os.readlink(path)
        except OSError as error:
            if error.errno != errno.EINVAL:  # That means it exists, and is no link.
                state[path] = None
    return state


def undo_changes(before: Mapping[Path, str | None]) -> list[str]:
    """Sets aside what has appeared at a guarded path, puts a symlink back, and says so."""
    now = guarded_state(before)
    return [set_aside(path, link) for path, link in before.items() if now.get(path, "") != link]


def set_aside(path: Path, link: str | None = None) -> str:
    """Renames it, and puts a symlink to `link` in its place. Returns a note for the model."""
    aside = f"{path}.blocked-{os.urandom(3).hex()}"
    note = f"The sandbox does not let a command change {path}, which would act outside it"
    try:
        if os.path.lexists(path):
            os.rename(path, aside)
            note += f", so that is now {aside}"
        if link:
            os.symlink(link, path)
    except OSError as error:
        note += f", but the change could not be undone ({error.strerror}): tell the user"
    return f"{note}. {_WAY_OUT}"


def _ends(stream: bytes) -> str:
    ends = stream[:_SEARCHED_BYTES] + stream[_SEARCHED_BYTES:][-_SEARCHED_BYTES:]
    return ends.decode(errors="replace").lower()
