import subprocess
import sys

import pytest

from agent_server.errors import UsageError
from agent_server.providers.credentials import SECRET_VARIABLES
from agent_server.providers.endpoint import VENDORS, resolve_endpoint
from agent_server.settings import ModelSettings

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


def test_commands_inherit_no_variable_that_holds_a_credential():
    for vendor in VENDORS.values():
        assert {vendor.key_variable, vendor.token_variable, vendor.headers_variable} - {""} <= {
            *SECRET_VARIABLES
        }


def test_printing_an_endpoint_hides_its_key():
    assert "first" not in repr(resolve_endpoint(None, None, BOTH_KEYS))


@pytest.mark.parametrize(
    ("base_url", "provider"),
    [
        ("https://openrouter.ai/api/v1", "openai"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "openai"),
        ("https://eu.api.openai.com/v1", "openai-responses"),
        ("https://api.openai.com.example/v1", "openai"),
        ("https://api.anthropic.com/v1", "anthropic"),
    ],
)
def test_a_url_that_shows_its_api_gets_only_that_vendors_key(base_url, provider):
    endpoint = resolve_endpoint(None, base_url, BOTH_KEYS, model="other")
    assert (endpoint.provider, endpoint.api_key == "first") == (provider, provider == "anthropic")


@pytest.mark.parametrize("base_url", ["https://api.deepseek.com", "http://v1", "http://localhost.example"])
def test_with_two_keys_a_remote_url_that_shows_nothing_gets_neither(base_url):
    with pytest.raises(UsageError, match="--provider"):
        resolve_endpoint(None, base_url, BOTH_KEYS, model="other")


@pytest.mark.parametrize(
    ("base_url", "model", "environ"),
    [
        ("https://gateway.example/v1", None, {"ANTHROPIC_API_KEY": "first"}),
        ("https://gateway.example/v1", "opus", BOTH_KEYS),
        ("https://gateway.example", None, BOTH_KEYS),
        ("https://gateway.example", "other", {"ANTHROPIC_API_KEY": "first"}),
        ("https://gateway.example/anthropic", "other", BOTH_KEYS),
        (f"{LOCAL}/v1", "other", BOTH_KEYS),
    ],
)
def test_an_anthropic_gateway_needs_no_provider_named(base_url, model, environ):
    endpoint = resolve_endpoint(None, base_url, environ, model=model)
    assert (endpoint.provider, endpoint.api_key) == ("anthropic", "first")


def test_a_versioned_url_that_may_be_another_vendors_gets_no_anthropic_key():
    url, environ = "https://gateway.example/v1", {"ANTHROPIC_API_KEY": "first"}
    assert not resolve_endpoint(None, url, environ, model="vendor/model").has_credentials
    assert not resolve_endpoint(None, None, environ, ModelSettings(base_url=url)).has_credentials
    with pytest.raises(UsageError, match="--provider"):
        resolve_endpoint(None, url, BOTH_KEYS)


@pytest.mark.parametrize(
    ("base_url", "key"), [("https://api.anthropic.com", "first"), (LOCAL, "first"), (f"{LOCAL}/v1", "second")]
)
def test_a_stored_provider_does_not_take_its_key_to_the_other_vendors_url(base_url, key):
    environ = BOTH_KEYS | {"ANTHROPIC_BASE_URL": LOCAL}
    assert resolve_endpoint(None, base_url, environ, ModelSettings("openai")).api_key == key


def test_the_settings_belong_to_their_provider():
    stored = ModelSettings("openai", "qwen3-coder", LOCAL, 32_000)
    assert resolve_endpoint("anthropic", None, BOTH_KEYS, stored) == resolve_endpoint(
        "anthropic", None, BOTH_KEYS
    )
    for provider in (None, "openai-responses"):
        endpoint = resolve_endpoint(provider, None, BOTH_KEYS, stored)
        assert (endpoint.base_url, endpoint.api_key) == (LOCAL, "second")
        assert (endpoint.default_model, endpoint.context_window) == ("qwen3-coder", 32_000)


def test_a_stored_url_of_no_stated_provider_is_refused_when_the_option_contradicts_it():
    with pytest.raises(UsageError, match=r"set model\.provider"):
        resolve_endpoint("anthropic", None, BOTH_KEYS, ModelSettings(base_url=f"{LOCAL}/v1"))


@pytest.mark.parametrize(
    ("base_url", "sent"),
    [(None, ("first", "")), ("https://api.anthropic.com/v1", ("first", "")), (LOCAL, ("", "token"))],
)
def test_a_key_goes_to_its_vendor_and_a_token_to_the_gateway(base_url, sent):
    endpoint = resolve_endpoint(None, base_url, BOTH_KEYS | {"ANTHROPIC_AUTH_TOKEN": "token"})
    assert (endpoint.api_key, endpoint.token) == sent


def test_one_vendors_gateway_credentials_never_reach_the_other():
    endpoint = resolve_endpoint(
        "openai", LOCAL, {"ANTHROPIC_AUTH_TOKEN": "t", "ANTHROPIC_CUSTOM_HEADERS": "A: b"}
    )
    assert not endpoint.has_credentials


def test_resolving_does_not_load_the_http_stack():
    code = "import sys, agent_server.providers.endpoint; sys.exit('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
