"""Which API to call, and how. Cheap to import: the HTTP stack loads in `connect`."""

import re
from collections.abc import Mapping

from msgspec import Struct

from agent_server.providers.base import Provider


class Vendor(Struct, frozen=True):
    key_variable: str
    url_variable: str
    base_url: str
    default_model: str


VENDORS = {
    "anthropic": Vendor(
        "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "claude-sonnet-5-6"
    ),
    "openai": Vendor("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "gpt-5.5"),
}
KEY_VARIABLES = tuple(vendor.key_variable for vendor in VENDORS.values())

# Applications written for the Claude Agent SDK use these.
_CLAUDE_ALIASES = {"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
_LIMIT_VARIABLES = ("AGENT_SERVER_MAX_RETRIES", "AGENT_SERVER_STALL_SECONDS")
# The most input each family takes; the first match counts.
_WINDOWS = (
    (r"claude-[a-z]+-(4[-.][6-9]|[5-9])", 1_000_000),
    (r"claude|\bo[134]\b", 200_000),
    (r"gpt-4\.1", 1_000_000),
    (r"gpt-[5-9](?!.*chat)", 272_000),
)
_UNKNOWN_WINDOW = 128_000


class Endpoint(Struct, frozen=True):
    provider: str
    base_url: str
    api_key: str
    """Empty when none is set."""
    default_model: str
    limits: dict[str, str] = {}
    """The retry and stall variables as the user wrote them. The first request checks them."""

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.provider]

    def full_name(self, model: str) -> str:
        return _CLAUDE_ALIASES.get(model, model) if self.provider == "anthropic" else model

    def __repr__(self) -> str:
        return f"<Endpoint for {self.provider}>"


def resolve_endpoint(provider: str | None, base_url: str | None, environ: Mapping[str, str]) -> Endpoint:
    """`provider` is a name in VENDORS. A missing key or a bad URL is left for the first request to report."""
    settings = {name: value.strip() for name, value in environ.items() if value.strip()}
    provider = provider or _implied_provider(base_url or "", settings)
    vendor = VENDORS[provider]
    return Endpoint(
        provider,
        (base_url or settings.get(vendor.url_variable, vendor.base_url)).rstrip("/"),
        settings.get(vendor.key_variable, ""),
        vendor.default_model,
        {name: settings[name] for name in _LIMIT_VARIABLES if name in settings},
    )


def _implied_provider(base_url: str, settings: Mapping[str, str]) -> str:
    with_key = [name for name, vendor in VENDORS.items() if vendor.key_variable in settings]
    with_url = [name for name, vendor in VENDORS.items() if vendor.url_variable in settings]
    # By convention only an OpenAI base URL includes the version.
    by_shape = "openai" if base_url.rstrip("/").endswith("/v1") else "anthropic"
    return [*with_key, *with_url, by_shape][0]


def context_window(model: str) -> int:
    return next((size for family, size in _WINDOWS if re.search(family, model.lower())), _UNKNOWN_WINDOW)


def connect(endpoint: Endpoint) -> Provider:
    """Opens no connection and never raises: faults surface in `complete`."""
    from agent_server.providers.anthropic import MessagesApi
    from agent_server.providers.openai import ChatApi
    from agent_server.providers.transport import HttpProvider

    return HttpProvider(endpoint, MessagesApi() if endpoint.provider == "anthropic" else ChatApi())
