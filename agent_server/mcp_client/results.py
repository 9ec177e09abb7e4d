"""An MCP tool's result as the model is given it."""

import base64
from collections.abc import Iterator
from typing import Any

import msgspec

from agent_server.mcp_client.client import CallResult
from eco.text import counted
from tools.images import Image, ImageRefused, load_image
from tools.result import ToolResult

MAX_IMAGES = 20  # In one result. A judgement.


def tool_result(result: CallResult) -> ToolResult:
    """Turn a server's answer into text and images. It may decode images, so call it in a worker thread."""
    parts = list(_parts(result))
    images = [part for part in parts if isinstance(part, Image)]
    texts = [part for part in parts if isinstance(part, str) and part.strip()]
    if len(images) > MAX_IMAGES:
        texts.append(f"[{counted(len(images) - MAX_IMAGES, 'more image')} not shown]")
    if texts:
        text = "\n".join(texts)
    elif images:
        text = f"[{counted(len(images), 'image')}]"
    else:
        text = "(no output)"
    return ToolResult(text, bool(result.is_error), msgspec.to_builtins(result), tuple(images[:MAX_IMAGES]))


def _parts(result: CallResult) -> Iterator[str | Image]:
    has_text = False
    for block in result.content or ():
        match block:
            case {"type": "text", "text": str(text)}:
                has_text |= bool(text.strip())
        yield _part(block)
    # A server's text is meant to say the same as its structured content.
    if result.structured_content is not None and not has_text:
        yield msgspec.json.encode(result.structured_content).decode()


def _part(block: Any) -> str | Image:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "image", "data": str(data)}:
            return _image(data, "image")
        case {"type": "resource", "resource": {"uri": uri, "text": str(text)}}:
            return f"[resource {uri}]\n{text}"
        case {"type": "resource", "resource": {"uri": uri, "blob": str(data)}}:
            return _image(data, f"binary resource {uri}")
        case {"type": "resource_link", "uri": uri}:
            return f"[resource {uri}] {block.get('description') or block.get('name') or ''}".rstrip()
        case {"type": "audio"}:
            return "[audio not shown]"
    return msgspec.json.encode(block).decode()


def _image(data: str, label: str) -> Image | str:
    try:
        return load_image(base64.b64decode(data))[0]
    except ValueError:
        return f"[{label} not shown: it is not base64]"
    except ImageRefused as reason:
        return f"[{label} not shown: {reason}]"
