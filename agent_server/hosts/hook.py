"""Answers one hook event of any host. Most results are small, so eco is not imported until one is not."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, text_in
from agent_server.storage.backlog import Backlog
from eco.text import SMALL_CHARACTERS

if TYPE_CHECKING:
    from agent_server.savings.host_session import HostSession


def answer_event(host: Host, event: Json, open_session: Callable[[str], "HostSession"]) -> Json | None:
    """None leaves the host's result as it is. Raises OSError if the state cannot be written."""
    session, agent = text_in(event, "session_id"), text_in(event, host.agent_field)
    match found := host.read_event(event):
        case ShellResult(replaceable=True) if len(found.shown) >= SMALL_CHARACTERS:
            from agent_server.hosts.compression import compress_result

            cwd = Path(text_in(event, "cwd"))
            with open_session(session).conversation(cwd, agent) as (engine, memory):
                content = compress_result(host, found, engine, memory, cwd)
            return host.replacement(event, content) if content else None
        case ShellResult() if session:
            Backlog(session, agent).add(found.command, found.shown)
        case Compacted() if session:
            open_session(session).forget()  # An event may not say which of its agents is compacted.
    return None
