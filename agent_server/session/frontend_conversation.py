"""The conversation that a frontend has with the tools itself, apart from the model's."""

import uuid

import anyio
import anyio.lowlevel

from agent_server.agent.calls import recordable
from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.agent.tool_call import INTERRUPTED, ToolCall, as_block, receipt_for
from agent_server.agent.turn import Turn
from agent_server.history.conversation import Conversation
from protocol.commands import CallTool, Compress
from protocol.events import CompressReport, ToolReport
from protocol.messages import ToolUse
from tools.bash.result import Printed, present
from tools.result import ToolResult


class FrontendConversation:
    """The caller is taken to keep every result, so it is never compacted or masked."""

    def __init__(self, services: SessionServices) -> None:
        self._services = services
        self._agent = Agent(services, Conversation(services.options.cwd))
        self._agent.context.checkpoints = None  # Its changes belong to no prompt.
        self._memory = self._agent.conversation.memory

    def forget(self) -> None:
        self._memory.clear()
        self._agent.context.file_versions.clear()

    async def call_tool(self, request: CallTool, scope: anyio.CancelScope) -> ToolReport:
        self._memory.window = self._services.runtime.context_window(self._services.model, may_load=False)
        use, turn = ToolUse(f"call_{uuid.uuid4().hex}", request.name, request.input), Turn(scope)
        call = ToolCall(self._services, turn, use, self._agent.context, None)
        self._memory.begin_turn([(use.name, use.input)])
        result = None
        with scope:
            await anyio.lowlevel.checkpoint_if_cancelled()
            if request.name.startswith("mcp__"):
                await self._services.mcp_ready()
            result = await call.run(self._agent.tools(turn), by_frontend=True)
        result = recordable(result or call.context.partial_result or INTERRUPTED)
        self._agent.move_to(call.context.cwd)
        self._remember(use, result)
        return ToolReport(as_block(use, result), result.output)

    async def compress(self, request: Compress) -> CompressReport:
        self._memory.window = self._services.runtime.context_window(self._services.model, may_load=False)
        self._memory.begin_turn([("Bash", {"command": request.command})])
        printed = Printed(request.stdout.encode(), request.stderr.encode())
        raw, result = await present(request.command, request.exit_code, printed, self._agent.context)
        self._remember(ToolUse("", "Bash"), result)
        return CompressReport(result.text, raw.with_ending(raw.body), raw.eco.filter if raw.eco else None)

    def _remember(self, use: ToolUse, result: ToolResult) -> None:
        self._memory.remember(receipt_for(use, result), result.text)
        self._services.engine.note_level(self._memory)
