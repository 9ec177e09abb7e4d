"""The native dialect, from the frontend: stream-json lines become commands."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from msgspec import Struct

from protocol import commands
from protocol.commands import Allow, Answer, Command, Deny, Hook, Mode, Priority, Prompt
from protocol.events import Failed, HookQuestion, McpQuestion, Question
from protocol.framing import MAX_LINE_BYTES, FrameError, Oversized, decode_json
from protocol.messages import Image, Text

_REQUESTS: dict[str, Any] = {
    "interrupt": commands.Interrupt,
    "eco": commands.Eco,
    "call_tool": commands.CallTool,
    "eco_compress": commands.Compress,
    "set_permission_mode": commands.SetMode,
    "set_model": commands.SetModel,
    "get_context_usage": commands.GetContextUsage,
    "rewind_files": commands.RewindFiles,
    "mcp_status": commands.GetMcpStatus,
}
# Fields of `initialize` that describe the frontend, or ask for extras that it can do without.
_FIELDS_WITHOUT_EFFECT = {
    "subtype",
    "agentProgressSummaries",
    "agentSdkVersion",
    "askWhenAutoModeCannotCheck",
    "excludeDynamicSections",
    "forwardNestedSubagentToolCalls",
    "keepsBypassHeld",
    "offersBypassSwitchBack",
    "perTaskStopAffordance",
    "promptSuggestions",
    "rapidFollowupPreempt",
    "sdkMcpServerManifests",
    "sdkMcpServerManifestsOrigin",
    "supportedDialogKinds",
    "systemPromptSnapshot",
    "title",
    "webSearchIsolationExemptMcpServers",
}
# The TypeScript SDK's mark between the parts of a system prompt that all users share and the rest.
_PROMPT_BOUNDARY = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"
# Allow rules meant for any of these are stored for this project, in the user's own state folder.
_SETTINGS_FILES = {"localSettings", "projectSettings", "userSettings"}


@dataclass
class Peer:
    """What the frontend's lines and our frames both depend on."""

    wants_subagent_text: bool
    questions: dict[str, Question] = field(default_factory=dict)
    warning: str = ""
    """About its last answer, and not yet sent."""


_Content = str | tuple[Text | Image, ...]


class _PromptMessage(Struct):
    content: _Content


class _PromptFrame(Struct):
    message: _PromptMessage
    uuid: str | None = None
    client_composed: bool = False
    priority: Priority | None = None
    pasted_content: tuple[_Content, ...] = ()
    should_query: bool = msgspec.field(default=True, name="shouldQuery")


class _Matcher(Struct, rename="camel"):
    hook_callback_ids: list[str]
    matcher: str | None = None
    timeout: float = 60
    on_failure: Literal["continue", "block"] = "continue"


class _Initialize(Struct, rename="camel"):
    """The TypeScript SDK sends its system prompt and in-process servers here. The Python one uses flags."""

    hooks: dict[str, list[_Matcher]] = {}
    skills: tuple[str, ...] | None = None
    forward_subagent_text: bool = False
    system_prompt: str | list[str] = ""
    append_system_prompt: str = ""
    sdk_mcp_servers: list[str] = []
    sdk_mcp_server_configs: dict[str, dict[str, Any]] = {}


class _Rule(Struct, rename="camel"):
    tool_name: str
    rule_content: str | None = None


class _Update(Struct):
    type: Literal["addRules", "setMode", "addDirectories"]
    rules: list[_Rule] = []
    behavior: Literal["allow", "deny"] = "allow"
    mode: Mode | None = None
    directories: list[str] = []
    destination: str = "session"


class _Permission(Struct, rename="camel"):
    behavior: Literal["allow", "deny"]
    updated_input: dict[str, Any] | None = None
    updated_permissions: list[_Update] | None = None
    message: str | None = None
    interrupt: bool | None = None


def read_line(line: bytes | Oversized, peer: Peer) -> Command | Failed | None:
    """A Failed is the reply to a line that never reaches the session. Its id is None if none was found."""
    if isinstance(line, Oversized):
        problem = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MiB"
        is_prompt = re.match(rb'\s*{\s*"type":\s*"user"', line.opening)  # Its sender waits for a result.
        return Prompt((), problem=f"Refused: {problem}.") if is_prompt else _unreadable(line.opening, problem)
    try:
        frame = decode_json(line)
    except FrameError as error:
        return _unreadable(line[:1024], str(error))
    match frame:
        case {"type": "user"}:
            return _prompt(frame)
        case {"type": "control_request", "request_id": str() | int() as request_id}:
            return _request(request_id, frame.get("request"), peer)
        case {"type": "control_response", "response": {"request_id": str(question_id)} as reply}:
            question = peer.questions.pop(question_id, None)
            return _answer(question_id, question, reply, peer) if question else None
        case {"type": "keep_alive" | "control_cancel_request"}:
            return None
        case {"type": "control_request" | "control_response" as kind}:
            return Failed(None, f"a {kind} needs a request_id")
        case {"type": str(kind)}:
            return Failed(None, f"unknown message type {kind[:80]!r}")
    return Failed(None, 'a message is a JSON object with a "type"')


def _unreadable(opening: bytes, problem: str) -> Failed | Answer:
    """Whoever waits on this line is told, if its opening says who that is."""
    kind = re.search(rb'"type":\s*"(\w+)"', opening)
    found = re.search(rb'"request_id":\s*"([\w.-]+)"', opening)
    request_id = found[1].decode() if found else None
    if kind and kind[1] == b"control_response" and request_id:
        return Answer(request_id, error=f"its answer was unreadable: {problem}")
    return Failed(request_id, problem)


def _prompt(frame: dict[str, Any]) -> Prompt:
    try:
        parsed = msgspec.convert(frame, _PromptFrame)
    except msgspec.ValidationError as error:
        return Prompt((), problem=f"Invalid user message: {error}")
    if not parsed.should_query:
        return Prompt((), parsed.uuid, problem="agent-server does not support shouldQuery: false")
    blocks: list[Text | Image] = []
    for content in (parsed.message.content, *parsed.pasted_content):
        blocks += [Text(content)] if isinstance(content, str) else content
    return Prompt(
        tuple(blocks),
        parsed.uuid,
        verbatim=parsed.client_composed,
        priority=parsed.priority or Priority.LATER,
    )


def _request(request_id: str | int, request: Any, peer: Peer) -> Command | Failed:
    subtype = request.get("subtype") if isinstance(request, dict) else None
    known = ["initialize", *_REQUESTS]
    if subtype not in known:
        problem = f"unsupported control request {str(subtype)[:80]!r}; these are: {', '.join(known)}"
        return Failed(request_id, problem)
    fields = {name: value for name, value in request.items() if value is not None}
    if subtype == "rewind_files" and fields.get("dry_run"):  # Ignoring it would change the user's files.
        return Failed(request_id, "agent-server does not support dry_run")
    if subtype == "initialize":
        return _initialize(request_id, fields, peer)
    try:
        command: Command = msgspec.convert(fields | {"id": request_id}, _REQUESTS[subtype])
    except msgspec.ValidationError as error:
        return Failed(request_id, f"invalid {subtype} request: {error}")
    return command


def _initialize(request_id: str | int, fields: dict[str, Any], peer: Peer) -> commands.Initialize:
    accepted = {each.encode_name for each in msgspec.structs.fields(_Initialize)} | _FIELDS_WITHOUT_EFFECT
    unsupported = [_snake_case(name) for name, value in fields.items() if value and name not in accepted]
    if unsupported:
        problem = f"agent-server does not support the option {', '.join(unsupported)}"
        return commands.Initialize(problem=problem, id=request_id)
    try:
        request = msgspec.convert(fields, _Initialize)
    except msgspec.ValidationError as error:
        return commands.Initialize(problem=f"invalid initialize request: {error}", id=request_id)

    peer.wants_subagent_text |= request.forward_subagent_text
    hooks = [
        Hook(event, matcher.matcher or "", callback_id, matcher.timeout, matcher.on_failure == "block")
        for event, matchers in request.hooks.items()
        for matcher in matchers
        for callback_id in matcher.hook_callback_ids
    ]
    servers = {
        name: request.sdk_mcp_server_configs.get(name, {}) | {"type": "sdk"}
        for name in request.sdk_mcp_servers
    }
    return commands.Initialize(
        tuple(hooks),
        request.skills,
        system_prompt=_joined_prompt(request.system_prompt),
        appended_prompt=request.append_system_prompt,
        mcp_servers=servers,
        id=request_id,
    )


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _joined_prompt(parts: str | list[str]) -> str:
    if isinstance(parts, str):
        return parts
    return "\n\n".join(part for part in parts if part and part != _PROMPT_BOUNDARY)


def _answer(question_id: str, question: Question, reply: dict[str, Any], peer: Peer) -> Answer:
    if reply.get("subtype") == "error":
        return Answer(question_id, error=f"the frontend answered with an error: {reply.get('error')}")
    try:
        value = msgspec.convert(reply.get("response"), dict[str, Any])
        if isinstance(question, HookQuestion):
            return Answer(question_id, value)
        if isinstance(question, McpQuestion):
            return Answer(question_id, msgspec.convert(value.get("mcp_response"), dict[str, Any]))
        return Answer(question_id, _permission(msgspec.convert(value, _Permission), peer))
    except msgspec.ValidationError as error:
        return Answer(question_id, error=f"the frontend's answer is invalid or unsupported: {error}")


def _permission(answer: _Permission, peer: Peer) -> Allow | Deny:
    if answer.behavior == "deny":
        return Deny(answer.message or "", bool(answer.interrupt))
    updates = answer.updated_permissions or []
    grants = [update for update in updates if update.rules and update.behavior == "allow"]
    lasting = bool(grants) and all(update.destination in _SETTINGS_FILES for update in grants)
    unsaved = [update for update in updates if not (lasting and update in grants)]
    if files := sorted({update.destination for update in unsaved} - {"session", "cliArg"}):
        peer.warning = f"the permission update holds for this session, and is not saved to {', '.join(files)}"

    def rules(behavior: str) -> tuple[str, ...]:
        chosen = (rule for update in updates if update.behavior == behavior for rule in update.rules)
        return tuple(
            rule.tool_name + (f"({rule.rule_content})" if rule.rule_content else "") for rule in chosen
        )

    folders = tuple(folder for update in updates for folder in update.directories)
    mode = next((update.mode for update in reversed(updates) if update.mode), None)
    return Allow(answer.updated_input, rules("allow"), rules("deny"), folders, mode, lasting=lasting)
