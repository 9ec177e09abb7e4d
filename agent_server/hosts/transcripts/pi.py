"""pi's transcripts. Its records form a tree, which is read in the order in which it grew."""

from agent_server.hosts import pi
from agent_server.hosts.base import Json, text_in
from agent_server.hosts.transcripts.steps import (
    CallKind,
    RecordedResult,
    RecordedUsage,
    RecordReader,
    count_in,
)

_RECORD_TYPES = {
    "branch_summary",
    "compaction",
    "context_edit",
    "custom",
    "custom_message",
    "label",
    "message",
    "model_change",
    "session",
    "session_info",
    "thinking_level_change",
    "usage",
}
_TOOL_KINDS = {
    "bash": CallKind.SHELL,
    "read": CallKind.READ,
    "grep": CallKind.SEARCH,
    "find": CallKind.SEARCH,
    "ls": CallKind.SEARCH,
    "edit": CallKind.EDIT,
    "write": CallKind.EDIT,
}


class PiReader(RecordReader):
    host = pi.HOST
    tool_kinds = _TOOL_KINDS

    @staticmethod
    def knows(record: Json) -> bool:
        if record.get("type") == "message":
            return "message" in record
        return text_in(record, "type") in _RECORD_TYPES

    def read(self, record: Json) -> None:
        match record:
            case {"type": "compaction" | "branch_summary"}:
                self._add_compaction()
                self._add_prompt(text_in(record, "summary"))
            case {"message": {"role": "user"} as message}:
                self._add_prompt(text_in(message, "content"))
            case {"message": {"role": "assistant", "content": list()} as message}:
                self._read_reply(message, record)
            case {"message": {"role": "toolResult"} as message}:
                self._read_result(message)

    def _read_reply(self, message: Json, record: Json) -> None:
        step = self._begin_step(text_in(record, "id"), record)
        step.model = text_in(message, "model")
        step.usage = _read_usage(message.get("usage") or {})
        for block in message["content"]:
            step.thought += text_in(block, "thinking")
            step.said += text_in(block, "text")
            match block:
                case {"type": "toolCall", "id": str(id), "name": str(name), "arguments": dict(arguments)}:
                    self._add_call(step, id, name, arguments)

    def _read_result(self, message: Json) -> None:
        call = self._pending_calls.get(text_in(message, "toolCallId"))
        if not call:
            return
        shell = None
        if call.kind is CallKind.SHELL:
            shell = pi.shell_result(text_in(call.arguments, "command"), message)
        self._add_result(
            RecordedResult(call, text_in(message, "content"), bool(message.get("isError")), shell)
        )


def _read_usage(usage: Json) -> RecordedUsage:
    written = count_in(usage, "cacheWrite")
    for_an_hour = min(count_in(usage, "cacheWrite1h"), written)
    return RecordedUsage(
        uncached=count_in(usage, "input"),
        cache_read=count_in(usage, "cacheRead"),
        cache_write=written - for_an_hour,
        hour_cache_write=for_an_hour,
        output=count_in(usage, "output"),
    )
