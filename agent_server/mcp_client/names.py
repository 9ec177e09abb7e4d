"""The names by which the model knows MCP tools."""

import hashlib
import re

MAX_NAME_LENGTH = 64  # The longest function name that chat completions take.


class ToolNames:
    """Names each tool `mcp__SERVER__TOOL`, ending in a hash if that is too long or already taken.

    A name is never handed on to another tool, as a permission may have been given for it.
    """

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()

    def of(self, server: str, tool: str) -> str:
        if (server, tool) not in self._given:
            name = plain = re.sub(r"[^a-zA-Z0-9_-]", "_", f"mcp__{server}__{tool}")
            while len(name) > MAX_NAME_LENGTH or name in self._taken:
                digest = hashlib.sha256(ascii((server, tool, name)).encode()).hexdigest()[:8]
                name = f"{plain[: MAX_NAME_LENGTH - len(digest) - 1]}_{digest}"
            self._given[server, tool] = name
            self._taken.add(name)
        return self._given[server, tool]
