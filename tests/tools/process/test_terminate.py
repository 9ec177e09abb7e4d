import os
import subprocess
import sys

import pytest

from tools.process import terminate


@pytest.mark.parametrize("platform", sorted({sys.platform, "darwin"}))
def test_a_sessions_members_are_found_with_or_without_proc(monkeypatch, platform):
    script = ["bash", "-c", "set -m; sleep 300 & echo $!; wait"]
    with subprocess.Popen(script, stdout=subprocess.PIPE, start_new_session=True) as shell:
        child = int(shell.stdout.readline())
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            found = terminate.members({shell.pid})
        assert os.getpgid(child) != shell.pid
        terminate.terminate({shell.pid})
    assert sorted(found) == sorted([shell.pid, child])
    assert terminate.members({shell.pid}) == {}
