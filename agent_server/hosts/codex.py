"""Codex. A replacement also removes its line with the exit code, which hooks are not given.

So the hook looks the exit code up in the transcript, where Codex has recorded it by then.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, folder_from, text_in

_RECENT_BYTES = 2 << 20  # How much of the transcript's end is searched for the call: a judgement.
_CUT_HEADER = r"(?:Warning: truncated output .*\n)?Total output lines: (\d{1,12})\n\n"


class Codex(Host):
    name = "codex"
    title = "Codex"
    reach = "commands run outside code mode"
    next_steps = """\
- Start Codex, and trust the new hooks in /hooks. Until then it does not run them.
- Models from gpt-5.6 on use code mode. To have them run commands directly, add to its config.toml:
    [features.code_mode]
    direct_only_tool_namespaces = ["functions"]"""
    events = (("PostToolUse", "Bash"), ("PreCompact", ""))
    mcp_fields = ("transcript_path", "tool_use_id")
    adds_mcp_server = "codex mcp add"
    room = 9_900  # Of 10,000. The rest is for the line with the exit code.
    agent_field = "transcript_path"

    @property
    def hook_file(self) -> Path:
        return folder_from("CODEX_HOME", ".codex") / "hooks.json"

    @property
    def transcript_folders(self) -> list[Path]:
        return [self.hook_file.with_name(name) for name in ("sessions", "archived_sessions")]

    def hook_sources(self, projects: list[Path]) -> Iterator[Path]:
        home = self.hook_file.parent
        for folder in (Path("/etc/codex"), home, *(project / ".codex" for project in projects)):
            yield folder / "hooks.json"
            yield from folder.glob("*.toml")
        for plugin in home.glob("plugins/cache/*/*/*"):
            yield plugin / "hooks/hooks.json"
            yield from plugin.glob(".*-plugin/plugin.json")

    def read_event(self, event: Json) -> ShellResult | Compacted | None:
        match event:
            case {"hook_event_name": "PreCompact"}:
                return Compacted()
            case {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": dict(call)}:
                return _hooked_result(text_in(call, "command"), text_in(event, "tool_response"), event)
        return None

    def replacement(self, event: Json, content: str) -> Json:
        """Restores the exit code's line. `continue: false` replaces the result, and the turn goes on."""
        exit_code = (_recorded_ending(event) or {}).get("exit_code", "unknown")
        return {"continue": False, "stopReason": f"Exit code: {exit_code}\nOutput:\n{content}"}

    def sample_event(self, command: str, output: str) -> Json:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return {"hook_event_name": "PostToolUse", **call, "tool_response": output}


def _hooked_result(command: str, shown: str, event: Json) -> ShellResult:
    ending = _recorded_ending(event)
    cut_header = re.match(_CUT_HEADER, shown)
    if ending is None:
        return ShellResult(command, shown, replaceable=False)
    if "exit_code" not in ending:
        return ShellResult(command, shown, 1, replaceable=not cut_header and _ends_in_failure(shown))
    if not cut_header:
        return ShellResult(command, shown, ending["exit_code"])
    # The transcript has more than the model gets, but it too may be cut.
    whole = text_in(ending, "aggregated_output")
    lines = whole.removesuffix("\n").count("\n") + 1
    is_whole = lines == int(cut_header[1]) and " truncated" not in whole
    return ShellResult(command, shown, ending["exit_code"], replaceable=is_whole, whole=whole)


def _recorded_ending(event: Json) -> Json | None:
    """The transcript's record of the command's end, or an empty one if there is none.

    None if the model did not make the call itself: a script did, and reads its result.
    """
    id, ending = text_in(event, "tool_use_id"), {}
    try:
        with open(text_in(event, "transcript_path"), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _RECENT_BYTES, 0))
            lines = file.readlines()
    except OSError:
        return {}
    for line in reversed([line for line in lines if id.encode() in line]):
        with suppress(ValueError):  # The first and the last may be incomplete.
            match json.loads(line):
                case {"payload": {"item": {"id": found, "exit_code": int()} as item}} if found == id:
                    ending = dict(item)
                case {"payload": {"type": "function_call", "call_id": found}} if found == id:
                    return ending
    return None


def _ends_in_failure(output: str) -> bool:
    """Whether one of the last three lines is an error, so that a failure shows without its exit code."""
    from eco.text.severity import is_error

    return any(map(is_error, output.rstrip().rsplit("\n", 3)[-3:]))


HOST = Codex()
