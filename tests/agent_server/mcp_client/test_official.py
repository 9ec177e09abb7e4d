"""Against servers made with the `mcp` package and the Claude Agent SDK."""

import anyio
import pytest

from agent_server.mcp_settings import McpServerConfig
from tools.base import ToolError, Unknown

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("era", ["handshake", "stateless"])
async def test_a_stdio_server(host, era):
    async with host.running(s=host.script(era, "official_server.py")) as servers:
        assert servers.status == [{"name": "s", "status": "connected"}]
        add = host.tools["mcp__s__add"]
        assert (add.description, add.schema["required"]) == ("Adds two numbers.", ["a", "b"])
        assert add.access({}, host.context) == Unknown()
        assert [tool.name for tool in servers.tools if tool.parallel] == ["mcp__s__add"]

        result = await host.call("mcp__s__add", a=2, b=3)
        assert (result.text, result.is_error, result.output["structuredContent"]) == (
            "5",
            False,
            {"result": 5},
        )
        assert (await host.call("mcp__s__picture")).images[0].media_type == "image/gif"
        failure = await host.call("mcp__s__fail")
        assert failure.is_error
        assert "no such ticket" in failure.text

        async with anyio.create_task_group() as calls:
            calls.start_soon(host.call, "mcp__s__wait")
            await host.until((host.folder / "waiting").exists)
            assert (await host.call("mcp__s__add", a=1, b=1)).text == "2"
            calls.cancel_scope.cancel()
        await host.until((host.folder / "cancelled").exists)

        await host.call("mcp__s__grow")
        while "mcp__s__grown" not in host.tools:
            await servers.ready()
            await anyio.sleep(0.01)
        assert (await host.call("mcp__s__grown")).text == "new"
    assert host.notices == []


async def test_an_sdk_server(host):
    from claude_agent_sdk import create_sdk_mcp_server, tool
    from claude_agent_sdk._internal.sdk_mcp_bridge import SdkMcpBridge

    waiting, cancelled = anyio.Event(), anyio.Event()

    @tool("greet", "Greets.", {"name": str})
    async def greet(arguments):
        return {"content": [{"type": "text", "text": f"Hello, {arguments['name']}"}]}

    @tool("wait", "Waits.", {})
    async def wait(arguments):
        try:
            waiting.set()
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    bridges = {"app": SdkMcpBridge("app", create_sdk_mcp_server("own-name", tools=[greet, wait])["instance"])}

    async def ask(server, message):
        return await bridges[server].handle(message) or {"jsonrpc": "2.0", "result": {}}

    async with host.running(ask, app=McpServerConfig(type="sdk", name="own-name")):
        async with anyio.create_task_group() as calls:
            calls.start_soon(host.call, "mcp__app__wait")
            await waiting.wait()
            calls.cancel_scope.cancel()
        await cancelled.wait()
        assert (await host.call("mcp__app__greet", name="you")).text == "Hello, you"
        with pytest.raises(ToolError, match='"app" cannot be sent a call of over 1,000,000 bytes'):
            await host.call("mcp__app__greet", name="x" * 1_000_000)
    await bridges["app"].aclose()
