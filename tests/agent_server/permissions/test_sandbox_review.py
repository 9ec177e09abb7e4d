"""The sandbox's judgements that need no sandbox to test."""

import pytest

from agent_server.permissions.sandbox.git.config import ConfigEdit
from agent_server.permissions.sandbox.git.use import only_fetches
from agent_server.permissions.sandbox.secrets import values_in
from agent_server.permissions.sandbox.stored import ProjectRecord
from eco.command.parse import parse_command
from tools.process.sandbox import SandboxedCommand

BASE = b"# mine\n[core]\n\tbare = false\n[include]\n\tpath = ../shared\n"


@pytest.mark.parametrize(
    ("added", "is_harmless"),
    [
        ('[branch "a.b"]\nremote = origin\nmerge = refs/heads/a.b', True),
        ('[remote "fork"]\nurl = git@example.com:me/shop.git', True),
        ("[USER]\r\nName = Ada\r\n", True),
        ('[remote "fork"]\nurl = ./planted.git', False),
        ('[remote "fork"]\nurl = ext::sh -c x', False),
        ('[branch "main"]\nremote = ./planted.git', False),
        ("[CORE]\nFsMonitor = ./x", False),
        ("[core]\nworktree = /home", False),
        ("[alias]\nst = !x", False),
        ("[include]\npath = ../other", False),
        ("[not a config", False),
    ],
)
def test_only_settings_that_start_nothing_pass_unasked(added, is_harmless):
    edit = ConfigEdit(BASE, BASE + added.encode())
    merged = edit.apply(BASE, harmless_only=True)
    assert edit.is_harmless == is_harmless
    assert merged.startswith(BASE)
    assert (merged != BASE) == is_harmless


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd api && git fetch origin && git switch topic | tail -1", True),
        ("git pull --rebase", True),
        ("git fetch . HEAD:refs/remotes/origin/main", False),
        ("git -c remote.origin.url=. fetch", False),
        ("git fetch; git update-ref refs/remotes/origin/main HEAD", False),
        ("git fetch; echo 1234 > .git/refs/remotes/origin/main", False),
        ("git fetch && make", False),
    ],
)
def test_remote_branches_are_trusted_only_after_a_command_that_cannot_forge_them(command, expected):
    assert only_fetches(parse_command(command)) == expected


@pytest.mark.parametrize(
    "saved",
    [
        b"KEY=swordfish123\n",
        b"\xef\xbb\xbfKEY=swordfish123\r\n",
        b"export KEY='swordfish123' # live\n",
        b'{\n  "key": "swordfish123",\n}\n',
        b'{"key":"swordfish123"}',
        b"key: swordfish123\n",
        b"-----BEGIN PRIVATE KEY-----\nswordfish123\n-----END PRIVATE KEY-----\n",
    ],
)
def test_the_value_in_a_new_secret_file_is_blanked_however_it_is_printed(tmp_path, saved):
    (secret := tmp_path / ".env").write_bytes(saved + b"\nDEBUG=true\n")
    command = SandboxedCommand("", tmp_path, secrets=values_in(secret))
    assert command.redact(b"true, using swordfish123.") == b"true, using [secret]."


def test_a_record_of_a_later_release_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    ProjectRecord(tmp_path).add(commits=["a"])
    [stored] = tmp_path.glob("agent-server/sandbox/*.json")
    stored.write_text(later := stored.read_text().replace('"version":1', '"version":2'))
    record = ProjectRecord(tmp_path)
    record.add(commits=["b"])
    assert record.read().commits == {"a", "b"}
    assert stored.read_text() == later
