import anyio
import pytest

from bench.replay.__main__ import compare
from bench.replay.cache import Block, PromptCache
from bench.replay.evidence import Evidence
from bench.replay.player import play
from bench.replay.script import Call, Step, find_scripts
from eco.settings import EcoSettings
from tests.agent_server.hosts.support import NUMBERS, WRITERS, Turn, session_file, written


def reads(count, seconds_apart=10):
    """Each step reads a new file, which defines names of its own."""
    steps = []
    for number in range(count):
        lines = {line: f"value_{number}_{line} = compute({line * 7919})" for line in range(1, 200)}
        call = Call("Read", {"file_path": f"src/m{number}.py"}, "\n".join(lines.values()), lines=lines)
        steps.append(Step(1.8e9 + number * seconds_apart, "" if number else "Go.", "", "", [call]))
    return steps


@pytest.mark.parametrize("host", WRITERS)
def test_each_hosts_session_is_played_once_and_nothing_is_run(tmp_path, host):
    command = f"touch {tmp_path}/ran; ./count"
    turns = [Turn(str(n), fresh=100 + n, argument=command, output=NUMBERS) for n in range(4)]
    session_file(tmp_path / "whole.jsonl", host, turns)
    session_file(tmp_path / "earlier.jsonl", host, turns[:3])
    (script,) = find_scripts(tmp_path, 2, None).values()
    session = compare(script, EcoSettings(), 0.1)
    assert (session.steps, session.extra_steps) == (4, 0)
    assert session.change < -0.5
    assert not (tmp_path / "ran").exists()


def test_a_recorded_path_stays_inside_the_scratch_project(tmp_path):
    use = {"type": "tool_use", "id": "a", "name": "Read", "input": {"file_path": "/../../etc/x.py"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "     7→import os"}
    records = [
        {"type": "assistant", "message": {"content": [use]}},
        {"type": "user", "message": {"content": [result]}},
    ]
    ((step,),) = find_scripts(written(tmp_path / "a.jsonl", *records), 1, None).values()
    assert (step.calls[0].arguments["file_path"], step.calls[0].lines) == ("etc/x.py", {7: "import os"})


def test_masking_lowers_the_bill_of_a_long_session():
    script = reads(70)
    assert compare(script, EcoSettings(), 0.1).change < -0.1
    assert compare(script, EcoSettings(mask_old_output=False), 0.1).change == pytest.approx(0, abs=0.02)


def test_a_step_that_needs_what_was_masked_pays_to_read_it_again():
    def played(pattern):
        script = reads(70)
        script.append(Step(script[-1].time, "", "", "", [Call("Grep", {"pattern": pattern}, "none")]))
        return anyio.run(play, script, EcoSettings(), 0.1)

    recent, forgotten = played("value_69_5"), played("value_1_5")
    assert (recent.extra_steps, forgotten.extra_steps) == (0, 1)
    assert forgotten.bill > recent.bill


def test_an_edit_relies_on_the_lines_that_it_replaces():
    evidence, read = Evidence(), Call("Read", {"file_path": "a"}, "first\n    return the total\nlast")
    evidence.note(read)
    step = Step(0, "", "", "", [Call("Edit", {"old_string": "return the total"})])
    assert evidence.lost_sources(step, [read.output]) == []
    assert evidence.lost_sources(step, ["[masked]"]) == [(read, read.output)]


@pytest.mark.parametrize(
    ("ttl", "seconds", "between", "is_read"),
    [("5m", 299, 0, True), ("5m", 301, 0, False), ("1h", 301, 0, True), ("5m", 1, 25, False)],
)
def test_the_cache_is_read_only_in_time_and_near_a_breakpoint(ttl, seconds, between, is_read):
    cache = PromptCache(0.1)
    written_tokens = cache.charge([Block(NUMBERS, ttl)], 0).cache_creation_input_tokens
    assert cache.bill == written_tokens * (2 if ttl == "1h" else 1.25)
    blocks = [Block(NUMBERS, None), *[Block("more", None)] * between, Block("last", ttl)]
    assert cache.charge(blocks, seconds).cache_read_input_tokens == (written_tokens if is_read else 0)
