"""Puts the hook into the text of a host's settings, takes it out, and checks that it answers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from agent_server.hosts.base import Host, Json, text_in
from agent_server.hosts.json_text import Place, with_item, without, without_comments
from agent_server.settings import settings_path
from protocol.jsonrpc import request

MCP_SERVER, MCP_TOOL = "eco-hook", "hook"

# /opt/bin/agent-server hook --eco on, or python -m agent_server hook
_HOOK_COMMAND = re.compile(r"""(?<![\w-])agent[-_]server['"]? +hook(?!\S)""")
_EXTENSION_COMMAND = re.compile(r"(?<=^const COMMAND = ).*(?=;)", re.MULTILINE)
_SAMPLE_OUTPUT = "waiting for the server\n" * 200 + "error: the server did not start"
_EVENT_FIELDS = ("hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_response")
_CHECK_SECONDS = 60
_SCRIPT_BYTES = 1 << 20


class HookSetup:
    """`added_to` and `removed_from` raise ValueError for a text that they cannot safely change."""

    def __init__(self, host: Host, config: str | None, eco: str | None, *, over_mcp: bool = False) -> None:
        self._host = host
        self._over_mcp = over_mcp or bool(host.extension)
        self._options = [
            *(["--config", str(settings_path(config))] if config else []),
            *(["--eco", eco] if eco else []),
        ]
        host_option = [] if host.name == "claude" else ["--host", host.name]
        self._command = shlex.join([*_this_program(), "hook", *host_option, *self._options])
        self.mcp_command = shlex.join([*_this_program(), "mcp", "--hook", host.name, *self._options])

    def added_to(self, text: str) -> str:
        """A hook that is already there is kept, unless its program is gone or other options are asked for."""
        if self._host.extension:
            self.removed_from(text)  # Refuses a file that is not ours.
            self.mcp_command = self._kept(map(json.loads, _EXTENSION_COMMAND.findall(text)), self.mcp_command)
            return _EXTENSION_COMMAND.sub(lambda _: json.dumps(self.mcp_command), self._extension())
        text = text if text.strip() else "{}\n"
        field = self._host.overriding_field
        if field and any(field in _source_of(handler) for handler in self.neighbours(text)):
            raise ValueError(
                "another hook there replaces shell output, as one that redacts secrets does. Only one "
                "replacement is kept, so eco's could undo it; use `agent-server mcp` in place of this hook"
            )
        present = (handler.get("command", "") for _, handler in self._our_handlers(text))
        self._command = self._kept(present, self._command)
        for event, matcher in self._host.events:
            wanted = self._handler(matcher)
            found = {place: handler for place, handler in self._our_handlers(text) if place[1] == event}
            if len(found) == 1 and all(handler | wanted == handler for handler in found.values()):
                continue
            group = ({"matcher": matcher} if matcher else {}) | {"hooks": [wanted]}
            text = with_item(text, ("hooks", event), group)
            for place in reversed(found):
                text = self._without_handler(text, place)
        return text

    def removed_from(self, text: str) -> str:
        if self._host.extension:
            if text and text.splitlines()[0] != self._extension().splitlines()[0]:
                raise ValueError("it was not written by `agent-server init`")
            return ""
        for place, _ in reversed(self._our_handlers(text if text.strip() else "{}")):
            text = self._without_handler(text, place)
        return text

    def neighbours(self, text: str) -> list[Json]:
        """The user's other hooks that get the same shell results."""
        event, tool = self._host.events[0]
        return [
            handler
            for place, matcher, handler in self._handlers(text)
            if place[1] == event and _matches(matcher, tool) and not _is_ours(handler)
        ]

    def complaint(self) -> str:
        """Runs the hook as the host would, on a sample. Empty if it answers."""
        event = self._host.sample_event("./start", _SAMPLE_OUTPUT)
        message = (
            request(1, "tools/call", {"name": MCP_TOOL, "arguments": event}) if self._over_mcp else event
        )
        with tempfile.TemporaryDirectory() as state:  # The sample stays out of the statistics.
            try:
                done = subprocess.run(
                    self.mcp_command if self._over_mcp else self._command,
                    shell=True,
                    input=json.dumps(message),
                    env=os.environ | {"XDG_STATE_HOME": state},
                    capture_output=True,
                    errors="replace",
                    timeout=_CHECK_SECONDS,
                )
            except subprocess.TimeoutExpired:
                return f"it took over {_CHECK_SECONDS} seconds"
        if "did not start" in done.stdout:
            return ""
        return done.stderr.strip() or "it left a long output as it was; is eco off in your settings?"

    def _kept(self, present: Iterable[str], fresh: str) -> str:
        return fresh if self._options else next(filter(_can_start, present), fresh)

    def _extension(self) -> str:
        return Path(__file__).with_name(self._host.extension).read_text()

    def _handler(self, matcher: str) -> Json:
        """A compaction has no matcher. It must not be missed, so it does not depend on the MCP server."""
        if not (self._over_mcp and matcher):
            return {"type": "command", "command": self._command}
        fields = {field: f"${{{field}}}" for field in (*_EVENT_FIELDS, *self._host.mcp_fields)}
        return {"type": "mcp_tool", "server": MCP_SERVER, "tool": MCP_TOOL, "input": fields}

    def _hooks(self, text: str) -> Any:
        match json.loads(without_comments(text) if self._host.allows_comments else text):
            case {"hooks": dict(hooks)}:
                return hooks
            case dict(settings) if "hooks" not in settings:
                return {}
        raise ValueError('it is not an object, or its "hooks" is not')

    def _handlers(self, text: str) -> Iterator[tuple[Place, str, Json]]:
        """Each with its place and its matcher."""
        hooks = self._hooks(text)
        for event, _ in self._host.events:
            if not isinstance(groups := hooks.get(event, []), list):
                raise ValueError(f'"{event}" is not a list')
            for at, group in enumerate(groups):
                match group:
                    case {"hooks": list(handlers)}:
                        for number, handler in enumerate(handlers):
                            if isinstance(handler, dict):
                                yield (
                                    ("hooks", event, at, "hooks", number),
                                    text_in(group, "matcher"),
                                    handler,
                                )

    def _our_handlers(self, text: str) -> list[tuple[Place, Json]]:
        return [(place, handler) for place, _, handler in self._handlers(text) if _is_ours(handler)]

    def _without_handler(self, text: str, place: Place) -> str:
        """Its group goes too, unless the user has another handler there."""
        _, event, group_number, *_ = place
        is_alone = len(self._hooks(text)[event][group_number]["hooks"]) == 1
        return without(text, place[:3] if is_alone else place)


def _this_program() -> list[str]:
    """With full paths, as the host's PATH and folder may differ from these."""
    program = os.path.abspath(sys.argv[0])
    return [sys.executable, "-P", "-m", "agent_server"] if program.endswith(".py") else [program]


def _is_ours(handler: Json) -> bool:
    return handler.get("server") == MCP_SERVER or bool(_HOOK_COMMAND.search(text_in(handler, "command")))


def _matches(matcher: str, tool: str) -> bool:
    try:
        return bool(re.search(matcher.replace(",", "|"), tool))
    except re.error:  # Such as `*`, which means every tool.
        return True


def _source_of(handler: Json) -> str:
    """A hook's command, and the scripts that it names."""
    source = command = text_in(handler, "command")
    with suppress(OSError, ValueError):
        for word in shlex.split(command):
            if os.path.isfile(path := shutil.which(_expanded(word)) or _expanded(word)):
                with open(path, "rb") as script:
                    source += script.read(_SCRIPT_BYTES).decode(errors="replace")
    return source


def _expanded(word: str) -> str:
    return os.path.expanduser(os.path.expandvars(word))


def _can_start(command: str) -> bool:
    """Whether a word before the subcommand, such as the program or a launcher, can be run."""
    words = takewhile(lambda word: word not in ("hook", "mcp"), shlex.split(command))
    return any(shutil.which(_expanded(word)) for word in words)
