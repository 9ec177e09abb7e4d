"""The process that holds a session's namespaces, and the way to start a program in them.

The session's commands share one network and one process namespace, so they can reach and signal one another,
and nothing else. Each gets mounts of its own, since what is writable or hidden changes over time.
"""

import marshal
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType

import msgspec
from msgspec import Struct

from eco.text import readable
from tools.process.mounts import ROOT, Overlay, SandboxPlan
from tools.process.spawn import find_program, running
from tools.process.terminate import GRACE_SECONDS

PROGRAMS = {"bwrap": "bubblewrap", "bash": "bash"}
"""What the sandbox is made of, each with the package that holds it."""

# Reads enter.py, the name of a function in it and the arguments from a descriptor, and calls that function.
_BOOTSTRAP = (
    "import marshal,sys\nwith open(int(sys.argv[1]),'rb') as f: code,name,args=marshal.loads(f.read())\n"
    "exec(code);globals()[name](*args)"
)
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_SIGNS = ("RTM_NEWADDR", "setting up uid map: Permission denied")
_APPARMOR_CURE = """AppArmor stops bubblewrap, as it does by default on Ubuntu 24.04. To allow it, run:
  sudo apt install bubblewrap apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""


class Launch(Struct, frozen=True):
    """A command line to start with no environment: LD_LIBRARY_PATH and the like would act unconfined."""

    argv: list[str]
    descriptors: list[int]
    """It must inherit these."""


class Holder:
    def __init__(self, process: subprocess.Popen[bytes], pid: int) -> None:
        self._process = process
        self.pid = pid
        """That of process 1 in the sandbox, as the host counts."""

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def launch(
        self, plan: SandboxPlan, argv: Sequence[str], environment: Mapping[str, str], files: ExitStack
    ) -> Launch:
        """How to start a program under the plan. `files` may be closed once it has started."""
        layout = plan.layout
        options = ["--unshare-user", "--cap-drop", "ALL", *layout.bubblewrap_options()]
        for name, value in {**environment, **plan.variables}.items():
            if name not in plan.withheld:
                options += ["--setenv", name, value]
        options_file = _nameless_file(os.fsencode("\0".join(options) + "\0"), files)

        veils = []
        for folder in layout.veiled:
            mount_points = [(bytes(path), is_folder) for path, is_folder in layout.mount_points(folder)]
            veils.append((bytes(folder), mount_points))
        read_only = list(map(bytes, plan.read_only))
        hidden = list(map(bytes, layout.locked))
        links = [(bytes(path), bytes(target)) for path, target in plan.links.items()]
        bubblewrap = list(map(os.fsencode, [_program("bwrap"), "--args", str(options_file), *argv]))
        launch = self._call("run_command", files, plan.network, veils, read_only, hidden, links, bubblewrap)
        return Launch(launch.argv, [*launch.descriptors, options_file])

    def mount_overlays(self, overlays: Sequence[Overlay]) -> None:
        folders = [(bytes(each.lower), bytes(each.upper), bytes(each.work)) for each in overlays]
        with ExitStack() as files:
            _run(self._call("run_overlays", files, folders))

    def hide_from_running(self, paths: Sequence[Path]) -> None:
        """Hides files that the plans of the running commands knew nothing of."""
        with ExitStack() as files:
            _run(self._call("run_hiding", files, list(self._parents()), list(map(bytes, paths))))

    def has_orphans(self) -> bool:
        """Whether a command has left a process behind. None can hide from this, as it can from a mark."""
        return 1 in self._parents().values()

    def await_others(self) -> None:
        """Gives the sandbox's commands their time between TERM and KILL."""
        deadline = time.monotonic() + GRACE_SECONDS
        while len(self._parents()) > 1 and time.monotonic() < deadline:
            time.sleep(0.01)

    def _parents(self) -> dict[int, int]:
        """Each living process in the sandbox with its parent, numbered as they are in there."""
        parents = {}
        proc = f"/proc/{self.pid}/root/proc"
        with suppress(OSError):
            for name in filter(str.isdigit, os.listdir(proc)):
                with suppress(OSError), open(f"{proc}/{name}/stat", "rb") as stat:
                    fields = stat.read().rpartition(b") ")[2].split()
                    state, parent, threads = fields[0], int(fields[1]), int(fields[17])
                    if state != b"Z" or threads > 1:
                        parents[int(name)] = parent
        return parents

    def _call(self, function: str, files: ExitStack, *arguments: object) -> Launch:
        call = _nameless_file(marshal.dumps((_entering_code(), function, (self.pid, *arguments))), files)  # type: ignore[arg-type]
        return Launch([_python(), "-I", "-S", "-c", _BOOTSTRAP, str(call)], [call])


@contextmanager
def holding() -> Iterator[Holder]:
    """Starts a holder. It lives until its stdin ends, as it does if we are killed, and ends all in it."""
    namespaces = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net"]
    options = [*namespaces, "--as-pid-1", "--dev-bind", "/", "/", "--proc", "/proc", "--info-fd", "3"]
    bash = _program("bash")
    argv = [bash, "-c", 'exec "$@" 3>&1', bash, _program("bwrap"), *options, bash, "-c", "echo ready; read"]
    with running(argv, cwd="/", env={}, stdin=subprocess.PIPE) as process:
        assert process.stdout
        info = b""
        while (line := process.stdout.readline()) != b"ready\n":
            if not line:
                raise OSError(explain_failure(readable(process.communicate()[1]).strip()))
            info += line
        holder = Holder(process, msgspec.json.decode(info)["child-pid"])
        try:
            yield holder
        finally:
            holder.await_others()
            with suppress(subprocess.TimeoutExpired):  # It waits for zombies that nobody outside reaps.
                process.communicate(timeout=GRACE_SECONDS)


def explain_failure(complaint: str) -> str:
    """Says why bubblewrap could not make its namespaces, given what it printed."""
    is_apparmor = any(sign in complaint for sign in _APPARMOR_SIGNS)
    with suppress(OSError):
        is_apparmor = is_apparmor or _APPARMOR_SWITCH.read_text().strip() == "1"
    if is_apparmor:
        return f"{complaint}\nMost likely {_APPARMOR_CURE}"
    return f"bubblewrap cannot start; user namespaces may be turned off ({complaint})"


@cache
def sandbox_problem() -> str | None:
    """Why this machine can have no sandbox, or None if a command really ran in one."""
    if sys.platform != "linux":
        return "it needs bubblewrap, which runs only on Linux"
    try:
        with holding() as holder, ExitStack() as files:
            plan = SandboxPlan(readable=(ROOT,))
            complaint = _run(holder.launch(plan, [_program("bash"), "-c", ""], {}, files))
    except OSError as error:
        return str(error)
    return complaint and f"a trial command failed: {complaint}"


def _run(launch: Launch) -> str | None:
    """Returns what it printed on stderr, if it failed."""
    with running(launch.argv, cwd="/", env={}, pass_fds=launch.descriptors) as process:
        complaint = readable(process.communicate()[1]).strip()
    return complaint or "no reason given" if process.returncode else None


@cache
def _entering_code() -> CodeType:
    """Read once, before any command runs: where the server is installed in the project, one could edit it."""
    source = Path(__file__).with_name("enter.py")
    return compile(source.read_bytes(), str(source), "exec")


@cache
def _python() -> str:
    return os.path.realpath(sys.executable)


def _nameless_file(data: bytes, files: ExitStack) -> int:
    """Arguments have a size limit, and `ps` would show the environment among them."""
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115  Not every Python has `memfd_create`.
    file.write(data)
    file.seek(0)
    return file.fileno()


def _program(name: str) -> str:
    if not (path := find_program(name)):
        raise OSError(f"{name} is not installed; it is in the package {PROGRAMS[name]}")
    return path
