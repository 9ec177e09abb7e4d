"""What all sessions of one process share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path

import anyio

from agent_server.providers.base import Provider
from agent_server.providers.credentials import child_environment
from agent_server.providers.endpoint import Endpoint, connect, context_window
from agent_server.settings import Settings
from agent_server.storage.ledger import append_entry
from eco.state import EcoState
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper


class Runtime:
    def __init__(self, settings: Settings, settings_file: Path, endpoint: Endpoint) -> None:
        self.settings = settings
        self.settings_file = settings_file
        self.endpoint = endpoint
        self.eco = EcoState(settings.eco, append_entry)
        self.reaper = Reaper()
        self.limits = ProcessLimits()
        self.child_environment = child_environment()

    @cached_property
    def provider(self) -> Provider:
        return connect(self.endpoint)

    def context_window(self, model: str) -> int:
        return self.settings.model.context_window or context_window(self.endpoint.full_name(model))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self.reaper.close()
            if "provider" in vars(self):
                with anyio.move_on_after(1, shield=True):
                    await self.provider.aclose()
