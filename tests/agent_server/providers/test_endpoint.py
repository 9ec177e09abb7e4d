import subprocess
import sys

import pytest

from agent_server.providers.catalogue import listed_window
from agent_server.providers.endpoint import resolve_endpoint

LOCAL = "http://127.0.0.1:8080"
BOTH_KEYS = {"ANTHROPIC_API_KEY": "first", "OPENAI_API_KEY": " second\r\n"}


@pytest.mark.parametrize(
    ("provider", "base_url", "environ", "expected"),
    [
        (None, None, {}, ("anthropic", "https://api.anthropic.com", "")),
        (None, LOCAL, BOTH_KEYS, ("anthropic", LOCAL, "first")),
        ("openai", LOCAL, BOTH_KEYS, ("openai", LOCAL, "second")),
        (None, LOCAL, BOTH_KEYS | {"ANTHROPIC_API_KEY": ""}, ("openai", LOCAL, "second")),
        (None, None, {"OPENAI_BASE_URL": f"{LOCAL}/"}, ("openai", LOCAL, "")),
        (None, f"{LOCAL}/v1/", {}, ("openai", f"{LOCAL}/v1", "")),
    ],
)
def test_the_endpoint_follows_options_then_keys_then_urls(provider, base_url, environ, expected):
    endpoint = resolve_endpoint(provider, base_url, environ)
    assert (endpoint.provider, endpoint.base_url, endpoint.api_key) == expected


def test_printing_an_endpoint_hides_its_key():
    assert "first" not in repr(resolve_endpoint(None, None, BOTH_KEYS))


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("claude-sonnet-5-6", 1_000_000),
        ("anthropic/claude-opus-4.6", 1_000_000),
        ("claude-opus-4-5-20251101", 200_000),
        ("claude-sonnet-4-20250514", 200_000),
        ("claude-haiku-4-5", 200_000),
        ("gpt-5.5", 272_000),
        ("gpt-5-chat-latest", 128_000),
        ("qwen3-coder", 128_000),
    ],
)
def test_context_windows(model, window):
    assert listed_window(model, "") == window


def test_resolving_does_not_load_the_http_stack():
    code = "import sys, agent_server.providers.endpoint; sys.exit('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
