"""However a real stream is damaged, reading it gives a reply that can be sent back, or a failure."""

import json

import anyio
import httpx2
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.providers.base import ModelRequest
from agent_server.providers.failures import RequestFailure
from agent_server.providers.quirks import Quirks
from agent_server.providers.request import request_body
from agent_server.providers.response import read_reply
from agent_server.providers.transport import APIS
from e2e.scripted_model import Request, call, reply, say, sse, think
from e2e.scripted_model.events import events_for
from protocol.messages import Reply

ANSWER = reply(think("Hmm."), say("Looking."), call("Bash", command="ls"))
ODD_VALUES = st.sampled_from(
    [None, True, -1, 10**30, 1.5, "", "\0\ud800", "error", [], [[]], {}, {"error": 1}]
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


async def ignore(event):
    pass


@pytest.mark.parametrize(("name", "wire"), APIS.items())
@given(st.data())
def test_a_damaged_stream_never_crashes_the_reader(name, wire, data):
    body, ending = events_for(ANSWER, Request(name, {}, b"", {"model": "m"}))
    events = [*body, *ending]
    spots = list(places(events))
    for index in data.draw(st.lists(st.integers(0, len(spots) - 1), min_size=1, max_size=2)):
        holder, key = spots[index]
        holder[key] = data.draw(ODD_VALUES)
    stream = sse(*map(json.dumps, events))
    post = httpx2.Request("POST", "http://127.0.0.1")
    response = httpx2.Response(200, headers=stream.headers, content=stream.body, request=post)
    try:
        answer = anyio.run(read_reply, response, ModelRequest("m", "", ()), wire.translator(), "here", ignore)
    except RequestFailure:
        return
    encoded = msgspec.json.encode(answer)
    assert msgspec.json.decode(encoded, type=Reply) == answer
    assert b"\\u0000" not in encoded
    assert json.loads(request_body(wire, ModelRequest("m", "", [answer.message]), "here", Quirks()))
