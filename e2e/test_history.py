"""Masking, the date and the session's bill, through the real process."""

import json
import re
import shutil
import sys
import time
from datetime import date
from pathlib import Path

import pytest

from e2e.harness import BYPASS
from e2e.scripted_model import call, reply, say
from tests.eco.support import source

STORED_BY_0_2 = Path(__file__).parent / "fixtures/session-v2"
DAY = 24 * 60 * 60


def writes(count):
    return [call("Write", file_path=f"{n}.py", content=source(n * 100, n * 100 + 80)) for n in range(count)]


def move_back(box, seconds):
    """Make the one stored session that much older."""
    [path] = box.sessions.glob("*/transcript.jsonl")
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records:
        if "time" in record:
            record["time"] -= seconds
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_a_stub_that_the_model_copies_is_never_written_or_run(box, scripted, provider):
    stub = "[eco: old text masked, 81 lines written to a.py] [full output: $ECO/1]"
    box.write("a.py", "work\n")
    copies = (
        call("Write", file_path="b.py", content=stub),
        call("Bash", command=f"cat > a.py <<'E'\n{stub}\nE"),
    )
    model = scripted([reply(*copies), "Sorry."])
    box.serve(*BYPASS, env=model.env(provider)).prompt("Go.")
    assert ["placeholder" in result.text for result in model.requests[1].tool_results] == [True, True]
    assert {path.name: path.read_text() for path in box.project.iterdir()} == {"a.py": "work\n"}


@pytest.mark.parametrize(
    ("pause", "settings", "is_masked"),
    [
        (0, "", False),
        (600, "", True),
        (600, "mask_old_output = false", False),
        (600, "enabled = false", False),
    ],
)
def test_a_resume_after_the_cache_has_gone_cold_masks_old_arguments(
    box, scripted, pause, settings, is_masked
):
    box.configure(f"[eco]\n{settings}")
    model = scripted([*writes(12), "Done.", "Yes."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Write them.")
    server.close()
    move_back(box, pause)
    box.serve(*BYPASS, "-c", env=model.env()).prompt("Is that all?")
    assert (b"81 lines written to 0.py" in model.requests[-1].raw) == is_masked
    assert b"value_1140" in model.requests[-1].raw


def test_a_new_day_is_a_note_and_the_system_prompt_keeps_the_first(box, scripted):
    model = scripted(["Hello.", "Again."])
    server = box.serve(env=model.env())
    server.prompt("Hello.")
    server.close()
    move_back(box, 3 * DAY)
    box.serve("-c", env=model.env()).prompt("What day is it?")
    first, resumed = (request.body for request in model.requests)
    assert f"Date: {date.today()}" in json.dumps(first["system"])
    assert f"Date: {date.fromtimestamp(time.time() - 3 * DAY)}" in json.dumps(resumed["system"])
    assert f"The date is now {date.today()}" in json.dumps(resumed["messages"])


@pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")
@pytest.mark.parametrize("from_the_start", [True, False])
def test_the_sandboxs_rules_are_given_once_and_never_change_the_system_prompt(box, scripted, from_the_start):
    model = scripted(["One.", "Two.", "Three."])
    server = box.serve("--permission-mode", "sandbox" if from_the_start else "default", env=model.env())
    server.prompt("First.")
    server.control("set_permission_mode", mode="sandbox")
    server.prompt("Second.")
    server.prompt("Third.")
    first, _, last = (request.body for request in model.requests)
    assert first["system"] == last["system"]
    given = [json.dumps(last[part]).count("run in a sandbox") for part in ("system", "messages")]
    assert given == ([1, 0] if from_the_start else [0, 1])


def test_status_gives_the_saving_in_money_and_a_resume_keeps_it(box, scripted):
    box.configure("[prices.priced]\ninput = 100\noutput = 0")
    steps = [call("Bash", command="seq 1 3000"), say("Done.")]
    model = scripted([reply(step, input_tokens=5_000) for step in steps])
    server = box.serve(*BYPASS, "--model", "priced", env=model.env())
    server.prompt("Count.")
    spared = server.control("eco", arg="status")["stats"]["saved_tokens"]
    status = server.prompt("/eco status")["result"]
    server.close()
    money = re.search(r"has cost \$1\.00, against an estimated \$([\d.]+) with eco off.*", status)
    assert float(money[1]) == pytest.approx(1 + spared / 10_000, abs=0.01)
    assert money[0] in box.serve("-c", "--model", "priced", env=model.env()).prompt("/eco status")["result"]


def test_a_session_of_format_2_opens_whole_and_becomes_format_3(box, scripted):
    shutil.copytree(STORED_BY_0_2, box.sessions / "stored")
    box.configure("[eco]\nmask_old_output = false")
    model = scripted(["Yes."])
    box.serve("--resume", "stored", env=model.env()).prompt("Still there?")
    sent = [block for message in model.requests[0].messages for block in message["content"]]
    blocks = [{key: value for key, value in block.items() if key != "cache_control"} for block in sent]
    assert "has moved this session" in blocks.pop(-2)["text"]  # It was stored in another folder.
    assert blocks == json.loads((STORED_BY_0_2 / "expected-blocks.json").read_text())
    assert (box.sessions / "stored/transcript.jsonl").read_text().startswith('{"type":"session","version":3')
