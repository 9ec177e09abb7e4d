"""Edits JSON as text, so the rest of a user's file stays as it is: order, spacing, line ends, comments."""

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
    """Of the key, if the value has one."""
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """Spaces take their place, so positions hold."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"\S", " ", found[0]) if found["comment"] else found[0], text
    )


def with_item(text: str, place: Sequence[str], item: object) -> str:
    """Appends to the list at `place`, which is made if it is missing."""
    plain = without_comments(text)
    span = _root(plain)
    for depth, key in enumerate(place):
        if key not in (children := _children(plain, span)):
            value: Any = [item]
            for inner in reversed(place[depth + 1 :]):
                value = {inner: value}
            return _appended(text, plain, span, f"{json.dumps(key)}: ", value)
        span = children[key]
    return _appended(text, plain, span, "", item)


def without(text: str, place: Place) -> str:
    """Removes the value at `place`, and each container around it that is then empty, short of the root."""
    plain = without_comments(text)
    parent = _root(plain)
    for key in place[:-1]:
        parent = _children(plain, parent)[key]
    start, _, end = _children(plain, parent)[place[-1]]
    if not text[parent.value_start + 1 : start].strip() and not text[end : parent.end - 1].strip():
        return (
            without(text, place[:-1])
            if len(place) > 1
            else text[: parent.value_start + 1] + text[parent.end - 1 :]
        )
    previous, following = len(plain[:start].rstrip()) - 1, len(plain) - len(plain[end:].lstrip())
    before, after = text[:start], text[end:]
    if plain[following] == ",":
        after = text[end:following] + text[following + 1 :]
    elif plain[previous] == ",":
        before = text[:previous] + text[previous + 1 : start]
    # The line end before it may close a comment, so that goes only if another follows.
    return (before.rstrip() if after.startswith(("\r", "\n")) else before.rstrip(" \t")) + after


def _root(plain: str) -> _Span:
    start = len(plain) - len(plain.lstrip())
    return _Span(start, start, len(plain.rstrip()))


def _children(plain: str, container: _Span) -> dict[str | int, _Span]:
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


def _appended(text: str, plain: str, container: _Span, label: str, value: object) -> str:
    closing = container.end - 1
    last, tail = len(plain[:closing].rstrip()), len(text[:closing].rstrip())
    comma = "," if last > container.value_start + 1 else ""
    if comma and "\n" not in text[container.value_start : closing]:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = indented[1] if (indented := re.search(r'(?m)^([ \t]+)"', plain)) else "  "
        line = text[text.rfind("\n", 0, container.value_start) + 1 :]
        margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
        added = f"\n{label}{json.dumps(value, indent=step, ensure_ascii=False)}".replace("\n", margin + step)
        added += "" if "\n" in text[tail:closing] else margin
    return text[:last] + comma + text[last:tail] + added + text[tail:]
