"""The tools that every session starts with. Task is the agent loop's own."""

from typing import Any

from anyio.abc import TaskGroup

from tools.base import Tool
from tools.bash.background import Background
from tools.bash.shell import Shell
from tools.bash.tool import bash_tool
from tools.context import ToolContext
from tools.files import EDIT, READ, WRITE
from tools.recall import recalling
from tools.search import GLOB, GREP
from tools.search.grep import GrepInput


def builtin_tools(shell: Shell, tasks: TaskGroup) -> list[Tool[Any]]:
    background = Background(shell, tasks)
    return [
        bash_tool(shell, background),
        *background.tools,
        recalling(READ, lambda call, context: str(context.path_of(call.file_path))),
        WRITE,
        EDIT,
        GLOB,
        recalling(GREP, _subject_of_grep),
    ]


def _subject_of_grep(call: GrepInput, context: ToolContext) -> str:
    """eco knows a read-back by its path."""
    path = context.path_of(call.path or ".")
    return str(path) if context.engine.store.identify(path) else call.pattern
