"""Claude Code, whose after-tool hooks cannot replace the output of a command that failed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, folder_from, json_in, text_in

# Past this the host shows a short preview, and hands a hook only the start.
_LIMIT_CHARACTERS = 30_000
_PREVIEW_CHARACTERS = 2_000
# ... [120 lines truncated] ...
_CUT_MARK = r"\.\.\. \[(?:\d+ (?:lines|characters) truncated\]|output truncated)"
_NOT_PLAIN_TEXT = ("interrupted", "isImage", "backgroundTaskId", "structuredContent")
_MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))


class ClaudeCode(Host):
    name = "claude"
    title = "Claude Code"
    reach = "commands that succeed"
    next_steps = """\
- Restart Claude Code, which has to be 2.1.121 or later.
- It may ask before it reads saved output. To allow that, add to permissions.allow in the same file:
    "Read(~/.local/state/agent-server/sessions/**)\""""
    events = (("PostToolUse", "Bash"), ("PostToolUseFailure", "Bash"), ("PreCompact", ""))
    mcp_fields = ("agent_id", "error")
    project_variable = "CLAUDE_PROJECT_DIR"
    adds_mcp_server = "claude mcp add --scope user"

    @property
    def hook_file(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"

    @property
    def transcript_folders(self) -> list[Path]:
        return [self.hook_file.with_name("projects")]

    def hook_sources(self, projects: list[Path]) -> Iterator[Path]:
        home = self.hook_file.parent
        for folder in _MANAGED_FOLDERS:
            yield folder / "managed-settings.json"
            yield from folder.glob("managed-settings.d/*.json")
        yield home / "remote-settings.json"
        for folder in (home, *(project / ".claude" for project in projects)):
            yield folder / "settings.json"
            yield folder / "settings.local.json"
            yield from _skills_and_subagents(folder)
        for plugin in _installed_plugins(home / "plugins"):
            yield plugin / "hooks/hooks.json"
            for mod in json_in(plugin / "hooks/hooks.json").get("modules", ()):
                yield plugin / "hooks" / mod
            yield plugin / ".claude-plugin/plugin.json"
            yield from _skills_and_subagents(plugin)

    def read_event(self, event: Json) -> ShellResult | Compacted | None:
        match event:
            case {"hook_event_name": "PreCompact"}:
                return Compacted()
            case {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": dict(call)}:
                return ShellResult(text_in(call, "command"), text_in(event, "error"), replaceable=False)
            case {
                "hook_event_name": "PostToolUse",
                "tool_name": "Bash",
                "tool_input": {"command": str()},
                "tool_response": {"stdout": str(), "stderr": str()},
            }:
                return _hooked_result(event["tool_input"], event["tool_response"])
        return None

    def event_from_mcp(self, arguments: Json) -> Json:
        """The host fills each field in as text: an object as its JSON, and a missing one as nothing."""
        return arguments | {
            field: json.loads(text)
            for field in ("tool_input", "tool_response")
            if isinstance(text := arguments.get(field), str) and text.startswith("{")
        }

    def replacement(self, event: Json, content: str) -> Json:
        """The host ignores a replacement that lacks the shape of Bash's own result."""
        output = event["tool_response"] | {"stdout": content, "stderr": ""}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}

    def sample_event(self, command: str, output: str) -> Json:
        return {
            "hook_event_name": "PostToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_response": {"stdout": output, "stderr": "", "interrupted": False},
        }


def _skills_and_subagents(folder: Path) -> Iterator[Path]:
    """Each may declare hooks in its front matter."""
    for pattern in ("skills/*/SKILL.md", "agents/**/*.md", "commands/**/*.md"):
        yield from folder.glob(pattern)


def _installed_plugins(folder: Path) -> Iterator[Path]:
    """Most are copied to cache/MARKETPLACE/PLUGIN/VERSION. The register also has those loaded in place."""
    yield from folder.glob("cache/*/*/*")
    for installs in json_in(folder / "installed_plugins.json").get("plugins", {}).values():
        for install in installs if isinstance(installs, list) else [installs]:
            yield Path(text_in(install, "installPath"))


def _hooked_result(call: Json, response: Json) -> ShellResult:
    command = text_in(call, "command")
    stdout, stderr = text_in(response, "stdout"), text_in(response, "stderr")
    if stdout and stderr and not stdout.endswith("\n"):
        stdout += "\n"
    text = "" if response.get("isImage") else stdout + stderr
    if _is_previewed(text, response):
        return ShellResult(command, text[:_PREVIEW_CHARACTERS], replaceable=False)
    replaceable = _is_whole_text(text, response) and not call.get("run_in_background")
    return ShellResult(command, text, _exit_code(response), replaceable, stderr_at=len(stdout))


def stored_result(call: Json, block: Json, details: object) -> ShellResult:
    """From a transcript's `tool_result` block, and the record's `toolUseResult` beside it."""
    command = text_in(call, "command")
    text = text_in(block, "content")
    if block.get("is_error"):
        if status := re.match(r"(?:Error: )?Exit code (\d{1,3})\n", text):
            return ShellResult(command, text[status.end() :], int(status[1]), replaceable=False)
        return ShellResult(command, text, 1, replaceable=False)
    response = details if isinstance(details, dict) else {}
    replaceable = _is_whole_text(text, response) and not _is_previewed(text, response)
    return ShellResult(command, text, _exit_code(response), replaceable)


def _is_previewed(text: str, response: Json) -> bool:
    return bool(response.get("persistedOutputPath")) or len(text) >= _LIMIT_CHARACTERS


def _is_whole_text(text: str, response: Json) -> bool:
    was_cut = "truncated" in text and re.search(_CUT_MARK, text)
    return not was_cut and not any(map(response.get, _NOT_PLAIN_TEXT))


def _exit_code(response: Json) -> int:
    """Infers the code, which is not given: a success is 0, or a 1 that the host explains, as for grep."""
    return 1 if response.get("returnCodeInterpretation") else 0


HOST = ClaudeCode()
