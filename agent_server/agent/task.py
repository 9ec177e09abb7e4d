"""The Task tool, which hands a job to a subagent."""

from collections.abc import Awaitable, Callable

from agent_server.agent.turn import TurnStopped
from agent_server.providers.base import ProviderError
from tools.base import Harmless, Tool, ToolError
from tools.context import ToolContext
from tools.overflow import within_limit
from tools.result import ToolResult
from tools.task import TASK, TaskInput


def task_tool(delegate: Callable[[str, ToolContext], Awaitable[str]]) -> Tool[TaskInput]:
    """`delegate` runs a subagent on a prompt, and gives its whole answer."""

    async def run(task: TaskInput, context: ToolContext) -> ToolResult:
        if not task.prompt.strip():
            raise ToolError("The prompt is empty.")
        store = context.engine.store
        try:
            report = await delegate(task.prompt, context)
        except (ProviderError, TurnStopped) as error:
            raise ToolError(within_limit(f"The subagent did not finish: {error}", store)) from error
        return ToolResult(within_limit(report, store) or "The subagent gave no report.")

    return TASK.implemented(run, lambda *_: Harmless())
