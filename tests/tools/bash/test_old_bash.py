"""Bash 3.2: choosing a newer one, and refusing what it misreads. OLD_BASH names a real one."""

import os
import random
import shutil
import subprocess

import pytest

from eco.command.parse import parse_command
from eco.command.syntax.old_bash import find_misreading
from tools.bash import old_bash, script

OLD_BASH = os.environ.get("OLD_BASH", "")
needs_bash_3 = pytest.mark.skipif(
    not OLD_BASH or not old_bash._is_old_file(OLD_BASH), reason="set OLD_BASH to the path of a bash 3.2"
)


def quoted(message):
    return f"echo \"$(cat <<'EOF'\n{message}\nEOF\n)\""


MISREAD = [
    quoted("Don't stop at an empty file"),
    quoted("Simplify\n\n1) `echo ran` is gone"),
    quoted('Handle a lone " too'),
    quoted("Join a \\\nb"),
    quoted("Keep $'a' as it is"),
    "cat <(cat <<'EOF'\nit's\nEOF\n)",
    'echo "$(cat <<EOF\n1) $(echo a)\nEOF\n)"',
    'echo "$(case a in a) echo b;; esac)"',
    'echo "$(echo a # it\'s\n)"',
    'echo "$(echo "{a,b}")"',
    "echo a |& cat",
    "echo a &>> /dev/null",
    "echo {01..03}",
    "echo a{0..9..3}",
]
READ_ALIKE = [
    quoted('fix(parser): keep `name` and "quotes"\n\n# Why\n- It cost $5, see #12'),
    "cat <<'EOF'\n1) Don't `echo ran`\nEOF",
    "IFS= read -rd '' text <<'EOF'\n1) Don't `echo ran`\nEOF\necho \"$text\"",
    'echo "$(case a in (a) echo b;; esac)"',
    'x=$(echo "{a,b}"); echo "$x"',
    "echo {1..3} '{01..03}' '|&' # it's",
]


@pytest.mark.parametrize("command", MISREAD)
def test_what_it_misreads_is_found(command):
    assert find_misreading(command)


@pytest.mark.parametrize("command", READ_ALIKE)
def test_what_it_reads_alike_passes(command):
    assert find_misreading(command) is None


def install(folder, version):
    """A stand-in that holds the mark of that version."""
    folder.mkdir()
    (folder / "bash").write_text(f"#!/bin/sh\n# @(#)Bash version {version}(1) release GNU\n")
    (folder / "bash").chmod(0o755)
    return str(folder)


@pytest.fixture
def only_old(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", install(tmp_path / "system", "3.2.57"))
    monkeypatch.setattr(old_bash, "_PACKAGE_FOLDERS", (str(tmp_path / "packages"),))


def test_with_only_an_old_bash_the_model_is_told_and_given_a_form_that_works(only_old):
    assert "3.2" in old_bash.note_for_model()
    assert "bash 3.2" in old_bash.refusal(MISREAD[0])
    assert "git commit -F -" in old_bash.refusal(MISREAD[0])
    assert old_bash.refusal(READ_ALIKE[0]) is None


@pytest.mark.parametrize("is_on_path", [False, True])
def test_a_newer_bash_is_used_where_one_is_installed(only_old, tmp_path, monkeypatch, is_on_path):
    newer = install(tmp_path / ("later" if is_on_path else "packages"), "5.3.3")
    if is_on_path:
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{newer}")
    assert script.bash_arguments(3, None)[0] == f"{newer}/bash"
    assert (old_bash.note_for_model(), old_bash.refusal(MISREAD[0])) == ("", None)
    assert old_bash.refusal("timeout 5 bash -c 'echo a |& cat'")


def outcome(bash, command, folder):
    done = subprocess.run(
        [bash, "--norc", "-c", command], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
    )
    return done.stdout, done.returncode == 0


def differs(command, folder):
    return outcome(OLD_BASH, command, folder) != outcome(shutil.which("bash"), command, folder)


@needs_bash_3
def test_the_examples_against_the_real_one(tmp_path):
    assert [command for command in MISREAD + READ_ALIKE if differs(command, tmp_path)] == MISREAD


PIECES = [
    *"ab \n#'\"`()\\${},",
    *["a ", "(a)", "'a'", '"a"', "`a`", "{a,b}", " # ", "\\n", "$a", "\n"] * 2,
]
PLACES = [
    quoted("@"),
    "x=$(cat <<'EOF'\n@\nEOF\n); echo \"$x\"",
    'echo "$(cat <<EOF\n@\nEOF\n)"',
    "cat <(cat <<'EOF'\n@\nEOF\n)",
    "echo \"`cat <<'EOF'\n@\nEOF\n`\"",
    'echo "$(echo a #@\n)"',
    "echo $(echo a;#@\n)",
    'echo "$(echo "@")"',
    "echo \"$(echo '@')\"",
    'echo "$(echo $(echo "@"))"',
    'echo "$(echo @)"',
]


def generated(seed):
    chance = random.Random(seed)
    noise = "".join(chance.choices(PIECES, k=chance.randint(1, 6)))
    # `$$` differs from run to run, and `${a,b}` fails with a clear error.
    return chance.choice(PLACES).replace("@", noise.replace("$$", "").replace("${", ""))


def is_valid(command):
    return subprocess.run(["bash", "-n", "-c", command], capture_output=True).returncode == 0


@needs_bash_3
@pytest.mark.parametrize("count", [1000, pytest.param(30_000, marks=pytest.mark.soak)])
def test_what_passes_does_the_same_on_the_real_one(tmp_path, count):
    understood = [text for text in set(map(generated, range(count))) if parse_command(text).understood]
    passing = [text for text in understood if not find_misreading(text)]
    assert len(passing) > count / 10
    assert [text for text in passing if differs(text, tmp_path) and is_valid(text)] == []
