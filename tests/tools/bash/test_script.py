"""The script around a command, in real bash. Set OLD_BASH to the path of another bash to try that too."""

import os
import subprocess

import pytest

from tools.bash import script


@pytest.fixture(params=filter(None, ["bash", os.environ.get("OLD_BASH")]))
def bash(request):
    return request.param


@pytest.fixture
def reports_only_the_last_pipeline(bash):
    """Before bash 4.4, a command with a pipeline gets no trap."""
    version = subprocess.check_output([bash, "-c", "echo ${BASH_VERSINFO[0]} ${BASH_VERSINFO[1]}"])
    return tuple(map(int, version.split())) < (4, 4)


@pytest.fixture
def environment(tmp_path):
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "VISUAL": "sleep 300",
        "GIT_EDITOR": "sleep 300",
    }


@pytest.fixture
def run(bash, environment, tmp_path):
    def run(command):
        with (tmp_path.parent / f"{tmp_path.name}.reports").open("w+b") as reports:
            done = subprocess.run(
                script.bash_arguments(reports.fileno(), None),
                executable=bash,
                input=script.request(command, tmp_path),
                env=script.bash_environment(environment),
                pass_fds=[reports.fileno()],
                capture_output=True,
                timeout=60,
            )
            reports.seek(0)
            return done, script.read_report(reports.read())

    return run


@pytest.mark.parametrize(
    ("command", "codes", "exit_code"),
    [
        ("sh -c 'exit 3' | tail", "3 | 0", 0),
        ("true | false | cat; echo done", "0 | 1 | 0", 0),
        ("false | cat && (exit 2) | cat # note", "1 | 0, 2 | 0", 0),
        ("false | cat; exit 4", "1 | 0", 4),
        ("set -eo pipefail; (exit 2) | cat; echo unreached", "2 | 0", 2),
        ("IFS=:; for n in {1..50}; do false | :; done", "1 | 0", 0),
        ("for n in {1..6000}; do :; done; false | cat", "1 | 0", 0),
        ("cat <<END | false | cat\nEND", "0 | 1 | 0", 0),
        ("(cd / && false | tail -n 1)", "1 | 0", 0),
        ("(false | cat; exit 4) || exit 5", "1 | 0", 5),
        ("trap : EXIT; (set -eu; (exit 2) 2>&1 | cat)", "2 | 0", 0),
        ("f() { false | cat; }; f", "1 | 0", 0),
        ("f() { false | cat; :; }; f | (exit 3) | cat", "1 | 0, 0 | 3 | 0", 0),
        ("n=$(false | wc -l)", "1 | 0", 0),
        ("{ false | cat; } | cat", "1 | 0", 0),
        ("echo 'f() { false | cat; }; f; :' > lib; . ./lib; (f; true | cat)", "", 0),
        ("yes | head -n 1", "", 0),
        ("true | false", "", 1),
        ("false || true", "", 0),
    ],
)
def test_a_failure_inside_a_pipeline_is_reported(
    run, reports_only_the_last_pipeline, command, codes, exit_code
):
    done, report = run(command)
    reported = report.pipelines.removeprefix("Pipeline exit codes: ")
    assert done.returncode == exit_code
    if reports_only_the_last_pipeline:
        assert reported in ("", codes.split(", ")[-1])
    else:
        assert reported == codes


def test_reports_from_subshells_that_run_at_once_stay_apart(run, reports_only_the_last_pipeline, tmp_path):
    if reports_only_the_last_pipeline:
        pytest.skip("its subshells do not report")
    (tmp_path / "a").mkdir()
    busy = "(for n in {1..150}; do false | true; done) &"
    _, report = run(f"{busy} {busy} {busy} for n in {{1..400}}; do cd a; cd ..; done; cd a; wait")
    assert report == script.ShellReport(tmp_path / "a", "Pipeline exit codes: 1 | 0")


@pytest.mark.parametrize(
    "command",
    [
        "false | true; echo ${PIPESTATUS[@]} $?",
        "echo a b; echo $_",
        "[[ ab =~ (b) ]]; echo ${BASH_REMATCH[1]} | cat",
        "echo $LINENO | cat\necho $LINENO",
        "cat <<END | cat\nnever closed",
        "trap 'echo left with $?' EXIT; true | false",
        "trap 'echo failed' ERR; false; true | true",
        "set -e; false | true; ! true; echo after",
        "set -u; unset PWD; echo a | cat",
        "echo a | cat; exit",
        "trap 'echo failed: $BASH_COMMAND $?' ERR; false",
        "trap 'echo $?' EXIT; cd .; false",
        "trap 'echo $BASH_COMMAND' DEBUG; true a; trap - DEBUG; (true | cat)",
        "f() { echo a b | cat; return 3; }; f x; echo $? $_; (f y; echo $? $_ ${PIPESTATUS[@]})",
        "(trap 'echo tidied' EXIT; true | cat)",
        "echo 'trap \"echo tidied\" EXIT' > lib; (. ./lib; true | cat)",
        "g() { :; }; f() { trap 'echo left' RETURN; g; echo a | cat; }; f",
        "set -e; x=$(false | true; echo a); (true | false); echo unreached",
        "(set -u; true | cat; echo $none); echo $?",
        "(cd / && sh -c 'echo $$') > pid & wait; [ $! = $(cat pid | cat) ]",
        "set -eu; f() { for n in {1..6000}; do x=$n; done; echo $x | cat; }; f",
    ],
)
@pytest.mark.parametrize("version", [44, 999], ids=["new bash", "as for old bash"])
def test_a_command_behaves_as_in_plain_bash(run, bash, command, version, monkeypatch, tmp_path):
    monkeypatch.setattr(script, "_TRAPS_SUIT_PIPELINES", version)
    plain, (done, _) = subprocess.run([bash, "-c", command], capture_output=True, cwd=tmp_path), run(command)
    assert (done.stdout, done.returncode) == (plain.stdout, plain.returncode)


@pytest.mark.parametrize(
    "command",
    ["set -eu; echo $none", "set -e; : ${none:?}", "set -e; false", "echo $((1/0)) | cat &&", "true |"],
)
def test_a_fatal_error_fails(run, command):
    assert run(command)[0].returncode != 0


@pytest.mark.parametrize(("option", "shown"), [("-x", b"++ echo a\n"), ("-v", b"echo a\n")])
def test_tracing_shows_only_the_command(run, option, shown):
    assert run(f"set {option}\necho a")[0].stderr == shown


def test_old_bash_gets_no_trap_beside_a_pipeline_and_still_reports_the_last(run, monkeypatch):
    monkeypatch.setattr(script, "_TRAPS_SUIT_PIPELINES", 999)
    done, report = run("trap -p; cd /; false | cat")
    assert (done.stdout, str(report.cwd), report.pipelines) == (b"", "/", "Pipeline exit codes: 1 | 0")


def test_a_subshell_does_not_move_the_session(run):
    assert run("(cd / && pwd | cat); { cd /; true; } | cat; x=$(cd /; pwd)")[1].cwd is None


def test_tracing_a_subshell_shows_only_the_command(run):
    traced = run("f() { :; }; set -x; (f; true | true)")[0].stderr
    assert traced == b"++ f\n++ :\n++ true\n++ true\n"


@pytest.mark.parametrize(
    "rest", ["exit 1", "exec true", "set -e; (false)", "set -u; echo $none", "trap : DEBUG"]
)
def test_the_directory_is_reported_however_the_shell_ends(run, tmp_path, rest):
    assert run(f"mkdir 'a\n'; cd 'a\n'; {rest}")[1].cwd == tmp_path / "a\n"


@pytest.fixture
def history(run):
    run(
        "git init -q; git config --global user.name t; git config --global user.email t@example.com;"
        "git config --global core.editor 'sleep 300'; git config --global sequence.editor 'sleep 300';"
        "for n in a b c; do touch $n; git add $n; git commit -qm $n; done;"
        """echo 'echo given > "$1"' > message; echo 'echo "$(head -n 1 "$1")" > "$1"' > first"""
    )
    return lambda: run("git log --format=%s")[0].stdout.decode().split()


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        ("git commit --amend", "c b a"),
        ("git rebase -i HEAD~2", "c b a"),
        ("EDITOR='sh message' git commit --amend", "given b a"),
        ("VISUAL='sh message' git commit --amend", "given b a"),
        ("GIT_EDITOR='sh message' git commit --amend", "given b a"),
        ("git -c core.editor='sh message' commit --amend", "given b a"),
        ("k=core; git -c $k.editor='sh message' commit --amend", "given b a"),
        ("git config core.editor 'sh message'; git commit --amend", "given b a"),
        ("GIT_SEQUENCE_EDITOR='sh first' git rebase -i HEAD~2", "b a"),
        ("GIT_EDITOR='sh first' git rebase -i HEAD~2", "b a"),
        ("EDITOR='sh first' git rebase -i HEAD~2", "b a"),
        ("k=sequence; git -c $k.editor='sh first' rebase -i HEAD~2", "b a"),
        ("git config sequence.editor 'sh first'; git rebase -i HEAD~2", "b a"),
    ],
)
def test_git_uses_the_commands_editor_and_never_the_users(run, history, command, subjects):
    done, _ = run(command)
    assert (done.returncode, history()) == (0, subjects.split()), done.stderr
