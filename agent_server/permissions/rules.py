"""Allow and deny rules, such as `Read`, `Bash(git log:*)` and `Edit(src/**)`."""

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from posixpath import basename

from agent_server.errors import UsageError
from agent_server.mcp_client.names import MAX_NAME_LENGTH
from agent_server.permissions.commands.patterns import CommandPattern, matches
from tools.base import ToolKind
from tools.builtin import DECLARATIONS, declaration_of

_RULE = re.compile(r"(mcp__[^(){},\s]+|[\w*-]+)(?:\((.*)\))?", re.DOTALL)  # Read, Read(.env), mcp__my.db
_MARKED_NAME = re.compile(r"(mcp__.*)_[0-9a-f]{8}")
_NEXT_RULE = re.compile(r"\)[,;\s]*[\w*-]+\(")  # The middle of `Read(a), Read(b)`.
_LEAST_LIKENESS = 0.75  # `dorp` is `drop`, but `get_file` is not `delete_file`.
# Claude Code's tools that are absent here. Settings written for it may deny them.
_ABSENT_TOOLS = """Artifact AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree KillBash ListAgents ListMcpResources ListMcpResourcesTool LS LSP Monitor
    MultiEdit NotebookEdit NotebookRead PowerShell ReadMcpResource ReadMcpResourceTool REPL ScheduleWakeup
    SendMessage Skill SlashCommand TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead
    TodoWrite ToolSearch WebFetch WebSearch"""
# A path denied to one of those is denied to the tools that do its work here.
_KIND_OF_ABSENT = {
    **dict.fromkeys(("multiedit", "notebookedit"), ToolKind.EDIT),
    **dict.fromkeys(("ls", "notebookread"), ToolKind.READ),
}


def split_rules(text: str) -> list[str]:
    """After each closing parenthesis, and at commas, semicolons and spaces outside parentheses."""
    rules, depth, start = [], 0, 0
    for at, character in enumerate(f"{text},"):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
            if not depth:
                rules.append(text[start : at + 1])
                start = at + 1
        elif not depth and (character in ",;" or character.isspace()):
            rules.append(text[start:at])
            start = at + 1
    if depth:  # Or the rules after it would be lost inside it.
        raise UsageError(f"{text[start:]!r} is not a permission rule: its parentheses do not pair up")
    return [rule for rule in rules if rule]


def split_listed(texts: Iterable[str]) -> list[str]:
    """The rules of a list in which one string may hold several. A lone rule's parentheses need not pair."""
    rules = []
    for text in texts:
        is_lone = text.count("(") != text.count(")") and not _NEXT_RULE.search(text)
        rules += [text] if is_lone else split_rules(text)
    return rules


class Rule:
    """Where a rule can be read two ways, one that denies takes both, and one that allows the narrower."""

    def __init__(self, text: str, root: Path, *, denies: bool) -> None:
        if not (parsed := _RULE.fullmatch(text.strip())):
            raise UsageError(f"{text!r} is not a permission rule; write Tool or Tool(pattern)")
        self.text = text
        self._denies = denies
        declared = declaration_of(parsed[1])
        # A server's name is spelled as in its tools' names, but for wildcards.
        self.tool = re.sub(r"[^a-z0-9*?\[\]-]", "_", (declared.name if declared else parsed[1]).lower())
        content = (parsed[2] or "").strip()
        kind = declared.kind if declared else _KIND_OF_ABSENT.get(self.tool)
        if self.tool == "skill" and denies:  # A skill is used by reading its file.
            kind, content = ToolKind.READ, f"**/skills/{content.removesuffix(':*') or '*'}/SKILL.md"
        is_about_paths = bool(content) and kind in (ToolKind.READ, ToolKind.SEARCH, ToolKind.EDIT)
        is_about_commands = kind is ToolKind.COMMAND and content not in ("", "*")
        self._is_whole = content in ("", "*") or (denies and not (is_about_paths or is_about_commands))
        self.writes = kind is ToolKind.EDIT
        self.file_name = basename(content)
        self.paths = None
        try:
            if parsed[2] is not None and not content:
                raise ValueError("its pattern is empty")
            if denies:
                self._refuse_unknown_tool(parsed[1])
            self.command = CommandPattern(content, denies=denies) if is_about_commands else None
            if is_about_paths:
                from agent_server.permissions.files.patterns import PathPattern  # wcmatch is slow to load.

                self.paths = PathPattern(content, root, denies=denies)
        except ValueError as error:
            raise UsageError(f"the permission rule {text!r} cannot be used: {error}") from None

    def _refuse_unknown_tool(self, name: str) -> None:
        known = {tool.lower(): tool for tool in (*_ABSENT_TOOLS.split(), *(d.name for d in DECLARATIONS))}
        if self.tool.startswith(("mcp__", "mcp*", "*")) or any(matches(tool, self.tool) for tool in known):
            return
        nearest = difflib.get_close_matches(self.tool, known, n=1)
        advice = f"did you mean {known[nearest[0]]}?" if nearest else "an MCP tool is mcp__SERVER__TOOL"
        raise ValueError(f"there is no tool {name}; {advice}")

    def covers_tool(self, name: str) -> bool:
        """Whether it is about the whole tool. `mcp__server` covers each tool of that server."""
        if not self._is_whole:
            return False
        name, marked = name.lower(), _MARKED_NAME.fullmatch(name.lower())
        is_of_server = name.startswith("mcp__") and matches(name, f"{self.tool}__*")
        if not self._denies:
            return matches(name, self.tool) or (self.tool.count("__") == 1 and is_of_server)
        # A name that was too long, or taken, ends in a digest. What was cut off may have been anything.
        stem = marked[1] if marked else name
        if marked and len(name) == MAX_NAME_LENGTH:
            lead, star, _ = self.tool.partition("*")
            if f"{lead}__".startswith(stem) or (star and stem.startswith(lead)):
                return True
        return matches(name, self.tool) or matches(stem, self.tool) or is_of_server

    def nearest_mcp_name(self, tools: Sequence[str]) -> str | None:
        """The MCP tool or server that it names but for a slip, if it covers none of these tools."""
        if not self.tool.startswith("mcp__") or any(map(self.covers_tool, tools)):
            return None
        written = self.tool.removesuffix("__*").split("__", 2)
        names = dict.fromkeys("__".join(tool.split("__", 2)[: len(written)]) for tool in tools)

        def likeness(name: str) -> float:
            """Server and tool are compared apart, or a long server name would make all its tools alike."""
            pairs = zip(written, name.lower().split("__", 2), strict=False)
            return min(difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)

        nearest = max(names, key=likeness, default=None)
        return nearest if nearest and likeness(nearest) >= _LEAST_LIKENESS else None

    def covers_path(self, path: str, *, writing: bool) -> bool:
        return self.paths is not None and self.writes == writing and self.paths.covers(path)
