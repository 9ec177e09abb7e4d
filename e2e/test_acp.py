"""`agent-server acp` with the official client, and on bare pipes for what that client cannot send."""

import base64
import io
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import acp
import anyio
import pexpect
import PIL.Image
import pytest
from acp import schema

from e2e.harness import BYPASS, PATIENCE_SECONDS, PROGRAM, Process, is_running, pid_in, wait_for
from e2e.scripted_model import call, cut, http_error, raw_call, reply, say, stall, think
from protocol import jsonrpc
from tests.agent_server.mcp_client.http_server import official_http_server

pytestmark = pytest.mark.anyio

MCP_SERVER = Path(__file__).parents[1] / "tests/agent_server/mcp_client/official_server.py"
NOISY = "for i in $(seq 400); do echo 'waiting for the lock'; done; echo 'error: gave up'; exit 3"
SLEEPER = "echo $$ > pid; echo started; exec sleep 600"
FILES = schema.ClientCapabilities(fs={"readTextFile": True, "writeTextFile": True})
RESULTS = {
    "initialize": schema.InitializeResponse,
    "authenticate": schema.AuthenticateResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_mode": schema.SetSessionModeResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
}
PARAMS = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "fs/read_text_file": schema.ReadTextFileRequest,
    "fs/write_text_file": schema.WriteTextFileRequest,
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Editor:
    """Answers permission requests from `choices`, and leaves them open once those run out."""

    def __init__(self, cwd, choices):
        self.cwd, self.choices = str(cwd), list(choices)
        self.frames, self.methods = [], {}
        self.buffers, self.write_error, self.after_write = {}, None, None

    def observe(self, event):
        if event.direction == "incoming":
            self.frames.append(event.message)
        elif "method" in event.message:
            self.methods[event.message.get("id")] = event.message["method"]

    def check_frames(self):
        """The client itself drops what is malformed or unknown, and says nothing."""
        for frame in (frame for frame in self.frames if "error" not in frame):
            model = PARAMS[frame["method"]] if "method" in frame else RESULTS[self.methods[frame["id"]]]
            sent = frame.get("params", frame.get("result"))
            if model is schema.InitializeResponse:
                sent = sent | {"authMethods": []}  # It needs `type: "agent"` to read one, and then drops it.
            assert model.model_validate(sent).model_dump(by_alias=True, exclude_unset=True) == sent

    async def session_update(self, session_id, update, **_):
        pass

    async def request_permission(self, options, session_id, tool_call, **_):
        if not self.choices:
            await anyio.sleep_forever()
        kind = self.choices.pop(0)
        [chosen] = [option.option_id for option in options if option.kind == kind]
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )

    async def read_text_file(self, path, session_id, **_):
        """Like most editors, it gives LF whatever the file has."""
        if path not in self.buffers and not Path(path).exists():
            raise acp.RequestError.resource_not_found(path)
        text = self.buffers[path] if path in self.buffers else Path(path).read_text("utf-8-sig")
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, content, path, session_id, **_):
        if self.write_error:
            raise acp.RequestError.internal_error({"details": self.write_error})
        self.buffers[path] = content
        Path(path).write_text(content)
        if self.after_write:
            await self.after_write()

    async def new(self, **options):
        return (await self.agent.new_session(self.cwd, **options)).session_id

    async def prompt(self, session, *blocks):
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return (await self.agent.prompt(session, blocks)).stop_reason

    def updates(self, kind, session=None):
        sent = [frame["params"] for frame in self.frames if frame.get("method") == "session/update"]
        mine = [params["update"] for params in sent if session in (None, params["sessionId"])]
        return [update for update in mine if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message", session=None):
        return "".join(update["content"]["text"] for update in self.updates(f"{kind}_chunk", session))

    @property
    def calls(self):
        """Each tool call as it is displayed by now."""
        calls = {update["toolCallId"]: update for update in self.updates("tool_call")}
        for update in self.updates("tool_call_update"):
            calls[update["toolCallId"]] = calls[update["toolCallId"]] | update
        return list(calls.values())

    @property
    def questions(self):
        return [f["params"] for f in self.frames if f.get("method") == "session/request_permission"]


@pytest.fixture
def connect(box):
    @asynccontextmanager
    async def connected(model=None, *arguments, choices=(), provider="anthropic", capabilities=None):
        editor = Editor(box.project, choices)
        env = box.env | (model.env(provider) if model else {})
        with anyio.fail_after(PATIENCE_SECONDS):
            async with acp.spawn_agent_process(
                editor, PROGRAM, "acp", *arguments, env=env, cwd=box.home, observers=[editor.observe]
            ) as (editor.agent, _):
                editor.initialized = await editor.agent.initialize(1, client_capabilities=capabilities)
                yield editor
        editor.check_frames()

    return connected


async def until(condition):
    while not condition():
        await anyio.sleep(0.01)


def texts(tool_call):
    return [item["content"]["text"] for item in tool_call["content"] if item["type"] == "content"]


def diffs(tool_call):
    return [(d["path"], d["oldText"], d["newText"]) for d in tool_call["content"] if d["type"] == "diff"]


def values(options):
    return {option["id"]: option["currentValue"] for option in options}


async def test_a_turn_streams_thoughts_text_usage_and_a_compressed_result(connect, scripted, provider):
    first = reply(think("A lock?"), say("Trying. "), call("Bash", command=NOISY))
    model = scripted([first, reply(say("It gave up."), input_tokens=9000, output_tokens=5)])
    async with connect(model, *BYPASS, provider=provider) as editor:
        assert await editor.prompt(await editor.new(), "Take  the\nlock") == "end_turn"
    assert editor.initialized.protocol_version == 1
    assert (editor.text("agent_thought"), editor.text()) == ("A lock?", "Trying. It gave up.")
    assert [update["title"] for update in editor.updates("session_info_update")] == ["Take the lock"]
    assert editor.updates("usage_update")[-1]["used"] == 9005
    [bash] = editor.calls
    assert (bash["title"], bash["kind"], bash["status"]) == (NOISY, "execute", "failed")
    shown, saving = texts(bash)
    assert shown == f"```\n{model.requests[1].tool_results[0].text}\n```"
    assert len(shown) < 200
    assert f"saved about {bash['rawOutput']['ecoSavedTokens']:,} tokens" in saving
    assert bash["rawOutput"]["stdout"].count("waiting for the lock") == 400


async def test_links_embedded_context_and_images_reach_the_model(connect, scripted):
    PIL.Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "PNG")
    png = base64.b64encode(file.getvalue()).decode()
    model = scripted(["Seen."])
    async with connect(model) as editor:
        await editor.prompt(
            await editor.new(),
            {"type": "resource_link", "name": "a b.py", "uri": "file:///src/a%20b.py"},
            {"type": "resource", "resource": {"uri": "file:///src/c.py#L1:2", "text": "x = 1"}},
            {"type": "image", "data": png, "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "file:///d.png", "blob": png, "mimeType": "image/png"}},
        )
    [request] = model.requests
    assert (
        request.first_prompt == '[a b.py](/src/a b.py)\n<context source="/src/c.py#L1:2">\nx = 1\n</context>'
    )
    assert len(request.images) == 2


async def test_edits_show_diffs_when_asking_and_when_done(box, connect, scripted):
    old, new = str(box.write("src/old.py", "a\nb\nc\n")), str(box.project / "src/new.py")
    model = scripted(
        [
            call("Bash", command="cd src"),
            call("Read", file_path="old.py", offset=1),
            call("Edit", file_path="old.py", old_string="b", new_string="B"),
            call("Write", file_path="old.py", content="z\n"),
            call("Write", file_path="new.py", content="n"),
            "Done.",
        ]
    )
    choices = ["allow_once", "reject_once", "allow_once"]
    async with connect(model, "--allowedTools", "Bash", choices=choices) as editor:
        await editor.prompt(await editor.new(), "Go")
    asked = [diffs(question["toolCall"]) for question in editor.questions]
    assert asked == [[(old, "a\nb\nc\n", "a\nB\nc\n")], [(old, "a\nB\nc\n", "z\n")], [(new, None, "n")]]
    _, read, edited, rejected, created = editor.calls
    assert (read["kind"], read["locations"]) == ("read", [{"path": old, "line": 1}])
    assert diffs(edited) == [(old, "a\nb\nc\n", "a\nB\nc\n")]
    assert (rejected["status"], diffs(rejected)) == ("failed", [])
    assert diffs(created) == [(new, None, "n")]
    assert Path(old).read_text() == "a\nB\nc\n"


async def test_allow_always_lasts_for_the_project(connect, scripted):
    model = scripted(
        lambda request: "Done." if request.last_text != "Go" else call("Bash", command="touch a")
    )
    async with connect(model, choices=["allow_always", "reject_once"]) as editor:
        first, second = await editor.new(), await editor.new()
        for session in (first, first, second):
            await editor.prompt(session, "Go")
    assert [question["sessionId"] for question in editor.questions] == [first]


async def test_cancel_ends_the_command_and_the_queued_prompts(box, connect, scripted):
    model = scripted([call("Bash", command=SLEEPER), "Still here."])
    async with connect(model, *BYPASS) as editor:
        session = await editor.new()

        async def cancelled():
            assert await editor.prompt(session, "Go") == "cancelled"

        async with anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(cancelled)
            await until(lambda: editor.calls and texts(editor.calls[0]) == ["```\nstarted\n```"])
            assert editor.calls[0]["status"] == "in_progress"
            await editor.agent.cancel(session)
        assert editor.calls[0]["status"] == "failed"
        assert not is_running(pid_in(box.project / "pid"))
        assert await editor.prompt(session, "Again") == "end_turn"


async def test_closing_a_session_that_waits_for_permission_leaves_the_others(box, connect, scripted):
    model = scripted([call("Bash", command="touch made"), "Fine."])
    async with connect(model) as editor:
        closed, other = await editor.new(), await editor.new()

        async def close():
            await until(lambda: editor.questions)
            await editor.agent.close_session(closed)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(close)
            assert await editor.prompt(closed, "Go") == "cancelled"
        with pytest.raises(acp.RequestError, match="is not open"):
            await editor.prompt(closed, "Go")
        assert await editor.prompt(other, "And you?") == "end_turn"
        await editor.agent.resume_session(closed, editor.cwd)
    assert not (box.project / "made").exists()


async def test_twenty_sessions_run_while_one_stalls_and_one_fails(connect, scripted):
    def script(request):
        word = request.first_prompt
        if word in ("stall", "fail"):
            return stall(say("Hm")) if word == "stall" else http_error(400, "no such model")
        return request.last_text if request.tool_results else call("Bash", command=f"echo {word}")

    model = scripted(script)
    async with connect(model, *BYPASS) as editor:
        stalled, failing, *sessions = [await editor.new() for _ in range(22)]
        async with anyio.create_task_group() as waiting:
            waiting.start_soon(editor.prompt, stalled, "stall")
            async with anyio.create_task_group() as tasks:
                for session in sessions:
                    tasks.start_soon(editor.prompt, session, session)
                with pytest.raises(acp.RequestError, match="no such model"):
                    await editor.prompt(failing, "fail")
            await editor.agent.cancel(stalled)
    assert [editor.text(session=session) for session in sessions] == sessions


async def test_eco_changes_reach_every_session(connect):
    async with connect() as editor:
        first, second = await editor.new(), await editor.new()
        await editor.prompt(
            first, "/eco", {"type": "resource_link", "name": "open.py", "uri": "file:///open.py"}
        )
        await editor.prompt(second, "/eco status")
        changed = await editor.agent.set_config_option("eco", second, "on")
    assert changed.config_options[-1].current_value == "on"
    for session in (first, second):
        seen = [values(update["configOptions"]) for update in editor.updates("config_option_update", session)]
        assert [options["eco"] for options in seen] == ["off", "on"]
    assert editor.text(session=first) == "eco is off."
    assert editor.text(session=second).startswith("eco is off, level")
    [menu] = editor.updates("available_commands_update", first)
    assert menu["availableCommands"][0]["name"] == "eco"


async def test_mode_and_model_belong_to_one_session(connect, scripted):
    model = scripted([call("Write", file_path="a", content=""), "Planned.", "Hello."])
    async with connect(model, "--model", "big", "--models", "small,tiny") as editor:
        first, second = await editor.new(), await editor.new()
        await editor.agent.set_session_mode(first, "acceptEdits")
        await editor.agent.set_config_option("mode", first, "plan")
        changed = await editor.agent.set_config_option("model", first, "small")
        with pytest.raises(acp.RequestError, match="cannot set 'mode' to 'yolo'"):
            await editor.agent.set_config_option("mode", first, "yolo")
        await editor.prompt(first, "Go")
        await editor.prompt(second, "Go")
    assert [option.value for option in changed.config_options[1].options] == ["big", "small", "tiny"]
    assert [u["currentModeId"] for u in editor.updates("current_mode_update")] == ["acceptEdits", "plan"]
    assert [request.model for request in model.requests] == ["small", "small", "big"]
    assert "plan mode" in model.requests[1].last_text


@pytest.mark.parametrize(
    ("chosen", "restored"),
    [(("plan", "small"), ("plan", "small")), (("bypassPermissions", "off-the-menu"), ("default", "big"))],
)
async def test_a_later_process_restores_mode_and_model(connect, chosen, restored):
    arguments = "--model", "big", "--models", "small"
    async with connect(None, *arguments) as editor, connect(None, *arguments) as later:
        session = await editor.new()
        await editor.agent.set_session_mode(session, chosen[0])
        await editor.agent.set_config_option("model", session, chosen[1])
        await editor.agent.close_session(session)
        resumed = await later.agent.resume_session(session, later.cwd)
    assert (resumed.modes.current_mode_id, resumed.config_options[1].current_value) == restored


async def test_load_replays_what_was_masked_and_compacted_and_resume_does_not(box, connect, scripted):
    for number in range(50):
        box.write(f"{number}.txt", "".join(f"line {line} of file {number}\n" for line in range(150)))
    reads = [call("Read", file_path=f"{number}.txt") for number in range(50)]
    model = scripted([*reads, reply(think("Enough."), say("Read.")), "A summary.", "Back."])
    async with connect(model) as before:
        session = await before.new()
        await before.prompt(session, "Read them")
        assert "old result masked" in model.requests[-1].tool_results[0].text
        await before.prompt(session, "/compact")
    async with connect(model) as editor:
        await editor.agent.resume_session(session, editor.cwd)
        assert not editor.calls
        await editor.agent.load_session(editor.cwd, session)
        assert list(map(texts, editor.calls)) == [texts(shown)[:1] for shown in before.calls]
        assert (editor.text("user_message"), editor.text("agent_thought")) == ("Read them", "Enough.")
        assert editor.text() == "Read.\n\n> The conversation was compacted.\n\n"
        await editor.prompt(session, "Go on")
    assert "A summary." in model.requests[-1].first_prompt


async def test_sessions_are_listed_and_can_be_loaded_before_any_prompt(box, connect, scripted):
    async with connect(scripted(["Hi."])) as editor, connect() as rival:
        silent, spoken = await editor.new(), await editor.new()
        elsewhere = (await editor.agent.new_session(str(box.home))).session_id
        await editor.prompt(spoken, "Hello there")
        with pytest.raises(acp.RequestError, match="in use"):
            await rival.agent.load_session(rival.cwd, silent)
        await editor.agent.close_session(silent)
        await rival.agent.load_session(rival.cwd, silent)
        here, everywhere = await rival.agent.list_sessions(rival.cwd), await rival.agent.list_sessions()
    assert {s.session_id: s.title for s in here.sessions} == {spoken: "Hello there", silent: None}
    assert {s.session_id for s in everywhere.sessions} == {silent, spoken, elsewhere}


async def test_a_long_list_comes_in_pages(box, connect):
    for number in range(130):
        (box.sessions / str(number)).mkdir(parents=True)
        (box.sessions / f"{number}/transcript.jsonl").write_text('{"type":"session","version":1,"cwd":"/"}\n')
    async with connect() as editor:
        first = await editor.agent.list_sessions()
        rest = await editor.agent.list_sessions(cursor=first.next_cursor)
    assert sorted(int(s.session_id) for s in first.sessions + rest.sessions) == list(range(130))
    assert rest.next_cursor is None


async def test_a_subagents_calls_show_and_its_text_stays_out_of_the_answer(connect, scripted):
    task = raw_call("Task", json.dumps({"description": "Look", "prompt": "Look around"}), id="call_0")
    inner = reply(say("Looking."), raw_call("Bash", '{"command": "touch a"}', id="call_0"))
    async with connect(
        scripted([task, inner, "My report.", "The answer."]), choices=["allow_once"]
    ) as editor:
        await editor.prompt(await editor.new(), "Go")
    outer, bash = editor.calls
    assert (outer["title"], texts(outer)) == ("Task Look", ["My report."])
    assert (bash["status"], bash["_meta"]) == ("completed", {"parentToolCallId": outer["toolCallId"]})
    assert editor.questions[0]["toolCall"]["toolCallId"] == bash["toolCallId"]
    assert editor.text() == "The answer."


async def test_the_editors_mcp_servers_and_further_folders_are_used(box, connect, scripted):
    (box.home / "notes").write_text("outside")
    servers = [
        schema.McpServerStdio(name="sums", command=sys.executable, args=[str(MCP_SERVER), ""], env=[]),
        schema.SseMcpServer(type="sse", name="far", url="http://127.0.0.1:9/sse", headers=[]),
    ]
    steps = [call("Read", file_path="~/notes"), call("mcp__sums__add", a=40, b=2), "Done."]

    def script(request):  # On a busy machine the server joins after the first turn.
        return steps.pop(0) if "mcp__sums__add" in request.tool_names else "Not yet."

    model = scripted(script)
    async with connect(model, choices=["allow_once"]) as editor:
        session = await editor.new(mcp_servers=servers, additional_directories=[str(box.home)])
        while steps:
            await editor.prompt(session, "Add")
    assert [result.text for result in model.requests[-1].tool_results] == ["[lines 1-1 of 1]\noutside", "42"]
    assert '"a": 40' in texts(editor.questions[0]["toolCall"])[0]
    assert 'MCP server "far" is left out' in editor.text()


async def test_a_missing_key_is_an_error_that_editors_display(connect):
    async with connect() as editor:
        with pytest.raises(acp.RequestError, match="ANTHROPIC_API_KEY") as raised:
            await editor.prompt(await editor.new(), "Hello")
    assert "ANTHROPIC_API_KEY" in raised.value.data["details"]


async def test_a_login_while_the_server_runs_is_picked_up(box, connect):
    async with connect(capabilities=schema.ClientCapabilities(auth={"terminal": True})) as editor:
        [method] = editor.initialized.auth_methods
        with pytest.raises(acp.RequestError) as refusal:
            await editor.agent.authenticate(method.id)
        assert (method.type, refusal.value.code) == ("terminal", -32000)
        assert box.run("acp", *method.args, input="\n").returncode == 2
        login = box.run("acp", *method.args, input="a-key\r\n")
        await editor.agent.authenticate(method.id)
    stored = box.sessions.parent / "credentials.json"
    assert json.loads(stored.read_text()) == {"version": 1, "keys": {"ANTHROPIC_API_KEY": "a-key"}}
    assert (stored.stat().st_mode & 0o777, "a-key" in login.stdout + login.stderr) == (0o600, False)


@pytest.mark.parametrize(("typed", "code"), [(" a-key\r", 0), ("a-key\x03", 2), ("\x04", 2)])
def test_the_login_asks_in_a_terminal_and_shows_no_key(box, typed, code):
    terminal = pexpect.spawn(str(PROGRAM), ["acp", "--login"], env=box.env, timeout=PATIENCE_SECONDS)
    terminal.expect_exact("API key: ")
    terminal.send(typed)
    shown = terminal.read().decode()
    assert (terminal.wait(), "a-key" in shown, "Traceback" in shown) == (code, False, False)
    stored = [json.loads(path.read_text())["keys"] for path in box.home.rglob("credentials.json")]
    assert stored == ([] if code else [{"ANTHROPIC_API_KEY": "a-key"}])


async def test_a_stored_key_never_goes_to_another_server(box, connect, scripted):
    box.run("acp", "--login", input="a-stored-key")
    model = scripted(["Hello."])
    async with connect(None, "--base-url", model.env()["ANTHROPIC_BASE_URL"]) as editor:
        await editor.prompt(await editor.new(), "Hello.")
    assert "a-stored-key" not in repr(model.requests[0].headers)


async def test_unsaved_text_is_seen_kept_and_restored(box, connect, scripted):
    (path := box.project / "a.py").write_bytes(b"\xef\xbb\xbfone\r\n")
    edit = call("Edit", file_path="a.py", old_string="one", new_string="two")
    model = scripted(
        [call("Read", file_path="a.py"), edit, call("Write", file_path="b", content="new"), "Done."]
    )
    async with connect(model, capabilities=FILES, choices=["allow_once"] * 2) as editor:
        editor.buffers[str(path)] = "one\nunsaved\n"
        await editor.prompt(session := await editor.new(), "Go.")
        assert "unsaved" in model.requests[1].tool_results[0].text
        assert diffs(editor.questions[0]["toolCall"]) == [(str(path), "one\nunsaved\n", "two\nunsaved\n")]
        assert editor.buffers == {str(path): "two\nunsaved\n", str(box.project / "b"): "new"}
        assert path.read_bytes() == b"\xef\xbb\xbftwo\r\nunsaved\r\n"
        editor.buffers[str(box.project / "b")] = "new, and typed since"
        with pytest.raises(acp.RequestError, match="nothing was changed"):
            await editor.prompt(session, "/undo")
        await editor.prompt(session, "/undo rest")
    assert editor.buffers[str(path)] == "one\nunsaved\n"
    assert "Left alone: b (changed since)" in editor.text()


@pytest.mark.parametrize(
    ("typed", "write_error", "reason"),
    [("typed", None, "has changed since"), ("old", "No.", "editor: Internal error ({'details': 'No.'})")],
)
async def test_a_write_that_the_editor_would_lose_by_is_refused(
    box, connect, scripted, typed, write_error, reason
):
    path = box.write("a", "old")
    model = scripted(
        [call("Read", file_path="a"), "Read.", call("Write", file_path="a", content="new"), "No."]
    )
    async with connect(model, *BYPASS, capabilities=FILES) as editor:
        await editor.prompt(session := await editor.new(), "Read.")
        editor.buffers[str(path)], editor.write_error = typed, write_error
        await editor.prompt(session, "Write.")
    assert reason in model.requests[-1].tool_results[-1].text
    assert (editor.buffers[str(path)], path.read_text()) == (typed, "old")


@pytest.mark.parametrize("answers", ["soon", "never"])
async def test_a_write_that_is_interrupted_in_the_editor_can_be_undone(box, connect, scripted, answers):
    (path := box.project / "a").write_bytes(old := b"old\r\n" if answers == "soon" else b"old\n")
    model = scripted([call("Read", file_path="a"), call("Write", file_path="a", content="new\n")])
    async with connect(model, *BYPASS, capabilities=FILES) as editor:
        session = await editor.new()

        async def interrupt():
            editor.after_write = None
            await editor.agent.cancel(session)
            await anyio.sleep(0.2 if answers == "soon" else 600)

        editor.after_write = interrupt
        assert await editor.prompt(session, "Go.") == "cancelled"
        assert path.read_bytes() == old.replace(b"old", b"new")
        await editor.prompt(session, "/undo")
    assert path.read_bytes() == old


async def test_a_large_file_in_a_linked_project_goes_whole_under_the_editors_name(box, connect, scripted):
    text = "a line\n" * 200_000
    box.write("a", f"old\n{text}")
    (box.project / "legacy").write_bytes(b"old caf\xe9")
    (link := box.home / "link").symlink_to(box.project)
    edits = [call("Edit", file_path=name, old_string="old", new_string="new") for name in ("a", "legacy")]
    model = scripted([reply(call("Read", file_path="a"), call("Read", file_path="legacy"), *edits), "Done."])
    async with connect(model, *BYPASS, capabilities=FILES) as editor:
        editor.cwd = str(link)
        await editor.prompt(await editor.new(), "Go.")
    assert editor.buffers == {str(link / "a"): f"new\n{text}"}
    assert (box.project / "legacy").read_bytes() == b"new caf\xe9"


async def test_an_http_mcp_server_gets_its_headers(connect, scripted, tmp_path):
    model = scripted([call("mcp__sums__add", a=1, b=2), "Three."])
    with official_http_server(tmp_path) as url:
        headers = [{"name": "Authorization", "value": "Bearer opensesame"}]
        server = schema.HttpMcpServer(type="http", name="sums", url=url, headers=headers)
        async with connect(model, *BYPASS) as editor:
            await editor.prompt(await editor.new(mcp_servers=[server]), "Add.")
    assert model.requests[1].tool_results[0].text == "3"


async def test_the_menu_has_the_projects_commands_and_usage_has_the_cost(box, connect, scripted):
    box.write(".claude/commands/review.md", "Review $ARGUMENTS.")
    async with connect(model := scripted(["Fine."])) as editor:
        await editor.prompt(await editor.new(), "/review a.py")
    [menu] = editor.updates("available_commands_update")
    assert {"review", "undo"} <= {command["name"] for command in menu["availableCommands"]}
    assert "Review a.py." in model.requests[0].first_prompt
    assert editor.updates("usage_update")[-1]["cost"]["amount"] > 0


async def test_stop_reasons_and_retries(connect, scripted):
    limited = reply(say("Cut"), stop_reason="max_tokens")
    steps = {"Cut": limited, "Refuse": reply(stop_reason="refusal"), "Loop": call("Glob", pattern="*")}
    broken = [cut(say("Void"))]
    model = scripted(lambda request: broken.pop() if broken else steps[request.first_prompt])
    async with connect(model, "--max-turns", "9") as editor:
        reasons = [await editor.prompt(await editor.new(), prompt) for prompt in steps]
    assert reasons == ["max_tokens", "refusal", "max_turn_requests"]
    assert editor.text().startswith("Void\n\n> Starting the reply again")


def ask(server, method, **params):
    server.send(jsonrpc.request(0, method, params))
    return server.until(lambda frame: "method" not in frame)


def new_session(server, box):
    return ask(server, "session/new", cwd=str(box.project))["result"]["sessionId"]


def prompt_line(session, text):
    return jsonrpc.request(
        text, "session/prompt", {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
    )


def test_each_bad_line_gets_an_error_and_the_next_is_served(box):
    server = box.spawn("acp")
    for line, code in [(b"{nope\n", -32700), (b"\xff\n", -32700), (b"[]\n", -32600), (b'{"id":1}\n', -32600)]:
        server.send(line)
        assert server.until(lambda frame: True)["error"]["code"] == code
    server.send(jsonrpc.notification("session/cancel", {"sessionId": []}))
    server.send(jsonrpc.result("never asked", {}))
    assert ask(server, "session/fork")["error"]["code"] == -32601
    session = new_session(server, box)
    for method, params, cause in [
        ("session/new", {}, "cwd"),
        ("session/new", {"cwd": "project"}, "not an absolute path"),
        ("session/new", {"cwd": "/a\0"}, "not an absolute path"),
        ("session/new", {"cwd": str(box.home / "gone")}, "not a folder"),
        ("session/load", {"cwd": str(box.project), "sessionId": "../up"}, "not a session id"),
        ("session/resume", {"cwd": str(box.project), "sessionId": "absent"}, "there is no session"),
        ("session/list", {"cursor": "-1"}, "cursor"),
        ("session/set_mode", {"sessionId": session, "modeId": "yolo"}, "modeId"),
        ("session/prompt", {"sessionId": session, "prompt": [{"type": "audio"}]}, "audio"),
    ]:
        error = ask(server, method, **params)["error"]
        assert (error["code"], cause in error["data"]["details"]) == (-32602, True), error
    assert ask(server, "session/prompt", sessionId=session, prompt=[])["error"]["code"] == -32000
    assert ask(server, "initialize", protocolVersion=2)["result"]["protocolVersion"] == 1


def test_at_end_of_input_sent_work_finishes_and_nothing_is_left_running(box, scripted):
    background = call("Bash", command=SLEEPER, run_in_background=True)
    waiting = call("Bash", command="until [ -s pid ]; do sleep 0.01; done")
    model = scripted([background, waiting, call("Write", file_path="a", content=""), "One.", "Two."])
    server = box.spawn("acp", "--allowedTools", "Bash", env=model.env())
    session = new_session(server, box)
    server.send(prompt_line(session, "first"))
    server.send(prompt_line(session, "second"))
    server.process.stdin.close()
    for prompt in ("first", "second"):
        assert server.until(lambda frame: "result" in frame) == jsonrpc.result(
            prompt, {"stopReason": "end_turn"}
        )
    assert server.close() == 0
    assert "nobody to ask" in model.requests[3].last_text
    assert not is_running(pid_in(box.project / "pid"))


def test_closing_a_session_ends_its_background_commands(box, scripted):
    model = scripted([call("Bash", command=SLEEPER, run_in_background=True), "Started."])
    server = box.spawn("acp", *BYPASS, env=model.env())
    session = new_session(server, box)
    server.send(prompt_line(session, "Go"))
    server.until(lambda frame: "result" in frame)
    pid = pid_in(box.project / "pid")
    assert ask(server, "session/close", sessionId=session)["result"] == {}
    assert not is_running(pid)


def test_a_full_queue_refuses_more_and_can_still_be_cancelled(box, scripted):
    server = box.spawn("acp", env=scripted([stall(say("Hm"))]).env())
    session = new_session(server, box)
    for number in range(1001):
        server.send(prompt_line(session, str(number)))
    assert server.until(lambda frame: "error" in frame)["id"] == "1000"
    server.send(jsonrpc.notification("session/cancel", {"sessionId": session}))
    assert server.until(lambda frame: frame.get("id") == "999")["result"] == {"stopReason": "cancelled"}


def test_a_fault_in_one_session_closes_that_one_alone(box):
    faulty = (
        "import agent_server.__main__ as m, agent_server.session.prompts as p; del p.Prompts.run; m.main()"
    )
    server = box.spawn(kind=lambda _, *place: Process([sys.executable, "-c", faulty, "acp"], *place))
    broken, other = new_session(server, box), new_session(server, box)
    failed = ask(server, "session/prompt", sessionId=broken, prompt=[{"type": "text", "text": "/eco"}])
    assert "session failed" in failed["error"]["message"]
    assert ask(server, "session/set_mode", sessionId=other, modeId="plan")["result"] == {}
    assert "result" in ask(server, "session/resume", sessionId=broken, cwd=str(box.project))


def test_a_signal_ends_the_running_command(box, scripted):
    server = box.spawn("acp", *BYPASS, env=scripted([call("Bash", command=SLEEPER)]).env())
    server.send(prompt_line(new_session(server, box), "Go"))
    pid = pid_in(box.project / "pid")
    server.process.terminate()
    assert server.process.wait(PATIENCE_SECONDS) == 143
    wait_for(lambda: not is_running(pid))


def test_the_official_package_is_never_imported(box):
    done = box.run("acp", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "protocol.acp" in imported
    assert not imported & {"acp", "pydantic", "httpx2", "structlog"}
