"""pi, which has no command hooks: a small extension passes its events to the hook."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agent_server.hosts.base import (
    SCRIPT_SUFFIXES,
    Compacted,
    Host,
    Json,
    ShellResult,
    folder_from,
    json_in,
    text_in,
)

_EXITED = "\n\nCommand exited with code "
# [Showing lines 28001-30000 of 30000. Full output: /tmp/pi-bash-f19c.log]
_CUT_MARK = r"\n\n\[Showing (?:lines|last) .*\]\Z"


class Pi(Host):
    name = "pi"
    title = "pi"
    reach = "all commands"
    next_steps = "- Restart pi, or type /reload."
    extension = "pi_extension.js"

    @property
    def hook_file(self) -> Path:
        return _agent_folder() / "extensions/agent-server.js"

    @property
    def transcript_folders(self) -> list[Path]:
        return [folder_from("PI_CODING_AGENT_SESSION_DIR", str(_agent_folder() / "sessions"))]

    def hook_sources(self, projects: list[Path]) -> Iterator[Path]:
        for folder in (_agent_folder(), *(project / ".pi" for project in projects)):
            for place in _extension_places(folder):
                yield from _files_of(place)

    def read_event(self, event: Json) -> ShellResult | Compacted | None:
        match event:
            case {"type": "session_compact" | "session_tree"}:
                return Compacted()
            # The result of a nested call goes to a script, and not to the model.
            case {"toolName": "bash", "input": dict(call)} if not event.get("parentToolCallId"):
                return _with_whole(shell_result(text_in(call, "command"), event), event)
        return None

    def replacement(self, event: Json, content: str) -> Json:
        exit_code = shell_result("", event).exit_code
        return {"content": _blocks(f"{content}{_EXITED}{exit_code}" if exit_code else content)}

    def sample_event(self, command: str, output: str) -> Json:
        call = {"toolName": "bash", "input": {"command": command}}
        return {"type": "tool_result", **call, "content": _blocks(output), "isError": False}


def _blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _agent_folder() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", ".pi/agent")


def _extension_places(folder: Path) -> Iterator[Path]:
    """The files and folders from which one of pi's settings folders loads extensions."""
    yield folder / "extensions"
    yield folder / "git"
    for name in json_in(folder / "npm/package.json").get("dependencies", {}):
        yield folder / "npm/node_modules" / name
    settings = json_in(folder / "settings.json")
    for entry in (*settings.get("extensions", ()), *settings.get("packages", ())):
        source = entry if isinstance(entry, str) else text_in(entry, "source")
        yield folder / os.path.expanduser(source)


def _files_of(place: Path) -> Iterator[Path]:
    """A file itself, or those in a folder, less its libraries. Extensions are often linked in."""
    yield place
    visited = set()
    for folder, subfolders, names in os.walk(place, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in visited or os.path.basename(folder) in ("node_modules", ".git"):
            subfolders.clear()
            continue
        visited.add(real_folder)
        yield from (Path(folder, name) for name in names if name.endswith(SCRIPT_SUFFIXES))


def shell_result(command: str, message: Json) -> ShellResult:
    text = text_in(message, "content")
    if not message.get("isError"):
        return ShellResult(command, text)
    output, exited, exit_code = text.rpartition(_EXITED)
    if exited and re.fullmatch(r"\d{1,10}", exit_code):
        return ShellResult(command, output, int(exit_code))
    return ShellResult(command, text, 1, replaceable=False)  # It timed out, or was stopped.


def _with_whole(result: ShellResult, event: Json) -> ShellResult:
    """pi shows the last 2,000 lines, and gives extensions the whole beside them."""
    cut_mark = re.search(_CUT_MARK, result.shown)
    if not cut_mark:
        return result
    match event.get("structuredContent"):
        case {"truncated": False, "output": str()}:
            whole = text_in(event["structuredContent"], "output")
            shown_end = result.shown[: cut_mark.start()]
            # If they differ, an earlier extension has changed the text, perhaps to redact it.
            if whole.rstrip().endswith(shown_end.rstrip()):
                return result._replace(whole=whole)
    return result._replace(replaceable=False)


HOST = Pi()
