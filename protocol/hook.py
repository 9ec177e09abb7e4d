"""Claude Code's hook events, and the answer that replaces a Bash result.

A process starts for every event, so this keeps to the standard library: msgspec is slow to import.
"""

import json
import re
from typing import Any, NamedTuple

# Past this the host shows a short preview, and hands a hook only the start.
HOST_LIMIT_CHARACTERS = 30_000
_PREVIEW_CHARACTERS = 2_000
_CUT_MARK = r"\.\.\. \[(?:\d+ (?:lines|characters) truncated\]|output truncated)"
_NOT_PLAIN_TEXT = ("interrupted", "isImage", "backgroundTaskId", "structuredContent")


class Speaker(NamedTuple):
    """Whose conversation an event belongs to. `agent` is empty for the main one."""

    session: str
    agent: str = ""


class Finished(NamedTuple):
    """A command that ran to its end, with all that it printed."""

    speaker: Speaker
    cwd: str
    command: str
    exit_code: int
    stdout: str
    stderr: str
    response: dict[str, Any]


class Untouchable(NamedTuple):
    """A result that cannot or must not be replaced. `text` is about what the model gets."""

    speaker: Speaker
    command: str
    text: str


class Compacting(NamedTuple):
    """The event does not say whether the main conversation or a subagent's is compacted."""

    speaker: Speaker


def read_event(data: bytes) -> Finished | Untouchable | Compacting | None:
    """None for an event that is not ours. Raises ValueError if it is not a JSON object."""
    if not isinstance(event := json.loads(data), dict):
        raise ValueError("a hook event must be one JSON object")
    speaker = Speaker(_text(event, "session_id"), _text(event, "agent_id"))
    match event:
        case {"hook_event_name": "PreCompact"}:
            return Compacting(speaker)
        case {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": dict(call)}:
            return Untouchable(speaker, _text(call, "command"), _text(event, "error"))
        case {
            "hook_event_name": "PostToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": str()} as call,
            "tool_response": {"stdout": str(), "stderr": str()} as response,
        }:
            return _result(speaker, _text(event, "cwd"), dict(call), dict(response))
    return None


def _result(
    speaker: Speaker, cwd: str, call: dict[str, Any], response: dict[str, Any]
) -> Finished | Untouchable:
    command, stdout, stderr = _text(call, "command"), _text(response, "stdout"), _text(response, "stderr")
    text = stdout + stderr
    if response.get("persistedOutputPath") or len(text) >= HOST_LIMIT_CHARACTERS:
        return Untouchable(speaker, command, text[:_PREVIEW_CHARACTERS])
    was_cut = "truncated" in text and re.search(_CUT_MARK, text)
    if was_cut or call.get("run_in_background") or any(map(response.get, _NOT_PLAIN_TEXT)):
        return Untouchable(speaker, command, "" if response.get("isImage") else text)
    # There is no exit code. The host lets only 0 through, or a 1 that it explains, as for grep and diff.
    exit_code = 1 if response.get("returnCodeInterpretation") else 0
    return Finished(speaker, cwd, command, exit_code, stdout, stderr, response)


def _text(fields: dict[str, Any], key: str) -> str:
    """JavaScript may write half of a surrogate pair, which becomes `?`."""
    value = fields.get(key)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def replacement(result: Finished, content: str) -> str:
    """The host ignores a replacement that lacks the shape of Bash's own result."""
    output = result.response | {"stdout": content, "stderr": ""}
    return json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}})


def settings_snippet(command: str) -> str:
    run = {"hooks": [{"type": "command", "command": command}]}
    after_bash = [{"matcher": "Bash"} | run]
    events = {"PostToolUse": after_bash, "PostToolUseFailure": after_bash, "PreCompact": [run]}
    return json.dumps({"hooks": events}, indent=2)
