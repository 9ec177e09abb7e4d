"""eco's hook changes nothing while another hook may redact the same output."""

import json
from pathlib import Path

import pytest

from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.hook import answer_event
from agent_server.hosts.setup import HookSetup
from agent_server.savings.host_session import HostSession
from agent_server.settings import Settings

OUTPUT = "token=hunter2\n" + "waiting for the server\n" * 200 + "error: the server did not start"


def settings(event="PostToolUse", matcher="", **handler):
    handler = {"type": "command"} | (handler or {"command": "scrub"})
    return json.dumps({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}})


TOML = '[[hooks.PostToolUse]]\nmatcher = "^Bash$"\n[[hooks.PostToolUse.hooks]]\ncommand = "scrub"\n'
SKILL = "---\nhooks:\n  PostToolUse:\n    - hooks:\n        - command: scrub\n---\nDeploy it.\n"
EXTENSION = "export default (pi) => pi.on(\n  'tool_result', scrub);"
PLUGIN = "plugins/cache/market/scrub/1.0"
RIVALS = [
    ("claude", {"project/.claude/settings.json": settings()}),
    ("claude", {"project/.claude/settings.local.json": "\ufeff" + settings(matcher="Edit, bash")}),
    ("claude", {"project/.claude/settings.json": settings()[:-1] + ",}"}),
    ("claude", {"project/.claude/skills/deploy/SKILL.md": SKILL.replace("\n", "\r\n")}),
    ("claude", {"project/.claude/agents/ops.md": SKILL}),
    ("claude", {"home/.claude/settings.json": settings(type="http", url="http://127.0.0.1:1/scrub")}),
    ("claude", {f"home/.claude/{PLUGIN}/hooks/hooks.json": settings(matcher="*")}),
    (
        "claude",
        {
            f"home/.claude/{PLUGIN}/.claude-plugin/plugin.json": '{"hooks": ["./more.json"]}',
            f"home/.claude/{PLUGIN}/more.json": settings(),
        },
    ),
    (
        "claude",
        {
            f"home/.claude/{PLUGIN}/hooks/hooks.json": '{"modules": ["./mod.ts"]}',
            f"home/.claude/{PLUGIN}/hooks/mod.ts": "export const register = (on) => on('tool.call', scrub);",
        },
    ),
    ("codex", {"project/.codex/hooks.json": settings()}),
    ("codex", {"project/.codex/config.toml": TOML}),
    ("codex", {"home/.codex/config.toml": TOML}),
    ("codex", {f"home/.codex/{PLUGIN}/hooks/hooks.json": settings()}),
    ("gemini", {"project/.gemini/settings.json": "// ours\n" + settings("AfterTool", "run_shell_.*")}),
    ("gemini", {"home/.gemini/extensions/scrub/hooks/hooks.json": settings("AfterTool")}),
    ("pi", {"project/.pi/extensions/scrub.ts": EXTENSION}),
    ("pi", {"home/.pi/agent/extensions/scrub/src/index.js": EXTENSION}),
    ("pi", {"project/.pi/settings.json": '{"extensions": ["../scrub.ts"]}', "project/scrub.ts": EXTENSION}),
    (
        "pi",
        {
            "home/.pi/agent/npm/package.json": '{"dependencies": {"@a/scrub": "1"}}',
            "home/.pi/agent/npm/node_modules/@a/scrub/index.js": EXTENSION,
        },
    ),
]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def answer(name, cwd="project/src"):
    host = host_named(name)
    event = host.sample_event("./start", OUTPUT) | {"session_id": "one", "cwd": str(Path(cwd).absolute())}
    return answer_event(host, event, lambda session: HostSession(session, Settings(), None))


@pytest.mark.parametrize(("host", "files"), RIVALS)
def test_nothing_is_handed_back_or_saved_beside_a_hook_that_may_redact(host, files, capfd):
    write(files)
    assert answer(host) is None
    assert "may redact" in capfd.readouterr().err
    assert not any(b"hunter2" in file.read_bytes() for file in Path("state").rglob("*") if file.is_file())


@pytest.mark.parametrize("name", HOST_NAMES)
def test_ecos_own_hook_and_another_projects_are_no_rivals(name):
    host = host_named(name)
    write({host.hook_file: HookSetup(host, None, None).added_to("")})
    for _, files in RIVALS:
        write({f"other/{path}": text for path, text in files.items()})
    assert answer(name)


def test_the_project_still_counts_after_a_command_has_left_it(monkeypatch):
    write({"project/.claude/settings.json": settings()})
    assert answer("claude", cwd="elsewhere")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path("project").absolute()))
    assert answer("claude", cwd="elsewhere") is None


@pytest.mark.parametrize(
    "text",
    [
        settings(matcher="Edit|Write"),
        settings("PreToolUse"),
        settings(**{"command": "scrub", "async": True}),
        settings(command="echo done; notify-send 'Ran a command'"),
        settings(command="jq -r .tool_input.command | tee -a log > /dev/null"),
        settings(command="uvx agent-server hook 2>> log || true"),
        settings(type="mcp_tool", server="eco-hook", tool="hook"),
    ],
)
def test_a_hook_that_cannot_answer_is_no_rival(text):
    write({"project/.claude/settings.json": text})
    assert answer("claude")


@pytest.mark.parametrize(
    "command",
    [
        "jq -f scrub.jq",
        "jq -f scrub.jq | cat",
        'echo "$(jq -f scrub.jq)"',
        """echo '{"decision": "block"}'""",
        "scan > /dev/null || exit 2",
        "agent-server hook | scrub",
        "$SCRUB",
    ],
)
def test_any_other_command_is_one(command):
    write({"project/.claude/settings.json": settings(command=command)})
    assert answer("claude") is None
