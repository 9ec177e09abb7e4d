"""The fixtures are transcripts that pi 1.11, Codex 0.177 and Gemini CLI 0.72 wrote, less their prompts."""

import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.hosts.transcripts.files import TranscriptFile, zstd
from tests.agent_server.hosts.support import NUMBERS, replayed, written

FIXTURES = Path(__file__).with_name("fixtures")


def results(path):
    return [result.shell for step in TranscriptFile(path) for result in step.results if result.shell]


def claude_call(command, content, **fields):
    """Shaped after users' accounts of Claude Code's records."""
    use = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": content, **fields}
    return [
        {"type": kind, "message": {"content": [it]}} for kind, it in (("assistant", use), ("user", result))
    ]


@pytest.mark.parametrize(
    ("name", "replaceable"),
    [
        ("pi", [True] * 4),
        ("gemini", [True, False, False, False]),
        ("codex", [True] * 4),
        ("codex-code-mode", [False] * 2),
    ],
)
def test_real_transcripts_give_each_result_once_without_the_hosts_frame(name, replaceable):
    path = FIXTURES / f"{name}.jsonl"
    tests, numbers, *_ = found = results(path)[:4]
    assert (tests.command.split()[2], tests.exit_code) == ("pytest", 1)
    assert "1 failed, 130 passed" in tests.shown.rstrip().splitlines()[-1]
    assert (numbers.command, numbers.exit_code) == ("seq 300", 0)
    assert numbers.shown.split() == [str(number) for number in range(1, 301)]
    assert [result.replaceable for result in found] == replaceable
    estimate = replayed(path)
    assert (estimate.sessions, estimate.skipped_records) == (1, 0)
    assert estimate.eco_tokens < estimate.baseline_tokens / 2


def test_what_codex_polls_for_belongs_to_the_command_that_it_started():
    started, polled = results(FIXTURES / "codex.jsonl")[4:]
    assert started.command == polled.command
    assert (started.replaceable, polled.replaceable, polled.exit_code) == (False, True, 4)


@pytest.mark.parametrize(
    ("name", "arguments", "output"),
    [
        ("shell", {"command": ["bash", "-lc", "make"]}, '{"output":"no rule","metadata":{"exit_code":2}}'),
        ("shell_command", {"command": "make"}, "Exit code: 2\nWall time: 0.1 seconds\nOutput:\nno rule"),
    ],
)
def test_codexs_older_tools(tmp_path, name, arguments, output):
    call = {"type": "function_call", "name": name, "call_id": "a", "arguments": json.dumps(arguments)}
    answer = {"type": "function_call_output", "call_id": "a", "output": output}
    path = written(tmp_path / "a.jsonl", *({"type": "response_item", "payload": it} for it in (call, answer)))
    assert [result[:3] for result in results(path)] == [("make", "no rule", 2)]


def test_claude_codes_failures_count_but_are_out_of_its_hooks_reach(tmp_path):
    failed = claude_call("./count", f"Exit code 2\n{NUMBERS}", is_error=True)
    path = written(tmp_path / "a.jsonl", *failed, *claude_call("./list", [{"type": "text", "text": NUMBERS}]))
    assert [result[:4] for result in results(path)] == [
        ("./count", NUMBERS, 2, False),
        ("./list", NUMBERS, 0, True),
    ]
    estimate = replayed(path)
    assert (
        estimate.eco_tokens < estimate.baseline_tokens / 2 < estimate.hook_tokens < estimate.baseline_tokens
    )


def test_a_repeat_costs_less_unless_a_compaction_came_between(tmp_path):
    call, boundary = claude_call("./count", NUMBERS), {"type": "system", "subtype": "compact_boundary"}
    once = replayed(written(tmp_path / "a.jsonl", *call)).eco_tokens
    assert replayed(written(tmp_path / "b.jsonl", *call, *call)).eco_tokens < 2 * once
    assert replayed(written(tmp_path / "c.jsonl", *call, boundary, *call)).eco_tokens == 2 * once


def test_other_ways_to_store_a_transcript_give_the_same(tmp_path):
    lines = (FIXTURES / "gemini.jsonl").read_bytes()
    messages = [record for record in map(json.loads, lines.splitlines()) if "type" in record]
    forms = {
        "windows.jsonl": b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n\r\n"),
        "packed.jsonl.zst": zstd.compress(lines),
        "session-old.json": json.dumps({"sessionId": "a", "messages": messages}, indent=2).encode(),
        "renamed.jsonl": json.dumps({"sessionId": "a", "messages": messages}, indent=2).encode(),
    }
    for name, data in forms.items():
        (tmp_path / name).write_bytes(data)
        assert replayed(tmp_path / name) == replayed(FIXTURES / "gemini.jsonl")


def test_damaged_and_unknown_records_are_counted_and_the_rest_is_read(tmp_path):
    bad = [b'{"type": "mess', b"\xff\xfe", b"[1]", b"[" * 5000, b'{"type": "novel"}', b'{"type": []}']
    (path := tmp_path / "a.jsonl").write_bytes(b"\n".join([*bad, (FIXTURES / "pi.jsonl").read_bytes()]))
    estimate = replayed(path)
    assert (estimate.commands, estimate.skipped_records) == (4, 4)
    assert estimate.unread_records == {"novel": 1, "(no type)": 1}
    (torn := tmp_path / "a.jsonl.zst").write_bytes(zstd.compress(path.read_bytes())[:99])
    assert replayed(torn).skipped_records == 1


@given(
    st.sampled_from(sorted(FIXTURES.iterdir())), st.sampled_from([None, 7, "x", [], [3], {}]), st.randoms()
)
def test_no_field_of_another_type_stops_a_replay(tmp_path_factory, fixture, junk, random):
    def spoiled(value):
        if random.random() < 0.05:
            return junk
        if isinstance(value, dict):
            return {key: spoiled(inner) for key, inner in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    records = (spoiled(json.loads(line)) for line in fixture.read_bytes().splitlines())
    estimate = replayed(written(tmp_path_factory.getbasetemp() / "spoiled.jsonl", *records))
    assert estimate.eco_tokens <= estimate.hook_tokens <= estimate.baseline_tokens


def test_calls_that_never_return_do_not_pile_up(tmp_path):
    def peak(count):
        uses = (
            {"type": "tool_use", "id": str(n), "name": "Bash", "input": {"command": "x" * 999}}
            for n in range(count)
        )
        path = written(
            tmp_path / "a.jsonl", *({"type": "assistant", "message": {"content": [it]}} for it in uses)
        )
        tracemalloc.start()
        try:
            results(path)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12_000) < 1.2 * peak(3_000)


@pytest.mark.parametrize("name", ["codex", "codex-code-mode", "gemini", "pi"])
def test_a_real_transcript_counts_once_beside_an_earlier_copy_of_it(tmp_path, name):
    whole = FIXTURES / f"{name}.jsonl"
    lines = whole.read_text().splitlines(keepends=True)
    (earlier := tmp_path / "earlier.jsonl").write_text("".join(lines[: len(lines) * 2 // 3]))
    once, twice = replayed(whole), replayed(whole, earlier)
    assert replayed(earlier).commands
    assert (twice.sessions, twice.copies, twice.by_host) == (1, 1, once.by_host)


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("Copilot CLI", [{"type": "session.start", "data": {}}, {"type": "user.message", "data": {}}]),
        ("Cursor", [{"role": "user", "message": {"content": []}}]),
        ("Factory Droid", [{"type": "session_start"}, {"type": "message", "message": {"role": "user"}}]),
        ("opencode", [{"info": {"id": "ses_1"}, "messages": []}]),
        ("an unknown format", [{"level": "info"}, [1], "text"]),
    ],
)
def test_another_agents_transcript_is_named_and_not_called_damaged(tmp_path, name, records):
    estimate = replayed(written(tmp_path / "a.jsonl", *records))
    assert (estimate.unread_formats, estimate.skipped_records, estimate.sessions) == ({name: 1}, 0, 0)
