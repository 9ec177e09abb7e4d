"""Answers one hook event of any host. Most results are small, so eco is not imported until one is not."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, text_in
from agent_server.storage.backlog import Backlog
from eco.text import SMALL_CHARACTERS

if TYPE_CHECKING:
    from agent_server.savings.host_session import HostSession


def answer_event(host: Host, event: Json, open_session: Callable[[str], "HostSession"]) -> Json | None:
    """None leaves the host's result as it is. Raises OSError if the state cannot be written."""
    session = text_in(event, "session_id")
    agent = text_in(event, host.agent_field)
    cwd = Path(text_in(event, "cwd"))
    match found := host.read_event(event):
        case ShellResult() if _may_replace(host, found, cwd):
            from agent_server.hosts.compression import compress_result

            with open_session(session).conversation(cwd, agent) as (engine, memory):
                content = compress_result(host, found, engine, memory, cwd)
            return host.replacement(event, content) if content else None
        case ShellResult() if session:
            Backlog(session, agent).add(found.command, found.shown)
        case Compacted() if session:
            open_session(session).forget()  # An event may not say which of its agents is compacted.
    return None


def _may_replace(host: Host, result: ShellResult, cwd: Path) -> bool:
    if not result.replaceable or len(result.shown) < SMALL_CHARACTERS:
        return False
    from agent_server.hosts.other_hooks import files_with_rivals

    if rivals := files_with_rivals(host, cwd):
        report_no_change(f"a hook in {rivals[0]} may redact this output")
    return not rivals


def report_no_change(reason: object) -> None:
    with suppress(OSError):
        os.write(2, f"agent-server hook changed nothing: {reason}\n".encode(errors="replace"))
