"""Edits JSON as text, so the rest of a user's file stays as it is: order, spacing, line ends, comments.

Positions are found in a copy whose comments are blanked out, called `plain`, and the edit is made at the
same positions in the real text:

    with_item('{"a": [1]} // mine', ["a"], 2)    gives    '{"a": [1, 2]} // mine'
    without('{"a": [1], "b": 2}', ["a", 0])      gives    '{ "b": 2}'
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]
"""The keys and indices that lead to a value."""

_STRING_OR_COMMENT = re.compile(
    r"""
      " (?: [^"\\] | \\. )*+ "?
    | (?P<comment> // [^\r\n]* | /\* .*? \*/ )
    | /\* .*                                         # Never closed, so no comment.
    """,
    re.VERBOSE | re.DOTALL,
)
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    start: int
    """Where the key starts if the value has one, and otherwise where the value does."""
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """Replaces each comment with spaces, so that everything else keeps its position."""

    def blank_if_comment(found: re.Match[str]) -> str:
        return re.sub(r"\S", " ", found[0]) if found["comment"] else found[0]

    return _STRING_OR_COMMENT.sub(blank_if_comment, text)


def with_item(text: str, place: Sequence[str], item: object) -> str:
    """Appends to the list at `place`, which is made if it is missing."""
    plain = without_comments(text)
    span = _root(plain)
    for depth, key in enumerate(place):
        if key not in (children := _children(plain, span)):
            value: Any = [item]
            for inner in reversed(place[depth + 1 :]):
                value = {inner: value}
            return _append(text, plain, span, f"{json.dumps(key)}: ", value)
        span = children[key]
    return _append(text, plain, span, "", item)


def without(text: str, place: Place) -> str:
    """Removes the value at `place`, and each container around it that is then empty, short of the root."""
    plain = without_comments(text)
    parent = _root(plain)
    for key in place[:-1]:
        parent = _children(plain, parent)[key]
    start, _, end = _children(plain, parent)[place[-1]]
    inside_start, inside_end = parent.value_start + 1, parent.end - 1
    is_alone = not text[inside_start:start].strip() and not text[end:inside_end].strip()
    if is_alone and len(place) > 1:
        return without(text, place[:-1])
    if is_alone:
        return text[:inside_start] + text[inside_end:]

    # One comma goes with it: the one after it, or else the one before.
    previous = len(plain[:start].rstrip()) - 1
    following = len(plain) - len(plain[end:].lstrip())
    before, after = text[:start], text[end:]
    if plain[following] == ",":
        after = text[end:following] + text[following + 1 :]
    elif plain[previous] == ",":
        before = text[:previous] + text[previous + 1 : start]

    # The line end before it may close a comment, so that goes only if another follows.
    if after.startswith(("\r", "\n")):
        return before.rstrip() + after
    return before.rstrip(" \t") + after


def _root(plain: str) -> _Span:
    start = len(plain) - len(plain.lstrip())
    return _Span(start, start, len(plain.rstrip()))


def _children(plain: str, container: _Span) -> dict[str | int, _Span]:
    """The members of an object by key, or those of a list by index."""
    children: dict[str | int, _Span] = {}
    start = _next_token(plain, container.value_start + 1)
    while start < container.end - 1:
        key, value_start = len(children), start
        if plain[container.value_start] == "{":
            key, key_end = _DECODER.raw_decode(plain, start)
            value_start = _next_token(plain, key_end)
        _, end = _DECODER.raw_decode(plain, value_start)
        children[key] = _Span(start, value_start, end)
        start = _next_token(plain, end)
    return children


def _next_token(plain: str, at: int) -> int:
    return separators.end() if (separators := _SEPARATORS.match(plain, at)) else at


def _append(text: str, plain: str, container: _Span, label: str, value: object) -> str:
    """Adds a last member to an object or list, in the style of its neighbours. `label` is its key, if any."""
    closing = container.end - 1
    values_end = len(plain[:closing].rstrip())
    comments_end = len(text[:closing].rstrip())
    has_members = values_end > container.value_start + 1
    is_one_line = "\n" not in text[container.value_start : closing]
    if has_members and is_one_line:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        margin = _margin_at(text, container.value_start)
        step = _indent_step(plain)
        member = label + json.dumps(value, indent=step, ensure_ascii=False)
        added = f"\n{member}".replace("\n", margin + step)
        if "\n" not in text[comments_end:closing]:
            added += margin  # The closing bracket gets a line of its own.
    comma = "," if has_members else ""
    return text[:values_end] + comma + text[values_end:comments_end] + added + text[comments_end:]


def _margin_at(text: str, position: int) -> str:
    """The file's line end, then the indentation of the line that holds `position`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    line = text[text.rfind("\n", 0, position) + 1 :]
    return newline + line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(plain: str) -> str:
    """One level of indentation, going by the first indented key."""
    indented = re.search(r'(?m)^([ \t]+)"', plain)
    return indented[1] if indented else "  "
