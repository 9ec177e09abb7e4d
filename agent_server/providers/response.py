"""Reads one HTTP response into a Reply or a RequestFailure, holding a bounded amount of it."""

from collections.abc import Iterator
from contextlib import suppress

import anyio
import httpx2
import msgspec

from agent_server.providers.apis.base import Json, Translator
from agent_server.providers.base import Fault, ModelRequest, OnStream
from agent_server.providers.failures import (
    TRY_LATER,
    RequestFailure,
    check_stop_reason,
    malformed,
    oversized,
    refusal,
)
from agent_server.providers.reply import MAX_REPLY_BYTES, ReplyBuilder, read_json
from protocol.framing import FrameError
from protocol.messages import ProviderData, Reply
from protocol.stream import MessageDelta, StreamEvent

# These are judgements. Chat completions spend some 300 bytes on each token.
MAX_STREAM_CHARACTERS = 64 << 20
_MAX_ERROR_CHARACTERS = 64 << 10
_DRAIN_SECONDS = 0.5
_ERROR_EVENTS = ("error", "response.failed")


async def read_reply(
    response: httpx2.Response, request: ModelRequest, translator: Translator, origin: str, on_stream: OnStream
) -> Reply:
    response.encoding = "utf-8-sig"
    content_type = response.headers.get("content-type", "").lower()
    if not (response.is_success and content_type.startswith("text/event-stream")):
        raise await _read_failure(response, request.model)
    builder = ReplyBuilder(request)
    characters = 0
    events = aiter(httpx2.EventSource(response, MAX_REPLY_BYTES))
    while not builder.done:
        sent = await anext(events, None)
        characters += len(sent.data) if sent else 0
        if characters > MAX_STREAM_CHARACTERS:
            raise oversized(f"{MAX_STREAM_CHARACTERS >> 20} MiB of events")
        for event in _translate(sent, translator, builder, request.model):
            if isinstance(event, MessageDelta):
                check_stop_reason(str(event.delta.get("stop_reason")))
            await on_stream(event)
    # Only a response that was read to its end leaves a connection that can be used again.
    with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.HTTPError):
        async for _ in events:
            pass
    return builder.reply(ProviderData(origin, translator.provider_data()))


def _translate(
    sent: httpx2.ServerSentEvent | None, translator: Translator, builder: ReplyBuilder, model: str
) -> Iterator[StreamEvent]:
    """Yield the stream events for one event of the server's, or for None, the end of the response."""
    try:
        if sent is None or sent.data.strip() == "[DONE]":
            yield from map(builder.add, translator.finish(said_done=sent is not None))
            if not builder.done:
                raise RequestFailure(Fault.SERVER, "The model's stream ended early", TRY_LATER, retry=True)
        elif sent.data.strip():
            event = msgspec.convert(read_json(sent.data), Json)
            if sent.event == "error" or event.get("error") or event.get("type") in _ERROR_EVENTS:
                raise refusal(None, event, model)
            yield from map(builder.add, translator.feed(event))
    except (FrameError, msgspec.ValidationError) as error:
        raise malformed(error) from None


async def _read_failure(response: httpx2.Response, model: str) -> RequestFailure:
    text = ""
    # The status says enough if the body breaks off.
    with suppress(httpx2.HTTPError):
        async for piece in response.aiter_text():
            text += piece
            if len(text) > _MAX_ERROR_CHARACTERS:
                break
    try:
        body = read_json(text)
    except FrameError:
        body = text
    failure = refusal(response.status_code, body, model, response.headers)
    failure.retry = failure.retry and response.headers.get("x-should-retry") != "false"
    return failure
