"""Tool calls as an editor shows them. Each function gives the fields that a stage of the call changes."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

import msgspec

from protocol.describe import saving_of, subject_of
from protocol.jsonrpc import Json
from protocol.messages import Image, Text, ToolResult, ToolUse

ReadFile = Callable[[str], str | None]
"""The text at a path, or None if there is no file."""

_MOST_ADDED_CHARACTERS = 100_000
_KINDS = {
    "Bash": "execute",
    "BashOutput": "execute",
    "KillShell": "execute",
    "Read": "read",
    "Edit": "edit",
    "Write": "edit",
    "Glob": "search",
    "Grep": "search",
    "Task": "think",
}


def content_block(block: Text | Image) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image", "data": block.source.data, "mimeType": block.source.media_type}


def announced(call: ToolUse, cwd: str) -> Json:
    subject, path = subject_of(call), _path_of(call, cwd)
    title = subject if call.name == "Bash" else f"{call.name} {subject.removeprefix(f'{cwd}/')}"
    offset = call.input.get("offset")
    line = {"line": offset} if type(offset) is int and 0 < offset < 1 << 32 else {}
    return {
        "title": title.strip() or call.name,
        "kind": _KINDS.get(call.name, "other"),
        "status": "pending",
        "locations": [{"path": path} | line] if path.startswith("/") else [],
        "content": _intended_diff(call, cwd),
        "rawInput": call.input,
    }


def to_approve(call: ToolUse, cwd: str, reason: str, read_file: ReadFile) -> Json:
    shown = _intended_diff(call, cwd, read_file)
    if call.name not in _KINDS:  # An MCP tool's title does not say what it would do.
        shown = [_verbatim(msgspec.json.format(msgspec.json.encode(call.input)).decode())]
    return announced(call, cwd) | {"content": [*shown, _verbatim(reason)]}


def running(call: ToolUse, cwd: str, latest_output: str) -> Json:
    content = [_verbatim(latest_output)] if latest_output else _intended_diff(call, cwd)
    return {"status": "in_progress", "content": content}


def finished(call: ToolUse, cwd: str, result: ToolResult, output: Any) -> Json:
    fields: Json = {"status": "failed" if result.is_error else "completed"}
    if output is not None:
        fields["rawOutput"] = output if isinstance(output, dict) else {"output": output}
    if _KINDS.get(call.name) == "edit" and not result.is_error:
        # A transcript keeps no patch, so a replayed call shows what it asked for.
        return fields | (_patch(output) if output else {"content": _intended_diff(call, cwd)})
    blocks = () if isinstance(result.content, str) else result.content
    content = [_content(block) for block in blocks if isinstance(block, Image)]
    if result.text:
        content.append(_prose(result.text) if call.name == "Task" else _verbatim(result.text))
    if saving := saving_of(output):
        content.append(_prose(saving))
    return fields | {"content": content}


def _path_of(call: ToolUse, cwd: str) -> str:
    """Absolute, unless it starts with what only the tool can expand."""
    path = call.input.get("file_path") or call.input.get("path")
    if call.name not in _KINDS or not isinstance(path, str):
        return ""
    return path if path.startswith(("~", "$")) else posixpath.normpath(posixpath.join(cwd, path))


def _intended_diff(call: ToolUse, cwd: str, read_file: ReadFile = lambda path: None) -> list[Json]:
    path = _path_of(call, cwd)
    match call.name, call.input:
        case "Edit", {"old_string": str(old), "new_string": str(new)} if path:
            everywhere = [_prose("Every occurrence is replaced.")] if call.input.get("replace_all") else []
            return [_diff(path, *_in_place(read_file(path) or "", old, new, bool(everywhere))), *everywhere]
        case "Write", {"content": str(new)} if path:
            return [_diff(path, read_file(path), new)]
    return []


def _in_place(text: str, old: str, new: str, everywhere: bool) -> tuple[str, str]:
    """The whole file before and after, if that can be told. A few words alone are hard to judge."""
    count = text.count(old) if old else 0
    if (count == 1 or (count and everywhere)) and count * len(new) <= _MOST_ADDED_CHARACTERS:
        return text, text.replace(old, new)
    return old, new


def _patch(output: Json) -> Json:
    path, hunks = output["filePath"], output["structuredPatch"]
    created = output["type"] == "create"
    content = [_diff(path, None if created else _side(hunk, "-"), _side(hunk, "+")) for hunk in hunks]
    if output.get("patchTruncated"):
        content.append(_prose("The change is too large to show whole."))
    locations = [{"path": path, "line": hunk["newStart"]} for hunk in hunks]
    return {"content": content, "locations": locations or [{"path": path}]}


def _side(hunk: Json, mark: str) -> str:
    lines = hunk["lines"]
    return "".join(
        line[1:] + ("" if following.startswith("\\") else "\n")
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if line[0] in (" ", mark)
    )


def _diff(path: str, old: str | None, new: str) -> Json:
    return {"type": "diff", "path": path, "oldText": old, "newText": new}


def _content(block: Text | Image) -> Json:
    return {"type": "content", "content": content_block(block)}


def _prose(text: str) -> Json:
    return _content(Text(text))


def _verbatim(text: str) -> Json:
    """Editors render text as Markdown."""
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return _prose("\n".join((fence, text.removesuffix("\n"), fence)))
