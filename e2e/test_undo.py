"""/undo and /redo, through the real process."""

import base64
import json
import os
import shutil
from pathlib import Path

from tests.tools.user_files.trees import tree_of


def test_undo_data_of_format_1_still_works(box):
    """The fixture is from release 0.2.0, run in /tmp/undo-v1/project. Only the paths are changed."""
    folder = shutil.copytree(Path(__file__).parent / "fixtures/undo-v1", box.sessions / "old")
    index = json.loads((folder / "undo/index.json").read_text())
    for checkpoint in index["checkpoints"]:
        for record, key in [(checkpoint, "project"), *((change, "path") for change in checkpoint["changes"])]:
            moved = base64.b64decode(record[key]).replace(b"/tmp/undo-v1", bytes(box.project.parent))
            record[key] = base64.b64encode(moved).decode()
    (folder / "undo/index.json").write_text(json.dumps(index))
    files = {"app.py": "limit = 3\n", "local.cfg": "port = 2\n", "../notes.txt": "two\n"}
    for name, text in (files | {"pkg/sub/new.py": "new\n"}).items():
        box.write(name, text).chmod(0o640)
    latest = tree_of(box.project)

    server = box.serve("--resume", "old")
    assert "Removed: pkg/sub/new.py." in server.prompt("/undo")["result"]
    assert [(box.project / name).read_text() for name in files] == ["limit = 2\n", "port = 1\n", "one\n"]
    assert sorted(os.listdir(box.project)) == ["app.py", "local.cfg"]
    server.prompt("/redo")
    assert tree_of(box.project) == latest
    server.control("rewind_files", user_message_id="first")
    assert (box.project / "app.py").read_text() == "limit = 1\n"
    assert (box.project / "app.py").stat().st_mode & 0o777 == 0o640
