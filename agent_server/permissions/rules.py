"""Allow and deny rules, such as `Read`, `Bash(git log:*)` and `Edit(src/**)`."""

import os
import re
import shlex
from collections.abc import Container, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agent_server.errors import UsageError
from agent_server.mcp_client.names import MAX_NAME_LENGTH

_RULE = re.compile(r"(mcp__[^(),\s]+|[\w*-]+)(?:\((.*)\))?", re.DOTALL)
_MARKED_NAME = re.compile(r"(mcp__.*)_[0-9a-f]{8}")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def split_rules(text: str) -> list[str]:
    """At commas and spaces outside parentheses."""
    rules, depth, start = [], 0, 0
    for at, character in enumerate(f"{text},"):
        depth += (character == "(") - (character == ")")
        if not depth and (character == "," or character.isspace()):
            rules.append(text[start:at])
            start = at + 1
    if depth:  # Or the rules after it would be lost inside it.
        raise UsageError(f"{text[start:]!r} is not a permission rule: its parentheses do not pair up")
    return [rule for rule in rules if rule]


def exact_command_rule(command: str) -> str:
    return "Bash({})".format(command.strip().replace("*", r"\*"))


class Rule:
    """Where a rule can be read two ways, one that denies takes both, and one that allows the narrower."""

    def __init__(self, text: str, root: Path, *, denies: bool) -> None:
        if not (parsed := _RULE.fullmatch(text.strip())):
            raise UsageError(f"{text!r} is not a permission rule; write Tool or Tool(pattern)")
        self.text = text
        self._denies = denies
        name = re.sub(r"[^a-zA-Z0-9_*-]", "_", parsed[1]).lower()
        self.tool = "task" if name == "agent" else name
        self.content = "" if parsed[2] is None or parsed[2].strip() == "*" else parsed[2].strip()
        if parsed[2] is not None and not parsed[2].strip():
            raise UsageError(f"the permission rule {text!r} has an empty pattern")
        if self.content and self.tool not in ("bash", "read", "glob", "grep", "edit", "write") and denies:
            self.content = ""
        self._pattern = self.content.removesuffix(":*").removesuffix(" *")
        self._is_prefix = self._pattern != self.content
        self._words = _words_of(self._pattern) if self.tool == "bash" else []
        self._paths = (
            _path_pattern(self.content, root, denies) if self.content and self.tool != "bash" else None
        )

    def covers_tool(self, name: str) -> bool:
        """Whether it is about the whole tool. `mcp__server` covers each tool of that server."""
        if self.content:
            return False
        name, marked = name.lower(), _MARKED_NAME.fullmatch(name.lower())
        if not self._denies:
            is_server = self.tool.count("__") == 1
            return fnmatchcase(name, self.tool) or (is_server and fnmatchcase(name, f"{self.tool}__*"))
        # A name that was too long, or taken, ends in a digest. What was cut off may have been anything.
        stem = marked[1] if marked else name
        if marked and len(name) == MAX_NAME_LENGTH:
            lead, star, _ = self.tool.partition("*")
            if f"{lead}__".startswith(stem) or (star and stem.startswith(lead)):
                return True
        return any(fnmatchcase(n, p) for n in (name, stem) for p in (self.tool, f"{self.tool}__*"))

    def covers_path(self, path: Path, *, writing: bool) -> bool:
        tools = ("edit", "write") if writing else ("read", "glob", "grep")
        return self.tool in tools and bool(self._paths and self._paths.fullmatch(str(path)))

    def is_exactly(self, command: str) -> bool:
        return self.tool == "bash" and exact_command_rule(command) == f"Bash({self.content})"

    def covers_words(self, words: Sequence[str]) -> bool:
        if self.tool != "bash" or not self.content:
            return False
        if "*" in self._pattern.replace(r"\*", ""):
            glob = self._pattern.replace("[", "[[]").replace("?", "[?]").replace(r"\*", "[*]")
            return any(fnmatchcase(" ".join(words), glob + end) for end in ("", " *" * self._is_prefix))
        return self._words == list(words[: len(self._words)] if self._is_prefix else words)

    def covers_line(self, command: str) -> bool:
        """A rule with an operator in it, such as `Bash(curl * | sh)`, is about more than one part."""
        has_operator = not {"|", ";", "&", ">"}.isdisjoint(self.content)
        return self.is_exactly(command) or (has_operator and self.covers_words(command.split()))

    def is_named_in(self, command: str) -> bool:
        """Whether each of its words stands somewhere in the text."""
        words = [word for word in self._words if "*" not in word]
        return bool(words) and all(re.search(rf"(?<![\w-]){re.escape(w)}(?![\w-])", command) for w in words)

    def may_cover_words(self, words: Sequence[str], unexpanded: Container[str]) -> bool:
        """Whether it could, once bash has expanded them: `git $verb` may be `git push`."""
        for expected, word in zip(self._words, words, strict=False):
            if word in unexpanded:
                lead, *variable = re.split(r"[$`{~]", word, maxsplit=1)
                return fnmatchcase(expected, lead + "*" * len(variable))
            if word != expected:
                break
        return False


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
