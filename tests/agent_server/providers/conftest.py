from contextlib import AsyncExitStack

import pytest

from agent_server.providers import transport
from agent_server.providers.base import ModelRequest
from agent_server.providers.endpoint import resolve_endpoint
from e2e.scripted_model import ScriptedModel
from protocol.messages import Message, Text
from protocol.stream import Retrying


class Client:
    """A real provider talking to a scripted model."""

    def __init__(self, model, api, environ):
        self.model = model
        self.provider = transport.HttpProvider(resolve_endpoint(api, None, environ))
        self.events = []

    @property
    def retries(self):
        return [event for event in self.events if isinstance(event, Retrying)]

    async def ask(self, *messages, model="claude-test", system="Be brief.", **options):
        request = ModelRequest(model, system, messages or [Message("user", (Text("hello"),))], **options)
        return await self.provider.complete(request, self._record)

    async def _record(self, event):
        self.events.append(event)


@pytest.fixture(params=list(transport.APIS))
def api(request):
    return request.param


@pytest.fixture
def vendor(api):
    """As its variables spell it."""
    return "ANTHROPIC" if api == "anthropic" else "OPENAI"


@pytest.fixture
async def serve(api, monkeypatch):
    monkeypatch.setattr(transport, "_FIRST_DELAY_SECONDS", 0.01)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with AsyncExitStack() as stack:

        def start(*script, **environ):
            model = stack.enter_context(ScriptedModel(script))
            client = Client(model, api, model.env(api) | environ)
            stack.push_async_callback(client.provider.aclose)
            return client

        yield start
