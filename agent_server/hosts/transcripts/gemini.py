"""Gemini CLI's transcripts. A message is stored again each time that it changes.

Older versions store the whole session as one record, with a list of `messages`.
"""

from agent_server.hosts import gemini
from agent_server.hosts.base import Json, text_in
from agent_server.hosts.transcripts.steps import (
    CallKind,
    RecordedResult,
    RecordedUsage,
    RecordReader,
    count_in,
)

_MESSAGE_TYPES = ("user", "gemini", "info", "warning", "error")
_TOOL_KINDS = {
    gemini.SHELL_TOOL: CallKind.SHELL,
    "read_file": CallKind.READ,
    "read_many_files": CallKind.READ,
    "grep_search": CallKind.SEARCH,
    "search_file_content": CallKind.SEARCH,
    "glob": CallKind.SEARCH,
    "list_directory": CallKind.SEARCH,
    "replace": CallKind.EDIT,
    "write_file": CallKind.EDIT,
}


class GeminiReader(RecordReader):
    host = gemini.HOST
    tool_kinds = _TOOL_KINDS

    def __init__(self) -> None:
        super().__init__()
        self._seen_messages: set[str] = set()

    @staticmethod
    def knows(record: Json) -> bool:
        if record.get("type") in _MESSAGE_TYPES:
            return "message" not in record
        if "messages" in record:
            return "sessionId" in record
        return any(key in record for key in ("projectHash", "$set", "$rewindTo"))

    def read(self, record: Json) -> None:
        for message in record.get("messages", [record]):
            id = text_in(message, "id")
            is_new = not id or id not in self._seen_messages
            self._seen_messages.add(id)
            if message.get("type") == "user" and is_new:
                self._add_prompt(text_in(message, "content"))
            elif message.get("type") == "gemini":
                if is_new:
                    self._begin_step(id, message)
                self._update_reply(id, message)

    def _update_reply(self, id: str, message: Json) -> None:
        step = self._step
        if step and step.id == id:
            step.model = text_in(message, "model")
            step.said = text_in(message, "content")
            step.thought = "\n".join(
                text_in(thought, "description") for thought in message.get("thoughts") or ()
            )
            step.usage = _read_usage(message.get("tokens") or {})
            calls = message.get("toolCalls") or []
            for number in range(len(step.calls), len(calls)):
                call = calls[number]
                self._add_call(step, f"{id} {number}", text_in(call, "name"), dict(call.get("args") or {}))
        for number, call in enumerate(message.get("toolCalls") or ()):
            self._read_result(f"{id} {number}", call)

    def _read_result(self, call_id: str, stored: Json) -> None:
        call = self._pending_calls.get(call_id)
        match stored.get("result"):
            case [{"functionResponse": {"response": dict(response)}}, *_] if call:
                text = text_in(response, "output") or text_in(response, "error")
                shell = None
                if call.kind is CallKind.SHELL:
                    shell = gemini.shell_result(text_in(call.arguments, "command"), text)
                self._add_result(RecordedResult(call, text, "error" in response, shell))


def _read_usage(tokens: Json) -> RecordedUsage:
    cached = count_in(tokens, "cached")
    uncached = max(count_in(tokens, "input") - cached, 0)
    return RecordedUsage(uncached, cached, output=count_in(tokens, "output") + count_in(tokens, "thoughts"))
