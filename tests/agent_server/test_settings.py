import pytest

from agent_server.errors import UsageError
from agent_server.settings import Settings, load_settings

CLEAN = """\
[model]
provider = "openai"
[permissions]
mode = "acceptEdits"
deny = ["Bash(rm:*)"]
[eco]
summarize_threshold_lines = 300
[[eco.rules]]
name = "Deploy"
commands = ["deploy"]
drop = ['Uploading ']
[mcp_servers.Files]
command = "files"
env = { Mixed_Case = "Kept" }
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (path := tmp_path / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(str(path))

    return loaded


def test_a_file_as_people_save_it_equals_a_clean_one(load):
    typed = CLEAN.replace("[eco]", "[ECO]").replace("[[eco.", "[[ECO.").replace("openai", "OpenAI")
    typed = typed.replace("acceptEdits", "accept-edits").replace(
        "summarize_threshold_lines", "Summarize-Threshold-Lines"
    )
    settings = load("\ufeff" + typed.replace("\n", "  \r\n"))
    assert settings == load(CLEAN)
    assert (settings.eco.summarize_threshold_lines, settings.mcp_servers["Files"].env) == (
        300,
        {"Mixed_Case": "Kept"},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[eco]\nenabld = true", "eco has no key 'enabld'; did you mean 'enabled'"),
        ("[permission]", "did you mean 'permissions'"),
        ("enabled = false", r"'enabled'; it belongs in \[eco\]"),
        ("[eco]\nenabled = true\nEnabled = false", "twice"),
        ("[permissions]\nmode = 'bypass'", "permissions.mode cannot be 'bypass'"),
        ("[permissions]\ndeny = 'Bash'", "permissions.deny"),
        ("[eco]\ncompact_threshold_tokens = 0", "compact_threshold_tokens"),
        ("[eco]\nnever_compress = ['']", "never_compress"),
        ("[[eco.rules]]\nname = 'mine'\ndorp = ['x']", "'mine'.*did you mean 'drop'"),
        ("[[eco.rules]]\nname = 'mine'\ncues = ['x']\ndrop = 'x'", "'mine'"),
        ("[[eco.rules]]\nname = 'mine'\ncues = ['x']\ndrop = ['(']", "'mine'.*regular expression"),
        ("[eco\n", "line 1"),
        ("[eco]".encode("utf-16"), "UTF-8"),
        (b"#" * (1 << 21), "1 MiB"),
    ],
    ids=range(14),
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UsageError, match=f"config.toml: .*{message}"):
        load(text)


def test_only_the_default_file_may_be_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert load_settings(None) == Settings()
    with pytest.raises(UsageError, match="No such file"):
        load_settings(str(tmp_path / "other.toml"))


@pytest.mark.parametrize("link", ["config", "config/agent-server", "config/agent-server/config.toml"])
@pytest.mark.parametrize("target", ["moved", "itself"])
def test_settings_behind_a_broken_link_stop_the_start(tmp_path, monkeypatch, link, target):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    path = tmp_path / link
    path.parent.mkdir(parents=True, exist_ok=True)
    assert load_settings(None) == Settings()
    path.symlink_to(path if target == "itself" else tmp_path / target)
    with pytest.raises(UsageError, match=r"moved, which does not exist|symbolic links"):
        load_settings(None)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[prices.gpt-5.5]\ninput = 1\noutput = 2", "needs quotes"),
        ("[prices.mine]\ninput = -1\noutput = 2", ">= 0"),
        ("[prices.mine]\ninput = nan\noutput = 2", "input"),
        ("[prices.mine]\ninput = 1", "output"),
        ('[sandbox]\nwritable = ["build"]', "must start with / or ~/"),
    ],
)
def test_a_bad_price_or_folder_is_named(tmp_path, text, complaint):
    (path := tmp_path / "config.toml").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        load_settings(str(path))
