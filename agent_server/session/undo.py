"""/undo and the SDK's rewind_files: takes file changes back, and tells the model."""

import anyio.to_thread

from agent_server.agent.loop import Agent
from agent_server.errors import UsageError
from tools.user_files.checkpoints import CannotUndo, Checkpoints, UndoReport


async def undo(checkpoints: Checkpoints, agent: Agent, back_to: str | None = None) -> UndoReport:
    try:
        report = await anyio.to_thread.run_sync(checkpoints.undo, back_to)
    except CannotUndo as error:
        raise UsageError(str(error)) from None
    if report.restored or report.removed:
        agent.tell(f"[The user has undone changes of yours. Do not make them again unasked.\n{report.text}]")
    return report
