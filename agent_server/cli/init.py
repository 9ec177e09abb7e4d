"""`agent-server init`."""

import difflib
import os
from collections.abc import Callable
from pathlib import Path

import anyio
import anyio.to_thread

from agent_server.cli.common.output import print_out
from agent_server.cli.common.parser import Parser
from agent_server.errors import UsageError
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.base import MCP_SERVER
from agent_server.hosts.other_hooks import files_with_rivals
from agent_server.hosts.setup import HookSetup
from tools.user_files.disk import stamp_of, store

_MAX_FILE_BYTES = 1 << 20
_BOM = "\ufeff"
_RIVALS = """Another hook gets shell results too, and may redact them. Wherever it applies, eco's hook
changes nothing, so as not to undo that. The other hook is declared in:"""


def main(words: list[str]) -> int:
    parser = Parser("init", "Put eco's hook into another agent's own settings, or take it out.")
    parser.add_argument("host", type=str.lower, choices=HOST_NAMES)
    parser.add_argument("--dry-run", action="store_true", help="show the change, and make none")
    parser.add_argument("--remove", action="store_true", help="take the hook out")
    parser.add_argument(
        "--mcp", action="store_true", help="faster: have a running MCP server answer the hook"
    )
    arguments = parser.parse_args(words)
    host = host_named(arguments.host)
    if arguments.mcp and not host.mcp_fields:
        parser.error(f"--mcp does not apply to {host.title}")
    setup = HookSetup(host, arguments.config, arguments.eco, over_mcp=arguments.mcp)
    path = host.hook_file

    edit = setup.removed_from if arguments.remove else setup.added_to
    old, new = _edit_file(path, edit, dry_run=arguments.dry_run)
    if new != old:
        print_out(_difference(old, new))
        print_out(f"{'Would change' if arguments.dry_run else 'Changed'} {path}.")
    elif arguments.remove:
        print_out(f"No hook that `init` wrote is in {path}. Nothing was changed.")
    else:
        print_out(f"The hook is already in {path}. Nothing was changed.")
    if setup.events_hooked_by_hand(new):
        print_out("A command of your own there runs eco's hook, and is left as it is.")

    if arguments.remove:
        if MCP_SERVER in old and MCP_SERVER not in new and not arguments.dry_run:
            print_out(f"Remove its server too:\n  {host.name} mcp remove {MCP_SERVER}")
        return 0
    if rivals := files_with_rivals(host, Path()):
        print_out(_RIVALS + "".join(f"\n  {rival}" for rival in rivals))
    if arguments.dry_run:
        return 0
    if not rivals:
        if complaint := setup.complaint():
            print_out(f"The hook does not answer: {complaint}")
            return 1
        print_out(f"The hook answers. In {host.title} it reaches {host.reach}.")
    print_out("\nStill to do:")
    if arguments.mcp:
        print_out(f"- Register its server:\n    {host.adds_mcp_server} {MCP_SERVER} -- {setup.mcp_command}")
    print_out(host.next_steps)
    return 0


def _edit_file(path: Path, edit: Callable[[str], str], *, dry_run: bool) -> tuple[str, str]:
    """Apply an edit to a file's text, and return the text before and after it."""
    try:
        stamp = stamp_of(Path(os.path.realpath(path)))
        bom, old = _read(path)
        new = edit(old)
        if new != old and not dry_run:
            _write(path, bom + new if new else "", stamp)
    except OSError as error:
        raise UsageError(f"{path} is left as it was: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is left as it was: {error}") from None
    return old, new


def _read(path: Path) -> tuple[str, str]:
    """Returns the file's byte-order mark, if it has one, and the rest of its text."""
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        return "", ""
    if size > _MAX_FILE_BYTES or not path.is_file():
        raise ValueError("it is not a regular file of at most 1 MiB")
    text = path.read_bytes().decode()
    bom = _BOM if text.startswith(_BOM) else ""
    return bom, text.removeprefix(bom)


def _write(path: Path, text: str, stamp: tuple[int, ...]) -> None:
    """Replaces the file atomically, following a symlink into someone's dotfiles. Empty text removes it."""
    if not text:
        path.unlink()
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError("it is read-only; `agent-server hook --print-settings` shows what to add")
    target.parent.mkdir(parents=True, exist_ok=True)
    anyio.run(anyio.to_thread.run_sync, store, target, text.encode(), stamp)


def _difference(old: str, new: str) -> str:
    """Return a unified diff with no lines of context, since those may hold the user's keys."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    return "\n".join(list(lines)[2:])  # Without the --- and +++ lines.
