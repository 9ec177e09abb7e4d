"""A session acts where the user is, and each model knows where that is."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from e2e.harness import BYPASS, user, wait_for
from e2e.scripted_model import call, stall

STORED = Path(__file__).parent / "fixtures" / "session-v1"
ENTER = call("Bash", command="mkdir -p inner; cd inner")
WHERE = call("Bash", command="pwd")


def listed(box):
    return json.loads(box.run("sessions", "--json").stdout)


@pytest.mark.parametrize("fork", [(), ("--fork-session",)])
def test_a_session_taken_up_in_another_checkout_works_there(box, scripted, fork):
    model = scripted([ENTER, "In.", WHERE, "Done.", WHERE, "Done."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Go in.")
    server.close()
    old, box.project = box.project, box.project.with_name("other")
    box.project.mkdir()
    for how in (("--resume", server.session_id, *fork), ("--continue",)):
        box.run("-p", "Where?", *BYPASS, *how, env=model.env())
        assert model.requests[-1].last_text == str(box.project)
        assert model.requests[-1].raw.count(b"has moved this session") == 1
    box.project = old
    assert len(listed(box)) == len(fork)


def test_a_fork_takes_no_queued_prompt(box, scripted):
    model = scripted([stall(), "Four."])
    server = box.serve(env=model.env())
    server.send(user("Think."))
    server.send(user("Then publish."))
    server.control("eco", arg="status")
    wait_for(lambda: model.requests)
    box.serve("--continue", "--fork-session", env=model.env()).prompt("Two and two?")
    assert b"publish" not in model.requests[1].raw
    assert b"withdrawn" in model.requests[1].raw
    server.kill()


def test_a_subagent_is_told_where_it_starts(box, scripted):
    model = scripted([ENTER, call("Task", prompt="Look."), WHERE, "Seen.", "Done."])
    box.serve(*BYPASS, env=model.env()).prompt("Go.")
    assert model.requests[3].last_text == f"{box.project}/inner"
    assert f"{box.project}/inner" in model.requests[2].system


def test_a_summary_says_where_the_agent_is_and_clear_takes_it_back(box, scripted):
    model = scripted([ENTER, "In.", "SUMMARY", "Yes.", WHERE, "Done."])
    server = box.serve(*BYPASS, env=model.env())
    for prompt in ("Go in.", "/compact", "Still there?", "/clear", "Where?"):
        server.prompt(prompt)
    assert f"Working directory: {box.project}/inner" in model.requests[3].first_prompt
    assert model.requests[-1].last_text == str(box.project)


def test_a_model_with_the_callers_own_system_prompt_is_told_too(box, scripted):
    model = scripted(["Yes."])
    box.serve("--system-prompt", "Be brief.", env=model.env()).prompt("Hi.")
    assert model.requests[0].system == "Be brief."
    assert str(box.project) in model.requests[0].first_prompt


def test_each_session_is_kept_as_long_as_its_own_settings_say(box):
    def stored_under(name, days):
        (config := box.home / name).write_text(f"[sessions]\nkeep_days = {days}\n")
        server = box.serve("--config", str(config))
        server.bash("seq 1000")
        server.close()
        return server.session_id

    box.configure("[sessions]\nkeep_days = 365\n")
    kept = {stored_under("long.toml", 365), stored_under("gone.toml", 365), stored_under("raised.toml", 5)}
    brief = stored_under("brief.toml", 5)
    (box.home / "gone.toml").unlink()
    (box.home / "raised.toml").write_text("[sessions]\nkeep_days = 90\n")
    shutil.copytree(STORED, box.sessions / "of-the-first-release")
    for path in box.sessions.rglob("*"):
        os.utime(path, (time.time() - 60 * 86_400,) * 2)
    assert box.run("compress", "--command", "true", "--config", str(box.home / "brief.toml")).returncode == 0
    left = {path.name for path in box.sessions.glob("[!.]*")}
    assert left == kept | {"of-the-first-release"}
    assert brief not in left


def test_a_format_1_transcript_is_relabelled_when_it_is_added_to_and_keeps_its_records(box, scripted):
    shutil.copytree(STORED, box.sessions / "stored")
    box.run("-p", "Still there?", "--resume", "stored", env=scripted(["Yes."]).env())
    header, _, records = (STORED / "transcript.jsonl").read_bytes().partition(b"\n")
    new_header, _, new_records = (box.sessions / "stored/transcript.jsonl").read_bytes().partition(b"\n")
    assert json.loads(new_header) == json.loads(header) | {"version": 3}
    assert new_records.startswith(records)


def test_sessions_lists_this_folders_with_their_first_prompts(box, scripted):
    assert (listed(box), box.run("sessions").stdout) == ([], "This folder has no stored sessions.\n")
    model = scripted(lambda request: "Yes.")
    box.run("-p", "Older\n\x1b[2J", "--system-prompt", "Be brief.", env=model.env())
    box.run("-p", "Newer", env=model.env())
    box.serve().close()
    sessions = listed(box)
    assert [session["first_prompt"] for session in sessions] == ["Newer", "Older\n\x1b[2J"]
    newer, older = box.run("sessions").stdout.splitlines()
    assert newer.startswith(sessions[0]["session_id"])
    assert older.endswith("  Older \\x1b[2J")
