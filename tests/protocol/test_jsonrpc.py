import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import jsonrpc
from protocol.framing import Oversized
from protocol.jsonrpc import Error, Invalid, Notification, Request, Response

values = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.text(max_size=4) | st.just("2.0"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def parsed(message):
    return jsonrpc.parse(json.dumps(message).encode())


@pytest.mark.parametrize("id", [0, 7, -1, "", "0", "a"])
def test_what_is_built_parses_back(id):
    assert parsed(jsonrpc.request(id, "m", {"a": 1})) == Request(id, "m", {"a": 1})
    assert parsed(jsonrpc.notification("m", {})) == Notification("m", {})
    assert parsed(jsonrpc.result(id, None)) == Response(id)
    assert parsed(jsonrpc.error(id, -1, "no", {"b": 2})) == Response(id, error=Error(-1, "no", {"b": 2}))
    assert parsed(jsonrpc.method_not_found(Request(id, "m", {}))).error == Error(
        -32601, "Method not found: m"
    )


@pytest.mark.parametrize("params", [{}, {"params": None}])
def test_params_are_optional(params):
    assert parsed({"jsonrpc": "2.0", "id": 0, "method": "m", **params}) == Request(0, "m", {})


@pytest.mark.parametrize(
    ("line", "id", "code", "cause"),
    [
        (b"{", None, -32700, "truncated"),
        (b'"\xff"', None, -32700, "UTF-8"),
        (Oversized(b"{"), None, -32600, "32 MiB"),
        (b"[]", None, -32600, "one JSON object"),
        (b'{"id":0,"method":"m"}', 0, -32600, "`jsonrpc`"),
        (b'{"jsonrpc":"2.0","id":"a"}', "a", -32600, "`method`"),
        (b'{"jsonrpc":"2.0","method":1}', None, -32600, "`method`"),
        (b'{"jsonrpc":"2.0","id":true,"method":"m"}', None, -32600, "`id`"),
        (b'{"jsonrpc":"2.0","id":null,"method":"m"}', None, -32600, "`id`"),
        (b'{"jsonrpc":"2.0","id":0,"method":"m","params":[]}', 0, -32602, "`params`"),
    ],
)
def test_a_bad_line_has_its_reply_ready(line, id, code, cause):
    reply = jsonrpc.parse(line).reply
    assert (reply["id"], reply["error"]["code"]) == (id, code)
    assert cause in reply["error"]["message"]


def test_a_bad_notification_gets_no_reply():
    assert parsed({"jsonrpc": "2.0", "method": "m", "params": 1}).reply is None


def test_a_malformed_error_still_reaches_its_request():
    assert parsed({"id": 1, "error": "boom"}) == Response(1, error=Error(-32603, '"boom"'))


@given(st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "params", "result", "error"]), values))
def test_two_peers_never_trade_errors(message):
    answer = parsed(message)
    if isinstance(answer, Invalid) and answer.reply:
        answer = parsed(answer.reply)
        assert isinstance(answer, Response)
        assert answer.error
