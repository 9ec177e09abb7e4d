import json
import tomllib

import msgspec
import pytest

from agent_server.mcp_settings import McpServerConfig, load_mcp_config

SERVERS = {"db": {"command": "db", "args": ["-v"], "env": {"A": "1"}}, "app": {"type": "sdk", "name": "app"}}
EXPECTED = {
    "db": McpServerConfig(command="db", args=("-v",), env={"A": "1"}),
    "app": McpServerConfig(type="sdk", name="app"),
}


def test_inline_json():
    assert load_mcp_config(json.dumps({"mcpServers": SERVERS})) == EXPECTED


def test_a_file_with_a_bom_and_crlf(tmp_path):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": SERVERS}, indent=1), "utf-8-sig", newline="\r\n")
    assert load_mcp_config(str(path)) == EXPECTED


@pytest.mark.parametrize(("given", "seconds"), [(30_000, 30), (1000, 1), (30, 30)])
def test_a_timeout_is_in_milliseconds_unless_it_is_too_small_for_that(given, seconds):
    entries = {"db": {"command": "db", "timeout": given}}
    assert load_mcp_config(json.dumps({"mcpServers": entries}))["db"].timeout == seconds


def test_harmless_fields_are_taken_and_a_disabled_server_is_left_out():
    entries = {
        "db": {"command": "db", "alwaysLoad": True, "disabled": False, "tools": [{"name": "query"}]},
        "old": {"command": "old", "disabled": True},
    }
    assert load_mcp_config(json.dumps({"mcpServers": entries})) == {"db": McpServerConfig(command="db")}


def test_an_entry_copied_from_another_client_is_taken():
    entries = {
        "db": {"command": "db", "args": ["-p", 1], "env": {"A": True}, "timeout": None, "autoApprove": ["a"]},
        "old": {"command": "old", "enabled": False},
    }
    expected = McpServerConfig(command="db", args=("-p", "1"), env={"A": "true"})
    assert load_mcp_config(json.dumps({"mcpServers": entries})) == {"db": expected}


def test_a_settings_table():
    config = msgspec.convert(tomllib.loads('command = "db"\ntimeout = 5'), McpServerConfig)
    assert config == McpServerConfig(command="db", timeout=5)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"type": "http", "command": "db"}, "needs a `url`"),
        ({"type": "sse", "url": "http://example.test"}, 'type "sse" is not supported'),
        ({"command": "db", "headers": {"A": "1"}}, "has no `url` or `headers`"),
        ({}, "needs a `command`"),
        ({"command": "db", "argz": []}, "unknown field `argz`"),
        ({"command": "db", "tools": [{"name": "drop", "permission_policy": "always_deny"}]}, "'drop'"),
        ({"command": "db", "args": "-v"}, "args"),
        ({"command": "db", "timeout": 0}, "timeout"),
        ("db", "Expected `object`"),
    ],
)
def test_a_bad_server_is_named_with_the_cause(entry, cause):
    with pytest.raises(ValueError, match=f'^MCP server "db": .*{cause}'):
        load_mcp_config(json.dumps({"mcpServers": {"db": entry}}))


@pytest.mark.parametrize(
    ("given", "cause"),
    [("{", "truncated"), ('{"servers": {}}', "`mcpServers`"), ("missing.json", "missing.json: No such file")],
)
def test_a_bad_config_names_the_cause(given, cause):
    with pytest.raises(ValueError, match=f"^MCP config.*{cause}"):
        load_mcp_config(given)


def test_variables_are_filled_in_once():
    config = McpServerConfig(
        command="${A}", args=("${B:-b}", "${EMPTY}$A", "${NESTED}"), env={"C": "${A}${A}"}
    )
    filled = config.expanded({"A": "a", "EMPTY": "", "NESTED": "${A}"})
    assert filled == McpServerConfig(command="a", args=("b", "$A", "${A}"), env={"C": "aa"})
    with pytest.raises(ValueError, match="needs the variable A"):
        config.expanded({})
    verbatim = McpServerConfig(url="http://example.test/${A}", expand_variables=False)
    assert verbatim.expanded({"A": "a"}) == verbatim
