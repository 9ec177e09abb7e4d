"""What goes wrong around the server: kills, disks, clients and model endpoints."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from agent_server.agent.notes import WITHDRAWN
from e2e.harness import (
    BYPASS,
    PATIENCE_SECONDS,
    PROGRAM,
    is_running,
    of_type,
    peak_megabytes,
    pid_in,
    request,
    user,
    wait_for,
)
from e2e.scripted_model import call, cut, nonsense, raw_call, reply, say, stall
from protocol import jsonrpc
from protocol.framing import MAX_LINE_BYTES

SLEEPER = "echo $$ > pid; sleep 300"


def warnings_of(server):
    return [frame["message"] for frame in server.frames if frame.get("subtype") == "warning"]


def line(frame):
    return json.dumps(frame).encode() + b"\n"


@pytest.fixture
def bare(box):
    """Starts the server on pipes that nobody reads."""
    started = []

    def start(*command, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        started.append(subprocess.Popen(command, cwd=box.project, env=box.env, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_prompts_that_were_waiting_reach_the_model_after_a_resume(box, scripted, number):
    model = scripted([call("Bash", command=SLEEPER), "Done.", "Done again."])
    server = box.serve(*BYPASS, env=model.env())
    for text in ("First.", "Second.", "Third."):
        server.send(user(text))
    server.control("eco", arg="status")
    pid_in(box.project / "pid")
    server.process.send_signal(number)
    if number == signal.SIGTERM:
        assert [server.result()["result"] for _ in range(3)] == ["The server was stopped."] * 3
    server.process.wait(PATIENCE_SECONDS)

    resumed = box.serve("--continue", env=model.env())
    resumed.prompt("Fourth.")
    assert "2 prompts waiting" in warnings_of(resumed)[0]
    resumed.close()
    box.serve("--continue", env=model.env()).prompt("Fifth.")
    heard = [text for text in "\n".join(model.requests[-1].prompts).split("\n") if not text.startswith("[")]
    assert heard == ["First.", "Second.", "Third.", "Fourth.", "Fifth."]


def test_clear_drops_the_prompts_that_were_waiting(box, scripted):
    model = scripted([stall(), "Done."])
    server = box.serve(env=model.env())
    server.send(line(user("First.")) + line(user("Second.")))
    server.control("eco", arg="status")
    assert model.stalled.wait(PATIENCE_SECONDS)
    server.kill()
    resumed = box.serve("--continue", env=model.env())
    resumed.prompt("/clear")
    resumed.prompt("Third.")
    assert model.requests[-1].prompts == ["Third."]


@pytest.mark.parametrize("rounds", [4, pytest.param(60, marks=pytest.mark.soak)])
def test_signals_at_random_moments_lose_no_prompt_and_leave_no_child(box, scripted, rounds):
    def script(request):
        if request.last_text.endswith("Last."):
            return "Done."
        busy = call("Bash", command="echo $$ >> pids; sleep 300 & echo $! >> pids; seq 1 $RANDOM")
        return "Done." if len(request.messages) % 3 == 0 else reply(say("words " * 2_000), busy)

    box.configure("[model]\ncontext_window = 100_000_000")
    model, chance, accepted, pids = scripted(script), random.Random(rounds), [], box.write("pids", "")
    for count in range(rounds):
        server = box.serve(*BYPASS, *["--continue"] * bool(count), env=model.env())
        for text in (f"<{count}a>", f"<{count}b>"):
            server.send(user(text))
            accepted.append(text)
        server.control("set_model")
        if count % 4:
            server.until(lambda frame: frame["type"] == "assistant")
        time.sleep(chance.uniform(0, 0.1))
        server.process.send_signal(chance.choice([signal.SIGTERM, signal.SIGKILL]))
        server.process.wait(PATIENCE_SECONDS)
    assert box.serve("--continue", env=model.env()).prompt("Last.")["result"] == "Done."
    assert [text for text in accepted if text not in "".join(model.requests[-1].prompts)] == []
    wait_for(lambda: not any(map(is_running, pids.read_text().split())))


def test_sigterm_answers_the_calls_of_an_mcp_host(box):
    server = box.spawn("mcp")
    server.send(jsonrpc.request(1, "tools/call", {"name": "Bash", "arguments": {"command": SLEEPER}}))
    pid = pid_in(box.project / "pid")
    server.process.terminate()
    assert server.until(lambda frame: frame.get("id") == 1)["result"]["isError"]
    wait_for(lambda: not is_running(pid))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs to change another process's limits")
def test_a_full_disk_loses_no_output_and_the_transcript_catches_up(box, scripted):
    model = scripted(["One.", call("Bash", command="seq 1 2000"), "Two.", "Three."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("First.")
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (600, usual[1]))
    assert server.prompt("Second.")["result"] == "Two."
    assert model.requests[-1].last_text == "\n".join(map(str, range(1, 2001)))
    assert box.saved_outputs() == []
    transcript_warning, undo_warning = warnings_of(server)
    assert "Cannot write" in transcript_warning
    assert "no copy could be kept" in undo_warning
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
    server.close()
    box.serve("--continue", env=model.env()).prompt("Third.")
    assert model.requests[-1].prompts == ["First.", "Second.", "Third."]


@pytest.mark.parametrize("state", ["under a file", "read-only"])
def test_without_a_usable_state_folder_the_session_works_and_says_so(box, scripted, state):
    folder = box.home / "state"
    folder.touch() if state == "under a file" else folder.mkdir(0o500)
    if state == "read-only" and os.access(folder, os.W_OK):
        pytest.skip("this user may write anywhere")
    model = scripted([call("Bash", command="seq 1 2000"), "Done."])
    server = box.serve(*BYPASS, env=model.env() | {"XDG_STATE_HOME": str(folder)})
    assert server.prompt("Go.")["result"] == "Done."
    assert model.requests[-1].last_text == "\n".join(map(str, range(1, 2001)))
    assert "Cannot write" in warnings_of(server)[0]
    assert server.close() == 0


def test_a_state_folder_that_is_deleted_under_a_session_is_written_again(box, scripted):
    noisy = call("Bash", command="mkdir -p sub; cd sub; seq 1 2000")
    model = scripted([noisy, "One.", "Two.", call("Bash", command="pwd"), "Three."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("First.")
    shutil.rmtree(box.home / ".local")
    server.prompt("Second.")
    server.close()
    box.serve(*BYPASS, "--continue", env=model.env()).prompt("Third.")
    assert model.requests[-1].prompts == ["First.", "Second.", "Third."]
    assert model.requests[-1].tool_results[0] == model.requests[1].tool_results[0]
    assert model.requests[-1].last_text == str(box.project / "sub")


def test_a_warning_about_the_transcript_comes_after_init(box, scripted):
    server = box.serve(env=scripted(["One."]).env())
    server.prompt("First.")
    server.close()
    with (box.sessions / server.session_id / "transcript.jsonl").open("a") as transcript:
        transcript.write('{"type":"mess')
    assert [frame["subtype"] for frame in box.pipe(b"", "--continue")] == ["init", "warning"]


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_folder_whose_name_is_not_utf_8(box, scripted):
    box.project /= os.fsdecode(b"caf\xe9")
    box.write("a", "text")
    steps = ["mkdir sub; cd sub; seq 1 2000", "rmdir ../sub", "pwd"]
    calls = [
        *(call("Bash", command=step) for step in steps),
        call("Read", file_path="a"),
        call("Read", file_path="b"),
    ]
    model = scripted([reply(*calls), "Done.", "Again."])
    server = box.serve(*BYPASS, env=model.env())
    assert server.prompt("Go.")["result"] == "Done."
    given = "\n".join(result.text for result in model.requests[-1].tool_results)
    assert all(words in given for words in ("no longer exists", "\ntext", "b does not exist"))
    assert server.control("get_context_usage")["totalTokens"]
    assert server.close() == 0
    assert box.serve("--resume", server.session_id, env=model.env()).prompt("Go.")["result"] == "Again."


FLOODS = {
    "--stdio": lambda id: request(id, "interrupt"),
    "acp": lambda id: jsonrpc.request(id, "initialize", {"protocolVersion": 1}),
    "mcp": lambda id: jsonrpc.request(id, "tools/call", {"name": "eco", "arguments": {"arg": "help"}}),
}


def flood_until_it_pushes_back(process, dialect):
    """Gives how many requests were sent whole."""
    os.set_blocking(descriptor := process.stdin.fileno(), False)
    count, refused_since = 0, None
    while not refused_since or time.monotonic() - refused_since < 0.5:
        try:
            os.write(descriptor, line(FLOODS[dialect](f"{count:0400}")))
            count, refused_since = count + 1, None
        except BlockingIOError:
            refused_since = refused_since or time.monotonic()
            time.sleep(0.001)
        assert count < 100_000
    return count


@pytest.mark.parametrize("dialect", FLOODS)
def test_a_client_that_stops_reading_holds_the_server_up_and_loses_nothing(bare, dialect):
    process = bare(PROGRAM, dialect)
    process.stdin.write(line(FLOODS[dialect]("first")))
    process.stdin.flush()
    process.stdout.peek(1)
    count = flood_until_it_pushes_back(process, dialect)
    assert peak_megabytes(process) < 150
    process.stdin.close()
    assert len(process.stdout.readlines()) == count + 1 + (dialect == "--stdio")
    assert process.wait(PATIENCE_SECONDS) == 0


def test_sigterm_ends_a_server_whose_client_has_stopped_reading(box, bare):
    process = bare(PROGRAM, "--stdio")
    process.stdin.write(line(request("1", "call_tool", name="Bash", input={"command": f"({SLEEPER}) &"})))
    process.stdin.flush()
    pid_in(box.project / "pid")
    flood_until_it_pushes_back(process, "--stdio")
    process.terminate()
    assert process.wait(PATIENCE_SECONDS) == 128 + signal.SIGTERM


def test_a_client_that_closes_stdout_ends_the_server_and_its_commands(box, bare):
    process = bare(PROGRAM, "--stdio")
    process.stdin.write(line(request("1", "call_tool", name="Bash", input={"command": SLEEPER})))
    process.stdin.flush()
    pid = pid_in(box.project / "pid")
    process.stdout.close()
    process.stdin.write(b"not JSON\n")
    process.stdin.flush()
    assert process.wait(PATIENCE_SECONDS) == 0
    assert (process.stderr.read(), is_running(pid)) == (b"", False)


@pytest.mark.parametrize("stderr", ["never opened", "closed", "full"])
def test_a_server_that_has_something_to_log_does_not_need_stderr(box, bare, stderr):
    box.env["XDG_STATE_HOME"] = str(box.write("a file", ""))
    reading, writing = os.pipe()
    with open(reading, "rb") as unread, open(writing, "wb", buffering=0) as pipe:
        os.set_blocking(writing, False)
        while stderr == "full" and pipe.write(b"x" * 512):
            pass
        os.set_blocking(writing, True)
        if stderr == "closed":
            unread.close()
        redirect = "2>&-" if stderr == "never opened" else ""
        process = bare("sh", "-c", f'exec "$0" --stdio {redirect}', PROGRAM, stderr=pipe)
        script = line(user("Go.")) + line(request("1", "call_tool", name="Bash", input={"command": "echo a"}))
        frames = [json.loads(text) for text in process.communicate(script, PATIENCE_SECONDS)[0].splitlines()]
    assert [frame["subtype"] for frame in of_type(frames, "system")] == ["init", "warning"]
    assert of_type(frames, "control_response")[0]["response"]["response"]["content"] == "a"
    assert process.returncode == 0


def test_a_full_queue_does_not_keep_out_the_answer_that_the_turn_waits_for(box, scripted):
    model = scripted([call("Bash", command="touch made"), "Done."])
    server = box.serve(env=model.env())
    server.send(user("Go."))
    question = server.question()

    def send():
        server.send(line(user("/eco status")) * 3_000)
        server.answer(question, behavior="allow")

    threading.Thread(target=send, daemon=True).start()
    texts = [server.result()["result"] for _ in range(3_001)]
    assert (texts.count("Done."), sum("waiting already" in text for text in texts)) == (1, 2_001)


def test_a_script_longer_than_the_queue_is_served_whole(box):
    frames = box.pipe(
        b"".join(line(request(str(n), "set_model")) + line(user("/eco status")) for n in range(1_500))
    )
    assert [frame["response"]["subtype"] for frame in of_type(frames, "control_response")] == [
        "success"
    ] * 1_500
    assert [frame["subtype"] for frame in of_type(frames, "result")] == ["success"] * 1_500


def test_a_slash_command_behind_a_turn_does_not_hold_up_a_change_of_mode(box, scripted):
    server = box.serve(env=scripted([stall()]).env())
    server.send(line(user("Go.")) + line(user("/eco status")))
    assert server.control("set_permission_mode", mode="plan") == {"mode": "plan"}
    server.control("interrupt")


@pytest.mark.parametrize("dialect", ["acp", "mcp"])
def test_a_json_rpc_request_past_a_limit_is_refused_by_its_id(box, dialect):
    server = box.spawn(dialect)
    for id, (value, cause) in enumerate(
        [
            (b'"%s"' % bytes(MAX_LINE_BYTES), "32 MiB"),
            (b"[" * 10**5, "nested"),
            (b"[%s0]" % (b"[]," * 10**7), "values"),
        ]
    ):
        server.send(b'{"jsonrpc":"2.0","id":%d,"method":"ping","params":{"id":7,"a":%s}}\n' % (id, value))
        refusal = server.until(lambda frame: True)
        assert (refusal["id"], cause in refusal["error"]["message"]) == (id, True)
    assert peak_megabytes(server.process) < 250


def test_a_session_outlasts_an_endpoint_that_misbehaves(box, scripted, provider):
    half = call("Bash", command="touch never")
    faults = [stall(half), cut(half), nonsense(), nonsense(b"\xff\0<html>", "text/html"), nonsense(b"")]
    model = scripted([*faults, "Done."])
    env = model.env(provider) | {"AGENT_SERVER_MAX_RETRIES": "0"}
    server = box.serve(*BYPASS, env=env | {"AGENT_SERVER_STALL_SECONDS": "2"})
    results = [server.prompt(f"<{count}>") for count in range(5)]
    assert all(result["is_error"] for result in results)
    assert not any("Internal" in result["result"] for result in results)
    server.close()
    assert box.serve("--continue", env=env).prompt("<5>")["result"] == "Done."
    said = "\n".join(model.requests[-1].prompts).replace(WITHDRAWN, "")
    assert said.split() == [f"<{count}>" for count in range(6)]
    assert not (box.project / "never").exists()


def test_an_endpoint_that_gives_every_call_the_same_id(box, scripted, provider):
    def same(name, **arguments):
        return raw_call(name, json.dumps(arguments), id="call_0")

    inner = reply(same("Bash", command="echo a"), same("Bash", command="echo b"))
    model = scripted(
        [same("Task", prompt="Look."), inner, "Report.", same("Bash", command="echo c"), "Done."]
    )
    assert box.run("-p", "Go.", *BYPASS, env=model.env(provider)).stdout == "Done.\n"
    assert [result.text for result in model.requests[2].tool_results] == ["a", "b"]
    assert [result.text for result in model.requests[4].tool_results] == ["Report.", "c"]


def test_a_subagents_huge_report_is_cut_and_saved(box, scripted):
    report = "\n".join(f"finding {count}" for count in range(20_000))
    model = scripted([call("Task", prompt="Look."), report, "Done."])
    box.serve(env=model.env()).prompt("Go.")
    given = model.requests[-1].last_text
    assert len(given) <= 30_000
    assert given.endswith("finding 19999\n[full output: $ECO/1]")
    assert box.saved_outputs()[0].read_text() == report
