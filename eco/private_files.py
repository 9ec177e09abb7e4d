"""Files and folders that only their owner can read, since what is stored may hold secrets."""

import os
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Unlike `mkdir(parents=True)`, gives each folder it makes mode 0700."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` that gives a new file mode 0600."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes) -> None:
    """Replaces the file whole or not at all, with mode 0600."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.new")
    try:
        with open(draft, "xb", opener=open_private) as file:
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
