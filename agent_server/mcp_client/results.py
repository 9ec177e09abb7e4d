"""An MCP tool's result as the model is given it."""

import base64
from collections.abc import Iterator
from typing import Any

import anyio.to_thread
import msgspec

from agent_server.mcp_client.client import CallResult
from eco.tee import OutputStore, full_output_hint
from eco.text import MAX_SHOWN_CHARACTERS, both_ends, counted
from tools.images import Image, as_image
from tools.result import ToolResult

MAX_IMAGES = 20


async def tool_result(result: CallResult, store: OutputStore) -> ToolResult:
    parts = list(_parts(result))
    images = [part for part in parts if isinstance(part, Image)]
    texts = [part for part in parts if isinstance(part, str) and part.strip()]
    if len(images) > MAX_IMAGES:
        texts.append(f"[{counted(len(images) - MAX_IMAGES, 'more image')} not shown]")
    text = "\n".join(texts) or (f"[{counted(len(images), 'image')}]" if images else "(no output)")
    if len(text) > MAX_SHOWN_CHARACTERS:
        text = await anyio.to_thread.run_sync(_shortened, text, store)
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
            return _image(data) or "[an image not shown: too large, or not PNG, JPEG, GIF or WebP]"
        case {"type": "resource", "resource": {"uri": uri, "text": str(text)}}:
            return f"[resource {uri}]\n{text}"
        case {"type": "resource", "resource": {"uri": uri, "blob": str(data)}}:
            return _image(data) or f"[binary resource {uri} not shown]"
        case {"type": "resource_link", "uri": uri}:
            return f"[resource {uri}] {block.get('description') or block.get('name') or ''}".rstrip()
        case {"type": "audio"}:
            return "[audio not shown]"
    return msgspec.json.encode(block).decode()


def _image(data: str) -> Image | None:
    try:
        return as_image(base64.b64decode(data))
    except ValueError:
        return None


def _shortened(text: str, store: OutputStore) -> str:
    slot = store.reserve([text.encode()])
    try:
        slot.save()
        hint = full_output_hint(slot.path)
    except OSError as error:
        hint = f"[the whole could not be saved: {error}]"
    mark = f"[... the middle of {len(text):,} characters is left out ...]"
    return f"{both_ends(text, mark, MAX_SHOWN_CHARACTERS - len(hint) - 1)}\n{hint}"
