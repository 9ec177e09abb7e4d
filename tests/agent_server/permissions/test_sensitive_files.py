"""Secret files ask before they are shown, and files that run later ask before they are changed."""

import pytest

from agent_server.errors import UsageError
from agent_server.permissions import policy
from protocol.commands import Allow, Mode
from tests.agent_server.permissions.judge import ALLOW, ASK, DENY, Judge, git, put
from tools.base import RunsCommand

SECRETS = [".env", "src/.env.local", "prod.env", ".ENV", "id_ed25519", "tls/site.key", "key.pem", ".npmrc"]


@pytest.fixture
def repository(root):
    git(root, "init", "-q")
    return root


def test_which_files_are_secret(repository):
    public = [".env.example", "id_ed25519.pub", "src/env.py", "tests/.env", "tests/test.key", "venv/.env/a"]
    put(repository, *SECRETS, *public)
    put(repository, "roots.pem", text="-----BEGIN CERTIFICATE-----")
    git(repository, "add", "tests")
    judge = Judge(repository, allow="Read,Edit,Read(**)")
    for tool in ("Read", "Edit"):
        names = [*SECRETS, "alias", *public, "roots.pem"]
        assert [name for name in names if type(judge.file(tool, name)) is ASK] == [*SECRETS, "alias"]
    assert not judge.policy.may_include(repository / "alias")
    assert type(judge.file("Edit", ".env.new")) is ALLOW


def test_a_secret_asks_from_the_shell_whatever_allows_the_program(root):
    put(root, ".env", "a.py")
    judge = Judge(root, allow="Bash")
    showing = ["cat .env", "cat .e*", "cd src; head ../.env", "base64 < .env", "grep -r a", "rg --hidden a"]
    assert judge.misjudged(ASK, [*showing, "cp .env a", "cat alias", "node --env-file=.env a"]) == []
    assert judge.misjudged(ALLOW, ["ls -l .env", "grep .env a.py", "grep -r a --include=*.py", "rg a"]) == []


def test_what_opens_a_secret(root):
    put(root, ".env", "src/.env")
    judge = Judge(root)
    judge.policy.update(Allow(allow_rules=judge.file("Read", ".env").suggested_rules))
    assert [type(judge.bash(f"cat {name}")) for name in (".env", "src/.env")] == [ALLOW, ASK]
    for opened in (Judge(root, allow="Read(.env)"), Judge(root, mode=Mode.BYPASS)):
        assert type(opened.file("Read", "src/.env")) is ALLOW
        assert opened.policy.secrets_among([root / "src/.env"]) == set()


def test_the_check_starts_no_program_that_the_repository_names(repository):
    put(repository, ".env", "a")
    git(repository, "add", "a")
    git(repository, "config", "core.fsmonitor", "touch ran;")
    assert type(Judge(repository).file("Read", ".env")) is ASK
    assert not (repository / "ran").exists()


def test_files_that_run_later(repository):
    put(repository, "scripts/check", "scripts/other")
    (repository / ".git/hooks").mkdir(exist_ok=True)
    (repository / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    git(repository, "config", "core.hooksPath", "hooks")
    git(repository, "config", "include.path", "../shared.conf")
    judge = Judge(repository, allow="Edit(**)", folders=("~",))
    protected = ["src/.GIT/config", "scripts/check", "hooks/pre-push", "shared.conf", ".claude/settings.json"]
    protected += ["config.toml", "../state/agent-server/approvals/a.json", "../.bashrc"]
    names = [*protected, "scripts/other", ".gitignore", ".github/a", ".claude/commands/a.md"]
    assert [name for name in names if type(judge.file("Write", name)) is ASK] == protected


def test_a_command_that_changes_them_asks_whatever_allows_it(repository):
    changing = [
        "echo x > .git/hooks/pre-commit",
        "cp a .git/hooks/",
        "cd .git; touch config",
        "rm -rf .git",
        "sed -i s/a/b/ .git/config",
        "tee config.toml",
        "tar xf a -C .git/hooks",
        "git config alias.x '!y'",
        "python -c \"open('.git/config', 'a')\"",
        "python -c \"open('.git/hooks/new', 'w')\"",
        "git -C . config set core.pager x",
    ]
    judge = Judge(repository, allow="Bash,Bash(rm -rf .git)")
    assert judge.misjudged(ASK, changing) == []
    ordinary = ["git commit -m x", "git config user.name A", "git config --get a.b", "cat .git/config"]
    assert judge.misjudged(ALLOW, [*ordinary, "find . -not -path './.git/*' -exec wc {} +"]) == []


def test_sandbox_mode(root, monkeypatch):
    monkeypatch.setattr(policy, "sandbox_problem", lambda: None)
    judge = Judge(root, allow="Bash", deny="Bash(rm:*),Edit(*.lock)", mode=Mode.SANDBOX)
    writes = [judge.file("Write", name) for name in ("a", "link/a", ".git/hooks/a", "a.lock")]
    assert list(map(type, writes)) == [ALLOW, ASK, ASK, DENY]
    assert [type(judge.bash("make; eval x")), type(judge.bash("make")), type(judge.bash("rm a"))] == [
        ASK,
        ALLOW,
        DENY,
    ]
    assert judge.policy.judge("Bash", RunsCommand("ls", outside_sandbox=True), root) == ASK(
        "it would run outside the sandbox"
    )
    assert type(judge.other("mcp__a__b")) is ASK


def test_without_a_sandbox_the_mode_is_refused_and_nothing_changes(root, monkeypatch):
    monkeypatch.setattr(policy, "sandbox_problem", lambda: "no user namespaces")
    judge = Judge(root)
    with pytest.raises(UsageError, match="no user namespaces"):
        judge.policy.update(Allow(allow_rules=("Bash",), mode=Mode.SANDBOX))
    assert (judge.policy.mode, type(judge.bash("make"))) == (Mode.DEFAULT, ASK)
