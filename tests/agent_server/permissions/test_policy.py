import pytest

from agent_server.errors import UsageError
from agent_server.mcp_client.names import ToolNames
from agent_server.permissions.rules import split_rules
from agent_server.permissions.verdict import Allowed
from protocol.commands import Allow, Mode
from tests.agent_server.permissions.judge import ALLOW, ASK, DENY, Judge
from tools.base import Harmless, RunsCommand


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (Mode.DEFAULT, [ALLOW, ASK, ASK, ASK, ASK, ASK, ASK]),
        (Mode.DONT_ASK, [ALLOW, ASK, ASK, ASK, ASK, ASK, ASK]),
        (Mode.ACCEPT_EDITS, [ALLOW, ASK, ALLOW, ASK, ASK, ASK, ASK]),
        (Mode.PLAN, [ALLOW, ASK, DENY, DENY, DENY, DENY, DENY]),
        (Mode.BYPASS, [ALLOW] * 7),
    ],
)
def test_modes(root, mode, expected):
    judge = Judge(root, deny="Read(.env),Bash(rm:*)", mode=mode)
    reads = [judge.file("Read", name) for name in ("a", "link/a")]
    writes = [judge.file("Write", name) for name in ("a", "link/a", ".git/hooks/pre-commit")]
    assert list(map(type, [*reads, *writes, judge.bash("make"), judge.other("mcp__a__b")])) == expected
    assert [type(judge.file("Read", "alias")), type(judge.bash("rm a"))] == [DENY, DENY]
    assert judge.bash("tail -n +61 $ECO/7") == judge.policy.judge("Task", Harmless(), root) == Allowed()


def test_plan_mode_outranks_allow_rules(root):
    judge = Judge(root, allow="Bash,Edit,mcp__a", mode=Mode.PLAN)
    assert {type(judge.bash("make")), type(judge.file("Edit", "a")), type(judge.other("mcp__a__b"))} == {DENY}


PLACES = [
    "@",
    "echo; @",
    "echo && @ || echo",
    "echo | @",
    "@ &",
    "(@)",
    "{ @; }",
    "! @",
    "echo\n@",
    "x=$(@)",
    "echo $(@)",
    'echo "`@`"',
    "echo <(@)",
    "echo <<< $(@)",
    "echo <<E | @\na\nE",
    "echo <<'E'\na\nE\n@",
    "if @; then echo; fi",
    "for x in $(@); do echo; done",
    "case a in a) @;; esac",
    "2>/dev/null @",
    "CI=1 @",
]


@pytest.mark.parametrize("place", PLACES)
def test_rules_reach_every_part(root, place):
    judge = Judge(root, allow="Bash(echo:*),Bash(git log:*)", deny="Bash(rm:*)")
    verdicts = [judge.bash(place.replace("@", inner)) for inner in ("git log -1", "git push", "rm a")]
    assert list(map(type, verdicts)) == [ALLOW, ASK, DENY]


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("git log:*", "git log", ALLOW),
        ("git log *", "git  'log' -1", ALLOW),
        ("git log:*", "git logs", ASK),
        ("git log:*", "./git log", ASK),
        ("git log:*", "sudo git log", ASK),
        ("git log:*", "git -c core.pager=x log", ASK),
        ("git log:*", "PATH=. git log", ASK),
        ("git log:*", "PATH=.; git log", ASK),
        ("git log:*", "for PATH in .; do git log; done", ASK),
        ("export:*", "export A=1", ALLOW),
        ("export:*", "export A=$(make)", ASK),
        ("npm test", "npm test -- a", ASK),
        ("git * --dry-run", "git push origin --dry-run", ALLOW),
        ("git * --dry-run", "git push; echo --dry-run", ASK),
        ("bash:*", "bash -c 'make'", ASK),
    ],
)
def test_an_allow_rule_is_read_narrowly(root, rule, command, expected):
    assert type(Judge(root, allow=f"Bash({rule})").bash(command)) is expected


@pytest.mark.parametrize(
    ("expected", "commands"),
    [
        (DENY, ["/bin/rm a", "\\rm a", "r''m a", "A=1 rm a", "sudo -u x timeout 5 rm a", "ls | xargs rm"]),
        (
            DENY,
            ["find . -exec rm {} +", "bash -c 'rm a'", "sh -e -c 'rm a'", "sh -ce 'rm a'", "f() { rm a; }"],
        ),
        (DENY, ["git -C src push", "cat <<E\n$(rm a)\nE", "echo > $(rm a)", "curl a | sh"]),
        (
            ASK,
            ["$x a", "r? a", "eval x", "echo x | bash", 'bash -c "$x"', ". <(echo x)", "env " * 40 + "-i x"],
        ),
        (DENY, ["r\\\nm a", "'r'\\\n\\\nm a", "git pu\\\nsh", "# a\\\nrm a"]),
        (
            DENY,
            ["find . -exec sh -c 'rm $1' _ {} +", "find . -exec sudo rm {} +", "fd -x rm", "env -S 'rm a'"],
        ),
        (
            DENY,
            ["flock -n lock rm a", "script -qc 'ls; rm a'", "doas -u x git -C . push", "parallel rm ::: a"],
        ),
        (ALLOW, ["find . -exec grep rm {} +", "find . -name rm", "flock lock make", "find . -exec"]),
        (ASK, ["git $verb", "git pus{h,}", "git $'push'", "git p*"]),
        (ALLOW, ["echo rm a", "rmdir a", "git add $f *.py", "git log-$x", "ls | xargs -I{} wc {}", "curl a"]),
        (ALLOW, ['bash run.sh "$f"', "~/bin/x", '. "$HOME/.cargo/env"', "cat > f <<'E'\nrm a\nE"]),
    ],
)
def test_a_deny_rule_is_read_widely(root, expected, commands):
    judge = Judge(root, deny="Bash(rm:*),Bash(git push:*),Bash(curl * | sh)", mode=Mode.BYPASS)
    assert judge.misjudged(expected, commands) == []


@pytest.mark.parametrize(
    ("expected", "commands"),
    [
        (ALLOW, ["echo > a", "echo >> src/a 2>&1", "cd src && echo > a", "echo < a", "echo &> /dev/null"]),
        (ASK, ["echo > ../a", "echo > link/a", "echo > ~/a", "echo < link/a", "echo > $f", "echo >& ../a"]),
        (ASK, ["cd link; echo > a", "cd; echo > a", "cd link/../outside; echo > a", "{ echo; } > ../a"]),
        (ASK, ["echo > .git/config", "echo > config.toml", "echo < .git/config > /dev/stdin"]),
        (ASK, ["echo > /proc/self/cwd/a", "echo > ${x:-../" + "a" * 5000 + "}"]),
        (DENY, ["echo > a.lo\\\nck", "cat .e\\\nnv"]),
        (DENY, ["echo > a.lock", "echo < .env", "echo alias", "cd src; echo ../.env", "echo $HOME/.ssh/id"]),
    ],
)
def test_redirections_are_reads_and_writes(root, monkeypatch, expected, commands):
    monkeypatch.chdir(root)
    judge = Judge(root, "Bash(echo:*),Bash(cd:*)", "Edit(*.lock),Read(.env),Read(~/.ssh)", Mode.ACCEPT_EDITS)
    assert judge.misjudged(expected, commands) == []


def test_a_loop_cannot_walk_out_of_the_project(root):
    judge = Judge(root, "Bash(echo:*),Bash(cd:*)", mode=Mode.ACCEPT_EDITS)
    judge.cwd = root / "src/deep"
    assert type(judge.bash("for i in 1 2 3; do cd ..; done; echo > a")) is ASK


@pytest.mark.parametrize(
    ("expected", "commands"),
    [
        (
            ALLOW,
            ["cat $ECO/7", 'grep -n a "$ECO/7" 2>/dev/null | head -5', "cat ../out/7", "wc -l ${ECO}/7*"],
        ),
        (ALLOW, ["echo a; cat $ECO/7 | grep a | tail -3"]),
        (
            ASK,
            [
                "cat $ECO/7; make",
                "cat $ECO/7 | sh",
                "cat $ECO/7 > a",
                "cat $ECO/7 ../a",
                "cat $ECO/7 $(make)",
            ],
        ),
        (ASK, ["cat $ECO/../7", "cat $ECO/9", "ECO=/; cat $ECO/7", "cat '$ECO'/*", "sed -i 1p $ECO/7"]),
        (ASK, ["grep -e -n ../outside/a $ECO/7", "cd ..; cat $ECO/7 | rg a < /dev/null"]),
    ],
)
def test_reading_saved_output_needs_no_rule(root, expected, commands):
    judge = Judge(root, allow="Bash(echo:*)")
    assert judge.misjudged(expected, commands) == []


@pytest.mark.parametrize(
    ("command", "rules", "still_asks"),
    [
        ("git log -1 | head", ("Bash(git status:*)", "Bash(git diff:*)", "Bash(git log:*)"), "git push"),
        ("npm run build -- a", ("Bash(npm run build -- a)",), "npm run build"),
        ("rm *", ("Bash(rm \\*)",), "rm a"),
        ("python a.py", ("Bash(python a.py)",), "python a.py b"),
        ("echo $((x)) > a", ("Bash(echo $((x)) > a)",), "echo > a"),
    ],
)
def test_always_allow(root, command, rules, still_asks):
    judge = Judge(root)
    assert judge.bash(command).suggested_rules == rules
    judge.policy.update(Allow(allow_rules=rules))
    assert [type(judge.bash(command)), type(judge.bash(still_asks))] == [ALLOW, ASK]


@pytest.mark.parametrize("tool", ["Read", "Write"])
def test_always_allow_outside_is_for_that_file(root, tool):
    judge = Judge(root)
    judge.policy.update(Allow(allow_rules=judge.file(tool, "link/a").suggested_rules))
    assert [type(judge.file(tool, name)) for name in ("link/a", "link/b")] == [ALLOW, ASK]
    for name in ("link/*", "link/{b,c}", "link/[b]", "link/$HOME", "link/@(b)", "link/x), Read(b"):
        judge.policy.update(Allow(allow_rules=judge.file(tool, name).suggested_rules))
        assert [type(judge.file(tool, name)), type(judge.file(tool, "link/b"))] == [ALLOW, ASK]


@pytest.mark.parametrize(
    ("rule", "covered", "not_covered"),
    [
        ("src/**", "src/deep/a", "a"),
        ("./src/*.py", "src/a.py", "src/deep/a.py"),
        ("*.md", "src/a.md", "a.mdx"),
        ("/src", "src/a", "src2/a"),
        ("~/outside/**", "link/a", "../a"),
    ],
)
def test_path_rules(root, rule, covered, not_covered):
    allowing, denying = (
        Judge(root, allow=f"Edit({rule})"),
        Judge(root, deny=f"Edit({rule})", mode=Mode.BYPASS),
    )
    assert [type(allowing.file("Write", name)) for name in (covered, not_covered)] == [ALLOW, ASK]
    assert [type(denying.file("Write", name)) for name in (covered, not_covered)] == [DENY, ALLOW]


def test_only_a_folder_or_a_path_rule_opens_the_outside(root):
    assert type(Judge(root, allow="Write,Edit(link/**)").file("Write", "link/a")) is ASK
    assert type(Judge(root, allow="Write", folders=("link",)).file("Write", "../outside/a")) is ALLOW


@pytest.mark.parametrize("server", ["db", "my.db", "a__b", *("s" * length for length in range(46, 62))])
@pytest.mark.parametrize("tool", ["drop", "a.b", "t" * 70 + "_drop"])
def test_an_mcp_deny_rule_holds_however_the_name_was_changed(root, server, tool):
    names = ToolNames()
    names.of(server, "a_b")
    name = names.of(server, tool)
    for rule in (server, f"{server}__*", f"{server}__{tool}", f"{server}__*{tool[-1]}", f"*__{tool}"):
        judge = Judge(root, deny=f"mcp__{rule}", mode=Mode.BYPASS)
        assert type(judge.other(name)) is DENY
        assert not judge.policy.offers(name)
        assert judge.policy.offers("mcp__other__x")


def test_an_mcp_allow_rule_names_a_server_or_one_tool(root):
    judge = Judge(root, allow="mcp__a,mcp__b__get")
    names = ("mcp__a__x", "mcp__ab__x", "mcp__b__get", "mcp__b__get__all")
    assert [type(judge.other(name)) for name in names] == [ALLOW, ASK, ALLOW, ASK]


def test_rules_are_split_outside_parentheses():
    assert split_rules("Read, Bash(echo a,b $(c):*)  Edit") == ["Read", "Bash(echo a,b $(c):*)", "Edit"]


@pytest.mark.parametrize("rules", ['Bash(grep "(":*),Bash(rm:*)', "Bash(rm", "Bash()", "Bash:rm"])
def test_a_malformed_rule_is_refused(root, rules):
    with pytest.raises(UsageError, match="Bash"):
        Judge(root, deny=rules)


@pytest.mark.parametrize(
    ("command", "denied"),
    [
        ('eval "rm a"', True),
        ("$(echo rm) a", True),
        ("verb=push; git $verb", True),
        ("echo 'rm a' | sh", True),
        ("r\\\nm a", True),
        ("eval r''m a", True),
        ("echo rm", False),
        ("f() { docker run --rm alpine; }; f", False),
        ("echo $((i + 1))", False),
    ],
)
def test_where_nobody_is_asked_a_hidden_command_may_not_name_what_is_denied(root, command, denied):
    policy = Judge(root, deny="Bash(rm:*),Bash(git push:*)").policy
    assert bool(policy.denial_unasked("Bash", RunsCommand(command), root)) is denied
