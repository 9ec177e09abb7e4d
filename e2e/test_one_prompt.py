"""`agent-server -p`, on a terminal and in a pipe."""

import os
import select
import subprocess
import sys
from contextlib import suppress

import pytest

from e2e.harness import BYPASS, PATIENCE_SECONDS, PROGRAM, is_running, pid_in
from e2e.scripted_model import call, http_error, reply, say

# Ctrl-C only becomes a signal on a controlling terminal.
LOGIN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, box, model, *arguments):
        self._keyboard, inner = os.openpty()
        command = [sys.executable, "-c", LOGIN, PROGRAM, "-p", "Go.", *arguments]
        self.process = subprocess.Popen(command, stdin=inner, cwd=box.project, env=box.env | model.env())
        os.close(inner)
        self._shown = b""

    @property
    def shown(self):
        return self._shown.decode(errors="replace").replace("\r\n", "\n")

    def _read(self):
        assert select.select([self._keyboard], [], [], PATIENCE_SECONDS)[0], self.shown
        with suppress(OSError):
            self._shown += (data := os.read(self._keyboard, 65536))
            return data

    def answer(self, keys):
        asked = self.shown.count("Allow?")
        while self.shown.count("Allow?") == asked:
            assert self._read(), self.shown
        self.type(keys)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def exit_code(self):
        while self._read():
            pass
        return self.process.wait()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)


@pytest.fixture
def terminal(box, request):
    def start(*arguments):
        started = Terminal(box, *arguments)
        request.addfinalizer(started.close)
        return started

    return start


def test_questions_calls_and_savings(box, scripted, terminal):
    commands = ["seq 1000", "touch a # \x1b[2J", "printf one", "printf one"]
    model = scripted([reply(say("Looking."), *(call("Bash", command=c) for c in commands)), "All done."])
    screen = terminal(model)
    for keys in ("what\n", "Y\n", "n\n", "a\n"):
        screen.answer(keys)
    assert screen.exit_code() == 0
    assert [result.text for result in model.requests[1].tool_results][1:] == [
        "Permission denied: the user declined",
        "one",
        "one",
    ]
    assert [screen.shown.count(text) for text in ("Looking.\n", "All done.\n", "\x1b[2J")] == [1, 1, 0], (
        screen.shown
    )
    assert "> Bash seq 1000" in screen.shown
    assert "tokens (head-cap)" in screen.shown


def test_ctrl_c_at_a_question_drops_those_behind_it(box, scripted, terminal):
    model = scripted([reply(*(call("Read", file_path=str(box.home / name)) for name in "abc"))])
    screen = terminal(model)
    screen.answer("\x03")
    assert screen.exit_code() == 130
    assert screen.shown.count("Allow?") == 1


def test_ctrl_c_ends_a_running_command(box, scripted, terminal):
    screen = terminal(scripted([call("Bash", command="echo $$ > pid; sleep 300")]), *BYPASS)
    pid = pid_in(box.project / "pid")
    screen.type("\x03")
    assert screen.exit_code() == 130
    assert not is_running(pid)
    assert "--resume" in screen.shown


def test_in_a_pipe_stdout_is_the_answer_alone(box, scripted):
    model = scripted([reply(say("Looking."), call("Bash", command="touch a")), "It is fine."])
    done = box.run("-p", "--eco", "on", "Review this.", input="\ufeffa diff", env=model.env())
    assert (done.returncode, done.stdout) == (1, "It is fine.\n")
    assert model.requests[0].first_prompt == "Review this.\n\na diff"
    assert "nobody to ask" in done.stderr
    assert "\x1b" not in done.stderr


def test_a_slow_pipe_is_waited_for_and_that_is_said(box, scripted):
    model = scripted(["Fine."])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [PROGRAM, "-p", "Review."], cwd=box.project, env=box.env | model.env(), **pipes
    ) as run:
        assert b"Waiting for stdin" in run.stderr.readline()
        assert run.communicate(b"3 failed", PATIENCE_SECONDS)[0] == b"Fine.\n"
    assert model.requests[0].first_prompt == "Review.\n\n3 failed"


def test_a_failure_goes_to_stderr(box, scripted):
    done = box.run("-p", input="Go.", env=scripted([http_error(401)]).env())
    assert (done.returncode, done.stdout) == (1, "")
    assert "ANTHROPIC_API_KEY" in done.stderr


def test_an_edit_is_shown_as_a_diff_before_the_question(box, scripted, terminal):
    box.write("a.py", "one\ntwo\n")
    edit = call("Edit", file_path="a.py", old_string="wo", new_string="hree")
    screen = terminal(scripted([call("Read", file_path="a.py"), edit, "Done."]))
    screen.answer("y\n")
    assert screen.exit_code() == 0
    assert "   one\n\x1b[31m  -two\x1b[0m\n\x1b[32m  +three\x1b[0m\nAllow?" in screen.shown


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_no_text_can_send_escape_codes(scripted, terminal, output_format):
    hostile = "a\x1b]0;title\x07\x9b2J\u202e"
    script = [reply(say(hostile), call("Bash", command=f"false # {hostile}"), call(hostile)), hostile]
    screen = terminal(scripted(script), *BYPASS, "--output-format", output_format)
    assert screen.exit_code() == 0
    assert "title" in screen.shown
    assert [code for code in ("\x1b]", "\x07", "\x9b", "\u202e") if code in screen.shown] == []
