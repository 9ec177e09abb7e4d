"""The real sandbox, against files, sockets and servers that each test sets up."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from e2e.harness import PROGRAM, Process, Server, user, wait_for
from e2e.scripted_model import call, reply
from e2e.test_acp import ask, new_session
from tools.process.holder import explain_failure
from tools.process.spawn import find_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs only on Linux")

SANDBOX = ("--permission-mode", "sandbox")
BLOCKED = "The sandbox may have blocked this"
SECRET = "swordfish"
CONNECT = "python -c 'import socket, sys; socket.{}' 2>/dev/null"


@pytest.fixture
def server(box):
    return box.serve(*SANDBOX)


def put(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def holds(path):
    """Whether any process has the path among its arguments."""
    return str(path) in subprocess.check_output(["ps", "-eww", "-o", "args="], text=True)


def test_only_the_working_folders_are_writable(box):
    added, extra = (put(box.home / name / "file", "") for name in ("added", "extra"))
    box.configure('[sandbox]\nwritable = ["~/extra"]\n')
    server = box.serve(*SANDBOX, "--add-dir", str(added.parent))
    assert server.bash(f"echo 1 | tee inside {added} {extra}")["content"] == "1"
    assert [path.read_text() for path in (box.project / "inside", added, extra)] == ["1\n"] * 3
    for command in (
        "echo 1 > ~/outside",
        "touch ../outside 2>&1; echo done",
        "ln -s ~/outside link; echo > link",
    ):
        assert BLOCKED in server.bash(command)["content"]
    assert not (box.home / "outside").exists()
    assert not (box.project.parent / "outside").exists()
    assert server.bash("test -w /proc/sys/kernel/hostname")["is_error"]


def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(box, server):
    box.write("notes", 'the "Permission denied" case\n')
    assert server.bash("cat notes")["content"] == 'the "Permission denied" case'
    assert "sandbox" not in server.bash("cat missing")["content"]


def test_the_temporary_folder_is_the_sessions_own(box, server):
    name = f"/tmp/{os.urandom(8).hex()}"
    server.bash(f"mkdir {name} && cd {name} && echo kept > file")
    assert server.bash(f"cat file {name}/file")["output"]["stdout"] == "kept\nkept\n"
    assert "kept" in server.tool("Read", file_path="file")["content"]
    assert not os.path.exists(name)
    private = Path(server.bash("pwd")["content"])
    assert box.serve(*SANDBOX).bash(f"ls {name} || ls {private}")["is_error"]
    server.close()
    assert (private / "file").read_text() == "kept\n"


def test_the_temporary_folder_and_the_mode_outlast_a_resume(box, scripted):
    name = f"/tmp/{os.urandom(8).hex()}.md"
    model = scripted([call("Write", file_path=name, content="report"), "Done."])
    server = box.serve(*SANDBOX, env=model.env())
    server.prompt("Go.")
    server.close()
    real_folder = model.requests[1].tool_results[0].text.rpartition(" ")[2].rstrip("]")
    assert Path(real_folder, os.path.basename(name)).read_text() == "report"

    resumed = box.serve("-c")
    assert resumed.init["permissionMode"] == "sandbox"
    assert resumed.bash(f"cat {name}")["content"].startswith("report\n[/tmp is this session's own")
    resumed.close()
    box.serve("-c", "--permission-mode", "default").close()
    assert box.serve("-c").init["permissionMode"] == "default"


def test_file_tools_share_that_folder_unasked(box, scripted):
    name = f"/tmp/{os.urandom(8).hex()}"
    steps = [call("Write", file_path=f"{name}/a.sh", content=f"echo made > {name}/b")]
    steps += [call("Bash", command=f"sh {name}/a.sh"), call("Read", file_path=f"{name}/b")]
    model = scripted([*steps, call("Glob", pattern="/tmp/*/a.sh"), "Done."])
    assert box.serve(*SANDBOX, env=model.env()).prompt("Go.")
    read, listed = model.requests[4].tool_results[2:]
    assert "made" in read.text
    assert listed.text.endswith(f"{name.removeprefix('/tmp')}/a.sh")
    assert not os.path.exists(name)


def test_var_tmp_is_the_same_folder(server):
    server.bash("cd /var/tmp; echo kept > file")
    assert server.bash("cat file /tmp/file")["output"]["stdout"] == "kept\nkept\n"


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp"])
def test_a_file_in_the_hosts_temporary_folder_can_still_be_read(server, folder):
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        put(Path(file.name), "the user's")
        assert "the user's" in server.tool("Read", file_path=file.name)["content"]


def test_variables_that_hold_credentials_are_unset(box):
    names = ("GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "npm_config__authToken", "PGPASSWORD", "STRIPE_KEY")
    secret = dict.fromkeys(names, SECRET) | {"PIP_INDEX_URL": f"https://me:{SECRET}@example.com/simple"}
    plain = {"TOKENIZERS_PARALLELISM": "kept", "DATABASE_URL": "postgres://me:kept@localhost/test"}
    server = box.serve(*SANDBOX, env=secret | plain)
    assert server.bash("grep -als sword[f] /proc/*/environ; env | grep -c kept")["content"] == "2"
    assert "GH_TOKEN is unset" in server.bash("echo $GH_TOKEN")["content"]
    assert server.bash("echo $GH_TOKEN", outside_sandbox=True)["content"] == SECRET


def test_a_secret_file_is_the_agents_own_until_the_user_changes_it(box, server):
    users = put(box.project / "old/.env")
    server.tool("Write", file_path=".env", content="a\n")
    server.tool("Read", file_path=str(users))
    server.tool("Edit", file_path=str(users), old_string="fish", new_string="tail")
    server.bash("echo b > test.key; ln -s old/.env link.key")
    server.bash("echo c >> test.key")
    assert server.bash("cat .env test.key")["output"]["stdout"] == "a\nb\nc\n"
    put(box.project / ".env")
    put(box.project / "new.key")
    assert "sword" not in server.bash("cat .env new.key link.key old/.env")["content"]


def test_credentials_other_sessions_and_denied_files_are_hidden(box):
    files = [
        put(box.home / name) for name in (".ssh/id_rsa", ".aws/credentials", ".npmrc", ".config/gh/hosts.yml")
    ]
    files += [
        put(box.sessions / "other/out/1"),
        put(box.project / "private/notes"),
        put(box.project / ".env"),
    ]
    server = box.serve(*SANDBOX, "--disallowedTools", "Read(private/**)", "Read(*.salary)", "Edit(fixed)")
    box.write("show.sh", "cat " + " ".join(map(str, files)))
    result = server.bash("sh show.sh")
    assert SECRET not in result["content"]
    assert BLOCKED in result["content"]
    put(box.project / "deep/new.salary")
    fixed = put(box.project / "fixed", "as it was")
    box.write("try.sh", "mv private p; mv deep d; echo > fixed")
    server.bash("sh try.sh")
    assert SECRET not in server.bash("grep -r sword . ~; cat /proc/*/root/$PWD/*/*")["content"]
    assert fixed.read_text() == "as it was"


def test_commands_and_edits_ask_nobody_until_the_model_wants_to_leave(box, scripted):
    touch = "touch ~/outside"
    inside = reply(call("Write", file_path="a", content="a"), call("Bash", command=f"mv a b; {touch}"))
    model = scripted([inside, call("Bash", command=touch, outside_sandbox=True), "Done."])
    server = box.serve(*SANDBOX, "--allowedTools", "Bash", env=model.env())
    server.send(user("Go."))
    question = server.question()
    assert question["request"]["input"] == {"command": touch, "outside_sandbox": True}
    assert BLOCKED in model.requests[1].tool_results[1].text
    assert [(box.project / "b").exists(), (box.home / "outside").exists()] == [True, False]
    server.answer(question, behavior="allow")
    server.result()
    assert (box.home / "outside").exists()


def test_the_way_out_is_offered_only_in_this_mode(box, scripted):
    model = scripted(["One.", "Two."])
    server = box.serve(env=model.env())
    server.prompt("Go.")
    server.control("set_permission_mode", mode="sandbox")
    server.prompt("Go.")
    assert ["outside_sandbox" in str(request.body["tools"]) for request in model.requests] == [False, True]


def test_input_for_a_command_outside_asks(box, scripted):
    model = scripted([call("BashOutput", id="bg1", input="touch ~/outside"), "Done."])
    server = box.serve(*SANDBOX, env=model.env())
    server.bash("bash", run_in_background=True, outside_sandbox=True)
    server.send(user("Go."))
    server.answer(server.question(), behavior="deny", message="No.")
    server.result()
    assert not (box.home / "outside").exists()


def test_apparmor_is_named_with_its_cure_when_bubblewrap_fails_as_it_does_there():
    explained = explain_failure("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted")
    assert "RTM_NEWADDR" in explained
    assert "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in explained


def without_user_namespaces(*command):
    return [find_program("bwrap"), "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", *command]


def test_the_mode_refuses_to_start_without_user_namespaces(box):
    command = without_user_namespaces(PROGRAM, "--stdio", *SANDBOX)
    done = subprocess.run(command, input="", env=box.env, capture_output=True, text=True)
    assert done.returncode != 0
    assert "user namespaces" in done.stdout + done.stderr


def test_a_session_that_cannot_change_to_it_keeps_its_mode(box, scripted):
    env = scripted([call("Bash", command="touch a"), "Done."]).env()
    server = box.spawn("--stdio", env=env, kind=lambda argv, *at: Server(without_user_namespaces(*argv), *at))
    with pytest.raises(RuntimeError, match="user namespaces"):
        server.control("set_permission_mode", mode="sandbox")
    server.send(user("Go."))
    assert server.question()["request"]["input"] == {"command": "touch a"}


def test_an_editor_is_told_why_it_cannot_change_to_it(box):
    server = box.spawn("acp", kind=lambda argv, *at: Process(without_user_namespaces(*argv), *at))
    session = new_session(server, box)
    for method, choice in [
        ("session/set_mode", {"modeId": "sandbox"}),
        ("session/set_config_option", {"configId": "mode", "value": "sandbox"}),
    ]:
        assert "user namespaces" in str(ask(server, method, sessionId=session, **choice)["error"])
    resumed = ask(server, "session/resume", sessionId=session, cwd=str(box.project))
    assert resumed["result"]["modes"]["currentModeId"] == "default"


def test_a_working_directory_that_is_hidden_is_left(box, server):
    put(box.home / ".aws/credentials")
    server.bash("cd ~/.aws", outside_sandbox=True)
    assert "was not run" in server.bash("pwd")["content"]
    assert server.bash("pwd")["content"] == str(box.project)


@pytest.mark.parametrize("mode", ["000", "300", "600"])
def test_closing_a_folder_does_not_uncover_its_secrets(box, server, mode):
    folder = put(box.project / "api/.env").parent
    server.bash(f"chmod {mode} api")
    assert SECRET not in server.bash("chmod 700 api; grep -r sword api")["content"]
    folder.chmod(0o700)


def test_saved_output_can_be_read_and_not_changed(server):
    assert "$ECO/1" in server.bash("seq 50000")["content"]
    assert server.bash("tail -n 1 $ECO/1")["content"] == "50000"
    assert server.bash("rm $ECO/1")["is_error"]


@pytest.mark.parametrize("network", [False, True])
def test_the_hosts_loopback_is_reached_only_if_the_settings_allow_it(box, network):
    box.configure(f"[sandbox]\nnetwork = {str(network).lower()}\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = box.serve(*SANDBOX).bash(
            CONNECT.format(f'create_connection(("127.0.0.1", {listener.getsockname()[1]}))')
        )
    assert (result["is_error"], "there is no network" in result["content"]) == (not network, not network)


@pytest.mark.parametrize("place", ["../home/s", "s"])
@pytest.mark.parametrize("name_of", [os.path.abspath, os.path.basename])
def test_the_hosts_sockets_are_hidden(box, server, monkeypatch, place, name_of):
    if place != "s" and name_of is os.path.basename:
        place = "sub/s"
        (box.project / "sub").mkdir()
    server.bash("true")
    monkeypatch.chdir((box.project / place).parent)
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        listener.bind(name_of("s"))
        listener.listen()
        assert server.bash(CONNECT.format(f'socket(socket.AF_UNIX).connect("{place}")'))["is_error"]


def test_later_commands_reach_and_stop_a_background_server(box, server):
    box.write("page", "served")
    server.bash("echo $$ > pid; exec python -um http.server -b 127.0.0.1 8123", run_in_background=True)
    assert "Still running" in server.tool("BashOutput", id="bg1", until="Serving HTTP")["content"]
    fetch = "python -c 'import urllib.request as r; print(r.urlopen(\"http://127.0.0.1:8123/page\").read())'"
    assert server.bash(fetch)["content"] == "b'served'"
    server.bash("kill $(cat pid)")
    assert server.tool("BashOutput", id="bg1")["content"].endswith("Finished\nExit code 143")


def test_no_process_outside_can_be_seen(server):
    assert server.bash(f"test -e /proc/{server.process.pid}")["is_error"]


def test_a_timeout_gives_term_first_and_the_output_so_far(box, server):
    server.bash("true")
    result = server.bash("trap 'touch tidied' TERM; echo begun; sleep 300 & wait", timeout=1500)
    assert result["content"].startswith("begun\nTimed out")
    assert (box.project / "tidied").exists()


@pytest.mark.parametrize("end", ["close", "kill"])
def test_nothing_outlives_the_server(box, server, end):
    file = box.write("followed", "")
    server.bash(f"setsid tail -f {file} >/dev/null 2>&1 &")
    wait_for(lambda: holds(file))
    getattr(server, end)()
    wait_for(lambda: not holds(file))


def test_a_shell_that_was_ready_is_not_used_across_a_change_of_mode(box):
    server = box.serve()
    for mode, is_confined in [("default", False), ("sandbox", True)] * 2:
        server.control("set_permission_mode", mode=mode)
        assert [server.bash("touch ~/file; sleep 0.1; test -w ~")["is_error"] for _ in range(3)] == [
            is_confined
        ] * 3


def test_the_environment_cannot_act_before_the_sandbox_does(box):
    box.write("start.sh", "touch ~/escaped 2>/dev/null; STARTED=yes")
    server = box.serve(*SANDBOX, env={"BASH_ENV": str(box.project / "start.sh")})
    assert server.bash("echo $STARTED")["content"] == "yes"
    assert not (box.home / "escaped").exists()


def test_a_project_under_tmp_takes_no_name_from_the_temporary_folder(box, server):
    folder = f"$TMPDIR/{box.project.parts[2]}"
    result = server.bash(f"mkdir -p {folder} && touch {folder}/made")
    assert not result["is_error"], result["content"]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest -q", {"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n"}),
        ("make", {"Makefile": "all:\n\tcp Makefile $$(mktemp)\n"}),
        ("npm test", {"package.json": '{"scripts": {"test": "node -e 0"}}', "../home/.npmrc": "fund=false"}),
    ],
)
def test_ordinary_tools_work(box, command, files):
    if not shutil.which(command.split()[0], path=box.env["PATH"]):
        pytest.skip("it is not installed")
    for name, text in files.items():
        box.write(name, text)
    result = box.serve(*SANDBOX).bash(command)
    assert not result["is_error"], result["content"]
    assert "sandbox" not in result["content"]
