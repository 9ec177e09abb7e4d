"""The entry point. Each command imports only what it needs, to start fast."""

import os
import sys


def main() -> int:
    _prefer_installed_packages()
    from agent_server.cli.dispatch import dispatch
    from agent_server.providers.credentials import hide_credentials

    hide_credentials()
    try:
        return dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python complains as it flushes on exit.
        return 141


def _prefer_installed_packages() -> None:
    """With `PYTHONPATH=.`, a project's own `tools` or `protocol` would otherwise be imported, and run."""
    ours = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    foreign = {_absolute(entry) for entry in ("", *named)} - {ours}
    sys.path.sort(key=lambda entry: _absolute(entry) in foreign)


def _absolute(path: str) -> str:
    try:
        return os.path.abspath(path)
    except FileNotFoundError:  # The working folder is gone, which the command will report.
        return path


if __name__ == "__main__":
    sys.exit(main())
