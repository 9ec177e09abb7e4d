"""Where the user's credentials are usually kept: in files, and in environment variables."""

import os
import re
from pathlib import Path

from agent_server.paths import state_folder, xdg_folder

# Files and folders, from the home folder.
_STORES_AT_HOME = """
    .ssh .gnupg .netrc .git-credentials .password-store .local/share/keyrings Library/Keychains .Xauthority
    .aws .azure .kube .oci .boto .s3cfg .vault-token .docker .fly/config.yml
    .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json
    .pgpass .my.cnf .mylogin.cnf
    .npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .composer/auth.json .cache/huggingface/token
    .mozilla
    .bash_history .zsh_history .local/share/fish/fish_history .psql_history .mysql_history
    .claude.json .claude/.credentials.json .claude/projects .codex/auth.json .codex/sessions
    .gemini/oauth_creds.json .pi/agent/auth.json .local/share/opencode/auth.json
"""
# The same, from each folder that programs keep their settings in.
_STORES_IN_SETTINGS = """
    gcloud gh glab-cli hub doctl rclone op sops github-copilot
    git/credentials containers/auth.json pypoetry/auth.toml composer/auth.json
    google-chrome chromium Google/Chrome Firefox
"""
# Each of these moves a store to the path, or the list of paths, that it holds.
_STORE_VARIABLES = """
    GNUPGHOME KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR NETRC XAUTHORITY
    AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AZURE_CONFIG_DIR
"""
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
    """Return the names of the environment variables that seem to hold a credential."""
    return tuple(
        name
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name) or _URL_WITH_LOGIN.search(value)
    )


def credential_stores() -> list[Path]:
    """Return the files and folders in which programs keep logins. Most of them will not exist."""
    home = Path(os.path.expanduser("~"))
    stores = [home / name for name in _STORES_AT_HOME.split()]

    own_settings = xdg_folder("XDG_CONFIG_HOME", ".config")
    settings_folders = {home / ".config", home / "Library/Application Support", own_settings.parent}
    for folder in sorted(settings_folders):
        stores += [folder / name for name in _STORES_IN_SETTINGS.split()]

    for variable in _STORE_VARIABLES.split():
        paths = os.environ.get(variable, "").split(os.pathsep)
        stores += [Path(os.path.abspath(path)) for path in paths if path]

    # Our settings may hold an MCP server's token. The skills and instructions beside them are for the model.
    stores += sorted(
        {own_settings / "config.toml", *own_settings.glob("*.toml"), *own_settings.glob("*.json")}
    )
    stores.append(state_folder())
    return stores
