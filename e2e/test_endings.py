"""A reply that did not end properly is never taken for a whole one."""

import json

import pytest

from e2e.harness import BYPASS, of_type, user, wait_for
from e2e.scripted_model import call, http_error, reply, say, stall


def cut_off(*parts):
    return reply(*parts, stop_reason="max_tokens")


def refusal(*parts):
    return reply(*parts, stop_reason="refusal")


def test_a_cut_answer_is_continued_and_given_whole(box, scripted, provider):
    model = scripted([cut_off(say("One, tw")), say("o, three.")])
    result = box.serve(env=model.env(provider)).prompt("Count.")
    assert (result["is_error"], result["result"]) == (False, "One, two, three.")
    assert "cut off" in model.requests[1].last_text


def test_an_answer_that_never_ends_fails_with_what_there_is(box, scripted, provider):
    model = scripted(lambda request: cut_off(say("la ")))
    done = box.run("-p", "Sing.", env=model.env(provider))
    assert (done.returncode, done.stdout, len(model.requests)) == (1, "", 4)
    assert "la la la la" in done.stderr
    assert "cut short" in done.stderr


@pytest.mark.parametrize("reason", ["max_tokens", "refusal", "stop_sequence", "a_new_reason"])
def test_calls_run_only_after_tool_use(box, scripted, reason):
    model = scripted([reply(call("Bash", command="touch ran"), stop_reason=reason), "Done."])
    result = box.serve(*BYPASS, env=model.env()).prompt("Go.")
    assert not (box.project / "ran").exists()
    assert result["is_error"] == (reason in ("refusal", "a_new_reason"))


def test_a_paused_reply_is_sent_back_unchanged(box, scripted):
    model = scripted([reply(say("Looking."), stop_reason="pause_turn"), " Found it."])
    assert box.serve(env=model.env()).prompt("Go.")["result"] == "Looking. Found it."
    assert model.requests[1].messages[-1]["role"] == "assistant"


def test_a_reply_that_fills_the_window_is_asked_for_again_after_compacting(box, scripted):
    model = scripted([reply(say("Half"), stop_reason="model_context_window_exceeded"), "SUMMARY", "Whole."])
    assert box.serve(env=model.env()).prompt("Go.")["result"] == "Whole."
    assert "SUMMARY" in model.requests[-1].first_prompt


def test_a_refused_request_leaves_the_history_also_after_a_resume(box, scripted, provider):
    model = scripted(["Hello.", call("Bash", command="echo AWKWARD"), refusal(say("No.")), "Four.", "Six."])
    server = box.serve(*BYPASS, env=model.env(provider))
    server.prompt("Hi.")
    refused = server.prompt("Something AWKWARD.")
    assert (refused["is_error"], refused["terminal_reason"]) == (True, "refused")
    server.prompt("Two and two?")
    server.close()
    box.serve("--continue", env=model.env(provider)).prompt("And two more?")
    for request in model.requests[-2:]:
        assert b"AWKWARD" not in request.raw
        assert request.first_prompt == "Hi."
        assert "effects remain" in request.prompts[1]


@pytest.mark.parametrize("ending", [cut_off, refusal])
def test_a_subagent_that_did_not_finish_gives_an_error(box, scripted, ending):
    def script(request):
        if request.first_prompt == "Look.":
            return ending(say("All is"))
        return "Done." if request.tool_results else call("Task", prompt="Look.")

    model = scripted(script)
    box.serve(env=model.env()).prompt("Go.")
    (result,) = model.requests[-1].tool_results
    assert result.is_error
    assert result.text.startswith("The subagent did not finish")


@pytest.mark.parametrize("ending", [cut_off, refusal])
def test_a_summary_that_is_not_whole_replaces_nothing(box, scripted, ending):
    model = scripted(["One.", ending(say("The user")), ending(say("The user")), "Two."])
    server = box.serve(env=model.env())
    server.prompt("First.")
    assert server.prompt("/compact")["is_error"]
    server.prompt("Second.")
    assert model.requests[-1].prompts == ["First.", "Second."]


@pytest.mark.parametrize("summary", [say("SUMMARY"), cut_off(say("SUMM"))], ids=["useless", "cut"])
def test_compaction_that_does_not_help_is_not_repeated(box, scripted, summary):
    box.configure("[model]\ncontext_window = 10000")
    steps = iter([reply(call("Bash", command=f"echo {n}"), input_tokens=9000 + n) for n in range(6)])
    asked = []

    def script(request):
        if "replaced by a summary" in request.last_text:
            asked.append(request)
            return summary
        return next(steps, "Done.")

    assert box.serve(*BYPASS, env=scripted(script).env()).prompt("Go.")["result"] == "Done."
    assert 1 <= len(asked) <= 2


@pytest.mark.parametrize("how", ["interrupt", "kill", "error"])
def test_an_unanswered_prompt_is_marked_as_withdrawn_once(box, scripted, how):
    model = scripted([http_error(400) if how == "error" else stall(), "Four."])
    server = box.serve(env=model.env())
    server.send(user("Drop the tables."))
    wait_for(lambda: model.requests)
    if how == "interrupt":
        server.start_request("interrupt")
    if how != "kill":
        server.result()
    server.kill()
    box.serve("--continue").close()
    box.serve("--continue", env=model.env()).prompt("Two and two?")
    first, note, last = model.requests[-1].first_prompt.split("\n")
    assert (first, "withdrawn" in note, last) == ("Drop the tables.", True, "Two and two?")


READ, WRITE, RUN = (
    call("Read", file_path="a"),
    call("Write", file_path="b", content="x"),
    call("Bash", command="make"),
)


@pytest.mark.parametrize(
    ("calls", "allowed", "code"),
    [
        ([WRITE, RUN], "Read", 1),
        ([READ, RUN], "Read", 1),
        ([WRITE, READ], "Read", 1),
        ([RUN, READ], "Read", 0),
        ([WRITE, RUN], "Write", 0),
    ],
)
def test_print_mode_fails_if_denials_left_it_nothing_to_do(box, scripted, calls, allowed, code):
    box.write("a", "text")
    done = box.run("-p", "Go.", "--allowedTools", allowed, env=scripted([*calls, "Well."]).env())
    assert (done.returncode, done.stdout) == (code, "Well.\n")
    assert ("nothing was changed" in done.stderr) == bool(code)


def test_print_mode_gives_the_result_frame_as_json(box, scripted):
    model = scripted(["Four.", refusal()])
    good = box.run("-p", "Two and two?", "--output-format", "json", env=model.env())
    bad = box.run("-p", "More.", "-c", "--output-format", "json", env=model.env())
    unstarted = box.run("-p", "More.", "--resume", "nonesuch", "--output-format", "json")
    frames = of_type([json.loads(done.stdout) for done in (good, bad, unstarted)], "result")
    assert [done.returncode for done in (good, bad, unstarted)] == [0, 1, 2]
    assert [frame["is_error"] for frame in frames] == [False, True, True]
    assert frames[0]["result"] == "Four."
    assert frames[0]["session_id"] == frames[1]["session_id"] != ""
