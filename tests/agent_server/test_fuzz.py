"""Valid, damaged and arbitrary lines, in any order, through each dialect into real sessions."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.frontends import mcp, native
from agent_server.frontends.acp import server as acp
from agent_server.permissions.policy import Policy
from agent_server.providers.base import Fault, ProviderError
from agent_server.providers.endpoint import resolve_endpoint
from agent_server.settings import Settings
from agent_server.storage.folders import SessionFolder
from protocol.commands import Allow
from protocol.framing import LineSplitter, encode_frame
from protocol.messages import Message, Reply, Text, ToolUse, Usage
from protocol.native.dialect import NativeDialect

PROMPTS = ["hello", "ask", "delegate", "fail", "", "/eco", "/eco status", "/clear", "/compact", "/nope"]
PAUSE = "pause"
# A string may end up as a command or a path, so each is harmless as either.
scalars = st.sampled_from([None, True, 0, -1, 2**70, 1.5, "", "zz", "é\u2028", "\0", "\ud800", "z" * 5_000])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "id", "zz"]), inner, max_size=2)
    ),
    max_leaves=4,
)
junk = st.binary(max_size=20).filter(lambda line: b"\n" not in line) | values.map(
    lambda value: json.dumps(value).encode()
)


@st.composite
def damaged(draw, value):
    """With one part, at any depth, replaced or left out."""
    if not (value and isinstance(value, dict | list)):
        return draw(values)
    copy = value.copy()
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    change = draw(st.sampled_from(["deeper", "deeper", "replace", "remove"]))
    if change == "remove":
        del copy[place]
    else:
        copy[place] = draw(damaged(value[place]) if change == "deeper" else values)
    return copy


def scripts(*messages):
    valid = st.sampled_from(messages)
    return st.lists(st.one_of(valid, valid.flatmap(damaged), st.just(PAUSE), junk), min_size=4, max_size=25)


class Model:
    async def complete(self, request, on_stream):
        await anyio.sleep(0.001)
        asked, call_id = request.messages[-1].text, f"call_{len(request.messages)}"
        if asked == "fail":
            raise ProviderError(Fault.SERVER, "It failed.")
        block = {
            "ask": ToolUse(call_id, "Write", {"file_path": "made", "content": ""}),
            "delegate": ToolUse(call_id, "Task", {"prompt": "ask"}),
        }.get(asked, Text("Done."))
        stop_reason = "tool_use" if isinstance(block, ToolUse) else "end_turn"
        return Reply("reply", request.model, Message("assistant", (block,)), stop_reason, Usage())

    async def aclose(self):
        pass


class Client:
    """Stands in for the wire. It fills in $ID, $EARLIER, $CWD, $SESSION and $QUESTION as it goes."""

    def __init__(self, script, folder):
        self.sent, self.frames = [], []
        self._script = script
        self._names = {"CWD": str(folder), "SESSION": "none", "QUESTION": "none"}

    async def lines(self):
        for number, step in enumerate(self._script):
            await anyio.sleep(0.005 if step == PAUSE else 0)
            if step != PAUSE:
                line = step if isinstance(step, bytes) else self._filled(step, number)
                for whole in LineSplitter().feed(line + b"\n"):
                    yield whole

    def _filled(self, message, number):
        text = json.dumps(message)
        for name, value in (self._names | {"ID": f"#{number}", "EARLIER": f"#{number - 1}"}).items():
            text = text.replace(f"${name}", value)
        self.sent.append(json.loads(text))
        return text.encode()

    def send(self, frame, whole=False):
        frame = json.loads(encode_frame(frame))
        self.frames += frame if isinstance(frame, list) else [frame]  # The replies to a batch.
        match frame:
            case {"result": {"sessionId": session}}:
                self._names["SESSION"] = session
            case {"type": "control_request", "request_id": question} | {"method": _, "id": question}:
                self._names["QUESTION"] = question

    async def drain(self):
        pass


def served(serve, script):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        folder = Path(scratch).resolve()
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        client = Client(script, folder)

        async def run():
            runtime = Runtime(Settings(), folder / "config.toml", resolve_endpoint(None, None, {}))
            runtime.provider = Model()
            with anyio.fail_after(60):
                assert await serve(runtime, SessionOptions(folder, "model", Allow()), client) == 0

        anyio.run(run)
        assert not list(folder.glob("**/waiting-*"))
    for fault in ("Internal error", "session failed", "Error("):
        assert fault not in json.dumps(client.frames)
    return client


def numbered(ids):
    """The ids that were not damaged."""
    return Counter(id for id in ids if str(id).startswith("#"))


def control(subtype, **fields):
    return {"type": "control_request", "request_id": "$ID", "request": {"subtype": subtype, **fields}}


def answer(**response):
    reply = {"subtype": "success", "request_id": "$QUESTION", "response": response}
    return {"type": "control_response", "response": reply}


def prompt(content):
    return {"type": "user", "uuid": "$ID", "message": {"role": "user", "content": content}}


@given(
    scripts(
        *map(prompt, PROMPTS),
        prompt([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}]),
        *map(control, ["interrupt", "eco", "get_context_usage", "mcp_status", "set_model"]),
        control("initialize", hooks={"PreToolUse": [{"hookCallbackIds": ["a"], "matcher": "Write"}]}),
        control("initialize", hooks={"UserPromptSubmit": [{"hookCallbackIds": ["b"], "timeout": 0.01}]}),
        control("set_permission_mode", mode="plan"),
        control("call_tool", name="Bash", input={"command": "seq 1 500", "timeout": 9_000}),
        control("call_tool", name="Read", input={"file_path": "made", "offset": 1}),
        control("eco_compress", command="make", exit_code=1, stdout="a\n" * 500, stderr=""),
        answer(behavior="allow", updatedInput={"file_path": "made", "content": "other"}),
        answer(behavior="deny", message="No.", interrupt=True),
        answer(hookSpecificOutput={"permissionDecision": "ask", "additionalContext": "Note."}),
    )
)
def test_the_native_dialect_replies_exactly_once(script):
    dialect = NativeDialect("0", unprompted_init=True, partial_messages=True)
    client = served(
        lambda runtime, options, wire: native.serve(runtime, options, dialect, wire),
        [*script, control("eco")],
    )

    def of_type(frames, kind):
        return [frame for frame in frames if frame.get("type") == kind]

    asked = numbered(frame.get("request_id") for frame in of_type(client.sent, "control_request"))
    assert numbered(f["response"]["request_id"] for f in of_type(client.frames, "control_response")) == asked
    results = of_type(client.frames, "result")
    assert len(results) == len(of_type(client.sent, "user"))
    order = [int(id[1:]) for id in numbered(result["user_message_uuid"] for result in results)]
    assert order == sorted(order)
    calls = [
        b for f in of_type(client.frames, "assistant") for b in of_type(f["message"]["content"], "tool_use")
    ]
    assert len(of_type(client.frames, "user")) == len(calls)


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": "$ID", "method": method, "params": params}


def in_session(method, **params):
    return rpc(f"session/{method}", sessionId="$SESSION", **params)


def notice(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def chosen(**outcome):
    return {"jsonrpc": "2.0", "id": "$QUESTION", "result": {"outcome": outcome}}


def requests_and_replies(client):
    replies = (frame["id"] for frame in client.frames if "method" not in frame)
    return numbered(frame.get("id") for frame in client.sent), numbered(replies)


@given(
    scripts(
        rpc("initialize", protocolVersion=1),
        rpc("session/new", cwd="$CWD", mcpServers=[], additionalDirectories=["$CWD"]),
        rpc("session/list", cwd="$CWD", cursor="0"),
        *(in_session(method, cwd="$CWD") for method in ("load", "resume", "close")),
        *(in_session("prompt", prompt=[{"type": "text", "text": text}]) for text in PROMPTS),
        in_session("prompt", prompt=[{"type": "resource", "resource": {"uri": "file:///a", "text": "a"}}]),
        in_session("set_mode", modeId="acceptEdits"),
        *(in_session("set_config_option", configId=id, value="off") for id in ("eco", "mode", "model")),
        notice("session/cancel", sessionId="$SESSION"),
        chosen(outcome="selected", optionId="allow_always"),
        chosen(outcome="cancelled"),
    )
)
def test_acp_replies_exactly_once(script):
    client = served(
        lambda runtime, options, wire: acp.serve(runtime, options, ["model"], wire),
        [rpc("session/new", cwd="$CWD"), *script, rpc("session/list")],
    )
    requests, replies = requests_and_replies(client)
    assert replies == requests
    assert any("sessions" in frame.get("result", {}) for frame in client.frames)


@given(
    scripts(
        rpc("initialize", protocolVersion="2025-06-18"),
        *map(rpc, ["ping", "tools/list", "server/discover"]),
        rpc("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2026-07-28"}),
        rpc("tools/call", name="Bash", arguments={"command": "seq 1 500"}, _meta={"progressToken": 1}),
        rpc("tools/call", name="Bash", arguments={"command": "sleep 0.2", "run_in_background": True}),
        rpc("tools/call", name="BashOutput", arguments={"id": "bg1", "timeout": 1}),
        rpc("tools/call", name="KillShell", arguments={"id": "bg1"}),
        rpc("tools/call", name="eco", arguments={"arg": "status"}),
        notice("notifications/cancelled", requestId="$EARLIER"),
    )
)
def test_mcp_replies_exactly_once_unless_cancelled(script):
    def serve(runtime, options, wire):
        folder = SessionFolder("mcp")
        policy = Policy(options.cwd, folder.outputs, runtime.settings_file, Allow())
        return mcp.serve(runtime.settings, policy, folder, options.cwd, wire, offers_eco=True)

    client = served(serve, [*script, rpc("ping")])
    requests, replies = requests_and_replies(client)
    assert replies <= requests
    assert all(json.dumps({"requestId": id}) in json.dumps(client.sent) for id in requests - replies)
