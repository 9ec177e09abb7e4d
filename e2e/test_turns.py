"""The agent loop, against a scripted model over real HTTP."""

import json
import threading

import pytest

from bench.cases import tokens
from e2e.harness import BYPASS, is_running, of_type, pid_in, user
from e2e.projects import shop
from e2e.scripted_model import call, cut, http_error, raw_call, reply, say, stall, think


def test_a_model_runs_pytest_and_is_given_the_compressed_result(box, scripted, provider):
    shop(box)
    model = scripted(
        [reply(say("Running."), call("Bash", command="pytest -v")), say("The discount is wrong.")]
    )
    frames = box.pipe("one_prompt", *BYPASS, env=model.env(provider))

    kinds = [frame["type"] for frame in frames if frame["type"] != "stream_event"]
    assert kinds == ["system", "assistant", "user", "assistant", "result"]
    raw, given = of_type(frames, "user")[0]["tool_use_result"], model.requests[1].tool_results[0].text
    assert given == f"{raw['ecoContent']}\nExit code 1"
    assert (raw["ecoFilter"], raw["exitCode"]) == ("test_runner", 1)
    assert "PASSED" in raw["stdout"]
    assert "PASSED" not in given
    assert all(
        fact in given for fact in ("test_takes_off_a_discount", "1000 == 1900", "1 failed, 130 passed")
    )
    deltas = [frame["event"].get("delta", {}).get("text", "") for frame in of_type(frames, "stream_event")]
    assert "".join(deltas) == "Running.The discount is wrong."
    assert (frames[-1]["subtype"], frames[-1]["result"], frames[-1]["num_turns"]) == (
        "success",
        "The discount is wrong.",
        2,
    )


def test_thinking_goes_back_intact_and_usage_adds_up(box, scripted):
    usage = {
        "input_tokens": 5,
        "output_tokens": 7,
        "cache_read_input_tokens": 11,
        "cache_creation_input_tokens": 13,
    }
    model = scripted(
        [reply(think("Hm.", "c2ln"), call("Bash", command="true"), **usage), reply(say("Done."), **usage)]
    )
    result = box.serve(*BYPASS, env=model.env()).prompt("Go.")
    assert model.requests[1].messages[1]["content"][0] == {
        "type": "thinking",
        "thinking": "Hm.",
        "signature": "c2ln",
    }
    assert result["usage"] == {name: 2 * count for name, count in usage.items()}


def test_thinking_that_the_api_refuses_is_dropped(box, scripted):
    refusal = http_error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    model = scripted([reply(think("Hm."), say("One.")), refusal, say("Two.")])
    server = box.serve(env=model.env())
    server.prompt("First.")
    assert server.prompt("Second.")["result"] == "Two."
    assert b"Hm." not in model.requests[2].raw


def test_the_prompt_and_tools_stay_within_1300_tokens(box, scripted, provider):
    model = scripted(["Hello."])
    box.serve(env=model.env(provider)).prompt("Hello.")
    assert tokens(model.requests[0].system) + tokens(json.dumps(model.requests[0].body["tools"])) <= 1300


def test_a_retry_is_reported_and_leaves_no_trace_in_the_history(box, scripted, provider):
    model = scripted([http_error(429, headers={"retry-after": "0"}), cut(say("Half an")), say("Whole.")])
    server = box.serve(env=model.env(provider))
    assert server.prompt("Go.")["result"] == "Whole."
    assert [frame["attempt"] for frame in server.frames if frame.get("subtype") == "api_retry"] == [1, 2]
    assert len(of_type(server.frames, "assistant")) == 1


def test_failures_name_the_cause_and_the_session_goes_on(box, scripted, provider):
    assert "ANTHROPIC_API_KEY" in box.serve().prompt("Go.")["result"]
    model = scripted([http_error(401), http_error(404, "model: nonesuch not found"), "Fine."])
    server = box.serve("--model", "nonesuch", env=model.env(provider))
    unauthorised, unknown, fine = (server.prompt("Go.") for _ in range(3))
    assert f"{provider.split('-')[0].upper()}_API_KEY" in unauthorised["result"]
    assert "--model" in unknown["result"]
    assert [result["is_error"] for result in (unauthorised, unknown, fine)] == [True, True, False]


def test_every_call_gets_a_result(box, scripted, provider):
    model = scripted(
        [reply(call("Teleport"), raw_call("Bash", '{"command": '), call("Bash", cmd="ls")), "Oh."]
    )
    box.serve(*BYPASS, env=model.env(provider)).prompt("Go.")
    unknown, unreadable, invalid = (result.text for result in model.requests[1].tool_results)
    assert "No tool named Teleport" in unknown
    assert "not run" in unreadable
    assert "missing required field `command`" in invalid


def test_a_claude_alias_becomes_a_full_name(box, scripted, provider):
    model = scripted(["Hello."])
    box.serve("--model", "opus", env=model.env(provider)).prompt("Go.")
    assert model.requests[0].model == ("claude-opus-5-6" if provider == "anthropic" else "opus")


def test_a_thinking_budget_is_refused_where_it_cannot_be_sent(box):
    assert (
        "--max-thinking-tokens"
        in box.run("--stdio", "--provider=openai", "--max-thinking-tokens=2000").stderr
    )


def test_max_turns(box, scripted):
    model = scripted(lambda request: call("Bash", command="true"))
    result = box.serve(*BYPASS, "--max-turns", "3", env=model.env()).prompt("Go.")
    assert (result["subtype"], len(model.requests)) == ("error_max_turns", 3)


def test_requests_are_answered_during_a_turn_and_interrupt_ends_it(box, scripted, provider):
    model = scripted([stall(say("Thinking")), "Back."])
    server = box.serve(env=model.env(provider))
    server.send(user("Go."))
    server.send(user("Queued."))
    assert model.stalled.wait(60)
    assert server.bash("echo meanwhile")["content"] == "meanwhile"
    server.control("interrupt")
    assert server.result()["terminal_reason"] == "aborted_streaming"
    assert server.result()["result"] == "Back."
    assert model.hung_up.wait(60)


def test_an_interrupted_turn_answers_each_call(box, scripted, provider):
    running = call("Bash", command="echo so far; echo $$ > pid; sleep 300")
    model = scripted([reply(running, call("Bash", command="touch later")), "Stopped."])
    server = box.serve(*BYPASS, env=model.env(provider))
    server.send(user("Go."))
    pid = pid_in(box.project / "pid")
    server.control("interrupt")
    assert server.result()["terminal_reason"] == "aborted_tools"
    assert not is_running(pid)
    server.prompt("And?")
    first, second = (result.text for result in model.requests[1].tool_results)
    assert first.startswith("so far\nInterrupted")
    assert "Interrupted" in second
    assert not (box.project / "later").exists()


def test_subagents_run_at_once_and_follow_the_switch(box, scripted, provider):
    arrived, flipped = threading.Barrier(3, timeout=60), threading.Event()

    def script(request):
        results = request.tool_results
        if request.first_prompt == "Delegate.":
            return "Both done." if results else reply(call("Task", prompt="one"), call("Task", prompt="two"))
        if len(results) == 1:
            arrived.wait()
            flipped.wait(60)
        steps = [
            call("Bash", command="cd /; seq 1 1000"),
            call("Bash", command="seq 2 1001"),
            say(request.first_prompt),
        ]
        return steps[len(results)]

    model = scripted(script)
    server = box.serve(*BYPASS, env=model.env(provider))
    server.send(user("Delegate."))
    arrived.wait()
    assert server.control("eco", arg="off")["stats"]["by_filter"]["head-cap"]["commands"] == 2
    flipped.set()
    assert server.result()["result"] == "Both done."

    tasks = [block["id"] for block in of_type(server.frames, "assistant")[0]["message"]["content"]]
    for task in tasks:
        raw = [
            frame["tool_use_result"]
            for frame in of_type(server.frames, "user")
            if frame["parent_tool_use_id"] == task
        ]
        assert ["ecoContent" in result for result in raw] == [True, False]
    assert {result.id: result.text for result in model.requests[-1].tool_results} == dict(
        zip(tasks, ["one", "two"], strict=True)
    )
    assert len(box.saved_outputs()) == 2


def test_subagents_nest_only_so_deep(box, scripted):
    def script(request):
        return (
            call("Task", prompt="Deeper.")
            if "Task" in request.tool_names and not request.tool_results
            else "Up."
        )

    model = scripted(script)
    assert box.serve(env=model.env()).prompt("Go.")["result"] == "Up."
    assert ["Task" in request.tool_names for request in model.requests[:4]] == [True, True, True, False]


def test_an_interrupt_reaches_subagents(box, scripted):
    steps = {"Go.": call("Task", prompt="Wait."), "Wait.": call("Bash", command="echo $$ > pid; sleep 300")}
    server = box.serve(*BYPASS, env=scripted(lambda request: steps[request.first_prompt]).env())
    server.send(user("Go."))
    pid = pid_in(box.project / "pid")
    server.control("interrupt")
    assert server.result()["terminal_reason"] == "aborted_tools"
    assert len(of_type(server.frames, "user")) == 2
    assert not is_running(pid)


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({"AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces."}, "Use tabs."),
        ({"claude.md": "\ufeffUse\r\nspaces."}, "Use\nspaces."),
    ],
)
def test_project_instructions_are_loaded(box, scripted, files, loaded):
    for name, text in files.items():
        box.write(name, text)
    model = scripted(["Yes."])
    box.serve(env=model.env()).prompt("Go.")
    assert model.requests[0].system.endswith(f":\n{loaded}")


def test_instructions_are_not_followed_out_of_the_project(box, scripted):
    (box.home / "secret").write_text("hunter2")
    (box.project / "AGENTS.md").symlink_to(box.home / "secret")
    model = scripted(["Yes."])
    box.serve(env=model.env()).prompt("Go.")
    assert "hunter2" not in model.requests[0].system


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["1", "--model", "nonesuch"], '[prices."nonesuch"]'), (["nan"], "positive"), (["0"], "positive")],
)
def test_a_budget_that_cannot_be_kept_is_refused(box, arguments, complaint):
    done = box.run("--stdio", "--max-budget-usd", *arguments)
    assert done.returncode != 0
    assert complaint in done.stderr
