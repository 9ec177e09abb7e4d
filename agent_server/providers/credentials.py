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
# Local servers take any key, and a word such as `none` or `ollama` is no secret.
_SHORTEST_SECRET = 12


def child_environment() -> dict[str, str]:
    """The user's environment, less the model credentials."""
    secret = _secret_names()
    return {name: value for name, value in os.environ.items() if name not in secret}


def hide_credentials() -> None:
    """Wipes them from the memory that `ps e` and /proc/PID/environ show. `os.environ` keeps its own copy."""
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
    """Includes a URL with a password or a query, and any other variable that holds a copy of a secret."""
    names = {name for name in SECRET_VARIABLES if name in os.environ}
    names |= {name for name in _URL_VARIABLES if {"@", "?"} & set(os.environ.get(name, ""))}
    secrets = [secret for name in names if len(secret := os.environ[name].strip()) >= _SHORTEST_SECRET]
    return names | {name for name, value in os.environ.items() if any(secret in value for secret in secrets)}
