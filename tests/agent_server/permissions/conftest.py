import os

import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    home = tmp_path.resolve()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("CDPATH", raising=False)
    monkeypatch.setenv("PATH", os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    for folder in ("project/src/deep", "outside", "out"):
        (home / folder).mkdir(parents=True)
    (home / "project/link").symlink_to(home / "outside")
    (home / "project/alias").symlink_to(home / "project/.env")
    (home / "out/9").symlink_to(home / "outside/secret")
    return home / "project"
