"""The Task tool's declaration. The agent loop implements it."""

from msgspec import Struct

from tools.base import ToolDeclaration, ToolKind


class TaskInput(Struct, frozen=True, kw_only=True):
    description: str = ""
    prompt: str


TASK = ToolDeclaration(
    "Task",
    "Give a self-contained job to a subagent; returns its report. Several can run at once.",
    TaskInput,
    kind=ToolKind.SUBAGENT,
    aliases=("Agent",),
    parallel=True,
)
