"""Which API to call, where, and with which credentials. An endpoint belongs to one vendor's variables."""

import re
from collections.abc import Mapping

from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.settings import ModelSettings


class Vendor(Struct, frozen=True):
    key_variable: str
    url_variable: str
    headers_variable: str
    base_url: str
    default_model: str
    token_variable: str = ""
    """Holds a gateway's bearer token."""


_ANTHROPIC = Vendor(
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "https://api.anthropic.com",
    "claude-sonnet-5-6",
    "ANTHROPIC_AUTH_TOKEN",
)
_OPENAI = Vendor(
    "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_CUSTOM_HEADERS", "https://api.openai.com/v1", "gpt-5.5"
)
VENDORS = {"anthropic": _ANTHROPIC, "openai": _OPENAI, "openai-responses": _OPENAI}

# Applications written for the Claude Agent SDK use these.
_CLAUDE_ALIASES = {"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
_LIMIT_VARIABLES = ("AGENT_SERVER_MAX_RETRIES", "AGENT_SERVER_STALL_SECONDS")
_OPENAI_HOST = re.compile(r"https://(\w+\.)?api\.openai\.com(/|$)")  # Or a region's, such as eu.api
_THIS_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1])(:\d+)?(/|$)")
_LAST_V1 = re.compile(r"(?<!/)/v1/?(?=\?|$)")
# By convention only an OpenAI-style base URL includes the version: /v1, /v1beta/openai.
_VERSIONED_PATH = re.compile(r"[^/]/v\d\w*(/openai)?(/responses)?/?(\?|$)")


class Endpoint(Struct, frozen=True):
    provider: str
    base_url: str
    default_model: str
    context_window: int | None = None
    """Set if the settings give one."""
    api_key: str = ""
    token: str = ""
    """A gateway's bearer token. At most one of the key and the token is set."""
    headers: str = ""
    """`Name: value` lines as the user wrote them. The first request checks them."""
    limits: dict[str, str] = {}
    """The retry and stall variables, likewise."""

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.provider]

    @property
    def has_credentials(self) -> bool:
        return bool(self.api_key or self.token or self.headers)

    @property
    def is_vendors_own(self) -> bool:
        return self.base_url == self.vendor.base_url

    @property
    def lacks_credentials(self) -> bool:
        """Any other server may need none."""
        return self.is_vendors_own and not self.has_credentials

    def full_name(self, model: str) -> str:
        """Return the API's name for a model that may be named as Claude Code names it."""
        if self.provider != "anthropic":
            return model
        name = model.removesuffix("[1m]")  # It asks for the window that current models have anyway.
        return self.default_model if name == "default" else _CLAUDE_ALIASES.get(name, name)

    def __repr__(self) -> str:
        return f"<Endpoint for {self.provider}>"


def resolve_endpoint(
    provider: str | None,
    base_url: str | None,
    environ: Mapping[str, str],
    stored: ModelSettings | None = None,
    model: str | None = None,
) -> Endpoint:
    """Options win over `stored`, and that over variables. The first request reports a bad key or URL."""
    variables = {name: value.strip() for name, value in environ.items() if value.strip()}
    stored = stored or ModelSettings()
    model = model or stored.name or ""
    provider = provider or _implied_provider(base_url or "", model, stored, variables)
    vendor = VENDORS[provider]
    if stored.provider and VENDORS[stored.provider] != vendor:
        stored = ModelSettings()
    if (
        stored.base_url
        and not base_url
        and VENDORS[_implied_provider("", model, stored, variables)] != vendor
    ):
        raise UsageError(
            f"model.base_url in the settings may not be meant for {provider}; "
            "set model.provider beside it, or give --base-url"
        )
    url = base_url or stored.base_url or variables.get(vendor.url_variable, vendor.base_url)
    url = url.strip().rstrip("/")
    if provider == "anthropic":
        url = _LAST_V1.sub("", url)  # This API's own path has it.
    elif _OPENAI_HOST.match(url) or url.endswith("/responses"):
        provider, url = "openai-responses", url.removesuffix("/responses")
    key, token = variables.get(vendor.key_variable, ""), variables.get(vendor.token_variable, "")
    if key and token:  # The key is the vendor's and the token a gateway's.
        key, token = (key, "") if url == vendor.base_url else ("", token)
    return Endpoint(
        provider,
        url,
        stored.name or vendor.default_model,
        stored.context_window,
        key,
        token,
        variables.get(vendor.headers_variable, ""),
        {name: variables[name] for name in _LIMIT_VARIABLES if name in variables},
    )


def _implied_provider(given_url: str, model: str, stored: ModelSettings, variables: Mapping[str, str]) -> str:
    """The one whose key is set, unless that key would go to what looks like another vendor's server."""
    url = (given_url or stored.base_url or "").strip().rstrip("/")
    owners = [name for name, vendor in VENDORS.items() if url and _is_url_of(vendor, url, variables)]
    if stored.provider and (stored.provider in owners or not (given_url and owners)):
        return stored.provider
    if owners:
        return owners[0]
    with_key = [
        name
        for name, vendor in VENDORS.items()
        if variables.keys() & {vendor.key_variable, vendor.token_variable}
    ]
    is_versioned = _VERSIONED_PATH.search(url)
    is_for_claude = model.startswith(("claude", *_CLAUDE_ALIASES)) or url.endswith("/anthropic")
    is_remote = url and not _THIS_MACHINE.match(url)
    if not is_for_claude:
        if is_versioned and (not given_url or (is_remote and model)):
            return "openai"
        if is_remote and (is_versioned or model) and {"anthropic", "openai"} <= set(with_key):
            raise UsageError("both vendors' keys are set; say which is for the base URL with --provider")
    with_url = [name for name, vendor in VENDORS.items() if vendor.url_variable in variables]
    return [*with_key, *with_url, "openai" if is_versioned else "anthropic"][0]


def _is_url_of(vendor: Vendor, url: str, variables: Mapping[str, str]) -> bool:
    is_official = url.removesuffix("/v1") == vendor.base_url.removesuffix("/v1")
    return is_official or url == variables.get(vendor.url_variable, "").rstrip("/")
