"""`agent-server init`."""

import difflib
import os
from pathlib import Path

import anyio
import anyio.to_thread

from agent_server.cli.common.output import print_out
from agent_server.cli.common.parser import Parser
from agent_server.errors import UsageError
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.base import Host
from agent_server.hosts.setup import MCP_SERVER, HookSetup
from eco.text import counted
from tools.user_files.disk import stamp_of, store

_MAX_FILE_BYTES = 1 << 20
_BOM = "\ufeff"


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
    setup, path = HookSetup(host, arguments.config, arguments.eco, over_mcp=arguments.mcp), host.hook_file
    try:
        stamp = stamp_of(Path(os.path.realpath(path)))
        bom, old = _read(path)
        new = setup.removed_from(old) if arguments.remove else setup.added_to(old)
        if new != old and not arguments.dry_run:
            _write(path, new and bom + new, stamp)
    except OSError as error:
        raise UsageError(f"{path} is left as it was: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is left as it was: {error}") from None
    if new == old:
        print_out(f"The hook is {'not' if arguments.remove else 'already'} in {path}. Nothing was changed.")
    else:
        print_out(_difference(old, new))
        print_out(f"{'Would change' if arguments.dry_run else 'Changed'} {path}.")
    if not arguments.remove and host.events and (others := setup.neighbours(new)):
        print_out(
            f"Shell results also go to {counted(len(others), 'other hook')} there. "
            "If one redacts them, take this one out with --remove: it is given the original output."
        )
    if arguments.dry_run:
        return 0
    if arguments.remove:
        if "mcp_tool" in old and MCP_SERVER in old:
            print_out(f"Remove its server too:\n  {host.name} mcp remove {MCP_SERVER}")
        return 0
    return _check(host, setup, arguments.mcp)


def _check(host: Host, setup: HookSetup, over_mcp: bool) -> int:
    if complaint := setup.complaint():
        print_out(f"The hook does not answer: {complaint}")
        return 1
    print_out(f"The hook answers. In {host.title} it reaches {host.reach}.\n\nStill to do:")
    if over_mcp:
        print_out(f"- Register its server:\n    {host.adds_mcp_server} {MCP_SERVER} -- {setup.mcp_command}")
    print_out(host.next_steps)
    return 0


def _read(path: Path) -> tuple[str, str]:
    """Its byte-order mark, if it has one, and the rest."""
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        return "", ""
    if size > _MAX_FILE_BYTES or not path.is_file():
        raise ValueError("it is not a regular file of at most 1 MiB")
    text = path.read_bytes().decode()
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)


def _write(path: Path, text: str, stamp: tuple[int, ...]) -> None:
    """All at once, and behind any symlink, as into a repository of dotfiles. Empty text removes the file."""
    if not text:
        path.unlink()
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError("it is read-only; `agent-server hook --print-settings` shows what to add")
    target.parent.mkdir(parents=True, exist_ok=True)
    anyio.run(anyio.to_thread.run_sync, store, target, text.encode(), stamp)


def _difference(old: str, new: str) -> str:
    """With no lines of context, which may hold the user's keys."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    return "\n".join(list(lines)[2:])
