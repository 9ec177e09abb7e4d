"""Background commands: waiting for a pattern, sending input, and eco on their output."""

import pytest

from e2e.harness import pid_in

BUILD = r"seq -f '12:00:00 INFO built unit %g' 4000 | sed '2000s/.*/error: no frob/'"


@pytest.fixture
def server(box):
    return box.serve()


def start(server, command):
    return server.bash(command, run_in_background=True)["output"]["backgroundTaskId"]


@pytest.mark.parametrize(
    ("command", "until"),
    [
        ("echo listening on 8080", r"on \d+$"),
        ("printf lis; sleep 0.3; echo tening", "^listening"),
        ("echo listening >&2; seq 100000 >&2", "listening"),
        (r"printf '\033[1mlistening\033[0m now'", "listening now"),
        ("printf 'listening? [y/N'", "listening? [y/N"),
    ],
)
def test_a_wait_ends_when_the_pattern_appears(server, command, until):
    name = start(server, f"sleep 0.2; {command}; sleep 300")
    content = server.tool("BashOutput", id=name, until=until, timeout=600_000)["content"]
    assert "listening" in content
    assert content.endswith("\nStill running")


def test_a_pattern_that_does_not_appear_is_said_not_to(server):
    name = start(server, "echo ready; read; exit 3")
    server.tool("BashOutput", id=name, until="ready")
    assert "has not matched" in server.tool("BashOutput", id=name, until="ready", timeout=100)["content"]
    assert server.tool("BashOutput", id=name, until="never", input="")["content"] == "Finished\nExit code 3"


def test_a_prompt_can_be_answered(server):
    name = start(server, 'while printf "Name? "; read -r name; do echo "hello $name"; done')
    server.tool("BashOutput", id=name, until="Name?")
    assert server.tool("BashOutput", id=name, input="é $x", until="hello")["content"].startswith(
        "hello é $x\n"
    )
    assert server.tool("BashOutput", id=name, input="\x04")["content"].endswith("Finished")
    assert "nothing was sent" in server.tool("BashOutput", id=name, input="late")["content"]


def test_a_command_that_waits_for_input_is_explained_once(server):
    name = start(server, "cat")
    first, second = (server.tool("BashOutput", id=name, timeout=50)["content"] for _ in range(2))
    assert "stdin is open" in first
    assert second == "Still running"


def test_input_that_is_not_read_does_not_block(server):
    reply = server.tool("BashOutput", id=start(server, "sleep 300"), input="x" * 500_000)
    assert reply["is_error"]
    assert "not reading" in reply["content"]


@pytest.mark.parametrize("lines", [["rm kept"], ["rm \\", "kept"], ["rm kept\x04"]])
def test_input_is_no_way_round_a_deny_rule(box, lines):
    kept, server = box.write("kept", ""), box.serve("--disallowedTools", "Bash(rm kept)")
    name = start(server, "bash")
    for line in [*lines, "\x04"]:
        server.tool("BashOutput", id=name, input=line, timeout=200)
    assert kept.exists()


@pytest.mark.parametrize("tool", ["BashOutput", "KillShell"])
def test_their_output_is_compressed_and_counted(box, server, tool):
    name = start(server, f"{BUILD}; echo $$ > pid; {'exit 2' if tool == 'BashOutput' else 'sleep 300'}")
    pid_in(box.project / "pid")
    content = server.tool(tool, id=name)["content"]
    assert "error: no frob" in content
    assert content.endswith("Finished\nExit code 2" if tool == "BashOutput" else "Stopped\nExit code 143")
    stats = server.control("eco", arg="status")["stats"]
    assert stats["eco_tokens"] * 10 < stats["baseline_tokens"]


@pytest.mark.parametrize("eco", ["on", "off"])
def test_eco_chooses_the_lines_of_a_timeout_past_the_cap(box, eco):
    reply = box.serve("--eco", eco).bash(f"{BUILD}; sleep 300", timeout=1500)
    assert ("error: no frob" in reply["content"]) == (eco == "on")
    assert reply["content"].endswith("Timed out after 1500 ms\nExit code 143")
    assert reply["is_error"]
