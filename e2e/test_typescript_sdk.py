"""What the TypeScript Agent SDK sends and the Python one does not, as read from its version 0.3.358."""

import pytest

from e2e.harness import BYPASS, of_type, user
from e2e.scripted_model import call


def test_harmless_flags_and_fields_are_taken(box, scripted):
    flags = ["--allow-dangerously-skip-permissions", "--debug", "--thinking-display=omitted", "--workload=a"]
    server = box.serve(*BYPASS, *flags, env=scripted(["Done."]).env())
    server.control("initialize", systemPrompt=[""], title="Release", promptSuggestions=True, agents=None)
    assert server.prompt("Go.")["result"] == "Done."


def test_the_system_prompt_comes_in_initialize(box, scripted):
    model = scripted(["Done."])
    server = box.serve(env=model.env())
    parts = ["Be brief.", "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__", "It is Monday."]
    server.control("initialize", systemPrompt=parts, appendSystemPrompt="Be kind.")
    server.prompt("Go.")
    assert model.requests[0].system == "Be brief.\n\nIt is Monday.\n\nBe kind."


def test_in_process_servers_come_in_initialize_with_timeouts_in_milliseconds(box, scripted):
    model = scripted([call("mcp__app__wait"), "Done."])
    server = box.serve(*BYPASS, env=model.env())
    server.control("initialize", sdkMcpServers=["app"], sdkMcpServerConfigs={"app": {"timeout": 1000}})
    server.send(user("Go."))
    result = {"protocolVersion": "2025-11-25", "tools": [{"name": "wait"}]}
    while (question := server.question())["request"]["message"]["method"] != "tools/call":
        answer = {"jsonrpc": "2.0", "id": question["request"]["message"].get("id", 0), "result": result}
        server.answer(question, mcp_response=answer)
    server.result()
    assert "within 1 s" in model.requests[-1].last_text


def test_with_no_permission_prompts_nobody_is_asked(box, scripted):
    model = scripted([call("Bash", command="touch a"), "Done."])
    server = box.serve("--permission-prompts=none", env=model.env())
    server.prompt("Go.")
    assert model.requests[-1].tool_results[0].is_error
    assert of_type(server.frames, "control_request") == []


def test_without_persistence_nothing_is_kept_and_nothing_stored_is_changed(box, scripted):
    model = scripted(lambda request: "Done.")
    box.run("-p", "First.", "--session-id=kept", env=model.env())
    stored = (box.sessions / "kept/transcript.jsonl").read_bytes()
    for more in (["--resume=kept"], [], ["--session-id=kept"]):
        box.run("-p", "Second.", "--no-session-persistence", *more, env=model.env())
    assert [request.prompts for request in model.requests[1:]] == [["First.", "Second."], ["Second."]]
    assert [path.parent.name for path in box.sessions.glob("*/transcript.jsonl")] == ["kept"]
    assert (box.sessions / "kept/transcript.jsonl").read_bytes() == stored


def test_pasted_content_follows_the_prompt(box, scripted):
    model = scripted(["Done."])
    server = box.serve(env=model.env())
    server.send(user("Explain:") | {"pasted_content": ["one", [{"type": "text", "text": "two"}]]})
    server.result()
    assert model.requests[0].prompts == ["Explain:\none\ntwo"]


def test_fields_that_it_would_be_harmful_to_ignore_are_refused(box):
    server = box.serve()
    with pytest.raises(RuntimeError, match="dry_run"):
        server.control("rewind_files", user_message_id="a", dry_run=True)
    with pytest.raises(RuntimeError, match="disallowed_tools"):
        server.control("initialize", disallowedTools=["Bash"])
    server.send(user("Only a note.") | {"shouldQuery": False})
    assert "shouldQuery" in str(server.result())


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"agents": {"reviewer": {}}}, "agents"),
        ({"hooks": {"SessionStart": [{"hookCallbackIds": ["a"]}]}}, "SessionStart"),
    ],
)
def test_no_prompt_runs_after_a_refused_initialize(box, scripted, fields, named):
    """The SDK does not look at the answer, so its app would run without the hooks that guard it."""
    model = scripted(["Done."])
    server = box.serve(env=model.env())
    request = {"subtype": "initialize", **fields}
    server.send({"type": "control_request", "request_id": "1", "request": request})
    assert named in server.prompt("Go.")["result"]
    assert model.requests == []
    server.control("initialize")
    assert server.prompt("Go.")["result"] == "Done."
