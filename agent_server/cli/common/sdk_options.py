"""The Claude Agent SDK's options that need more than a flag. None may be ignored."""

import argparse
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.settings import is_absent
from protocol.commands import Mode

# Where the caller knows an option by another name than the flag's own.
_OPTION_NAMES = {
    "--json-schema": "output_format",
    "--plugin-dir": "plugins",
    "--session-mirror": "session_store",
    "--settings": "settings or sandbox; for a sandbox use permission_mode 'sandbox'",
    "--thinking-display": "thinking.display",
}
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


def with_option_name(flag: str) -> str:
    return f"{flag} ({_OPTION_NAMES.get(flag) or flag.lstrip('-').replace('-', '_')})"


def refuse_unsupported(arguments: argparse.Namespace) -> None:
    """Those that arrive as the value of a flag that is supported."""
    given = {
        "permission_mode 'auto'": arguments.permission_mode == "auto",
        "permission_prompt_tool_name": arguments.permission_prompt_tool not in (None, "stdio"),
    }
    if names := [name for name, is_given in given.items() if is_given]:
        raise UsageError(f"unsupported option: {', '.join(names)}")


def claude_deny_rules(sources: list[str] | None, mode: str | None) -> list[str]:
    """Claude's settings files grant nothing here, but what they restrict is obeyed or refused."""
    files = {
        "user": Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json",
        "project": Path(".claude/settings.json"),
        "local": Path(".claude/settings.local.json"),
    }
    chosen = (path for source, path in files.items() if sources is None or source in sources)
    return [rule for path in chosen for rule in _deny_rules(path, mode)]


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
        **{f"hooks.{event}": settings.hooks.get(event) for event in _GATING_HOOKS},
    }
    if names := [name for name, is_set in restrictions.items() if is_set]:
        raise UsageError(f"{path} sets {', '.join(names)}, which is not supported; {advice}")
    return permissions.deny
