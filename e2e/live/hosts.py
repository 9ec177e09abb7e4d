"""Has a real host run shell commands for a scripted model. Each function gives the results it got.

The hosts get the sandbox's environment and home, with telemetry and update checks off.
"""

import json
import os
import shlex
import subprocess

from e2e.live import CLIENTS
from e2e.live.gemini_model import gemini_model
from e2e.scripted_model import API_KEY, ScriptedModel, call

_PATIENCE_SECONDS = 240

_CODEX_CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""

_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "tools": {"useRipgrep": False},  # Or it downloads one.
}


def pi(box, commands):
    with ScriptedModel([*(call("bash", command=command) for command in commands), "Done."]) as model:
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": API_KEY}
        models = {"providers": {"scripted": provider | {"models": [{"id": "scripted"}]}}}
        _write(box.home / ".pi/agent/models.json", json.dumps(models))
        env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        _run(box, env, "pi", "--provider", "scripted", "--model", "scripted", "-p", "Go")
    return model.requests[-1].tool_results


def codex(box, commands, first=(), options=()):
    """`first` holds command lines of Codex to run beforehand."""
    with ScriptedModel([*(call("exec_command", cmd=command) for command in commands), "Done."]) as model:
        _write(box.home / ".codex/config.toml", _CODEX_CONFIG.format(url=model.url))
        for line in first:
            _run(box, {}, *shlex.split(line))
        # The flag stands in for the user's trusting the hook in /hooks.
        flags = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        _run(box, {}, "codex", "exec", *flags, *options, "Go")
    return model.requests[-1].tool_results


def gemini(box, commands):
    path = box.home / ".gemini/settings.json"
    _write(path, json.dumps(_GEMINI_SETTINGS | (json.loads(path.read_text()) if path.exists() else {})))
    with gemini_model(commands) as (url, results):
        env = {"GEMINI_API_KEY": API_KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        _run(box, env, "gemini", "--model", "gemini-2.5-pro", "--yolo", "-p", "Go")
    return results


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _run(box, env, program, *arguments):
    first, rest = box.env["PATH"].split(os.pathsep, 1)  # The project's Python stays ahead of the clients'.
    done = subprocess.run(
        [CLIENTS / "node", CLIENTS / program, *arguments],
        cwd=box.project,
        env=box.env | env | {"PATH": os.pathsep.join([first, str(CLIENTS), rest])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
