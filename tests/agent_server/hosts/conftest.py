import pytest

HOST_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECT_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "GEMINI_PROJECT_DIR",
    "PI_CODING_AGENT_DIR",
)


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """The hook reads the hosts' settings, and must not find the developer's."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in HOST_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
