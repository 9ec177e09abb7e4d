"""What counts as a secret file, for the file tools, for commands and for the sandbox alike.

    ~/.config/gh/hosts.yml      lies in a credential store
    .env, prod.tfstate.backup   has the name of a secret file, or of a backup of one
    deploy_key                  holds a private key
    .git/config                 is a git config that holds a login

Outside the stores, a file that git tracks is no secret: it is a sample or a test's key, which everyone with
the repository has. Being ignored is not the test: the agent can edit .gitignore, and a new project has none.
"""

import os
import re
import stat
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from agent_server.permissions.files.credentials import credential_stores
from agent_server.permissions.files.tracked import TrackedFiles

_SECRET_NAME = re.compile(
    r"""
    \.*  # An editor's swap file adds a dot.
    (?: \.env (?:rc)? (?:[._~-].*)?                                  # .env, .env.local, .envrc
      | id_ (?:rsa|dsa|ecdsa|ed25519) .*                             # id_rsa
      | \. (?:netrc|npmrc|pypirc|pgpass|git-credentials|dev\.vars)
      | \. (?:htpasswd|s3cfg|vault-token|dockercfg) | kubeconfig
      | (?:secrets?|credentials) (?:\.(?:json|toml|ya?ml))?          # credentials.json
      | (?:client_secret|service[_-]?account) .* \.json              # service-account-dev.json
      | .* \. (?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)
      | .* \. (?:tfvars|tfvars\.json|tfstate)
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_KEY_SUFFIXES = (".pem", ".key", ".p8", ".p12", ".pfx", ".jks", ".keystore")
_PUBLIC_NAME = re.compile(r"[._-](?:example|sample|template|dist|pub)(?:\.\w+)?$", re.IGNORECASE)
# What people and their tools add to the name of a copy.
_BACKUP_MARK = re.compile(
    r"""
      [._ -] (?:bak|bk|bkp|backup|old|orig|original|prev|saved?|copy|tmp|sw[op]|gz) \d*
             (?=[._ ~-]|$)                # secrets.yml.bak, secrets-old.yml, secrets copy.yml
    | [._ -] \d[\dT:Z]* (?=[._ ~-]|$)     # prod.tfstate.1700000000, .npmrc.2026-01-04
    | \ ?\(\d+\)                          # credentials (1).json
    | \.~\d+~$ | ~$ | ^\# | \#$           # .npmrc.~1~, .npmrc~, #.npmrc#
    """,
    re.VERBOSE | re.IGNORECASE,
)

# The patterns for content are compiled at first use.
# A key's first line must be followed by the key, so that code which only mentions such a line does not count.
_PRIVATE_KEY = rb"""(?x)
      BEGIN\ [A-Z0-9 ]{0,20} PRIVATE\ KEY (?:\ BLOCK)? \ ?-{4,5}       # PEM, OpenSSH, PGP
      (?:\s|\\r|\\n){1,200}                                            # JSON writes a line's end as \n
      (?: [\w+/=-]{8} | (?:Proc-Type|Version|Comment): )
    | PuTTY-User-Key-File-\d:\ \w
    | AGE-SECRET-KEY-1[A-Z0-9]{58}
"""
_GIT_SECTION = rb"""(?xmi)
    ^[ \t]* \[ (?: (?:core|http) \]                                      # [core]
                 | (?:remote|submodule|url|http|branch|lfs) [ \t]+ " )   # [remote "origin"]
"""
# A user name alone, as in https://me@example.com, is no secret. Forges' tokens have 20 characters or more.
_GIT_LOGIN = rb"""(?xi)
      (?: (?<=http://) | (?<=https://) )
      (?: [^/@:\s]*:[^/\s]+ | [^/@:\s]{20,} ) @               # https://me:password@host, https://TOKEN@host
    | (?<=extraheader) [ \t]*=[ \t]*"?[\w-]*(?:authorization|token) .*   # as CI checkouts store it
"""
# A judgement: room for a chain of certificates, and the key that follows them.
_HEAD_BYTES = 32 << 10
_FIRST_SECTION_BYTES = 2000  # Room for the comments that may open a git config.
_MAX_CERTIFICATE_BYTES = 1 << 20  # A bundle of all public roots has about 300 KB.
# Their files are many, and the keys among them belong to other people's tests. Only names count there.
_NOT_OPENED = ("/node_modules/", "/site-packages/", "/__pycache__/", "/.git/objects/")


class SecretFiles:
    """Tells which files are secret. The credential stores are located once, at the first question."""

    def among(self, paths: Iterable[Path], opened_stores: Iterable[Path] = ()) -> set[Path]:
        """Return those of the paths that are secret files. A link counts by its own name and by its target.

        A file in one of `opened_stores` is judged like a file anywhere else.
        """
        paths = list(paths)
        # Asking git costs about as much as opening a hundred files, and spares opening those that it tracks.
        asks_git_first = len(paths) > 100
        opened = tuple(f"{store}/".lower() for store in opened_stores)
        real_folder = cache(os.path.realpath)
        tracked = TrackedFiles()
        secrets = set()
        for path in paths:
            folder, _, name = str(path).rpartition("/")
            place = f"{real_folder(folder or '/').rstrip('/')}/{name}"
            is_link = os.path.islink(place)
            target = os.path.realpath(place) if is_link else place

            if self._is_stored(place, opened) or (is_link and self._is_stored(target, opened)):
                is_secret = True
            elif is_link and has_secret_name(name):  # Of a link, git holds only where it leads.
                is_secret = not _is_certificate(place)
            elif asks_git_first and target in tracked:
                is_secret = False
            else:
                is_secret = _looks_secret(target) and target not in tracked
            if is_secret and os.path.isfile(target):
                secrets.add(path)
        return secrets

    def suspects_among(self, paths: Iterable[str]) -> list[str]:
        """Return those files that may be secret, for `among` to decide on. Their folders hold no symlink.

        This is the quick way through a large tree, as it makes no system call for a file that git tracks.
        """
        tracked = TrackedFiles()
        suspects = []
        for path in paths:
            is_known_by_path = has_secret_name(path.rpartition("/")[2]) or self._is_stored(path)
            if is_known_by_path or (path not in tracked and _holds_secret(path)):
                suspects.append(path)
        return suspects

    def suspects_in(self, folder: str, names: Iterable[str]) -> list[str]:
        """Return the paths of those files of one folder that may be secret, as `suspects_among` does."""
        return self.suspects_among(f"{folder}/{name}" for name in names)

    def is_in_store(self, real_path: Path) -> bool:
        """Say whether a path is a credential store, or lies in one."""
        return self._is_stored(str(real_path))

    def _is_stored(self, real_path: str, opened: tuple[str, ...] = ()) -> bool:
        """Say whether a file lies in a credential store, or in a backup of one, such as `~/.aws.bak`."""
        path = f"{real_path}/".lower()
        if not path.startswith(self._stores) or path.startswith(opened):
            return False
        for store in self._stores:
            if path.startswith(store):
                rest_of_name = path[len(store) :].partition("/")[0]
                if not _without_backup_marks(rest_of_name):
                    return True
        return False

    @cached_property
    def _stores(self) -> tuple[str, ...]:
        """Each store as named and as resolved, in lower case since a disk may ignore case."""
        places = set()
        for store in credential_stores():
            places.add(os.path.join(os.path.realpath(store.parent), store.name))
            places.add(os.path.realpath(store))
        return tuple(place.lower() for place in places)


def has_secret_name(name: str) -> bool:
    """Say whether a file's own name is that of a secret file, or of a backup of one."""
    original = _without_backup_marks(name)
    if _PUBLIC_NAME.search(original):
        return False
    return any(map(_SECRET_NAME.fullmatch, {name, original}))


def is_private_key(secret: Path) -> bool:
    """Say whether a secret file is a key or a store of keys, by its name or by what it holds."""
    is_named_so = secret.suffix.lower() in _KEY_SUFFIXES
    return is_named_so or bool(re.search(_PRIVATE_KEY, _read_head(str(secret), _HEAD_BYTES)))


def without_logins(git_config: bytes) -> bytes:
    """Return a git config with its logins taken out: `https://me:token@host` becomes `https://host`."""
    return re.sub(_GIT_LOGIN, lambda login: b"" if login[0].endswith(b"@") else b" =", git_config)


def _without_backup_marks(name: str) -> str:
    return _BACKUP_MARK.sub("", name)


def _looks_secret(path: str) -> bool:
    """Say whether a file's name or content makes it secret, should git not track it."""
    if has_secret_name(path.rpartition("/")[2]):
        return not _is_certificate(path)
    return _holds_secret(path)


def _holds_secret(path: str) -> bool:
    """Say whether the start of a file holds a private key, or is a git config with a login."""
    if any(folder in path for folder in _NOT_OPENED):
        return False
    head = _read_head(path, _HEAD_BYTES)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        head = head.decode("utf-16", "ignore").encode()
    # Looking for plain text first spares nearly every file the slower pattern.
    if (b"KEY" in head or b"PuTTY" in head) and re.search(_PRIVATE_KEY, head):
        return True
    is_git_config = re.search(_GIT_SECTION, head[:_FIRST_SECTION_BYTES])
    return bool(is_git_config and re.search(_GIT_LOGIN, head))


def _is_certificate(path: str) -> bool:
    """Say whether a .pem file holds only certificates, which are public."""
    if not path.lower().endswith(".pem"):
        return False
    text = _read_head(path, _MAX_CERTIFICATE_BYTES)
    return b"BEGIN CERTIFICATE" in text and b"PRIVATE KEY" not in text


def _read_head(path: str, size: int) -> bytes:
    """Return the start of a regular file. Anything else is not opened: a pipe would lose what was read."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            return b""
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except (OSError, ValueError):
        return b""
