"""Transcripts, resuming and compaction."""

import json
import os
import shutil
import stat
import time
from pathlib import Path

import pytest

from e2e.harness import BYPASS, of_type, pid_in, user, wait_for
from e2e.projects import shop
from e2e.scripted_model import call, overflow, reply, say

STORED = Path(__file__).parent / "fixtures" / "session-v1"


def transcript_of(box, server):
    return box.sessions / server.session_id / "transcript.jsonl"


def test_find_a_bug_fix_it_be_killed_resume_and_go_green(box, scripted, provider):
    shop(box)
    model = scripted(
        [
            call("Bash", command="pytest -v test_prices.py"),
            reply(call("Grep", pattern="def total_cents"), call("Read", file_path="prices.py")),
            call("Edit", file_path="prices.py", old_string="// 10\n", new_string="// 100\n"),
            call("Bash", command="echo $$ > pid; sleep 300"),
            call("Bash", command="pytest -v test_prices.py"),
            lambda request: say(request.last_text),
        ]
    )
    server = box.serve(*BYPASS, env=model.env(provider))
    server.send(user("Fix the failing test."))
    pid_in(box.project / "pid")
    server.kill()

    resumed = box.serve(*BYPASS, "--continue", env=model.env(provider))
    assert resumed.session_id == server.session_id
    assert "31 passed" in resumed.prompt("Go on.")["result"]
    before, after = model.requests[3].tool_results, model.requests[4].tool_results
    assert "1 failed" in before[0].text
    assert after[:-1] == before
    assert "stopped before this call finished" in after[-1].text


def test_a_transcript_cut_at_any_point_resumes(box, scripted):
    model = scripted([reply(call("Bash", command="seq 1 1000"), call("Bash", command="cd ..")), "Done."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Go.")
    server.close()
    path = transcript_of(box, server)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    whole = path.read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole) if byte == 10]
    model.script = lambda request: "Back."
    for size in (0, 9, ends[1] - 9, ends[2], ends[3] - 1, ends[4] - 9):
        path.write_bytes(whole[:size])
        for prompt in ("Again.", "Once more."):
            assert box.run("-p", prompt, "--resume", server.session_id, env=model.env()).stdout == "Back.\n"
        assert "Again." in model.requests[-1].raw.decode()
        assert path.read_bytes().startswith(whole[:size])


def test_a_resumed_session_keeps_its_directory_and_saved_output(box, scripted):
    model = scripted([call("Bash", command="mkdir sub; cd sub; seq 1 1000"), "Done."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Go.")
    server.close()
    model.script = [call("Bash", command="pwd; tail -n 1 $ECO/1; seq 1 999 >&2"), "Done."]
    box.serve(*BYPASS, "--resume", server.session_id, env=model.env()).prompt("Again.")
    assert model.requests[-1].last_text.startswith(f"{box.project}/sub\n1000\n")


def test_a_session_of_format_1_opens_whole(box, scripted):
    shutil.copytree(STORED, box.sessions / "stored")
    box.configure("[eco]\nmask_old_output = false")
    model = scripted(["Yes."])
    box.serve("--resume", "stored", env=model.env()).prompt("Still there?")
    sent = [block for message in model.requests[0].messages for block in message["content"]]
    blocks = [{key: value for key, value in block.items() if key != "cache_control"} for block in sent]
    assert "has moved this session" in blocks.pop(-2)["text"]  # It was stored in another folder.
    assert blocks == json.loads((STORED / "expected-blocks.json").read_text())


def test_a_session_that_cannot_be_opened_is_refused_by_name(box, scripted):
    server = box.serve(env=scripted(["Hello."]).env())
    server.prompt("Hello.")
    assert "in use" in box.run("--stdio", "--resume", server.session_id).stderr
    server.close()
    assert "exists already" in box.run("--stdio", "--session-id", server.session_id).stderr
    assert "no session nonesuch" in box.run("--stdio", "--resume", "nonesuch").stderr
    assert "not a session id" in box.run("--stdio", "--resume", "../x").stderr
    transcript_of(box, server).write_text('{"type":"session","version":99}\n')
    assert "upgrade" in box.run("--stdio", "--resume", server.session_id).stderr
    assert "upgrade" in box.run("--stdio", "--resume", server.session_id, "--fork-session").stderr


def test_continue_skips_a_session_that_was_never_prompted(box, scripted):
    server = box.serve(env=scripted(["Hello."]).env())
    server.prompt("Hello.")
    server.close()
    opening = {"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": str(box.project)}}
    assert "sessionId" in box.run("acp", input=json.dumps(opening)).stdout
    assert box.serve("--continue").session_id == server.session_id


def test_a_fork_leaves_the_original_alone(box, scripted):
    model = scripted(["One.", "Two."])
    server = box.serve(env=model.env())
    server.prompt("First.")
    before = transcript_of(box, server).read_bytes()
    fork = box.serve("--continue", "--fork-session", env=model.env())
    fork.prompt("Second.")
    assert model.requests[1].prompts == ["First.", "Second."]
    assert fork.session_id != server.session_id
    assert transcript_of(box, server).read_bytes() == before


def test_only_closed_sessions_expire_and_they_go_whole(box):
    live, closed, recent = box.serve(), box.serve(), box.serve()
    for server in (live, closed, recent):
        server.bash("seq 1 1000")
    closed.close()
    recent.close()
    for path in (box.sessions / ".swept", *box.sessions.glob("*"), *box.sessions.glob("*/*")):
        if recent.session_id not in str(path):
            os.utime(path, (time.time() - 31 * 86_400,) * 2)
    box.serve()
    wait_for(lambda: not (box.sessions / closed.session_id).exists())
    assert {path.parents[1].name for path in box.saved_outputs()} == {live.session_id, recent.session_id}


@pytest.mark.parametrize("trigger", ["near the limit", "overflow", "/compact"])
def test_compaction(box, scripted, provider, trigger):
    box.configure("[model]\ncontext_window = 10000")
    used = 9000 if trigger == "near the limit" else 100
    first = [
        call("Bash", command="echo 'Error: no widget'; echo MIDDLE; false"),
        reply(say("Hm."), input_tokens=used),
    ]
    model = scripted([*first, *[overflow()] * (trigger == "overflow"), "SUMMARY", "Done.", "Resumed."])
    server = box.serve(*BYPASS, env=model.env(provider))
    server.prompt("First.")
    if trigger == "/compact":
        assert server.prompt("/compact")["result"] == "Compacted the conversation."
    assert server.prompt("Second.")["result"] == "Done."
    assert "compact_boundary" in [frame["subtype"] for frame in of_type(server.frames, "system")]
    assert "Error: no widget" in model.requests[-2].last_text
    server.close()

    box.serve("--continue", env=model.env(provider)).prompt("Third.")
    for request in model.requests[-2:]:
        text = "\n".join(request.prompts)
        assert ("SUMMARY" in text, "Second." in text, "First." in text) == (True, True, False)
        assert request.tool_results == []


def test_a_failed_compaction_loses_nothing(box, scripted):
    model = scripted(["One.", reply(), reply(), "Two."])
    server = box.serve(env=model.env())
    server.prompt("First.")
    assert server.prompt("/compact")["is_error"]
    server.prompt("Second.")
    assert model.requests[-1].prompts == ["First.", "Second."]


def test_a_prompt_too_long_for_the_model_does_not_block_the_session(box, scripted):
    model = scripted(lambda request: overflow() if len(request.raw) > 30_000 else "Fine.")
    server = box.serve(env=model.env())
    assert server.prompt("word " * 20_000)["is_error"]
    assert server.prompt("Shorter.")["result"] == "Fine."


def test_clear_starts_afresh_also_after_resume(box, scripted):
    model = scripted(["One.", "Two.", "Three."])
    server = box.serve(env=model.env())
    for prompt in ("First.", "/clear", "Second."):
        server.prompt(prompt)
    server.close()
    box.serve("--continue", env=model.env()).prompt("Third.")
    assert model.requests[-1].prompts == ["Second.", "Third."]
