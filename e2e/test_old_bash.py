"""A machine whose only bash is 3.2, through the real process. The rules are in tests/tools/bash."""

import json
import shutil

import pytest

from e2e.scripted_model import call
from tools.bash import old_bash


@pytest.mark.skipif(
    any(shutil.which("bash", path=folder) for folder in old_bash._PACKAGE_FOLDERS),
    reason="a newer bash would be found",
)
def test_the_model_is_told_and_a_misread_command_is_not_run(box, scripted):
    stand_in = f'#!/bin/sh\n# @(#)Bash version 3.2.57(1) release GNU\nexec {shutil.which("bash")} "$@"\n'
    bash = box.write("../bin/bash", stand_in)
    bash.chmod(0o755)
    misread = "echo > ran \"$(cat <<'EOF'\nDon't\nEOF\n)\""
    model = scripted([call("Bash", command=misread), call("Bash", command="echo fine"), "Done."])
    server = box.serve("--permission-mode", "bypassPermissions", env=model.env() | {"PATH": str(bash.parent)})
    server.prompt("Go.")

    assert "bash 3.2" in json.dumps(model.requests[0].body["tools"])
    refused, ran = model.requests[2].tool_results
    assert "git commit -F -" in refused.text
    assert ran.text == "fine"
    assert not (box.project / "ran").exists()
