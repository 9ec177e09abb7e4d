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
    """The retry and stall variables as they are set. The first request checks them."""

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
        """Whether a key is needed and missing. Only the vendor's own server is known to need one."""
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
    """Return the endpoint to use. Options win over the stored settings, and those over variables.

    A bad key or URL is not an error here, since only a request to the model needs them.
    """
    variables = {name: value.strip() for name, value in environ.items() if value.strip()}
    stored = stored or ModelSettings()
    model = model or stored.name or ""
    provider = provider or _implied_provider(base_url or "", model, stored, variables)
    vendor = VENDORS[provider]
    if stored.provider and VENDORS[stored.provider] != vendor:
        stored = ModelSettings()
    uses_stored_url = stored.base_url and not base_url
    if uses_stored_url and VENDORS[_implied_provider("", model, stored, variables)] != vendor:
        raise UsageError(
            f"model.base_url in the settings may not be meant for {provider}; "
            "set model.provider beside it, or give --base-url"
        )

    url = base_url or stored.base_url or variables.get(vendor.url_variable, vendor.base_url)
    url = url.strip().rstrip("/")
    if provider == "anthropic":
        url = _LAST_V1.sub("", url)  # This API's own path has it.
    elif _OPENAI_HOST.match(url) or url.endswith("/responses"):
        provider = "openai-responses"
        url = url.removesuffix("/responses")

    key = variables.get(vendor.key_variable, "")
    token = variables.get(vendor.token_variable, "")
    if key and token:  # The key is the vendor's and the token a gateway's.
        if url == vendor.base_url:
            token = ""
        else:
            key = ""
    return Endpoint(
        provider,
        url,
        default_model=stored.name or vendor.default_model,
        context_window=stored.context_window,
        api_key=key,
        token=token,
        headers=variables.get(vendor.headers_variable, ""),
        limits={name: variables[name] for name in _LIMIT_VARIABLES if name in variables},
    )


def _implied_provider(given_url: str, model: str, stored: ModelSettings, variables: Mapping[str, str]) -> str:
    """Return the provider to use when no option names one. docs/settings.md lists the rules.

    Mostly it is the one whose key is set. The rules before that keep a key from another vendor's server.
    """
    url = (given_url or stored.base_url or "").strip().rstrip("/")
    url_owners = [name for name, vendor in VENDORS.items() if url and _is_url_of(vendor, url, variables)]
    option_names_another = given_url and url_owners and stored.provider not in url_owners
    if stored.provider and not option_names_another:
        return stored.provider
    if url_owners:
        return url_owners[0]

    with_key = [name for name, vendor in VENDORS.items() if _has_key(vendor, variables)]
    is_versioned = _VERSIONED_PATH.search(url)
    is_for_claude = model.startswith(("claude", *_CLAUDE_ALIASES)) or url.endswith("/anthropic")
    is_remote = url and not _THIS_MACHINE.match(url)
    if not is_for_claude:
        if is_versioned and not given_url:
            return "openai"
        if is_versioned and is_remote and model:
            return "openai"
        has_both_keys = "anthropic" in with_key and "openai" in with_key
        if has_both_keys and is_remote and (is_versioned or model):
            raise UsageError("both vendors' keys are set; say which is for the base URL with --provider")
    if with_key:
        return with_key[0]

    for name, vendor in VENDORS.items():
        if vendor.url_variable in variables:
            return name
    return "openai" if is_versioned else "anthropic"


def _has_key(vendor: Vendor, variables: Mapping[str, str]) -> bool:
    return vendor.key_variable in variables or vendor.token_variable in variables


def _is_url_of(vendor: Vendor, url: str, variables: Mapping[str, str]) -> bool:
    is_official = url.removesuffix("/v1") == vendor.base_url.removesuffix("/v1")
    return is_official or url == variables.get(vendor.url_variable, "").rstrip("/")
