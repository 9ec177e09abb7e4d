"""Writes one HTTP request for an endpoint: its URL, headers and body."""

import re

import httpx2
import msgspec
from msgspec.structs import replace

from agent_server.providers.apis.base import IMAGE_BELOW, Api
from agent_server.providers.base import Fault, ModelRequest
from agent_server.providers.endpoint import Endpoint
from agent_server.providers.failures import CHECK_KEY, CHECK_URL, RequestFailure
from agent_server.providers.history import without_thoughts
from agent_server.providers.quirks import Quirks
from protocol.messages import Block, Image, Message, Text, ToolResult

_HEADER = re.compile(r"([\w.-]+)\s*:\s*([ -~]*)", re.ASCII)  # X-Team: blue


def request_url(api: Api, endpoint: Endpoint) -> httpx2.URL:
    # The URL may hold a password, so it is not quoted.
    cause = "The base URL is not of the form http(s)://HOST[:PORT][/PATH]"
    try:
        url = httpx2.URL(endpoint.base_url)
    except (httpx2.InvalidURL, UnicodeError):
        raise RequestFailure(Fault.INVALID_REQUEST, cause, CHECK_URL) from None
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65536:
        raise RequestFailure(Fault.INVALID_REQUEST, cause, CHECK_URL)
    return url.copy_with(path=url.path.rstrip("/") + api.path)


def request_headers(api: Api, endpoint: Endpoint) -> dict[str, str]:
    if endpoint.lacks_credentials:
        cause = f"No API key is set for the {endpoint.provider} provider"
        fix = "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a local model server with --base-url."
        raise RequestFailure(Fault.AUTHENTICATION, cause, fix)
    key = endpoint.api_key or endpoint.token
    if not (key.isascii() and key.isprintable()):
        raise RequestFailure(Fault.AUTHENTICATION, "The API key holds a character that no key has", CHECK_KEY)
    headers = api.headers(endpoint)
    for number, line in enumerate(endpoint.headers.split("\n"), 1):
        if header := _HEADER.fullmatch(line.strip()):
            headers[header[1].lower()] = header[2]
        elif line.strip():
            cause = f"Line {number} of {endpoint.vendor.headers_variable} is not a header"
            raise RequestFailure(Fault.INVALID_REQUEST, cause, "Write each as `Name: value`, in ASCII.")
    return headers


def request_body(api: Api, request: ModelRequest, origin: str, quirks: Quirks) -> bytes:
    """Encode a request for `origin`, which is "API HOST MODEL". Thinking from elsewhere is left out."""

    def amend(message: Message) -> Message:
        is_foreign = message.provider_data and message.provider_data.origin != origin
        if is_foreign:
            return without_thoughts(message)
        return _with_failures_as_text(quirks.amended(message))

    def encode_turn(turn: Message, is_breakpoint: bool) -> msgspec.Raw:
        items = api.encode_turn(turn, quirks, is_breakpoint)
        return msgspec.Raw(b",".join(map(msgspec.json.encode, items)))

    cache = request.history_cache
    history = cache.encode(request.messages, request.breakpoints, (origin, quirks), amend, encode_turn)
    return msgspec.json.encode(api.body(request, quirks, history))


def _with_failures_as_text(message: Message) -> Message:
    """Move the images of failed calls out of their results: there the Messages API takes only text."""
    blocks: list[Block] = []
    for block in message.content:
        if isinstance(block, ToolResult) and block.is_error and not isinstance(block.content, str):
            texts = [part if isinstance(part, Text) else IMAGE_BELOW for part in block.content]
            blocks.append(replace(block, content=tuple(texts)))
            blocks += [part for part in block.content if isinstance(part, Image)]
        else:
            blocks.append(block)
    return replace(message, content=tuple(blocks))
