"""Allow and deny rules, such as `Read`, `Bash(git log:*)` and `Edit(src/**)`."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agent_server.errors import UsageError

_RULE = re.compile(r"([\w*-]+)(?:\((.*)\))?", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def split_rules(text: str) -> list[str]:
    """At commas and spaces outside parentheses."""
    rules, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth <= 0 and (character == "," or character.isspace()):
            rules.append("")
        else:
            rules[-1] += character
    return [rule for rule in rules if rule]


def exact_command_rule(command: str) -> str:
    return "Bash({})".format(command.strip().replace("*", r"\*"))


class Rule:
    """Where a rule can be read two ways, one that denies takes both, and one that allows the narrower."""

    def __init__(self, text: str, root: Path, *, denies: bool) -> None:
        if not (parsed := _RULE.fullmatch(text.strip())):
            raise UsageError(f"{text!r} is not a permission rule; write Tool or Tool(pattern)")
        self.text = text
        self.tool = {"agent": "task"}.get(parsed[1].lower(), parsed[1].lower())
        self.content = "" if parsed[2] is None or parsed[2].strip() == "*" else parsed[2].strip()
        if parsed[2] is not None and not parsed[2].strip():
            raise UsageError(f"the permission rule {text!r} has an empty pattern")
        if self.content and self.tool not in ("bash", "read", "glob", "grep", "edit", "write") and denies:
            self.content = ""
        self._paths = (
            _path_pattern(self.content, root, denies) if self.content and self.tool != "bash" else None
        )

    def covers_tool(self, name: str) -> bool:
        """Whether it is about the whole tool. `mcp__server` covers each tool of that server."""
        return not self.content and any(fnmatchcase(name.lower(), p) for p in (self.tool, f"{self.tool}__*"))

    def covers_path(self, path: Path, *, writing: bool) -> bool:
        tools = ("edit", "write") if writing else ("read", "glob", "grep")
        return self.tool in tools and bool(self._paths and self._paths.fullmatch(str(path)))

    def is_exactly(self, command: str) -> bool:
        return self.tool == "bash" and exact_command_rule(command) == f"Bash({self.content})"

    def covers_words(self, words: Sequence[str]) -> bool:
        if self.tool != "bash" or not self.content:
            return False
        pattern = self.content.removesuffix(":*").removesuffix(" *")
        is_prefix = pattern != self.content
        if "*" in pattern.replace(r"\*", ""):
            glob = pattern.replace("[", "[[]").replace("?", "[?]").replace(r"\*", "[*]")
            return any(fnmatchcase(" ".join(words), glob + end) for end in ("", " *" * is_prefix))
        expected = _words_of(pattern)
        return expected == list(words[: len(expected)] if is_prefix else words)


def _words_of(pattern: str) -> list[str]:
    try:
        return shlex.split(pattern)
    except ValueError:
        return pattern.split()


def _path_pattern(content: str, root: Path, denies: bool) -> re.Pattern[str]:
    """As in .gitignore, from the project's root. `//` starts an absolute path and `~/` one from home."""
    content = content.rstrip("/") if content.strip("/") else content
    if content.startswith(("//", "~")):
        starts = [(Path("/"), os.path.expanduser(content).lstrip("/"))]
    elif content.startswith(f"{root}/"):
        starts = [(root, content.removeprefix(f"{root}/"))]
    else:
        starts = [(root, content.lstrip("/"))]
        if "/" not in content:
            starts.append((Path("/") if denies else root, f"**/{content}"))
        if denies and content.startswith("/"):
            starts.append((Path("/"), content.lstrip("/")))
    choices = "|".join(_translated(start, rest, follow_links=denies) for start, rest in starts)
    return re.compile(f"(?:{choices})(?:/.*)?", re.DOTALL | (re.IGNORECASE if denies else 0))


def _translated(start: Path, pattern: str, *, follow_links: bool) -> str:
    names = pattern.split("/")
    fixed = next((at for at, name in enumerate(names) if re.search(r"[*?]", name)), len(names))
    # Paths are checked with symlinks resolved. A link in the project must not widen what is allowed.
    resolve = os.path.realpath if follow_links or start == Path("/") else os.path.normpath
    prefix = re.escape(resolve(start.joinpath(*names[:fixed])).rstrip("/"))
    rest = "/".join(names[fixed:]).removesuffix("/**")
    if rest in ("", "**"):
        return prefix
    return (
        prefix
        + "/"
        + "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/?|[*?])", rest))
    )


def parse_rules(texts: Iterable[str], root: Path, *, denies: bool) -> list[Rule]:
    return [Rule(text, root, denies=denies) for text in texts]
