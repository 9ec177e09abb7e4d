"""Tool calls as an editor shows them. Each function gives the fields that a stage of the call changes."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from protocol.describe import saving_of
from protocol.jsonrpc import Json
from protocol.messages import Image, Text, ToolResult, ToolUse


class DescribedCall(Struct, frozen=True):
    """A call, with what only its tool knows about it."""

    use: ToolUse
    kind: str
    """One of ACP's tool kinds."""
    title: str


Preview = Callable[[ToolUse, str], tuple[str | None, str] | None]
"""The whole text at a path before and after a call, if that can be told."""


def content_block(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image", "data": block.source.data, "mimeType": block.source.media_type}


def announced(call: DescribedCall, cwd: str) -> Json:
    path, offset = _path_of(call, cwd), call.use.input.get("offset")
    is_line = call.kind == "read" and type(offset) is int and 0 < offset < 1 << 32
    line = {"line": offset} if is_line else {}
    return {
        "title": call.title,
        "kind": call.kind,
        "status": "pending",
        "locations": [{"path": path} | line] if path.startswith("/") else [],
        "content": _intended_diff(call, cwd),
        "rawInput": call.use.input,
    }


def to_approve(call: DescribedCall, cwd: str, reason: str, preview: Preview) -> Json:
    shown = _intended_diff(call, cwd, preview)
    if call.kind == "other":  # An MCP tool's title does not say what it would do.
        shown = [_verbatim(msgspec.json.format(msgspec.json.encode(call.use.input)).decode())]
    return announced(call, cwd) | {"content": [*shown, _verbatim(reason)]}


def running(call: DescribedCall, cwd: str, latest_output: str) -> Json:
    content = [_verbatim(latest_output)] if latest_output else _intended_diff(call, cwd)
    return {"status": "in_progress", "content": content}


def finished(call: DescribedCall, cwd: str, result: ToolResult, output: Any) -> Json:
    fields: Json = {"status": "failed" if result.is_error else "completed"}
    if output is not None:
        fields["rawOutput"] = output if isinstance(output, dict) else {"output": output}
    if call.kind == "edit" and not result.is_error:
        # A transcript keeps no patch, so a replayed call shows what it asked for.
        return fields | (_patch(output) if output else {"content": _intended_diff(call, cwd)})
    blocks = () if isinstance(result.content, str) else result.content
    content = [_content(block) for block in blocks if isinstance(block, Image)]
    if result.text:
        content.append(_prose(result.text) if call.kind == "think" else _verbatim(result.text))
    if saving := saving_of(output):
        content.append(_prose(saving))
    return fields | {"content": content}


def _path_of(call: DescribedCall, cwd: str) -> str:
    """Returns the path that a call names: absolute, unless it starts with what only the tool can expand."""
    path = call.use.input.get("file_path") or call.use.input.get("path")
    if call.kind == "other" or not isinstance(path, str):
        return ""
    return path if path.startswith(("~", "$")) else posixpath.normpath(posixpath.join(cwd, path))


def _intended_diff(call: DescribedCall, cwd: str, preview: Preview = lambda use, path: None) -> list[Json]:
    """Returns an edit as a diff: of its whole file if possible, as a few words alone are hard to judge."""
    if call.kind != "edit" or not (path := _path_of(call, cwd)):
        return []
    everywhere = [_prose("Every occurrence is replaced.")] if call.use.input.get("replace_all") else []
    if whole := preview(call.use, path):
        return [_diff(path, *whole), *everywhere]
    match call.use.input:
        case {"old_string": str(old), "new_string": str(new)}:
            return [_diff(path, old, new), *everywhere]
        case {"content": str(new)}:
            return [_diff(path, None, new)]
    return []


def _patch(output: Json) -> Json:
    path, hunks = output["filePath"], output["structuredPatch"]
    created = output["type"] == "create"
    content = [_diff(path, None if created else _side(hunk, "-"), _side(hunk, "+")) for hunk in hunks]
    if output.get("patchTruncated"):
        content.append(_prose("The change is too large to show whole."))
    locations = [{"path": path, "line": hunk["newStart"]} for hunk in hunks]
    return {"content": content, "locations": locations or [{"path": path}]}


def _side(hunk: Json, mark: str) -> str:
    """Returns a hunk's text before the change, for the mark "-", or after it, for "+"."""
    lines, text = hunk["lines"], []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line[0] in (" ", mark):
            lacks_newline = following.startswith("\\")
            text.append(line[1:] if lacks_newline else f"{line[1:]}\n")
    return "".join(text)


def _diff(path: str, old: str | None, new: str) -> Json:
    return {"type": "diff", "path": path, "oldText": old, "newText": new}


def _content(block: Text | Image) -> Json:
    return {"type": "content", "content": content_block(block)}


def _prose(text: str) -> Json:
    return _content(Text(text))


def _verbatim(text: str) -> Json:
    """Returns the text in a code fence longer than any inside it, since editors render Markdown."""
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return _prose("\n".join((fence, text.removesuffix("\n"), fence)))
