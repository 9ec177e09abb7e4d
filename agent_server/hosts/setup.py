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
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from agent_server.hosts.base import MCP_SERVER, MCP_TOOL, Host, Json, text_in
from agent_server.hosts.json_text import Place, with_item, without, without_comments
from agent_server.hosts.other_hooks import runs_eco_hook
from agent_server.settings import settings_path
from protocol.jsonrpc import request

# One word as `shlex.quote` writes it: /opt/bin/python or '/my tools/it'"'"'s'
_WORD = r"""(?: [\w@%+=:,./-] | '[^']*' | "'" )+"""
# Every command that `init` writes, and nothing that has been added to or wrapped around.
_INIT_COMMAND = re.compile(
    rf"""
    (?P<program> {_WORD} ) (?P<as_module> [ ]-P[ ]-m[ ]agent_server )?
    [ ]hook
    (?: [ ]--host[ ]\w+ )?
    (?: [ ]--config[ ]{_WORD} )?
    (?: [ ]--eco[ ](?:on|off) )?
    """,
    re.VERBOSE,
)
_EXTENSION_COMMAND = re.compile(r"(?<=^const COMMAND = )\".*\"(?=;)", re.MULTILINE)
_SAMPLE_OUTPUT = "waiting for the server\n" * 200 + "error: the server did not start"
_EVENT_FIELDS = ("hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_response")
_CHECK_SECONDS = 60


class _Handler(NamedTuple):
    """One hook in a host's settings, which list events, then groups with a matcher, then handlers."""

    event: str
    group_number: int
    number: int
    fields: Json


class HookSetup:
    """`added_to` and `removed_from` raise ValueError for a text that they cannot safely change."""

    def __init__(self, host: Host, config: str | None, eco: str | None, *, over_mcp: bool = False) -> None:
        self._host = host
        self._over_mcp = over_mcp or bool(host.extension)
        self._options = []
        if config:
            self._options += ["--config", str(settings_path(config))]
        if eco:
            self._options += ["--eco", eco]
        host_option = [] if host.name == "claude" else ["--host", host.name]
        self._command = shlex.join([*_this_program(), "hook", *host_option, *self._options])
        self.mcp_command = shlex.join([*_this_program(), "mcp", "--hook", host.name, *self._options])

    def added_to(self, text: str) -> str:
        """A hook that is already there is kept, unless its program is gone or other options are asked for."""
        if self._host.extension:
            self._refuse_foreign_extension(text)
            present = [json.loads(literal) for literal in _EXTENSION_COMMAND.findall(text)]
            self.mcp_command = self._choose_command(present, self.mcp_command)
            return _EXTENSION_COMMAND.sub(lambda _: json.dumps(self.mcp_command), self._extension())
        text = text if text.strip() else "{}\n"
        present = [text_in(handler.fields, "command") for handler in self._written_by_init(text)]
        self._command = self._choose_command(present, self._command)
        for event, matcher in self._host.events:
            text = self._add_for_event(text, event, matcher)
        return text

    def removed_from(self, text: str) -> str:
        """Takes out what `init` wrote. A hook that the user wrote stays, even if it runs eco."""
        if self._host.extension:
            self._refuse_foreign_extension(text)
            return ""
        return self._remove(text, self._written_by_init(text))

    def events_hooked_by_hand(self, text: str) -> set[str]:
        """The events for which a command of the user's own runs eco's hook."""
        handlers = [] if self._host.extension else self._handlers(text)
        return {
            handler.event
            for handler in handlers
            if runs_eco_hook(handler.fields) and not _is_written_by_init(handler.fields)
        }

    def complaint(self) -> str:
        """Runs the hook as the host would, on a sample. Empty if it answers."""
        command = self._command
        message = self._host.sample_event("./start", _SAMPLE_OUTPUT)
        if self._over_mcp:
            command = self.mcp_command
            message = request(1, "tools/call", {"name": MCP_TOOL, "arguments": message})
        with tempfile.TemporaryDirectory() as state:  # The sample stays out of the statistics.
            try:
                done = subprocess.run(
                    command,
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

    def _choose_command(self, present: Iterable[str], fresh: str) -> str:
        if self._options:
            return fresh
        return next(filter(_can_start, present), fresh)

    def _extension(self) -> str:
        return Path(__file__).with_name(self._host.extension).read_text()

    def _refuse_foreign_extension(self, text: str) -> None:
        """Only the command may differ. When the extension changes, its released texts must pass too."""
        found = _EXTENSION_COMMAND.sub("", text).split()
        if found and found != _EXTENSION_COMMAND.sub("", self._extension()).split():
            raise ValueError("it was not written by `agent-server init`, or has been edited since")

    def _add_for_event(self, text: str, event: str, matcher: str) -> str:
        if event in self.events_hooked_by_hand(text):
            if self._options or self._over_mcp:
                raise ValueError(f"your own command runs the hook for {event}; change that instead")
            return text
        wanted = self._new_handler(matcher)
        present = [handler for handler in self._written_by_init(text) if handler.event == event]
        if len(present) == 1 and wanted.items() <= present[0].fields.items():
            return text
        group = {"matcher": matcher, "hooks": [wanted]} if matcher else {"hooks": [wanted]}
        return self._remove(with_item(text, ("hooks", event), group), present)

    def _new_handler(self, matcher: str) -> Json:
        """A compaction has no matcher. It must not be missed, so it does not depend on the MCP server."""
        if not (self._over_mcp and matcher):
            return {"type": "command", "command": self._command}
        fields = {field: "${" + field + "}" for field in (*_EVENT_FIELDS, *self._host.mcp_fields)}
        return {"type": "mcp_tool", "server": MCP_SERVER, "tool": MCP_TOOL, "input": fields}

    def _hooks(self, text: str) -> Any:
        if not text.strip():
            return {}
        match json.loads(without_comments(text) if self._host.allows_comments else text):
            case {"hooks": dict(hooks)}:
                return hooks
            case dict(settings) if "hooks" not in settings:
                return {}
        raise ValueError('it is not an object, or its "hooks" is not')

    def _handlers(self, text: str) -> Iterator[_Handler]:
        hooks = self._hooks(text)
        for event, _ in self._host.events:
            groups = hooks.get(event, [])
            if not isinstance(groups, list):
                raise ValueError(f'"{event}" is not a list')
            for group_number, group in enumerate(groups):
                match group:
                    case {"hooks": list(handlers)}:
                        for number, fields in enumerate(handlers):
                            if isinstance(fields, dict):
                                yield _Handler(event, group_number, number, fields)

    def _written_by_init(self, text: str) -> list[_Handler]:
        return [handler for handler in self._handlers(text) if _is_written_by_init(handler.fields)]

    def _remove(self, text: str, handlers: list[_Handler]) -> str:
        """A handler's group goes too, unless the user has another handler there."""
        for event, group_number, number, _ in reversed(handlers):  # So the earlier ones keep their numbers.
            place: Place = ("hooks", event, group_number)
            if len(self._hooks(text)[event][group_number]["hooks"]) > 1:
                place = (*place, "hooks", number)
            text = without(text, place)
        return text


def _this_program() -> list[str]:
    """With full paths, as the host's PATH and folder may differ from these."""
    program = os.path.abspath(sys.argv[0])
    if os.path.basename(program) == "agent-server":
        return [program]
    return [sys.executable, "-P", "-m", "agent_server"]


def _is_written_by_init(handler: Json) -> bool:
    if handler.get("type") == "mcp_tool":
        return handler.get("server") == MCP_SERVER and handler.get("tool") == MCP_TOOL
    command = _INIT_COMMAND.fullmatch(text_in(handler, "command"))
    if not command:
        return False
    (program,) = shlex.split(command["program"])
    return bool(command["as_module"]) or os.path.basename(program) == "agent-server"


def _can_start(command: str) -> bool:
    """Whether a word before the subcommand, such as the program or a launcher, can be run."""
    words = takewhile(lambda word: word not in ("hook", "mcp"), shlex.split(command))
    return any(shutil.which(os.path.expanduser(os.path.expandvars(word))) for word in words)
