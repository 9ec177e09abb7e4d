import base64
import io
import random

import PIL.Image
import pytest

from tests.tools.workspace import Workspace
from tools import images
from tools.base import ToolError
from tools.files import READ

FORMATS = ["PNG", "JPEG", "GIF", "WEBP"]


def noise(side):
    return PIL.Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def read(folder, data):
    space = Workspace(folder)
    space.put("picture", data)
    return space.call(READ, file_path="picture")


@pytest.mark.parametrize("kind", FORMATS)
def test_an_ordinary_image_is_sent_as_it_is(tmp_path, kind):
    data = saved(noise(40), kind)
    result = read(tmp_path, data)
    assert result.text == "[image, 40x40]"
    assert result.images == (images.Image(f"image/{kind.lower()}", base64.b64encode(data).decode()),)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("kept", [14, 100, -100])
def test_a_truncated_image_is_refused(tmp_path, kind, kept):
    data = saved(noise(40), kind)[:kept]
    assert images.as_image(data) is None
    with pytest.raises(ToolError, match="truncated or damaged"):
        read(tmp_path, data)


def test_a_wide_image_is_scaled_down(tmp_path):
    result = read(tmp_path, saved(PIL.Image.new("P", (9000, 90)), "PNG"))
    assert result.text == "[image, 9000x90, shown at 2000x20]"
    assert PIL.Image.open(io.BytesIO(base64.b64decode(result.images[0].base64))).size == (2000, 20)


def test_a_heavy_image_becomes_a_jpeg_that_fits(tmp_path):
    (image,) = read(tmp_path, saved(noise(1200), "PNG", compress_level=0)).images
    assert image.media_type == "image/jpeg"
    assert len(image.base64) <= 5 << 20


def test_an_animation_gives_its_first_frame(tmp_path):
    data = saved(noise(8), "GIF", save_all=True, append_images=[PIL.Image.new("RGB", (8, 8))])
    result = read(tmp_path, data)
    assert (result.text, result.images[0].media_type) == (
        "[image, 8x8, first frame, shown at 8x8]",
        "image/png",
    )


def test_too_many_pixels_are_refused(tmp_path):
    with pytest.raises(ToolError, match="over 64,000,000 pixels"):
        read(tmp_path, saved(PIL.Image.new("1", (8001, 8000)), "PNG"))


def test_too_many_bytes_are_refused(tmp_path):
    with pytest.raises(ToolError, match="over 32 MiB"):
        read(tmp_path, saved(noise(4), "PNG") + bytes(32 << 20))
