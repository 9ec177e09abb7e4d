"""What an editor asks for. Reading a request raises msgspec.ValidationError, which names the field."""

from typing import Annotated, assert_never
from urllib.parse import unquote

from msgspec import Meta, Struct, field

from protocol.commands import Mode
from protocol.messages import Image, ImageSource, Text

_TITLE_CHARACTERS = 80


class _Params(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class _Block(_Params, frozen=True, tag_field="type"):
    pass


class _Text(_Block, frozen=True, tag="text"):
    text: str


class _Image(_Block, frozen=True, tag="image"):
    data: str
    mime_type: str


class _Link(_Block, frozen=True, tag="resource_link"):
    uri: str
    name: str


class _Resource(_Params, frozen=True):
    uri: str
    text: str | None = None
    blob: str | None = None
    mime_type: str | None = None


class _Embedded(_Block, frozen=True, tag="resource"):
    resource: _Resource


class _Variable(_Params, frozen=True):
    name: str
    value: str


class McpServer(_Params, frozen=True):
    name: str
    type: str = "stdio"
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    url: str = ""
    headers: tuple[_Variable, ...] = ()


class FileCapabilities(_Params, frozen=True):
    read_text_file: bool | None = None
    write_text_file: bool | None = None


class _AuthCapabilities(_Params, frozen=True):
    terminal: bool | None = None


class ClientCapabilities(_Params, frozen=True):
    fs: FileCapabilities | None = None
    auth: _AuthCapabilities | None = None
    meta: dict[str, object] | None = field(default=None, name="_meta")

    @property
    def has_login_terminal(self) -> bool:
        """Some clients, the registry's checker among them, say so only in the older way."""
        return bool((self.auth and self.auth.terminal) or (self.meta or {}).get("terminal-auth"))


class Initialize(_Params, frozen=True):
    protocol_version: int
    client_capabilities: ClientCapabilities | None = None


class Authenticate(_Params, frozen=True):
    method_id: str


class New(_Params, frozen=True):
    cwd: str
    mcp_servers: tuple[McpServer, ...] | None = None
    additional_directories: tuple[str, ...] | None = None


class Resume(New, frozen=True, kw_only=True):
    session_id: str


class Load(Resume, frozen=True):
    pass


class List(_Params, frozen=True):
    cwd: str | None = None
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,9}$")] | None = None


class Close(_Params, frozen=True):
    session_id: str


class SetMode(_Params, frozen=True):
    session_id: str
    mode_id: Mode


class SetOption(_Params, frozen=True):
    session_id: str
    config_id: str
    value: str


class Prompt(_Params, frozen=True):
    session_id: str
    blocks: tuple[_Text | _Image | _Link | _Embedded, ...] = field(name="prompt")

    @property
    def content(self) -> tuple[Text | Image, ...]:
        return tuple(map(_for_model, self.blocks))

    @property
    def typed(self) -> tuple[Text, ...]:
        """What the user wrote, without the files that the editor attached."""
        return tuple(
            Text(block.text) for block in self.blocks if isinstance(block, _Text) and block.text.strip()
        )


class Steer(Prompt, frozen=True):
    """ACP has no steering of its own yet. This is the extension that its Claude and Codex adapters share."""

    meta: dict[str, object] | None = field(default=None, name="_meta")

    @property
    def may_start_turn(self) -> bool:
        match self.meta:
            case {"steering": {"idleBehavior": "promptRequired"}}:
                return False
        return True


Params = Initialize | Authenticate | New | List | Close | SetMode | SetOption | Prompt
METHODS: dict[str, type[Params]] = {
    "initialize": Initialize,
    "authenticate": Authenticate,
    "session/new": New,
    "session/load": Load,
    "session/resume": Resume,
    "session/list": List,
    "session/close": Close,
    "session/set_mode": SetMode,
    "session/set_config_option": SetOption,
    "session/prompt": Prompt,
    "_session/steering": Steer,
}


def title_from(prompt: str) -> str:
    return " ".join(prompt.split(maxsplit=_TITLE_CHARACTERS))[:_TITLE_CHARACTERS].strip()


def _for_model(block: _Text | _Image | _Link | _Embedded) -> Text | Image:
    match block:
        case _Text():
            return Text(block.text)
        case _Image():
            return Image(ImageSource(block.mime_type, block.data))
        case _Link():
            return Text(f"[{block.name}]({_place(block.uri)})")
        case _Embedded():
            return _embedded(block.resource)
        case _:
            assert_never(block)


def _embedded(resource: _Resource) -> Text | Image:
    if resource.blob and resource.mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        return Image(ImageSource(resource.mime_type, resource.blob))
    text = "[binary content, not included]" if resource.text is None else resource.text
    return Text(f'<context source="{_place(resource.uri)}">\n{text}\n</context>')


def _place(uri: str) -> str:
    """The tools take paths. A fragment, such as a range of lines, stays on."""
    for prefix in ("file:///", "file://localhost/"):
        if uri.startswith(prefix):
            return "/" + unquote(uri.removeprefix(prefix))
    return uri
