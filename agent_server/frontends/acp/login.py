"""Getting an API key to a server that an editor started without one."""

import getpass
import sys

from agent_server.agent.runtime import Runtime
from agent_server.errors import UsageError
from agent_server.providers.endpoint import Endpoint
from agent_server.storage.api_keys import keys_file, store_key


class CredentialsMissing(Exception):
    pass


def require_credentials(runtime: Runtime) -> None:
    """A login may have stored a key since the process started."""
    runtime.load_stored_key()
    if runtime.endpoint.lacks_credentials:
        variable = runtime.endpoint.vendor.key_variable
        raise CredentialsMissing(
            f"There is no API key. Run `agent-server acp --login`, or set {variable} for this agent."
        )


def log_in(endpoint: Endpoint) -> int:
    """Asks for the key in a terminal, or takes it from a pipe, and stores it. Gives the exit code."""
    variable, url = endpoint.vendor.key_variable, endpoint.vendor.base_url
    if not endpoint.is_vendors_own:
        raise UsageError(f"a stored key is only sent to {url}; for another server, set {variable}")
    print(f"The key is for {url}. For another provider, give --provider.", file=sys.stderr)
    try:
        key = (getpass.getpass("API key: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
    except (EOFError, KeyboardInterrupt, UnicodeDecodeError):
        key = ""
    if not (key and key.isascii() and key.isprintable()):
        raise UsageError("no API key was given, so nothing was stored")
    try:
        store_key(variable, key)
    except OSError as error:
        raise UsageError(f"cannot store the key: {error}") from None
    print(f"Stored in {keys_file()}. Delete that file to log out.", file=sys.stderr)
    return 0
