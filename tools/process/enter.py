"""Takes a process into a session's sandbox, and does there what bubblewrap cannot.

This runs in a Python of its own, so it imports little, and only from the standard library. It joins the
holder's namespaces, makes its mounts in a private copy of the host's tree, and then becomes bubblewrap, which
takes those mounts along with the folders that it binds. bubblewrap reads the whole mount table again for each
of its own mounts, which takes seconds for a thousand files; it cannot mount a symlink; it has no Landlock.

Each function that starts with `run_` is an entry point. Paths are bytes.
"""

import _signal  # type: ignore[import-not-found]  # `signal` itself would add a third to the start-up time.
import ctypes
import os

STAGE = b"/dev/pts"
"""Where the stand-ins are made. Every Linux has this folder, and bubblewrap does not need the host's."""

_LOCKED_FILE = STAGE + b"/file"
_LOCKED_FOLDER = STAGE + b"/folder"
_MOST_STAND_INS = 1000  # A judgement. A larger folder is made unlistable instead, to keep the start quick.

# From the kernel's headers. These system calls have the same numbers on x86, Arm and RISC-V.
_CLONE_NEWNS = 0x20000
_RDONLY, _NOSUID, _NODEV, _REMOUNT, _BIND, _RECURSIVE = 0x1, 0x2, 0x4, 0x20, 0x1000, 0x4000
_OPEN_TREE, _MOVE_MOUNT, _LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 428, 429, 444, 446
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 0x100, 0x1, 0x4
_LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 0x1

_libc = ctypes.CDLL(None, use_errno=True)


def run_command(
    holder: int,
    network: bool,
    veils: list[tuple[bytes, list[tuple[bytes, bool]]]],
    read_only: list[bytes],
    hidden: list[bytes],
    links: list[tuple[bytes, bytes]],
    argv: list[bytes],
) -> None:
    """Runs bubblewrap's `argv`, and exits as it does. Veil number N is left for it in STAGE/N."""
    _join(holder, ["user", "mnt", "pid", "ipc"] if network else ["user", "mnt", "pid", "ipc", "net"])
    if child := os.fork():  # Only children enter a process namespace.
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os._exit(code if code >= 0 else 128 - code)

    _make_stage()
    for number, (folder, mount_points) in enumerate(veils):
        _make_veil(folder, b"%b/%d" % (STAGE, number), mount_points)
    for number, (_, target) in enumerate(links):
        os.symlink(target, b"%b/link-%d" % (STAGE, number))
    _make_read_only(STAGE)

    for path in filter(os.path.exists, read_only):
        _check(_libc.mount(path, path, None, _BIND | _RECURSIVE, None), path)
        _make_read_only(path)
    for number, (path, _) in enumerate(links):
        _attach(_clone(b"%b/link-%d" % (STAGE, number)), path)
    for path in hidden:
        _attach(_clone(_LOCKED_FOLDER if os.path.isdir(path) else _LOCKED_FILE), path)

    if network:
        _shut_out_abstract_sockets()
    for number in (
        _signal.SIGPIPE,
        _signal.SIGXFSZ,
    ):  # Python ignores these, and programs would inherit that.
        _signal.signal(number, _signal.SIG_DFL)
    os.execve(argv[0], argv, {})


def run_overlays(holder: int, overlays: list[tuple[bytes, bytes, bytes]]) -> None:
    """Lays each (lower, upper, work) folder's lower under its upper, for all of the holder's commands.

    Where the kernel (before 5.11) or the disk cannot do that, commands see the upper folder alone.
    """
    _join(holder, ["user", "mnt"])
    for lower, upper, work in overlays:
        # Without `volatile`, the end of a session would wait for the whole disk to be synced.
        options = b"lowerdir=%b,upperdir=%b,workdir=%b,userxattr,volatile" % (lower, upper, work)
        _libc.mount(b"overlay", upper, b"overlay", 0, options)


def run_hiding(holder: int, processes: list[int], hidden: list[bytes]) -> None:
    """Hides files from commands that are running already. `processes` are numbered as in the sandbox."""
    _join(holder, ["user", "mnt"])
    namespaces = {}
    for pid in processes:
        try:
            namespace = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
        except OSError:  # It has ended.
            continue
        namespaces[os.fstat(namespace).st_ino] = namespace
    namespaces.pop(os.stat("/proc/1/ns/mnt").st_ino, None)  # Later commands start from the holder's.

    _make_stage()
    _make_read_only(STAGE)
    stand_ins = {namespace: [_clone(_LOCKED_FILE) for _ in hidden] for namespace in namespaces.values()}
    for namespace, mounts in stand_ins.items():
        _check(_libc.setns(namespace, 0), b"a command's mounts")
        for mount, path in zip(mounts, hidden, strict=True):
            _attach(mount, path)


def _join(holder: int, kinds: list[str]) -> None:
    namespaces = [os.open(f"/proc/{holder}/ns/{kind}", os.O_RDONLY) for kind in kinds]
    for namespace in namespaces:
        _check(_libc.setns(namespace, 0), b"the sandbox's namespaces")
        os.close(namespace)


def _make_stage() -> None:
    """Takes a private copy of the mounts, and puts the two stand-ins for hidden paths in it."""
    _check(_libc.unshare(_CLONE_NEWNS), b"a mount namespace")
    _check(_libc.mount(b"tmpfs", STAGE, b"tmpfs", _NOSUID | _NODEV, b"mode=755"), STAGE)
    os.mkdir(_LOCKED_FOLDER, 0)
    file = os.open(_LOCKED_FILE, os.O_CREAT | os.O_WRONLY, 0)
    os.write(file, b"hidden by the sandbox\n")  # Or `test -s` would take it for an empty file.
    os.close(file)


def _make_veil(folder: bytes, veil: bytes, mount_points: list[tuple[bytes, bool]]) -> None:
    """Builds a likeness of `folder` in which only the mount points, each (path, is a folder), lead anywhere.

    Every other entry on the way to them is there, but cannot be opened, so none passes for an absent one.
    """
    folder = folder.rstrip(b"/")
    os.mkdir(veil)
    passages = {b""}
    for path, is_folder in mount_points:
        inner = path[len(folder) :]
        passage = os.path.dirname(inner).rstrip(b"/")
        os.makedirs(veil + passage, exist_ok=True)
        while passage not in passages:
            passages.add(passage)
            passage = os.path.dirname(passage).rstrip(b"/")
        if os.path.islink(path):
            os.symlink(os.readlink(path), veil + inner)
        elif is_folder:
            os.makedirs(veil + inner, exist_ok=True)
        else:
            os.link(_LOCKED_FILE, veil + inner)
    for passage in passages:
        _add_stand_ins(folder + passage + b"/", veil + passage + b"/")


def _add_stand_ins(folder: bytes, veil: bytes) -> None:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    if len(entries) > _MOST_STAND_INS:
        os.chmod(veil, 0o111)
        return
    present = set(os.listdir(veil))
    for entry in entries:
        if entry.name in present:
            continue
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), veil + entry.name)
        elif entry.is_dir():
            os.mkdir(veil + entry.name, 0)
        else:
            os.link(_LOCKED_FILE, veil + entry.name)


def _make_read_only(mount: bytes) -> None:
    kept = os.statvfs(mount).f_flag & os.ST_NOEXEC  # The kernel refuses a remount that would drop it.
    _check(_libc.mount(None, mount, None, _REMOUNT | _BIND | _RDONLY | _NOSUID | _NODEV | kept, None), mount)


def _clone(source: bytes) -> int:
    """Returns a descriptor for a mount of `source` that is attached nowhere yet. A link is not followed."""
    flags = _OPEN_TREE_CLONE | _AT_SYMLINK_NOFOLLOW
    return _check(_libc.syscall(_OPEN_TREE, _AT_FDCWD, source, flags), source)


def _attach(mount: int, path: bytes) -> None:
    result = _libc.syscall(_MOVE_MOUNT, mount, b"", _AT_FDCWD, path, _MOVE_MOUNT_F_EMPTY_PATH)
    if result < 0 and os.path.lexists(path):  # What has vanished needs no cover.
        _check(result, path)
    os.close(mount)


def _shut_out_abstract_sockets() -> None:
    """Sockets with no file, such as X11's, come with the host's network. Linux 6.12 can keep them out."""
    rules = (ctypes.c_uint64 * 3)(0, 0, _LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = _libc.syscall(_LANDLOCK_CREATE_RULESET, rules, ctypes.c_size_t(ctypes.sizeof(rules)), 0)
    if ruleset >= 0:
        _check(_libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0), b"Landlock")
        os.close(ruleset)


def _check(result: int, subject: bytes) -> int:
    if result < 0:
        cause = os.strerror(ctypes.get_errno())
        raise SystemExit(f"The sandbox could not be set up, at {os.fsdecode(subject)}: {cause}")
    return result
