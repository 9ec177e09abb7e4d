"""A session goes on, and says what is true, when a model service misbehaves."""

import pytest

from e2e.harness import BYPASS, of_type
from e2e.scripted_model import call, http_error, reply, say, think


@pytest.mark.parametrize("silence", [reply(), say(" \n"), think("Hm.")], ids=["nothing", "blank", "thinking"])
def test_an_empty_reply_is_followed_up(box, scripted, provider, silence):
    model = scripted([call("Bash", command="true"), silence, "Done."])
    assert box.serve(*BYPASS, env=model.env(provider)).prompt("Go.")["result"].strip() == "Done."


def test_a_model_that_stays_silent_fails_the_prompt(box, scripted):
    result = box.serve(env=scripted(lambda request: reply()).env()).prompt("Go.")
    assert result["is_error"]
    assert "empty" in str(result)


def test_a_result_that_a_content_filter_refuses_does_not_end_the_session(box, scripted, provider):
    def answer(request):
        if any("delicate" in result.text for result in request.tool_results):
            return http_error(400, "Content Exists Risk")
        return call("Bash", command="cat notes") if request.last_text == "Read it." else "Done."

    box.write("notes", "delicate")
    server = box.serve(*BYPASS, env=scripted(answer).env(provider))
    refused = server.prompt("Read it.")
    assert refused["is_error"]
    assert "content filter" in str(refused)
    assert server.prompt("Go on without it.")["result"] == "Done."


@pytest.mark.parametrize(("model", "count"), [("nonesuch", 1), ("gemini-3.1-pro-preview", 0)])
def test_a_guessed_window_is_warned_of_once(box, scripted, model, count):
    server = box.serve("--model", model, env=scripted(["One.", "Two."]).env())
    server.prompt("Go.")
    server.prompt("Again.")
    assert sum("is a guess" in str(frame) for frame in of_type(server.frames, "system")) == count
