import os

from agent_server.providers.endpoint import KEY_VARIABLES


def child_environment() -> dict[str, str]:
    """The user's environment, less the model keys."""
    return {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES}
