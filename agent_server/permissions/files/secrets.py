"""Files that may hold secrets: those with a telling name that git does not track."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.files.disk import listed_by
from tools.paths import resolved

_SECRET_NAME = re.compile(
    r"""
      \.env (?:rc)? (?:[._~-].*)?                              # .env, .env.local, .envrc
    | id_ (?:rsa|dsa|ecdsa|ed25519) .*                         # id_rsa
    | \. (?:netrc|npmrc|pypirc|pgpass|git-credentials|dev\.vars)
    | \.? (?:secrets?|credentials) (?:\.(?:json|toml|ya?ml))?  # credentials.json
    | (?:client_secret|service[_-]?account) .* \.json          # service-account-dev.json
    | .* \. (?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars|tfstate)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_PUBLIC_NAME = re.compile(r"[._-](?:example|sample|template|dist|pub)(?:\.\w+)?$", re.IGNORECASE)
_MAX_PEM_BYTES = 1 << 20


def has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not _PUBLIC_NAME.search(name)


def secrets_among(paths: Iterable[Path]) -> set[Path]:
    """A link counts by its own name and by its target's."""
    suspects: dict[Path, list[tuple[str, Path]]] = defaultdict(list)
    for path in paths:
        for name in (path, resolved(path)) if os.path.islink(path) else (path,):
            if has_secret_name(name.name) and os.path.isfile(name) and not _is_certificate(name):
                suspects[name.parent].append((name.name, path))
    secrets = set()
    for folder, files in suspects.items():
        # Ignoring is no test: the agent can edit .gitignore, and a new project has none.
        git = ["git", "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "-z", "--"]
        tracked = set(listed_by([*git, *(name for name, _ in files)], folder) or ())
        # Of a link, git holds only where it leads.
        secrets |= {path for name, path in files if name not in tracked or os.path.islink(folder / name)}
    return secrets


def _is_certificate(path: Path) -> bool:
    if path.suffix.lower() == ".pem":
        with suppress(OSError), path.open("rb") as file:
            text = file.read(_MAX_PEM_BYTES)
            return b"BEGIN CERTIFICATE" in text and b"PRIVATE KEY" not in text
    return False
