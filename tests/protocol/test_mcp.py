import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import jsonrpc, mcp
from protocol.framing import encode_frame

REVISION = "io.modelcontextprotocol/protocolVersion"
DIALECT = mcp.McpDialect("1.0", [mcp.OfferedTool("Bash", "Runs.", {"type": "object"}, mcp.Annotations())])


def read(method, **params):
    return DIALECT.read(encode_frame(jsonrpc.request(1, method, params)))


@pytest.mark.parametrize("asked", [*mcp.HANDSHAKE_REVISIONS, "1999-01-01", None, []])
def test_a_known_revision_is_echoed_and_otherwise_the_newest_is_offered(asked):
    expected = asked if asked in mcp.HANDSHAKE_REVISIONS else "2025-11-25"
    assert read("initialize", protocolVersion=asked).frame["result"]["protocolVersion"] == expected


def test_an_unknown_stateless_revision_is_told_the_supported_one():
    error = read("server/discover", _meta={REVISION: "2030-01-01"}).frame["error"]
    assert (error["code"], error["data"]) == (
        -32022,
        {"supported": ["2026-07-28"], "requested": "2030-01-01"},
    )


def test_only_stateless_results_have_the_envelope():
    assert read("ping").frame["result"] == {}
    assert set(read("tools/list").frame["result"]) == {"tools"}
    stateless = read("tools/list", _meta={REVISION: "2026-07-28"}).frame["result"]
    assert set(stateless) == {"tools", "resultType", "ttlMs", "cacheScope", "_meta"}


def test_progress_gives_the_latest_line_and_a_token_may_be_zero():
    call = read("tools/call", name="Bash", _meta={"progressToken": 0})
    params = mcp.progress(call, 3, "fetching\n10%\r20%\r\n")["params"]
    assert params == {"progressToken": 0, "progress": 3, "message": "20%"}


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("resources/list", {}, -32601),
        ("tools/call", {}, -32602),
        ("tools/call", {"name": "Bash", "arguments": "ls"}, -32602),
        ("tools/list", {"_meta": {REVISION: 7}}, -32602),
    ],
)
def test_refusals(method, params, code):
    assert read(method, **params).frame["error"]["code"] == code


KEYS = st.sampled_from(
    ["name", "arguments", "_meta", "protocolVersion", "progressToken", "requestId", REVISION]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "Bash", "2026-07-28"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)
METHODS = ["initialize", "server/discover", "ping", "tools/list", "tools/call", "notifications/cancelled"]


@given(st.sampled_from(METHODS), st.dictionaries(KEYS, VALUES))
def test_every_request_is_answered_and_no_notification_is(method, params):
    outcome = read(method, **params)
    frame = DIALECT.result(outcome, "", [], False) if isinstance(outcome, mcp.ToolCall) else outcome.frame
    assert json.loads(encode_frame(frame))["id"] == 1
    assert DIALECT.read(encode_frame(jsonrpc.notification(method, params))) in (
        None,
        *map(mcp.Cancel, (1, "Bash", "2026-07-28")),
    )
