"""Savings across a session, through the real process."""

import json
import re
from itertools import pairwise

import pytest

from agent_server.history.pieces import FILE_IN_USE_TURNS, RECENT_TURNS
from e2e.harness import BYPASS, of_type
from e2e.scripted_model import call, reply, say, think
from tests.eco.support import source

FILE = source(1, 80)


def test_repeats_and_runs_cover_bash_read_and_grep(box):
    box.write("a.py", FILE)
    server = box.serve()
    server.bash("cat a.py")
    assert server.bash("cat a.py")["content"].startswith("[eco: identical to ")
    server.bash("true")  # At once, a Read would be asking again.
    read = server.tool("Read", file_path="a.py")
    assert "lines as in bash#1 `cat a.py`]" in read["content"]
    server.tool("Edit", file_path="a.py", old_string="value_40 ", new_string="changed ")
    again = server.tool("Read", file_path="a.py")["content"]
    assert "    changed = compute_something(argument_40)" in again
    assert len(again) < len(FILE) / 4
    server.tool("Grep", pattern="argument_.5")
    assert server.tool("Grep", pattern="argument_.5")["output"]["ecoFilter"] == "identical"

    assert (
        FILE.rstrip() in server.tool("Read", file_path=re.search(r"\$ECO/\d+", read["content"])[0])["content"]
    )
    assert server.control("eco", arg="status")["stats"]["by_filter"]["already-shown"]["read_backs"] == 1
    server.prompt("/clear")
    assert "[eco" not in server.bash("cat a.py")["content"]
    server.prompt("/eco off")
    assert "[eco" not in server.bash("cat a.py")["content"]


def test_a_read_that_a_refused_edit_asks_for_gives_the_text(box):
    box.write("a.py", FILE)
    server = box.serve()
    server.tool("Read", file_path="a.py")
    box.write("a.py", FILE.replace("value_40 ", "changed "))
    refusal = server.tool("Write", file_path="a.py", content="")
    assert "Read it again" in refusal["content"]
    assert "[eco" not in server.tool("Read", file_path="a.py")["content"]


def test_a_page_is_never_called_identical(box):
    box.write("a.py", FILE)
    server = box.serve()
    for _ in range(2):
        page = server.tool("Read", file_path="a.py", limit=40)["content"]
    assert "go on with offset=41" in page
    for _ in range(2):
        hits = server.tool("Grep", pattern="value", output_mode="content", head_limit=40)["content"]
    assert "go on with offset=40" in hits


def test_a_grep_of_saved_output_is_a_read_back_and_stays_whole(box):
    server = box.serve()
    server.bash("seq 1 1000")
    first, second = (server.tool("Grep", pattern="7", path="$ECO/1")["content"] for _ in range(2))
    assert "177" in first
    assert second == first
    assert server.control("eco", arg="status")["stats"]["by_filter"]["head-cap"]["read_backs"] == 2


def test_references_stay_within_one_conversation_and_survive_resume(box, scripted):
    box.write("a.py", FILE)
    cat = call("Bash", command="cat a.py")
    model = scripted(
        [cat, call("Task", prompt="Look."), cat, "Seen.", "Done.", cat, "Again.", "Summary.", cat, "Anew."]
    )
    server = box.serve(*BYPASS, env=model.env())
    server.bash("cat a.py")
    server.prompt("Go.")
    server.close()
    resumed = box.serve(*BYPASS, "--continue", env=model.env())
    for prompt in ("Again.", "/compact", "Anew."):
        resumed.prompt(prompt)
    main, subagent, after_resume, after_compaction = (model.requests[at].last_text for at in (1, 3, 6, 9))
    assert main == subagent == after_compaction == FILE.rstrip()
    assert after_resume.startswith("[eco: identical to ")


def test_the_level_rises_with_reported_usage_and_falls_after_compaction(box, scripted):
    steps = [
        (10_000, "seq 1 1000"),
        (110_000, "seq 2001 3000"),
        (170_000, "seq 4001 4100; echo 'error: kept'; seq 200"),
    ]
    model = scripted(
        [*(reply(call("Bash", command=text), input_tokens=used) for used, text in steps), "Done.", "Summary."]
    )
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Go.")
    raw = [frame["tool_use_result"] for frame in of_type(server.frames, "user")]
    assert [result["ecoLevel"] for result in raw] == ["Lite", "Full", "Ultra"]
    assert ["[adaptive" in result["ecoContent"] for result in raw] == [False, True, True]
    assert "[adaptive: Full] [see remaining: tail -n +37 " in raw[1]["ecoContent"]
    assert "error: kept" in raw[2]["ecoContent"]
    assert "level Ultra" in server.prompt("/eco status")["result"]
    server.prompt("/compact")
    assert server.control("eco", arg="status")["level"] == "Lite"


def test_a_frontends_own_calls_reach_ultra_by_estimate(box):
    box.configure("[eco]\ncompact_threshold_tokens = 1000")
    box.write("a.py", source(1, 200))
    server = box.serve()
    server.bash("cat a.py")
    assert "[adaptive: Ultra]" in server.bash("seq 1 300")["content"]


def test_long_unrecognised_output_that_failed_is_summarised(box):
    reply = box.serve().bash("seq 1 400; echo 'fatal: the widget is gone'; seq 401 900; exit 1")
    lines = reply["content"].split("\n")
    assert (reply["output"]["ecoFilter"], len(lines) <= 40) == ("summary", True)
    assert "fatal: the widget is gone" in reply["content"]
    assert lines[-22:] == [*map(str, range(881, 901)), "[full output: $ECO/1]", "Exit code 1"]


def history(request):
    """Each block, less the cache breakpoints, which move."""
    text = json.dumps(request.messages).replace(', "cache_control": {"type": "ephemeral"}', "")
    return json.loads(text)


@pytest.mark.parametrize("eco", ["on", "off"])
def test_old_results_are_masked_in_rare_batches(box, scripted, provider, eco):
    for number in range(60):
        box.write(f"{number}.py", source(number * 100, number * 100 + 80))
    reads = [reply(think("Next."), call("Read", file_path=f"{number}.py")) for number in range(60)]
    model = scripted([*reads, "Done.", call("Read", file_path="0.py"), "Done."])
    server = box.serve("--eco", eco, *BYPASS, env=model.env(provider))
    server.prompt("Read them all.")
    server.close()
    box.serve("--eco", eco, *BYPASS, "--continue", env=model.env(provider)).prompt("Look back.")

    histories = list(map(history, model.requests))
    edits = [at for at, (old, new) in enumerate(pairwise(histories), 1) if new[: len(old)] != old]
    assert len(edits) in ((1, 2, 3) if eco == "on" else (0,))
    for at in edits:
        results = [result.text for result in model.requests[at].tool_results]
        assert all(text.startswith("[eco: old result masked; read ") for text in results[:-FILE_IN_USE_TURNS])
        assert not any("masked" in text for text in results[-RECENT_TURNS:])
        saved = box.sessions / server.session_id / "out" / re.search(r"\$ECO/(\d+)", results[0])[1]
        assert saved.read_text() == model.requests[1].last_text
    assert model.requests[-1].last_text == model.requests[1].last_text


@pytest.mark.parametrize(
    "damage", [None, b"", b"{nonsense", b'{"version": 1, "facts": 7}', b'{"version": 9}']
)
def test_the_session_context_survives_resume_or_is_rebuilt(box, scripted, damage):
    model = scripted([call("Bash", command="echo 'Error: no widget'; false"), "Hm.", say("Summary.")])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Go.")
    server.close()
    path = box.sessions / server.session_id / "context.json"
    stored = path.read_bytes()
    assert json.loads(stored)["version"] == 1
    if damage is not None:
        path.write_bytes(damage)
    assert not box.serve("--continue", env=model.env()).prompt("/compact")["is_error"]
    assert "Errors seen:\n- Error: no widget" in model.requests[-1].last_text
    assert path.read_bytes() == stored
