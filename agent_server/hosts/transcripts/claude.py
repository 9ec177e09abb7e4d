"""Claude Code's transcripts. Each block of a reply is a record of its own, which repeats the usage."""

from agent_server.hosts import claude
from agent_server.hosts.base import Json, text_in
from agent_server.hosts.transcripts.steps import (
    CallKind,
    RecordedResult,
    RecordedUsage,
    RecordReader,
    count_in,
)

_TOOL_KINDS = {
    "Bash": CallKind.SHELL,
    "Read": CallKind.READ,
    "Grep": CallKind.SEARCH,
    "Glob": CallKind.SEARCH,
    "Edit": CallKind.EDIT,
    "MultiEdit": CallKind.EDIT,
    "Write": CallKind.EDIT,
}


class ClaudeReader(RecordReader):
    host = claude.HOST
    tool_kinds = _TOOL_KINDS

    def __init__(self) -> None:
        super().__init__()
        self._seen_records: set[str] = set()

    @staticmethod
    def knows(record: Json) -> bool:
        match record:
            case {"type": "user" | "assistant", "message": dict()} | {"type": str(), "sessionId": str()}:
                return True
        return record.get("type") in ("system", "summary", "file-history-snapshot")

    def read(self, record: Json) -> None:
        if uuid := text_in(record, "uuid"):
            if uuid in self._seen_records:  # Resuming can append the history to the same file again.
                return
            self._seen_records.add(uuid)
        match record:
            case {"subtype": "compact_boundary"}:
                self._add_compaction()
            case {"type": "assistant", "message": dict(message)}:
                self._read_reply(message, record)
            case {"type": "user", "message": dict(message)}:
                self._add_prompt(text_in(message, "content"))
                for block in _blocks_in(message):
                    self._read_result(block, record)

    def _read_reply(self, message: Json, record: Json) -> None:
        id = text_in(message, "id")
        step = self._step
        if not (step and id and step.id == id):
            step = self._begin_step(id, record)
        step.model = text_in(message, "model")
        if isinstance(message.get("usage"), dict):
            step.usage = _read_usage(message["usage"])
        for block in _blocks_in(message):
            step.thought += text_in(block, "thinking")
            step.said += text_in(block, "text")
            match block:
                case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(arguments)}:
                    self._add_call(step, call_id, name, arguments)

    def _read_result(self, block: Json, record: Json) -> None:
        call = self._pending_calls.get(text_in(block, "tool_use_id"))
        if not call:
            return
        shell = None
        if call.kind is CallKind.SHELL:
            shell = claude.stored_result(call.arguments, block, record.get("toolUseResult"))
        self._add_result(RecordedResult(call, text_in(block, "content"), bool(block.get("is_error")), shell))


def _blocks_in(message: Json) -> list[Json]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _read_usage(usage: Json) -> RecordedUsage:
    written = count_in(usage, "cache_creation_input_tokens")
    for_an_hour = min(count_in(usage.get("cache_creation") or {}, "ephemeral_1h_input_tokens"), written)
    return RecordedUsage(
        uncached=count_in(usage, "input_tokens"),
        cache_read=count_in(usage, "cache_read_input_tokens"),
        cache_write=written - for_an_hour,
        hour_cache_write=for_an_hour,
        output=count_in(usage, "output_tokens"),
    )
