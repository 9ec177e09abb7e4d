"""Images that a model API will accept. One that it refuses would fail every later request."""

import base64

from msgspec import Struct

# Base64 makes this 5 MiB, the most that the Messages API takes.
MAX_IMAGE_BYTES = (5 << 20) * 3 // 4


class Image(Struct, frozen=True):
    media_type: str
    base64: str


def media_type_of(data: bytes) -> str | None:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    return "image/webp" if data[:4] == b"RIFF" and data[8:12] == b"WEBP" else None


def as_image(data: bytes) -> Image | None:
    media_type = media_type_of(data)
    if not media_type or len(data) > MAX_IMAGE_BYTES:
        return None
    return Image(media_type, base64.b64encode(data).decode())
