"""Images that a model API will accept. One that it refuses would fail every later request."""

import base64
import io
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

# Base64 makes this 5 MiB, the most that the Messages API takes.
MAX_IMAGE_BYTES = (5 << 20) * 3 // 4
# The Messages API takes no longer side once a conversation holds more than 20 images.
MAX_SIDE = 2000
# Past these, an image is refused instead of scaled down. Both are judgements.
MAX_SOURCE_BYTES = 32 << 20
MAX_SOURCE_PIXELS = 64_000_000


class Image(Struct, frozen=True):
    media_type: str
    base64: str


class ImageRefused(Exception):
    """The image cannot be used. The message gives the reason, as in "it is truncated or damaged"."""


def media_type_of(data: bytes) -> str | None:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return None


def as_image(data: bytes) -> Image | None:
    try:
        return load_image(data)[0]
    except ImageRefused:
        return None


def load_image(data: bytes) -> tuple[Image, str]:
    """Return the image, scaled down if need be, and a note such as "4000x3000, shown at 2000x1500".

    It decodes the image, so it may take a while. Raises ImageRefused.
    """
    media_type = media_type_of(data)
    if not media_type:
        raise ImageRefused("it is not PNG, JPEG, GIF or WebP")
    if len(data) > MAX_SOURCE_BYTES:
        raise ImageRefused(f"it is over {MAX_SOURCE_BYTES >> 20} MiB")
    try:
        picture, animated = _decode(data)
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise ImageRefused("it is truncated or damaged") from error
    about = f"{picture.width}x{picture.height}" + (", first frame" if animated else "")
    if animated or max(picture.size) > MAX_SIDE or len(data) > MAX_IMAGE_BYTES:
        media_type, data, (width, height) = _shrink(picture)
        about += f", shown at {width}x{height}"
    return Image(media_type, base64.b64encode(data).decode()), about


def _decode(data: bytes) -> tuple["Picture", bool]:
    """Return the first frame, and whether there are more."""
    # Most sessions see no image, and need not wait for Pillow at start-up.
    import PIL.Image

    too_many = ImageRefused(f"it has over {MAX_SOURCE_PIXELS:,} pixels")
    try:
        PIL.Image.open(io.BytesIO(data)).verify()
    except PIL.Image.DecompressionBombError as error:
        raise too_many from error
    picture = PIL.Image.open(io.BytesIO(data))
    if picture.width * picture.height > MAX_SOURCE_PIXELS:
        raise too_many
    animated = getattr(picture, "is_animated", False)
    picture.load()
    return picture, animated


def _shrink(picture: "Picture") -> tuple[str, bytes, tuple[int, int]]:
    """Encode the picture again within the limits, and return its media type, bytes and size.

    PNG keeps text sharp, so JPEG is only for what would not fit otherwise.
    """
    from PIL.ImageOps import exif_transpose

    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    exif_transpose(picture, in_place=True)
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=3)
    if png.tell() <= MAX_IMAGE_BYTES:
        return "image/png", png.getvalue(), picture.size
    jpeg = io.BytesIO()
    picture.convert("RGB").save(jpeg, "JPEG", quality=75)
    return "image/jpeg", jpeg.getvalue(), picture.size
