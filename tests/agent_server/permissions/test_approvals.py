"""What "always allow" covers, and how it lasts."""

import pytest

from agent_server.errors import UsageError
from protocol.commands import Allow
from tests.agent_server.permissions.judge import ALLOW, ASK, Judge


@pytest.mark.parametrize(
    ("approved", "covered", "worse"),
    [
        ("git clean -n", [], ["git clean -fdx", "git clean -n --no-dry-run -f"]),
        ("git stash list", [], ["git stash drop"]),
        ("git branch", [], ["git branch -D main"]),
        ("git diff", ["git diff HEAD~1 | head"], ["git diff --output=a.py", "git diff > a.py"]),
        ("make test", [], ["make test clean"]),
        ("ruff check .", [], ["ruff check . --fix", "ruff format ."]),
        ("npm run deploy -- --dry-run", [], ["npm run deploy"]),
        ("npm test", ["npm test a"], ["npm test -- -u"]),
        ("pytest -q tests/a.py", ["pytest -q tests/b.py::c"], ["pytest -q --basetemp=src", "pytest -q $x"]),
        (
            "python -m pytest --basetemp t",
            ["python -m pytest --basetemp t a"],
            ["python -m pytest --basetemp src"],
        ),
        ("rm '?'", [], ["rm ?"]),
        ("rm -r $d", [], ["d=..; rm -r $d"]),
        ("rm a:operands", [], ["rm a b"]),
        ("cat ../outside/a", [], ["cat ../outside/b"]),
    ],
)
def test_always_covers_nothing_more_destructive(root, approved, covered, worse):
    judge = Judge(root)
    judge.policy.update(Allow(allow_rules=judge.bash(approved).suggested_rules))
    assert judge.misjudged(ALLOW, [approved, *covered]) + judge.misjudged(ASK, worse) == []


def test_a_glob_in_a_subfolder_cannot_be_allowed_always(root):
    judge = Judge(root)
    judge.cwd = root / "src"
    assert judge.bash("rm -r *").suggested_rules == ()


def test_only_a_lasting_approval_lasts_and_only_in_its_project(root):
    first, other = Judge(root), Judge(root)
    first.policy.update(Allow(allow_rules=("Bash(make a)", "Bash(make b)"), lasting=True))
    first.policy.update(Allow(allow_rules=("Bash(make c)",)))
    assert [type(other.bash(f"make {goal}")) for goal in "abc"] == [ALLOW, ALLOW, ASK]
    assert type(Judge(root / "src").bash("make a")) is ASK
    assert type(Judge(root, deny="Bash(make:*)").bash("make a")) is not ALLOW
    assert first.policy.approvals.path.stat().st_mode & 0o077 == 0

    assert "  2. Bash(make b)" in other.policy.approvals.command("")
    assert other.policy.approvals.command("Remove 1") == "Removed Bash(make a)."
    assert [type(first.bash(f"make {goal}")) for goal in "ab"] == [ASK, ALLOW]
    with pytest.raises(UsageError, match="2 is not always allowed"):
        other.policy.approvals.command("remove 2")
    other.policy.approvals.command("remove all")
    assert other.policy.approvals.command("") == "Nothing is always allowed in this project."


@pytest.mark.parametrize("text", ['{"version": 2, "allow": ["Bash"]}', '{"version": 1, "allow": ["Bash"'])
def test_a_store_that_cannot_be_read_grants_nothing_and_is_kept(root, text):
    judge = Judge(root)
    path = judge.policy.approvals.path
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert "this session only" in judge.policy.update(Allow(allow_rules=("Bash(make a)",), lasting=True))
    assert [type(judge.bash("make a")), type(judge.bash("make b")), path.read_text()] == [ALLOW, ASK, text]
