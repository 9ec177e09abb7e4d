"""Plays real services' recorded streams through the three parsers. Set RECORDED_STREAMS to a folder of them.

Clones of vercel/ai and pydantic/pydantic-ai hold several hundred.
"""

import os
from pathlib import Path

import pytest

from agent_server.providers.base import ProviderError
from e2e.scripted_model import nonsense
from protocol.messages import Text

FOLDER = os.environ.get("RECORDED_STREAMS")
if not FOLDER:
    pytest.skip("set RECORDED_STREAMS to a folder of recorded streams", allow_module_level=True)

from tests.agent_server.providers.recordings import Content, expected_content, recordings_in  # noqa: E402

RECORDINGS = list(recordings_in(Path(FOLDER)))


def content_of(reply):
    return Content(
        "".join(block.text for block in reply.message.content if isinstance(block, Text)),
        [(use.name, use.input) for use in reply.message.tool_uses],
        reply.usage.context_tokens - reply.usage.output_tokens,
        reply.usage.output_tokens,
    )


def test_the_folder_holds_streams():
    assert RECORDINGS


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("api", "recording"), [pytest.param(each.api, each, id=f"{each.api}:{each.name}") for each in RECORDINGS]
)
async def test_a_recorded_stream_is_read_as_the_official_sdk_reads_it(serve, recording):
    expected = expected_content(recording)
    client = serve(nonsense(recording.body.encode()), AGENT_SERVER_MAX_RETRIES="0")
    if expected is None:
        with pytest.raises(ProviderError, match=r"error in the stream|malformed"):
            await client.ask()
        return
    reply = await client.ask()
    assert content_of(reply) == expected
    assert reply.stop_reason in (
        "end_turn",
        "tool_use",
        "max_tokens",
        "refusal",
        "pause_turn",
        "stop_sequence",
    )
    assert reply.unreadable_inputs == {}
