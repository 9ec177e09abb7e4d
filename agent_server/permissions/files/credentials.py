"""Where the user's credentials are usually kept: in files, and in environment variables."""

import os
import re
from pathlib import Path

from agent_server.paths import state_folder, xdg_folder

_CREDENTIALS_AT_HOME = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".local/share/keyrings"),
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".vault-token", ".pgpass", ".my.cnf"),
    *(".terraformrc", ".terraform.d/credentials.tfrc.json", ".docker", ".cache/huggingface/token"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties"),
    *(".mozilla", ".Xauthority", ".bash_history", ".zsh_history"),
    *(".claude.json", ".claude/.credentials.json", ".claude/projects", ".codex/auth.json", ".codex/sessions"),
    *(".gemini/oauth_creds.json", ".pi/agent/auth.json"),
)
_CREDENTIALS_IN_CONFIG = (
    *("gcloud", "gh", "glab-cli", "hub", "doctl", "rclone", "op", "sops", "github-copilot"),
    *("git/credentials", "containers/auth.json", "pypoetry/auth.toml", "google-chrome", "chromium"),
)
_CREDENTIAL_VARIABLES = (
    *("GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "NETRC", "XAUTHORITY"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"),
)
_SECRET_VARIABLE = re.compile(
    r"""
      (?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS) (?:_|$)   # GH_TOKEN, PGPASSWORD
    | (?:API|ACCESS|PRIVATE) _? KEY                                     # AWS_ACCESS_KEY_ID
    | _ (?:KEY|PAT|PASS|AUTH|AUTH_CONFIG|CONNECTION_STRING) $           # STRIPE_KEY, npm_config__auth
    """,
    re.VERBOSE | re.IGNORECASE,
)
# https://me:pw@example.com, but not a test database on localhost
_URL_WITH_LOGIN = re.compile(r"://[^/@\s]+@(?!localhost\b|127\.0\.0\.1\b)")


def credential_variables() -> tuple[str, ...]:
    found = os.environ.items()
    return tuple(
        name for name, value in found if _SECRET_VARIABLE.search(name) or _URL_WITH_LOGIN.search(value)
    )


def credential_stores() -> list[str | Path]:
    home, own_settings = os.path.expanduser("~"), xdg_folder("XDG_CONFIG_HOME", ".config")
    configs = {f"{home}/.config", str(own_settings.parent)}
    return [
        own_settings,
        state_folder(),
        *(f"{home}/{name}" for name in _CREDENTIALS_AT_HOME),
        *(f"{folder}/{name}" for folder in sorted(configs) for name in _CREDENTIALS_IN_CONFIG),
        *(path for name in _CREDENTIAL_VARIABLES for path in os.environ.get(name, "").split(os.pathsep)),
    ]
