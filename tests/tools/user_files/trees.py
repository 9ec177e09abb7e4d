"""A folder's whole state, to compare before and after."""

import os


def tree_of(root):
    """Each name under it, with its mode and its content or target."""
    tree = {}
    for path in sorted(root.rglob("*")):
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        tree[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return tree
