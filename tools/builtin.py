"""The built-in tools: their declarations, and the instances that a session starts with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from anyio.abc import TaskGroup

from tools.base import Tool, ToolDeclaration
from tools.bash.background import BASH_OUTPUT, KILL_SHELL, Background
from tools.bash.shell import Shell
from tools.bash.tool import BASH, bash_tool
from tools.context import ToolContext
from tools.files import EDIT, READ, WRITE
from tools.recall import recalling
from tools.search import GLOB, GREP
from tools.search.grep import GrepInput
from tools.task import TASK

DECLARATIONS: tuple[ToolDeclaration[Any], ...] = (
    BASH,
    BASH_OUTPUT,
    KILL_SHELL,
    READ,
    WRITE,
    EDIT,
    GLOB,
    GREP,
    TASK,
)
_BY_NAME = {name.lower(): tool for tool in DECLARATIONS for name in (tool.name, *tool.aliases)}


def declaration_of(name: str) -> ToolDeclaration[Any] | None:
    """The built-in tool with that name or alias, in any letter case."""
    return _BY_NAME.get(name.lower())


def subject_of(name: str, arguments: Mapping[str, Any]) -> str:
    """The argument that says most about a call: the first text that the tool declares, or that was given."""
    tool = declaration_of(name)
    declared = tool.schema["properties"] if tool else ()
    return next(
        (value for key in (*declared, *arguments) if isinstance(value := arguments.get(key), str)), ""
    )


def builtin_tools(shell: Shell, tasks: TaskGroup, session_folder: Path | None = None) -> list[Tool[Any]]:
    background = Background(shell, tasks, session_folder)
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
