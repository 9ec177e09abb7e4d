"""One meaning of secret: by place, by name and by content."""

import os
import subprocess

import pytest

from agent_server.permissions.files import tracked
from agent_server.permissions.files.secrets import SecretFiles, has_secret_name, without_logins
from protocol.commands import Allow
from tests.agent_server.permissions.judge import ALLOW, ASK, Judge, git, put

BODY = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ"


def pem(kind, start="\n"):
    return f"-----BEGIN {kind}-----{start}{BODY}\n-----END {kind}-----\n"


def ways_that_show(judge, name):
    """The ways of reading a file that ask nobody."""
    folder = os.path.dirname(name) or "."
    commands = [f"cat '{name}'", f"head -1 < '{name}'", f"grep -r a '{folder}'"]
    ways = [command for command in commands if type(judge.bash(command)) is ALLOW]
    return ways + ["Read"] * (type(judge.file("Read", name)) is ALLOW)


@pytest.mark.parametrize(
    "content",
    [
        pem("OPENSSH PRIVATE KEY").encode(),
        pem("RSA PRIVATE KEY", "\nProc-Type: 4,ENCRYPTED\n").encode(),
        pem("PGP PRIVATE KEY BLOCK", "\n\n").encode(),
        pem("PRIVATE KEY").replace("\n", "\r\n").encode("utf-8-sig"),
        pem("EC PRIVATE KEY").encode("utf-16"),
        (pem("CERTIFICATE") * 100 + pem("PRIVATE KEY")).encode(),
        ('{"private_key": "' + pem("PRIVATE KEY").replace("\n", "\\n") + '"}').encode(),
        ("key: |\n    " + pem("PRIVATE KEY", "\n    ")).encode(),
        b"PuTTY-User-Key-File-3: ssh-ed25519\n",
        b"# created: today\nAGE-SECRET-KEY-1" + b"Q" * 58,
    ],
    ids=lambda content: str(len(content)),
)
def test_a_private_key_is_secret_under_any_name(root, content):
    (root / "src/notes.txt").write_bytes(content)
    assert ways_that_show(Judge(root), "src/notes.txt") == []


def test_what_only_mentions_a_key_or_belongs_to_everyone_is_not_secret(root):
    git(root, "init", "-q")
    put(root, "src/parse.py", text='START = "-----BEGIN PRIVATE KEY-----"\nurl = "https://a:b@example.com"\n')
    put(root, "src/public", text=pem("PUBLIC KEY"))
    put(root, "src/fixture", "src/node_modules/tls/fixture", text=pem("PRIVATE KEY"))
    assert ways_that_show(Judge(root), "src/fixture") == []
    git(root, "add", "src/fixture")
    for name in ("parse.py", "public", "fixture", "node_modules/tls/fixture"):
        assert len(ways_that_show(Judge(root), f"src/{name}")) == 4


def test_the_backup_of_a_secret_file_is_secret():
    backups = (
        "terraform.tfstate.backup|terraform.tfstate.1700000000.backup|.npmrc~|.npmrc.~2~|#.netrc#|site.key.OLD"
        "|credentials (1).json|credentials copy 2.json|secrets.old.yaml|secrets.yml.2026-01-04|..npmrc.swp"
        "|prod.env.bak2|prod.tfvars.orig|.credentials.json.swp|prod.env.gz"
    )
    assert [name for name in backups.split("|") if not has_secret_name(name)] == []
    others = [".env.example.bak", "id_rsa.pub~", "main.py.bak", "secrets.py", "backup.json", "env", "key.old"]
    assert list(filter(has_secret_name, others)) == []


@pytest.mark.parametrize(
    "name", [".config/gh/hosts.yml", ".kube/config", ".AWS/config", ".kube.bak/config", ".claude.json.backup"]
)
def test_a_credential_store_is_secret_in_a_working_folder_even_if_tracked(root, name):
    home = root.parent
    put(home, name)
    git(home, "init", "-q")
    git(home, "add", name)
    assert ways_that_show(Judge(home), name) == []


def test_what_lies_beside_a_store_is_not_secret(root, monkeypatch):
    home = root.parent
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    names = [".config/ghostty/config", ".dockerignore", ".config/agent-server/skills/a/SKILL.md"]
    put(home, *names, ".config/agent-server/config.toml")
    judge = Judge(home)
    assert [type(judge.file("Read", name)) for name in names] == [ALLOW] * 3
    assert type(judge.file("Read", ".config/agent-server/config.toml")) is ASK


def test_a_store_is_followed_through_a_link_and_a_variable(root, monkeypatch):
    put(root, "dotfiles/kube/config", "src/cluster")
    (root.parent / ".kube").symlink_to(root / "dotfiles/kube")
    monkeypatch.setenv("KUBECONFIG", str(root / "src/cluster"))
    assert (
        ways_that_show(Judge(root), "dotfiles/kube/config") + ways_that_show(Judge(root), "src/cluster") == []
    )


def test_a_rule_for_a_store_opens_it_but_not_its_keys(root):
    put(root.parent, ".ssh/config", ".ssh/id_rsa", ".kube/config")
    judge = Judge(root, allow="Read(~/.ssh/**),Read(~/**)")
    names = ["../.ssh/config", "../.ssh/id_rsa", "../.kube/config"]
    assert [type(judge.file("Read", name)) for name in names] == [ALLOW, ASK, ASK]
    judge.policy.update(Allow(allow_rules=judge.file("Read", "../.kube/config").suggested_rules))
    assert type(judge.file("Read", "../.kube/config")) is ALLOW


def test_a_saved_output_is_never_secret(root):
    put(root.parent, "out/1", text=pem("PRIVATE KEY"))
    assert type(Judge(root).bash("cat $ECO/1")) is ALLOW


@pytest.mark.parametrize(
    ("setting", "value", "is_secret"),
    [
        ("remote.origin.url", "https://me:walnut@example.com/a.git", True),
        ("remote.origin.pushurl", "https://ghp_walnut0123456789abcdef@example.com/a.git", True),
        ("url.https://me:walnut@example.com/.insteadOf", "https://example.com/", True),
        ("http.https://example.com/.extraheader", "AUTHORIZATION: basic walnut", True),
        ("remote.origin.url", "https://me@example.com:8443/a.git", False),
        ("remote.origin.url", "ssh://git@example.com/a.git", False),
    ],
)
def test_a_git_config_with_a_login_is_secret(root, setting, value, is_secret):
    git(root, "init", "-q")
    git(root, "config", setting, value)
    assert len(ways_that_show(Judge(root), ".git/config")) == (0 if is_secret else 4)
    for command in ("git remote -v", "cd src; git config --list", "git config remote.origin.url"):
        assert type(Judge(root, allow="Bash").bash(command)) is (ASK if is_secret else ALLOW)

    config = root / ".git/config"
    config.write_bytes(without_logins(config.read_bytes()))
    listed = subprocess.check_output(["git", "config", "--local", "--list"], cwd=root, text=True)
    assert "example.com" in listed
    assert "walnut" not in listed
    assert len(ways_that_show(Judge(root), ".git/config")) == 4


def test_a_pipe_is_not_opened(root):
    os.mkfifo(root / "pipe")
    assert SecretFiles().among([root / "pipe"]) == set()


def test_git_is_asked_once_for_many_folders(root, monkeypatch):
    git(root, "init", "-q")
    names = [f"service{number}/.env" for number in range(20)]
    put(root, *names)
    git(root, "add", names[0])
    runs, listed_by = [], tracked.listed_by
    monkeypatch.setattr(tracked, "listed_by", lambda *arguments: runs.append(1) or listed_by(*arguments))
    for _ in range(2):
        assert SecretFiles().among(root / name for name in names) == {root / name for name in names[1:]}
    assert len(runs) == 1


def test_the_suspects_of_a_folder(root):
    put(root, "a.py", ".env")
    put(root, "deploy", text=pem("PRIVATE KEY"))
    assert SecretFiles().suspects_in(str(root), ["a.py", ".env", "deploy"]) == [
        f"{root}/.env",
        f"{root}/deploy",
    ]
