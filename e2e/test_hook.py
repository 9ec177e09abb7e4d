"""`agent-server hook`, given events in the shapes of the Claude Agent SDK's types."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from e2e.harness import PROGRAM

NUMBERS = "\n".join(map(str, range(2000)))
FAILED = {"hook_event_name": "PostToolUseFailure", "error": "Exit code 1\nno such file"}


def event(stdout=NUMBERS, command="./count", response=None, **fields):
    return {
        "session_id": "one",
        "transcript_path": "/transcripts/one.jsonl",
        "cwd": "/project",
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_use_id": "toolu_1",
        "tool_response": {"stdout": stdout, "stderr": "", "interrupted": False, "isImage": False}
        | (response or {}),
    } | fields


def shown(box, *arguments, **fields):
    """The replacement's text, or None."""
    done = box.run("hook", input=json.dumps(event(*arguments, **fields)))
    assert (done.returncode, done.stderr) == (0, "")
    return (
        json.loads(done.stdout)["hookSpecificOutput"]["updatedToolOutput"]["stdout"] if done.stdout else None
    )


def saved_path(text):
    return Path(re.search(r" (/\S+)\]$", text)[1])


def test_it_replaces_the_streams_and_nothing_else(box):
    done = box.run(
        "hook", input=json.dumps(event(response={"stderr": "warning: é", "noOutputExpected": False}))
    )
    answer = json.loads(done.stdout)
    text = answer["hookSpecificOutput"]["updatedToolOutput"].pop("stdout")
    rest = {"stderr": "", "interrupted": False, "isImage": False, "noOutputExpected": False}
    assert answer == {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": rest}}
    assert len(text) < len(NUMBERS) / 4
    assert "warning: é" in text
    assert saved_path(text).read_text() == f"{NUMBERS}\nwarning: é"


def test_a_repeat_is_marked_with_its_path_but_never_twice_running(box):
    first, second, third = (shown(box) for _ in range(3))
    assert re.match(r"\[eco: identical to \w+ at bash#1 `./count`", second)
    assert saved_path(second).read_text() == NUMBERS
    assert third == first.replace("out/1", "out/3")


def test_only_the_same_command_of_the_same_agent_is_a_repeat(box):
    shown(box)
    for other in ({"session_id": "two"}, {"agent_id": "a"}, {"agent_id": "../b"}, {"command": "./recount"}):
        assert "identical" not in shown(box, **other)
    assert "identical" in shown(box, agent_id="a")
    assert ["identical" in shown(box, session_id=None) for _ in range(2)] == [False, False]


def test_a_file_read_is_never_touched(box):
    assert [shown(box, command="cat numbers.py") for _ in range(2)] == [None, None]


@pytest.mark.parametrize(("between", "is_repeat"), [(7, True), (8, False)])
def test_small_and_failed_calls_count_towards_the_last_eight(box, between, is_repeat):
    shown(box)
    shown(box, **FAILED)
    for _ in range(between - 1):
        assert shown(box, "ok", "true") is None
    assert ("identical" in shown(box)) == is_repeat


def test_intensity_rises_across_processes_and_compaction_resets_every_agent(box):
    box.configure("[eco]\ncompact_threshold_tokens = 100")
    first = shown(box)
    shown(box, agent_id="a")
    assert "[adaptive: Ultra]" in shown(box, command="./recount")
    assert shown(box, hook_event_name="PreCompact", trigger="auto") is None
    for text in (shown(box), shown(box, agent_id="a")):
        assert text.rpartition("/")[0] == first.rpartition("/")[0]
    assert saved_path(first).exists()


def test_parallel_calls_each_keep_their_own_output(box):
    with ThreadPoolExecutor(6) as pool:
        texts = list(pool.map(lambda n: shown(box, f"{NUMBERS}\n{n}", agent_id="ab"[n % 2]), range(6)))
    assert [saved_path(text).read_text() for text in texts] == [f"{NUMBERS}\n{n}" for n in range(6)]


def test_small_read_backs_and_failures_reach_the_statistics(box):
    path = saved_path(shown(box))
    shown(box, "1999", f"grep 1999 {path}")
    shown(box, command="make", **FAILED)
    assert shown(box, command=f"tail -n +1 {path}") is None
    statistics = json.loads(box.run("stats", "--json").stdout)
    assert (statistics["total"]["results"], statistics["total"]["read_backs"]) == (2, 2)
    assert list(statistics["passed_through"]) == ["make"]


def test_compaction_moves_every_backlog_to_the_statistics(box):
    shown(box, "ok", "true")
    shown(box, command="make", agent_id="a", **FAILED)
    waiting = json.loads(box.run("stats", "--json").stdout)
    assert set(waiting["passed_through"]) == {"true", "make"}
    shown(box, hook_event_name="PreCompact")
    assert [path for path in box.sessions.glob("*/*") if path.name != "about.json"] == []
    assert json.loads(box.run("stats", "--json").stdout) == waiting


def test_the_mcp_server_answers_as_the_command_does_and_shares_its_memory(box):
    server = box.spawn("mcp", "--hook", "claude")

    def ask(method, **params):
        server.send({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return server.until(lambda frame: True)["result"]

    def answer(**fields):
        as_text = {key: json.dumps(it) if isinstance(it, dict) else it for key, it in event(**fields).items()}
        result = ask("tools/call", name="hook", arguments={"agent_id": "", "error": ""} | as_text)
        assert not result["isError"]
        return json.loads(result["content"][0]["text"])

    assert [tool["name"] for tool in ask("tools/list")["tools"]] == ["hook"]
    output = answer()["hookSpecificOutput"]["updatedToolOutput"]
    assert saved_path(output.pop("stdout")).read_text() == NUMBERS
    assert output == {"stderr": "", "interrupted": False, "isImage": False}
    assert answer(stdout="ok", command="true") == answer(tool_response="{") == {}
    assert "identical" in shown(box)


@pytest.mark.parametrize(
    "response",
    [{"interrupted": True}, {"persistedOutputPath": "/tool-results/b1.txt", "persistedOutputSize": 10**6}],
)
def test_part_of_an_output_is_never_saved_as_the_whole(box, response):
    assert shown(box, response=response) is None
    assert box.saved_outputs() == []


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_bad_input_changes_nothing(box, data):
    done = box.run("hook", input=data)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("agent-server hook changed nothing: ")


@pytest.mark.parametrize(
    ("arguments", "settings", "state", "cause"),
    [
        (["--nonsense"], "", "", "--nonsense"),
        (["--host", "vim"], "", "", "vim"),
        (["--config", "missing.toml"], "", "", "missing.toml"),
        ([], "[eco]\nenabeld = true", "", "did you mean 'enabled'"),
        ([], "", "/dev/null", "/dev/null"),
        (["--eco", "off"], "", "", ""),
    ],
)
def test_a_problem_changes_nothing(box, arguments, settings, state, cause):
    box.configure(settings)
    done = box.run("hook", *arguments, input=json.dumps(event()), env={"XDG_STATE_HOME": state})
    assert (done.returncode, done.stdout) == (0, "")
    assert cause in done.stderr


@pytest.mark.parametrize("closed", ["<&-", ">&-", ">&- 2>&-"])
def test_closed_streams_still_exit_0(box, closed):
    command = ["bash", "-c", f'"$0" hook {closed}', PROGRAM]
    assert subprocess.run(command, input=json.dumps(event()).encode(), env=box.env).returncode == 0


def test_small_output_loads_none_of_the_slow_libraries(box):
    done = box.run("hook", input=json.dumps(event("ok")), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "json" in imported
    assert not imported & {"msgspec", "regex", "tree_sitter", "anyio", "argparse", "tools"}


def test_the_printed_settings_work_as_they_are_and_no_file_is_edited(box):
    box.write("my settings.toml", "")
    hooks = json.loads(box.run("hook", "--print-settings", "--config", "my settings.toml").stdout)["hooks"]
    assert list(box.home.iterdir()) == []
    assert {name: entry.get("matcher") for name, (entry,) in hooks.items()} == {
        "PostToolUse": "Bash",
        "PostToolUseFailure": "Bash",
        "PreCompact": None,
    }
    command, data = hooks["PostToolUse"][0]["hooks"][0]["command"], json.dumps(event()).encode()
    output = subprocess.check_output(command, shell=True, input=data, cwd="/", env={"HOME": str(box.home)})
    assert b"updatedToolOutput" in output
