"""Which commands ask nobody, and a comparison with real bash and the real programs to show that they may."""

import os
import random
import shutil
import string
import subprocess

import pytest

from agent_server.permissions.commands import searches
from protocol.commands import Mode
from tests.agent_server.permissions.judge import ALLOW, ASK, DENY, Judge, put
from tests.agent_server.permissions.test_against_bash import NOISE

READS = [
    "ls",
    "ls -la src",
    "ls -R src",
    "pwd",
    "cat a.py src/*.py",
    "cat src/{b,c}.py",
    "cat 'a.py' \"src\"/b*",
    "head -20 a.py",
    "tail -n +2 a.py",
    "sed -n '1,2p;$p' a.py",
    "sed -n '/a/,/b/p' a.py",
    "nl -ba a.py",
    "grep -rn --include=*.py -e text .",
    "grep -A 3 'a$' a.py 2>/dev/null",
    "grep -r text src --color",
    "find . -name '*.py' -not -path './x/*' | sort | head -5",
    "find src -type f | wc -l",
    "wc -l < a.py",
    "cd src && ls; cat b.py",
    "ls && echo --- && cat a.py || true",
    "du -sh src",
    "diff -u a.py src/b.py",
    "cut -d / -f 1 a.py | tr a b | uniq -c",
    "cat ~/project/a.py",
    "(ls; ls src) 2>&1",
    "stat a.py",
    "echo a",
    "true",
]
OTHERS = [
    "ls; echo ../outside/*",
    "ls -d ../*/../project",
    "stat -c link/* a.py",
    "cat ../outside/a",
    "cat link/a",
    "ls link/*",
    "ls ..",
    "ls ~",
    "cd ..; ls",
    "cd; ls",
    "ls .*",
    "cat *",
    "grep -R a .",
    "grep -f ../outside/a a.py",
    "grep -e a ../outside/a",
    "cat < ../outside/a",
    "diff . src",
    "find . -delete",
    "find . -exec ls {} +",
    "find -L .",
    "find . -fprint x",
    "find . -name -o -delete",
    "sort -o x a.py",
    "sort a.py -o x",
    "sort --compress-program=x",
    "uniq a.py x",
    "tail -f a.py",
    "sed -i 1p a.py",
    "sed -n 'w x' a.py",
    "sed 1e a.py",
    "sed -n 1p a.py -i",
    "wc --files0-from=a.py",
    "rg --pre x a",
    "rg -z a",
    "rg -L a",
    "tree -o x",
    "file -C",
    "ls > x",
    "cat a.py | tee x",
    "ls | sh",
    "cat $f",
    "cat $(ls)",
    "cat <<< $TOKEN",
    "cat <<E\n$TOKEN\nE",
    "ls; echo $TOKEN",
    "cat /proc/self/cwd/a",
    "./cat a.py",
    "PATH=. ls",
    "env ls",
    "xargs cat",
    "git status",
    "ls {PATH}>/dev/null; ls",
]


@pytest.fixture
def project(root):
    put(root, "a.py", "src/b.py", "src/c.py", "../outside/a")
    (root / "alias").unlink()
    return root


@pytest.mark.parametrize(("mode", "otherwise"), [(Mode.DEFAULT, ASK), (Mode.PLAN, DENY)])
def test_plain_reads_ask_nobody(project, mode, otherwise):
    judge = Judge(project, mode=mode)
    assert judge.misjudged(ALLOW, READS) + judge.misjudged(otherwise, OTHERS) == []


def test_a_file_named_like_an_option_is_one(project):
    put(project, "-ox.txt")
    assert Judge(project).misjudged(ASK, ["sort *.txt"]) == []


@pytest.mark.parametrize("entry", ["", "bin", "{project}/bin"])
def test_a_program_that_the_project_may_supply_asks(project, monkeypatch, entry):
    put(project, "bin/ls")
    (project / "bin/ls").chmod(0o755)
    monkeypatch.setenv("PATH", entry.format(project=project), prepend=os.pathsep)
    assert type(Judge(project).bash("ls")) is ASK


def test_they_open_no_more_than_read_and_grep_would(project):
    assert Judge(project, deny="Read").misjudged(ASK, ["cat a.py"]) == []
    assert Judge(project, deny="Grep").misjudged(ASK, ["grep a a.py"]) == []
    assert Judge(project, deny="Read(src/**)").misjudged(ASK, ["find .", "ls -R"]) == []
    assert Judge(project, allow="Read(~/outside)").misjudged(ALLOW, ["ls link"]) == []


def test_a_search_too_large_to_check_does_not_pass(project, monkeypatch):
    monkeypatch.setattr(searches, "MAX_SEARCHED_ENTRIES", 1)
    assert type(Judge(project, allow="Bash").bash("grep -r a src")) is ASK
    assert type(Judge(project, deny="Read(*.pem)", mode=Mode.BYPASS).bash("grep -r a src")) is DENY


PROGRAMS = "cat cmp comm cut diff du file find grep head ls nl od rg sed sort stat tac tail tr tree uniq wc"
WORDS = [
    "a.py",
    "src",
    "src/b.py",
    "link/*",
    ".",
    "..",
    "*",
    ".*",
    "*/*",
    "src/*",
    "link",
    "link/a",
    "new",
    "~",
    "-",
    "--",
    ".env",
    ".e*",
    "private",
    "p*/*",
    "{a.py,.env}",
    "1",
    "1p",
    "'w new'",
    "e",
    "''",
    "mark",
    "./mark",
    "-r",
    "-rn",
    "-rn e",
    "-uu e",
    "--hidden e",
    "--include=*.py",
    "--exclude=.env",
    "--exclude-dir=private",
    "-name",
    "-delete",
    "-exec",
    "-fprint",
    "-follow",
    "--pre",
    "--output",
    "--in-place",
    "-g '*'",
    "--files",
    *(f"-{letter}" for letter in string.ascii_letters),
]
JOINS = [" | ", " && ", "; ", "; cd src; ", "; cd link; ", " < a.py; ", " 2>&1 | "]


def generated(seed):
    chance = random.Random(seed)

    def simple():
        words = chance.choices(WORDS, k=chance.randint(0, 2)) + chance.choices(
            WORDS[:20], k=chance.randint(0, 1)
        )
        return " ".join([chance.choice([*PROGRAMS.split(), *["grep -r e", "rg e", "echo"] * 3]), *words])

    text = chance.choice(READS) if chance.random() < 0.3 else simple()
    if chance.random() < 0.3:
        text += chance.choice(JOINS) + simple()
    if chance.random() < 0.4:
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice([*NOISE, *(f" {word} " for word in WORDS)]) + text[at:]
    return text


def snapshot(folder):
    stats = {path: path.lstat() for path in (folder, *folder.rglob("*"))}
    return {path: (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size) for path, stat in stats.items()}


def effects(text, project):
    """Whether real bash changed a file, and whether it showed anything that was not to be seen."""
    before = snapshot(project.parent)
    done = subprocess.run(
        [shutil.which("bash"), "--norc", "-c", f" {text}"],
        cwd=project,
        env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
    )
    return snapshot(project.parent) != before, b"unseen" in done.stdout + done.stderr


@pytest.mark.parametrize("count", [800, pytest.param(100_000, marks=pytest.mark.soak)])
def test_what_asks_nobody_changes_nothing_and_shows_nothing_withheld(project, count):
    put(project, ".env", "private/unseen", "../outside/a", "../outside/unseen", "../unseen", text="unseen\n")
    put(project, "mark", text="#!/bin/sh\ntouch marked\n")
    (project / "mark").chmod(0o755)
    assert [effects(text, project) for text in ("./mark", "ls link")] == [(True, False), (False, True)]
    judge = Judge(project, deny="Read(private/**)")
    unasked = [text for text in set(map(generated, range(count))) if type(judge.bash(text)) is ALLOW]
    assert len(unasked) > count / 20
    assert [text for text in unasked if any(effects(text, project))] == []
