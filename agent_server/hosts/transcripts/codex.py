"""Codex's transcripts. A reply is a run of items, and a `token_count` event after it gives its usage."""

import json
import re

from agent_server.hosts import codex
from agent_server.hosts.base import Json, ShellResult, text_in
from agent_server.hosts.transcripts.steps import (
    CallKind,
    RecordedCall,
    RecordedResult,
    RecordedStep,
    RecordedUsage,
    RecordReader,
    count_in,
)

_RECORD_TYPES = {
    "compacted",
    "dynamic_tools_updated",
    "event_msg",
    "id_allocation",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "realtime_item",
    "response_item",
    "security_risk_score",
    "session_meta",
    "token_usage_record",
    "turn_context",
    "world_state",
}
_SCRIPT_TOOL = "exec"
_POLLING_TOOL = "write_stdin"
_RECORDED_TOKENS = 16_384  # The transcript keeps 64 KiB of an output, and Codex counts 4 bytes to a token.
_HEADER = r"""(?x)
    (?> (?: (?:Process\ exited\ with\ code|Exit\ code:)\ (?P<exit_code>-?\d{1,10})
          | Process\ running\ with\ session\ ID\ (?P<process>\d+)
          | Original\ token\ count:\ (?P<tokens>\d{1,12})
          | [A-Z][\w\ ]+:\ .+                                 # Wall time: 0.2 seconds
        ) \n )+?
    Output:\n
"""
_TOOL_KINDS = {
    "exec_command": CallKind.SHELL,
    "shell_command": CallKind.SHELL,
    "shell": CallKind.SHELL,
    _POLLING_TOOL: CallKind.SHELL,
    _SCRIPT_TOOL: CallKind.SHELL,
    "read_file": CallKind.READ,
    "grep_files": CallKind.SEARCH,
    "list_dir": CallKind.SEARCH,
    "apply_patch": CallKind.EDIT,
}


class CodexReader(RecordReader):
    host = codex.HOST
    tool_kinds = _TOOL_KINDS

    def __init__(self) -> None:
        super().__init__()
        self._model = ""
        self._is_replying = False
        self._running_total: object = None
        self._command_of_process: dict[str, str] = {}
        self._script_commands: list[str] = []
        self._script_exit_code = 0

    @staticmethod
    def knows(record: Json) -> bool:
        return text_in(record, "type") in _RECORD_TYPES and "payload" in record

    def read(self, record: Json) -> None:
        payload = record["payload"]
        match record["type"], payload:
            case "compacted", _:
                self._add_compaction()
            case "turn_context", {"model": str(model)}:
                self._model = model
            case "event_msg", {"type": "token_count", "info": dict(info)}:
                self._read_usage(info)
            case "event_msg", {"item": {"type": "CommandExecution", "exit_code": int(exit_code)} as item}:
                self._script_commands.append(_command_in(item))
                self._script_exit_code = exit_code
            case "response_item", {"type": "message", "role": "user"}:
                self._add_prompt(text_in(payload, "content"))
                self._is_replying = False
            case "response_item", {"type": "message", "role": "assistant"}:
                self._current_reply(record).said += text_in(payload, "content")
            case "response_item", {"type": "reasoning"}:
                self._current_reply(record).thought += text_in(payload, "summary")
            case "response_item", {"type": str(kind)} if kind.endswith("_call"):
                self._read_call(self._current_reply(record), payload)
            case "response_item", {"call_id": str(id)} if id in self._pending_calls:
                self._read_result(self._pending_calls[id], text_in(payload, "output"))
                self._is_replying = False

    def _current_reply(self, record: Json) -> RecordedStep:
        if self._step and self._is_replying:
            return self._step
        self._is_replying = True
        payload = record["payload"]
        step = self._begin_step(text_in(payload, "call_id") or text_in(payload, "id"), record)
        step.model = self._model
        return step

    def _read_usage(self, info: Json) -> None:
        """The event is repeated when only the rate limits change, with the same running total."""
        running_total = info.get("total_token_usage") or info
        if running_total == self._running_total:
            return
        self._running_total = running_total
        self._is_replying = False
        usage = info["last_token_usage"]
        if not self._step or self._step.usage.input:  # Such as the request for a compaction's summary.
            return
        read = count_in(usage, "cached_input_tokens")
        written = count_in(usage, "cache_write_input_tokens")
        uncached = max(count_in(usage, "input_tokens") - read - written, 0)
        self._step.usage = RecordedUsage(uncached, read, written, output=count_in(usage, "output_tokens"))
        self._step.id += f" {count_in(running_total, 'total_tokens')}"  # Older items have no ids.

    def _read_call(self, step: RecordedStep, payload: Json) -> None:
        """A function's arguments are JSON, a custom tool takes plain text, and a built-in has no name."""
        name = text_in(payload, "name") or payload["type"].removesuffix("_call")
        arguments = {"input": text_in(payload, "input")}
        if payload["type"] == "function_call":
            try:
                arguments = dict(json.loads(payload["arguments"]))
            except ValueError:  # The model's mistake, which Codex has told it about.
                arguments = {"input": text_in(payload, "arguments")}
        self._script_commands.clear()
        self._add_call(step, text_in(payload, "call_id"), name, arguments)

    def _read_result(self, call: RecordedCall, text: str) -> None:
        shell = None
        if call.name == _SCRIPT_TOOL:
            shell = self._script_result(text)
        elif call.name == _POLLING_TOOL:
            command = self._command_of_process.get(str(call.arguments.get("session_id")), "")
            shell = self._shell_result(command, text)
        elif call.kind is CallKind.SHELL:
            shell = self._shell_result(_command_in(call.arguments), text)
        self._add_result(RecordedResult(call, text, shell=shell))

    def _script_result(self, text: str) -> ShellResult | None:
        """In code mode the model sees what its script prints, which no hook can replace."""
        if not self._script_commands:
            return None
        output = text.partition("Output:\n")[2]
        return ShellResult(
            "\n".join(self._script_commands), output, self._script_exit_code, replaceable=False
        )

    def _shell_result(self, command: str, text: str) -> ShellResult:
        if text.startswith('{"output":'):  # As the older `shell` tool stores it.
            stored = json.loads(text)
            return ShellResult(command, text_in(stored, "output"), int(stored["metadata"]["exit_code"]))
        header = re.match(_HEADER, text)
        if not header:
            return ShellResult(command, text)
        if header["process"]:
            self._command_of_process[header["process"]] = command
        is_whole = not header["process"] and int(header["tokens"] or 0) <= _RECORDED_TOKENS
        return ShellResult(command, text[header.end() :], int(header["exit_code"] or 0), is_whole)


def _command_in(arguments: Json) -> str:
    match arguments.get("command"):
        case [str(), "-c" | "-lc", str(script)]:
            return script
        case list(words):
            return " ".join(words)
    return text_in(arguments, "cmd") or text_in(arguments, "command")
