"""Where each part of a command may run, and a comparison with where real bash runs it."""

import random
import subprocess
from pathlib import Path

import pytest

from agent_server.permissions.commands.folders import PartFolders
from eco.command.parse import parse_command
from tests.agent_server.permissions.judge import ALLOW, ASK, Judge, put


def test_cd_within_the_project_asks_nobody(root):
    put(root, "a.py")
    judge = Judge(root, allow="Bash(make),Bash(mkdir -p build)")
    inside = [
        "cd src && make && cd ..",
        "cd src; make; cd ..; ls",
        "cd src\ncd deep\ncd ../..\ncat a.py",
        "cd src && cat ../a.py",
        "cd src 2>/dev/null && make 2>&1 | tail -3 && cd - && ls",
        "mkdir -p build && cd build && make && cd .. && ls",
        f'cd {root}/src && make; echo "exit: $?" code=$?',
        "cd src && make <<'EOF'\n$a\nEOF",
    ]
    assert judge.misjudged(ALLOW, inside) == []
    maybe_outside = [
        "cd missing; cd ..; ls",
        "make && cd src; cd ..; ls",
        "make || cd src && cd .. && ls",
        "(cd src); cd ..; ls",
        "cd src | cat; cd ..; ls",
        "cd src & cd ..; ls",
        "! cd src && cat ../a.py",
        "cd link && cd .. && ls",
        'echo "$? $TOKEN"',
    ]
    assert judge.misjudged(ASK, maybe_outside) == []


STEPS = ["cd src", "cd deep", "cd ..", "cd missing", "cd link", "cd -", "true", "false", "@", "@", "@"]
SHAPES = ["%"] * 8 + ["(%)", "{ %; }", "! %", "% | cat", "% 2>&1 | cat", "% 2>/dev/null", "% > missing/a"]
SHAPES += ["if false; then %; fi", "x=$(%)", "% <<E\nE\n:"]
JOINS = [" && ", " && ", " || ", "; ", "\n", " & "]


def generated(seed):
    chance = random.Random(seed)
    text = ""
    for number in range(chance.randint(2, 6)):
        step = chance.choice(STEPS).replace("@", f"where {number}")
        text += chance.choice(SHAPES).replace("%", step) + chance.choice(JOINS)
    return text + "where last"


@pytest.mark.parametrize("count", [300, pytest.param(20_000, marks=pytest.mark.soak)])
def test_bash_runs_each_part_in_a_folder_that_was_foreseen(root, count):
    prelude = 'exec 9>&1 >/dev/null; unset OLDPWD; where() { echo "$1 $PWD" >&9; }\n'
    compared = 0
    for text in map(generated, range(count)):
        command = parse_command(text)
        folders = PartFolders(command, root)
        foreseen = {part.argv[1]: folders.of(part) for part in command.parts if part.program == "where"}
        ran = subprocess.run(["bash", "-c", prelude + text], cwd=root, capture_output=True, text=True)
        for line in ran.stdout.splitlines() if folders.are_certain else ():
            name, folder = line.split(" ", 1)
            assert Path(folder) in foreseen[name], text
            compared += 1
    assert compared > count / 2
