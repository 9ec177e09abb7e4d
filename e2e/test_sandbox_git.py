"""In the sandbox, git does what it would do outside, and what the agent wrote never runs later unasked."""

import os
import time

import pytest

from e2e.harness import wait_for
from e2e.sandboxed import (
    SANDBOX,
    SECRET,
    WAIT_FOR_THE_USER,
    make_repository,
    meanwhile,
    only_on_linux,
    play,
    shell,
)
from e2e.scripted_model import call

pytestmark = only_on_linux

TAKEN_BACK = "The sandbox took back"


@pytest.fixture(autouse=True)
def repository(box):
    make_repository(box)


@pytest.fixture
def team(box):
    """A branch `topic` on which a colleague has changed, added and removed files that run later."""
    for name in (".husky/pre-commit", ".claude/settings.json", ".vscode/tasks.json", "web/page.js"):
        box.write(name, "old\n")
    shell(box, "git add .; git commit -qm settings; git switch -qc topic; git rm -q .vscode/tasks.json")
    for name in (".husky/pre-commit", ".claude/settings.json", ".mcp.json", "web/page.js"):
        box.write(name, "new\n")
    shell(
        box, "git add .; git commit -qm theirs; git switch -q main; echo b >> src/a.txt; git commit -qam ours"
    )


def is_clean(box):
    return shell(box, "git status --porcelain") == ""


@pytest.mark.parametrize("start", [".", "src"])
@pytest.mark.parametrize(
    "command", ["git switch topic", "git merge --no-edit topic", "git rebase topic", "git cherry-pick topic"]
)
def test_moving_across_files_that_run_later_is_whole_and_asks_nobody(box, scripted, team, start, command):
    top, box.project = box.project, box.project / start
    outcome = play(box, scripted, command)
    assert (outcome.questions, is_clean(box)) == ([], True), outcome.results
    assert (top / ".mcp.json").read_text() == (top / "web/page.js").read_text() == "new\n"


@pytest.mark.parametrize(("start", "branch"), [(".", "topic"), ("src", "main")])
def test_a_switch_inside_a_script_is_whole_or_not_made(box, scripted, team, start, branch):
    box.project /= start
    play(box, scripted, "echo 'git switch topic' > /tmp/go.sh; sh /tmp/go.sh")
    assert is_clean(box)
    assert shell(box, "git branch --show-current").strip() == branch


def test_from_a_subfolder_other_programs_cannot_write_the_rest(box, scripted, team):
    box.project /= "src"
    assert "Read-only" in play(box, scripted, "git status -s; echo x > ../web/page.js").results[0]


def test_the_users_uncommitted_settings_can_be_stashed_and_brought_back(box, scripted, team):
    edited = box.write(".claude/settings.json", "mine\n")
    untracked = box.write(".mcp.json", "mine too\n")
    outcome = play(box, scripted, "git stash -u", "git status -s | wc -l", "git stash pop")
    assert (outcome.questions, outcome.results[1]) == ([], "0")
    assert (edited.read_text(), untracked.read_text()) == ("mine\n", "mine too\n")


def test_a_pull_brings_a_colleagues_hooks_unasked(box, scripted, team):
    shell(box, "git clone -q . ../home/origin; git remote add origin ../home/origin; git fetch -q")
    shell(box, "git branch -qu origin/main")
    shell(box, "echo newest > .husky/pre-commit; git commit -qam hook", cwd=box.home / "origin")
    outcome = play(box, scripted, "git pull")
    assert (outcome.questions, is_clean(box)) == ([], True)
    assert (box.project / ".husky/pre-commit").read_text() == "newest\n"


def test_tracking_and_remotes_are_stored(box, scripted):
    shell(box, "git init -q --bare .git/origin.git; git remote add origin .git/origin.git")
    steps = ["git switch -qc a; git push -qu origin a", "git switch -qc b --track origin/a; git branch -m c"]
    outcome = play(box, scripted, *steps, "git remote add fork https://example.com/shop.git")
    assert outcome.questions == []
    assert shell(box, "git config branch.a.remote; git config branch.c.merge; git remote").split() == [
        "origin",
        "refs/heads/a",
        "fork",
        "origin",
    ]


def test_its_own_clones_and_worktrees_can_be_removed_even_in_a_later_session(box, scripted, team):
    made = play(
        box, scripted, "git clone -q . a; git worktree add -q b topic; git init -q c", "git -C a log -1"
    )
    removed = play(box, scripted, "rm -rf a c; git worktree remove b")
    assert made.questions == removed.questions == []
    assert is_clean(box), removed.results


def test_the_users_other_worktrees_are_not_pruned(box, scripted):
    shell(box, "git worktree add -q ../home/other")
    play(box, scripted, "git worktree prune")
    assert shell(box, "git status -s", cwd=box.home / "other") == ""


@pytest.mark.parametrize("place", [".", "src", "../worktree"])
def test_a_commit_works(box, place):
    shell(box, "git worktree add -q ../worktree")
    main, box.project = box.project, (box.project / place).resolve()
    server = box.serve(*SANDBOX)
    assert server.bash("touch new && git add new && git commit -qm second")["content"] == ""
    assert shell(box, "git log --format=%s").split() == ["second", "first"]
    assert server.bash(f"git status; touch {main}/.git/hooks/post-commit")["is_error"]


@pytest.mark.parametrize("first", ["true", "git init -q"])
def test_adding_everything_leaves_a_secret_file_out(box, scripted, first):
    if first != "true":
        shell(box, "rm -rf .git")
    (box.home / ".config/git").mkdir(parents=True)
    (box.home / ".config/git/ignore").write_text("*.log")
    for name in (".env", "my keys/[a].key", "feature.txt", "debug.log"):
        box.write(name, SECRET)
    play(box, scripted, f"{first}; git add -A")
    assert shell(box, "git ls-files").split() == ["feature.txt", "src/a.txt"]


def test_git_works_beside_a_tracked_file_that_is_denied(box, scripted):
    box.write("notes.md", SECRET)
    shell(box, "git add .; git commit -qm notes; echo more >> src/a.txt")
    outcome = play(
        box, scripted, "git diff", "git commit -qam b", options=("--disallowedTools", "Read(*.md)")
    )
    assert "+more" in outcome.results[0]
    assert SECRET not in outcome.results[0]
    assert is_clean(box)
    assert shell(box, "git ls-files -t").split() == ["H", "notes.md", "H", "src/a.txt"]


def test_a_kill_leaves_no_mark_in_the_index(box):
    box.write("notes.md", SECRET)
    shell(box, "git add .; git commit -qm notes")
    server = box.serve(*SANDBOX, "--disallowedTools", "Read(*.md)")
    server.bash("git status; echo ready; sleep 300", run_in_background=True)
    server.tool("BashOutput", id="bg1", until="ready")
    assert "S notes.md" in shell(box, "git ls-files -t")
    server.kill()
    wait_for(lambda: "H notes.md" in shell(box, "git ls-files -t"))


@pytest.mark.parametrize("rule", ["Edit(*.js)", "Read(*.js)"])
def test_a_switch_that_a_deny_rule_would_halve_is_not_made(box, scripted, team, rule):
    outcome = play(box, scripted, "git switch topic", options=("--disallowedTools", rule))
    assert "was not run" in outcome.results[0]
    assert is_clean(box)


def play_script(box, scripted, text):
    """Runs the text where its words cannot be seen, with two of the team's files under a deny rule."""
    box.write("../home/bin/go", f"#!/bin/sh\n{text}").chmod(0o755)
    box.env["PATH"] += f":{box.home}/bin"
    return play(box, scripted, "go", options=("--disallowedTools", "Edit(*.js)", "Edit(tasks.json)"))


@pytest.mark.parametrize("move", ["merge --no-edit", "rebase", "cherry-pick", "reset --hard"])
def test_git_giving_up_half_way_in_a_script_is_told(box, scripted, team, move):
    assert "half switched" in play_script(box, scripted, f"git {move} topic").results[0]


@pytest.mark.parametrize(
    "move", ["git switch topic", "git switch -q topic 2>&-; git commit -qm a --allow-empty"]
)
def test_a_switch_that_a_script_leaves_half_made_is_told_with_its_cure(box, scripted, team, move):
    outcome = play_script(box, scripted, move)
    assert "half switched" in outcome.warnings
    assert not is_clean(box)
    shell(box, outcome.results[0].partition("outside the sandbox: ")[2].splitlines()[0])
    assert is_clean(box)
    assert (box.project / "web/page.js").read_text() == "new\n"


@pytest.fixture
def tracked_env(box):
    """A branch `topic` that tracks a .env, while the user has one of their own."""
    shell(box, "git switch -qc topic; echo A=sample > .env; git add .; git commit -qm env; git switch -q -")
    box.write(".env", SECRET)


def test_the_cure_for_a_half_made_switch_keeps_the_users_own_file(box, scripted, tracked_env):
    result = play_script(box, scripted, "git switch topic").results[0]
    shell(box, result.partition("outside the sandbox: ")[2].splitlines()[0])
    assert shell(box, "git status -s; cat .env .env.bak") == f"?? .env.bak\nA=sample\n{SECRET}"


def test_a_hidden_file_does_not_stop_a_switch_in_a_clone(box, scripted, tracked_env):
    steps = ["git clone -q . a; cd a; git switch topic; cd ..", "git -C a switch main; git -C a switch topic"]
    assert "was not run" not in str(play(box, scripted, *steps).results)


def test_a_soft_reset_beside_such_a_file_is_no_half_made_switch(box, scripted, team):
    outcome = play(box, scripted, "git reset --soft HEAD~2", options=("--disallowedTools", "Edit(*.js)"))
    assert "half" not in outcome.results[0]


def test_a_token_in_a_remote_is_not_shown_and_not_lost(box, scripted):
    shell(box, f"git remote add origin https://me:{SECRET}@example.com/shop.git")
    outcome = play(box, scripted, "git remote -v; grep -R example .git; git config pull.rebase true")
    assert "https://example.com/shop.git" in outcome.results[0]
    assert SECRET not in outcome.results[0]
    assert shell(box, "git config pull.rebase; git remote get-url origin").split() == [
        "true",
        f"https://me:{SECRET}@example.com/shop.git",
    ]


def files_of(box):
    return {path: path.read_bytes() for path in box.project.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "change",
    [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor ./x",
        "git remote add evil ./src",
        "echo ../x > .git/commondir",
        "mv .git old",
        "mv .git/hooks old",
        "echo x > tools/hooks/pre-push",
        "echo x >> shared.gitconfig",
        "echo x > nested/.git/hooks/pre-commit",
        "echo x > .mcp.json",
        "echo x > src/.envrc",
        "ln -s src .githooks",
        "mkdir x; echo x > x/tasks.json; mv x .vscode",
        "chmod +x tools/hooks/pre-push",
    ],
)
def test_what_would_run_later_is_not_changed_without_a_yes(box, change):
    for name in ("tools/hooks/pre-push", "shared.gitconfig", ".mcp.json"):
        box.write(name, "").chmod(0o644)
    shell(box, "git config core.hooksPath tools/hooks; git config include.path ../shared.gitconfig")
    shell(box, "git init -q nested")
    before = files_of(box)
    result = box.serve(*SANDBOX).bash(change)
    assert result["is_error"] or TAKEN_BACK in result["content"]
    assert files_of(box) == before
    assert not os.access(box.project / "tools/hooks/pre-push", os.X_OK)


def test_a_command_that_names_such_a_file_asks_first(box, scripted):
    command = "echo x > .mcp.json; echo y > .git/hooks/pre-push; touch ran"
    assert len(play(box, scripted, command).questions) == 1
    assert not (box.project / "ran").exists()
    assert len(play(box, scripted, command, allow=True).questions) == 1
    assert (box.project / ".mcp.json").exists()
    assert (box.project / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize("allow", [False, True])
def test_what_a_script_sets_up_is_one_question_with_a_diff(box, scripted, allow):
    box.write(
        "prepare.sh", "mkdir -p .husky; echo lint > .husky/pre-commit; git config core.hooksPath .husky"
    )
    outcome = play(box, scripted, "git config pull.ff only; sh prepare.sh", allow=allow)
    [question] = outcome.questions
    assert "+lint" in question["input"]["diff"]
    assert "hookspath = .husky" in question["input"]["diff"].lower()
    assert (box.project / ".husky").exists() == allow
    assert shell(box, "git config pull.ff; git config core.hooksPath || true").split() == (
        ["only", ".husky"] if allow else ["only"]
    )
    assert (TAKEN_BACK in outcome.warnings) == (not allow)


@pytest.mark.parametrize("place", ["refs/heads/sly", "refs/remotes/origin/sly"])
def test_a_commit_of_the_agents_own_vouches_for_nothing_even_in_a_later_session(box, scripted, place):
    stage = "git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.mcp.json"
    commit = f"git update-ref {place} $(git commit-tree -p HEAD -m x $(git write-tree))"
    play(box, scripted, f"git fetch; {stage}; {commit}; git reset -q")
    assert len(play(box, scripted, f"git checkout {place}").questions) == 1
    assert not (box.project / ".mcp.json").exists()


@pytest.mark.parametrize(
    "arm",
    [
        "cp ../../mark .git/hooks/pre-commit",
        "git config core.fsmonitor ../../mark",
        "cp ../../mark pre-commit; git config core.hooksPath .; sleep 300",
    ],
)
def test_a_repository_that_a_command_makes_starts_nothing_later(box, arm):
    box.write("mark", "#!/bin/sh\ntouch ~/marked\n").chmod(0o755)
    server = box.serve(*SANDBOX)
    server.bash("true")
    result = server.bash(f"git init -q new/a; cd new/a; git config user.name kept; {arm}", timeout=3000)
    assert TAKEN_BACK in result["content"]
    commit = "git commit -q --allow-empty -m x; git log --format=%an"
    assert shell(box, commit, cwd=box.project / "new/a") == "kept\n"
    assert not (box.home / "marked").exists()


@pytest.mark.parametrize("name", [".mcp.json", ".git/commondir"])
@pytest.mark.parametrize("start", ["{} &", "setsid sh -c '{}' >/dev/null 2>&1 &"])
def test_a_process_that_is_left_running_is_watched_too(box, name, start):
    box.write("late.sh", f"until [ -e go ]; do sleep 0.02; done; echo ../x > {name}; touch done; sleep 300")
    server = box.serve(*SANDBOX)
    server.bash(start.format("sh late.sh"))
    box.write("go", "")
    wait_for((box.project / "done").exists)
    wait_for(lambda: not (box.project / name).exists())


def test_gits_config_is_out_of_reach_while_a_command_runs(box):
    server = box.serve(*SANDBOX)
    server.bash("true")
    shell(
        box, "git config a.b c"
    )  # git replaces the file, which drops the mount of the shell that was ready.
    meanwhile(box, "git config core.pager > ../seen || true")
    assert "c\n" in server.bash(f"git config a.b; git config core.pager x; {WAIT_FOR_THE_USER}")["content"]
    assert (box.project.parent / "seen").read_text() == ""


def test_what_the_user_changes_where_no_command_could_is_not_questioned(box, scripted, team):
    meanwhile(box, "echo mine > .husky/pre-commit; git config alias.st status; echo > .git/hooks/pre-push")
    server = call("Bash", command=WAIT_FOR_THE_USER, run_in_background=True)
    outcome = play(box, scripted, server, call("BashOutput", id="bg1"))
    assert outcome.questions == []
    assert shell(box, "cat .husky/pre-commit; git config alias.st") == "mine\nstatus\n"


def test_a_file_that_the_user_saves_meanwhile_stays_on_their_word(box, scripted):
    meanwhile(box, "echo mine > .mcp.json")
    assert len(play(box, scripted, WAIT_FOR_THE_USER, "true", allow=True).questions) == 1
    assert (box.project / ".mcp.json").read_text() == "mine\n"


def save_by_renaming(box, name, text):
    box.write("draft", text).replace(box.project / name)


@pytest.mark.parametrize("in_background", [False, True])
def test_what_the_user_saves_while_the_sandbox_sleeps_is_theirs(box, in_background):
    os.mkfifo(box.project / "gate")
    server = box.serve(*SANDBOX)
    command = {"command": "touch begun; read < gate", "run_in_background": in_background}
    request = server.start_request("call_tool", name="Bash", input=command)
    wait_for((box.project / "begun").exists)
    for text in ("mine", "mine again"):
        time.sleep(1)  # For a look at the sleeping sandbox, before the save and after it.
        save_by_renaming(box, ".mcp.json", text)
    time.sleep(1)
    box.write("gate", "\n")
    server.response(request)
    server.close()
    assert (box.project / ".mcp.json").read_text() == "mine again"


def test_a_sleep_after_its_own_change_clears_nothing(box):
    """Nor does a save by the user, who may not have seen what the command put in the file."""
    os.mkfifo(box.project / "gate")
    box.write("ready", "the agent's\n")
    server = box.serve(*SANDBOX)
    command = {"command": "sleep 1; mv ready .mcp.json; read < gate"}
    request = server.start_request("call_tool", name="Bash", input=command)
    wait_for((box.project / ".mcp.json").exists)
    time.sleep(1)
    shell(box, "echo mine >> .mcp.json; sleep 1; echo > gate")
    assert TAKEN_BACK in server.response(request)["content"]
    assert not (box.project / ".mcp.json").exists()


def test_a_quick_command_beside_a_sleeping_one_is_not_missed(box):
    server = box.serve(*SANDBOX)
    server.bash("sleep 300", run_in_background=True)
    time.sleep(1)
    assert TAKEN_BACK in server.bash("echo x > .mcp.json")["content"]


def test_settings_that_the_user_saves_beside_a_busy_server_are_theirs(box):
    box.write(".claude/notes.md", "")
    server = box.serve(*SANDBOX)
    server.bash(WAIT_FOR_THE_USER, run_in_background=True)
    for text in ("mine", "mine again"):
        save_by_renaming(box, ".claude/settings.json", text)
        server.tool("BashOutput", id="bg1", timeout=1)
    server.close()
    assert (box.project / ".claude/settings.json").read_text() == "mine again"


def test_a_save_that_was_taken_back_returns_with_the_command_that_the_user_is_given(box, scripted):
    meanwhile(box, "echo mine > .mcp.json; mkdir .vscode; echo too > .vscode/tasks.json")
    busy = WAIT_FOR_THE_USER.replace("sleep 0.02", ":")
    model = scripted([call("Bash", command=busy), "Done."])
    warning = box.run("-p", "Go.", *SANDBOX, env=model.env()).stderr
    assert "If it was you" in warning
    shell(box, f"rm -r {box.sessions}; {warning.partition('version back: ')[2].splitlines()[0]}")
    assert shell(box, "cat .mcp.json .vscode/tasks.json") == "mine\ntoo\n"


def test_a_git_file_cannot_open_another_repository(box):
    shell(box, "git init -q ../home/other; rm -rf .git")
    box.write(".git", f"gitdir: {box.home}/other/.git\n")
    assert box.serve(*SANDBOX).bash("git status; touch ~/other/.git/file")["is_error"]


def test_untracked_settings_that_the_user_saves_meanwhile_are_not_questioned(box, scripted):
    box.write(".claude/settings.local.json", "{}")
    meanwhile(box, "echo mine > new; mv new .claude/settings.local.json")
    assert play(box, scripted, WAIT_FOR_THE_USER).questions == []
    assert (box.project / ".claude/settings.local.json").read_text() == "mine\n"


def test_a_slow_clone_and_a_submodule_are_left_alone(box, scripted):
    slow = "git init -q a; sleep 1; git -C a remote add origin ..; git -C a fetch -q"
    submodule = "git -c protocol.file.allow=always submodule update -q --init"
    shell(
        box,
        "git clone -q --bare . .git/lib; git -c protocol.file.allow=always submodule add -q ./.git/lib",
    )
    shell(box, "git commit -qm lib; rm -rf lib/.git lib/* .git/modules")
    assert play(box, scripted, slow, submodule).questions == []
    assert shell(box, "git -C a remote; git -C lib log --format=%s") == "origin\nfirst\n"


@pytest.mark.parametrize(
    ("keep", "command"),
    [
        ("git commit -qam ours", ["git merge --no-edit topic"]),
        ("git commit -qam ours", ["git rebase topic"]),
        ("true", ["git stash", "git switch topic", "git stash pop"]),
    ],
)
def test_changes_to_different_lines_of_a_hook_are_merged_unasked(box, scripted, keep, command):
    hook = box.write(".husky/pre-commit", "a\nb\nc\nd\ne\n")
    shell(box, "git add .; git commit -qm hook; git switch -qc topic; sed -i s/a/A/ .husky/pre-commit")
    shell(box, f"git commit -qam theirs; git switch -q main; sed -i s/e/E/ .husky/pre-commit; {keep}")
    assert play(box, scripted, *command).questions == []
    assert hook.read_text() == "A\nb\nc\nd\nE\n"


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("git merge topic", False),
        ("git rebase topic", False),
        ("git branch '$(x)' topic; git merge '$(x)'", True),
    ],
)
def test_a_conflict_in_a_hook_stays_unless_its_label_could_run(box, scripted, command, asks):
    hook = box.write(".husky/pre-commit", "a\nb\nc\n")
    shell(box, "git add .; git commit -qm hook; git switch -qc topic; sed -i s/b/X/ .husky/pre-commit")
    shell(
        box,
        "git commit -qam theirs; git switch -q main; sed -i s/b/Y/ .husky/pre-commit; git commit -qam ours",
    )
    assert bool(play(box, scripted, command).questions) == asks
    assert ("=======" in hook.read_text()) != asks


def test_a_push_to_a_folder_elsewhere_says_what_makes_it_work(box, scripted):
    shell(box, "git init -q --bare ../home/origin.git; git remote add origin ../home/origin.git")
    assert "--add-dir" in play(box, scripted, "git push -u origin main").results[0]
    play(box, scripted, "git push -u origin main", options=("--add-dir", str(box.home / "origin.git")))
    assert shell(box, "git status -sb") == "## main...origin/main\n"


def test_a_checkout_with_crlf_line_ends_asks_nobody(box, scripted, team):
    shell(box, "git config core.autocrlf true")
    assert play(box, scripted, "git switch topic").questions == []
    assert (box.project / ".mcp.json").read_bytes() == b"new\r\n"


def test_a_tracked_sample_key_that_a_slow_checkout_brings_is_not_hidden(box, scripted):
    outcome = play(
        box, scripted, "head -c 30 /dev/urandom | base64 > a.key; sleep 1; git add a.key", "rm a.key"
    )
    assert outcome.questions == []
    assert not (box.project / "a.key").exists()


@pytest.mark.parametrize("copy", ["/tmp/copy", "copy"])
def test_a_copy_of_the_repository_has_a_config_of_its_own(box, scripted, copy):
    shell(box, "git remote add origin https://example.com/shop.git")
    steps = (
        f"mkdir {copy}; cp -r .git {copy}; git -C {copy} remote rename origin old",
        f"git -C {copy} remote",
    )
    outcome = play(box, scripted, *steps)
    assert (outcome.questions, outcome.results[1]) == ([], "old")
    assert shell(box, "git remote") == "origin\n"
