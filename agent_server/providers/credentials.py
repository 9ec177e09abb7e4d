"""Keeps the model credentials from the programs that this process starts."""

import os

SECRET_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_API_KEY",
    "OPENAI_CUSTOM_HEADERS",
)
_URL_VARIABLES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
# Local servers take any key, and a word such as `none` or `ollama` is no secret. The length is a judgement.
_SHORTEST_SECRET = 12


def child_environment() -> dict[str, str]:
    """Return the user's environment, less the model credentials."""
    secret = _secret_names()
    return {name: value for name, value in os.environ.items() if name not in secret}


def hide_credentials() -> None:
    """Wipe the credentials from what `ps e` and /proc/PID/environ show. `os.environ` keeps its copy."""
    if not (names := _secret_names()):
        return
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    for name in names:
        if address := getenv(os.fsencode(name)):
            ctypes.memset(address, 0, len(ctypes.string_at(address)))
            os.unsetenv(name)


def _secret_names() -> set[str]:
    """Return the names of the variables that hold a model credential, or a copy of one."""
    names = {name for name in SECRET_VARIABLES if name in os.environ}
    for name in _URL_VARIABLES:
        url = os.environ.get(name, "")
        if "@" in url or "?" in url:  # A password, or a query that may hold a key.
            names.add(name)
    values = [os.environ[name].strip() for name in names]
    secrets = [value for value in values if len(value) >= _SHORTEST_SECRET]
    for name, value in os.environ.items():
        if any(secret in value for secret in secrets):
            names.add(name)
    return names
