"""What a Write or an Edit would do, for a person who is asked to allow it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eco.text import both_ends, readable
from tools.base import ToolError
from tools.files import notebook
from tools.files.edit import EDIT, EditInput, edited
from tools.files.patch import patch_fields
from tools.files.spelling import as_spelt_on_disk
from tools.files.write import WRITE
from tools.user_files.disk import MAX_EDITED_BYTES, open_regular
from tools.user_files.encoding import text_of
from tools.user_files.line_ends import with_lf

# A judgement: both sides then fit in one frame, and nobody reads more before answering.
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
            return _before_write(file, buffer), WRITE.parse(arguments).content
        if tool == EDIT.name:
            return _around_edit(file, buffer, EDIT.parse(arguments))
    return None


def _before_write(file: Path, buffer: str | None) -> str | None:
    if not buffer and not os.path.lexists(file):
        return None
    old = readable(_present_text(file, buffer))
    return both_ends(old, "[... too large to show whole ...]", MAX_PREVIEWED_BYTES)


def _around_edit(file: Path, buffer: str | None, edit: EditInput) -> tuple[str, str] | None:
    old = _present_text(file, buffer)
    if not edit.old_string or len(old) > MAX_PREVIEWED_BYTES:
        return None
    new, _ = edited(file, old, edit)
    if len(new) > MAX_PREVIEWED_BYTES:
        return None
    return readable(notebook.rendered(file, old)), readable(notebook.rendered(file, new))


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
