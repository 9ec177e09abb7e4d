"""Shows commands the user's settings for git and the package managers, less the logins in them.

Hidden whole, they would leave git without the user's name, and send an install to the wrong registry.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path

from agent_server.paths import opaque_name
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.secrets import without_logins
from agent_server.permissions.sandbox.git.config import read_plain_file
from eco.private_files import write_private
from tools.paths import is_within, resolved

_SETTINGS_AT_HOME = """
    .gitconfig .config/git/config .npmrc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .condarc
    .cargo/config.toml
"""
_LOGIN_SETTING = re.compile(rb"(?i)\s*[^\s=]*(?:_auth|password|token)[^\s=]*[\s=]")  # //host/:_authToken=x
# .npmrc is a credential store, so of that only plain settings are kept: `@shop:registry=https://...`
_PLAIN_NPM_SETTING = re.compile(rb"(?i)\s*(?!key\b|otp\b)[@\w:.-]+\s*=")
_MARK = b"# The sandbox has left the logins out of this file.\n"


class SettingsCopies:
    def __init__(self, files: FilePolicy, folder: Path) -> None:
        self._files = files
        self._folder = folder
        self._written: dict[Path, bytes] = {}

    def substitutes(self, writable: Collection[Path], opened: Collection[Path]) -> dict[Path, Path]:
        """Returns each of those files that needs a copy, with the copy."""
        copies = {}
        for name in _SETTINGS_AT_HOME.split():
            path = resolved(os.path.expanduser(f"~/{name}"))
            original = read_plain_file(path)
            if original is None or path in opened or self._files.is_opened(path):
                continue
            if self._files.denial(path, writing=False):
                continue
            content = _strip_logins(name, original)
            if content == original and is_within(path, writable):
                continue
            copies[path] = self._folder / opaque_name(str(path))
            if self._written.get(path) != content:
                write_private(copies[path], content)
                self._written[path] = content
        return copies


def _strip_logins(name: str, settings: bytes) -> bytes:
    lines = without_logins(settings).removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    lines = [line for line in lines if not _LOGIN_SETTING.match(line)]
    if name == ".npmrc":
        lines = list(filter(_PLAIN_NPM_SETTING.match, lines))
    stripped = b"".join(lines)
    return settings if stripped == settings else _MARK + stripped
