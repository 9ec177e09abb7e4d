"""Hooks: callbacks that the frontend registers for events in a turn, such as a tool call."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

import anyio
import msgspec
from msgspec import Struct

from agent_server.agent.frontend import Frontend, Unanswered
from agent_server.errors import UsageError
from protocol.commands import Hook
from protocol.events import HookQuestion
from tools.builtin import declaration_of

EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop")


class _SpecificOutput(Struct, rename="camel"):
    permission_decision: Literal["allow", "deny", "ask", "defer"] | None = None
    permission_decision_reason: str = ""
    updated_input: dict[str, Any] | None = None
    additional_context: str = ""
    updated_tool_output: Any = None
    updated_mcp_output: Any = msgspec.field(default=None, name="updatedMCPToolOutput")


class _Output(Struct, rename="camel"):
    """A callback's answer, in the Claude Agent SDK's format."""

    go_on: bool = msgspec.field(default=True, name="continue")
    stop_reason: str = ""
    decision: Literal["block", "approve"] | None = None
    reason: str = ""
    system_message: str = ""
    hook_specific_output: _SpecificOutput = msgspec.field(default_factory=_SpecificOutput)


class Ruling(Struct):
    """The answers of all the callbacks for one event, taken together."""

    blocked: str | None = None
    """Why the call, prompt or stop is refused."""
    stop: str | None = None
    """Why the whole turn is to end."""
    decisions: set[str] = set()
    """Each `permissionDecision` that was given."""
    updated_input: dict[str, Any] | None = None
    updated_output: Any = None
    notes: list[str] = []
    """Further context for the model."""

    @property
    def approves(self) -> bool:
        return "allow" in self.decisions and "ask" not in self.decisions

    def add(self, output: _Output) -> None:
        specific = output.hook_specific_output
        if output.decision == "block" or specific.permission_decision == "deny":
            self.blocked = specific.permission_decision_reason or output.reason or "a hook blocked it"
        if specific.permission_decision == "defer":
            self.blocked = "a hook deferred it, which this server does not support"
        if not output.go_on:
            self.stop = output.stop_reason or "A hook stopped the turn."
        if specific.permission_decision:
            self.decisions.add(specific.permission_decision)
        elif output.decision == "approve":
            self.decisions.add("allow")
        if specific.updated_input is not None:
            self.updated_input = specific.updated_input
        if specific.updated_tool_output is not None:
            self.updated_output = specific.updated_tool_output
        elif specific.updated_mcp_output is not None:
            self.updated_output = specific.updated_mcp_output
        if specific.additional_context:
            self.notes.append(specific.additional_context)


class Hooks:
    def __init__(self, frontend: Frontend, common_input: Callable[[], dict[str, Any]]) -> None:
        self._frontend = frontend
        self._common_input = common_input
        self._hooks: Sequence[Hook] = ()

    def register(self, hooks: Sequence[Hook]) -> None:
        for hook in hooks:
            if hook.event not in EVENTS:
                raise UsageError(f"{hook.event} hooks are not supported; these are: {', '.join(EVENTS)}")
            try:
                _matches(hook, "")
            except re.error as error:
                raise UsageError(
                    f"the hook matcher {hook.matcher!r} is not a regular expression: {error}"
                ) from None
        self._hooks = hooks

    async def run(self, event: str, **fields: Any) -> Ruling:
        """Ask each callback that is registered for this event, in turn. `fields` join its input."""
        ruling = Ruling()
        for hook in self._hooks:
            if hook.event != event:
                continue
            if "tool_name" in fields and not _matches(hook, fields["tool_name"]):
                continue
            given = self._common_input() | {"hook_event_name": event} | fields
            question = HookQuestion(hook.callback_id, given, fields.get("tool_use_id"))
            try:
                with anyio.fail_after(hook.timeout_seconds):
                    answer = await self._frontend.ask(question)
                output = msgspec.convert(_without_nulls(answer), _Output)
            except (Unanswered, TimeoutError, msgspec.ValidationError) as error:
                failure = f"a {event} hook failed: {str(error) or 'it timed out'}"
                self._frontend.notice(failure)
                if hook.blocks_on_failure and event != "Stop":
                    ruling.blocked = failure
                continue
            if output.system_message:
                self._frontend.notice(output.system_message)
            ruling.add(output)
        return ruling


def _without_nulls(output: Any) -> Any:
    """Drop an answer's null fields, so that a denial whose reason is null still counts as valid."""
    if not isinstance(output, dict):
        return output
    fields = {name: value for name, value in output.items() if value is not None}
    if "hookSpecificOutput" in fields:
        fields["hookSpecificOutput"] = _without_nulls(fields["hookSpecificOutput"])
    return fields


def _matches(hook: Hook, tool: str) -> bool:
    """Test a tool against a matcher, which is `*`, a list such as `Edit|Write`, or a regular expression."""
    if hook.matcher in ("", "*"):
        return True
    declared = declaration_of(tool)
    names = (tool, *declared.aliases) if declared else (tool,)
    is_list = re.fullmatch(r"[\w|, -]+", hook.matcher)
    if is_list:
        return any(name in names for name in re.split(r"[|, ]+", hook.matcher))
    return any(re.search(hook.matcher, name) for name in names)
