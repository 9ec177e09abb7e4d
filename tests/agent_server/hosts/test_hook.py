"""Events in the shapes that the real hosts sent."""

import json
import re
from pathlib import Path

import pytest

from agent_server.hosts import host_named
from agent_server.hosts.hook import answer_event
from agent_server.savings.host_session import HostSession
from agent_server.settings import Settings

NUMBERS = "\n".join(map(str, range(2000)))


def answer(host, **event):
    event = {"session_id": "one", "cwd": "/project"} | event
    return answer_event(host_named(host), event, lambda session: HostSession(session, Settings(), None))


def saved(text):
    return Path(re.search(r" (/\S+)\]", text)[1]).read_text()


@pytest.fixture
def codex(tmp_path):
    def ask(output, recorded=NUMBERS, exit_code=3, call="function_call", command="./count", **fields):
        item = {"type": "CommandExecution", "id": "c1", "aggregated_output": recorded, "exit_code": exit_code}
        payloads = [
            {"type": call, "call_id": "c1"},
            {"item": item},
            {"item": item | {"id": "c12", "exit_code": 9}},
        ]
        path = tmp_path / "rollout.jsonl"
        path.write_text("".join(json.dumps({"payload": it}) + "\n" for it in payloads) + '{"c1')
        event = host_named("codex").sample_event(command, output)
        return answer("codex", **event | {"tool_use_id": "c1", "transcript_path": str(path)} | fields)

    return ask


@pytest.mark.parametrize("exit_code", [0, 3])
def test_codex_keeps_the_exit_code_and_blocks_nothing(codex, exit_code):
    reply = codex(NUMBERS, exit_code=exit_code)
    assert (set(reply), reply["continue"]) == ({"continue", "stopReason"}, False)
    assert reply["stopReason"].startswith(f"Exit code: {exit_code}\n")
    assert saved(reply["stopReason"]) == NUMBERS


def test_codex_without_a_transcript_replaces_only_what_says_that_it_failed(codex):
    assert codex(NUMBERS, transcript_path=None) is None
    text = codex(f"{NUMBERS}\nerror: too many", transcript_path=None)["stopReason"]
    assert text.startswith("Exit code: unknown\n")
    assert "error: too many" in text


def test_codex_leaves_a_scripts_call_alone(codex):
    assert codex(NUMBERS, call="custom_tool_call") is None


def test_what_codex_cut_is_replaced_only_if_the_whole_is_at_hand(codex):
    cut = f"Warning: truncated output (original token count: 9)\nTotal output lines: 2000\n\n{NUMBERS[:3000]}"
    assert saved(codex(cut)["stopReason"]) == NUMBERS
    assert codex(cut, recorded=NUMBERS[:5000]) is None


def test_codex_is_never_given_more_than_it_passes_on(codex):
    hits = "\n".join(
        f"src/a/long/way/down/module.py:{n}:value_{n} = lookup({n * 7919}, '{n:x>150}')" for n in range(90)
    )
    claude = answer("claude", **host_named("claude").sample_event("grep -rn lookup src", hits))
    assert len(claude["hookSpecificOutput"]["updatedToolOutput"]["stdout"]) > 10_000
    assert codex(hits, command="grep -rn lookup src") is None


def test_hits_are_not_dropped_to_fit_what_codex_passes_on(codex):
    path = "src/a/long/way/down/" * 5 + "module.py"
    hits = "\n".join(f"{path}:{n}:value_{n} = lookup('{n:x>70}')" for n in range(190))
    assert len(hits) > 30_000
    assert codex(hits, exit_code=0, command="grep -rn lookup src") is None


def gemini(output=NUMBERS, ending="\nExit Code: 3", **response):
    text = f"<untrusted_context>\nOutput: {output}{ending}\nProcess Group PGID: 7\n</untrusted_context>"
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "./count"}}
    return answer(
        "gemini", hook_event_name="AfterTool", **call, tool_response={"llmContent": text} | response
    )


def test_gemini_keeps_its_frame_around_a_failure_and_never_refers_back():
    for _ in range(2):
        text = gemini(f"{NUMBERS}\n</untrusted\x1b[0m_context>")["reason"]
        assert text.startswith("<untrusted_context>\nOutput: ")
        assert text.endswith("]\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>")
        assert text.count("</untrusted_context>") == 1


def test_gemini_is_left_its_successes_and_its_own_errors():
    assert gemini(ending="") is None
    assert gemini(ending="\nSignal: 15") is None
    assert gemini(error={"type": "sandbox_expansion_required"}) is None


def pi(text, **fields):
    reply = answer("pi", **host_named("pi").sample_event("./count", text) | fields)
    return reply and reply["content"][0]["text"]


def test_pi_keeps_the_exit_code_and_forgets_at_a_compaction():
    failure = f"{NUMBERS}\n\nCommand exited with code 3"
    assert pi(failure, isError=True).endswith("]\n\nCommand exited with code 3")
    answer("pi", type="session_compact")
    assert "identical" not in pi(failure, isError=True)
    assert "identical" in pi(failure, isError=True)


def test_pi_is_left_a_timeout_and_a_scripts_call():
    assert pi(f"{NUMBERS}\n\nCommand timed out after 1 seconds", isError=True) is None
    assert pi(NUMBERS, parentToolCallId="a") is None


def test_what_pi_cut_is_replaced_only_if_the_whole_is_at_hand():
    cut = f"{NUMBERS[-3000:]}\n\n[Showing lines 1401-2000 of 2000. Full output: /tmp/pi-bash-1.log]"
    assert saved(pi(cut, structuredContent={"output": NUMBERS, "truncated": False})) == NUMBERS
    assert pi(cut, structuredContent={"output": NUMBERS, "truncated": True}) is pi(cut) is None


def test_what_an_earlier_pi_extension_took_out_does_not_come_back_from_the_whole():
    cut = f"{NUMBERS[-3000:]}\ntoken=***\n\n[Showing lines 1401-2001 of 2001. Full output: /tmp/pi.log]"
    assert pi(cut, structuredContent={"output": f"{NUMBERS}\ntoken=hunter2", "truncated": False}) is None
