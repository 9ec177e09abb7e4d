"""Names that differ only in Unicode form or kind of space."""

import pytest

from tests.tools.workspace import Workspace
from tools.base import ToolError
from tools.files import READ


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("at 9.41\u202fAM.txt", "at 9.41 AM.txt"),
        ("a b.txt", "a\u00a0b.txt"),
        ("cafe\u0301/menu", "caf\u00e9/menu"),
        ("d\u2019e\u0301cran", "d'\u00e9cran"),
    ],
)
def test_the_file_tools_and_their_permission_check_use_the_only_lookalike(tmp_path, stored, typed):
    workspace = Workspace(tmp_path)
    path = workspace.put(stored, "one")
    assert READ.access(READ.parse({"file_path": typed}), workspace.context).path.samefile(path)
    assert workspace.read(typed).endswith("one")
    workspace.edit("one", "two", typed)
    workspace.write("three", typed)
    assert path.read_text() == "three"


def test_several_lookalikes_are_named(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.put("a\u00a0b", "")
    workspace.put("a\u202fb", "")
    with pytest.raises(ToolError, match=r'"a\\u00a0b", "a\\u202fb"'):
        workspace.read("a b")


def test_a_search_names_the_lookalike_of_its_folder(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.put("my\u00a0notes/a", "text")
    with pytest.raises(ToolError, match=r"my\\u00a0notes"):
        workspace.grep("text", path="my notes")


@pytest.mark.parametrize(("stored", "typed"), [("\u200ea", "a"), ("a\u2013b", "a-b"), ("\ufb01le", "file")])
def test_a_looser_lookalike_is_named_and_not_used(tmp_path, stored, typed):
    workspace = Workspace(tmp_path)
    workspace.put(stored, "one")
    with pytest.raises(ToolError, match="JSON escapes"):
        workspace.read(typed)


def test_a_glob_matches_lookalikes(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.put("cafe\u0301 9.41\u202fAM.txt", "text")
    assert "9.41\u202fAM.txt" in workspace.grep("text", glob="caf\u00e9*AM.txt")
