import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest

from agent_server.mcp_client import servers
from agent_server.mcp_settings import McpServerConfig
from eco.engine import Engine
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore
from tools.context import ToolContext
from tools.process.reaper import Reaper


class Host:
    """What a session is to its MCP servers."""

    def __init__(self, folder):
        self.folder = folder
        self.notices = []
        store = OutputStore(folder / "saved", short_paths=True)
        self.context = ToolContext(folder, Engine(EcoState(EcoSettings()), store, pytest.fail))

    def script(self, argument="", file="scripted_server.py", **options):
        path = str(Path(__file__).with_name(file))
        return McpServerConfig(command=sys.executable, args=(path, argument), **options)

    @asynccontextmanager
    async def running(self, ask_frontend=None, **configs):
        reaper = Reaper()
        self.servers = servers.McpServers(
            configs,
            cwd=self.folder,
            environment={"HOME": str(self.folder), "PATH": "/usr/bin:/bin"},
            reaper=reaper,
            ask_frontend=ask_frontend,
            notify=self.notify,
        )
        try:
            with anyio.fail_after(90):
                async with anyio.create_task_group() as tasks:
                    self.servers.start(tasks)
                    await self.servers.ready()
                    yield self.servers
                    tasks.cancel_scope.cancel()
        finally:
            reaper.close()

    async def notify(self, text):
        self.notices.append(text)

    @property
    def tools(self):
        return {tool.name: tool for tool in self.servers.tools}

    async def call(self, name, /, **arguments):
        tool = self.tools[name]
        return await tool.run(tool.parse(arguments), self.context)

    async def run(self, code):
        return await self.call("mcp__s__run", code=code)

    async def until(self, condition):
        while not condition():
            await anyio.sleep(0.01)


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(servers, "START_WAIT_SECONDS", 60)  # A busy machine must not make a server late.
    return Host(tmp_path)
