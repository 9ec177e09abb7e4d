"""Gemini CLI, where every replacement reads as an error. So only failures are replaced."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agent_server.hosts.base import Host, Json, ShellResult, folder_from, json_in, text_in
from eco.text import both_ends

SHELL_TOOL = "run_shell_command"
_LIMIT_CHARACTERS = 40_000  # The host cuts a longer output.
_CLOSING_TAG = "</untrusted_context>"
_OPENING = r"(?:<untrusted_context.*>\n)?Output: "
_ENDING = r"""(?x)
    (?: \nExit\ Code:\ (?P<exit_code>-?\d{1,10}) )?
    (?: \n(?:Signal|Background\ PIDs|Process\ Group\ PGID):\ .* ){0,3}
    (?: \n</untrusted_context> )? \Z
"""
_ENDING_CHARACTERS = 1_000
_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
_SYSTEM_FILE_VARIABLES = ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH")


class GeminiCli(Host):
    name = "gemini"
    title = "Gemini CLI"
    reach = "commands that fail"
    next_steps = '- Restart Gemini CLI. It labels each compressed failure "Tool result blocked".'
    events = (("AfterTool", SHELL_TOOL),)
    allows_comments = True
    project_variable = "GEMINI_PROJECT_DIR"
    reports_compaction = False  # Its PreCompress event comes before every request.

    @property
    def hook_file(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "") / ".gemini/settings.json"

    @property
    def transcript_folders(self) -> list[Path]:
        """One for each project. If there are none, the pattern, so that a report can say where it looked."""
        home, pattern = self.hook_file.parent, "tmp/*/chats"
        return sorted(home.glob(pattern)) or [home / pattern]

    def hook_sources(self, projects: list[Path]) -> Iterator[Path]:
        yield from (Path(os.environ[name]) for name in _SYSTEM_FILE_VARIABLES if name in os.environ)
        project_folders = [project / ".gemini" for project in projects]
        for folder in (*_SYSTEM_FOLDERS, self.hook_file.parent, *project_folders):
            yield folder / "settings.json"
            yield folder / "system-defaults.json"
            for extension in folder.glob("extensions/*"):
                install = json_in(extension / ".gemini-extension-install.json")
                files = Path(text_in(install, "source")) if install.get("type") == "link" else extension
                yield files / "hooks/hooks.json"

    def read_event(self, event: Json) -> ShellResult | None:
        match event:
            case {"tool_name": tool, "tool_input": dict(call), "tool_response": dict(response)}:
                if tool == SHELL_TOOL:
                    result = shell_result(text_in(call, "command"), text_in(response, "llmContent"))
                    # The host acts on its own errors, as by offering to widen the sandbox.
                    return result._replace(replaceable=False) if response.get("error") else result
        return None

    def replacement(self, event: Json, content: str) -> Json:
        """The host's frame stays: it holds the exit code, and marks the output as untrusted."""
        opening, _, ending = _split_frame(text_in(event["tool_response"], "llmContent"))
        # Removing colour codes could join a tag that the host did not see.
        escaped = content.replace(_CLOSING_TAG, "&lt;/untrusted_context&gt;")
        return {"decision": "deny", "reason": opening + escaped + ending[0]}

    def sample_event(self, command: str, output: str) -> Json:
        call = {"tool_name": SHELL_TOOL, "tool_input": {"command": command}}
        response = {"llmContent": f"Output: {output}\nExit Code: 1"}
        return {"hook_event_name": "AfterTool", **call, "tool_response": response}


def shell_result(command: str, text: str) -> ShellResult:
    """Reads the text that the host gives its model, in an event or in a transcript."""
    _, output, ending = _split_frame(text)
    exit_code = int(ending["exit_code"] or 0)
    shown = both_ends(output, "...", _LIMIT_CHARACTERS)
    return ShellResult(command, shown, exit_code, replaceable=exit_code != 0, whole=output)


def _split_frame(text: str) -> tuple[str, str, re.Match[str]]:
    """Returns the host's opening, the command's output, and the host's last lines."""
    opening = re.match(_OPENING, text)
    start = opening.end() if opening else 0
    ending = re.compile(_ENDING).search(text, max(start, len(text) - _ENDING_CHARACTERS))
    assert ending, "it matches the empty end of any text"
    return text[:start], text[start : ending.start()], ending


HOST = GeminiCli()
