"""Messages that are sent while a turn runs, and prompts that only look like commands."""

import threading

import pytest

from e2e.harness import BYPASS, PATIENCE_SECONDS, Process, of_type, user, wait_for
from e2e.scripted_model import call, http_error, overflow
from protocol import jsonrpc

WAIT = call("Bash", command="touch begun; until [ -e over ]; do sleep 0.02; done")


def send(server, text, priority=None):
    """The text doubles as its id."""
    server.send(user(text) | {"uuid": text, "priority": priority})


@pytest.fixture
def busy(box, scripted):
    """Gives a server that is in the middle of a command, and its model."""

    def start(*later_steps, provider="anthropic"):
        model = scripted([WAIT, *later_steps])
        server = box.serve(*BYPASS, env=model.env(provider))
        send(server, "Fix it.")
        wait_for((box.project / "begun").exists)
        return server, model

    return start


def let_finish(box, server):
    server.control("mcp_status")  # Its reply shows that the earlier lines have been read.
    (box.project / "over").touch()


def test_next_joins_the_turn_and_shares_its_result(box, busy, provider):
    server, model = busy("Fixed.", "Later too.", provider=provider)
    send(server, "Afterwards, tidy up.")
    send(server, "Leave a alone.", "next")
    send(server, "And b.", "next")
    let_finish(box, server)
    first, second = server.result(), server.result()
    assert first["user_message_uuids"] == ["Fix it.", "Leave a alone.", "And b."]
    assert second["user_message_uuids"] == ["Afterwards, tidy up."]
    sent = repr(model.requests[1].body)
    assert sent.index("Leave a alone.") < sent.index("And b.")
    assert "tidy up" not in sent
    assert not list(box.sessions.glob("*/waiting-*"))


def test_next_gets_its_own_turn_if_the_running_one_ends_first(box, scripted):
    may_answer = threading.Event()
    model = scripted(lambda request: may_answer.wait(30) and "Done.")
    server = box.serve(env=model.env())
    send(server, "First.")
    wait_for(lambda: model.requests)
    send(server, "Too late.", "next")
    server.control("mcp_status")
    may_answer.set()
    assert [server.result()["user_message_uuid"] for _ in range(2)] == ["First.", "Too late."]
    assert model.requests[1].prompts == ["First.", "Too late."]


def test_next_joins_a_request_that_waits_out_a_rate_limit(box, scripted):
    model = scripted([http_error(429, "Try again in 1s"), "Done."])
    server = box.serve(env=model.env())
    send(server, "Fix it.")
    wait_for(lambda: model.requests)
    send(server, "Leave a alone.", "next")
    assert server.result()["user_message_uuids"] == ["Fix it.", "Leave a alone."]
    assert "Leave a alone." in repr(model.requests[1].body)


def test_next_joins_after_the_compaction_that_an_overflow_brings(box, busy):
    def summary(request):
        send(server, "Leave a alone.", "next")
        server.control("mcp_status")
        sent.set()
        return "Summary."

    sent = threading.Event()
    server, model = busy(overflow(), summary, "Done.")
    let_finish(box, server)
    assert sent.wait(PATIENCE_SECONDS)
    assert server.result()["user_message_uuids"] == ["Fix it.", "Leave a alone."]
    assert "Leave a alone." in repr(model.requests[-1].body)


def test_next_outlasts_an_interrupt(busy):
    server, _ = busy("Heard.")
    send(server, "Do this instead.", "next")
    server.start_request("interrupt")
    assert [server.result()["result"] for _ in range(2)] == ["Interrupted.", "Heard."]


def test_now_interrupts_and_goes_first(busy):
    server, _ = busy("One.", "Two.")
    send(server, "Afterwards.")
    send(server, "Stop, do this.", "now")
    results = [server.result() for _ in range(3)]
    assert [result["user_message_uuid"] for result in results] == ["Fix it.", "Stop, do this.", "Afterwards."]
    assert results[0]["terminal_reason"] == "aborted_tools"


def test_next_overtakes_a_question_about_cost_but_not_a_fresh_start(box, busy):
    server, model = busy("Fixed.", "Afresh.")
    for text in ("/cost", "Mind the tests.", "/clear", "New topic."):
        send(server, text, "next")
    let_finish(box, server)
    answered = [server.result()["user_message_uuids"] for _ in range(4)]
    assert answered == [["Fix it.", "Mind the tests."], ["/cost"], ["/clear"], ["New topic."]]
    assert model.requests[-1].prompts == ["New topic."]


def test_a_message_that_cannot_be_sent_fails_alone(box, busy):
    server, _ = busy("Fixed.")
    send(server, "/xyzzy", "next")
    let_finish(box, server)
    assert [server.result()["is_error"] for _ in range(2)] == [False, True]


def test_a_compaction_keeps_steering_word_for_word(box, busy):
    server, model = busy(overflow(), "A summary.", "Fixed.")
    send(server, "Leave a alone.", "next")
    let_finish(box, server)
    assert server.result()["result"] == "Fixed."
    assert "Leave a alone." in repr(model.requests[-1].body)


@pytest.mark.parametrize(
    "text",
    [
        "/clear returns 500 for an empty basket",
        "/clear fails",
        "/undo the rename only",
        "/help me find the leak",
        "/model returns 404 too",
        "/permissions returns 403",
        "/health returns 500",
        "/health fails",
        " /clear",
        " /compact is slow",
        " /xyzzy",
    ],
)
def test_a_sentence_that_starts_with_a_slash_is_text(box, scripted, text):
    model = scripted(["One.", "Two."])
    server = box.serve(env=model.env())
    server.prompt("Earlier.")
    assert server.prompt(text)["result"] == "Two."
    assert model.requests[-1].prompts == ["Earlier.", text]


def test_a_mistyped_command_says_how_to_send_it_as_text(box):
    server = box.serve()
    for text in ("/ecco off", "/claer", "/health"):
        assert "start with a space" in server.prompt(text)["result"]
    assert not of_type(server.frames, "assistant")


class Editor(Process):
    def open(self, cwd):
        self.send(jsonrpc.request("new", "session/new", {"cwd": str(cwd)}))
        self.session = self.reply("new")["sessionId"]
        return self

    def say(self, method, text, **more):
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        self.send(jsonrpc.request(text, method, params | more))

    def reply(self, request_id):
        return self.until(lambda frame: frame.get("id") == request_id)["result"]


def test_an_editor_steers_with_the_acp_extension(box, scripted):
    model = scripted([WAIT, "Fixed.", "Started."])
    editor = box.spawn("acp", *BYPASS, env=model.env(), kind=Editor).open(box.project)
    editor.say("session/prompt", "Fix it.")
    wait_for((box.project / "begun").exists)
    editor.say("_session/steering", "Leave a alone.")
    assert editor.reply("Leave a alone.") == {"outcome": "injected"}
    (box.project / "over").touch()
    assert editor.reply("Fix it.") == {"stopReason": "end_turn"}
    assert "Leave a alone." in repr(model.requests[1].body)

    editor.say("_session/steering", "Idle?", _meta={"steering": {"idleBehavior": "promptRequired"}})
    assert editor.reply("Idle?")["outcome"] == "promptRequired"
    editor.say("_session/steering", "Go.")
    assert editor.reply("Go.") == {"outcome": "startedNewTurn"}
    editor.until(lambda frame: "Started." in repr(frame) or len(model.requests) == 3)


def test_an_editors_prompt_stays_open_for_steering_that_came_late(box, scripted):
    may_answer = threading.Event()
    model = scripted(lambda request: may_answer.wait(30) and "Done.")
    editor = box.spawn("acp", env=model.env(), kind=Editor).open(box.project)
    editor.say("session/prompt", "First.")
    wait_for(lambda: model.requests)
    editor.say("_session/steering", "Too late.")
    editor.reply("Too late.")
    may_answer.set()
    editor.reply("First.")
    assert model.requests[-1].prompts == ["First.", "Too late."]
