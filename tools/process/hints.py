"""Notices what the sandbox blocked, so that a result can say so. The kernel tells only the command itself.

An error counts only if the sandbox can have caused it. `cat: .env: Permission denied` does when .env is
hidden, and `./build.sh: Permission denied` does not.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tools.paths import is_within, resolved
from tools.process.mounts import TMP, VAR_TMP, SandboxPlan

_SEARCHED_BYTES = 1 << 16  # At each end of a stream.
_MOST_LINES = 50  # Of each kind of error. The first few tell the cause.
_WORD = re.compile(r"""[^\s'"`\u2018\u2019:,;=()\[\]]+""")
_DENIED = re.compile(r"permission denied|\bEACCES\b|not a git repository:", re.IGNORECASE)
_ABSENT = re.compile(r"no such file", re.IGNORECASE)
_READ_ONLY = re.compile(r"read-only file ?system", re.IGNORECASE)
_BUSY = re.compile(r"resource busy", re.IGNORECASE)
# git could not replace a file, and then gave up on a merge, rebase, cherry-pick or reset that it had begun.
_GIT_GAVE_UP = re.compile(
    r"^error: unable to (?:unlink|create) .*(?:resource busy|Read-only file system)\n"
    r"(?:fatal: |error: could not |Merge with strategy )",
    re.MULTILINE,
)
_HALF_SWITCHED = (
    "git stopped half way, so the work tree is half switched. Before you commit or try again, see "
    "`git status`, and restore or remove the files that git had already changed or added."
)
_UNWRITABLE_REMOTE = re.compile(r"unable to create temporary object directory.*\nTo (?P<remote>[./].*)")
_NO_LOGIN = re.compile(
    r"\(publickey|host key verification failed|could not read username|authentication failed|\bE?401\b",
    re.IGNORECASE,
)
_LOCAL_PORT = re.compile(r"""(?:localhost|127\.0\.0\.1|::1\]?)["')]*(?:[:/]|,? ?port[ =]|, ?)(\d{2,5})\b""")
_LISTENING = "0A"  # A socket's state in /proc/net/tcp.


class Lookout:
    """Watches one command."""

    def __init__(self, command: str, cwd: Path, plan: SandboxPlan, holder: int, *, can_ask: bool) -> None:
        self._command = command
        self._cwd = cwd
        self._plan = plan
        self._holder = holder
        self._can_ask = can_ask
        self._counted = self._network_counters()

    def hints(self, stdout: bytes, stderr: bytes, *, failed: bool) -> list[str]:
        """Returns a line for the model if the sandbox may be behind the output since the last call."""
        errors = _ends(stderr)
        if failed or "2>&1" in self._command or "|&" in self._command:  # Otherwise stdout only quotes errors.
            errors += "\n" + _ends(stdout)

        way_out = (
            "set `outside_sandbox`" if self._can_ask else "tell the user, as nobody is there to approve it"
        )
        advice = list(self._hidden_causes(errors))
        if causes := [*self._file_causes(errors), *self._credential_causes(errors)]:
            advice.append(f"{'; '.join(causes)}. If it needs that, {way_out}.")
        if self._missed_the_network(errors, failed):
            advice.append("there is no network, and localhost is the sandbox's own. Set `network` for that.")
        hints = [f"The sandbox may have blocked this: {text}" for text in advice]
        return [*hints, _HALF_SWITCHED] if causes and _GIT_GAVE_UP.search(errors) else hints

    def _hidden_causes(self, errors: str) -> Iterator[str]:
        """These come with advice of their own, as none needs a way out of the sandbox."""
        if path := self._hidden_path_in(errors):
            if is_within(path, self._plan.denied):
                yield f"a deny rule hides {path}."
            elif os.path.isfile(path) or os.path.isdir(path):
                yield f"{path} is hidden. The user opens it with the allow rule `Read(/{path})`."
        for line in _lines_with(_ABSENT, errors):
            for word in _WORD.findall(line):
                if self._is_only_in_the_hosts_tmp(Path(word)):
                    yield f"{word} is in the host's /tmp, not the session's. The Read tool finds it."
                    return

    def _is_only_in_the_hosts_tmp(self, path: Path) -> bool:
        is_private = is_within(path, (TMP, VAR_TMP)) and not self._plan.layout.can_enter(path)
        return is_private and not self._plan.layout.hides(path) and os.path.isfile(path)

    def _file_causes(self, errors: str) -> Iterator[str]:
        plan = self._plan
        path = self._hidden_path_in(errors)
        if path and not (os.path.isfile(path) or os.path.isdir(path) or is_within(path, plan.denied)):
            yield f"{path} is out of its reach"  # A socket, or a file that it would make in a hidden folder.
        if read_only := _lines_with(_READ_ONLY, errors):
            if any(".git/" in line and ".lock" in line for line in read_only):
                yield "from a subfolder, only a command that runs `git` itself can change the repository"
            else:
                yield "only the working folders and /tmp are writable, less git's hooks and the like"
        if push := _UNWRITABLE_REMOTE.search(errors):
            remote = resolved(self._cwd / push["remote"].replace("\0", ""))
            if not is_within(remote, plan.writable):
                yield f"the remote {push['remote']} is read-only, unless the user adds it with `--add-dir`"
        if busy := "\n".join(_lines_with(_BUSY, errors)):
            fixed = (*plan.hidden, *plan.read_only, *plan.links)
            named = {os.path.basename(word) for word in _WORD.findall(busy)}
            if kept := next((path for path in fixed if not named.isdisjoint(path.parts)), None):
                yield f"{kept} cannot be moved, replaced or removed"

    def _hidden_path_in(self, errors: str) -> Path | None:
        for line in _lines_with(_DENIED, errors):
            for word in _WORD.findall(line):
                path = resolved(self._cwd / word.replace("\0", ""))
                if "/" in word and self._plan.layout.hides(path) and not _is_closed_to_the_user(path):
                    return path
            # The command may have changed folder, and a name may hold a space.
            for path in self._plan.layout.locked:
                if _names(line, path.name):
                    return path
        return None

    def _credential_causes(self, errors: str) -> Iterator[str]:
        said = f"{self._command}\n{errors}"
        if wanted := [name for name in self._plan.withheld if _names(said, name)]:
            yield f"{', '.join(wanted)} is unset, like all variables that may hold credentials"
        if "failed to sign" in errors or (self._plan.network and _NO_LOGIN.search(errors)):
            yield "the user's keys and logins are hidden"

    def _missed_the_network(self, errors: str, failed: bool) -> bool:
        before, self._counted = self._counted, self._network_counters()
        grown = self._counted - before
        if grown["Ip:OutNoRoutes"] or grown["Udp:NoPorts"]:  # Another host, or a name server on this one.
            return True
        if not grown["Tcp:AttemptFails"] or not (failed or "refused" in errors.lower()):
            return False
        # Where nothing listens on the host either, the connection would have been refused anyway.
        ports = set(map(int, _LOCAL_PORT.findall(f"{self._command}\n{errors}")))
        return not ports or not ports.isdisjoint(_ports_of_the_host())

    def _network_counters(self) -> Counter[str]:
        """The kernel's statistics show a failure even if the program keeps quiet about it."""
        counters: Counter[str] = Counter()
        if self._plan.network:
            return counters
        with suppress(OSError), open(f"/proc/{self._holder}/net/snmp") as table:
            for names, values in zip(table, table, strict=False):  # Lines come in pairs.
                group, *fields = names.split()
                for field, value in zip(fields, values.split()[1:], strict=False):
                    counters[group + field] = int(value)
        return counters


def _is_closed_to_the_user(path: Path) -> bool:
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
    return not os.access(nearest, os.R_OK)


def _ports_of_the_host() -> set[int]:
    ports = set()
    for name in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(name) as table:
            for row in table:
                _, address, _, state, *_ = row.split()
                if state == _LISTENING:
                    ports.add(int(address.rpartition(":")[2], 16))
    return ports


def _names(text: str, name: str) -> bool:
    """Whether the name stands in the text, and not just as part of a longer one."""
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text))


def _lines_with(sign: re.Pattern[str], text: str) -> list[str]:
    return [line[:1000] for line in text.split("\n") if sign.search(line)][:_MOST_LINES]


def _ends(stream: bytes) -> str:
    ends = stream[:_SEARCHED_BYTES] + stream[_SEARCHED_BYTES:][-_SEARCHED_BYTES:]
    return ends.decode(errors="replace")
