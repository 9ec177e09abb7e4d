"""The front matter of a skill or command, read as people type it, which is often not quite YAML.

    description: Close issues such as #12. Use when: the user says so
    argument-hint: [issue] [reason]

YAML would cut the first value at the `#`, and refuse the second. So the text is split at its keys, and each
value is read by itself: as YAML where it is in quotes or a block, and otherwise as it stands.
"""

import re
import textwrap
from contextlib import suppress

from msgspec import Struct

_FENCE = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)
# At the start of a line, but not the scheme of https://example.com
_KEY = re.compile(r"""^ ["']? ([\w.-]+) ["']? [ \t]* : (?!//)""", re.MULTILINE | re.VERBOSE)
_COMMENT_LINE = re.compile(r"^#.*", re.MULTILINE)
_COMMENT = re.compile(r"\s#.*")
_QUOTED_OR_BLOCK = re.compile(r"""["']|[|>][-+\d]{0,2}(\s*\n|\s+\#|$)""")
_SWITCHES = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


class FrontMatter(Struct, frozen=True):
    """The keys that are read. Others, such as `allowed-tools`, are ignored: these files grant nothing."""

    name: str = ""
    description: str = ""
    argument_hint: str = ""
    argument_names: tuple[str, ...] = ()
    disable_model_invocation: bool = False
    user_invocable: bool = True


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return a file's front matter and the text after it. Raises ValueError if it is malformed."""
    if not _FENCE.match(text):
        return FrontMatter(), text
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) < 3:
        raise ValueError("its front matter has no closing ---")
    _, head, body = parts

    before_keys, *entries = _KEY.split(textwrap.dedent(_COMMENT_LINE.sub("", head)))
    if _COMMENT.sub("", before_keys).strip():
        raise ValueError("its front matter does not start with `key: value`")
    values = {key.lower(): value for key, value in zip(entries[::2], entries[1::2], strict=True)}
    front = FrontMatter(
        name=_read_word(values.get("name", "")),
        description=_read_text(values.get("description", "")),
        argument_hint=_read_text(values.get("argument-hint", "")),
        argument_names=_read_names(values.get("arguments", "")),
        disable_model_invocation=_read_switch(values, "disable-model-invocation", default=False),
        user_invocable=_read_switch(values, "user-invocable", default=True),
    )
    return front, body.strip()


def _read_text(value: str) -> str:
    value = value.strip()
    if _QUOTED_OR_BLOCK.match(value):
        import yaml  # Slow to import, and most projects have no skills.

        with suppress(yaml.YAMLError, RecursionError):  # It may only begin with a quote: "Ship it" means go
            return str(yaml.load(f"text: {value}", yaml.BaseLoader)["text"])
    return " ".join(value.split())


def _read_word(value: str) -> str:
    """Read a value that is no sentence, so that a `#` after it starts a comment."""
    return _read_text(_COMMENT.sub("", value))


def _read_names(value: str) -> tuple[str, ...]:
    """Read `[issue, place]`, `issue place` or a list. Other agents put tables here, which are ignored."""
    listed = _read_word(value)
    return () if ":" in listed else tuple(re.findall(r"\w[\w-]*", listed))


def _read_switch(values: dict[str, str], key: str, *, default: bool) -> bool:
    word = _read_word(values.get(key, "")).lower()
    if word and word not in _SWITCHES:
        raise ValueError(f"`{key}` in its front matter must be true or false")
    return _SWITCHES.get(word, default)
