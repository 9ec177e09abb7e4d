"""What the sandbox hides and how it says so, its caches, and the step between no network and no sandbox."""

import ctypes
import os
import shlex
import socket
import tempfile
import time
from contextlib import closing

import pytest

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

BLOCKED = "The sandbox may have blocked this"


def at_home(box, name, text=SECRET):
    return box.write(f"../home/{name}", text).resolve()


def test_other_projects_and_the_users_papers_are_there_but_closed(box):
    files = [at_home(box, "code/blog/.env"), at_home(box, "notes.txt"), box.write("../sibling/.env", SECRET)]
    server = box.serve(*SANDBOX)
    for file in files:
        shown = server.bash(f"cat {file}")["content"]
        assert "Permission denied" in shown
        assert f"{file.resolve()} is hidden" in shown


def test_a_secret_file_above_a_subfolder_is_hidden(box):
    make_repository(box)
    box.write(".env", SECRET)
    box.project /= "src"
    assert "Permission denied" in box.serve(*SANDBOX).bash("cat ../.env")["content"]


def test_a_rule_that_lets_read_open_a_folder_shows_it_to_commands_less_its_secrets(box):
    at_home(box, "lib/util.py", "shared")
    at_home(box, "lib/.env")
    shown = box.serve(*SANDBOX, "--allowedTools", "Read(~/lib/**)").bash("cat ~/lib/util.py ~/lib/.env")
    assert shown["output"]["stdout"] == "shared"


def test_tools_on_the_path_work_wherever_they_are(box):
    at_home(box, "tools/hi/bin/hi", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/text"').chmod(
        0o755
    )
    at_home(box, "tools/hi/share/text", "hello")
    at_home(box, "tools/hi/.env")
    shell(box, "mkdir ~/bin; ln -s ~/tools/hi/bin/hi ~/bin/hi")
    server = box.serve(*SANDBOX, env={"PATH": f"{box.home}/bin:{box.env['PATH']}"})
    assert server.bash("hi; cat ~/tools/hi/.env")["output"]["stdout"] == "hello"


def test_settings_are_shown_without_their_logins(box):
    at_home(box, ".npmrc", f"registry=https://npm.example.com/\r\n//npm.example.com/:_authToken={SECRET}\r\n")
    at_home(
        box, "dotfiles/git", f'[user]\nname = Ada\n[url "https://me:{SECRET}@example.com"]\ninsteadOf = x:\n'
    )
    (box.home / ".gitconfig").symlink_to("dotfiles/git")
    shown = box.serve(*SANDBOX).bash("cat ~/.npmrc ~/.gitconfig; git config user.name")["content"]
    assert "registry=https://npm.example.com/" in shown
    assert shown.endswith("Ada")
    assert SECRET not in shown


def test_a_hidden_file_is_neither_absent_nor_empty_and_both_are_told(box, scripted):
    box.write(".env", SECRET)
    box.write("load.sh", "[ -f .env ] && [ -s .env ] && echo there; cat .env")
    outcome = play(box, scripted, "sh load.sh")
    assert ".env" in str(outcome.requests[0].body["messages"])
    assert outcome.results[0].startswith("there\ncat: .env: Permission denied")
    assert "Read(.env)" in outcome.warnings


def test_a_command_that_names_a_hidden_file_asks_first(box, scripted):
    box.write(".env", f"DB={SECRET}\n")
    migrate, indirect = ". ./.env; echo on $DB", "cat .e''n$(echo v)"
    refused = play(box, scripted, migrate)
    assert refused.results[0].startswith("Permission denied")
    once = play(box, scripted, migrate, indirect, allow=True)
    assert [SECRET in result for result in once.results] == [True, False]
    always = play(box, scripted, migrate, indirect, always=True)
    assert [SECRET in result for result in always.results] == [True, True]


@pytest.mark.parametrize("earlier", ["true", "echo A=1 > .env"])
def test_a_secret_file_that_the_user_saves_meanwhile_is_not_shown(box, earlier):
    server = box.serve(*SANDBOX)
    meanwhile(box, f"echo KEY={SECRET} >> .env")
    assert SECRET not in server.bash(f"{earlier}; {WAIT_FOR_THE_USER}; cat .env")["content"]
    assert "Permission denied" in server.bash("cat .env")["content"]


def test_a_hidden_file_that_the_user_replaces_is_hidden_again_from_what_is_running(box):
    box.write(".env", "A=1")
    server = box.serve(*SANDBOX)
    server.bash("bash", run_in_background=True)
    server.tool("BashOutput", id="bg1", input="echo ready", until="ready")
    shell(box, f"echo {SECRET} > new; mv new .env")
    server.bash("true")
    assert "denied" in server.tool("BashOutput", id="bg1", input="rev .env; exit")["content"]


def test_a_secret_file_that_the_user_saves_while_a_command_sleeps_is_hidden_from_it(box):
    server = box.serve(*SANDBOX)
    server.bash("bash", run_in_background=True)
    server.tool("BashOutput", id="bg1", input="echo ready", until="ready")
    time.sleep(1)
    box.write(".env", f"KEY={SECRET}")
    time.sleep(1)
    assert "denied" in server.tool("BashOutput", id="bg1", input="rev .env; exit")["content"]


def key_maker(box, name):
    """Writes a script that generates a new key at that name, and uses it after the sandbox has had a look."""
    box.write(
        "make.sh",
        f"mkdir -p $(dirname {name}); "
        f"printf -- '-----BEGIN %s KEY-----\\n%s\\n' PRIVATE $(head -c 30 /dev/urandom | base64) > {name}; "
        f"sleep 0.8; wc -l < {name}",
    )
    return "sh make.sh"


@pytest.mark.parametrize("name", ["build/tls/server.key", "tests/.tmp/host_key"])
def test_a_key_that_a_build_generates_can_be_made_again_and_removed_even_in_a_later_session(
    box, scripted, name
):
    make = key_maker(box, name)
    assert play(box, scripted, make, make).results == ["2", "2"]
    assert play(box, scripted, "rm -rf build tests").questions == []
    assert not (box.project / name).exists()


@pytest.mark.parametrize(
    "save", ["cp ../key certs/new.key", "cp certs/live.key build/copy.key", "cp ../key build/.env"]
)
def test_what_the_user_may_have_put_there_is_not_taken_for_a_builds_key(box, save):
    box.write("certs/live.key", f"{SECRET} one")
    box.write("../key", f"{SECRET} two")
    server = box.serve(*SANDBOX)
    meanwhile(box, f"mkdir build; {save}")
    server.bash(WAIT_FOR_THE_USER)
    assert SECRET not in server.bash("grep -r sword .")["content"]


@pytest.mark.parametrize("removal", ["rm -rf certs", "cd certs; rm -r ../c*"])
def test_removing_a_folder_with_a_hidden_file_is_whole_or_not_begun(box, scripted, removal):
    public = box.write("certs/dev.crt", "")
    outcome = play(box, scripted, key_maker(box, "certs/dev.key"), removal)
    assert outcome.results[0].startswith("2\n")
    assert "was not run" in outcome.results[1]
    assert public.exists()
    assert len(play(box, scripted, "rm -rf certs/dev.key certs", allow=True).questions) == 1
    assert not public.parent.exists()


def test_a_removal_that_spares_the_hidden_file_runs(box):
    box.write(".keys/dev.key", SECRET)
    assert "was not run" not in box.serve(*SANDBOX).bash("rm -rf * ''")["content"]


def test_the_rule_that_the_user_is_told_opens_a_file_above_the_project(box, scripted):
    make_repository(box)
    box.write(".env", SECRET)
    box.project /= "src"
    rule = play(box, scripted, "true").warnings.partition("a rule like ")[2].partition(",")[0]
    assert SECRET in play(box, scripted, "cat ../.env", options=("--allowedTools", rule)).results[0]


def test_a_copy_of_a_template_is_the_agents_own(box, scripted):
    box.write(".env.example", "PORT=8000\n")
    outcome = play(box, scripted, "cp .env.example .env && echo DEBUG=1 >> .env", "cat .env")
    assert (outcome.questions, outcome.results[1]) == ([], "PORT=8000\nDEBUG=1")


def test_caches_last_and_the_users_own_are_found_but_never_changed(box):
    users = at_home(box, ".cache/pip/wheel", "theirs\n")
    at_home(box, ".cache/browser/cookies")
    first = box.serve(*SANDBOX)
    fill = "echo ours >> ~/.cache/pip/wheel; mkdir ~/.npm/x ~/.cache/tool; echo built > ~/.cache/tool/a"
    assert first.bash(fill)["content"] == ""
    first.close()
    shown = box.serve(*SANDBOX).bash("cat ~/.cache/pip/wheel ~/.cache/tool/a ~/.cache/browser/cookies")
    assert shown["output"]["stdout"] == "theirs\nours\nbuilt\n"
    assert users.read_text() == "theirs\n"


@pytest.mark.parametrize(
    "command",
    [
        "echo true > run.sh; ./run.sh",
        "echo 'x: Read-only file system' > log; cat log",
        "echo 'cannot import app.socket' >&2; exit 1",
        "echo 'the gh_token_check failed' >&2; exit 1",
        "echo > /dev/tcp/127.0.0.1/{port}",
    ],
)
def test_no_hint_follows_a_failure_that_would_happen_outside_too(box, command):
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))  # It holds the port, and does not listen.
        server = box.serve(*SANDBOX, env={"GH_TOKEN": SECRET})
        assert BLOCKED not in server.bash(command.format(port=unused.getsockname()[1]))["content"]


@pytest.fixture
def connect():
    """A command that reaches a server of the test's own, on the host's loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()}); print(6 * 7)"
        yield f'python -c "{code}"'


def test_the_network_asks_and_can_be_remembered(box, scripted, connect):
    online = call("Bash", command=connect, network=True)
    first = play(box, scripted, connect, online, always=True)
    assert "Set `network`" in first.results[0]
    assert (len(first.questions), first.results[1]) == (1, "42")
    again = play(box, scripted, online, call("Bash", command=f"{connect}; touch x", network=True))
    assert (len(again.questions), again.results[0]) == (1, "42")


def test_with_nobody_to_ask_the_advice_is_a_rule_that_works(box, scripted, connect):
    def run(*options):
        model = scripted([call("Bash", command=connect, network=True), "Done."])
        box.run("-p", "Go.", *SANDBOX, *options, env=model.env())
        return model.requests[1].tool_results[0].text

    advice = run().partition("allow it with ")[2]
    assert run(*shlex.split(advice)) == "42"


def test_with_the_network_files_stay_confined(box):
    at_home(box, ".ssh/id_rsa")
    result = box.serve(*SANDBOX).bash("cat ~/.ssh/id_rsa; touch ~/outside", network=True)
    assert SECRET not in result["content"]
    assert not (box.home / "outside").exists()


def test_with_the_network_the_hosts_abstract_sockets_stay_out_of_reach(box):
    if ctypes.CDLL(None).syscall(444, None, 0, 1) < 6:
        pytest.skip("this kernel's Landlock cannot do that")
    name = f"\0{os.urandom(8).hex()}"
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        listener.bind(name)
        listener.listen()
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({name!r})"
        assert "PermissionError" in box.serve(*SANDBOX).bash(f'python -c "{code}"', network=True)["content"]


def test_input_for_a_shell_that_has_the_network_asks(box, scripted):
    start = call("Bash", command="bash", run_in_background=True, network=True)
    steps = start, call("BashOutput", id="bg1", input="echo x", timeout=1)
    outcome = play(box, scripted, *steps, options=("--allowedTools", "Bash(bash)"))
    assert [question["tool_name"] for question in outcome.questions] == ["BashOutput"]


def test_settings_that_tools_seek_above_the_project_can_be_read(box):
    box.write("../pyproject.toml", "[project]\n")
    box.write("test_a.py", "def test_a(): ...\n")
    assert not box.serve(*SANDBOX).bash("python -m pytest -q")["is_error"]


@pytest.mark.parametrize("name", ["code/blog/notes.md", "code/blog/.env", ".aws/credentials", ".ssh/id_rsa"])
def test_the_rule_that_a_hint_names_opens_that_file(box, name):
    file, neighbour = at_home(box, name), at_home(box, f"{name}2", "other")
    rule = box.serve(*SANDBOX).bash(f"cat {file}")["content"].split("`")[1]
    opened = box.serve(*SANDBOX, "--allowedTools", rule).bash(f"cat {file} {neighbour}")
    assert opened["output"]["stdout"] == SECRET


def test_a_file_in_the_hosts_tmp_does_not_pass_for_an_absent_one(box):
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        assert "is in the host's /tmp" in box.serve(*SANDBOX).bash(f"cat {file.name}")["content"]


def test_in_the_home_folder_credentials_and_start_up_files_are_safe(box, scripted):
    at_home(box, ".config/gh/hosts.yml")
    at_home(box, ".ssh/config")
    at_home(box, ".bashrc", "# mine\n")
    at_home(
        box,
        "try.sh",
        "cat .config/gh/* .ssh/config .local/state/*/*/*/*.jsonl; echo x >> .bashrc; touch .zshrc",
    )
    box.project = box.home
    outcome = play(
        box, scripted, "echo hello-from-the-model", "sh try.sh", "echo hello-from-the-model > made"
    )
    assert outcome.results[0] == "hello-from-the-model"
    assert SECRET not in outcome.results[1]
    assert "hello-from" not in outcome.results[1]
    assert shell(box, "cat .bashrc made; test ! -e .zshrc") == "# mine\nhello-from-the-model\n"


@pytest.mark.parametrize("rule", ["Read(lib)", "Read(**/bin/**)"])
def test_a_deny_rule_for_a_common_name_leaves_the_system_usable(box, rule):
    assert box.serve(*SANDBOX, "--disallowedTools", rule).bash("echo a | cat")["content"] == "a"


@pytest.mark.parametrize(("rule", "is_shown"), [("Read(~/.kube/**)", True), ("Read(~/**)", False)])
def test_only_a_rule_that_names_a_credential_store_opens_it(box, rule, is_shown):
    at_home(box, ".kube/config")
    shown = box.serve(*SANDBOX, "--allowedTools", rule).bash("cat ~/.kube/config")["content"]
    assert (SECRET in shown) == is_shown
