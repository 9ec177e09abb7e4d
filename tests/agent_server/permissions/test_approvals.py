"""What "always allow" covers, and how it lasts."""

import random
import re

import pytest

from agent_server.errors import UsageError
from protocol.commands import Allow
from tests.agent_server.permissions.judge import ALLOW, ASK, Judge, git, put
from tests.agent_server.permissions.test_against_bash import generated

EVERYDAY = ["git commit -m a", "git add -A", "git log", "pytest -q", "cd src", "rm a", "./check", "A=1 make"]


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
        ("python -m pytest --basetemp t", [], ["python -m pytest --basetemp src"]),
        (
            "pytest -x",
            ["pytest -xvs -k 'a or b' --tb=short -ra"],
            ["pytest ../outside", "pytest -p x", "pytest @a"],
        ),
        ("uv run pytest", ["cd src && uv run pytest a*.py"], ["uv run python", "uv run pytest *", "pytest"]),
        ("npx jest a", ["npx jest -t b"], ["npx jest -u", "npx jest -t -u", "npx jest -- -u"]),
        ("make -j4", ["make", "make -j 8 -s 2>&1 | tail"], ["make -j clean", "make install", "make CC=rm"]),
        ("npm run build", ["cd src && npm run build"], ["npm run deploy", "npm run build -- --clean"]),
        ("cargo test", ["cargo test -p a b -- --nocapture"], ["cargo publish", "cargo test --config x"]),
        ("go test ./...", ["go test -v -run=A -count 1 ./a"], ["go test -exec rm", "go test ./a -update"]),
        ("git status", ["git diff --stat", "git log -3"], ["git stash", "git -c a=b status"]),
        ("git -C src log", ["git -C src diff"], ["git -C src push", "git -C src diff --output=a"]),
        ("git --no-pager diff a", ["git --no-pager log -3"], ["git --no-pager diff --output=a"]),
        ("git status && git branch --show-current", ["git branch -vv"], ["git branch -D a", "git branch a"]),
        (
            "git -C src commit -m a",
            ["git -C src commit -m'Add b'"],
            ["git -C src commit --amend", "git commit"],
        ),
        ("git -c user.name=a commit -m a", ["git -c user.name=a commit -m b"], ["git -c a=b commit -m b"]),
        ("git -C $d add a", [], ["git -C $d add b"]),
        ("git commit -m a", [r"git commit -m $'Add b\n\nAnd c'"], [r"git commit -F $'\x2eenv'"]),
        ("make -C src test", ["make -C src test -j4"], ["make -C src clean", "make -C .. test"]),
        ("make -C src", ["make -C src -j4"], ["make -C src clean"]),
        ("npm run test:unit -- a", ["npm run test:unit -- b"], ["npm run test:unit -- -u"]),
        ("pnpm --filter web test a", ["pnpm --filter web test b"], ["pnpm --filter web publish"]),
        ("./gradlew test --tests A", ["./gradlew test --tests B"], ["./gradlew test publish"]),
        ("mvn -q test -Dtest=A", ["mvn -q test -Dtest=B"], ["mvn -q test deploy", "mvn -q test -Da=b"]),
        ("bundle exec rspec a.rb", ["bundle exec rspec b.rb:12"], ["bundle exec rspec -o a.rb"]),
        ("dotnet test --filter A", ["dotnet test --filter B"], ["dotnet test -o src"]),
        ("npx prettier --check a", ["npx prettier --check b"], ["npx prettier --check b --write"]),
        ("pytest --cov=src", ["pytest a.py --cov-report=term"], ["pytest --cov-report=html:src"]),
        ("git -C $d log", [], ["d=/; git -C $d log"]),
        ("git add a", ["git add -A", "git add src/*.py b"], ["git add -f a", "git add -Af", "git add $f"]),
        ("git checkout -b a", ["git checkout -b b"], ["git checkout .", "git checkout -b b -f"]),
        (
            "git commit -m 'Add a'",
            [
                'git commit -qam "Add b" -m "- and c"',
                "git commit -m \"$(cat <<'EOF'\nDon't charge $5 (again)\nEOF\n)\" && echo done | head -1",
                "git commit -F - <<'EOF'\nAdd b\nEOF",
                "git commit -m '/health answers again'",
            ],
            [
                "git commit --amend -m a",
                "git commit -m a --am",
                "git commit -nm a",
                "git commit -m $message",
                'git commit -m "$(make)"',
                'git commit -m "$(cat <<EOF\n$TOKEN\nEOF\n)"',
                "git commit -F ../outside/a",
                "git commit -F../outside/a",
                "git commit -aF.env",
                "git commit --file=../outside/a",
                "git commit -m a; git push",
            ],
        ),
        ("./check --fast 2>&1 | tail -5", ["./check --fast | head"], ["./check", "./check --fast --wipe"]),
        ("make && ./app 'a b'", ["./app 'a b'"], ["./app a b"]),
        ("git push origin topic", [], ["git push origin topic --force", "git push origin :topic"]),
        ("git stash && git reset --hard", ["git stash"], ["git reset --hard"]),
        ("cp a b && rm a", [], ["rm a"]),
        ("cd src && rm -r deep", [], ["rm -r deep"]),
        ("cd src && make clean", [], ["make clean"]),
        ("cd ../outside && make", [], ["cd ../outside && ls", "make"]),
        ("find . -name '*.pyc' | xargs rm", [], ["find . | xargs rm"]),
        ("echo a | xargs git add", [], ["echo -f a | xargs git add"]),
        ("echo 'select 1' | psql", [], ["echo 'drop table a' | psql"]),
        ("psql < a.sql", [], ["psql < b.sql"]),
        ("python - <<'EOF'\nprint(1)\nEOF", [], ["python - <<'EOF'\nprint(2)\nEOF"]),
        ("pytest:usual-options", [], ["pytest"]),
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


def test_the_offered_rules_always_allow_the_command_that_was_asked_about(root):
    still_asked, offers = [], 0
    for seed in range(300):
        chance = random.Random(seed)
        command = re.sub("mark", lambda _, chance=chance: chance.choice(EVERYDAY), generated(seed))
        judge = Judge(root)
        verdict = judge.bash(command)
        if type(verdict) is ASK and verdict.suggested_rules:
            offers += 1
            judge.policy.update(Allow(allow_rules=verdict.suggested_rules))
            still_asked += judge.misjudged(ALLOW, [command])
    assert offers > 100
    assert still_asked == []


def test_in_a_subfolder_what_would_destroy_other_files_elsewhere_cannot_be_allowed_always(root):
    judge = Judge(root)
    judge.cwd = root / "src"
    commands = ["rm -r *", "rm -r deep", "git checkout .", "git clean -fd"]
    assert [judge.bash(command).suggested_rules for command in commands] == [()] * 4
    assert judge.bash("git add a*.py").suggested_rules == ("Bash(git add:usual-options)",)


def test_always_adding_files_in_another_folder_does_not_cover_a_secret_one(root):
    git(root, "init")
    put(root, "app/conf/.env")
    judge = Judge(root)
    judge.policy.update(Allow(allow_rules=("Bash(git -C app add:usual-options)",)))
    assert judge.misjudged(ALLOW, ["git -C app add a.py"]) == []
    assert judge.misjudged(ASK, ["git -C app add conf", "git -C app add -A"]) == []


def test_always_adding_files_does_not_cover_a_secret_one(root):
    git(root, "init", "-q")
    put(root, ".env", "src/a.py")
    (root / "alias").unlink()
    judge = Judge(root, allow="Bash(git add:usual-options)")
    assert judge.misjudged(ALLOW, ["git add src", "git add -u"]) == []
    assert (
        judge.misjudged(ASK, ["git add .", "git add -A", "git add -- -u .", "cd src && git add --all"]) == []
    )
    assert ".env to git" in judge.bash("git add -A").reason
    put(root, ".gitignore", text=".env\n")
    assert type(judge.bash("git add -A")) is ALLOW


def test_looking_at_the_status_does_not_open_diffs_where_files_are_hidden(root):
    assert Judge(root, deny="Read(*.csv)").bash("git status").suggested_rules == ("Bash(git status:*)",)


def test_a_question_quotes_the_command_up_to_its_heredoc(root):
    question = Judge(root).bash("git commit -m \"$(cat <<'EOF'\nAdd a\nEOF\n)\"")
    assert question.reason == "no rule allows `git commit -m $(cat <<…`"


def test_usual_options_of_an_unknown_command_are_refused(root):
    with pytest.raises(UsageError, match="such as `git commit`"):
        Judge(root, allow="Bash(rm:usual-options)")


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
