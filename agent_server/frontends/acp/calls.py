"""A tool call's kind and title, as an editor wants them."""

from protocol.acp.tool_calls import DescribedCall
from protocol.messages import ToolUse
from tools.base import ToolKind
from tools.builtin import declaration_of, subject_of

_KINDS = {
    ToolKind.READ: "read",
    ToolKind.SEARCH: "search",
    ToolKind.EDIT: "edit",
    ToolKind.COMMAND: "execute",
    ToolKind.JOB_CONTROL: "execute",
    ToolKind.SUBAGENT: "think",
    ToolKind.OTHER: "other",
}


def describe(use: ToolUse, cwd: str) -> DescribedCall:
    tool, subject = declaration_of(use.name), subject_of(use.name, use.input)
    kind = tool.kind if tool else ToolKind.OTHER
    title = subject if kind is ToolKind.COMMAND else f"{use.name} {subject.removeprefix(f'{cwd}/')}"
    return DescribedCall(use, _KINDS[kind], title.strip() or use.name)
