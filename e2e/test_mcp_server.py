"""`agent-server mcp`, with the official client in each of its modes and with raw lines."""

import base64
import io
import json
import os
import re
import signal
from pathlib import Path

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters
from PIL import Image

from e2e.harness import PROGRAM, is_running, pid_in, wait_for
from e2e.projects import shop

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["auto", "legacy", "2026-07-28"])
def mode(request):
    return request.param


def connect(box, *arguments, mode="auto"):
    server = StdioServerParameters(command=PROGRAM, args=["mcp", *arguments], env=box.env, cwd=box.project)
    return Client(server, mode=mode)


async def text_of(client, tool, **arguments):
    (block,) = (await client.call_tool(tool, arguments)).content
    return block.text


def call(id, command, **options):
    params = {"name": "Bash", "arguments": {"command": command, **options}}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def answer(server, frame):
    server.send(frame)
    return server.until(lambda reply: reply.get("id") == frame["id"])["result"]["content"][0]["text"]


async def test_a_host_lists_the_tools_runs_tests_and_switches_eco(box, mode):
    shop(box)
    async with connect(box, mode=mode) as client:
        assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert list(hints) == ["Bash", "BashOutput", "KillShell", "eco"]
        assert [name for name in hints if hints[name].read_only_hint] == []
        assert (hints["Bash"].destructive_hint, hints["Bash"].open_world_hint) == (True, True)

        failed = await client.call_tool("Bash", {"command": "pytest -v"})
        shown = failed.content[0].text
        assert failed.is_error
        assert "assert 1000 == 1900" in shown
        assert "PASSED" not in shown
        assert shown.endswith("Exit code 1")
        path = re.search(r"\[full output: (/\S+)\]", shown)[1]
        assert await text_of(client, "Bash", command=f"cat {path}") == Path(path).read_text().strip()
        assert "1 read-back" in await text_of(client, "eco", arg="status")

        assert await text_of(client, "eco") == "eco is off."
        assert await text_of(client, "Bash", command="seq 1000") == "\n".join(map(str, range(1, 1001)))
        assert await text_of(client, "eco", arg="ON") == "eco is on."
        assert (await client.call_tool("eco", {"arg": "sideways"})).is_error
        assert "`command`" in await text_of(client, "Bash")
        assert await text_of(client, "Bash", command="true") == "(no output)"
        with pytest.raises(MCPError, match="No tool named 'Read'"):
            await client.call_tool("Read", {})


async def test_progress_is_reported_and_cancelling_ends_the_command(box, mode):
    reports = []

    async def on_progress(progress, total, message):
        reports.append((progress, message))
        box.write("seen", "")
        if len(reports) == 2:
            scope.cancel()

    command = "echo $$ > pid; echo one; until [ -e seen ]; do sleep 0.05; done; echo two; sleep 60"
    async with connect(box, mode=mode) as client:
        with anyio.CancelScope() as scope:
            await client.call_tool("Bash", {"command": command}, progress_callback=on_progress)
        assert reports == [(1, "one"), (2, "two")]
        pid = pid_in(box.project / "pid")
        await anyio.to_thread.run_sync(wait_for, lambda: not is_running(pid))
        assert await text_of(client, "Bash", command="echo alive") == "alive"


async def test_calls_run_side_by_side_and_a_slow_one_does_not_undo_a_cd(box, mode):
    async def slow():
        waits = "touch started; until [ -e sub/go ]; do sleep 0.02; done; pwd"
        assert await text_of(client, "Bash", command=waits) == str(box.project)

    async with connect(box, mode=mode) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(slow)
            await text_of(
                client, "Bash", command="until [ -e started ]; do sleep 0.02; done; mkdir sub; cd sub"
            )
            await text_of(client, "Bash", command="touch go")
        assert await text_of(client, "Bash", command="pwd") == str(box.project / "sub")


async def test_background_commands_and_images(box, mode):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    encoded = base64.b64encode(picture.getvalue()).decode()
    async with connect(box, mode=mode) as client:
        assert "bg1" in await text_of(client, "Bash", command="echo done", run_in_background=True)
        assert await text_of(client, "BashOutput", id="bg1") == "done\nFinished"
        await text_of(client, "Bash", command="sleep 60", run_in_background=True)
        assert "Stopped" in await text_of(client, "KillShell", id="bg2")
        (image,) = (
            await client.call_tool("Bash", {"command": f"echo 'data:image/png;base64,{encoded}'"})
        ).content
        assert (image.mime_type, image.data) == ("image/png", encoded)


async def test_deny_rules_hold_and_nothing_else_is_asked(box):
    box.configure('[permissions]\nmode = "plan"\ndeny = ["Bash(rm:*)", "Read(.env)"]')
    kept = box.write(".env", "SECRET=1")
    async with connect(box, "--disallowedTools", "Bash(git push:*)", "eco") as client:
        for command in ("true && rm .env", "cat .env", "git push origin main"):
            assert (await text_of(client, "Bash", command=command)).startswith("Permission denied")
        assert await text_of(client, "Bash", command="touch new && ls") == "new"
        assert "eco" not in [tool.name for tool in (await client.list_tools()).tools]
    assert kept.exists()


def test_it_never_refers_back_and_stays_at_lite(box):
    box.configure("[eco]\ncompact_threshold_tokens = 1")
    server = box.spawn("mcp")
    shown = {re.sub(r"out/\d", "", answer(server, call(id, "seq 2000"))) for id in range(3)}
    assert len(shown) == 1
    assert "adaptive" not in shown.pop()


def test_a_piped_script_is_finished_and_bad_lines_get_errors(box):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}
    frames = [
        call(1, "sleep 0.2; pwd"),
        call(1, "echo twin"),
        call(2, "sleep 60"),
        cancel,
        [],
        call("1", "echo text"),
    ]
    script = "\ufeff" + "".join(f"{json.dumps(frame)}\r\n" for frame in frames) + "{\n"
    done = box.run("mcp", "--cwd", "~", input=script)
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [(r["id"], r["error"]["code"]) for r in replies if "error" in r] == [
        (1, -32600),
        (None, -32600),
        (None, -32700),
    ]
    texts = {r["id"]: r["result"]["content"][0]["text"] for r in replies if "result" in r}
    assert texts == {1: str(box.home), "1": "text"}
    assert list(box.sessions.glob("[!.]*")) == []


def test_more_calls_than_may_run_at_once_are_all_answered(box):
    script = "".join(f"{json.dumps(call(id, f'echo {id}'))}\n" for id in range(80))
    replies = map(json.loads, box.run("mcp", input=script).stdout.splitlines())
    assert {r["id"]: r["result"]["content"][0]["text"] for r in replies} == {id: str(id) for id in range(80)}


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_command_outlives_the_server(box, ending):
    server = box.spawn("mcp")
    server.send(call(1, "echo $$ > pid; sleep 60", run_in_background=ending is None))
    pid = pid_in(box.project / "pid")
    if ending:
        server.process.send_signal(ending)
    assert server.close() == {None: 0, signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
    wait_for(lambda: not is_running(pid))


def test_saved_output_expires_only_once_the_server_is_gone(box):
    def sweep():
        for path in (box.sessions / ".swept", *saved.parents[1].iterdir(), saved.parents[1]):
            os.utime(path, (0, 0))
        box.run("compress", "--command", "true")

    server = box.spawn("mcp")
    answer(server, call(1, "seq 2000"))
    (saved,) = box.saved_outputs()
    wait_for((box.sessions / ".swept").exists)
    sweep()
    assert saved.exists()
    server.close()
    sweep()
    assert not saved.exists()


def test_without_a_state_folder_nothing_is_lost(box):
    server = box.spawn("mcp", env={"XDG_STATE_HOME": str(box.write("a-file", ""))})
    assert answer(server, call(1, "seq 2000")) == "\n".join(map(str, range(1, 2001)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--cwd", "missing"], "'missing'"), (["--disallowedTools", "Bash("], "not a permission rule")],
)
def test_bad_options_are_named(box, arguments, cause):
    done = box.run("mcp", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_batch_is_answered_as_one_list_without_its_notifications_and_cancelled_calls(box):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}
    ping = {"jsonrpc": "2.0", "id": 3, "method": "ping"}
    frames = [[ping] * 101, [call(1, "echo one"), call(2, "sleep 60"), ping, 7], [cancel]]
    refused, batch = map(
        json.loads, box.run("mcp", input="\n".join(map(json.dumps, frames))).stdout.splitlines()
    )
    assert "100 messages" in refused["error"]["message"]
    assert [reply["id"] for reply in batch] == [3, None, 1]
    assert batch[-1]["result"]["content"][0]["text"] == "one"
    hooked = box.run("mcp", "--hook", "claude", input=json.dumps([ping, cancel])).stdout
    assert json.loads(hooked) == [{"jsonrpc": "2.0", "id": 3, "result": {}}]
