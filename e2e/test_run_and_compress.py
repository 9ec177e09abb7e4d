"""`agent-server run` and `agent-server compress`, as someone uses them from a shell."""

import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from e2e.harness import PATIENCE_SECONDS, PROGRAM, is_running, pid_in, wait_for
from e2e.projects import shop

NUMBERS = "".join(f"{number}\n" for number in range(1, 2001))


def in_shell(box, script):
    command = ["bash", "-c", script]
    return subprocess.run(
        command, cwd=box.project, env=box.env, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def start(box, command, number, handler):
    """`run`, from a parent that treats the signal so."""
    return subprocess.Popen(
        [PROGRAM, "run", "-c", command],
        cwd=box.project,
        env=box.env,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, handler),
    )


def saved_path(text):
    return Path(re.search(r" (/\S+)\]$", text, re.MULTILINE)[1])


def test_a_failing_test_run_is_compressed_explained_and_keeps_its_exit_code(box):
    shop(box)
    done = box.run("run", "--explain", "--", "pytest", "-v")
    assert done.returncode == 1
    assert "assert 1000 == 1900" in done.stdout
    assert "PASSED" not in done.stdout
    assert done.stdout.endswith("Exit code 1\n")
    assert re.match(
        r"filter: \w+; about [\d,]+ -> \d+ tokens\n  \w+: \d+ lines -> \d+, leaving out ", done.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["--", "true"], 0, ""),
        (["echo", "--explain", "-c"], 0, "--explain -c\n"),
        (["-c", "echo err >&2; echo out; exit 42"], 42, "out\nerr\nExit code 42\n"),
        (["-c", "kill -9 $$"], 137, "Exit code 137\n"),
        (["-c", ""], 0, ""),
        (["-c", "cat"], 0, "unread\n"),
        (["-c", r"printf 'caf\351 \0 é'"], 0, "caf\ufffd \ufffd é\n"),
    ],
)
def test_output_and_exit_code(box, arguments, code, text):
    done = box.run("run", *arguments, input="unread", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout, done.stderr) == (code, text, "")


def test_arguments_stay_text(box):
    odd = [
        "$(touch a)",
        "`touch b`",
        "; touch c",
        "> d",
        "*",
        "~",
        "$HOME",
        "it's",
        '"',
        "",
        "--",
        "a\nb",
        "{1,2}",
    ]
    assert box.run("run", "--", "printf", "<%s>", *odd).stdout == "".join(f"<{word}>" for word in odd) + "\n"
    assert box.run("run", "--", "sh", "-c", 'printf %s "$0" | od -An -tx1', b"\xff\xe9").stdout.split() == [
        "ff",
        "e9",
    ]
    for program in ("A=1", "if", "touch e"):
        assert box.run("run", "--", program, "true").returncode == 127
    box.run("compress", "--command", "touch f", input=NUMBERS)
    assert list(box.project.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_shows_what_it_printed(box, number):
    process = start(box, "echo so far; sleep 60 & echo $! > pid; wait", number, signal.SIG_DFL)
    pid = pid_in(box.project / "pid")
    process.send_signal(number)
    assert process.communicate()[0].startswith("so far\nInterrupted\n")
    assert process.returncode == 128 + number
    assert not is_running(pid)


def test_under_nohup_a_hangup_is_ignored(box):
    command = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo done"
    process = start(box, command, signal.SIGHUP, signal.SIG_IGN)
    pid_in(box.project / "pid")
    process.send_signal(signal.SIGHUP)
    box.write("go", "")
    assert (process.communicate()[0], process.returncode) == ("done\n", 0)


def test_nothing_is_left_running(box):
    assert box.run("run", "-c", "sleep 60 & echo $! > left").returncode == 0
    assert not is_running(pid_in(box.project / "left"))
    process = box.spawn("run", "-c", "echo $$ > pid; sleep 60")
    pid = pid_in(box.project / "pid")
    process.kill()
    wait_for(lambda: not is_running(pid))


@pytest.mark.parametrize(
    ("script", "code", "complaint"),
    [
        (
            "agent-server run -c 'until [ -e go ]; do sleep 0.02; done; echo a' | { exec <&-; touch go; }",
            141,
            "",
        ),
        ("agent-server run -- echo a <&-", 0, ""),
        ("agent-server run -- echo a >&-", 2, "cannot write to stdout"),
        ("agent-server compress --command make <&-", 2, "cannot read stdin"),
        ("mkdir gone; cd gone; rmdir ../gone; agent-server run -- true", 2, "cannot work in"),
        ("agent-server run", 2, "give either"),
        ("agent-server run -c true -- true", 2, "give either"),
        ("agent-server compress", 2, "--command"),
        ("agent-server compress --command make --exit-code x", 2, "--exit-code"),
    ],
)
def test_trouble_gets_one_line_and_no_traceback(box, script, code, complaint):
    done = in_shell(box, f"set -o pipefail; {script}")
    assert done.returncode == code
    assert complaint in done.stderr
    assert done.stderr.count("\n") == bool(complaint)


def test_compress_saves_the_very_bytes_and_a_later_run_reads_them_whole(box):
    data = NUMBERS.replace("\n", "\r\n").encode() + b"caf\xe9"
    done = box.run("compress", "--command", "./count", "--exit-code", "3", input=data)
    assert done.returncode == 0
    assert done.stdout.endswith("]\nExit code 3\n")
    assert saved_path(done.stdout).read_bytes() == data
    read = box.run("run", "--explain", "--", "grep", "-a", "", str(saved_path(done.stdout)))
    assert read.stdout == data.decode(errors="replace") + "\n"


def test_a_hint_works_as_printed_when_the_path_has_a_space(box):
    box.env["XDG_STATE_HOME"] = str(box.home / "my state")
    hint = re.search(
        r"\[(?:full output: |see remaining: tail -n \+\d+ )(.*)\]", box.run("run", "seq", "2000").stdout
    )
    assert in_shell(box, f"cat {hint[1]}").stdout == NUMBERS


def test_huge_input_keeps_both_ends_and_says_what_was_dropped(box):
    done = in_shell(
        box, "{ echo first; yes filler | head -c 70000000; echo last; } | agent-server compress --command x"
    )
    assert done.stdout.startswith("first\n")
    assert "last\n" in done.stdout
    assert "dropped" in done.stdout
    assert len(done.stdout) < 30_000
    assert saved_path(done.stdout).stat().st_size < 33 << 20


@pytest.mark.parametrize(
    ("arguments", "text", "reason"),
    [
        (["--command", "x", "--eco", "off"], NUMBERS, "eco is off"),
        (["--command", "x"], "ok\n", "the output is small"),
        (["--command", "./count -v"], NUMBERS, "never_compress"),
        (["--command", "cat numbers.py"], NUMBERS, "reads a file"),
    ],
    ids=range(4),
)
def test_explain_says_why_nothing_changed(box, arguments, text, reason):
    box.configure('[eco]\nnever_compress = ["./count"]')
    done = box.run("compress", "--explain", *arguments, input=text)
    assert done.stdout == text
    assert reason in done.stderr


def test_only_a_session_refers_back_or_raises_the_level(box):
    def runs(*options):
        return [box.run("run", *options, "--", "seq", "2000").stdout for _ in range(3)]

    box.configure("[eco]\ncompact_threshold_tokens = 1")
    assert not any("identical" in text or "adaptive" in text for text in runs())
    first, second, third = runs("--session", "../any text")
    assert "adaptive" not in first
    assert second.startswith("[eco: identical to ")
    assert saved_path(second).read_text() == NUMBERS
    assert "[adaptive: Ultra]" in third


def test_parallel_calls_of_a_session_are_all_counted_and_saved(box):
    def run(last):
        return box.run("run", "--session", "s", "--", "seq", str(last)).stdout

    with ThreadPoolExecutor(6) as pool:
        texts = list(pool.map(run, range(2000, 2006)))
    assert [saved_path(text).read_text().count("\n") for text in texts] == list(range(2000, 2006))
    run(3000)
    assert "at bash#7 " in run(3000)


def test_without_a_state_folder_the_output_comes_whole(box):
    done = box.run("run", "--session", "s", "--", "seq", "2000", env={"XDG_STATE_HOME": "/dev/null"})
    assert (done.returncode, done.stdout) == (0, NUMBERS)
