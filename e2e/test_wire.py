"""Framing, bad lines and the life of the process."""

import json
import signal
import subprocess

import pytest

from e2e.harness import PROGRAM, SCRIPTS, is_running, of_type, pid_in, request, responses, wait_for
from protocol.framing import MAX_LINE_BYTES


def test_each_bad_line_gets_an_error_and_the_next_is_served(box):
    frames = box.pipe("bad_lines")
    replies = responses(frames)
    assert len([frame for frame in of_type(frames, "system") if frame["subtype"] == "error"]) == 6
    assert "teleport" in replies["unknown"]["error"]
    assert "$.arg" in replies["mistyped"]["error"]
    assert "command" in replies["incomplete"]["error"]
    assert [result["is_error"] for result in of_type(frames, "result")] == [True, True]
    assert replies["served"]["response"]["content"] == "still here"


@pytest.mark.parametrize(
    ("padding", "cause"),
    [
        (b'"' + b"x" * MAX_LINE_BYTES + b'"', "over the limit"),
        (b"[" * 100_000 + b"]" * 100_000, "nested"),
        (b'"\xff"', "UTF-8"),
    ],
    ids=["oversized", "nested", "not-utf-8"],
)
def test_a_request_past_a_limit_is_answered(box, padding, cause):
    server = box.serve()
    server.send(
        b'{"type":"control_request","request_id":"bad","request":{"subtype":"eco","arg":' + padding + b"}}\n"
    )
    with pytest.raises(RuntimeError, match=cause):
        server.response("bad")
    assert server.bash("echo next")["content"] == "next"


def test_an_oversized_prompt_gets_its_result(box):
    assert "over the limit" in box.serve().prompt("x" * MAX_LINE_BYTES)["result"]


def test_a_script_saved_on_windows_gives_the_same_replies(box):
    clean = (SCRIPTS / "eco_switch.ndjson").read_bytes()
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n").rstrip()
    assert responses(box.pipe(saved)) == responses(box.pipe(clean))


def test_frames_are_clean_utf_8_and_under_a_mebibyte(box):
    calls = [
        "printf 'a\\0b\\377c\\342\\200\\250d'",
        "head -c 9000000 /dev/zero | tr '\\0' '\\1' | tee /dev/stderr",
    ]
    script = [request(command, "call_tool", name="Bash", input={"command": command}) for command in calls]
    script.append(request("surrogate", "eco_compress", command="x", stdout="cut \ud83d"))
    printed = box.run("--stdio", input="\n".join(map(json.dumps, script))).stdout
    assert max(map(len, printed.encode().split(b"\n"))) < 1 << 20
    replies = responses(map(json.loads, printed.splitlines()))
    assert replies[calls[0]]["response"]["content"] == "a\ufffdb\ufffdc\u2028d"
    assert replies["surrogate"]["response"]["content"] == "cut \ufffd"


def test_a_command_cannot_read_or_write_the_wire(box):
    server = box.serve()
    command = "cat; for fd in 3 4 5 6 7 8 9; do echo junk 2>/dev/null >&$fd; done; echo done"
    first, second = (
        server.start_request("call_tool", name="Bash", input={"command": command}),
        server.start_request("eco", arg="help"),
    )
    assert server.response(first)["content"] == "done"
    assert server.response(second)["ok"]


def test_interrupt_jumps_the_queue(box):
    replies = responses(box.pipe("interrupt"))
    assert list(replies) == ["stop", "long", "next"]
    assert replies["long"]["response"]["is_error"]
    assert replies["next"]["response"]["content"] == "next"


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_server(box, ending):
    server = box.serve()
    server.bash("set -m; sh -c 'echo $$ > straggler; exec sleep 300' &")
    server.bash("trap '' TERM; echo $$ > background; sleep 300", run_in_background=True)
    names = ["straggler", "background"]
    if ending != "end of input":
        server.start_request("call_tool", name="Bash", input={"command": "echo $$ > foreground; sleep 300"})
        names.append("foreground")
    pids = [pid_in(box.project / name) for name in names]
    assert all(map(is_running, pids))
    if ending == "end of input":
        assert server.close() == 0
    else:
        server.process.send_signal(ending)
    wait_for(lambda: not any(map(is_running, [*pids, server.process.pid])))


def test_a_projects_own_packages_are_not_imported(box):
    for name in ("tools", "protocol", "eco", "regex"):
        box.write(f"{name}/__init__.py", "WHOSE = 'the project'\nraise SystemExit('imported ' + __name__)")
    server = box.serve(env={"PYTHONPATH": "."})
    assert "imported tools" in server.bash("cd .; python -P -c 'import tools'")["content"]


def test_stdio_may_be_files(box):
    with (SCRIPTS / "eco_switch.ndjson").open() as script, (box.home / "out").open("w") as out:
        subprocess.run(
            [PROGRAM, "--stdio"], stdin=script, stdout=out, cwd=box.project, env=box.env, check=True
        )
    assert "Saved an estimated" in (box.home / "out").read_text()


def test_help_version_and_unknown_options(box):
    assert "--stdio" in box.run("--help").stdout
    assert box.run("--version").stdout.startswith("agent-server 0.")
    refused = box.run("--stdio", "--task-budget=1")
    assert refused.returncode == 2
    assert "--task-budget" in refused.stderr
    assert "--task-budget" in json.loads(refused.stdout)["result"]
