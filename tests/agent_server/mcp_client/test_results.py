import base64
import io

import PIL.Image
import pytest

from agent_server.mcp_client.client import CallResult
from agent_server.mcp_client.results import MAX_IMAGES, tool_result
from eco.text import MAX_SHOWN_CHARACTERS


def text(value):
    return {"type": "text", "text": value}


@pytest.mark.parametrize(
    ("content", "structured", "shown"),
    [
        ([], None, "(no output)"),
        ([text("a"), text(" "), text("b")], {"c": 1}, "a\nb"),
        ([text("")], {"c": 1}, '{"c":1}'),
        ([{"type": "resource", "resource": {"uri": "x:1", "text": "a"}}], None, "[resource x:1]\na"),
        (
            [{"type": "resource", "resource": {"uri": "x:1", "blob": "AA=="}}],
            None,
            "[binary resource x:1 not shown: it is not PNG, JPEG, GIF or WebP]",
        ),
        ([{"type": "resource_link", "uri": "x:1", "name": "one"}], None, "[resource x:1] one"),
        ([{"type": "audio", "data": "AA=="}], None, "[audio not shown]"),
        (
            [{"type": "image", "data": "é"}],
            None,
            "[image not shown: it is not base64]",
        ),
        ([{"type": "new"}, 5], None, '{"type":"new"}\n5'),
    ],
)
def test_each_kind_of_content(content, structured, shown):
    result = tool_result(CallResult(content, structured))
    assert (result.text, result.images) == (shown, ())


def test_images_go_by_their_bytes_and_are_capped():
    PIL.Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "GIF")
    gif = base64.b64encode(file.getvalue()).decode()
    result = tool_result(
        CallResult([{"type": "image", "data": gif, "mimeType": "image/png"}] * (MAX_IMAGES + 1))
    )
    assert [image.media_type for image in result.images] == ["image/gif"] * MAX_IMAGES
    assert result.text == "[1 more image not shown]"


@pytest.mark.anyio
async def test_a_long_result_keeps_both_ends_and_cites_the_whole(host):
    async with host.running(s=host.script()):
        result = await host.run("'\\n'.join(f'row {number}' for number in range(20_000))")
    assert len(result.text) <= MAX_SHOWN_CHARACTERS
    assert result.text.startswith("row 0\n")
    assert result.text.endswith("row 19999\n[full output: $ECO/1]")
    assert (host.folder / "saved/1").read_text().count("\n") == 19_999
