"""pi, which has no command hooks: a small extension passes its events to the hook."""

import re
from collections.abc import Iterator
from pathlib import Path

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, folder_from, text_in

_RECORD_TYPES = (
    *("session", "session_info", "message", "custom", "custom_message", "label", "usage"),
    *("model_change", "thinking_level_change", "compaction", "branch_summary", "context_edit"),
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

    def read_event(self, event: Json) -> ShellResult | Compacted | None:
        match event:
            case {"type": "session_compact" | "session_tree"}:
                return Compacted()
            # The result of a nested call goes to a script, and not to the model.
            case {"toolName": "bash", "input": dict(call)} if not event.get("parentToolCallId"):
                return _with_whole(_result(text_in(call, "command"), event), event)
        return None

    def replacement(self, event: Json, content: str) -> Json:
        exit_code = _result("", event).exit_code
        return {"content": _blocks(f"{content}{_EXITED}{exit_code}" if exit_code else content)}

    def sample_event(self, command: str, output: str) -> Json:
        call = {"toolName": "bash", "input": {"command": command}}
        return {"type": "tool_result", **call, "content": _blocks(output), "isError": False}

    def wrote(self, record: Json) -> bool:
        return record.get("type") in _RECORD_TYPES

    def is_inherited(self, record: Json, calls: dict[str, str]) -> bool:
        if record.get("parentSession"):
            calls["forked at"] = text_in(record, "timestamp")
        return "" < text_in(record, "timestamp") < calls.get("forked at", "")

    def read_record(self, record: Json, calls: dict[str, str]) -> Iterator[ShellResult | Compacted]:
        match record:
            case {"type": "compaction" | "branch_summary"}:
                yield Compacted()
            case {"message": {"role": "assistant", "content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "toolCall", "name": "bash", "id": str(id), "arguments": dict(call)}:
                            calls[id] = text_in(call, "command")
            case {"message": {"role": "toolResult", "toolCallId": str(id)}} if id in calls:
                yield _result(calls.pop(id), record["message"])


def _blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _agent_folder() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", ".pi/agent")


def _result(command: str, message: Json) -> ShellResult:
    text = text_in(message, "content")
    if not message.get("isError"):
        return ShellResult(command, text)
    output, exited, exit_code = text.rpartition(_EXITED)
    if exited and re.fullmatch(r"\d{1,10}", exit_code):
        return ShellResult(command, output, int(exit_code))
    return ShellResult(command, text, 1, replaceable=False)  # It timed out, or was stopped.


def _with_whole(result: ShellResult, event: Json) -> ShellResult:
    """pi shows the last 2,000 lines. It drops the structured whole if an extension has redacted the text."""
    if not re.search(_CUT_MARK, result.shown):
        return result
    match event.get("structuredContent"):
        case {"truncated": False, "output": str()}:
            return result._replace(whole=text_in(event["structuredContent"], "output"))
    return result._replace(replaceable=False)


HOST = Pi()
