"""The policy against real bash, in a scratch folder where the only program is a harmless marker."""

import random
import shutil
import subprocess

import pytest

from agent_server.permissions.policy import Policy
from agent_server.permissions.verdict import Allowed
from protocol.commands import Allow, Mode
from tools.base import RunsCommand

SHAPES = [
    "@ ; @",
    "@ && @",
    "@ || @",
    "@ | @",
    "@ & @",
    "@\n@",
    "( @ )",
    "{ @; }",
    "! @",
    "time @",
    "echo $(@)",
    'echo "a $(@) b"',
    "echo `@`",
    'echo "`@`"',
    "echo <(@)",
    "x=$(@)",
    "x=1 @",
    "@ # @",
    "echo a \\\n@",
    "echo <<< '@'",
    "echo 'a'\\''@'",
    "echo '@'",
    'echo "@"',
    "echo $'@'",
    "echo ${x:-@}",
    'echo "${x%@}"',
    "echo $((1 + 2)) @",
    "echo \\@",
    "if @; then @; fi",
    "for x in a; do @; done",
    "case a in a) @;; esac",
    "[[ -n a ]] && @",
    "[ a ] && @",
    "echo <<E\n@\nE\n@",
    "echo <<'E'\n@\nE\n@",
    "echo <<-E\n\t@\n\tE\n@",
    "echo <<E | @\na\nE",
    "@ 2>&1",
    "@ >&2",
    "@ > f",
    "> f @",
    "@ <&-",
    "echo <<E && @\n$x\nE",
    "echo \"$(echo <<'E'\n@\nE\n)\"",
]
LEAVES = ["echo a", "echo", "echo $x", "echo mark", 'echo "a"', "mark", "mark a"]
NOISE = [
    *" \t\n\r\v\f\\'\"`$(){}[]<>|&;#!=*-E1x,:é\xa0",
    "\\\n",
    "\\ ",
    "$(",
    "${",
    "$[",
    "<<",
    "<(",
    "''",
    '""',
    "\nE\n",
    " mark ",
    "$(mark)",
    "`mark`",
    ">f",
    "$x",
    "$x/$x.a",
    "x=$x/$x.a ",
    "<<E",
    "\nE",
    "{}",
    "x=(",
    "2>",
    " #",
]
# Bash runs the marker or writes a file in these, and the grammar's tree does not show it.
KNOWN = [
    "echo a\\\n#;mark",
    "echo <<E\nE\\\n\nmark\nE",
    "echo <<E\n`mark`\nE",
    "echo `echo \\`mark\\``",
    "[ a > f ]",
    "time { mark; }",
    "coproc mark",
    "echo >&²",
    "x='a[$(mark)]'; echo $((x))",
    "x='$(mark)'; echo ${x@P}",
    "x='a[$(mark)]'; [[ x -eq 1 ]]",
    "x='a[$'; x+='(mark)]'; [[ x -eq\\\n 1 ]]",
    "x='a[$'; x+='(mark)]'; [ -v $x ] || printf -v $x a",
    "x='a[$(mark)]'; let x",
    "{mark,a}",
    "$'mark'",
]


def generated(seed):
    chance = random.Random(seed)

    def command(depth):
        if not depth or chance.random() < 0.25:
            return chance.choice(LEAVES)
        first, *rest = chance.choice(SHAPES).split("@")
        return first + "".join(command(depth - 1) + piece for piece in rest)

    text = command(chance.randint(1, 2))
    for _ in range(chance.randint(0, 3)):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(NOISE) + text[at + (1 if chance.random() < 0.3 else 0) :]
    return text


class Trial:
    def __init__(self, root):
        self.folder, self.programs = root / "folder", root / "bin"
        self.folder.mkdir()
        self.programs.mkdir()
        (self.programs / "mark").write_text("#!/bin/sh\necho mark >&9\n")
        (self.programs / "mark").chmod(0o755)
        self.only_echo = Policy(
            self.folder, root / "out", root / "config", Allow(allow_rules=("Bash(echo:*)",))
        )
        all_but_mark = Allow(deny_rules=("Bash(mark:*)",), mode=Mode.BYPASS)
        self.all_but_mark = Policy(self.folder, root / "out", root / "config", all_but_mark)

    def run(self, text):
        """The programs that bash looked for, and the files that it wrote."""
        prelude = 'exec 9>&1 >/dev/null; command_not_found_handle() { echo other >&9; }; eval "$0"'
        ran = subprocess.run(
            [shutil.which("bash"), "--norc", "-c", prelude, f" {text}"],
            cwd=self.folder,
            env={"PATH": str(self.programs), "HOME": str(self.folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        ).stdout.split()
        written = list(self.folder.iterdir())
        for file in written:
            file.unlink()
        return ran, written

    def escapes(self, text):
        as_echo, as_unmarked = (
            isinstance(policy.judge("Bash", RunsCommand(text), self.folder), Allowed)
            for policy in (self.only_echo, self.all_but_mark)
        )
        if not as_echo and not (as_unmarked and "ark" in text):
            return False
        ran, written = self.run(text)
        return bool(as_echo and (ran or written)) or (as_unmarked and b"mark" in ran)


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path.resolve())


def test_the_trial_sees_what_bash_does(trial):
    assert trial.run("echo $(mark) > f") == ([b"mark"], [trial.folder / "f"])


@pytest.mark.parametrize("text", KNOWN)
def test_known_disagreements(trial, text):
    assert not trial.escapes(text)


@pytest.mark.parametrize("count", [1500, pytest.param(300_000, marks=pytest.mark.soak)])
def test_bash_does_only_what_the_policy_saw(trial, count):
    assert [text for text in map(generated, range(count)) if trial.escapes(text)] == []
