"""Streamable HTTP, against the official package's server and against one that misbehaves."""

import json
import threading
from contextlib import AsyncExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import httpx2
import pytest

from agent_server.mcp_settings import McpServerConfig
from tests.agent_server.mcp_client.http_server import official_http_server
from tools.base import ToolError

pytestmark = pytest.mark.anyio
TOKEN = {"Authorization": "Bearer opensesame"}


def requests_to(host):
    return list(map(json.loads, (host.folder / "requests").read_text().splitlines()))


@pytest.mark.parametrize("options", ["", "json", "stateless"])
async def test_the_official_server(host, options):
    with official_http_server(host.folder, options) as url:
        async with host.running(s=McpServerConfig(url=url, headers=TOKEN)) as servers:
            assert servers.status == [{"name": "s", "status": "connected"}]
            assert (await host.call("mcp__s__add", a=2, b=3)).text == "5"
            assert (await host.call("mcp__s__fail")).is_error
            assert (await host.call("mcp__s__region", name=" Zürich\n")).text == " Zürich\n"

            async with anyio.create_task_group() as calls:
                calls.start_soon(host.call, "mcp__s__wait")
                await host.until((host.folder / "waiting").exists)
                calls.cancel_scope.cancel()
            await host.until((host.folder / "cancelled").exists)

            await host.call("mcp__s__grow")
            while "mcp__s__grown" not in host.tools:
                await servers.ready()
                await anyio.sleep(0.01)
    assert host.notices == []
    _, *later = requests_to(host)
    assert all("mcp-protocol-version" in request for request in later)
    assert (later[-1]["method"] == "DELETE") is (options != "stateless")


async def test_a_broken_stream_is_resumed_and_a_forgotten_session_renewed(host):
    with official_http_server(host.folder, "resumable") as url:
        async with host.running(s=McpServerConfig(url=f"{url}/", headers=TOKEN)):
            assert (await host.call("mcp__s__hang_up")).text == "resumed"
            assert any("last-event-id" in request for request in requests_to(host))
            session = requests_to(host)[-1]["mcp-session-id"]
            httpx2.delete(
                url, headers=TOKEN | {"mcp-session-id": session}, trust_env=False
            ).raise_for_status()
            assert (await host.call("mcp__s__add", a=1, b=1)).text == "2"
            assert requests_to(host)[-1]["mcp-session-id"] != session


@contextmanager
def serving(answer):
    """`answer` takes a request and gives the status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/?key=hunter2"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {}, '{"error": "invalid_token"}'), "error 401: HTTP Unauthorized; check its `headers`"),
        ((404, {}, "<html>"), "error 404: HTTP Not Found; check its `url`"),
        ((200, {}, "<html>"), "sent a message that cannot be read"),
        ((200, {"content-type": "text/event-stream"}, ": nothing\n\n"), "ended its reply without an answer"),
    ],
)
async def test_a_failure_names_its_cause_and_no_secret(host, answer, cause):
    with serving(lambda request: answer) as url:
        async with host.running(s=McpServerConfig(url=url, headers={"X-Key": "hunter2"})) as servers:
            assert cause in servers.status[0]["error"]
    assert "hunter2" not in str(host.notices)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"url": "example.test/mcp"}, "not of the form"),
        ({"url": "http://127.0.0.1/${UNSET}"}, "needs the variable UNSET"),
        (
            {"url": "http://127.0.0.1/", "headers": {"X-Key": "a\r\nX-More: b"}},
            "no header can hold in 'X-Key'",
        ),
    ],
)
async def test_a_bad_config_fails_its_server_only(host, config, cause):
    async with host.running(bad=McpServerConfig(**config), s=host.script()) as servers:
        assert cause in servers.status[0]["error"]
        assert (await host.run("1")).text == "1"


async def test_headers_do_not_follow_a_redirect_to_another_origin(host):
    arrived = []
    with serving(arrived.append) as other, serving(lambda request: (307, {"location": other}, "")) as url:
        async with host.running(s=McpServerConfig(url=url, headers=TOKEN)) as servers:
            assert "error 307" in servers.status[0]["error"]
    assert arrived == []


async def test_batches_an_empty_cursor_and_a_server_that_goes_away(host):
    def answer(request):
        if "id" not in request:
            return 202, {}, ""
        page = {"tools": [{"name": "second" if "cursor" in request["params"] else "first"}], "nextCursor": ""}
        result = page if request["method"] == "tools/list" else {"protocolVersion": "2025-03-26"}
        batch = [{"method": "notifications/message"}, {"id": request["id"], "result": result}]
        return 200, {}, json.dumps([{"jsonrpc": "2.0"} | message for message in batch])

    async with AsyncExitStack() as held:
        with serving(answer) as url:
            await held.enter_async_context(host.running(s=McpServerConfig(url=url)))
        assert list(host.tools) == ["mcp__s__first", "mcp__s__second"]
        with pytest.raises(ToolError, match="could not be reached"):
            await host.call("mcp__s__first")


class Restartable:
    """A server with one tool, which answers everything but a handshake with 400 after a restart."""

    def __init__(self, complaint="", status=400):
        self.status = status
        self.complaint = complaint
        self.knows_session = False
        self.handshakes = 0
        self.calls = []

    def __call__(self, request):
        if request["method"] == "initialize":
            self.knows_session = True
            self.handshakes += 1
        if not self.knows_session:
            return self.status, {}, self.complaint
        if request["method"] == "tools/call":
            self.calls.append(request["params"]["arguments"])
            if self.calls[-1].get("fails"):
                return 400, {}, "No valid session of the database"
        result = {"protocolVersion": "2025-11-25", "tools": [{"name": "count"}], "content": []}
        answer = {"jsonrpc": "2.0", "id": request.get("id"), "result": result}
        return 200, {"mcp-session-id": f"session-{self.handshakes}"}, json.dumps(answer)


@pytest.mark.parametrize(
    ("status", "complaint"),
    [(400, ""), (400, "Server not initialized"), (401, "Unauthorized: Session not found")],
)
async def test_a_forgotten_session_is_renewed_whatever_the_status(host, status, complaint):
    with serving(server := Restartable(complaint, status)) as url:
        async with host.running(s=McpServerConfig(url=url)):
            server.knows_session = False
            assert not (await host.call("mcp__s__count", step=1)).is_error
    assert (server.calls, server.handshakes) == ([{"step": 1}], 2)


async def test_a_call_that_ran_and_was_answered_with_400_is_not_sent_again(host):
    with serving(server := Restartable()) as url:
        async with host.running(s=McpServerConfig(url=url)):
            with pytest.raises(ToolError, match="400"):
                await host.call("mcp__s__count", fails=True)
    assert (server.calls, server.handshakes) == ([{"fails": True}], 1)
