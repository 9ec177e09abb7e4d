"""A policy with short ways to ask it."""

import subprocess

from agent_server.permissions.policy import Policy
from agent_server.permissions.rules import split_rules
from agent_server.permissions.verdict import Allowed, Denied, MustAsk
from protocol.commands import Allow, Mode
from tools.base import ReadsPath, RunsCommand, Unknown, WritesPath

ALLOW, ASK, DENY = Allowed, MustAsk, Denied


class Judge:
    def __init__(self, root, allow="", deny="", mode=Mode.DEFAULT, folders=()):
        self.root = self.cwd = root
        initial = Allow(None, tuple(split_rules(allow)), tuple(split_rules(deny)), folders, mode)
        self.policy = Policy(root, root.parent / "out", root / "config.toml", initial)

    def bash(self, command):
        return self.policy.judge("Bash", RunsCommand(command), self.cwd)

    def file(self, tool, name):
        access = ReadsPath if tool == "Read" else WritesPath
        return self.policy.judge(tool, access(self.root / name), self.cwd)

    def other(self, tool):
        return self.policy.judge(tool, Unknown(), self.cwd)

    def misjudged(self, expected, commands):
        return [command for command in commands if type(self.bash(command)) is not expected]


def put(root, *names, text="text\n"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def git(root, *words):
    subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)
