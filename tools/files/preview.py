"""What a Write or an Edit would do, for a person who is asked to allow it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eco.text import both_ends, readable
from tools.base import ToolError
from tools.files import notebook
from tools.files.edit import EDIT, edited
from tools.files.patch import patch_fields
from tools.files.spelling import as_spelt_on_disk
from tools.files.write import WRITE
from tools.user_files.disk import MAX_EDITED_BYTES, open_regular
from tools.user_files.encoding import text_of
from tools.user_files.line_ends import with_lf

MAX_PREVIEWED_BYTES = 100_000


def proposed_change(
    tool: str, arguments: Mapping[str, Any], path: str, buffer: str | None = None
) -> tuple[str | None, str] | None:
    """The whole text before, or None for a new file, and after. `buffer` is an editor's text of the file.

    None for another tool, and for an edit that would fail or whose file is too large to show.
    """
    with suppress(ToolError, OSError, ValueError):
        file = as_spelt_on_disk(Path(os.path.expanduser(path)).absolute())
        if tool == WRITE.name:
            old = _present_text(file, buffer) if buffer or os.path.lexists(file) else None
            shown = old and both_ends(readable(old), "[... too large to show whole ...]", MAX_PREVIEWED_BYTES)
            return (None if old is None else shown or ""), WRITE.parse(arguments).content
        if tool == EDIT.name and (edit := EDIT.parse(arguments)).old_string:
            old = _present_text(file, buffer)
            new = edited(file, old, edit)[0] if len(old) <= MAX_PREVIEWED_BYTES else old
            if len(new) <= MAX_PREVIEWED_BYTES:
                return readable(notebook.rendered(file, old)), readable(notebook.rendered(file, new))
    return None


def proposed_diff(tool: str, arguments: Mapping[str, Any], path: str) -> list[str]:
    """The lines of a unified diff. Empty if the change cannot be shown whole."""
    old, new = proposed_change(tool, arguments, path) or ("", "")
    patch = patch_fields((old or "").encode(), new.encode())
    lines = []
    for hunk in () if patch.get("patchTruncated") else patch["structuredPatch"]:
        lines += ["@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format_map(hunk), *hunk["lines"]]
    return lines


def _present_text(path: Path, buffer: str | None) -> bytes:
    """Both tools keep a file's BOM and line ends, so those are no part of the change."""
    if buffer is not None:
        return with_lf(text_of(buffer.encode()))
    with open_regular(path) as file:
        return with_lf(text_of(file.read(MAX_EDITED_BYTES)))
