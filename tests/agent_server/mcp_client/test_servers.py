"""Against servers that are odd, slow or broken."""

import json

import anyio
import pytest

from agent_server.mcp_client import client, servers
from agent_server.mcp_client.connection import Connection, ServerFault
from agent_server.mcp_settings import McpServerConfig
from protocol.jsonrpc import Request
from tools.base import ToolError
from tools.process import terminate

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("revision", client.HANDSHAKE_REVISIONS)
async def test_each_handshake_revision_connects(host, revision):
    async with host.running(s=host.script(f"revision = {revision!r}", env={"GREETING": "$HOME; hi"})):
        assert (await host.run("os.environ['GREETING']")).text == "$HOME; hi"


async def test_pages_are_joined_in_a_stable_order(host):
    paged = host.script("pages = [[{'name': 'z'}], [], [{'name': 'a.b'}, {'name': 'z'}]]")
    async with host.running(s=paged, other=host.script()) as running:
        assert [tool.name for tool in running.tools] == ["mcp__s__a_b", "mcp__s__z", "mcp__other__run"]
        assert (await host.call("mcp__s__a_b", code="params['name']")).text == "a.b"


async def test_a_server_without_tools_is_connected(host):
    start = "handlers = {'initialize': lambda _: {'protocolVersion': revision, 'capabilities': {}}}"
    async with host.running(s=host.script(start)) as running:
        assert (running.status[0]["status"], running.tools, host.notices) == ("connected", [], [])


async def test_a_ping_is_answered_and_other_requests_are_refused(host):
    async with host.running(s=host.script()):
        assert json.loads((await host.run("ask('ping')")).text) == {"jsonrpc": "2.0", "id": 0, "result": {}}
        assert json.loads((await host.run("ask('roots/list')")).text)["error"]["code"] == -32601


async def test_a_failed_second_listing_keeps_the_tools(host):
    async with host.running(s=host.script()):
        await host.run("handlers.pop('tools/list'), send(method='notifications/tools/list_changed')")
        await host.until(lambda: host.notices)
        assert "keeps its earlier tools" in host.notices[0]
        assert (await host.run("1")).text == "1"


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("sys.exit('TOKEN is not set')", "exited with code 1. Its last output:\nTOKEN is not set"),
        ("print('usage: s'); sys.exit()", "exited with code 0. Its last output:\nusage: s"),
        ("os.close(1); time.sleep(99)", "closed its input or output"),
        ("revision = '1999-01-01'", 'speaks MCP revision "1999-01-01"'),
        ("handlers = {}", "answered initialize with error -32601"),
        ("pages = [[{'name': 1}]]", "invalid answer to tools/list: Expected `str`"),
        (
            "handlers['tools/list'] = lambda _: {'tools': [], 'nextCursor': 'again'}",
            f"over {client.MAX_PAGES} pages",
        ),
    ],
)
async def test_a_server_that_cannot_start_leaves_the_others(host, start, cause):
    async with host.running(bad=host.script(start), s=host.script()) as running:
        assert running.status[0] == {"name": "bad", "status": "failed", "error": host.notices[0]}
        assert (await host.run("1")).text == "1"
    (notice,) = host.notices
    assert notice.startswith('MCP server "bad" ')
    assert cause in notice


@pytest.mark.parametrize(
    ("command", "cause"), [("no-such-server", "'no-such-server'"), ("a\0b", "null byte")]
)
async def test_a_missing_program_is_named(host, command, cause):
    async with host.running(s=McpServerConfig(command=command)) as running:
        assert "could not be started" in running.status[0]["error"]
        assert cause in running.status[0]["error"]


async def test_a_slow_server_is_waited_for_once_and_joins_later(host, monkeypatch):
    monkeypatch.setattr(servers, "START_WAIT_SECONDS", 0.01)
    async with host.running(s=host.script("wait_for('go')")) as running:
        monkeypatch.setattr(servers, "START_WAIT_SECONDS", 999)
        await running.ready()
        assert (running.status, running.tools) == ([{"name": "s", "status": "pending"}], [])
        (host.folder / "go").touch()
        await host.until(lambda: running.tools)
        assert (await host.run("1")).text == "1"
    assert host.notices == ['MCP server "s" is still starting. Its tools will join later.']


async def test_a_silent_server_is_given_up(host, monkeypatch):
    monkeypatch.setattr(client, "SETUP_SECONDS", 0.05)
    async with host.running(s=McpServerConfig(command="sleep", args=("99",))):
        assert host.notices == ['MCP server "s" did not answer initialize within 0.05 s']


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os.write(2, b'oh\\0\\xff'), os._exit(3)", "exited with code 3. Its last output:\noh\ufffd\ufffd"),
        ("os.kill(os.getpid(), 9)", "was killed by signal 9"),
        ("os.system('sleep 99 &'), os._exit(4)", "exited with code 4"),
    ],
)
async def test_death_in_a_call_fails_it_and_later_ones(host, code, cause):
    async with host.running(s=host.script()) as running:
        for attempt in (code, "1"):
            with pytest.raises(ToolError) as failure:
                await host.run(attempt)
            assert str(failure.value) == f'MCP server "s" {cause}'
        assert running.status[0]["status"] == "failed"
        assert not terminate.members({int((host.folder / "pid").read_text())})
    assert host.notices == [f'MCP server "s" {cause}']


async def test_an_answer_just_before_death_arrives(host):
    code = "send(id=request['id'], result={'structuredContent': 'x' * 20000}), os._exit(0)"
    async with host.running(s=host.script()):
        assert len((await host.run(code)).text) == 20002


async def test_calls_to_a_server_that_stops_reading_time_out(host):
    async with host.running(s=host.script(timeout=0.05)):
        for code in ("wait_for('never')", "#" * 2_000_000, "1"):
            with pytest.raises(ToolError, match=r'"s" did not answer tools/call within 0\.05 s'):
                await host.run(code)
    assert len(host.notices) == 1


async def test_messages_do_not_pile_up_for_a_server_that_never_reads():
    connection = Connection()
    for number in range(2000):
        connection.receive(Request(number, "ping", {}))
    with pytest.raises(ServerFault, match="is not reading its input"):
        await connection.request("tools/list", {}, 1)
    connection.close("was stopped")


async def test_a_late_answer_is_not_taken_for_the_next(host):
    async with host.running(s=host.script()):
        with anyio.move_on_after(0.05):
            await host.run("wait_for('go')")
        (host.folder / "go").touch()
        assert (await host.run("'second'")).text == "second"


@pytest.mark.parametrize(
    "noise",
    [
        r"write(b'Listening\n\xff\0\n{ a: 1 }\n[1]\n')",
        "print(json.dumps({'level': 'debug', 'got': request}), flush=True)",
        r"write(b'x' * (33 << 20) + b'\n')",
        "sys.stderr.write('x' * (20 << 20))",
        "send(id=None, error={'code': 1, 'message': ''}), send(id=99, result={})",
        "send(method='m', params=[])",
        "[send(method='notifications/message') for n in range(20000)]",
    ],
)
async def test_noise_does_not_disturb_a_call(host, noise):
    async with host.running(s=host.script()):
        assert (await host.run(f"[{noise}, 'fine'][-1]")).text == "fine"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("'x' * (33 << 20)", "sent a message of over 32 MiB"),
        ("{'structuredContent': float('nan')}", "sent a message that cannot be read"),
        ("{'content': 5}", "sent an invalid answer to tools/call"),
        ("{'resultType': 'input_required'}", 'answered with a result of type "input_required"'),
        (
            "send(id=request['id'], error={'code': 7, 'message': 'no'})",
            "answered tools/call with error 7: no",
        ),
    ],
)
async def test_a_bad_answer_fails_only_its_call(host, code, cause):
    async with host.running(s=host.script()):
        with pytest.raises(ToolError, match=f'^MCP server "s" {cause}'):
            await host.run(code)
        assert (await host.run("1")).text == "1"


async def test_nul_and_bad_utf8_never_reach_the_result(host):
    line = (
        rb'{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"a\u0000\ud800'
        + b'\xff"}]}}\n'
    )
    async with host.running(s=host.script()):
        result = await host.run(f"write({line!r} % request['id'])")
    assert result.text == result.output["content"][0]["text"] == "a\ufffd\ufffd\ufffd"


async def test_a_server_may_leave_by_itself_and_a_stubborn_one_is_ended(host):
    async with host.running(s=host.script()):
        await host.run("os.system('trap \"\" TERM; sleep 99 &')")
    assert (host.folder / "left").exists()
    assert not terminate.members({int((host.folder / "pid").read_text())})
    assert host.notices == []
    with pytest.raises(ToolError, match="was stopped"):
        await host.run("1")


async def test_a_frontend_that_cannot_be_asked(host):
    async def ask(server, message):
        raise ToolError("its input is closed")

    async with host.running(ask, app=McpServerConfig(type="sdk")):
        assert host.notices == ['MCP server "app" could not be reached: its input is closed']


async def test_a_batch_on_stdio_is_read_and_a_bracketed_log_line_is_not(host):
    batching = (
        "send = lambda **m: write(b'[INFO] x\\n' + json.dumps([{'jsonrpc': '2.0', **m}]).encode() + b'\\n')"
    )
    async with host.running(s=host.script(batching)):
        assert (await host.run("1 + 1")).text == "2"
