"""The front matter of a skill or command, read as people type it, which is often not quite YAML.

    description: Close issues such as #12. Use when: the user says so
    argument-hint: [issue] [reason]

YAML would cut the first value at the `#`, and refuse the second. So each value that is free text
is first put in quotes, and then the whole is read as YAML.
"""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

_FENCE = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)
_ENTRY = re.compile(
    r"""
    ^ (?P<key> [\w-]+ ) : (?= \s | $ )
    (?P<value> .* (?: \n (?! ["']? [\w.-]+ ["']? \ * : (?:\s|$) ) .* )* )   # up to the line of the next key
    """,
    re.MULTILINE | re.VERBOSE,
)
_COMMENT_LINE = re.compile(r"^#.*", re.MULTILINE)
_QUOTED_OR_BLOCK = re.compile(r"""["']|[|>][-+\d]{0,2}(\s*\n|\s+\#|$)""")
_NOT_FREE_TEXT = {"name", "arguments", "disable-model-invocation", "user-invocable"}


class FrontMatter(Struct, rename="kebab"):
    """The keys that are read. Others, such as `allowed-tools`, are ignored: these files grant nothing."""

    name: str | None = None
    description: str | None = None
    argument_hint: str | None = None
    arguments: Any = None
    """Names for the arguments, in their order. Other agents put tables here, which are ignored."""
    disable_model_invocation: bool = False
    user_invocable: bool = True

    @property
    def argument_names(self) -> tuple[str, ...]:
        listed = self.arguments.split() if isinstance(self.arguments, str) else self.arguments
        return tuple(name for name in listed or () if isinstance(name, str))


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return a file's front matter and the text after it. Raises ValueError if it is malformed."""
    if not _FENCE.match(text):
        return FrontMatter(), text
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) < 3:
        raise ValueError("its front matter has no closing ---")
    _, head, body = parts
    try:
        table = msgspec.convert(_read_yaml(_ENTRY.sub(_quote_free_text, head)) or {}, dict[str, Any])
        table = {key.lower(): value for key, value in table.items()}
        return msgspec.convert(table, FrontMatter, strict=False), body.strip()
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"its front matter is invalid: {error}") from None


def _quote_free_text(entry: re.Match[str]) -> str:
    key = entry["key"]
    value = _COMMENT_LINE.sub("", entry["value"]).strip()
    if not value or key.lower() in _NOT_FREE_TEXT:
        return entry[0]
    if _QUOTED_OR_BLOCK.match(value):
        with suppress(ValueError):  # It may only begin with a quote: "Ship it" means release
            _read_yaml(entry[0])
            return entry[0]
    one_line = " ".join(value.split())
    return f"{key}: {json.dumps(one_line, ensure_ascii=False)}"


def _read_yaml(text: str) -> object:
    import yaml  # Slow to import, and most projects have no skills.

    try:
        return yaml.load(text, yaml.BaseLoader)  # This loader builds only strings, lists and tables.
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(str(error)) from None
