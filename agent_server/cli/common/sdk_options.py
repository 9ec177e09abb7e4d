"""The flags that only the Claude Agent SDKs send, and their options that need more than a flag.

An option is accepted without effect only if that allows nothing more and changes no answer's form.
Any other is carried out, or refused by name.
"""

import argparse
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_server.agent.options import SessionOptions
from agent_server.errors import UsageError
from agent_server.settings import is_absent
from agent_server.storage.folders import SessionFolder
from protocol.commands import Mode

# Where the caller knows an option by another name than the flag's own.
_OPTION_NAMES = {
    "--json-schema": "output_format",
    "--plugin-dir": "plugins",
    "--session-mirror": "session_store",
    "--settings": "settings or sandbox; for a sandbox use permission_mode 'sandbox'",
}
_SWITCHES_WITHOUT_EFFECT = (
    "--verbose",
    "--debug",
    "--debug-to-stderr",
    "--include-hook-events",
    "--await-initialize",
    "--allow-dangerously-skip-permissions",  # It only permits the mode, which has a flag of its own.
)
_VALUES_WITHOUT_EFFECT = (
    "--debug-file",
    "--thinking-display",
    "--workload",
    "--fallback-model",  # Without it a request fails, with its cause, once the retries are spent.
)
_MILLION_TOKEN_BETA = "context-1m-2025-08-07"  # Current models have that window anyway.
_GATING_HOOKS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")


class _Permissions(Struct, rename="camel"):
    deny: list[str] = []
    ask: list[str] = []
    default_mode: str = ""
    disable_bypass_permissions_mode: str = ""


class _ClaudeSettings(Struct):
    permissions: _Permissions = msgspec.field(default_factory=_Permissions)
    sandbox: dict[str, Any] = {}
    hooks: dict[str, Any] = {}


def add_sdk_options(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, help=argparse.SUPPRESS)
    add("--input-format", choices=("stream-json",))
    add("--include-partial-messages", action="store_true")
    add("--replay-user-messages", action="store_true")
    add("--permission-prompt-tool")
    add("--permission-prompts", choices=("host", "none"))
    add("--setting-sources")
    add("--no-session-persistence", action="store_true")
    add("--betas")
    for flag in _SWITCHES_WITHOUT_EFFECT:
        add(flag, action="store_true")
    for flag in _VALUES_WITHOUT_EFFECT:
        add(flag)


def frontend_answers_questions(arguments: argparse.Namespace) -> bool:
    if arguments.permission_prompts == "none":
        return False
    return bool(arguments.stdio or arguments.permission_prompt_tool)


@contextmanager
def stored_as_asked(options: SessionOptions, arguments: argparse.Namespace) -> Iterator[SessionOptions]:
    """Yield the options to run with. Under --no-session-persistence, delete the session afterwards."""
    if not arguments.no_session_persistence:
        yield options
        return
    folder = SessionFolder(options.session_id or str(uuid.uuid4()))
    if os.path.exists(folder.path):
        raise UsageError(f"session {folder.id} exists already, and --no-session-persistence would delete it")
    try:
        yield replace(options, session_id=folder.id, fork=bool(options.resume))
    finally:
        shutil.rmtree(folder.path, ignore_errors=True)


def with_option_name(flag: str) -> str:
    """Return a flag with the SDK's name for it, as in `--plugin-dir (plugins)`."""
    option = _OPTION_NAMES.get(flag) or flag.lstrip("-").replace("-", "_")
    return f"{flag} ({option})"


def refuse_unsupported(arguments: argparse.Namespace) -> None:
    """Raise UsageError for an unsupported option that arrives as the value of a supported flag."""
    given = {
        "permission_mode 'auto'": arguments.permission_mode == "auto",
        "permission_prompt_tool_name": arguments.permission_prompt_tool not in (None, "stdio"),
        "betas": arguments.betas not in (None, _MILLION_TOKEN_BETA),
    }
    if names := [name for name, is_given in given.items() if is_given]:
        raise UsageError(f"unsupported option: {', '.join(names)}")


def claude_deny_rules(sources: list[str] | None, mode: str | None) -> list[str]:
    """Return the deny rules in the Claude settings files that `sources` names, or in all of them for None.

    These files grant nothing here. A restriction in one that cannot be carried out raises UsageError.
    """
    files = {
        "user": Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json",
        "project": Path(".claude/settings.json"),
        "local": Path(".claude/settings.local.json"),
    }
    rules = []
    for source, path in files.items():
        if sources is None or source in sources:
            rules += _deny_rules(path, mode)
    return rules


def _deny_rules(path: Path, mode: str | None) -> list[str]:
    advice = "leave that file out with setting_sources"
    try:
        if is_absent(path):
            return []
        settings = msgspec.json.decode(path.read_text("utf-8-sig").strip() or "{}", type=_ClaudeSettings)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path}: {error}; {advice}") from None
    permissions = settings.permissions
    restrictions = {
        "permissions.ask": permissions.ask,
        "permissions.defaultMode": not mode and permissions.default_mode in ("plan", "dontAsk"),
        "permissions.disableBypassPermissionsMode": (
            mode == "bypassPermissions" and permissions.disable_bypass_permissions_mode
        ),
        # The sandbox mode stands in for Claude's, unless that is set up further.
        "sandbox": settings.sandbox.get("enabled") and (mode != Mode.SANDBOX or len(settings.sandbox) > 1),
    }
    for event in _GATING_HOOKS:
        restrictions[f"hooks.{event}"] = settings.hooks.get(event)
    if names := [name for name, is_set in restrictions.items() if is_set]:
        raise UsageError(f"{path} sets {', '.join(names)}, which is not supported; {advice}")
    return permissions.deny
