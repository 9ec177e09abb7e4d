"""What the agent offers an editor: its capabilities, modes and config options."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from protocol import commands
from protocol.acp.requests import ClientCapabilities, SetOption
from protocol.commands import Mode
from protocol.events import SessionInfo
from protocol.jsonrpc import Json

_MODES = {
    Mode.DEFAULT: ("Ask", "Asks before it changes a file or runs a command"),
    Mode.ACCEPT_EDITS: ("Accept edits", "Changes files in the project without asking"),
    Mode.SANDBOX: ("Sandbox", "Changes files and runs commands without asking, confined to the project"),
    Mode.PLAN: ("Plan", "Only reads files"),
    Mode.DONT_ASK: ("Don't ask", "Denies whatever no rule allows"),
    Mode.BYPASS: ("Bypass permissions", "Allows whatever no rule denies"),
}
LOGIN_METHOD = "api-key"


def initialized(version: str, client: ClientCapabilities, command: Sequence[str]) -> Json:
    """`command` is what started this process."""
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "agent-server", "version": version},
        "authMethods": [_login_method(client, command)],
        "agentCapabilities": {
            "loadSession": True,
            "promptCapabilities": {"image": True, "embeddedContext": True},
            "mcpCapabilities": {"http": True, "sse": False},
            "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
        },
        "_meta": {"steering": {"supported": True}},
    }


def _login_method(client: ClientCapabilities, command: Sequence[str]) -> Json:
    method: Json = {"id": LOGIN_METHOD, "name": "API key"}
    if not client.has_login_terminal:
        advice = "Run `agent-server acp --login` in a terminal, then choose this"
        return method | {"type": "agent", "description": advice}
    older_form = {"command": command[0], "args": [*command[1:], "--login"], "label": "agent-server login"}
    terminal = {"type": "terminal", "args": ["--login"], "_meta": {"terminal-auth": older_form}}
    return method | {"description": "Enter the model provider's API key"} | terminal


def modes(current: Mode) -> Json:
    listed = [{"id": mode, "name": name, "description": about} for mode, (name, about) in _MODES.items()]
    return {"currentModeId": current, "availableModes": listed}


def config_options(info: SessionInfo, models: Sequence[str]) -> list[Json]:
    mode_names = {mode.value: name for mode, (name, _) in _MODES.items()}
    model_names = {model: model for model in (*models, info.model)}
    eco = _select("eco", "eco", "on" if info.eco_enabled else "off", {"on": "eco on", "off": "eco off"})
    return [
        _select("mode", "Mode", info.mode, mode_names) | {"category": "mode"},
        _select("model", "Model", info.model, model_names) | {"category": "model"},
        eco | {"description": "Compress tool output, in every session"},
    ]


def _select(option: str, name: str, current: str, names: Mapping[str, str]) -> Json:
    listed = [{"value": value, "name": shown} for value, shown in names.items()]
    return {"id": option, "name": name, "type": "select", "currentValue": current, "options": listed}


def command_for(change: SetOption, request_id: Any) -> commands.Request:
    match change.config_id, change.value:
        case "mode", mode if mode in _MODES:
            return commands.SetMode(Mode(mode), id=request_id)
        case "model", model if model.strip():
            return commands.SetModel(model.strip(), id=request_id)
        case "eco", "on" | "off" as switch:
            return commands.Eco(switch, id=request_id)
    raise msgspec.ValidationError(
        f"cannot set {change.config_id[:40]!r} to {change.value[:40]!r}; the options are "
        f"mode ({', '.join(Mode)}), model (any name) and eco (on, off)"
    )
