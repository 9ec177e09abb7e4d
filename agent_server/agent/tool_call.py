"""One tool call, from its arguments to its result: hooks, permission, then the tool."""

import dataclasses
import shlex
from typing import Any

import anyio.to_thread
import msgspec
from msgspec.structs import replace

from agent_server.agent.frontend import Unanswered
from agent_server.agent.hooks import Ruling
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.permissions.verdict import Allowed, Denied, MustAsk, Verdict
from eco import Receipt
from protocol import messages
from protocol.commands import Allow, Deny, Mode
from protocol.events import PermissionQuestion, ToolRunning
from protocol.framing import fits
from protocol.messages import ImageSource, Text, ToolUse
from tools.base import Access, RunsCommand, Tool, ToolError, WritesPath
from tools.builtin import subject_of
from tools.context import ToolContext
from tools.paths import resolved
from tools.result import ToolResult

INTERRUPTED = ToolResult("Interrupted", is_error=True)
_MOST_ADVICE_CHARACTERS = 200  # A rule for one very command may be as long as that is.


class ToolCall:
    def __init__(
        self, services: SessionServices, turn: Turn, use: ToolUse, context: ToolContext, parent: str | None
    ) -> None:
        self.context = dataclasses.replace(
            context, call_id=use.id, host_path=services.sandbox.path_for_tools, on_output=self._report_output
        )
        self.access: Access | None = None
        """What it would touch, once its input has been read."""
        self.denied = False
        self._services = services
        self._started_in = context.cwd
        self._turn = turn
        self._use = use
        self._parent = parent

    @property
    def only_reads(self) -> bool:
        return self.access is not None and self._services.policy.only_reads(self.access, self._started_in)

    async def run(self, tools: dict[str, Tool[Any]], *, by_frontend: bool = False) -> ToolResult:
        """Fails only by cancellation. The frontend's own calls need no permission and meet no hooks."""
        try:
            if not (tool := tools.get(self._use.name)):
                raise ToolError(
                    f"No tool named {self._use.name} is available. These are: {', '.join(tools)}."
                )
            if not by_frontend:
                return await self._run_for_model(tool)
            self.context.may_ask = False
            self._refuse_if(
                self._services.policy.denial_unasked(tool.name, self._access(tool), self.context.cwd)
            )
            return await self._run_tool(tool)
        except ToolError as error:
            return ToolResult(str(error), is_error=True)
        except Exception as error:
            log_fault("tool failed", error)
            return ToolResult(f"{self._use.name} failed: {error!r}", is_error=True)

    async def _run_for_model(self, tool: Tool[Any]) -> ToolResult:
        before = await self._hook("PreToolUse")
        if refusal := before.blocked or before.stop:
            raise self._refusal(refusal)
        self._update_input(before.updated_input)
        await self._get_permission(tool, before)
        self._services.frontend.emit(ToolRunning(self._use.id, "", self._parent))
        try:
            async with self._turn.watching(self._use, self.access, self.context.cwd):
                result = await self._run_tool(tool)
        except ToolError as error:
            result = ToolResult(str(error), is_error=True)
        # It has run, so an interrupt during the hooks must not say otherwise, nor show what one would hide.
        self.context.partial_result = ToolResult(
            "It ran, but was interrupted before its result.", is_error=True
        )
        if result.is_error:
            after = await self._hook("PostToolUseFailure", error=result.text, is_interrupt=False)
        else:
            after = await self._hook("PostToolUse", tool_response=result.output or result.text)
        if after.updated_output is not None:
            # The new text may hold references still, but nothing may repeat it or lead to the old.
            receipt = result.receipt and replace(result.receipt, digest="", saved=None, saved_tokens=0)
            output = after.updated_output
            result = ToolResult(_text_of(output), result.is_error, output, receipt=receipt)
        notes = [*before.notes, *after.notes, *filter(None, [after.blocked])]
        return replace(result, text="\n".join([result.text, *notes])) if notes else result

    async def _run_tool(self, tool: Tool[Any]) -> ToolResult:
        arguments = tool.parse(self._use.input)
        sandbox, files = self._services.sandbox, self._services.policy.files
        if not isinstance(self.access, WritesPath) or not sandbox.is_on():
            return await tool.run(arguments, self.context)

        path = self.access.path
        was_secret = files.secrets_among([path])
        result = await tool.run(arguments, self.context)
        if not was_secret:  # The sandbox does not hide a `.env` or a key that the model wrote itself.
            files.adopt(path)
        await sandbox.accept(resolved(path))
        is_redirected = path.is_relative_to(sandbox.tmp) and str(sandbox.tmp) not in subject_of(
            self._use.name, self._use.input
        )
        return replace(result, text=f"{result.text}\n{sandbox.where_tmp_is}") if is_redirected else result

    async def _get_permission(self, tool: Tool[Any], hooks: Ruling) -> None:
        policy = self._services.policy
        verdict = await self._verdict(tool)
        if "ask" in hooks.decisions and isinstance(verdict, Allowed):
            verdict = MustAsk("a hook wants it confirmed")
        self._refuse_if(verdict)
        if not isinstance(verdict, MustAsk):
            return
        if not hooks.approves:
            answer = await self._ask(verdict)
            try:
                if warning := policy.update(answer):
                    self._services.frontend.notice(warning)
            except UsageError as error:
                raise self._refusal(f"the frontend's answer cannot be used: {error}") from None
            self._update_input(answer.updated_input)
            self._refuse_if(policy.denial(tool.name, self._access(tool), self.context.cwd))
        self.context.opened = verdict.opens

    async def _ask(self, question: MustAsk) -> Allow:
        """Raises ToolError unless the answer is yes."""
        try:
            if self._services.policy.mode is Mode.DONT_ASK:
                raise Unanswered("dontAsk mode denies what it would have to ask")
            if not self._services.options.can_ask:
                raise Unanswered(f"there is nobody to ask; {_how_to_allow(question)}")
            if not fits(self._use.input):
                raise Unanswered("the call is too large to show for approval; split it up")
            answer = await self._services.frontend.ask(
                PermissionQuestion(self._use, question.reason, question.suggested_rules)
            )
        except Unanswered as error:
            answer = Deny(f"{question.reason}, and {error}")
        if isinstance(answer, Allow):
            return answer
        denial = answer if isinstance(answer, Deny) else Deny()
        if denial.interrupt:
            self._turn.scope.cancel()
        message = denial.message or "the user declined"
        is_unexplained = question.opens and question.reason not in message
        raise self._refusal(f"{message} ({question.reason})" if is_unexplained else message)

    async def _verdict(self, tool: Tool[Any]) -> Verdict:
        policy, access = self._services.policy, self._access(tool)
        if not isinstance(access, RunsCommand):
            return policy.judge(tool.name, access, self.context.cwd)
        # A search's folders may be walked, which must not hold up the session. The mode may change meanwhile.
        while True:
            mode = policy.mode
            verdict = await anyio.to_thread.run_sync(policy.judge, tool.name, access, self.context.cwd)
            if policy.mode is mode:
                return verdict

    def _access(self, tool: Tool[Any]) -> Access:
        self.access = tool.access(tool.parse(self._use.input), self.context)
        return self.access

    def _update_input(self, updated: dict[str, Any] | None) -> None:
        if updated and not fits(self._use.input):  # The frontend has only seen it cut.
            raise self._refusal("the call is too large for a hook to change; split it up")
        if updated:
            self._use = replace(self._use, input=updated)

    def _refuse_if(self, verdict: Verdict | None) -> None:
        if isinstance(verdict, Denied):
            raise self._refusal(verdict.reason)

    def _refusal(self, reason: str) -> ToolError:
        self.denied = True
        self._turn.denials.append(self._use)
        return ToolError(f"Permission denied: {reason}")

    async def _hook(self, event: str, **fields: Any) -> Ruling:
        use = self._use
        ruling = await self._services.hooks.run(
            event,
            tool_name=use.name,
            tool_input=use.input,
            tool_use_id=use.id,
            cwd=str(self.context.cwd),
            **({"agent_id": self._parent} if self._parent else {}),
            **fields,
        )
        self._turn.stopped_because = self._turn.stopped_because or ruling.stop or ""
        return ruling

    async def _report_output(self, latest: str) -> None:
        self._services.frontend.emit(ToolRunning(self._use.id, latest, self._parent))
        await self._services.frontend.drain()


def _how_to_allow(question: MustAsk) -> str:
    """Advice for a run with nobody to ask. No rule covers some things, such as leaving the sandbox."""
    rules = ",".join(question.suggested_rules)
    if not rules:
        return "allow it with another --permission-mode"
    if len(rules) > _MOST_ADVICE_CHARACTERS:
        return "allow it with --allowedTools or --permission-mode"
    return f"allow it with --allowedTools {shlex.quote(rules)}"


def as_block(use: ToolUse, result: ToolResult) -> messages.ToolResult:
    text = result.text.replace("\0", "\ufffd")
    images = [messages.Image(ImageSource(image.media_type, image.base64)) for image in result.images]
    blocks: list[Text | messages.Image] = [*images, Text(text)] if text else [*images]
    return messages.ToolResult(use.id, tuple(blocks) if images else text, result.is_error)


def receipt_for(use: ToolUse, result: ToolResult) -> Receipt:
    return result.receipt or Receipt(use.name, subject_of(use.name, use.input), failed=result.is_error)


def _text_of(output: Any) -> str:
    """A hook's replacement: text, Bash's streams, or MCP content blocks."""
    match output:
        case str():
            return output
        case {"stdout": str(stdout)}:
            return f"{stdout.rstrip()}\n{output.get('stderr') or ''}".strip()
        case {"text": str(text)}:
            return text
        case {"content": list(blocks)} | list(blocks):
            return "\n".join(map(_text_of, blocks))
    return msgspec.json.encode(output).decode()
