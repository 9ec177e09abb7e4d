"""Allow and deny rules, such as `Read`, `Bash(git log:*)` and `Edit(src/**)`.

A rule is a tool's name, and perhaps a pattern: of commands for Bash, and of paths for the file tools.
"""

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

_RULE = re.compile(
    r"""
    (?P<tool> mcp__[^(){},\s]+ | [\w*-]+ )     # Read, mcp__my.db
    (?: \( (?P<pattern> .* ) \) )?             # (.env)
    """,
    re.VERBOSE | re.DOTALL,
)
_BETWEEN_TWO_RULES = re.compile(r"\)[,;\s]*[\w*-]+\(")  # The middle of `Read(a), Read(b)`.
# An MCP tool's name that was too long, or taken, is cut and ends in a digest.
_NAME_WITH_DIGEST = re.compile(r"(?P<stem>mcp__.*)_[0-9a-f]{8}")
# difflib's ratio, chosen so that `dorp` is taken for `drop`, but `get_file` is not taken for `delete_file`.
_LEAST_LIKENESS = 0.75
_TAKES_PATHS = (ToolKind.READ, ToolKind.SEARCH, ToolKind.EDIT)
# Claude Code's tools that are absent here. Settings written for it may deny them.
_ABSENT_TOOLS = """
    Artifact AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode
    ExitWorktree KillBash ListAgents ListMcpResources ListMcpResourcesTool LS LSP Monitor MultiEdit
    NotebookEdit NotebookRead PowerShell ReadMcpResource ReadMcpResourceTool REPL ScheduleWakeup SendMessage
    Skill SlashCommand TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite
    ToolSearch WebFetch WebSearch
"""
# A path denied to one of those is denied to the tools that do its work here.
_KIND_OF_ABSENT_TOOL = {
    "multiedit": ToolKind.EDIT,
    "notebookedit": ToolKind.EDIT,
    "ls": ToolKind.READ,
    "notebookread": ToolKind.READ,
}


def split_rules(text: str) -> list[str]:
    """Split a list such as `Read, Bash(echo a,b) Edit` into its rules.

    A rule ends at its closing parenthesis, or at a comma, semicolon or space outside parentheses.
    """
    rules = []
    depth = start = 0
    for index, character in enumerate(f"{text},"):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
            if depth == 0:
                rules.append(text[start : index + 1])
                start = index + 1
        elif depth == 0 and (character in ",;" or character.isspace()):
            rules.append(text[start:index])
            start = index + 1
    if depth != 0:  # The rules after it would be lost inside it.
        raise UsageError(f"{text[start:]!r} is not a permission rule: its parentheses do not pair up")
    return [rule for rule in rules if rule]


def split_listed(texts: Iterable[str]) -> list[str]:
    """Return the rules of a list in which one string may hold several.

    A string with just one rule is kept whole even if its parentheses do not pair: `Bash(grep "(":*)`.
    """
    rules = []
    for text in texts:
        is_unpaired = text.count("(") != text.count(")")
        if is_unpaired and not _BETWEEN_TWO_RULES.search(text):
            rules.append(text)
        else:
            rules += split_rules(text)
    return rules


class Rule:
    """One rule. Where it can be read two ways, a deny rule takes both, and an allow rule the narrower.

    Raises UsageError for a rule that cannot be used, so that none is ever skipped in silence.
    """

    def __init__(self, text: str, root: Path, *, denies: bool) -> None:
        parsed = _RULE.fullmatch(text.strip())
        if not parsed:
            raise UsageError(f"{text!r} is not a permission rule; write Tool or Tool(pattern)")
        self.text = text
        self._denies = denies
        self.tool, kind = _identify_tool(parsed["tool"])
        pattern = (parsed["pattern"] or "").strip()
        if self.tool == "skill" and denies:  # A skill is used by reading its file.
            kind = ToolKind.READ
            pattern = f"**/skills/{pattern.removesuffix(':*') or '*'}/SKILL.md"

        self.writes = kind is ToolKind.EDIT
        self.file_name = basename(pattern)
        """The last part of a pattern of paths: `*.pem` in `Read(keys/*.pem)`."""
        self.command = None
        self.paths = None
        try:
            if parsed["pattern"] is not None and not pattern:
                raise ValueError("its pattern is empty")
            if denies:
                self._refuse_unknown_tool(parsed["tool"])
            if kind is ToolKind.COMMAND and pattern not in ("", "*"):
                self.command = CommandPattern(pattern, denies=denies)
            elif kind in _TAKES_PATHS and pattern:
                from agent_server.permissions.files.patterns import PathPattern  # wcmatch is slow to load.

                self.paths = PathPattern(pattern, root, denies=denies)
        except ValueError as error:
            raise UsageError(f"the permission rule {text!r} cannot be used: {error}") from None

        # A pattern that means nothing to us, as in `Task(Explore)`, denies the whole tool and allows nothing.
        has_unknown_pattern = self.command is None and self.paths is None
        self._is_for_whole_tool = pattern in ("", "*") or (denies and has_unknown_pattern)

    def _refuse_unknown_tool(self, written_name: str) -> None:
        """Raise ValueError if the rule can name no tool, which is most likely a slip of the pen."""
        if self.tool.startswith(("mcp__", "mcp*", "*")):  # MCP tools are not known yet.
            return
        names = _ABSENT_TOOLS.split() + [declaration.name for declaration in DECLARATIONS]
        known = {name.lower(): name for name in names}
        if any(matches(name, self.tool) for name in known):
            return
        nearest = difflib.get_close_matches(self.tool, known, n=1)
        advice = f"did you mean {known[nearest[0]]}?" if nearest else "an MCP tool is mcp__SERVER__TOOL"
        raise ValueError(f"there is no tool {written_name}; {advice}")

    def covers_tool(self, name: str) -> bool:
        """Say whether the rule is about every use of a tool. `mcp__server` covers each of its tools."""
        if not self._is_for_whole_tool:
            return False
        name = name.lower()
        if matches(name, self.tool):
            return True
        is_under_it = name.startswith("mcp__") and matches(name, f"{self.tool}__*")
        if self._denies:
            return is_under_it or self._may_cover_shortened(name)
        # Allowing the tool `mcp__db__get` does not allow another that is called `mcp__db__get__all`.
        names_a_server = self.tool.count("__") == 1
        return is_under_it and names_a_server

    def _may_cover_shortened(self, name: str) -> bool:
        """Say whether the rule could have matched an MCP tool's name before it was given a digest."""
        shortened = _NAME_WITH_DIGEST.fullmatch(name)
        if not shortened:
            return False
        stem = shortened["stem"]
        if matches(stem, self.tool):
            return True
        if len(name) != MAX_NAME_LENGTH:
            return False
        # What was cut off may have been anything, so it is enough that the two agree as far as both go.
        before_star, star, _ = self.tool.partition("*")
        if f"{before_star}__".startswith(stem):
            return True
        return bool(star) and stem.startswith(before_star)

    def nearest_mcp_name(self, tools: Sequence[str]) -> str | None:
        """Return the MCP tool or server that the rule misspells, if it covers none of these tools."""
        if not self.tool.startswith("mcp__") or any(map(self.covers_tool, tools)):
            return None
        written = self.tool.removesuffix("__*").split("__", 2)  # mcp, the server, and perhaps the tool
        # A rule for a server is compared with the servers' names, and one for a tool with the whole names.
        candidates = dict.fromkeys("__".join(tool.split("__", 2)[: len(written)]) for tool in tools)
        nearest = max(candidates, key=lambda name: _likeness(written, name), default=None)
        if nearest is None or _likeness(written, nearest) < _LEAST_LIKENESS:
            return None
        return nearest

    def covers_path(self, path: str, *, writing: bool) -> bool:
        """Say whether the rule is about reading, or about writing, this normalised absolute path."""
        return self.paths is not None and self.writes == writing and self.paths.covers(path)


def _identify_tool(written_name: str) -> tuple[str, ToolKind | None]:
    """Return a tool's name in the form in which rules are compared, and its kind if that is known."""
    if declaration := declaration_of(written_name):
        return declaration.name.lower(), declaration.kind
    # A server's name is spelled as in its tools' names, but for wildcards: `my.db` is `my_db`.
    name = re.sub(r"[^a-z0-9*?\[\]-]", "_", written_name.lower())
    return name, _KIND_OF_ABSENT_TOOL.get(name)


def _likeness(written_pieces: Sequence[str], mcp_name: str) -> float:
    """Rate from 0 to 1 how alike two MCP names are.

    Server and tool are compared apart and the lower counts, or a long server name would make its tools alike.
    """
    pairs = zip(written_pieces, mcp_name.lower().split("__", 2), strict=False)
    return min(difflib.SequenceMatcher(None, written, real).ratio() for written, real in pairs)
