"""The shell's rules."""

import base64
import io
import sys

import PIL.Image
import pytest

from e2e.harness import is_running, pid_in, wait_for
from tools.bash import old_bash


@pytest.fixture
def server(box):
    return box.serve(
        env={"ANTHROPIC_API_KEY": "secret", "OPENAI_API_KEY": "secret", "OWN": "kept", "PAGER": "less"}
    )


def test_streams_and_exit_code(server):
    reply = server.bash("echo; echo '  out  '; echo ' one' > /dev/stderr; echo two > /dev/stderr; exit 3")
    assert reply["content"] == "  out\none\ntwo\nExit code 3"
    assert reply["is_error"]
    assert reply["output"] == {
        "stdout": "\n  out  \n",
        "stderr": " one\ntwo\n",
        "exitCode": 3,
        "interrupted": False,
    }


@pytest.mark.parametrize(
    "rest", ["", "; exit 1", "; trap 'echo bye' EXIT", "; set -eux", " # note", "; exec 3>&- 9>&-"]
)
def test_the_directory_persists(box, server, rest):
    (box.project / "a b").mkdir()
    server.bash(f"cd 'a b'{rest}")
    server.bash("(cd /); cd / | cat")
    assert server.bash("pwd")["content"] == str(box.project / "a b")


def test_a_command_does_not_run_if_its_directory_has_vanished(box, server):
    server.bash("mkdir gone; cd gone")
    (box.project / "gone").rmdir()
    reply = server.bash("touch stray")
    assert reply["is_error"]
    assert "no longer exists" in reply["content"]
    assert not (box.project / "stray").exists()
    assert server.bash("pwd")["content"] == str(box.project)


def test_the_text_reaches_bash_untouched(box, server):
    text = "é $HOME `id` '\"\\ ! \r\n" * 100_000
    server.bash(f"cat > big <<'END'\n{text}END")
    assert (box.project / "big").read_bytes() == text.encode()
    assert server.bash("echo a \\\n")["content"] == "a"
    if not old_bash.note_for_model():  # Bash 3.2 does not number the lines of a command.
        assert "line 2: nowhere: command not found" in server.bash("true\nnowhere")["content"]
    assert "NUL" in server.bash("echo a\0b")["content"]


def test_the_environment_is_inherited_less_the_model_keys(box, server):
    box.write(".env", "FROM_FILE=1\n")
    assert (
        server.bash('echo "$OWN/$ANTHROPIC_API_KEY/$OPENAI_API_KEY/$FROM_FILE/$PAGER"')["content"]
        == "kept////cat"
    )


def test_nothing_waits_for_a_person(server):
    server.bash("git init -q; git config user.name t; git config user.email t@example.com")
    assert "empty commit message" in server.bash("git commit --allow-empty")["content"]
    assert server.bash("read -r line < /dev/tty")["is_error"]


def test_a_timeout_keeps_the_output_uncompressed_and_ends_the_children(box, server):
    reply = server.bash("seq 1 1000; trap '' TERM; sleep 300 & echo $! > child; wait", timeout=1500)
    assert reply["content"].startswith("\n".join(map(str, range(1, 1001))) + "\nTimed out after 1500 ms")
    assert (reply["is_error"], reply["output"]["interrupted"]) == (True, True)
    assert not is_running(pid_in(box.project / "child"))


def test_an_interrupt_returns_the_output_so_far(box, server):
    call = server.start_request(
        "call_tool", name="Bash", input={"command": "seq 1 1000; echo $$ > pid; sleep 300"}
    )
    pid = pid_in(box.project / "pid")
    server.control("interrupt")
    reply = server.response(call)
    assert reply["content"].startswith("\n".join(map(str, range(1, 1001))) + "\nInterrupted")
    assert not is_running(pid)


def test_a_call_ends_with_the_shell_and_its_child_may_go_on_printing(box, server):
    loop = "until [ -e go ]; do echo tick; sleep 0.05; done; seq 1 100000; touch survived"
    assert server.bash(f"echo started; ({loop}) &")["content"].startswith("started")
    server.bash("touch go")
    wait_for((box.project / "survived").exists)


def test_a_background_wait_returns_only_new_output(box, server):
    command = "echo first; echo $$ > pid; until [ -e go ]; do sleep 0.02; done; seq 1 10; exit 4"
    name = server.bash(command, run_in_background=True)["output"]["backgroundTaskId"]
    pid_in(box.project / "pid")
    assert server.tool("BashOutput", id=name, timeout=100)["content"] == "first\nStill running"
    box.write("go", "")
    assert server.tool("BashOutput", id=name)["content"] == "\n".join(
        [*map(str, range(1, 11)), "Finished", "Exit code 4"]
    )
    assert server.tool("BashOutput", id=name)["content"] == "Finished\nExit code 4"
    assert name in server.tool("BashOutput", id="other")["content"]


def test_a_background_command_can_be_stopped(box, server):
    name = server.bash("echo $$ > pid; sleep 300", run_in_background=True)["output"]["backgroundTaskId"]
    pid = pid_in(box.project / "pid")
    reply = server.tool("KillShell", id=name)
    assert (reply["content"].split("\n")[0], reply["is_error"]) == ("Stopped", False)
    assert not is_running(pid)


def test_a_data_uri_becomes_an_image(server):
    PIL.Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    source = {"type": "base64", "media_type": "image/png", "data": data}
    assert server.bash(f"echo 'data:image/png;base64,{data}'")["content"] == [
        {"type": "image", "source": source}
    ]
    assert server.bash("echo 'data:image/png;base64,AAAA'")["content"] == "data:image/png;base64,AAAA"


@pytest.mark.parametrize("eco", ["on", "off"])
def test_past_the_limit_both_ends_are_saved_and_the_gap_is_told(box, eco):
    reply = box.serve("--eco", eco).bash(
        "echo first; head -c 50000000 /dev/zero | tr '\\0' x; echo; echo last"
    )
    dropped = 50_000_012 - (32 << 20)
    saved = box.saved_outputs()[0].read_bytes()
    assert (saved[:6], saved[-5:]) == (b"first\n", b"last\n")
    assert f"{dropped} bytes dropped".encode() in saved
    assert str(dropped) in reply["content"]
    assert len(reply["output"]["stdout"]) <= 30_000


def test_a_command_may_kill_the_shell_that_was_ready_for_the_next(server):
    server.bash("true")
    server.bash("true")
    server.bash("sleep 0.2; kill -9 $(pgrep -P $PPID | grep -vx $$)", run_in_background=True)
    server.bash("true")
    server.tool("BashOutput", id="bg1")
    assert server.bash("echo fine")["content"] == "fine"


def test_bad_input_names_the_cause(server):
    assert "command" in server.tool("Bash")["content"]
    assert "timeout" in server.bash("true", timeout=-1)["content"]
    assert "Bash" in server.tool("Shell")["content"]


def test_a_failure_inside_a_pipeline_is_stated_and_is_no_error(box, server):
    command, shown = "(echo checking; exit 3) | tail", "checking\nPipeline exit codes: 3 | 0"
    reply, done = server.bash(command), box.run("run", "-c", command)
    assert (reply["content"], reply["is_error"]) == (shown, False)
    assert (done.stdout, done.returncode) == (f"{shown}\n", 0)


@pytest.mark.parametrize("look", ["env", "ps eww -p $PPID", "cat /proc/$PPID/environ"])
def test_no_credential_shows_in_any_environment(box, look):
    secrets = {"ANTHROPIC_AUTH_TOKEN": "swordfish-123", "COPY": "Bearer swordfish-123"}
    env = secrets | {"OPENAI_API_KEY": "swordfish", "OPENAI_BASE_URL": "http://me:swordfish@127.0.0.1:1/v1"}
    assert "swordfish" not in box.serve(env=env).bash(look)["output"]["stdout"]
    assert "swordfish" not in box.run("run", "--eco", "off", "-c", look, env=env).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a daemon")
@pytest.mark.parametrize("end", ["close", "kill"])
def test_a_daemon_does_not_outlive_the_server(box, server, end):
    server.bash("env -i setsid -f sh -c 'echo $$ > pid; exec sleep 300' >/dev/null 2>&1")
    pid = pid_in(box.project / "pid")
    server.bash("sleep 1.2")
    assert is_running(pid)
    getattr(server, end)()
    wait_for(lambda: not is_running(pid))


def test_run_passes_its_stdin_on_and_loads_no_event_loop(box):
    done = box.run("run", "--", "tee", "copy", input="piped\n", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.stdout, (box.project / "copy").read_text()) == ("piped\n", "piped\n")
    assert "msgspec" in done.stderr
    assert "anyio" not in done.stderr
