"""Many agents, sessions and commands at once, in bounded memory and descriptors."""

import threading

import pytest

from e2e.harness import (
    BYPASS,
    PATIENCE_SECONDS,
    Process,
    Server,
    is_running,
    of_type,
    peak_megabytes,
    user,
    wait_for,
)
from e2e.scripted_model import call, reply
from protocol import jsonrpc
from tools.bash.background import MAX_KEPT

MACOS_DESCRIPTORS = 256


def spawn_with_few_descriptors(box, kind, *arguments, env=None):
    def limited(command, *place):
        return kind(["sh", "-c", f'ulimit -n {MACOS_DESCRIPTORS}; exec "$@"', "sh", *command], *place)

    return box.spawn(*arguments, env=env, kind=limited)


def delegating(count, command):
    """Each subagent reports its command's output. None starts it before all are there."""
    together = threading.Barrier(count, timeout=PATIENCE_SECONDS)

    def script(request):
        if request.first_prompt == "Go.":
            tasks = (call("Task", prompt=str(number)) for number in range(count))
            return "Done." if request.tool_results else reply(*tasks)
        if request.tool_results:
            return request.last_text[-200:]
        together.wait()
        return call("Bash", command=command.replace("NUMBER", request.first_prompt))

    return script


def test_50_subagents_run_commands_with_few_descriptors(box, scripted):
    model = scripted(delegating(50, "sleep 1; echo NUMBER"))
    server = spawn_with_few_descriptors(box, Server, "--stdio", *BYPASS, env=model.env())
    assert server.prompt("Go.")["result"] == "Done."
    assert sorted(int(result.text) for result in model.requests[-1].tool_results) == list(range(50))
    assert [frame["subtype"] for frame in of_type(server.frames, "system")] == ["init"]


@pytest.mark.parametrize(("count", "megabytes"), [(12, 30), pytest.param(50, 100, marks=pytest.mark.soak)])
def test_subagents_that_all_print_floods(box, scripted, count, megabytes):
    all_printed = f"touch NUMBER; until [ $(ls | wc -l) -ge {count} ]; do sleep 0.2; done"
    flood = f"yes 'the same line, again and again' | head -c {megabytes}000000"
    model = scripted(delegating(count, f"{flood}; {all_printed}; echo; echo last of NUMBER."))
    server = box.serve(*BYPASS, env=model.env())
    assert server.prompt("Go.")["result"] == "Done."
    assert peak_megabytes(server.process) < 350
    reports = "".join(result.text for result in model.requests[-1].tool_results)
    assert all(f"last of {number}." in reports for number in range(count))


def test_an_interrupt_ends_50_subagents_and_their_commands(box, scripted):
    pids = box.write("pids", "")
    model = scripted(delegating(50, "echo $$ >> pids; sleep 300"))
    server = spawn_with_few_descriptors(box, Server, "--stdio", *BYPASS, env=model.env())
    server.send(user("Go."))
    wait_for(lambda: len(pids.read_text().split()) >= 20)
    server.control("interrupt")
    assert server.result()["terminal_reason"] == "aborted_tools"
    assert not any(map(is_running, pids.read_text().split()))
    assert server.prompt("And?")["result"] == "Done."
    assert len(model.requests[-1].tool_results) == 50


def test_subagents_past_the_limit_wait_their_turn(box, scripted):
    def script(request):
        if request.tool_results or request.first_prompt == "Leaf.":
            return "Done."
        return (
            reply(*[call("Task", prompt="Branch.")] * 70)
            if request.first_prompt == "Go."
            else call("Task", prompt="Leaf.")
        )

    model = scripted(script)
    server = spawn_with_few_descriptors(box, Server, "--stdio", env=model.env())
    server.prompt("Go.")
    assert [result.text for result in model.requests[-1].tool_results] == ["Done."] * 70


def test_background_commands_leave_descriptors_for_the_rest(box):
    server = spawn_with_few_descriptors(box, Server, "--stdio")
    replies = [server.bash("sleep 300", run_in_background=True) for _ in range(70)]
    assert not replies[9]["is_error"]
    assert "KillShell" in replies[-1]["content"]
    assert "[see remaining" in server.bash("seq 1 2000")["content"]


def test_commands_that_leave_children_behind_do_not_use_up_the_descriptors(box):
    server = spawn_with_few_descriptors(box, Server, "--stdio")
    assert {server.bash("sleep 300 >/dev/null 2>&1 & echo a")["content"] for _ in range(100)} == {"a"}


def test_20_acp_sessions_work_at_once_and_stay_apart(box, scripted):
    together = threading.Barrier(20, timeout=PATIENCE_SECONDS)

    def script(request):
        if request.tool_results:
            return request.last_text
        together.wait()
        return call("Bash", command="cat name")

    server = spawn_with_few_descriptors(box, Process, "acp", *BYPASS, env=scripted(script).env())
    sessions = []
    for number in range(20):
        folder = box.write(f"{number}/name", f"project {number}").parent
        server.send(jsonrpc.request("new", "session/new", {"cwd": str(folder)}))
        sessions.append(server.until(lambda frame: frame.get("id") == "new")["result"]["sessionId"])
    for session in sessions:
        prompt = {"sessionId": session, "prompt": [{"type": "text", "text": "Go."}]}
        server.send(jsonrpc.request(session, "session/prompt", prompt))
    replies = [server.until(lambda frame: "id" in frame) for _ in sessions]
    assert {frame["id"]: frame["result"]["stopReason"] for frame in replies} == dict.fromkeys(
        sessions, "end_turn"
    )
    said = dict.fromkeys(sessions, "")
    for params in (frame["params"] for frame in server.frames if "params" in frame):
        if params["update"]["sessionUpdate"] == "agent_message_chunk":
            said[params["sessionId"]] += params["update"]["content"]["text"]
    assert list(said.values()) == [f"project {number}" for number in range(20)]
    assert peak_megabytes(server.process) < 150
    assert server.close() == 0


def test_large_requests_behind_a_slow_one_are_not_all_held(box):
    server = box.serve("--eco", "off")
    server.start_request("call_tool", name="Bash", input={"command": "sleep 2"})
    last = [server.start_request("set_model", model="m" * (8 << 20)) for _ in range(30)][-1]
    assert server.response(last) == {}
    assert peak_megabytes(server.process) < 200


def test_only_the_oldest_finished_background_commands_are_forgotten(box):
    server = box.serve()
    for number in range(1, MAX_KEPT + 3):
        server.bash("true", run_in_background=True)
        server.tool("BashOutput", id=f"bg{number}")
    assert [server.tool("BashOutput", id=name)["is_error"] for name in ("bg1", "bg2")] == [True, False]


def test_acp_refuses_a_session_past_the_limit_until_one_is_closed(box):
    server = spawn_with_few_descriptors(box, Process, "acp")

    def ask(method, **params):
        server.send(jsonrpc.request(1, method, params))
        return server.until(lambda frame: "id" in frame)

    *opened, refused = (ask("session/new", cwd=str(box.project)) for _ in range(MACOS_DESCRIPTORS // 4 + 1))
    assert "close one" in refused["error"]["message"]
    ask("session/close", sessionId=opened[0]["result"]["sessionId"])
    assert "result" in ask("session/new", cwd=str(box.project))
