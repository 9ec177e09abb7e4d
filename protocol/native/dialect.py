"""The native dialect, which is the Claude Agent SDK's stream-json: events become frames."""

import uuid
from typing import Any, assert_never

from msgspec import to_builtins

from protocol import events
from protocol.commands import Command
from protocol.events import Event, Failed, Outcome, Question, Report, SessionInfo
from protocol.framing import Oversized
from protocol.messages import Reply
from protocol.native.requests import Peer, read_line
from protocol.stream import Retrying

Frame = dict[str, Any]

_SUBTYPES = {
    Outcome.COMPLETED: "success",
    Outcome.INTERRUPTED: "error_during_execution",
    Outcome.FAILED: "error_during_execution",
    Outcome.CUT_SHORT: "error_during_execution",
    Outcome.REFUSED: "error_during_execution",
    Outcome.MAX_TURNS: "error_max_turns",
    Outcome.MAX_BUDGET: "error_max_budget_usd",
}


class NativeDialect:
    def __init__(
        self, version: str, *, unprompted_init: bool, partial_messages: bool, echo_prompts: bool = False
    ) -> None:
        self._version = version
        self._unprompted_init = unprompted_init
        self._partial_messages = partial_messages
        self._echo_prompts = echo_prompts
        self._session_id = ""
        self._peer = Peer(wants_subagent_text=unprompted_init)
        self._in_tools = False

    def read(self, line: bytes | Oversized) -> Command | Failed | None:
        return read_line(line, self._peer)

    def frame_for(self, event: Event) -> Frame | None:
        match event:
            case events.Started(info):
                self._session_id = info.session_id
                return self._init(info) if self._unprompted_init else None
            case events.TurnStarted(info):
                self._in_tools = False
                return None if self._unprompted_init else self._init(info)
            case events.Prompted(prompt_id, blocks):
                echo = self._frame(
                    "user", message={"role": "user", "content": blocks}, parent_tool_use_id=None
                )
                return echo | {"uuid": prompt_id, "isReplay": True} if self._echo_prompts else None
            case events.Streamed(streamed, parent):
                if isinstance(streamed, Retrying):
                    return self._retry(streamed, parent)
                wanted = self._partial_messages and self._shows_text_of(parent)
                return (
                    self._frame("stream_event", event=streamed, parent_tool_use_id=parent) if wanted else None
                )
            case events.Replied(reply, parent):
                self._in_tools = self._in_tools if parent else bool(reply.message.tool_uses)
                return self._assistant(reply, parent)
            case events.ToolRunning():
                warning, self._peer.warning = self._peer.warning, ""
                return self.frame_for(events.Notice(warning)) if warning else None
            case events.ToolFinished(result, output, parent):
                content = {"role": "user", "content": [result]}
                return self._frame("user", message=content, tool_use_result=output, parent_tool_use_id=parent)
            case events.Compacted(trigger, tokens, parent):
                about = {"trigger": trigger, "pre_tokens": tokens}
                return self._frame(
                    "system", subtype="compact_boundary", compact_metadata=about, parent_tool_use_id=parent
                )
            case events.Notice(text):
                return self._frame("system", subtype="warning", message=text)
            case events.TurnEnded():
                return self._result(event)
            case events.Asked(question_id, question):
                self._peer.questions[question_id] = question
                return {"type": "control_request", "request_id": question_id, "request": _question(question)}
            case events.Withdrawn(question_id):
                self._peer.questions.pop(question_id, None)
                return {"type": "control_cancel_request", "request_id": question_id}
            case events.Done(request_id, report):
                return _response(request_id, "success", response=_report(report))
            case Failed(request_id, error):
                if request_id is None:
                    return self._frame("system", subtype="error", error=error)
                return _response(request_id, "error", error=error)
            case _:
                assert_never(event)

    def _frame(self, kind: str, **fields: Any) -> Frame:
        return {"type": kind, **fields, "session_id": self._session_id, "uuid": str(uuid.uuid4())}

    def _shows_text_of(self, parent: str | None) -> bool:
        return not parent or self._peer.wants_subagent_text

    def _assistant(self, reply: Reply, parent: str | None) -> Frame | None:
        content = reply.message.content if self._shows_text_of(parent) else reply.message.tool_uses
        message = {"type": "message", "id": reply.id, "model": reply.model, "role": "assistant"}
        rest = {"content": content, "stop_reason": reply.stop_reason, "usage": reply.usage}
        if parent and not content:
            return None
        return self._frame("assistant", message=message | rest, parent_tool_use_id=parent)

    def _init(self, info: SessionInfo) -> Frame:
        return self._frame(
            "system",
            subtype="init",
            cwd=info.cwd,
            model=info.model,
            permissionMode=info.mode,
            tools=info.tools,
            mcp_servers=info.mcp_servers,
            slash_commands=[command.name for command in info.slash_commands],
            eco=info.eco_enabled,
            claude_code_version=self._version,
        )

    def _retry(self, retry: Retrying, parent: str | None) -> Frame:
        return self._frame(
            "system",
            subtype="api_retry",
            attempt=retry.attempt,
            max_retries=retry.max_retries,
            retry_delay_ms=round(retry.delay_seconds * 1000),
            error=retry.reason,
            parent_tool_use_id=parent,
        )

    def _result(self, turn: events.TurnEnded) -> Frame:
        failed = turn.outcome is not Outcome.COMPLETED
        answered = [prompt_id for prompt_id in (turn.id, *turn.joined_ids) if prompt_id is not None]
        aborted = "aborted_tools" if self._in_tools else "aborted_streaming"
        return self._frame(
            "result",
            subtype=_SUBTYPES[turn.outcome],
            is_error=failed,
            result=turn.text,
            **({"errors": [turn.text]} if failed else {}),
            duration_ms=round(turn.seconds * 1000),
            duration_api_ms=round(turn.api_seconds * 1000),
            num_turns=turn.requests,
            usage=turn.usage,
            total_cost_usd=turn.total_cost_usd,
            stop_reason=turn.stop_reason,
            terminal_reason=aborted if turn.outcome is Outcome.INTERRUPTED else turn.outcome,
            permission_denials=[
                {"tool_name": call.name, "tool_use_id": call.id, "tool_input": call.input}
                for call in turn.denials
            ],
            user_message_uuid=answered[-1] if answered else None,
            user_message_uuids=answered,
        )


def failed_start(reason: str) -> Frame | None:
    """The one frame of a server that cannot start. The SDK raises it as an error with this text."""
    return result_frame(events.TurnEnded(None, Outcome.FAILED, reason), "")


def result_frame(turn: events.TurnEnded, session_id: str) -> Frame:
    """The `result` frame alone, for a caller that is sent no others."""
    frame = NativeDialect("", unprompted_init=False, partial_messages=False).frame_for(turn)
    return {**(frame or {}), "session_id": session_id}


def _response(request_id: Any, subtype: str, **fields: Any) -> Frame:
    return {"type": "control_response", "response": {"subtype": subtype, "request_id": request_id, **fields}}


def _question(question: Question) -> Frame:
    match question:
        case events.PermissionQuestion(call, reason, suggested):
            parts = [rule.partition("(") for rule in suggested]
            rules = [
                {"toolName": tool} | ({"ruleContent": rest[:-1]} if rest else {}) for tool, _, rest in parts
            ]
            update = {"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"}
            asked = {
                "subtype": "can_use_tool",
                "tool_name": call.name,
                "input": call.input,
                "tool_use_id": call.id,
            }
            return asked | {"decision_reason": reason, "permission_suggestions": [update] if rules else []}
        case events.HookQuestion(callback_id, given, call_id):
            return {
                "subtype": "hook_callback",
                "callback_id": callback_id,
                "input": given,
                "tool_use_id": call_id,
            }
        case events.McpQuestion(server, message):
            return {"subtype": "mcp_message", "server_name": server, "message": message}
        case _:
            assert_never(question)


def _report(report: Report) -> Any:
    match report:
        case SessionInfo(slash_commands=slash_commands):
            listed = [
                {"name": c.name, "description": c.description, "argumentHint": c.hint} for c in slash_commands
            ]
            return {"commands": listed, "hook_on_failure_supported": True}
        case events.ToolReport(result, output):
            return {"content": result.content, "is_error": result.is_error, "output": output}
        case events.ContextReport(model, tokens, window, categories, files):
            return {
                "categories": [
                    {"name": name, "tokens": size, "color": ""} for name, size in categories.items()
                ],
                "totalTokens": tokens,
                "maxTokens": window,
                "rawMaxTokens": window,
                "percentage": round(100 * tokens / window, 1),
                "model": model,
                "isAutoCompactEnabled": True,
                "memoryFiles": [
                    {"path": path, "type": "Project", "tokens": size} for path, size in files.items()
                ],
                "mcpTools": [],
                "agents": [],
                "gridRows": [],
            }
        case events.EcoReport() | events.CompressReport() | dict():
            return to_builtins(report)
        case _:
            assert_never(report)
