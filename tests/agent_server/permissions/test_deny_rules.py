"""A deny rule holds, however it is written and however the file is reached, or it stops the start."""

import pytest

from agent_server.errors import UsageError
from agent_server.permissions.policy import Policy
from protocol.commands import Allow, Mode
from tests.agent_server.permissions.judge import ALLOW, ASK, DENY, Judge, put
from tools.base import ReadsPath, RunsCommand


def denying(root, *rules):
    """The rules as a settings file lists them."""
    judge = Judge(root, mode=Mode.BYPASS)
    judge.policy.update(Allow(deny_rules=rules))
    return judge


@pytest.mark.parametrize(
    "pattern",
    [
        "key[0-9].txt",
        "[jk]ey1.txt",
        "key[!a].txt",
        "key[[:digit:]].txt",
        "key?.txt",
        "*.{pem,txt}",
        "{a,src/deep}/*",
        "key{1..3}.txt",
        "@(key1|b).txt",
        "**/*.txt",
        "src/**/key1.txt",
        "src/**.txt",
        "src/",
        "./src/deep/**",
        "src/deep/../deep",
        "SRC/Deep",
        "src\\deep\\key1.txt",
        "'key1.txt'",
        "a.pem, key1.txt",
        "a|key1.txt",
        "*",
        "**",
        ".",
        "/src",
        "//**/deep",
        "~/project/src",
        "src:*",
        "$HOME/project/src/**",
        "${HOME}/project/src",
        "/$HOME/project",
        "src/$PLACE/*",
        "../project/src",
    ],
)
def test_each_way_to_write_a_path(root, monkeypatch, pattern):
    monkeypatch.setenv("PLACE", "deep")
    judge = denying(root, f"Read({pattern})", f"Edit({pattern})")
    accesses = [judge.file(tool, "src/deep/key1.txt") for tool in ("Read", "Write")]
    assert list(map(type, accesses)) == [DENY, DENY]
    assert not judge.policy.may_read(root / "src/deep/key1.txt")


def test_special_characters_in_names_stay_plain(root):
    odd = root / "my [1] {a,b} (c)"
    put(odd, "app/[id]/page.tsx", "$id.tsx")
    judge = denying(odd, "Read(app/[id]/**)", r"Read(\$id.tsx)", f"Read({odd}/whole)")
    names = ("app/[id]/page.tsx", "$id.tsx", "whole", "app/other")
    assert [type(judge.file("Read", name)) for name in names] == [DENY, DENY, DENY, ALLOW]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("Raed(a)", "did you mean Read"),
        ("Shell(rm:*)", "no tool Shell"),
        ("mcp_db_drop", "mcp__SERVER__TOOL"),
        ("Read($NOT_SET/a)", "NOT_SET is not set"),
        ("Read($(pwd)/a)", "only .NAME"),
        ("Read(~nobody-at-all/a)", "no home folder"),
        ("Read(!a)", "no exception"),
        ("Read({1..5000})", "alternatives"),
        ("Bash(rm:*, mv:*)", "one rule for each"),
        ("Bash(a (:*), Read(b)", "parentheses"),
        ("Read (a)", "not a permission rule"),
    ],
)
def test_a_rule_that_would_be_void_is_refused(root, rule, cause):
    with pytest.raises(UsageError, match=cause):
        denying(root, rule)


def test_rules_in_one_string_and_for_tools_of_other_agents(root):
    judge = denying(root, "Read(a);Read(b)Read(x), Bash(rm:*)", "WebFetch", "MultiEdit(c)", "Skill(deploy)")
    names = ("a", "b", ".claude/skills/deploy/SKILL.md")
    verdicts = [*(judge.file("Read", name) for name in names), judge.file("Edit", "c"), judge.bash("rm x")]
    assert set(map(type, verdicts)) == {DENY}


def test_an_approved_command_cannot_smuggle_in_a_rule(root):
    judge = Judge(root)
    judge.policy.update(Allow(allow_rules=judge.bash("printf ') Edit Bash(x'").suggested_rules))
    assert type(judge.file("Edit", "a")) is ASK


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("git {push,reset}:*", "git reset --hard"),
        ("r[m]:*", "rm a"),
        ("/bin/rm:*", "rm a"),
        ("./deploy.sh:*", "src/../deploy.sh now"),
        ("rm -rf $HOME", "rm -rf ~"),
        ("npm run release:*", "npm run release:major"),
    ],
)
def test_each_way_to_write_a_command(root, rule, command):
    assert type(denying(root, f"Bash({rule})").bash(command)) is DENY


def test_a_name_and_its_link_target(root):
    put(root, "store/current", "store/other", "vault/key", "packages/app/a")
    (root / "src/.env").symlink_to("../store/current")
    (root / "src/private").symlink_to("../vault")
    (root / "hop").symlink_to("src/.env")
    (root / "modules").mkdir()
    (root / "modules/app").symlink_to("../packages/app")
    judge = denying(root, "Read(.env)", "Read(private)", "Read(modules/**)")
    names = ("src/.env", "hop", "store/current", "src/private/key", "vault/key", "modules/app/a")
    assert [name for name in names if type(judge.file("Read", name)) is not DENY] == []
    assert [type(judge.file("Read", name)) for name in ("store/other", "packages/app/a")] == [ALLOW, ALLOW]
    assert type(judge.file("Edit", "store/current")) is DENY
    assert {root / "store/current", root / "vault", root / "modules"} == set(
        judge.policy.files.unreadable.existing()
    )


def test_routes_by_which_a_command_reads(root):
    put(root, "src/notes.md", "src/a.py", "a.py")
    judge = denying(root, "Read(notes.md)")
    reading = [
        "cat src/no*",
        "cat src/*",
        "cat src/{notes,x}.md",
        "cat */n?tes.m[d]",
        "cp src/notes.md x",
        "grep -r x",
        "grep -rf a.py src",
        "egrep -R x .",
        "rg x",
        "rg --pre cat x src",
        "sort < src/n*",
        "dd if=src/notes.md",
        "curl -d @src/notes.md x",
        "git show HEAD:src/notes.md",
        "f=src/notes.md; cat $f",
        "for f in src/notes.md; do cat $f; done",
        "cat ~/project/src/notes.md",
        "python -c \"print(open('src/notes.md').read())\"",
        "python - <<E\nopen('src/notes.md')\nE",
    ]
    assert judge.misjudged(DENY, reading) == []
    others = [
        "grep -r --include=*.py x",
        "grep -r --exclude src/notes.md --exclude-dir src x .",
        "rg -g '*.py' x",
        "ls | rg x",
        "ls",
    ]
    assert judge.misjudged(ALLOW, [*others, "du src/*", "git commit -m 'drop src/notes.md'"]) == []


def test_routes_by_which_a_command_writes(root):
    put(root, "src/a.lock", "b.lock.new", "new/a.lock")
    judge = denying(root, "Edit(src/*.lock)")
    writing = [
        "sed -i s/a/b/ src/a.lock",
        "perl -pi -e x src/*",
        "tee -a src/a.lock",
        "rm src/a.lock",
        "cp new/a.lock src",
        "cp -t src new/a.lock",
        "mv b.lock.new src/a.lock",
        "rm -r src",
        "mv src old",
        "touch src/b.lock",
        "dd of=src/a.lock",
        "sort -o src/a.lock x",
        "git diff --output=src/a.lock",
        "ln -sf x src/a.lock",
    ]
    assert judge.misjudged(DENY, writing) == []
    assert (
        judge.misjudged(ALLOW, ["sed s/a/b/ src/a.lock", "cp src/a.lock x", "mv x src", "pytest src"]) == []
    )


def test_input_to_a_job_is_checked_as_a_command_and_never_passes_as_a_read(root):
    def verdict(text, **rules):
        return type(Judge(root, **rules).policy.judge("BashOutput", RunsCommand(text, is_input=True), root))

    assert [verdict("ls"), verdict("y", allow="BashOutput,Bash(y)"), verdict("y", allow="Bash")] == [
        ASK,
        ASK,
        ALLOW,
    ]
    assert [verdict("rm a", allow="Bash", deny="Bash(rm:*)"), verdict("y", deny="Bash")] == [DENY, DENY]


def test_saved_output_stays_readable_under_any_path_rule(root):
    policy = Policy(root, root.parent / "out", root / "config", Allow(deny_rules=("Read(**)",)))
    assert type(policy.judge("Read", ReadsPath(root.parent / "out/1"), root)) is ALLOW


@pytest.mark.parametrize(
    ("rule", "denied"),
    [
        ("mcp__db__dorp", ["mcp__db__drop"]),
        ("mcp__githbu", ["mcp__GitHub__merge", "mcp__GitHub__get_file"]),
        ("mcp__githbu__*", ["mcp__GitHub__merge", "mcp__GitHub__get_file"]),
        ("mcp__githbu__merge", ["mcp__GitHub__merge"]),
        ("mcp__github__delete_file", []),
        ("mcp__gitlab", []),
    ],
)
def test_a_misspelt_mcp_rule_denies_what_it_nearly_names_and_says_so_once(root, rule, denied):
    policy = denying(root, rule).policy
    tools = ["mcp__db__drop", "mcp__db__query", "mcp__GitHub__merge", "mcp__GitHub__get_file"]
    assert [rule in notice for notice in policy.deny_misspelt(tools)] == ([True] if denied else [])
    assert [tool for tool in tools if not policy.offers(tool)] == denied
    assert policy.deny_misspelt(tools) == []
