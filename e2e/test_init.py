"""`agent-server init`."""

import json
import stat

import pytest

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "pi": ".pi/agent/extensions/agent-server.js",
}
THEIRS = {"type": "command", "command": "notify-send 'agent-server hooked é'"}
SETTINGS = {"env": {"TOKEN": "hunter2"}, "hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [THEIRS]}]}}


def settings_file(box, host, content):
    path = box.home / FILES[host]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
    return path


def init(box, *arguments, **options):
    done = box.run("init", *arguments, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def handlers(path, event="PostToolUse"):
    return [handler for group in json.loads(path.read_bytes())["hooks"][event] for handler in group["hooks"]]


def released_settings(command):
    """As the first release's manual had them."""
    after_bash = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]
    compacting = [{"hooks": [{"type": "command", "command": command}]}]
    return {"hooks": {"PostToolUse": after_bash, "PostToolUseFailure": after_bash, "PreCompact": compacting}}


@pytest.mark.parametrize("host", FILES)
def test_a_fresh_home_is_set_up_once_and_cleared_again(box, host):
    path = box.home / FILES[host]
    assert "Would change" in init(box, host, "--dry-run")
    assert list(box.home.iterdir()) == []
    assert "The hook answers" in init(box, host)
    assert [file for file in box.home.rglob("*") if file.is_file()] == [path]
    written = path.stat()
    assert "Nothing was changed" in init(box, host)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    init(box, host, "--remove")
    assert not path.exists() if host == "pi" else path.read_text() == "{}\n"
    assert "Nothing was changed" in init(box, host, "--remove")


def test_the_rest_of_a_linked_file_stays_byte_for_byte(box):
    text = json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    original = f"\ufeff// mine\r\n{text}".encode()
    real = box.project / "dotfile.json"
    real.write_bytes(original)
    real.chmod(0o640)
    (box.home / ".gemini").mkdir()
    (link := box.home / FILES["gemini"]).symlink_to(real)
    assert "hunter2" not in init(box, "gemini")
    assert b"AfterTool" in real.read_bytes()
    assert b"\n" not in real.read_bytes().replace(b"\r\n", b"")
    init(box, "gemini", "--remove")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (
        True,
        original,
        0o640,
    )


@pytest.mark.parametrize(
    ("host", "content", "cause"),
    [
        ("claude", b'{\n"a": 1,\n}', "line "),
        ("claude", b"// Claude Code reads no comments\n{}", "line 1"),
        ("codex", b"[]", "not an object"),
        ("codex", b'{"hooks": null}', '"hooks"'),
        ("gemini", b'{"hooks": {"AfterTool": {}}}', '"AfterTool" is not a list'),
        ("gemini", b"{} /* open", "line 1"),
        ("gemini", "{}".encode("utf-16"), "utf-8"),
        ("pi", b"export default function () {}", "not written by"),
    ],
)
def test_a_file_that_it_does_not_understand_is_left_alone(box, host, content, cause):
    path = settings_file(box, host, content)
    for options in ((), ("--remove",)):
        done = box.run("init", host, *options)
        assert (done.returncode, path.read_bytes()) == (2, content)
        assert str(path) in done.stderr
        assert cause in done.stderr


def test_a_link_to_itself_is_named_as_the_cause(box):
    (box.home / ".claude").mkdir()
    (box.home / FILES["claude"]).symlink_to("settings.json")
    done = box.run("init", "claude")
    assert (done.returncode, "symbolic links" in done.stderr) == (2, True)


def test_the_first_releases_settings_are_recognised(box):
    path = settings_file(box, "claude", released_settings("agent-server hook --eco on"))
    assert "Nothing was changed" in init(box, "claude")
    init(box, "claude", "--remove")
    assert json.loads(path.read_text()) == {}


def test_a_hook_whose_program_is_gone_is_replaced_and_its_neighbour_kept(box):
    gone = {"type": "command", "command": "'/old place/agent-server' hook"}
    path = settings_file(box, "claude", {"hooks": {"PostToolUse": [{"hooks": [gone, THEIRS]}]}})
    init(box, "claude")
    theirs, ours = handlers(path)
    assert theirs == THEIRS
    assert "old place" not in ours["command"]


def test_the_mcp_form_takes_the_place_of_the_command_and_back(box):
    path = settings_file(box, "claude", SETTINGS)
    init(box, "claude")
    assert "claude mcp add --scope user eco-hook -- " in init(box, "claude", "--mcp")
    assert [handler["type"] for handler in handlers(path)] == ["command", "mcp_tool"]
    assert "Nothing was changed" in init(box, "claude", "--mcp")
    assert "claude mcp remove eco-hook" in init(box, "claude", "--remove")
    assert json.loads(path.read_text()) == SETTINGS


def test_options_reach_the_hook_as_text_and_the_hosts_own_variable_is_followed(box):
    box.write("it's $(mine).toml", "")
    env = {"PI_CODING_AGENT_DIR": str(box.project / "pi")}
    init(box, "pi", "--config", "it's $(mine).toml", env=env)
    assert "Nothing was changed" in init(box, "pi", env=env)
    assert "$(mine)" in (box.project / "pi/extensions/agent-server.js").read_text()


@pytest.mark.parametrize(("toml", "cause"), [("enabled = false", "eco off"), ("enabeld = true", "enabeld")])
def test_it_says_why_the_hook_does_not_answer(box, toml, cause):
    box.configure(f"[eco]\n{toml}")
    done = box.run("init", "codex")
    assert done.returncode == 1
    assert cause in done.stdout


@pytest.mark.parametrize(("matcher", "is_rival"), [("Edit|Bash", True), ("*", True), ("Write", False)])
def test_it_says_where_another_hook_will_keep_ecos_idle(box, matcher, is_rival):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": 'python3 "$HOME"/scrub.py'}]}
    box.write(".claude/settings.json", json.dumps({"hooks": {"PostToolUse": [group]}}))
    printed = init(box, "claude")
    assert (str(box.project / ".claude/settings.json") in printed) == is_rival
    assert ("The hook answers" in printed) != is_rival


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_removal_leaves_every_hook_that_init_did_not_write(box, host):
    commands = [
        "echo agent-server hook finished",
        "agent-server hook && ./notify",
        "./scrub | agent-server hook",
        "agent-server hook 2>> log",
        "uvx agent-server hook",
        "DEBUG=1 agent-server hook",
        "./my-agent-server hook",
        "agent-server hook\nsync",
    ]
    mine = [{"type": "command", "command": command} for command in commands]
    mine.append({"type": "mcp_tool", "server": "eco-hook", "tool": "audit"})
    event = "AfterTool" if host == "gemini" else "PostToolUse"
    path = settings_file(box, host, {"hooks": {event: [{"hooks": mine}]}})
    before = path.read_bytes()
    assert "left as it is" in init(box, host, "--remove")
    assert path.read_bytes() == before
    init(box, host)
    assert handlers(path, event) == mine
    init(box, host, "--remove")
    assert path.read_bytes() == before


@pytest.mark.parametrize("host", FILES)
def test_removal_knows_a_hook_with_options(box, host):
    box.write("it's $(mine).toml", "")
    init(box, host, "--config", "it's $(mine).toml", "--eco", "on")
    assert "Changed" in init(box, host, "--remove")
    assert not any("mine" in file.read_text() for file in box.home.rglob("*") if file.is_file())


def test_an_extension_that_was_edited_is_neither_removed_nor_overwritten(box):
    init(box, "pi")
    path = box.home / FILES["pi"]
    path.write_text(edited := f"{path.read_text()}export const mine = 1;\n")
    for options in ((), ("--remove",)):
        done = box.run("init", "pi", *options)
        assert (done.returncode, "edited" in done.stderr, path.read_text()) == (2, True, edited)
