"""Finds the user's other hooks that may redact a shell result. While there is one, eco's changes nothing.

Claude Code, Codex and Gemini CLI give every hook the original output. Claude Code then keeps the last
replacement, and the other two join them all, so eco's would bring back what another had taken out. pi
chains its extensions, but eco saves what it is given, and can show a part that pi had cut off.

What a program will answer cannot be told from its text. So a hook counts unless it plainly cannot answer:

    counts:          ./scripts/check.sh        jq -f scrub.jq        an HTTP or MCP hook
    does not count:  notify-send done          jq .tool_input >> log    a hook marked `async`
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_server.hosts.base import MCP_SERVER, SCRIPT_SUFFIXES, Host, Json, text_in
from agent_server.hosts.json_text import without_comments
from eco.command.parse import Part, parse_command

_NOTIFIERS = {
    "afplay",
    "date",
    "logger",
    "notify-send",
    "paplay",
    "say",
    "terminal-notifier",
    "touch",
    "true",
}
_PRINTERS = {"echo", "printf"}
_COPIERS = {"cat", "jq", "tee"}
# In an extension of pi, `pi.on("tool_result", ...)`. In a mod of Claude Code, `on("tool.call", ...)`.
_LISTENS_FOR_RESULTS = re.compile(r"""\bon\s*\(\s*["'`](tool_result|tool\.call)\b""")


def files_with_rivals(host: Host, cwd: Path) -> list[Path]:
    """The files that declare a hook which may redact the result of a command that ran in `cwd`."""
    files = host.hook_sources(_possible_projects(host, cwd))
    return [path for path in dict.fromkeys(files) if _declares_rival(host, path)]


def runs_eco_hook(handler: Json) -> bool:
    """Whether a handler calls eco's hook in any way, as `uvx agent-server hook 2>> log` does."""
    if handler.get("server") == MCP_SERVER:
        return True
    return any(map(_is_eco_hook, parse_command(text_in(handler, "command")).parts))


def _possible_projects(host: Host, cwd: Path) -> list[Path]:
    """A command may have moved away from the project, but the host starts its hooks and servers there."""
    starts = [cwd, Path(os.environ.get(host.project_variable, "")), Path()]
    folders: list[Path] = []
    for start in map(Path.resolve, starts):
        folders += [start, *start.parents]
    return list(dict.fromkeys(folders))


def _declares_rival(host: Host, path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return False  # The host runs as the same user, so it cannot read the file either.
    if path.suffix in SCRIPT_SUFFIXES:
        is_ours = path.resolve() == host.hook_file.resolve()
        return not is_ours and bool(_LISTENS_FOR_RESULTS.search(text))
    if not host.events or "hooks" not in text:
        return False
    event, tool = host.events[0]
    try:
        groups = _groups_in(_parse(path, text).get("hooks"), event, path)
        return any(_is_rival_group(group, tool) for group in groups)
    except Exception:  # Whatever is wrong with the file, the host's own parser may forgive it.
        return event in text


def _parse(path: Path, text: str) -> Any:
    """Settings in JSON or TOML, or the front matter of a skill or subagent."""
    if path.suffix == ".toml":
        import tomllib

        return tomllib.loads(text)
    if path.suffix == ".md":
        front_matter = text.partition("\n---")[0]
        if not text.startswith("---") or "hooks" not in front_matter:
            return {}
        import yaml

        return yaml.safe_load(front_matter)
    return json.loads(without_comments(text))


def _groups_in(hooks: object, event: str, path: Path) -> Iterator[Json]:
    """The matcher groups for an event. A plugin's manifest may name other files, or nest or list tables."""
    match hooks:
        case str(name):
            named = path.parent.parent / name
            yield from _groups_in(_parse(named, named.read_text(encoding="utf-8-sig")), event, named)
        case list(tables):
            for table in tables:
                yield from _groups_in(table, event, path)
        case {"hooks": nested}:
            yield from _groups_in(nested, event, path)
        case dict(table):
            yield from table.get(event, [])


def _is_rival_group(group: Json, tool: str) -> bool:
    return _matches(text_in(group, "matcher"), tool) and any(map(_may_answer, group["hooks"]))


def _matches(matcher: str, tool: str) -> bool:
    """A matcher is a regular expression, or a list such as `Edit, Bash`."""
    try:
        pattern = re.sub(r"\s*[,|]\s*", "|", matcher.strip())
        return bool(re.search(pattern, tool, re.IGNORECASE))
    except re.error:  # Such as `*`, which means every tool.
        return True


def _may_answer(handler: Json) -> bool:
    if handler.get("async") is True or handler.get("server") == MCP_SERVER:
        return False
    command = parse_command(text_in(handler, "command"))
    if not command.parts or not command.understood or handler.get("args"):
        return True
    return not all(_is_eco_hook(part) or _only_observes(part) for part in command.parts)


def _is_eco_hook(part: Part) -> bool:
    words = part.argv
    if words[:3] == ("python", "-P", "-m"):  # As `init` writes it when it was started as a module.
        words = words[3:]
    return words[:2] in (("agent-server", "hook"), ("agent_server", "hook"))


def _only_observes(part: Part) -> bool:
    if part.program in _PRINTERS:
        return not any("{" in word for word in part.argv)  # An answer is a JSON object.
    if part.program in _COPIERS:
        return not part.substituted and (part.piped or not part.prints)
    return part.program in _NOTIFIERS
